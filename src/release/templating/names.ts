// Names for fields in messages, and for definitions.
import { createHash } from "node:crypto";
import { canonicalJson, isJsonObject, type Json } from "../../api/json.ts";
import type { Definitions, DerivedDefinition } from "../values/definitions.ts";
import { namesIn, referenceTo, type Template } from "../values/references.ts";

export type Path = Template["path"];

export const sha256 = (text: string): string => createHash("sha256").update(text).digest("hex");

/** As in `spec.rules[0].host` and `data["app.ini"]`. */
export function describePath(path: Path): string {
  const steps = path.map((step) => (/^[A-Za-z_][\w-]*$/.test(String(step)) ? `.${step}` : `[${JSON.stringify(step)}]`));
  return steps.join("").replace(/^\./, "");
}

/** Adds a derived definition, named by its content so that equal ones are stored once, and returns a reference to it. */
export function derive(definitions: Definitions, type: DerivedDefinition["type"], of: string): string {
  const name = `${type}.${sha256(canonicalJson({ type, of })).slice(0, 16)}`;
  definitions[name] = { type, of };
  return referenceTo(name);
}

/** Whether the field is a part of what identifies its object. */
export function isIdentity(path: Path): boolean {
  return ["apiVersion", "kind", "metadata.name", "metadata.namespace"].includes(describePath(path));
}

export function* scalarsIn(value: Json | undefined, path: Path = []): Generator<{ path: Path; text: string }> {
  if (typeof value === "string" || typeof value === "number") yield { path, text: String(value) };
  if (typeof value !== "object" || value === null) return;
  for (const [key, item] of Object.entries(value))
    yield* scalarsIn(item, [...path, Array.isArray(value) ? Number(key) : key]);
}

export function* keysWithReferences(value: Json | undefined, path: Path = []): Generator<Path> {
  if (Array.isArray(value))
    for (const [index, item] of value.entries()) yield* keysWithReferences(item, [...path, index]);
  if (!isJsonObject(value)) return;
  for (const [key, item] of Object.entries(value)) {
    if (namesIn(key).length > 0) yield [...path, key];
    yield* keysWithReferences(item, [...path, key]);
  }
}

/** Replaces a value that exists. */
export function setAt(root: unknown, [step, ...rest]: Path, value: string): void {
  if (step === undefined || typeof root !== "object" || root === null) return;
  if (rest.length === 0) Reflect.set(root, step, value);
  else setAt(Reflect.get(root, step), rest, value);
}
