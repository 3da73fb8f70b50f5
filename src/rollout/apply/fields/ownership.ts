// Compares `managedFields` with the manifest. A write moves the fields that it changes to its manager, and a removed
// field has no manager. So this shows most drift, and who caused it, whatever the server defaulted or rewrote.
import { isJsonObject, type Json, type JsonObject, sameJson, stringAt } from "../../../api/json.ts";
import type { KubeObject, ManagedFieldsEntry } from "../../../api/object.ts";
import type { Member, PlainPath } from "../../../kube/fields.ts";
import { childAt, contains, hasChildren, itemLabel, itemSets, subset, toFieldSet } from "../../../kube/fields.ts";
import type { DesiredObject } from "../../../desired/object.ts";
import { type FieldRule, isEnforced } from "../../../desired/field-rules.ts";
import { type Field, fieldAt, childField, hasParts, isBlank, rootField } from "../../../desired/field.ts";
import { nonStatusEntries, managerKind, membersIn } from "./managers.ts";
import { merge } from "./merge.ts";

/** A field that another manager owns. */
export type OthersField = Member & {
  manager: string;
  byController: boolean;
  field: Field;
  rule: FieldRule;
  /** The live value. Undefined if the object was read as metadata only. */
  value: Json | undefined;
};

export type Ownership = {
  own: Member[];
  /** Fields of the manifest that Keelson does not own: others changed or removed them, or the server dropped them. */
  missing: Field[];
  /** Fields that others own, and may keep. */
  allowed: OthersField[];
  /** Fields that others own, and may not keep. */
  disallowed: OthersField[];
  /** Lists whose items were reordered, which changes no ownership. An object read as metadata only shows none. */
  reordered: PlainPath[];
  /** Maps and lists of the manifest that are owned as a whole: they are atomic, or someone emptied them. */
  atomic: PlainPath[];
};

export function othersField(
  desired: DesiredObject,
  live: Json,
  entry: ManagedFieldsEntry,
  member: Member,
): OthersField {
  const field = fieldAt(desired.body, member.path);
  return {
    ...member,
    manager: entry.manager ?? "unknown",
    byController: managerKind(entry) === "Controller",
    field,
    rule: desired.ruleFor(field),
    value: member.path.reduce<Json | undefined>(childAt, live),
  };
}

/** Whether the field's value is needed to decide if its manager may keep it. Without the value, it counts as drift. */
export function dependsOnValue({ rule, byController, isLeaf, field }: OthersField): boolean {
  if (rule === "replicas") return !byController;
  return byController && (rule === "failurePolicy" || (rule === "stated" && isLeaf && hasParts(field.stated)));
}

export function mayKeep(desired: DesiredObject, other: OthersField): boolean {
  const { rule, byController, field, value } = other;
  if (rule === "shared") return field.stated === undefined || isBlank(field.stated);
  if (rule === "absent") return byController;
  if (rule === "replicas") return byController || (value ?? 0) !== 0;
  if (!dependsOnValue(other)) return rule === "blank" || !isEnforced(rule);
  // Whoever adds to an atomic map or list gets all of it. They may keep it if a merge would change nothing.
  const owners = { Keelson: undefined, Tool: undefined, Controller: {} };
  const { ruleFor } = desired;
  return sameJson(value, merge(value, { ...field, ruleFor, owners, previous: undefined, keepUnowned: "Delegated" }));
}

export function ownershipOf(desired: DesiredObject, live: KubeObject): Ownership {
  const entries = nonStatusEntries(live);
  const own = membersIn(entries, "Keelson");
  const ownSet = toFieldSet(own);
  const allowed: OthersField[] = [];
  const disallowed: OthersField[] = [];
  for (const entry of entries.filter((one) => managerKind(one) !== "Keelson")) {
    for (const member of membersIn([entry])) {
      if (!member.isLeaf || contains(ownSet, member.path)) continue;
      const other = othersField(desired, live, entry, member);
      (mayKeep(desired, other) ? allowed : disallowed).push(other);
    }
  }

  const found: Findings = { missing: [], atomic: [] };
  const { apiVersion: _apiVersion, kind: _kind, metadata, ...rest } = desired.body;
  const root = rootField({ ...rest, metadata: { ...metadata, name: null, namespace: null } });
  findMissing(root, own.length > 0 ? ownSet : undefined, allowed.length > 0 ? toFieldSet(allowed) : undefined, found);
  const isFieldEnforced = (field: Field): boolean => isEnforced(desired.ruleFor(field));
  // An empty shared map states nothing, and passes to whoever adds the first key.
  const statesNothing = (field: Field): boolean => isJsonObject(field.stated) && desired.ruleFor(field) === "shared";
  return {
    own,
    allowed,
    disallowed,
    missing: found.missing.filter((field) => isFieldEnforced(field) && !statesNothing(field)),
    reordered: reorderedLists(rootField(rest), live)
      .filter((field) => ["exclusive", "stated"].includes(desired.ruleFor(field)))
      .map(({ path }) => path),
    atomic: found.atomic.filter(isFieldEnforced).map(({ path }) => path),
  };
}

type Findings = { missing: Field[]; atomic: Field[] };
type FieldSet = JsonObject | undefined;

/** Walks the manifest beside two field sets: Keelson's, and that of the fields which others may keep. */
function findMissing(field: Field, own: FieldSet, allowed: FieldSet, found: Findings): void {
  const value = field.stated;
  if (value === null || value === undefined || (Array.isArray(value) && value.length === 0)) return;
  if (allowed && field.presence === "Blank") return;
  // Record an atomic value whether we or a controller own it, so that the seal still matches after an addition.
  const whole = allowed ?? own;
  if (whole && !hasChildren(whole)) {
    if (hasParts(value)) found.atomic.push(field);
  } else if (isJsonObject(value) && hasParts(value)) {
    for (const [key, part] of Object.entries(value))
      findMissing(childField(field, key, part), subset(own, `f:${key}`), subset(allowed, `f:${key}`), found);
  } else if (!own) {
    found.missing.push(field);
  } else if (Array.isArray(value)) {
    const [ownItems, allowedItems] = [itemSets(value, own), itemSets(value, allowed)];
    for (const item of value)
      findMissing(childField(field, itemLabel(item), item), ownItems.get(item), allowedItems.get(item), found);
  }
}

/** The lists whose named items are not in the manifest's order. Lists with repeated names are skipped. */
function reorderedLists(field: Field, live: Json | undefined): Field[] {
  const { stated } = field;
  if (isJsonObject(stated) && isJsonObject(live))
    return Object.entries(stated).flatMap(([key, part]) =>
      typeof part === "object" ? reorderedLists(childField(field, key, part), live[key]) : [],
    );
  if (!Array.isArray(stated) || !Array.isArray(live)) return [];
  const names = live.map((item) => stringAt(item, "name"));
  if (new Set(names).size < names.length) return [];
  const named = stated.filter((item) => stringAt(item, "name") !== undefined && names.includes(stringAt(item, "name")));
  const positions = named.map((item) => names.indexOf(stringAt(item, "name")));
  if (positions.some((position, index) => position < (positions[index - 1] ?? 0))) return [field];
  return named.flatMap((item, index) =>
    reorderedLists(childField(field, itemLabel(item), item), live[positions[index] ?? 0]),
  );
}
