import { parseClusterVersion } from "../../../api/cluster-version.ts";
import { stringAt } from "../../../api/json.ts";
import { type KubeObject, objectKey } from "../../../api/object.ts";
import { upstreamDeploymentRef } from "../../../api/operator-refs.ts";
import { containerStatuses } from "../../../api/pods.ts";
import { leaseRefOf } from "../../../explain/lease.ts";
import type { KubeClient } from "../../../kube/client.ts";
import { podProblemOf } from "../operator-state.ts";
import { waitFor } from "../wait.ts";
import { flagOf, isStopped, upstreamPods } from "./upstream.ts";

/** Upstream moves the cluster to its own release unless another is requested. Throws if that would be a move back. */
export function checkHandBack(upstream: KubeObject, clusterVersion: KubeObject | undefined): void {
  const { spec, status } = clusterVersion ? parseClusterVersion(clusterVersion) : {};
  const [[head] = [], own] = [status?.history, flagOf(upstream, "release-image")];
  if (!head || !own || own === head.image || spec?.desiredUpdate || !isStopped(upstream)) return;
  throw new Error(
    `${objectKey(upstreamDeploymentRef)} is still at ${own}, and would move the cluster there from ${head.version}: let Keelson update it first, or use --no-hand-back`,
  );
}

export function waitForUpstream(client: KubeClient, timeoutMs: number | undefined): Promise<void> {
  return waitFor(client, timeoutMs, (watch) => {
    const leaseRef = leaseRefOf(undefined);
    const [deployments, pods, leases] = [watch(upstreamDeploymentRef), watch(upstreamPods), watch(leaseRef)];
    return () => whyNotLeading(deployments.get(upstreamDeploymentRef), pods.list(), leases.get(leaseRef));
  });
}

function whyNotLeading(upstream: KubeObject | undefined, all: KubeObject[], lease: KubeObject | undefined): string[] {
  if (!upstream) throw new Error(`${objectKey(upstreamDeploymentRef)} was deleted`);
  const holder = stringAt(lease, "spec", "holderIdentity");
  if (isStopped(upstream))
    throw new Error(
      `${objectKey(upstreamDeploymentRef)} was scaled to zero again. If "keelson start" still runs as ${holder}, stop it and run this again`,
    );
  const pods = all.filter(({ metadata }) => !metadata.deletionTimestamp);
  // On the host network, the holder's identity does not name its pod. Both times are from the node's clock.
  const acquiredAt = Date.parse(stringAt(lease, "spec", "acquireTime") ?? "");
  const starts = pods.flatMap(containerStatuses).map((one) => stringAt(one, "state", "running", "startedAt") ?? "");
  if (holder && starts.some((startedAt) => Date.parse(startedAt) <= acquiredAt)) return [];
  const problems = [upstream, ...pods].flatMap((object) => podProblemOf(object) ?? []);
  if (problems.length > 0) return problems.map((problem) => `Upstream's pod ${problem}`);
  return [`Waiting for upstream to take the lease${holder ? ` from ${holder}` : ""}`];
}
