// Runs the preconditions for one target, with the cluster's waivers.
import type { ReleaseStateSpec, ReleaseStateStatus } from "../api/release-state.ts";
import { truncate } from "../api/text.ts";
import type { Release } from "../release/format/release.ts";
import { dataLossCheck, describeLosses, type Loss } from "../rollout/data-loss/loss.ts";
import { type ClusterState, historyOf, upgradeableOf } from "./cluster-state.ts";
import { copiesLeftBy } from "./copies.ts";
import { byRelease, isCompleted, isSameRelease, type ReleaseName } from "./history.ts";
import { checkPreconditions, type PreconditionInput, type PreconditionResult } from "./preconditions.ts";
import { rollbackTarget } from "./rollback.ts";
import { wayBack } from "./rollback-check.ts";

/** What an update would destroy. `error` is set if that could not be found out. */
export type DataLoss = { losses: readonly Loss[]; error?: string };

/** `releases` are as in `RollbackFacts`. */
export type CheckOptions = {
  force?: boolean;
  dataLoss?: DataLoss;
  missingImages?: readonly string[];
  releases?: Release[];
  /** For a target that has not been loaded. */
  isHopAllowed?: boolean;
};

export function checkUpdate(
  cluster: ClusterState,
  target: Pick<Release, "version" | "image" | "imagesFrom"> & Partial<Pick<Release, "previous" | "policy">>,
  { force = false, dataLoss, missingImages, releases, isHopAllowed }: CheckOptions = {},
): PreconditionResult {
  const isAllowed = force || isDataLossWaived(cluster, target);
  const back = wayBack({ history: historyOf(cluster), status: cluster.status, releases }, target);
  const current = cluster.clusterVersion.status.desired?.version ?? "";
  return checkPreconditions({
    clusterVersion: cluster.clusterVersion,
    upgradeable: upgradeableOf(cluster),
    target,
    force,
    missingImages,
    copiesLeft: copiesLeftBy(cluster, target),
    withdrawn: cluster.status.withdrawn,
    waived: waivedChecks(cluster, target),
    wayBack: back,
    isHopAllowed: isHopAllowed ?? (target.policy?.allowsHops && target.previous?.includes(current)),
    dataLoss: dataLoss && describeDataLoss(dataLoss, target.image, isAllowed, back.isRollback),
  });
}

/** Leaving an unfinished update waits for no maintenance window. */
export function windowsFor(cluster: ClusterState, target: ReleaseName): NonNullable<ReleaseStateSpec["windows"]> {
  const history = historyOf(cluster);
  const isLeaving = !isCompleted(byRelease(history)[0]) && isSameRelease(target, rollbackTarget(history));
  return isLeaving ? [] : (cluster.spec.windows ?? []);
}

export function isDataLossWaived(cluster: ClusterState, release: ReleaseName): boolean {
  return waivedChecks(cluster, release).includes(dataLossCheck);
}

/** The digest that a release's waivers name: its image's or, if that has none, its stored copy's. */
export function waiverDigest({ stored }: ReleaseStateStatus, release: ReleaseName): string | undefined {
  return /@([^@]+)$/.exec(release.image)?.[1] ?? stored?.find((one) => isSameRelease(one, release))?.digest;
}

function waivedChecks({ spec: { waivers = [] }, status }: ClusterState, release: ReleaseName): string[] {
  return waivers.filter(({ digest }) => digest === waiverDigest(status, release)).map(({ check }) => check);
}

/** A loss that is allowed goes into the history, so its message has no advice. */
function describeDataLoss(
  dataLoss: DataLoss,
  image: string,
  isAllowed: boolean,
  isRollback: boolean,
): PreconditionInput["dataLoss"] {
  const { losses, error } = dataLoss;
  if (error) return { reason: "NotChecked", message: `what the update would delete cannot be read: ${error}` };
  if (losses.length === 0) return undefined;
  const message = isAllowed
    ? truncate(losses.map((loss) => loss.message).join("; "), 2000)
    : `the ${isRollback ? "rollback" : "update"} would destroy data. ${describeLosses(losses, image, isRollback)}`;
  return { reason: "WouldLoseData", message };
}
