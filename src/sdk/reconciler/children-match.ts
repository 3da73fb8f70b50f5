import { isJsonObject, type Json, type JsonObject, valueAt } from "../../api/json.ts";
import type { KubeObject } from "../../api/object.ts";
import { childAt, childrenOf, type FieldPath, subset } from "../../kube/fields.ts";
import { isAtomicDefault, isBuiltIn, isSameQuantity } from "./children-defaults.ts";

/** A place where an apply might change the object, with what is there now. It may hold a Secret's value. */
export type Difference = { path: FieldPath; live?: Json };

/**
 * Compares a manifest with the live object, and with the fields that `manager` last applied. If there is no difference,
 * an apply would change nothing. The reverse does not hold: a webhook, say, may have changed a value.
 */
export function differences(manifest: KubeObject, object: KubeObject, manager: string): Difference[] {
  const entries = object.metadata.managedFields ?? [];
  const ours = entries.find((each) => each.manager === manager && each.operation === "Apply" && !each.subresource);
  const builtIn = isBuiltIn(manifest);
  const found: Difference[] = [];

  /** `owned` is our field set at this path: undefined if we own nothing here, and empty if we own it as a whole. */
  function compare(stated: Json, live: Json | undefined, owned: JsonObject | undefined, path: FieldPath): void {
    const parts = childrenOf(owned);
    if (parts.length > 0 && isJsonObject(stated)) return compareFields(stated, live, owned, path);
    if (parts.length > 0 && Array.isArray(stated)) return compareItems(stated, live, parts, path);
    if (parts.length > 0 || !matchesAsWhole(stated, live, owned !== undefined, path)) found.push({ path, live });
  }

  function compareFields(stated: JsonObject, live: Json | undefined, owned: JsonObject | undefined, path: FieldPath) {
    for (const [name, value] of Object.entries(stated)) {
      const segment = `f:${name}`;
      if (value !== undefined) compare(value, valueAt(live, name), subset(owned, segment), [...path, segment]);
    }
    for (const [segment] of childrenOf(owned))
      if (childAt(stated, segment) === undefined) found.push({ path: [...path, segment] });
  }

  /** Others may have added items. Ours must be in the stated order, which matters for `env` and init containers. */
  function compareItems(stated: Json[], live: Json | undefined, parts: [string, JsonObject][], path: FieldPath): void {
    const owned = new Map(parts.map((part) => [childAt(stated, part[0]), part]));
    if (!Array.isArray(live) || parts.length !== stated.length) return void found.push({ path, live });
    let previous = -1;
    for (const item of stated) {
      const [segment = "", fields] = owned.get(item) ?? [];
      const index = fields ? live.indexOf(childAt(live, segment) ?? null) : -1;
      if (index <= previous) return void found.push({ path, live });
      compare(item, live[(previous = index)], fields, [...path, segment]);
    }
  }

  function matchesAsWhole(stated: Json, live: Json | undefined, isOwned: boolean, path: FieldPath): boolean {
    if (isOwned && stated === live) return true;
    // An empty list or map says nothing about the items of others, unless it is atomic.
    if (isEmpty(stated) && isJsonObject(stated) && isJsonObject(live) && hasOwnedParts(path)) return true;
    if (isEmpty(stated) && Array.isArray(stated))
      // Applying an empty list of keyed items owns nothing.
      return Array.isArray(live) ? live.length === 0 || hasOwnedParts(path) : builtIn && live === undefined;
    if (!isOwned) return false;
    // Whoever removes a value takes it from us, so it was the server that left this one out.
    if (live === undefined) return builtIn && isEmpty(stated);
    const place = path.map((segment) => (segment.startsWith("f:") ? `.${segment.slice(2)}` : "")).join("");
    return isStoredAs(stated, live, place);
  }

  function hasOwnedParts(path: FieldPath): boolean {
    return entries.some(({ fieldsV1 }) => childrenOf(path.reduce(subset, fieldsV1)).length > 0);
  }

  /** In an atomic value, a field that only the live object has is either a default or was dropped from the manifest. */
  function isStoredAs(stated: Json | undefined, live: Json | undefined, place: string): boolean {
    if (stated === live) return true;
    if (Array.isArray(stated) && Array.isArray(live))
      return stated.length === live.length && stated.every((item, index) => isStoredAs(item, live[index], place));
    if (isJsonObject(stated) && isJsonObject(live))
      return Object.keys({ ...stated, ...live }).every((name) =>
        isStoredAs(valueAt(stated, name), valueAt(live, name), `${place}.${name}`),
      );
    if (!builtIn) return false;
    if (stated === undefined) return isAtomicDefault(place, live);
    // Any other empty value may differ from none, as `storageClassName: ""` and `podSelector: {}` do.
    if (live === undefined) return Array.isArray(stated) && isEmpty(stated);
    return isSameQuantity(place, stated, live);
  }

  // Nobody owns the fields that identify an object.
  const { apiVersion, kind: _kind, metadata: stated, ...content } = manifest;
  const { name: _name, namespace: _namespace, ...metadata } = stated;
  if (ours?.apiVersion !== apiVersion) found.push({ path: [] });
  compareFields({ ...content, metadata }, object, ours?.fieldsV1, []);
  return found;
}

function isEmpty(value: Json): boolean {
  return typeof value === "object" ? value !== null && Object.keys(value).length === 0 : !value;
}
