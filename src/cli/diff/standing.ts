import { type ClusterVersion, parseClusterVersion } from "../../api/cluster-version.ts";
import { clusterVersionRef, kinds } from "../../api/kinds.ts";
import type { KubeObject } from "../../api/object.ts";
import { parseReleaseState, type ReleaseState } from "../../api/release-state.ts";
import type { KubeClient } from "../../kube/client.ts";
import { type Inputs, singletons } from "../../operator/inputs.ts";
import { defaultNamespace } from "../../operator/options.ts";
import { listIfServed } from "../../operator/sources/access.ts";
import { isCompleted } from "../../updates/history.ts";
import { type UpgradeableCondition, upgradeableCondition } from "../../updates/upgradeable.ts";
import { validateClusterVersion } from "../../updates/validate.ts";

/** What the operator would go by, were it asked for an update now. */
export type Standing = {
  inputs: Pick<Inputs, "get">;
  clusterVersion: ClusterVersion;
  state: ReleaseState;
  upgradeable: UpgradeableCondition | undefined;
  /** The operator's own. */
  namespace: string;
};

/** As `keelson install` would make it. */
const newClusterVersion: KubeObject = {
  ...kinds.clusterVersion,
  metadata: { name: clusterVersionRef.name },
  spec: { clusterID: "" },
};

export async function readStanding(client: KubeClient): Promise<Standing> {
  const [operators, ...found] = await Promise.all([
    listIfServed(client, kinds.clusterOperator),
    ...Object.entries(singletons).map(async ([name, ref]) => [name, await client.get(ref)] as const),
  ]);
  const inputs = new Map<string, KubeObject | undefined>(found);
  const state = parseReleaseState(inputs.get("state"));
  const given = parseClusterVersion(inputs.get("clusterVersion") ?? newClusterVersion);
  const status = {
    ...given.status,
    history: given.status.history?.length ? given.status.history : state.status.history,
  };
  const clusterVersion = { ...given, status, spec: validateClusterVersion(given).spec };
  const head = status.history?.[0];
  const upgradeable = upgradeableCondition({
    runningVersion: head?.version ?? "",
    progressing: !isCompleted(head),
    overrides: given.spec.overrides,
    operators,
    adminGates: inputs.get("adminGates"),
    adminAcks: inputs.get("adminAcks"),
    ...(state.status.survey ?? { pendingDeletions: [], shipsAdminGates: false }),
  });
  const namespace = state.status.lease?.split("/")[0] || defaultNamespace;
  return { inputs, clusterVersion, state, upgradeable, namespace };
}
