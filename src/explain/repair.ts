// Dumps are redacted and edited by hand. A field that does not fit its schema costs only that field.
import type * as z from "zod";
import { isJsonObject, type Json, type JsonObject } from "../api/json.ts";
import type { KubeObject } from "../api/object.ts";

/** `lost` has the paths of the fields that a diagnosis depends on, and that could not be read. */
export type Repaired = { object: KubeObject; lost: string[] };

/** Each round mends one more level of nesting. */
const maxRounds = 12;
const blanks: Record<string, Json> = { string: "", number: 0, boolean: false, array: [], object: {} };
const decisive =
  /^status(\.(conditions(\.\d+(\.(type|status))?)?|history(\.0(\.state)?)?|problems(\.\d+)?|rollout(\.verdicts(\.\d+(\.state)?)?)?))?$/;

/** A copy of `original` that fits `schema`. A required field that is lost is taken from `defaults` by its name, or is blank. */
export function repair(schema: z.ZodType, original: KubeObject, defaults: JsonObject = {}): Repaired {
  if (schema.safeParse(original).success) return { object: original, lost: [] };
  const object = structuredClone(original);
  const lost = new Set<string>();
  for (let round = 0; round < maxRounds; round++) {
    const issues = schema.safeParse(object).error?.issues;
    if (!issues) break;
    const edits = issues.map((issue) => editFor(issue, object, defaults));
    for (const { path, value, isLoss } of edits) {
      const [parent, key] = [at(object, path.slice(0, -1)), path.at(-1) ?? ""];
      if (isLoss && decisive.test(path.join("."))) lost.add(path.join("."));
      if (typeof parent !== "object" || parent === null) continue;
      if (value === undefined) Reflect.deleteProperty(parent, key);
      else Reflect.set(parent, key, structuredClone(value));
    }
    // Holes are closed only now, so that the indexes of the other issues stay right.
    for (const list of edits.map(({ path }) => at(object, path.slice(0, -1))))
      if (Array.isArray(list)) list.splice(0, list.length, ...list.flat(0));
  }
  return { object, lost: [...lost] };
}

/** With no `value`, the field is removed. */
type Edit = { path: string[]; value?: Json; isLoss: boolean };

function editFor(issue: z.core.$ZodIssue, object: JsonObject, defaults: JsonObject): Edit {
  const path = issue.path.map(String);
  const found = at(object, path);
  const expected = issue.code === "invalid_type" ? issue.expected : "";
  const value = converted(found, expected);
  if (value !== undefined) return { path, value, isLoss: false };
  // An empty string that the schema refuses cannot be made any blanker, so what holds it goes.
  if (found === "" && issue.code !== "invalid_type" && issue.code !== "invalid_value")
    return { path: path.slice(0, -1), isLoss: true };
  if (found !== undefined) return { path, isLoss: found !== null };
  const first = issue.code === "invalid_value" ? String(issue.values[0]) : undefined;
  return { path, value: defaults[path.at(-1) ?? ""] ?? first ?? blanks[expected] ?? "", isLoss: true };
}

/** YAML reads an unquoted `True` or `4.2` as a boolean or a number. */
function converted(value: Json | undefined, expected: string): Json | undefined {
  if (expected === "string" && typeof value === "boolean") return value ? "True" : "False";
  if (expected === "string" && typeof value === "number") return String(value);
  return expected === "number" && typeof value === "string" && /^\d+$/.test(value) ? Number(value) : undefined;
}

function at(value: Json | undefined, [key, ...rest]: string[]): Json | undefined {
  if (key === undefined) return value;
  return at(Array.isArray(value) ? value[Number(key)] : isJsonObject(value) ? value[key] : undefined, rest);
}
