import { kinds } from "../../../src/api/kinds.ts";
import type { DesiredState } from "../../../src/desired/state.ts";
import { type ReleaseRequest, requestKey } from "../../../src/operator/releases/lookup.ts";
import type { Snapshot } from "../../../src/operator/snapshot.ts";
import { parseRelease } from "../../../src/release/format/parse.ts";
import { planFor } from "../../../src/rollout/plan/plan.ts";
import type { RolloutSnapshot } from "../../../src/rollout/snapshot.ts";
import { clusterStateOf } from "../../../src/updates/cluster-state.ts";
import { configMap, releaseFiles } from "../../support/releases.ts";
import { clusterID, historyOf } from "../updates/fixtures.ts";

export const now = Date.parse("2026-03-02T12:00:00Z");
export const digestOf = (version: string) => `sha256:${version}`;
export const imageOf = (version: string) => `127.0.0.1:1/release@${digestOf(version)}`;
export const requesting = (version: string, more = {}) => ({ desiredUpdate: { image: imageOf(version), ...more } });

export function releaseOf(version: string, objects: object[] = [configMap("default", "a", { version })]) {
  return parseRelease(releaseFiles({ version, files: { "0000_10_a_a.yaml": objects } }), { image: imageOf(version) });
}

type ClusterOptions = { spec?: object; status?: object; stateSpec?: object; stateStatus?: object; unsigned?: string[] };

/** A cluster with this history, newest first. A version with a leading `~` is Partial. */
export function clusterWith(versions: string[], options: ClusterOptions = {}) {
  const { spec, status, stateSpec = {}, stateStatus, unsigned = [] } = options;
  const history = historyOf(...versions).map((entry) => ({
    ...entry,
    image: imageOf(entry.version!),
    verified: !unsigned.includes(entry.version!),
  }));
  const clusterVersion: any = {
    ...kinds.clusterVersion,
    metadata: { name: "version", generation: 1 },
    spec: { clusterID, ...spec },
    status: { history, observedGeneration: 1, ...status },
  };
  return clusterStateOf(clusterVersion, {
    inputs: { clusterVersion },
    operators: [],
    spec: stateSpec,
    status: { format: 1, ...stateStatus },
    flags: { alwaysEnabledCapabilities: [], ownerReferences: false, takeover: false },
  });
}

export const loaded = (release: any, more = {}): any => ({
  state: "Loaded",
  loaded: { release, source: { files: new Map() }, ...more },
});
export const failed = (message: string): any => ({ state: "Failed", failure: { reason: "RetrievePayload", message } });

export function cacheOf(...entries: [ReleaseRequest, any][]) {
  return { own: undefined, requests: new Map(entries.map(([request, result]) => [requestKey(request), result])) };
}

export function snapshotOf(cluster: Snapshot["cluster"], cache = cacheOf(), more: Partial<Snapshot> = {}): Snapshot {
  return {
    now,
    cluster,
    own: { image: "" },
    enableAutoUpdate: false,
    isFresh: true,
    notObserved: undefined,
    specs: { current: "1", handedOver: "1" },
    rollout: undefined,
    pods: new Map(),
    stalledPods: new Map(),
    reportChangesAt: Infinity,
    releases: { cache, stored: [], abandonedManifests: [], problems: [], isChecked: true },
    storage: { problems: [], isChecked: true },
    preflight: undefined,
    values: {
      namespace: "keelson",
      accepted: undefined,
      error: undefined,
      requested: undefined,
      secrets: new Map(),
      generations: [],
      check: undefined,
    },
    updates: { query: undefined, status: undefined },
    ...more,
  };
}

/** A rollout that has observed every step of `desired`, and is still working. */
export function rolloutOf(desired: DesiredState, more: Partial<RolloutSnapshot> = {}): RolloutSnapshot {
  const plan = planFor(desired);
  return {
    desired,
    plan,
    progress: { done: 0, total: plan.steps.length, reached: 0, levels: [], verdicts: [] },
    paused: undefined,
    isObserved: true,
    isComplete: false,
    isBusy: false,
    unfinishedComponents: new Set(),
    pendingDeletions: [],
    unknownFields: [],
    applied: new Map(),
    ...more,
  };
}
