// Every write by anyone moves the fields that it touches to its manager, and a removed field has no manager. So the
// managed fields alone show whether an object still holds what was applied, whatever the server defaulted or rewrote.
import { isJsonObject, type Json, type JsonObject, stringAt } from "../../api/json.ts";
import type { KubeObject, ManagedFieldsEntry } from "../../api/object.ts";
import {
  childrenOf,
  contains,
  type FieldPath,
  itemLabel,
  itemSets,
  type Member,
  membersOf,
  type PlainPath,
  plainPath,
  resolves,
  setOf,
  subset,
} from "../../kube/fields.ts";
import type { Content } from "./content.ts";

export const fieldManager = "keelson";

export type Ownership = {
  own: Member[];
  /** Fields of the manifest that are not ours: changed or removed by others, or never kept by the server. */
  lost: PlainPath[];
  /** Fields that others own and that are not delegated to them. */
  foreign: { path: FieldPath; manager: string }[];
  /** Lists whose items are in another order, which changes no ownership. Seen only in whole objects. */
  reordered: PlainPath[];
  /** Maps and lists of the manifest that are ours as a whole: atomic, or else emptied by someone. */
  opaque: PlainPath[];
};

export function isOurs(entry: ManagedFieldsEntry): boolean {
  return entry.manager === fieldManager && !entry.subresource;
}

export function contentEntries(live: KubeObject): ManagedFieldsEntry[] {
  return (live.metadata.managedFields ?? []).filter(({ subresource }) => subresource !== "status");
}

export function ownMembers(live: KubeObject): Member[] {
  return contentEntries(live)
    .filter(isOurs)
    .flatMap(({ fieldsV1 }) => membersOf(fieldsV1));
}

export function isEnforced({ delegation }: Content, path: PlainPath): boolean {
  return ["ours", "shared"].includes(delegation(path));
}

export function ownershipOf(content: Content, live: KubeObject): Ownership {
  const entries = contentEntries(live);
  const own = ownMembers(live);
  const owned = setOf(own);
  const found: Findings = { lost: [], lostEmpty: [], opaque: [] };
  const { apiVersion: _apiVersion, kind: _kind, metadata, ...rest } = content.body;
  compare(
    { ...rest, metadata: { ...metadata, name: null, namespace: null } },
    own.length > 0 ? owned : undefined,
    [],
    found,
  );
  // An empty map that others may add to states nothing, and becomes theirs with their first key.
  const lost = [
    ...found.lost.filter((path) => isEnforced(content, path)),
    ...found.lostEmpty.filter((path) => content.delegation(path) === "ours"),
  ];
  const foreign = entries
    .filter((entry) => !isOurs(entry))
    .flatMap(({ fieldsV1, manager = "unknown" }) =>
      membersOf(fieldsV1)
        .filter(({ path, isLeaf }) => isLeaf && !contains(owned, path) && isOursToDecide(content, path))
        .map(({ path }) => ({ path, manager })),
    );
  const reordered = reorderedLists(rest, live, []).filter((path) => content.delegation(path) === "ours");
  return { own, lost, foreign, reordered, opaque: found.opaque.filter((path) => isEnforced(content, path)) };
}

function isOursToDecide({ body, delegation }: Content, path: FieldPath): boolean {
  const claim = delegation(plainPath(path));
  return claim === "ours" || (claim === "shared" && resolves(body, path));
}

type Findings = { lost: PlainPath[]; lostEmpty: PlainPath[]; opaque: PlainPath[] };

function compare(value: Json | undefined, set: JsonObject | undefined, path: PlainPath, found: Findings): void {
  if (value === null || value === undefined || (Array.isArray(value) && value.length === 0)) return;
  const hasParts = typeof value === "object" && Object.keys(value).length > 0;
  if (set && childrenOf(set).length === 0) {
    if (hasParts) found.opaque.push(path);
  } else if (isJsonObject(value) && hasParts) {
    for (const [key, part] of Object.entries(value)) compare(part, subset(set, `f:${key}`), [...path, key], found);
  } else if (!set) {
    (isJsonObject(value) ? found.lostEmpty : found.lost).push(path);
  } else if (Array.isArray(value)) {
    const sets = itemSets(value, set);
    for (const item of value) compare(item, sets.get(item), [...path, itemLabel(item)], found);
  }
}

function reorderedLists(desired: Json | undefined, live: Json | undefined, path: PlainPath): PlainPath[] {
  if (isJsonObject(desired) && isJsonObject(live))
    return Object.entries(desired).flatMap(([key, part]) => reorderedLists(part, live[key], [...path, key]));
  if (!Array.isArray(desired) || !Array.isArray(live)) return [];
  const names = live.map((item) => stringAt(item, "name"));
  const named = desired.filter(
    (item) => stringAt(item, "name") !== undefined && names.includes(stringAt(item, "name")),
  );
  if (new Set(names).size < names.length) return [];
  const places = named.map((item) => names.indexOf(stringAt(item, "name")));
  if (places.some((place, index) => place < (places[index - 1] ?? 0))) return [path];
  return named.flatMap((item, index) => reorderedLists(item, live[places[index] ?? 0], [...path, itemLabel(item)]));
}
