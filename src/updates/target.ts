import type { ClusterVersion, DesiredUpdate } from "../api/cluster-version.ts";
import { conditionIs } from "../api/conditions.ts";
import { mayFollow, newestFirst, parseVersion } from "../api/versions.ts";
import { isCompleted } from "./history.ts";

type Status = ClusterVersion["status"];

export type Resolution =
  /** Nothing is asked for: the cluster stays at the release that it has accepted. */
  | { kind: "none" }
  /** With a `version`, the release in the image must be of that version. */
  | { kind: "target"; image: string; version?: string; force: boolean }
  /** Resolve it again when the status changes: the update graph may list it later. */
  | { kind: "unresolved"; problem: string };

/** The release image that `spec.desiredUpdate` asks for. */
export function resolveTarget(request: DesiredUpdate | undefined, status: Status): Resolution {
  const unresolved = (problem: string): Resolution => ({ kind: "unresolved", problem });
  if (!request) return { kind: "none" };
  const { image, architecture, force = false } = request;
  if (architecture && architecture !== "Multi") return unresolved('architecture must be "Multi" or empty');
  if (architecture && image) return unresolved("architecture and image cannot both be set");
  const version = request.version || (architecture ? status.desired?.version : undefined);
  if (version && !parseVersion(version)) return unresolved(`version "${version}" is not a semantic version`);
  if (image) return { kind: "target", image, ...(version && { version }), force };
  // Risks can be accepted ahead of any request.
  if (!version) return request.acceptRisks ? { kind: "none" } : unresolved("a version or an image is required");

  const current = status.desired ? [status.desired] : [];
  const listed = status.availableUpdates ?? [];
  if (architecture && status.desired?.architecture !== "Multi" && version !== status.desired?.version)
    return unresolved("a move to Multi must keep the current version");
  // The graph stops listing a version once it is accepted. It lists the current one only in a move to Multi.
  for (const releases of architecture ? [listed, current] : [current, listed, status.history ?? []]) {
    const [found, other] = new Set(releases.filter((one) => one.version === version).map((one) => one.image));
    if (other) return unresolved(`version ${version} has several images, so an image is required`);
    if (found) return { kind: "target", image: found, version, force };
  }
  const conditional = status.conditionalUpdates?.some(({ release }) => release.version === version);
  const why = conditional ? "is not recommended for this cluster" : "is not among the available updates";
  return unresolved(`version ${version} ${why}, so an image is required`);
}

/**
 * What `--enable-auto-update` should write to `spec.desiredUpdate` now, if anything: the newest recommended update
 * that `allowed` lets through. Nothing while the cluster is updating or failing, or has an open request.
 */
export function chooseAutoUpdate(
  { spec, status }: ClusterVersion,
  allowed: (target: { version: string; image: string }) => boolean,
): { version: string; image: string; force: false; architecture: "" } | undefined {
  const { desired, history, conditions } = status;
  const request = resolveTarget(spec.desiredUpdate, status);
  const open = request.kind === "unresolved" || (request.kind === "target" && request.image !== desired?.image);
  if (!desired || open || !isCompleted(history?.[0]) || conditionIs(conditions, "Failing", "True")) return undefined;
  // A release that the cluster has been rolled back from is not tried again.
  const tried = new Set(history?.map(({ version }) => version));
  const choice = (status.availableUpdates ?? [])
    .filter(({ version }) => mayFollow(version, desired.version) && !tried.has(version))
    .toSorted(newestFirst)
    .find(allowed);
  // Every field is stated, so that a merge patch carries no `force` over from an earlier request.
  return choice && { version: choice.version, image: choice.image, force: false, architecture: "" };
}
