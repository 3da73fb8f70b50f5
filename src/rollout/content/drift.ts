import type { KubeObject } from "../../api/object.ts";
import { type Member, membersOf, plainPath, resolves, showPath } from "../../kube/fields.ts";
import type { Content } from "./content.ts";
import { contentEntries, isOurs, type Ownership, ownershipOf } from "./ownership.ts";
import { shortHash, stampOf } from "./stamp.ts";

/** How an object differs from its content. It holds names of fields, never their values. */
export type Drift = {
  /** `Outdated`: it holds other content, or the cluster's inputs to the content have changed. */
  change: "Deleted" | "Edited" | "Outdated";
  fields: string[];
  managers: string[];
};

export const deletion: Drift = { change: "Deleted", fields: [], managers: [] };
const outdated: Drift = { ...deletion, change: "Outdated" };

export function driftOf(content: Content, live: KubeObject): Drift | undefined {
  const stamp = stampOf(live);
  if (stamp && (stamp.digest !== content.stamp.digest || stamp.inputs !== content.stamp.inputs)) return outdated;
  const ownership = ownershipOf(content, live);
  const fields = oddFields(ownership);
  if (stamp && (stamp.seal ? stamp.seal === sealOf(content, ownership) : fields.length === 0)) return undefined;
  if (stamp?.seal.startsWith(hashOf(ownership))) return outdated;
  return { change: "Edited", fields, managers: managersOf(fields, live) };
}

/** What others have done to an object whose content is not known. `content` serves only to tell what is delegated. */
export function foreignDrift(content: Content, live: KubeObject): Drift | undefined {
  const fields = ownershipOf(content, live).foreign.map(({ path }) => showPath(plainPath(path)));
  return fields.length > 0 ? { change: "Edited", fields, managers: managersOf(fields, live) } : undefined;
}

/** The seal that an object needs, as a write has just left it, in order not to look drifted. Mostly none. */
export function sealFor(content: Content, written: KubeObject): string {
  const ownership = ownershipOf(content, written);
  const ambiguous = ownership.own.some((member) => canLookAtomic(member) && resolves(content.body, member.path));
  return oddFields(ownership).length > 0 || ambiguous ? sealOf(content, ownership) : "";
}

/** A map that is owned besides its keys would, once emptied, look like an atomic map that is still whole. */
function canLookAtomic({ path, isLeaf }: Member): boolean {
  return !isLeaf && path[0] !== "f:metadata" && path.at(-1)?.startsWith("f:") === true;
}

function oddFields({ lost, foreign, reordered }: Ownership): string[] {
  return [...new Set([...lost, ...foreign.map(({ path }) => plainPath(path)), ...reordered].map(showPath))].toSorted();
}

/** Fields that a CRD pruned are written again when the CRD changes, since it may know them by then. */
function sealOf({ schema }: Content, ownership: Ownership): string {
  return hashOf(ownership) + (ownership.lost.length > 0 && schema !== undefined ? `.${schema}` : "");
}

/** The sorts are kept apart: a field that the server did not keep, such as a `false`, may later be set by someone. */
function hashOf({ lost, foreign, reordered, opaque }: Ownership): string {
  const sorts = [lost, foreign.map(({ path }) => plainPath(path)), reordered, opaque];
  return shortHash(sorts.map((paths) => paths.map(showPath).toSorted()));
}

/** Nobody owns a field that was removed, so a pure removal has no culprit. */
function managersOf(fields: string[], live: KubeObject): string[] {
  const odd = new Set(fields);
  const culprits = contentEntries(live).filter(
    (entry) => !isOurs(entry) && membersOf(entry.fieldsV1).some(({ path }) => odd.has(showPath(plainPath(path)))),
  );
  return [...new Set(culprits.map(({ manager = "unknown" }) => manager))];
}
