// Builds the whole object for an update (PUT), or for a create after a delete.
import { isJsonObject, sameJson, stringAt, valueAt } from "../../../api/json.ts";
import { isKind, kinds } from "../../../api/kinds.ts";
import { isKubeObject, type KubeObject, type ManagedFieldsEntry } from "../../../api/object.ts";
import { parseQuantity } from "../../../api/quantity.ts";
import { type Member, membersOf, toFieldSet } from "../../../kube/fields.ts";
import { type DesiredObject, isCustomResource } from "../../../desired/object.ts";
import { isEnforced } from "../../../desired/field-rules.ts";
import { childField, hasParts, rootField } from "../../../desired/field.ts";
import { hasWipedManagedFields, managerKind, fieldSetsOf } from "./managers.ts";
import { type KeepUnowned, merge } from "./merge.ts";
import { withoutUnwantedOwners } from "./owner-references.ts";
import { mayKeep, othersField, ownershipOf } from "./ownership.ts";
import { fieldManager, holdsOtherManifest, stampOf } from "../../../desired/stamp.ts";

/**
 * The object to store in place of `live`, with its `resourceVersion`: the manifest, plus the fields that others decide.
 * Keelson becomes the manager of the rest. Unlike an apply, this gives what a fresh create would.
 */
export function replacementOf(desired: DesiredObject, live: KubeObject, keepUnowned?: KeepUnowned): KubeObject {
  // A built-in kind's defaults depend on each other, so drop them and let the server fill them in again.
  const merged = mergedWith(desired, live, keepUnowned ?? (isCustomResource(desired) ? "All" : "Delegated"));
  growClaim(desired, live, merged);
  return { ...merged, metadata: { ...merged.metadata, managedFields: managedFieldsFor(desired, live, merged) } };
}

/** The object to create after `live` is deleted. Others' fields carry over, but not what the server allocated. */
export function successorOf(desired: DesiredObject, live: KubeObject): KubeObject {
  const { status: _status, ...merged } = mergedWith(desired, live, "None");
  return { ...merged, metadata: { ...merged.metadata, finalizers: desired.body.metadata.finalizers } };
}

/** Finds a manifest of a stored release, by the object's key and the digest in its stamp. */
export type FindManifest = (key: string, digest: string) => Promise<KubeObject | undefined>;

/**
 * Adds the previously applied manifest, if nothing else shows which fields are ours: when a controller owns an atomic
 * value, or `managedFields` were wiped.
 */
export async function withPreviousManifest(
  desired: DesiredObject,
  key: string,
  live: KubeObject,
  findManifest: FindManifest,
): Promise<DesiredObject> {
  if (!holdsOtherManifest(live, desired.stamp.digest)) return desired;
  const ownership = ownershipOf(desired, live);
  const controllerOwnsAtomicValue = [...ownership.allowed, ...ownership.disallowed].some(
    ({ byController, rule, value }) => byController && ["stated", "blank", "absent"].includes(rule) && hasParts(value),
  );
  return controllerOwnsAtomicValue || hasWipedManagedFields(live)
    ? { ...desired, previous: await findManifest(key, stampOf(live)?.digest ?? "") }
    : desired;
}

/** The manifest, with those parts of `live` that others decide. */
export function mergedWith(desired: DesiredObject, live: KubeObject, keepUnowned: KeepUnowned): KubeObject {
  const { body, previous, ruleFor } = desired;
  const merged = merge(live, { ...rootField(body), ruleFor, previous, keepUnowned, owners: fieldSetsOf(live) });
  if (!isKubeObject(merged)) throw new Error(`cannot merge ${live.kind} ${live.metadata.name}`);
  return { ...merged, metadata: { ...merged.metadata, ownerReferences: withoutUnwantedOwners(body, merged) } };
}

/** Raises the storage request in `merged`. Only a new release grows a claim, and only a bound claim can grow. */
function growClaim(desired: DesiredObject, live: KubeObject, merged: KubeObject): void {
  const { body, stamp } = desired;
  if (!isKind(body, kinds.claim) || stringAt(live, "status", "phase") !== "Bound") return;
  const path = ["spec", "resources", "requests", "storage"];
  const field = path.reduce((parent, key) => childField(parent, key, valueAt(parent.stated, key)), rootField(body));
  const grows = parseQuantity(field.stated) > parseQuantity(valueAt(live, ...path));
  if (!grows || desired.ruleFor(field) === "exempt" || !holdsOtherManifest(live, stamp.digest)) return;
  merged["spec"] = structuredClone(merged["spec"]);
  const requests = valueAt(merged, ...path.slice(0, -1));
  if (isJsonObject(requests)) requests["storage"] = field.stated;
}

/** Moves the manifest's fields to Keelson, and drops others' entries for the fields that they may not keep. */
function managedFieldsFor(desired: DesiredObject, live: KubeObject, merged: KubeObject): ManagedFieldsEntry[] {
  const ours: Member[] = [];
  const others = (live.metadata.managedFields ?? []).flatMap((entry) => {
    if (entry.subresource === "status") return [entry];
    const isOurs = managerKind(entry) === "Keelson";
    const kept: Member[] = [];
    for (const member of membersOf(entry.fieldsV1)) {
      const other = othersField(desired, merged, entry, member);
      const { rule, field, value } = other;
      const isTheirs = !isOurs && mayKeep(desired, other) && !(isEnforced(rule) && sameJson(value, field.stated));
      if (isTheirs) kept.push(member);
      else if (field.stated !== undefined && (isEnforced(rule) || rule === "union")) ours.push(member);
    }
    return kept.length > 0 ? [{ ...entry, fieldsV1: toFieldSet(kept) }] : [];
  });
  const { apiVersion } = desired.body;
  return [
    { manager: fieldManager, operation: "Apply", apiVersion, fieldsType: "FieldsV1", fieldsV1: toFieldSet(ours) },
    ...others,
  ];
}
