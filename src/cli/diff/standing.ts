import { type ClusterVersion, parseClusterVersion } from "../../api/cluster-version.ts";
import { numberAt } from "../../api/json.ts";
import { kinds } from "../../api/kinds.ts";
import type { KubeObject } from "../../api/object.ts";
import { parseReleaseState, type ReleaseState } from "../../api/release-state.ts";
import type { KubeClient } from "../../kube/client.ts";
import { type Inputs, singletons } from "../../operator/inputs.ts";
import { defaultNamespace } from "../../operator/options.ts";
import { settingsOf, upstreamDeploymentRef } from "../../operator/pilot.ts";
import { listIfServed } from "../../operator/sources/access.ts";
import { shortHash, stampOf } from "../../rollout/content/stamp.ts";
import type { Survey } from "../../rollout/preview/survey.ts";
import type { Settings } from "../../rollout/settings.ts";
import { isCompleted } from "../../updates/history.ts";
import { type UpgradeableCondition, upgradeableCondition } from "../../updates/upgradeable.ts";
import { validateClusterVersion } from "../../updates/validate.ts";
import { notInstalled } from "../cluster.ts";

/** What the operator would go by, were it asked for an update now. */
export type Standing = {
  inputs: Pick<Inputs, "get">;
  clusterVersion: ClusterVersion;
  state: ReleaseState;
  upgradeable: UpgradeableCondition | undefined;
  /** The operator's own. */
  namespace: string;
};

export async function readStanding(client: KubeClient): Promise<Standing> {
  const [operators, ...found] = await Promise.all([
    listIfServed(client, kinds.clusterOperator),
    ...Object.entries(singletons).map(async ([name, ref]) => [name, await client.get(ref)] as const),
  ]);
  const inputs = new Map<string, KubeObject | undefined>(found);
  const object = inputs.get("clusterVersion");
  if (!object) throw notInstalled(client.credentials.server.origin);
  const given = parseClusterVersion(object);
  const clusterVersion = { ...given, spec: validateClusterVersion(given).spec };
  const state = parseReleaseState(inputs.get("state"));
  const head = given.status.history?.[0];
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

/** Two of the operator's flags shape what it writes. They are told from what it has written. */
export async function readSettings(client: KubeClient, standing: Standing, survey: Survey): Promise<Settings> {
  const { inputs, state } = standing;
  const under = (ownerReferences: boolean, takeover: boolean): Settings =>
    settingsOf(inputs, state.spec, { ownerReferences, takeover }, Date.now());
  const owned = shortHash(under(true, false).environment.owner ?? "");
  const upstream = survey.managed(upstreamDeploymentRef) && (await client.get(upstreamDeploymentRef));
  return under(
    survey.everyManaged().some((object) => stampOf(object)?.inputs === owned),
    numberAt(upstream, "spec", "replicas") === 0,
  );
}
