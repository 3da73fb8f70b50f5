// Which release is being asked for, by `spec.desiredUpdate` or by the operator's `--release-image`.
import type { ClusterVersion, HistoryEntry } from "../api/cluster-version.ts";
import { isCompleted } from "./history.ts";
import { resolveTarget } from "./target.ts";

/** The operator's `--release-image`, which is empty with `--resume`. `version` is set if the release is in a local folder. */
export type OwnRelease = { image: string; version?: string };

/** What is required of a release's signature. `Optional` is for `force`: a failed check is recorded as a risk. */
export type SignatureCheck = "Skip" | "Optional" | "Required" | "RequiredIfAnyKey";

export type RequestedRelease = { image: string; expectedVersion?: string; force: boolean; signature: SignatureCheck };

function isOwn({ image, version }: HistoryEntry, own: OwnRelease): boolean {
  return image === own.image && (!own.version || version === own.version);
}

/** A release in the operator's own folder is trusted as the operator is. One that must be pulled is not. */
const ownCheck = (own: OwnRelease): SignatureCheck => (own.version ? "Skip" : "RequiredIfAnyKey");

export function wasVerified(history: readonly HistoryEntry[] | undefined, image: string): boolean {
  return history?.some((entry) => entry.image === image && entry.verified) ?? false;
}

/** The release that `spec.desiredUpdate` names, even if it is already accepted. */
export function releaseInSpec({ spec, status }: ClusterVersion, own: OwnRelease): RequestedRelease | undefined {
  const target = resolveTarget(spec.desiredUpdate, status);
  if (target.kind !== "target") return undefined;
  const { image, version, force } = target;
  const check = wasVerified(status.history, image) ? "Skip" : image === own.image ? ownCheck(own) : "Required";
  return { image, expectedVersion: version, force, signature: force && check !== "Skip" ? "Optional" : check };
}

/** The release that is requested and not yet accepted, if there is one. */
export function pendingRelease(clusterVersion: ClusterVersion, own: OwnRelease): RequestedRelease | undefined {
  const history = clusterVersion.status.history ?? [];
  const [head] = history;
  const isAtOwn = head !== undefined && isOwn(head, own);
  const ownRequest = own.image ? { image: own.image, signature: ownCheck(own), force: false } : undefined;
  // During the install the spec is ignored. The way out of a stuck install is to start the operator for another release.
  if (!history.some(isCompleted)) return isAtOwn ? undefined : ownRequest;

  const named = releaseInSpec(clusterVersion, own);
  // `--release-image` requests a release only if the cluster has never had it, so that a restart cannot go back.
  if (!named) return history.some((entry) => isOwn(entry, own)) ? undefined : ownRequest;
  const isHead = head?.image === named.image && (named.expectedVersion ?? head.version) === head.version;
  // A folder keeps its image's name from one version to the next, so a rollback from it names the version.
  const isBackFromOwn = named.expectedVersion !== undefined && history.some((entry) => isOwn(entry, own));
  return isHead && (named.image !== own.image || isAtOwn || isBackFromOwn) ? undefined : named;
}
