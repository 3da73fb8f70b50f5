// Keeps secret values that a chart put outside a Secret out of anything that people read.
import { isJsonObject, type Json } from "../../api/json.ts";

export const mask = "(masked)";
/** Shorter text occurs everywhere, and masking it would only show what it is. */
const minLength = 4;

/** Servers and controllers often quote a value as a JSON string. The longest goes first, since one may hold another. */
export function withhold(text: string, secrets: readonly string[] = []): string {
  // A release may have thousands, so only those that occur are sorted and replaced.
  return secrets
    .filter(({ length }) => length >= minLength && length <= text.length)
    .flatMap((secret) => [secret, JSON.stringify(secret).slice(1, -1)])
    .filter((secret) => text.includes(secret))
    .toSorted((a, b) => b.length - a.length)
    .reduce((rest, secret) => rest.replaceAll(secret, mask), text);
}

/** The values to mask in messages about any object. A short word, such as "postgres", would be masked in names, and so shown. */
export function quotableSecrets(values: readonly string[]): string[] {
  return [...new Set(values)].filter((value) => !/^[a-z]{0,11}$/.test(value) && value.length >= 6);
}

/** A copy with every string treated as `withhold` does. */
export function withholdIn<T extends Json | undefined>(value: T, secrets: readonly string[]): T;
export function withholdIn(value: Json | undefined, secrets: readonly string[]): Json | undefined {
  if (secrets.length === 0) return value;
  if (typeof value === "string") return withhold(value, secrets);
  if (Array.isArray(value)) return value.map((item) => withholdIn(item, secrets));
  if (!isJsonObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, withholdIn(item, secrets)]));
}
