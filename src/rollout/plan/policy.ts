import type { Mode } from "../../api/rollout-report.ts";
import { type Policy, upstreamPolicy } from "../../release/format/policy.ts";

/** Everything that the mode and the release's own policy decide. The rest of the rollout reads only these flags. */
export type PlanPolicy = {
  /** An install or update is in progress. Otherwise the plan is at rest: it has no end, and only repairs. */
  inProgress: boolean;
  /** A run level waits for the one before it. */
  byLevel: boolean;
  /** A Job blocks everything after it, and not only its component and later run levels. */
  jobsAreBarriers: boolean;
  /** Objects start out with an earlier release's content, and keep it until their turn. */
  replacesRelease: boolean;
  /** Manifests that are marked for deletion are carried out. */
  deletesMarked: boolean;
  /** Once every step is done, what earlier releases wrote and this one lacks is deleted. */
  prunes: boolean;
  /** Run levels go in reverse, only rollback hooks run, and CRDs keep what is stored. */
  isRollback: boolean;
  /** What the abandoned releases added is deleted, even if the release does not prune. */
  removesAbandoned: boolean;
  pausable: boolean;
  /** With no record of what is installed, every component counts as new. */
  assumesNewComponents: boolean;
  /** A workload that has failed is reported, even if its rollout is not awaited. */
  checksWorkloadHealth: boolean;
  /** A custom resource is done only once its status says so. */
  awaitsCustomResources: boolean;
  /** Which of upstream's rules a ClusterOperator is judged by. */
  judgesOperatorsAs: Mode;
};

export function policyFor(
  mode: Mode,
  { orderedInstall, jobsAreBarriers, awaitsCustomResources, prunes, allowsRollback }: Policy = upstreamPolicy,
  isRollback = false,
): PlanPolicy {
  const isUpdate = mode === "Updating";
  const isInstall = mode === "Installing";
  const byLevel = isUpdate || (isInstall && orderedInstall);
  return {
    inProgress: isInstall || isUpdate,
    byLevel,
    jobsAreBarriers,
    replacesRelease: isUpdate,
    deletesMarked: isUpdate,
    prunes: prunes && (isInstall || isUpdate),
    isRollback,
    removesAbandoned: isRollback && allowsRollback,
    pausable: isUpdate,
    assumesNewComponents: isInstall,
    // When everything is installed at once, a workload may fail only because it needs something that comes later.
    checksWorkloadHealth: !isInstall || orderedInstall,
    awaitsCustomResources,
    judgesOperatorsAs: byLevel ? "Updating" : mode,
  };
}
