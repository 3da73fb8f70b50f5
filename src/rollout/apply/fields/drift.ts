// Finds drift from an object's stamp and `managedFields`, with no request. value-drift.ts finds what they do not show.
import { numberAt } from "../../../api/json.ts";
import type { KubeObject } from "../../../api/object.ts";
import { type Member, type PlainPath, hasPath, formatPath } from "../../../kube/fields.ts";
import { type DesiredObject, isCustomResource } from "../../../desired/object.ts";
import { exemptionPaths } from "./exemption-paths.ts";
import { hasUnwantedOwner } from "./owner-references.ts";
import { type Ownership, ownershipOf } from "./ownership.ts";
import { stampOf } from "../../../desired/stamp.ts";
import { shortHash } from "../../../api/hash.ts";

/** How a live object differs from the desired one. It names fields, but never holds their values. */
export type Drift = {
  /** `Outdated`: it was written from another manifest, or the cluster's inputs to the manifest have changed. */
  change: "Deleted" | "Edited" | "Outdated";
  fields: string[];
  managers: string[];
  /** The same fields, as arguments for `keelson exempt`. */
  toExempt?: string[];
  /** Found by comparing values: `managedFields` does not show it. */
  byValue?: boolean;
};

export const maxReportedFields = 20;

export const deletedDrift: Drift = { change: "Deleted", fields: [], managers: [] };
export const outdatedDrift: Drift = { ...deletedDrift, change: "Outdated" };

export function driftOf(desired: DesiredObject, live: KubeObject): Drift | undefined {
  const stamp = stampOf(live);
  if (stamp && (stamp.digest !== desired.stamp.digest || stamp.inputs !== desired.stamp.inputs)) return outdatedDrift;
  const ownership = ownershipOf(desired, live);
  const paths = discrepancies(ownership).flat();
  if (stamp && !isScaledToZero(desired, ownership, live)) {
    // An emptied map looks like an atomic one. If there is a seal, it must be checked to tell them apart.
    const isClean = paths.length === 0 && (!stamp.seal || ownership.atomic.length === 0);
    if (isClean || stamp.seal === sealOf(desired, ownership))
      return hasUnwantedOwner(desired.body, live) ? outdatedDrift : undefined;
    // Only the CRD's generation in the seal differs.
    if (stamp.seal.startsWith(hashOf(ownership))) return outdatedDrift;
  }
  return { ...editOf(paths, ownership), toExempt: exemptionPaths(paths, desired.body, live) };
}

/** A scale to zero leaves `replicas` with no manager. A seal made at another count may record just that, and hide it. */
function isScaledToZero(desired: DesiredObject, { missing }: Ownership, live: KubeObject): boolean {
  return numberAt(live, "spec", "replicas") === 0 && missing.some((field) => desired.ruleFor(field) === "replicas");
}

/** What others have set on an object whose manifest is not known. `desired` only supplies the field rules. */
export function driftByOthers(desired: DesiredObject, live: KubeObject): Drift | undefined {
  const ownership = ownershipOf(desired, live);
  const paths = ownership.disallowed.map(({ field }) => field.path);
  return paths.length > 0 ? editOf(paths, ownership) : undefined;
}

/** The seal that an object needs so as not to look drifted right after Keelson's write. Usually empty. */
export function sealFor(desired: DesiredObject, written: KubeObject): string {
  const ownership = ownershipOf(desired, written);
  const isAmbiguous = ownership.own.some(
    (member) => looksAtomicIfEmptied(member) && hasPath(desired.body, member.path),
  );
  return discrepancies(ownership).flat().length > 0 || isAmbiguous ? sealOf(desired, ownership) : "";
}

/** If we own a map itself (`.`) as well as its keys, removing the keys leaves the same entry as an atomic map has. */
function looksAtomicIfEmptied({ path, isLeaf }: Member): boolean {
  return !isLeaf && path[0] !== "f:metadata" && path.at(-1)?.startsWith("f:") === true;
}

/** Where `managedFields` disagrees with the manifest, in a list for each type. That is drift, unless the seal records it. */
function discrepancies({ missing, disallowed, reordered }: Ownership): PlainPath[][] {
  return [missing.map(({ path }) => path), disallowed.map(({ field }) => field.path), reordered];
}

/** A removed field has no manager, so an edit that only removes fields names none. */
function editOf(paths: PlainPath[], ownership: Ownership): Drift {
  const managers = [...new Set(ownership.disallowed.map(({ manager }) => manager))];
  return { change: "Edited", fields: fieldNames(paths), managers };
}

export function fieldNames(paths: PlainPath[]): string[] {
  return [...new Set(paths.map(formatPath))].toSorted();
}

/** With the CRD's generation if it may have pruned fields, so that they are written again when the CRD changes. */
function sealOf(desired: DesiredObject, ownership: Ownership): string {
  const mayBePruned = ownership.missing.length > 0 && isCustomResource(desired);
  return hashOf(ownership) + (mayBePruned ? `.${desired.crdGeneration}` : "");
}

/**
 * Stored in stamps, so it must not change. Each type has its own list, so that the hash changes when someone sets a
 * field that the server had dropped, such as a `false`.
 */
function hashOf(ownership: Ownership): string {
  const lists = [...discrepancies(ownership), ownership.atomic];
  return shortHash(lists.map((paths) => paths.map(formatPath).toSorted()));
}
