import { isJsonObject, type Json } from "../../api/json.ts";
import type { KubeObject } from "../../api/object.ts";
import { itemLabel, membersOf, type PlainPath, plainPath } from "../../kube/fields.ts";
import { isWithin } from "./delegation.ts";
import { contentEntries } from "./ownership.ts";

/** Those of `fields` that name nothing in a manifest or its object. Of most objects only the managed fields are at hand. */
export function fieldsNotIn(fields: readonly string[], manifest: KubeObject, live: KubeObject): string[] {
  const paths = [
    ...leavesOf(manifest, []),
    ...leavesOf({ ...live, metadata: undefined }, []),
    ...contentEntries(live).flatMap(({ fieldsV1 }) => membersOf(fieldsV1).map(({ path }) => plainPath(path))),
  ];
  return fields.filter((field) => {
    const only = new Set([field]);
    return !paths.some((path) => isWithin(path, only));
  });
}

function leavesOf(value: Json | undefined, path: PlainPath): PlainPath[] {
  const below = Array.isArray(value)
    ? value.flatMap((item) => leavesOf(item, [...path, itemLabel(item)]))
    : Object.entries(isJsonObject(value) ? value : {}).flatMap(([key, part]) => leavesOf(part, [...path, key]));
  return below.length > 0 ? below : [path];
}
