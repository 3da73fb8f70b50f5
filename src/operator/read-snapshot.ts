import type { KubeObject } from "../api/object.ts";
import { toWallTime } from "../kube/clock.ts";
import { clusterStateOf, historyOf } from "../updates/cluster-state.ts";
import type { OperatorContext } from "./context.ts";
import type { Parts } from "./parts.ts";
import type { Snapshot } from "./snapshot.ts";
import { notObserved } from "./status/not-observed.ts";

/** What one snapshot passes on to the next. */
export type Carried = {
  /** While one of these is deleted, its last state applies. */
  clusterVersion?: KubeObject;
  featureGate?: KubeObject;
  /** Stays true once this process has checked what it stores, since only that first check replaces the last report. */
  isStorageChecked?: boolean;
};

/** Reads the inputs and the parts from memory. It makes no request and changes nothing. */
export function readSnapshot(context: OperatorContext, parts: Parts, carried: Carried): [Snapshot, Carried] {
  const { options, client, inputs, ownRelease } = context;
  const { guard, spec, status } = parts;
  const now = Date.now();
  const { clusterVersion = carried.clusterVersion, featureGate = carried.featureGate } = inputs.objects;
  const readCluster = (): Snapshot["cluster"] => {
    if (inputs.unread().length > 0) return "Unread";
    if (!clusterVersion) return "Missing";
    const watched = { inputs: { ...inputs.objects, featureGate }, operators: inputs.operators.list() };
    const sources = { ...watched, spec: spec.current, status: status.status, flags: options };
    return status.withCompletion(clusterStateOf(clusterVersion, sources), now);
  };
  const cluster = readCluster();
  const rollout = parts.rollout.snapshot();
  const releases = parts.releases.snapshot(typeof cluster === "string" ? [] : historyOf(cluster));
  const isStorageChecked = carried.isStorageChecked || (releases.isChecked && spec.isChecked);
  const snapshot = {
    now,
    cluster,
    own: { image: options.releaseImage, version: ownRelease?.release.version },
    enableAutoUpdate: options.enableAutoUpdate ?? false,
    isFresh: inputs.areFresh,
    notObserved: notObserved(client.freshness.unobserved),
    specs: { current: guard.currentSpecs, handedOver: guard.handedOver },
    rollout,
    reportChangesAt: toWallTime(rollout?.progress.recheckAt ?? Infinity),
    pods: parts.pods.snapshot(),
    stalledPods: parts.pods.stalled(),
    releases,
    storage: {
      problems: [...releases.problems, ...spec.problems, ...parts.values.problems],
      isChecked: isStorageChecked,
    },
    preflight: parts.preflight.snapshot(),
    images: parts.images.snapshot(),
    values: parts.values.snapshot(),
    updates: parts.updates.snapshot(),
  };
  return [snapshot, typeof cluster === "string" ? carried : { clusterVersion, featureGate, isStorageChecked }];
}
