import { isJsonObject, type Json, type JsonObject, stringAt, valueAt } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import type { KubeObject } from "../../api/object.ts";
import { itemLabel, type PlainPath, formatPath } from "../../kube/fields.ts";
import { managedLabel, stampAnnotation } from "../../desired/stamp.ts";
import { mask } from "../../release/values/withhold.ts";

/** One field that an update changes. `before` is absent when it is added, and `after` when it is removed. */
export type Difference = { path: string; before?: Json; after?: Json };
type Found = { path: PlainPath; before: Json | undefined; after: Json | undefined };

const templateGeneration = "deprecated.daemonset.template.generation";

/** How two states of an object differ, leaving out bookkeeping. No value of a Secret is in the result. */
export function differencesOf(before: KubeObject, after: KubeObject): Difference[] {
  const secret = isKind(before, kinds.secret);
  const found: Found[] = [];
  compare(contentPart(before), contentPart(after), [], found);
  return found.map(({ path, before, after }) => {
    // Annotations too: kubectl keeps a copy of the data in one.
    const hidden =
      secret && !["type", "immutable"].includes(path[0] ?? "") && !formatPath(path).startsWith("metadata.labels");
    const show = (value: Json | undefined): Json | undefined => (hidden && value !== undefined ? mask : value);
    return { path: formatPath(path), before: show(before), after: show(after) };
  });
}

/** Maps are there even when empty, so that their first key is named like any other. */
function contentPart({ apiVersion: _version, status: _status, metadata, ...rest }: KubeObject): JsonObject {
  const { [managedLabel]: _label, ...labels } = metadata.labels ?? {};
  const { [stampAnnotation]: _stamp, [templateGeneration]: _generation, ...annotations } = metadata.annotations ?? {};
  const { finalizers, ownerReferences } = metadata;
  // Keelson starts a Job by setting this, which is its default too.
  const { spec } = rest;
  if (rest.kind === kinds.job.kind && isJsonObject(spec)) rest["spec"] = { ...spec, suspend: spec["suspend"] ?? false };
  return { ...rest, data: rest["data"] ?? {}, metadata: { labels, annotations, finalizers, ownerReferences } };
}

function compare(before: Json | undefined, after: Json | undefined, path: PlainPath, found: Found[]): void {
  if (before === after || ((before ?? null) === null && (after ?? null) === null)) return;
  if (isJsonObject(before) && isJsonObject(after)) {
    for (const key of new Set([...Object.keys(before), ...Object.keys(after)]))
      compare(valueAt(before, key), valueAt(after, key), [...path, key], found);
  } else if (Array.isArray(before) && Array.isArray(after)) {
    compareLists(before, after, path, found);
  } else {
    found.push({ path, before: before ?? undefined, after: after ?? undefined });
  }
}

function compareLists(before: Json[], after: Json[], path: PlainPath, found: Found[]): void {
  const [earlier, later] = [byName(before), byName(after)];
  if (earlier && later) {
    for (const label of new Set([...earlier.keys(), ...later.keys()]))
      compare(earlier.get(label), later.get(label), [...path, label], found);
    const kept = (list: Json[], other: Map<string, Json>): string[] =>
      list.filter((item) => other.has(itemLabel(item))).map((item) => stringAt(item, "name") ?? "");
    const [from, to] = [kept(before, later), kept(after, earlier)];
    if (from.some((name, index) => name !== to[index])) found.push({ path, before: from, after: to });
  } else if (before.length === after.length) {
    before.forEach((item, index) => compare(item, after[index], [...path, `[${index}]`], found));
  } else {
    found.push({ path, before, after });
  }
}

function byName(list: Json[]): Map<string, Json> | undefined {
  const items = new Map(list.map((item) => [itemLabel(item), item]));
  return items.size === list.length && list.every((item) => stringAt(item, "name") !== undefined) ? items : undefined;
}
