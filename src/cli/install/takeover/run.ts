// `keelson install --takeover`. Every step can be repeated, and an operator is running or starting after each.
import { parseClusterVersion } from "../../../api/cluster-version.ts";
import { findCondition } from "../../../api/conditions.ts";
import { releaseStateCrd } from "../../../api/crds.ts";
import { sameJson, valueAt } from "../../../api/json.ts";
import { clusterVersionRef, releaseStateRef } from "../../../api/kinds.ts";
import { type KubeObject, objectKey } from "../../../api/object.ts";
import { upstreamDeploymentRef } from "../../../api/operator-refs.ts";
import { hasEnded } from "../../../api/pods.ts";
import { rolloutOf } from "../../../api/readiness.ts";
import { parseReleaseState } from "../../../api/release-state.ts";
import { messageOf } from "../../../api/text.ts";
import { leaseRefOf } from "../../../explain/lease.ts";
import type { KubeClient } from "../../../kube/client.ts";
import { historyOf, readClusterState } from "../../../updates/cluster-state.ts";
import { editSpec } from "../../../updates/edit-spec.ts";
import { describeCluster, whenServed, withClient } from "../../cluster.ts";
import { registryOptions } from "../../options/registry.ts";
import { despiteOutage } from "../../outage.ts";
import { say } from "../../output.ts";
import { deploymentRef, operatorPods } from "../component.ts";
import { whyNotRunning } from "../operator-state.ts";
import type { InstallOptions } from "../options.ts";
import { configObjects, readPullSecret } from "../settings.ts";
import { readKeys } from "../source.ts";
import { uninstall } from "../uninstall.ts";
import { waitFor } from "../wait.ts";
import { writeObjects } from "../write.ts";
import { getConsent } from "./consent.ts";
import { type TakeoverObjects, takeoverObjects } from "./deployment.ts";
import { checkTakeover, type Found, previewRestarts, refusal } from "./preview.ts";
import { isStopped, scaleUpstream, upstreamPods } from "./upstream.ts";

const defaultTimeoutMs = 10 * 60_000;

export async function runTakeover(source: string | undefined, options: InstallOptions): Promise<void> {
  const { image, allowRestart = [], timeout = defaultTimeoutMs } = options;
  if (!image) throw new Error("give Keelson's own image with --image");
  const keys = await readKeys(options.trustedKey ?? []);
  const pullSecret = options.pullSecret && (await readPullSecret(options.pullSecret));
  const registry = { ...(await registryOptions(options)), pullSecrets: pullSecret ? [pullSecret] : [] };

  const takeOver = async (client: KubeClient): Promise<void> => {
    const found = await despiteOutage(() => read(client), say);
    const { cluster, upstream } = found;
    const [head] = historyOf(cluster);
    const running = await despiteOutage(() => client.get(deploymentRef), say);
    // The status alone may be left from before an uninstall.
    const hasReported = head !== undefined && cluster.status.rollout?.image === head.image;
    const isTakenOver =
      isStopped(upstream) && hasReported && running !== undefined && !running.metadata.deletionTimestamp;
    say(`Taking over ${describeCluster(client)}, which is at ${head?.version ?? "no release"}`);
    if (isTakenOver) {
      if (allowRestart.some((name) => !cluster.spec.allowedRestarts?.includes(name)))
        say('The cluster is taken over already, so --allow-restart is ignored. Use "keelson allow-restart".');
    } else {
      await despiteOutage(() => checkTakeover(found), say);
      // Its dry runs must have the operator's field manager.
      const restarts = await withClient(options, (own) =>
        previewRestarts({ ...found, client: own }, source, options, registry),
      );
      const allowed = await getConsent(restarts, allowRestart);
      await despiteOutage(() => prepareState(found, allowed), say);
    }

    const objects = takeoverObjects(image, upstream, options);
    try {
      await writeObjects(client, [...objects.access, ...configObjects({ ...registry, keys }, pullSecret)]);
      await startStandby(client, objects, timeout);
      // The standby may have taken minutes to start.
      if (!isTakenOver) await despiteOutage(async () => checkTakeover(await read(client)), say);
      await writeObjects(client, [objects.deployment], timeout);
      await switchOver(client, timeout);
    } catch (error) {
      if (isTakenOver) {
        // Otherwise a standby that starts late would replace the pod that is scraped.
        await writeObjects(client, [{ ...objects.deployment, spec: running["spec"] }], timeout);
        throw new Error(`Keelson's Deployment is as it was before: ${messageOf(error)}`, { cause: error });
      }
      say(`Undoing the takeover, which has failed: ${messageOf(error)}`);
      await uninstall(client, { handBack: true, wait: true, timeout });
      throw new Error(`the takeover failed, and upstream manages the cluster: ${messageOf(error)}`, { cause: error });
    }
    say('Keelson manages the cluster. "keelson status" shows how it is, and "keelson uninstall" hands it back.');
  };
  return withClient(options, takeOver, "keelson-install");
}

async function read(client: KubeClient): Promise<Found> {
  const [cluster, upstream] = await Promise.all([readClusterState(client), client.get(upstreamDeploymentRef)]);
  if (!upstream)
    throw refusal(`there is nothing to take over from: ${objectKey(upstreamDeploymentRef)} does not exist`);
  return { client, cluster, upstream };
}

/** Records the consent before any Keelson runs, since a standby takes the lease whenever upstream lets it go. */
async function prepareState({ client, cluster }: Found, allowed: string[]): Promise<void> {
  // An earlier Keelson may have left a CRD that has no field for it.
  await client.apply(releaseStateCrd());
  const allowedRestarts = allowed.length > 0 ? allowed : undefined;
  await whenServed(() => editSpec(client, () => ({ allowedRestarts })));
  // The report from before a hand-back must not pass for that of the new pod.
  if (cluster.status.rollout)
    await client.patch(releaseStateRef, { status: { rollout: null } }, { subresource: "status" });
}

/** Shows that the image, the admission rules and the way to the API server all work, while the old operator still runs. */
async function startStandby(client: KubeClient, objects: TakeoverObjects, timeoutMs: number): Promise<void> {
  if (await despiteOutage(() => isRolledOut(client, objects.deployment), say)) return;
  await writeObjects(client, [objects.standby], timeoutMs);
  await waitFor(client, timeoutMs, (watch) => {
    const [deployments, pods] = [watch(deploymentRef), watch(operatorPods)];
    return () => {
      const deployment = deployments.get(deploymentRef);
      if (deployment && rolloutOf(deployment).done) return [];
      return whyNotRunning({ deployment, pods: pods.list(), lease: undefined });
    };
  });
}

async function isRolledOut(client: KubeClient, deployment: KubeObject): Promise<boolean> {
  const live = await client.get(deploymentRef);
  if (!live || !rolloutOf(live).done) return false;
  const applied = await client.apply(deployment, { dryRun: true });
  return sameJson(valueAt(applied, "spec"), valueAt(live, "spec"));
}

/** Stops upstream, and waits until Keelson's pod leads and has loaded the release. */
async function switchOver(client: KubeClient, timeoutMs: number): Promise<void> {
  const before = await despiteOutage(() => client.get(clusterVersionRef), say);
  await scaleUpstream(client, 0);
  say(`  ${objectKey(upstreamDeploymentRef)} scaled to zero`);
  let scaling: Promise<void> | undefined;
  await waitFor(client, timeoutMs, (watch) => {
    const leaseRef = leaseRefOf(undefined);
    const [deployments, upstreams, leases] = [watch(deploymentRef), watch(upstreamDeploymentRef), watch(leaseRef)];
    const [pods, versions, states] = [watch(operatorPods), watch(clusterVersionRef), watch(releaseStateRef)];
    const theirPods = watch(upstreamPods);
    return () => {
      // Upstream repairs its own Deployment, and may have done so just before it stopped.
      if (!isStopped(upstreams.get(upstreamDeploymentRef)))
        scaling ??= scaleUpstream(client, 0)
          .catch(() => {})
          .finally(() => (scaling = undefined));
      const operator = { deployment: deployments.get(deploymentRef), pods: pods.list(), lease: leases.get(leaseRef) };
      const waits = whyNotRunning(operator);
      // That pod holds the lease and the node's port.
      if (waits.length > 0 && theirPods.list().some((pod) => !hasEnded(pod)))
        return ["Waiting for upstream's pod to end"];
      if (waits.length > 0 || parseReleaseState(states.get(releaseStateRef)).status.rollout) return waits;
      return [whyNotLoaded(versions.get(clusterVersionRef), before)];
    };
  }).finally(() => scaling);
}

/** A failure that was there `before` is that of an earlier attempt, whose cause may have been fixed. */
function whyNotLoaded(clusterVersion: KubeObject | undefined, before: KubeObject | undefined): string {
  const [failing, earlier] = [clusterVersion, before].map(
    (object) => object && findCondition(parseClusterVersion(object).status.conditions, "Failing"),
  );
  if (failing?.status !== "True" || !/^(Retrieve|Load)Payload$/.test(failing.reason ?? ""))
    return "Waiting for Keelson to load the release";
  if (!sameJson(failing, earlier)) throw new Error(`Keelson's pod cannot load the release: ${failing.message}`);
  return `Waiting for Keelson to load the release, which last failed with: ${failing.message}`;
}
