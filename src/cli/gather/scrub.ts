import { isJsonObject, type Json, type JsonObject } from "../../api/json.ts";
import type { KubeObject } from "../../api/object.ts";
import { extensionEntries } from "../../explain/evidence/extension.ts";
import { nodeAnnotations } from "../../explain/evidence/machines.ts";

const withheld = "(withheld)";
/** Any other annotation may be a copy of a manifest, as kubectl's last-applied one is. */
const keptAnnotation =
  /^(?:(?:[\w-]+\.)*(?:release|capability)\.openshift\.io|keelson\.dev|deployment\.kubernetes\.io)\//;
const loginInUrl = /(?<=:\/\/)[^\s/]+@/g;

/**
 * No Secret or ConfigMap is gathered. This takes out the places in other objects where their values get copied:
 * annotations, literal environment values and headers, command lines, volume options, termination messages,
 * the credentials in any URL, which errors quote, and what a diagnosis does not show of an operator's extension.
 */
export function scrubbed(object: JsonObject, parent = ""): JsonObject {
  const entries = Object.entries(object).flatMap(([key, value]): [string, Json | undefined][] => {
    if (key === "managedFields") return [];
    if (parent === "annotations" && !keptAnnotation.test(key) && !nodeAnnotations.includes(key)) return [];
    // It is cut to length last, or a URL could lose the `@` by which its password is found.
    if (key === "extension")
      return parent === "status" ? [[key, Object.fromEntries(extensionEntries(scrubValue(value, key)))]] : [];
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

export function withoutExtension(object: KubeObject): KubeObject {
  const { status } = object;
  return isJsonObject(status) ? { ...object, status: { ...status, extension: null } } : object;
}

function scrubValue(value: Json | undefined, key: string): Json {
  if (typeof value === "string") return value.replaceAll(loginInUrl, `${withheld}@`);
  if (Array.isArray(value)) return value.map((item) => scrubValue(item, key));
  return isJsonObject(value) ? scrubbed(value, key) : (value ?? null);
}
