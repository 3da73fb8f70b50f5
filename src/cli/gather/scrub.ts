import { isJsonObject, type Json, type JsonObject } from "../../api/json.ts";

const withheld = "(withheld)";
/** Any other annotation may be a copy of a manifest, as kubectl's last-applied one is. */
const keptAnnotation =
  /^(?:(?:[\w-]+\.)*(?:release|capability)\.openshift\.io|keelson\.dev|deployment\.kubernetes\.io)\//;
const loginInUrl = /(?<=:\/\/)[^\s/]+@/g;
const dropped = new Set(["managedFields", "extension"]);

/**
 * No Secret or ConfigMap is gathered. This takes out the places in other objects where their values get copied:
 * annotations, literal environment values and headers, command lines, volume options, termination messages,
 * and the credentials in any URL, which errors quote.
 */
export function scrubbed(object: JsonObject, parent = ""): JsonObject {
  const entries = Object.entries(object).flatMap(([key, value]): [string, Json | undefined][] => {
    if (dropped.has(key) || (parent === "annotations" && !keptAnnotation.test(key))) return [];
    if (parent === "labels" || parent === "matchLabels") return [[key, value]];
    if (key === "command" || key === "args") return [[key, [withheld]]];
    const isSensitive =
      (key === "value" && (parent === "env" || parent === "httpHeaders")) ||
      (key === "message" && parent === "terminated") ||
      parent === "volumeAttributes" ||
      parent === "options";
    return [[key, isSensitive ? withheld : scrubValue(value, key)]];
  });
  return Object.fromEntries(entries);
}

function scrubValue(value: Json | undefined, key: string): Json {
  if (typeof value === "string") return value.replaceAll(loginInUrl, `${withheld}@`);
  if (Array.isArray(value)) return value.map((item) => scrubValue(item, key));
  return isJsonObject(value) ? scrubbed(value, key) : (value ?? null);
}
