// Whether a takeover may begin, and what it would restart. Nothing here writes.
import { isKind, kinds } from "../../../api/kinds.ts";
import { type KubeObject, objectKey, type ObjectRef } from "../../../api/object.ts";
import { defaultNamespace as namespace } from "../../../api/operator-refs.ts";
import type { KubeClient } from "../../../kube/client.ts";
import type { RegistryOptions } from "../../../release/registry/options.ts";
import { readAccess } from "../../../release/sources/access.ts";
import { type ClusterState, historyOf } from "../../../updates/cluster-state.ts";
import { isCompleted, isSameRelease } from "../../../updates/history.ts";
import { pendingRelease } from "../../../updates/requested-release.ts";
import type { Context } from "../../context.ts";
import { openTarget } from "../../diff/releases.ts";
import { previewRelease } from "../../diff/once-accepted.ts";
import type { InstallOptions } from "../options.ts";
import { servingCertRef } from "./deployment.ts";
import { flagOf, variableOf } from "./upstream.ts";

/** A workload whose pods would restart because these fields change, or a Job that would run again. */
export type Restart = { object: ObjectRef; fields: string[] };

export type Found = { client: KubeClient; cluster: ClusterState; upstream: KubeObject };

const maxListed = 10;

export const refusal = (why: string): Error => new Error(`${why}\nNothing was changed.`);

export async function checkTakeover({ client, cluster }: Found): Promise<void> {
  const [head] = historyOf(cluster);
  if (!head || !isCompleted(head))
    throw refusal(`the update to ${head?.version ?? "the first release"} is in progress: take over when it has ended`);
  const requested = pendingRelease(cluster.clusterVersion, { image: "" });
  if (requested)
    throw refusal(
      `an update to ${requested.image} is requested, and Keelson might start it: let it end, or run "oc adm upgrade --clear"`,
    );
  if (!(await client.get(servingCertRef, { metadataOnly: true })))
    throw refusal(`${objectKey(servingCertRef)} does not exist, and Keelson's pod needs it to serve metrics`);
}

/** `source` is a copy of the cluster's release, for a machine that cannot pull it. */
export async function previewRestarts(
  { client, cluster, upstream }: Found,
  source: string | undefined,
  options: InstallOptions,
  registry: RegistryOptions,
): Promise<Restart[]> {
  const [head] = historyOf(cluster);
  const image = head?.image ?? "";
  const operator = {
    profile: variableOf(upstream, "CLUSTER_PROFILE"),
    exclude: variableOf(upstream, "EXCLUDE_MANIFESTS"),
    alwaysEnabledCapabilities: flagOf(upstream, "always-enable-capabilities")?.split(",") ?? [],
    trustedKeys: [],
    ownerReferences: false,
    takeover: true,
  };
  const context: Context = {
    client,
    namespace,
    cluster: { ...cluster, flags: operator, status: { ...cluster.status, operator } },
    flags: { ...options, profile: operator.profile, exclude: operator.exclude },
  };
  // The cluster's logins and mirrors are added to this machine's. Its proxy is not, since that serves its own network.
  const { registry: ofCluster } = await readAccess(client, { namespace, trustedKeys: [] }, undefined);
  const { release } = await openTarget(context, source ?? image, {
    ...registry,
    ca: [registry.ca, ofCluster.ca].filter(Boolean).join("\n") || undefined,
    hostCas: ofCluster.hostCas,
    pullSecrets: [registry.pullSecrets ?? [], ofCluster.pullSecrets ?? []].flat(),
    mirrors: [registry.mirrors ?? [], ofCluster.mirrors ?? []].flat(),
  });
  if (!isSameRelease(head, release))
    throw refusal(`a takeover keeps the cluster at ${head?.version} (${image}), and ${source} is another release`);

  const { changes, blockers, gaps, losses } = await previewRelease(context, release);
  const doubts = [...blockers.map(({ message }) => message), ...gaps];
  if (losses.length > 0) doubts.push("a repair would destroy data");
  if (doubts.length > 0) {
    const shown = doubts.slice(0, maxListed).map((doubt) => `  ${doubt}`);
    const heading = `the preview of the takeover is incomplete or blocked ("keelson diff ${image}" shows all of it):`;
    throw refusal([heading, ...shown].join("\n"));
  }
  return changes
    .filter(({ restarts, object, action }) => restarts || (isKind(object, kinds.job) && action !== "Change"))
    .map(({ object, fields }) => ({ object, fields: fields.map(({ path }) => path) }));
}
