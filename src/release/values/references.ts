// `${keelson.NAME}` in the strings of a parsed object.
import { isJsonObject, type Json } from "../../api/json.ts";

const pattern = /\$\{keelson\.([^{}]*)\}/g;

export const referenceTo = (name: string): string => `\${keelson.${name}}`;
export const mayHaveReferences = (text: string): boolean => text.includes("${keelson.");

export function namesIn(text: string): string[] {
  return Array.from(text.matchAll(pattern), ([, name = ""]) => name);
}

/** The text split at its references: the even items are plain text, and the odd ones are names. */
export function splitReferences(text: string): string[] {
  return text.split(pattern);
}

/** A value is not searched for references itself. */
export function fillText(text: string, valueOf: (name: string) => Json): string {
  return text.replaceAll(pattern, (_reference, name: string) => {
    const value = valueOf(name);
    return typeof value === "string" ? value : JSON.stringify(value);
  });
}

/** A copy with the references in its strings replaced. A string that is only a reference takes the value's type. */
export function fill(value: Json, valueOf: (name: string) => Json): Json {
  if (Array.isArray(value)) return value.map((item) => fill(item, valueOf));
  if (isJsonObject(value)) {
    const entries = Object.entries(value).map(
      ([key, item]) => [key, item === undefined ? item : fill(item, valueOf)] as const,
    );
    return Object.fromEntries(entries);
  }
  if (typeof value !== "string") return value;
  const [name] = namesIn(value);
  return name !== undefined && value === referenceTo(name) ? valueOf(name) : fillText(value, valueOf);
}

export type Template = { path: (string | number)[]; text: string };

/** Every string that has a reference, with its path. */
export function* templatesIn(value: Json | undefined, path: Template["path"] = []): Generator<Template> {
  if (typeof value === "string" && namesIn(value).length > 0) yield { path, text: value };
  if (Array.isArray(value)) for (const [index, item] of value.entries()) yield* templatesIn(item, [...path, index]);
  if (isJsonObject(value)) for (const [key, item] of Object.entries(value)) yield* templatesIn(item, [...path, key]);
}
