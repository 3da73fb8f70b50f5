// Reads a generated value out of text that was filled in from a template, perhaps from another version of it.
import { type Json, tryParseJson } from "../../api/json.ts";
import { type Declarations, sourcesOf } from "../../release/values/declarations.ts";
import { type Definition, isDerived } from "../../release/values/definitions.ts";
import { referenceTo, splitReferences } from "../../release/values/references.ts";

/** A reference, and the plain text on each side of it, as far as the next reference. */
type Slot = { name: string; before: string; after: string; definition: Definition | undefined };

/** The value of `name`, or undefined if the text does not have the template's form around it. */
export function matchValue(
  declarations: Declarations,
  name: string,
  template: string,
  text: string,
): string | undefined {
  const parts = splitReferences(inlineText(declarations, template));
  const slots = parts.flatMap((part, at): Slot[] => {
    const [before = "", , after = ""] = parts.slice(at - 1);
    return at % 2 ? [{ name: part, before, after, definition: declarations.definitions[part] }] : [];
  });
  const whole = matchWhole(slots, text);
  for (const [index, slot] of slots.entries()) {
    if (!sourcesOf(declarations, referenceTo(slot.name)).includes(name)) continue;
    const found = whole?.[index] ?? matchNearby(slots, slot, text);
    const value = found && slot.name !== name ? matchDerived(declarations, name, slot, found) : found;
    if (value) return value;
  }
  return undefined;
}

function inlineText(declarations: Declarations, template: string): string {
  const inline = (name: string): string => {
    const definition = declarations.definitions[name];
    return definition?.type === "text" ? inlineText(declarations, definition.of) : referenceTo(name);
  };
  return splitReferences(template)
    .map((part, at) => (at % 2 ? inline(part) : part))
    .join("");
}

function matchDerived(
  declarations: Declarations,
  name: string,
  { definition }: Slot,
  found: string,
): string | undefined {
  if (!definition || !isDerived(definition)) return undefined;
  if (definition.type === "base64") {
    const bytes = Buffer.from(found, "base64");
    const isText = Buffer.from(bytes.toString()).toString("base64") === found;
    return isText ? matchValue(declarations, name, definition.of, bytes.toString()) : undefined;
  }
  if (definition.type === "trimmed")
    return matchValue(declarations, name, definition.of.trim(), found)?.replace(/-----$/, "-----\n");
  const text = unquoted(definition.type === "escaped" ? `"${found}"` : found);
  return typeof text === "string" ? matchValue(declarations, name, definition.of, text) : undefined;
}

/** A string of a JSON or YAML file. */
function unquoted(text: string): Json | undefined {
  if (text.startsWith('"')) return tryParseJson(text);
  return /^'.*'$/.test(text) ? text.slice(1, -1).replaceAll("''", "'") : text;
}

/** What each slot holds, if all of the template's plain text is there. */
function matchWhole(slots: Slot[], text: string): string[] | undefined {
  const [start = "", end = ""] = [slots[0]?.before, slots.at(-1)?.after];
  if (!text.startsWith(start) || !text.endsWith(end)) return undefined;
  let rest = text.slice(start.length, text.length - end.length);
  if (slots.length === 1 && start === "" && end === "") return [rest];
  const values: string[] = [];
  for (const slot of slots) {
    const value = slot === slots.at(-1) ? rest : leadingValue(slot, rest, slot.after);
    if (value === undefined || !isPlausible(slot, value)) return undefined;
    values.push(value);
    rest = rest.slice(value.length + slot.after.length);
  }
  return values;
}

/** Finds the slot by the fewest lines before it that occur just once, in the template and in the text. */
function matchNearby(slots: Slot[], slot: Slot, text: string): string | undefined {
  const lines = `\n${text}\n`;
  const template = `\n${slots.map(({ before }) => before).join("\0")}\0${slots.at(-1)?.after}`;
  const before = slot === slots[0] ? `\n${slot.before}` : slot.before;
  const starts = [0, ...Array.from(before.matchAll(/\n/g), ({ index }) => index)];
  const isOnceIn = (all: string, part: string): boolean =>
    all.includes(part) && all.indexOf(part) === all.lastIndexOf(part);
  const anchor = starts
    .slice(-20)
    .map((at) => before.slice(at))
    .findLast((part) => /\w/.test(part) && isOnceIn(template, part) && isOnceIn(lines, part));
  if (anchor === undefined) return undefined;
  const rest = lines.slice(lines.indexOf(anchor) + anchor.length);
  const [restOfLine = ""] = /^.*\n?/.exec(slot === slots.at(-1) ? `${slot.after}\n` : slot.after) ?? [];
  const value = expectedValue(slot, rest, restOfLine.slice(0, 1)) ?? leadingValue(slot, rest, restOfLine);
  return value !== undefined && isPlausible(slot, value) ? value : undefined;
}

/** The value at the start of `text`, which `next` follows. */
function leadingValue(slot: Slot, text: string, next: string): string | undefined {
  const end = next === "" ? -1 : text.indexOf(next);
  return expectedValue(slot, text, next) ?? (end < 0 ? undefined : text.slice(0, end));
}

/** A value that is just as its definition describes it needs no text after it to show where it ends. */
function expectedValue({ definition }: Slot, text: string, next: string): string | undefined {
  let value: string | undefined;
  if (definition?.type === "key" || definition?.type === "certificate")
    value = /^-----BEGIN [^-]+-----[^-]+-----END [^-]+-----\n/.exec(text)?.[0];
  if (definition?.type === "random") {
    const start = text.slice(0, definition.length);
    const alphabet = definition.padding ? `${definition.alphabet}=` : definition.alphabet;
    if (Array.from(start).every((character) => alphabet.includes(character))) value = start;
  }
  return value !== undefined && text.startsWith(next, value.length) ? value : undefined;
}

/** A password inside other text has no line break. One that seems to has taken in lines that the template lacks. */
function isPlausible({ definition }: Slot, value: string): boolean {
  return definition?.type !== "random" || !value.includes("\n");
}
