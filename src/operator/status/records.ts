// What a rollout leaves in ReleaseState's status for later processes. Pure.
import { objectKey } from "../../api/object.ts";
import type { ReleaseStateStatus } from "../../api/release-state.ts";
import { updateComponents } from "../../desired/components.ts";
import { adminGatesRef } from "../../desired/inputs.ts";
import { manifestsOf } from "../../rollout/plan/plan.ts";
import type { RolloutSnapshot } from "../../rollout/snapshot.ts";
import type { ClusterState } from "../../updates/cluster-state.ts";

type Components = ReleaseStateStatus["components"];

const maxDeletions = 50;

/** Preconditions need these facts of the running release, and the next process may check them without loading it. */
export function withSurvey(cluster: ClusterState, rollout: RolloutSnapshot | undefined): ClusterState {
  if (!rollout?.pendingDeletions) return cluster;
  const adminGates = objectKey(adminGatesRef);
  const survey = {
    pendingDeletions: rollout.pendingDeletions.slice(0, maxDeletions),
    shipsAdminGates: rollout.plan.steps.some(({ id, manifest }) => id === adminGates && !manifest.delete),
  };
  return { ...cluster, status: { ...cluster.status, survey } };
}

export function componentsAfter(status: ReleaseStateStatus, rollout: RolloutSnapshot): Components {
  const { plan, desired, unfinishedComponents, isComplete, leftovers, pruned } = rollout;
  const manifests = manifestsOf(plan);
  const unpruned = status.components?.map(({ object = "" }) => object).filter((key) => !pruned.has(key));
  const remaining = desired.selected.release.policy.prunes ? leftovers?.map(objectKey) : unpruned;
  return updateComponents(status.components, { ...desired, manifests, unfinishedComponents, isComplete, remaining });
}
