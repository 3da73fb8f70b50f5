// `keelson uninstall`. Every step can be repeated, so running it again finishes an interrupted run.
import { parseClusterVersion } from "../../api/cluster-version.ts";
import { stringAt } from "../../api/json.ts";
import { clusterVersionRef, kinds } from "../../api/kinds.ts";
import { type KubeObject, objectKey, refOf } from "../../api/object.ts";
import { defaultNamespace, operatorNamespace, upstreamDeploymentRef } from "../../api/operator-refs.ts";
import { hasEnded } from "../../api/pods.ts";
import { messageOf, shellWord } from "../../api/text.ts";
import { admissionExemptions, bypassText } from "../../explain/admission-exemptions.ts";
import type { KubeClient } from "../../kube/client.ts";
import type { ClusterChoice } from "../../kube/credentials.ts";
import { hasCode } from "../../kube/errors.ts";
import { isOverridden } from "../../release/format/select.ts";
import { deleteUploadPart, isUploadOf, listUploads } from "../../release/store/uploads.ts";
import { listFinalized, removeFinalizer } from "../../rollout/jobs/finalizers.ts";
import { readClusterState } from "../../updates/cluster-state.ts";
import { editSpec } from "../../updates/edit-spec.ts";
import { isCompleted } from "../../updates/history.ts";
import { neededUploads } from "../../updates/uploads.ts";
import { describeCluster, withClient } from "../cluster.ts";
import { despiteOutage } from "../outage.ts";
import { say } from "../output.ts";
import { bindingRef, deploymentRef, operatorPods } from "./component.ts";
import { checkHandBack, waitForUpstream } from "./takeover/hand-back.ts";
import { isStopped, scaleUpstream } from "./takeover/upstream.ts";
import { waitFor } from "./wait.ts";

type UninstallOptions = { handBack: boolean; wait: boolean; timeout?: number };

export function runUninstall(options: ClusterChoice & UninstallOptions): Promise<void> {
  return withClient(options, (client) => uninstall(client, options), "keelson-install");
}

export async function uninstall(client: KubeClient, { handBack, wait, timeout }: UninstallOptions): Promise<void> {
  const read = () => Promise.all([client.get(upstreamDeploymentRef), client.get(clusterVersionRef)]);
  const [found, clusterVersion] = await despiteOutage(read, say);
  const upstream = handBack ? found : undefined;
  if (upstream) checkHandBack(upstream, clusterVersion);
  say(`Removing Keelson from ${describeCluster(client)}${upstream ? ", and handing it back to upstream" : ""}`);
  try {
    await stopOperator(client, timeout);
    // First, so that the cluster is without an operator for as short a time as possible.
    if (upstream) await startUpstream(client);
    await despiteOutage(() => cleanUp(client), say);
    if (upstream && wait) await waitForUpstream(client, timeout);
  } catch (error) {
    const risk = upstream ? "The cluster may have no operator. " : "";
    throw new Error(`${messageOf(error)}\n${risk}Run "keelson uninstall" again to finish.`, { cause: error });
  }
  if (upstream && wait) say("Upstream manages the cluster.");
  const [head] = (clusterVersion && parseClusterVersion(clusterVersion).status.history) ?? [];
  if (head && !isCompleted(head) && !upstream)
    say(`${head.version} was only partly applied. To finish it, run "keelson install" with ${head.image}`);
  say("What the release installed stays, and so do the history and the settings.");
}

/**
 * If the release contains the Deployment, the operator would recreate it while it shuts down. It leaves a terminating
 * object alone, so the Deployment is kept in that state until its pods have gone.
 */
async function stopOperator(client: KubeClient, timeoutMs: number | undefined): Promise<void> {
  const existed = await despiteOutage(() => client.delete(deploymentRef, { foreground: true }), say);
  await waitFor(client, timeoutMs, (watch) => {
    const pods = watch(operatorPods);
    // A finalizer may keep a pod that has ended for ever.
    const isHeld = (pod: KubeObject): boolean => hasEnded(pod) && Boolean(pod.metadata.finalizers?.length);
    return () => pods.list().flatMap((pod) => (isHeld(pod) ? [] : waitText(pod)));
  });
  // This ends the deletion without waiting for the garbage collector, which a sandbox does not have.
  await despiteOutage(() => client.delete(deploymentRef), say);
  if (existed) say(`  ${objectKey(deploymentRef)} deleted`);
}

function waitText(pod: KubeObject): string {
  const [name, node] = [pod.metadata.name, stringAt(pod, "spec", "nodeName")];
  const force = `kubectl delete pod ${shellWord(name)} --namespace=${defaultNamespace} --force`;
  return `Waiting for Keelson's pod ${name} to end${node ? `. If the node ${node} is down, run: ${force}` : ""}`;
}

async function startUpstream(client: KubeClient): Promise<void> {
  if (!isStopped(await despiteOutage(() => client.get(upstreamDeploymentRef), say))) return;
  await scaleUpstream(client, 1);
  say(`  ${objectKey(upstreamDeploymentRef)} scaled to one`);
}

async function cleanUp(client: KubeClient): Promise<void> {
  for (const job of await listFinalized(client, [kinds.job, kinds.pod])) {
    await removeFinalizer(client, job);
    say(`  ${objectKey(refOf(job))} no longer has Keelson's finalizer`);
  }
  await removeOverride(client);
  await removeUploads(client);
  // The next takeover asks again.
  const { spec } = await editSpec(client, () => ({ allowedRestarts: undefined }));
  for (const exemption of admissionExemptions(spec, Date.now()))
    say(`  ${bypassText(exemption)}, and nothing restores it now: check ${exemption.fields.join(", ")}`);
  if (await client.delete(bindingRef)) say(`  ${objectKey(bindingRef)} deleted`);
}

/** No operator is left to remove them. One that a request still needs stays with it, for the next install. */
async function removeUploads(client: KubeClient): Promise<void> {
  const { clusterVersion, status } = await readClusterState(client);
  const needed = neededUploads(clusterVersion, status.stored ?? []);
  for (const part of await listUploads(client, operatorNamespace(status))) {
    const isNeeded = needed.some((image) => isUploadOf(part, image));
    if (!isNeeded) await deleteUploadPart(client, part);
    say(`  ${objectKey(refOf(part))} ${isNeeded ? "stays, for the update that was requested" : "deleted"}`);
  }
}

/** An override of Keelson's Deployment would block minor updates, and keep a later install from updating itself. */
async function removeOverride(client: KubeClient): Promise<void> {
  const live = await client.get(clusterVersionRef);
  const { overrides = [] } = live ? parseClusterVersion(live).spec : {};
  const others = overrides.filter((override) => !isOverridden(deploymentRef, [{ ...override, unmanaged: true }]));
  if (!live || others.length === overrides.length) return;
  const metadata = { resourceVersion: live.metadata.resourceVersion };
  try {
    await client.patch(clusterVersionRef, { metadata, spec: { overrides: others.length > 0 ? others : null } });
    say(`  the override of ${objectKey(deploymentRef)} removed`);
  } catch (error) {
    if (!hasCode(error, 409)) throw error;
    await removeOverride(client);
  }
}
