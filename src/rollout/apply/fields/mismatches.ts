// Compares values, for the changes that `managedFields` do not show. It makes no request.
import { isJsonObject, type Json, type JsonObject, sameJson, stringAt, valueAt } from "../../../api/json.ts";
import { isKind, kinds } from "../../../api/kinds.ts";
import type { KubeObject } from "../../../api/object.ts";
import { itemLabel, type PlainPath, formatPath } from "../../../kube/fields.ts";
import { type DesiredObject, isCustomResource } from "../../../desired/object.ts";
import { isDefault, isDropped, isSameQuantity } from "./server-defaults.ts";
import { isEnforced } from "../../../desired/field-rules.ts";
import { valueDigest, isWatchedWhole } from "./trim.ts";
import { type Field, childField, isBlank, isWithin, rootField } from "../../../desired/field.ts";
import { isSameItem } from "./list-items.ts";
import { hasWipedManagedFields } from "./managers.ts";
import { ownershipOf } from "./ownership.ts";
import { mergedWith } from "./replacement.ts";
import { stampAnnotation } from "../../../desired/stamp.ts";

/**
 * A field that the release decides, with the live value that differs. It is hashed into ReleaseState's
 * `status.admitted`, so its keys must not change.
 */
export type Mismatch = { path: PlainPath; value: Json | undefined; isAdded?: boolean };

type Mismatches = Iterable<Mismatch>;

/** Where `live` differs from what a repair would write: either drift, or the server's change to our own write. */
export function suspectedDrift(desired: DesiredObject, live: KubeObject): Mismatch[] {
  const { apiVersion, kind, metadata } = desired.body;
  const isWhole = isWatchedWhole(live) || live["spec"] !== undefined;
  const compared = isWhole ? desired : { ...desired, body: { apiVersion, kind, metadata } };
  const found = mismatches(compared, mergedWith(compared, live, "All"), live);
  if (found.every(({ value }) => value !== undefined) || hasWipedManagedFields(live)) return found;
  // Skip absent fields that `managedFields` already show as missing. The seal covers those that the server dropped.
  const missing = ownershipOf(desired, live).missing.map(({ path }) => formatPath(path));
  return found.filter(({ path, value }) => value !== undefined || !missing.some((field) => overlaps(path, field)));
}

function overlaps(path: PlainPath, field: string): boolean {
  const shown = formatPath(path);
  return isWithin(path, [field]) || field.startsWith(`${shown}.`) || field.startsWith(`${shown}[`);
}

/** Where `live` differs from `expected`, apart from fields that others decide and known server defaults. */
export function mismatches(desired: DesiredObject, expected: KubeObject, live: KubeObject): Mismatch[] {
  return [...compareMaps(desired, rootField(desired.body), comparedPart(expected), comparedPart(live))];
}

function comparedPart({ apiVersion: _apiVersion, status: _status, metadata, ...rest }: KubeObject): JsonObject {
  const { labels, annotations, finalizers, ownerReferences } = metadata;
  const withoutStamp = { ...annotations, [stampAnnotation]: undefined };
  return { ...rest, metadata: { labels, annotations: withoutStamp, finalizers, ownerReferences } };
}

function* compareMaps(desired: DesiredObject, field: Field, expected: JsonObject, live: JsonObject): Mismatches {
  for (const key of new Set([...Object.keys(expected), ...Object.keys(live)])) {
    const [value, found] = [valueAt(expected, key), valueAt(live, key)];
    if (value === found) continue;
    const isUnset = value === undefined || value === null || value === "";
    if (isUnset && (found === undefined || (mayHaveDefaults(desired, field) && isDefault(key, found, expected))))
      continue;
    yield* compare(desired, childField(field, key, valueAt(field.stated, key)), value, found);
  }
}

/** A custom resource's defaults are unknown. In a selector, a schema or a network peer, even an empty value matters. */
function mayHaveDefaults(desired: DesiredObject, { path, inPodTemplate }: Field): boolean {
  if (isCustomResource(desired) && !inPodTemplate) return false;
  return !/(?:selector|labels|schema)\b|\.(?:from|to)\[/i.test(formatPath(path));
}

function* compare(desired: DesiredObject, field: Field, expected?: Json, live?: Json): Mismatches {
  if (sameJson(expected, live)) return;
  const rule = desired.ruleFor(field);
  if (!isEnforced(rule) || (rule === "shared" && field.stated === undefined)) return;
  if (live === undefined && isDroppedByServer(desired, field, expected)) return;
  if (isJsonObject(expected) && isJsonObject(live)) yield* compareMaps(desired, field, expected, live);
  else if (Array.isArray(expected) && Array.isArray(live)) yield* compareLists(desired, field, expected, live);
  else if (!isSameValue(desired, field, expected, live))
    yield { path: field.path, value: live, isAdded: expected === undefined };
}

function isDroppedByServer(desired: DesiredObject, field: Field, expected: Json | undefined): boolean {
  // A custom resource keeps its `false` and its 0.
  return (!isCustomResource(desired) || isBlank(expected)) && isDropped(field.path.at(-1) ?? "", expected);
}

function isSameValue(desired: DesiredObject, { path }: Field, expected?: Json, live?: Json): boolean {
  if (!isCustomResource(desired) && isSameQuantity(path, expected, live)) return true;
  if (typeof expected !== "string") return expected === null && live === "";
  const isBase64 =
    path.at(-1) === "caBundle" || path[0] === (isKind(desired.body, kinds.secret) ? "data" : "binaryData");
  const stored = isBase64 ? Buffer.from(expected, "base64").toString("base64") : expected;
  return live === stored || live === valueDigest(stored);
}

function* compareLists(desired: DesiredObject, field: Field, expected: Json[], live: Json[]): Mismatches {
  const stated = Array.isArray(field.stated) ? field.stated : [];
  const names = (list: Json[]): Set<string> => new Set(list.flatMap((item) => stringAt(item, "name") ?? []));
  // In a shared list, others' items may be at any position.
  const isShared = desired.ruleFor(field) === "shared";
  const isKeyedByName = [expected, live].every((list) => names(list).size === list.length);
  if (!isShared && !isKeyedByName && expected.length !== live.length) {
    yield { path: field.path, value: live, isAdded: live.length > expected.length };
    return;
  }
  const counterpart = (list: Json[], item: Json, index: number): Json | undefined =>
    isShared || isKeyedByName ? list.find((other) => isSameItem(item, other)) : list[index];
  const paired: Json[] = [];
  for (const [index, item] of expected.entries()) {
    const found = counterpart(live, item, index);
    if (found !== undefined) paired.push(found);
    yield* compare(desired, childField(field, itemLabel(item), counterpart(stated, item, index)), item, found);
  }
  if (isShared || !isKeyedByName) return;
  for (const added of live.filter((item) => !paired.includes(item)))
    yield* compare(desired, childField(field, itemLabel(added), undefined), undefined, added);
  // Check the order of the manifest's items only: an exempt item that it lacks may be anywhere.
  const ours = paired.filter((item) => counterpart(stated, item, 0) !== undefined);
  const order = live.filter((item) => ours.includes(item));
  if (order.some((item, index) => item !== ours[index])) yield { path: field.path, value: order.map(itemLabel) };
}
