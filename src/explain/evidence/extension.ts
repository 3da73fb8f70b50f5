// What an operator says in its ClusterOperator's `status.extension`, which has no schema.
import { isJsonObject } from "../../api/json.ts";
import { truncate } from "../../api/text.ts";

const maxEntries = 8;
const maxLength = 400;
const secretKey = /passw|secret|token|credential|key$/i;

/** Its top-level text, numbers and booleans, bounded. Nested data is an operator's own state, as `keelson.dev/timers` is. */
export function extensionEntries(extension: unknown): [string, string][] {
  const entries = Object.entries(isJsonObject(extension) ? extension : {}).flatMap(([key, value]): [string, string][] =>
    typeof value === "object" || value === undefined || value === "" || secretKey.test(key)
      ? []
      : [[truncate(key, 100), truncate(String(value), maxLength)]],
  );
  if (entries.length <= maxEntries) return entries;
  return [...entries.slice(0, maxEntries - 1), ["…", `${entries.length - maxEntries + 1} more`]];
}
