import { isJsonObject, type Json, valueAt } from "../../api/json.ts";
import type { KubeObject } from "../../api/object.ts";

const setByServer = new Set(["metadata.resourceVersion", "metadata.generation", "metadata.managedFields"]);

/** The paths of the fields that differ. They hold no values, which may be secret. */
export function changedPaths(object: KubeObject | undefined, previous: KubeObject | undefined): string[] {
  if (!object || !previous) return [object ? "created" : "deleted"];
  return differences(object, previous, "");
}

function differences(a: Json | undefined, b: Json | undefined, path: string): string[] {
  if (a === b || setByServer.has(path)) return [];
  if (Array.isArray(a) && Array.isArray(b) && a.length === b.length)
    return a.flatMap((item, index) => differences(item, b[index], `${path}[${index}]`));
  if (!isJsonObject(a) || !isJsonObject(b)) return [path];
  return Object.keys({ ...a, ...b }).flatMap((key) =>
    differences(valueAt(a, key), valueAt(b, key), path ? `${path}.${key}` : key),
  );
}
