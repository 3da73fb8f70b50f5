// Merges a manifest with the live object: the manifest's values, plus those that the field rules leave to others.
import { isJsonObject, type Json, type JsonObject, sameJson, valueAt } from "../../../api/json.ts";
import { hasChildren, itemLabel, itemSets, subset } from "../../../kube/fields.ts";
import type { FieldRule, FieldRules } from "../../../desired/field-rules.ts";
import { type Field, childField, isBlank } from "../../../desired/field.ts";
import { includesAll, isSameItem, pairItems } from "./list-items.ts";
import type { FieldSets } from "./managers.ts";

/**
 * Which fields to keep although they have no manager: none, those that the rules leave to others (such as what the
 * server allocates), or also those that the manifest omits (which a webhook may have set).
 */
export type KeepUnowned = "None" | "Delegated" | "All";

/** The field being merged, with all that decides its value. */
type Cursor = Field & {
  ruleFor: FieldRules;
  /** The field sets at this path. What Keelson owns came from an earlier release, and goes unless this one has it. */
  owners: FieldSets;
  /** The previous manifest's value. In an atomic value that a controller owns, only this shows which parts are ours. */
  previous: Json | undefined;
  keepUnowned: KeepUnowned;
};

type PickChild = (set: JsonObject | undefined) => JsonObject | undefined;

/** The value that the field should have, or undefined if it should be absent. */
export function merge(live: Json | undefined, cursor: Cursor): Json | undefined {
  const { stated, owners } = cursor;
  // This also avoids walking a CRD's schema.
  if (sameJson(stated, live)) return stated;
  const rule = cursor.ruleFor(cursor);
  if (rule === "exempt" || rule === "storage") return live;
  if (live === undefined) return stated;
  if (rule === "delegated") return live;
  // A zero set through the scale subresource has no manager, and counts as a person's.
  if (rule === "replicas") return live === 0 && !owners.Controller ? stated : live;
  if (rule === "failurePolicy" && owners.Controller && live === "Fail") return live;
  if (stated === undefined || stated === null || rule === "blank") return mergeUnstated(live, cursor, rule) ?? stated;
  if (isJsonObject(stated) && isJsonObject(live)) return mergeMaps(stated, live, cursor);
  if (Array.isArray(stated) && Array.isArray(live)) return mergeLists(stated, live, cursor, rule);
  return stated;
}

/** Whether the set owns this value as a whole: a scalar, or an atomic or empty map or list. */
function isLeaf(set: JsonObject | undefined): boolean {
  return set !== undefined && !hasChildren(set);
}

/**
 * The cursor for one key or item of `live`. `pick` finds that child in a field set. The children of an atomic value
 * have no entries of their own, and may inherit its manager.
 */
function descend(cursor: Cursor, live: Json, field: Field, previous: Json | undefined, pick: PickChild): Cursor {
  const { owners, ruleFor } = cursor;
  const { Keelson, Tool, Controller } = owners;
  const isAtomic = ![Keelson, Tool, Controller].some(hasChildren);
  // A map inherits only from a controller: our empty map looks atomic, and the server may have added labels to it.
  const childSet = (set: JsonObject | undefined, inherits: boolean): JsonObject | undefined =>
    set && isAtomic && inherits ? {} : pick(set);
  const isList = Array.isArray(live);
  const keepsLess = cursor.keepUnowned === "All" && isAtomic && (Keelson ?? Tool) !== undefined;
  return {
    // A spread would be shorter, and take most of a comparison's time.
    path: field.path,
    stated: field.stated,
    presence: field.presence,
    inPodTemplate: field.inPodTemplate,
    ruleFor,
    previous,
    owners: {
      Keelson: childSet(Keelson, isList),
      Tool: childSet(Tool, isList),
      Controller: childSet(Controller, true),
    },
    keepUnowned: keepsLess ? "Delegated" : cursor.keepUnowned,
  };
}

function keyCursor(cursor: Cursor, live: JsonObject, key: string): Cursor {
  const field = childField(cursor, key, valueAt(cursor.stated, key));
  return descend(cursor, live, field, valueAt(cursor.previous, key), (set) => subset(set, `f:${key}`));
}

/** Returns a function that gives the cursor for a live item, a manifest's item, or a matched pair of them. */
function itemCursors(cursor: Cursor, live: Json[]): (item: Json | undefined, stated?: Json) => Cursor {
  const sets = Object.values(cursor.owners);
  const itemSetsByOwner = new Map(sets.map((set) => [set, itemSets(live, set)]));
  const previousPairs = Array.isArray(cursor.previous) ? [...pairItems(cursor.previous, live, sets)] : [];
  return (item, stated) => {
    const field = childField(cursor, itemLabel(stated ?? item ?? null), stated);
    const previous = previousPairs.find(([, liveItem]) => liveItem === item)?.[0];
    return descend(cursor, live, field, previous, (set) =>
      item === undefined ? item : itemSetsByOwner.get(set)?.get(item),
    );
  };
}

/** What to keep of a live value that the manifest omits or leaves blank. */
function mergeUnstated(live: Json, cursor: Cursor, rule: FieldRule): Json | undefined {
  const { Keelson, Tool, Controller } = cursor.owners;
  const isShared = rule === "shared" || rule === "union";
  const isUnowned = !Keelson && !Tool && !Controller;
  if (isUnowned && cursor.keepUnowned === "All" && rule === "absent") return live;
  if (isUnowned && cursor.keepUnowned === "None") return othersPart(live, cursor);
  if (!Keelson && (isShared || rule === "blank") && cursor.keepUnowned !== "None" && !wasOursBefore(cursor))
    return live;
  // Descend into any `metadata`: its labels and annotations are shared even if it is ours.
  if (!isShared && cursor.path.at(-1) !== "metadata") return othersPart(live, cursor);
  if (isLeaf(Keelson) || wasOursBefore(cursor)) return undefined;
  if (isLeaf(Tool) || isLeaf(Controller)) return isShared ? live : othersPart(live, cursor);
  if (isJsonObject(live)) return nonEmpty(mergeMaps({}, live, cursor));
  return Array.isArray(live) ? nonEmpty(mergeLists([], live, cursor, rule)) : undefined;
}

/** Whether the previous manifest set the value, and a controller owns it only as part of an atomic value. */
function wasOursBefore({ owners, previous }: Cursor): boolean {
  return isLeaf(owners.Controller) && previous !== undefined && !isBlank(previous);
}

/** The parts of a value that are exempt, or that others have set and may keep. */
function othersPart(live: Json | undefined, cursor: Cursor): Json | undefined {
  const rule = cursor.ruleFor(cursor);
  if (rule === "exempt") return live;
  if (hasAllowedOwner(cursor, rule, isLeaf) && !wasOursBefore(cursor)) return live;
  if (Array.isArray(live) && rule === "matchExpressions") return nonEmpty(mergeExpressions([], live, cursor));
  if (Array.isArray(live)) {
    const cursorOf = itemCursors(cursor, live);
    const isKept = (item: Cursor): boolean =>
      item.ruleFor(item) === "exempt" ||
      (!item.owners.Keelson &&
        !wasOursBefore(cursor) &&
        hasAllowedOwner(item, rule, (set) => isLeaf(set) || "." in set));
    return nonEmpty(live.filter((item) => isKept(cursorOf(item))));
  }
  if (!isJsonObject(live)) return undefined;
  const parts = Object.entries(live)
    .map(([key, part]): [string, Json | undefined] => [key, othersPart(part, keyCursor(cursor, live, key))])
    .filter(([, part]) => part !== undefined);
  return nonEmpty(Object.fromEntries(parts));
}

function hasAllowedOwner({ owners }: Cursor, rule: FieldRule, owns: (set: JsonObject) => boolean): boolean {
  if (rule === "exclusive" || rule === "stated") return false;
  const sets = rule === "blank" ? [owners.Controller, owners.Tool] : [owners.Controller];
  return sets.some((set) => set !== undefined && owns(set));
}

function nonEmpty(value: JsonObject | Json[]): Json | undefined {
  return Object.keys(value).length > 0 ? value : undefined;
}

function mergeMaps(stated: JsonObject, live: JsonObject, cursor: Cursor): JsonObject {
  const merged = [...new Set([...Object.keys(stated), ...Object.keys(live)])].flatMap((key): [string, Json][] => {
    const [own, found] = [valueAt(stated, key), valueAt(live, key)];
    const value = own === found ? own : merge(found, keyCursor(cursor, live, key));
    return value === undefined ? [] : [[key, value]];
  });
  return Object.fromEntries(merged);
}

function mergeLists(stated: Json[], live: Json[], cursor: Cursor, rule: FieldRule): Json[] {
  if (rule === "matchExpressions") return mergeExpressions(stated, live, cursor);
  if (rule !== "shared" && rule !== "union") return mergeStatedList(stated, live, cursor);
  if (isLeaf(cursor.owners.Keelson)) return stated;
  const ourItems = itemSets(live, cursor.owners.Keelson);
  const added = live.filter((item) => !ourItems.has(item) && !stated.some((other) => isSameItem(item, other)));
  return [...stated, ...added];
}

/** The manifest's expressions, plus those that a controller added. Keeps the live order, to avoid a needless write. */
function mergeExpressions(stated: Json[], live: Json[], { owners, previous }: Cursor): Json[] {
  if (!owners.Controller) return stated;
  const isIn = (list: Json | undefined, item: Json): boolean =>
    Array.isArray(list) && list.some((other) => sameJson(item, other));
  const kept = live.filter((item) => isIn(stated, item) || !isIn(previous, item));
  return [...kept, ...stated.filter((item) => !kept.some((other) => includesAll(other, item)))];
}

/** Removes the items that others added, unless exempt. Others may still decide fields of the manifest's items. */
function mergeStatedList(stated: Json[], live: Json[], cursor: Cursor): Json[] {
  if (cursor.ruleFor(childField(cursor, "[*]", undefined)) === "exempt") return live;
  const cursorOf = itemCursors(cursor, live);
  const pairs = pairItems(stated, live, Object.values(cursor.owners));
  const merged = stated
    .map((item) => merge(pairs.get(item), cursorOf(pairs.get(item), item)))
    .filter((value) => value !== undefined);
  const paired = new Set(pairs.values());
  const isExempt = (item: Json): boolean => cursor.ruleFor(childField(cursor, itemLabel(item), undefined)) === "exempt";
  return [...merged, ...live.filter((item) => !paired.has(item) && isExempt(item))];
}
