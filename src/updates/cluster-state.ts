// The state that decides whether an update may start. The operator builds it from its watches, and `keelson diff` reads it.
import { type ClusterVersion, type HistoryEntry, parseClusterVersion } from "../api/cluster-version.ts";
import type { NewCondition } from "../api/conditions.ts";
import { clusterVersionRef, kinds } from "../api/kinds.ts";
import type { KubeObject } from "../api/object.ts";
import { parseReleaseState } from "../api/release-state.ts";
import { readSpecCopy } from "../api/spec-copy.ts";
import type { Cluster } from "../desired/cluster.ts";
import { type InputObjects, inputRefs } from "../desired/inputs.ts";
import type { KubeClient } from "../kube/client.ts";
import { listIfServed } from "../release/sources/served.ts";
import { isCompleted } from "./history.ts";
import { type UpgradeableCondition, upgradeableCondition } from "./upgradeable.ts";
import { validateClusterVersion } from "./validate.ts";

export type ClusterState = Cluster & {
  operators: readonly KubeObject[];
  /** ClusterVersion's spec as it was written, invalid fields included. */
  rawSpec: ClusterVersion["spec"];
  /** The Invalid condition, if there are such fields. */
  invalid: NewCondition | undefined;
};

type Sources = Omit<ClusterState, "clusterVersion" | "rawSpec" | "invalid">;

/** `object` is ClusterVersion, or its last state if it is deleted. Where it has no history, ReleaseState's copy is used. */
export function clusterStateOf(object: KubeObject, sources: Sources): ClusterState {
  const parsed = parseClusterVersion(object);
  const hasHistory = sources.inputs.clusterVersion && parsed.status.history?.length;
  const history = (hasHistory ? parsed.status.history : sources.status.history) ?? [];
  const [head] = history;
  const isStale = head && parsed.status.desired?.image !== head.image;
  const desired = isStale ? { version: head.version ?? "", image: head.image } : parsed.status.desired;
  const status = { ...parsed.status, history, desired };
  const { spec, invalid } = validateClusterVersion({ spec: parsed.spec, status });
  return { ...sources, clusterVersion: { ...parsed, spec, status }, rawSpec: parsed.spec, invalid };
}

export function historyOf({ clusterVersion }: Pick<Cluster, "clusterVersion">): HistoryEntry[] {
  return clusterVersion.status.history ?? [];
}

/** The Upgradeable condition, by default for the history on record. */
export function upgradeableOf(
  cluster: ClusterState,
  [head]: readonly HistoryEntry[] = historyOf(cluster),
): UpgradeableCondition | undefined {
  return upgradeableCondition({
    runningVersion: head?.version ?? "",
    progressing: !isCompleted(head),
    overrides: cluster.clusterVersion.spec.overrides,
    operators: cluster.operators,
    adminGates: cluster.inputs.adminGates,
    adminAcks: cluster.inputs.adminAcks,
    ...(cluster.status.survey ?? { pendingDeletions: [], shipsAdminGates: false }),
  });
}

/** Reads the state once. A cluster where Keelson has never run is read as `keelson install` would set it up. */
export async function readClusterState(client: KubeClient): Promise<ClusterState> {
  const [operators, ...found] = await Promise.all([
    listIfServed(client, kinds.clusterOperator),
    ...Object.entries(inputRefs).map(async ([name, ref]) => [name, await client.get(ref)] as const),
  ]);
  const inputs: InputObjects = Object.fromEntries(found);
  const state = parseReleaseState(inputs.state);
  const spec = inputs.state ? state.spec : (readSpecCopy(inputs.clusterVersion)?.spec ?? {});
  const flags = state.status.operator ?? { alwaysEnabledCapabilities: [], ownerReferences: false, takeover: false };
  const empty = { ...kinds.clusterVersion, metadata: { name: clusterVersionRef.name }, spec: { clusterID: "" } };
  return clusterStateOf(inputs.clusterVersion ?? empty, { inputs, operators, spec, status: state.status, flags });
}
