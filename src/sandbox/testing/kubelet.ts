// Plays one node: its kubelet, and what the installer and the startup monitor do to its disk.
import { createHash } from "node:crypto";
import { conditionOf, timestamp } from "../../api/conditions.ts";
import { isJsonObject, type JsonObject, objectsAt, stringAt, tryParseJson, valueAt } from "../../api/json.ts";
import { kinds } from "../../api/kinds.ts";
import { isKubeObject, type KubeObject, objectKey, refOf } from "../../api/object.ts";
import type { KubeClient } from "../../kube/client.ts";
import { replacePlaceholders } from "../../sdk/static-pods/inputs.ts";
import { compareAttempts, type InstallAttempt, installInfoOf } from "../../sdk/static-pods/install-info.ts";
import { annotations, atRevision, failureExitCode, monitorManifestName } from "../../sdk/static-pods/names.ts";
import { parseInstallerName, podKey } from "../../sdk/static-pods/names.ts";
import { playedStatus, podStatus } from "../player/statuses.ts";
import { patchStatus } from "../player/writes.ts";

const mirrorAnnotation = "kubernetes.io/config.mirror";

/** A static pod on the node's disk. `lastGood` is the latest of its manifests that was ready. */
type StaticPod = { manifest: KubeObject; hasMonitor: boolean; lastGood?: KubeObject };

export class Kubelet {
  held = false;
  /** The messages of the next installers to fail. */
  readonly failures: string[] = [];
  readonly #client: KubeClient;
  readonly #node: KubeObject;
  readonly #unreadyRevisions: ReadonlySet<number>;
  readonly #staticPods = new Map<string, StaticPod>();

  constructor(client: KubeClient, node: KubeObject, unreadyRevisions: ReadonlySet<number>) {
    this.#client = client;
    this.#node = node;
    this.#unreadyRevisions = unreadyRevisions;
  }

  async sync(): Promise<void> {
    if (this.held) return;
    const { name, uid } = this.#node.metadata;
    const { items } = await this.#client.list({ ...kinds.pod, fieldSelector: `spec.nodeName=${name}` });
    const node = await this.#client.get(refOf(this.#node), { metadataOnly: true });
    // Checked again after each read, so that nothing which the test did after `hold` is acted on.
    if (this.held || node?.metadata.uid !== uid) return;
    for (const pod of items) await this.#run(pod);
    for (const staticPod of this.#staticPods.values()) await this.#publish(staticPod);
  }

  /** Restores the last good revision of a pod that is not ready. If none is unready yet, it says so. */
  fallBack(): string | undefined {
    const staticPod = [...this.#staticPods.values()].find(({ manifest }) => !this.#isReady(manifest));
    if (!staticPod) return "it has no pod of a revision that was given to neverReady";
    const { revision, attempt } = installInfoOf(staticPod.manifest).installedBy;
    const { hasMonitor, lastGood } = staticPod;
    const cannot = `cannot fall back on node ${this.#node.metadata.name}: revision ${revision}`;
    if (!hasMonitor) throw new Error(`${cannot} was made without the option "fallback"`);
    if (!lastGood || installInfoOf(lastGood).revision === revision)
      throw new Error(`${cannot} has no earlier revision to return to`);
    staticPod.manifest = annotated(lastGood, {
      [annotations.fallbackFor]: String(revision),
      [annotations.fallbackReason]: "NotReady",
      [annotations.fallbackMessage]: "not ready in time",
      [annotations.attempt]: String(attempt),
    });
    return undefined;
  }

  #isReady(manifest: KubeObject): boolean {
    return !this.#unreadyRevisions.has(installInfoOf(manifest).revision);
  }

  async #run(pod: KubeObject): Promise<void> {
    const { name, labels, deletionTimestamp } = pod.metadata;
    if (deletionTimestamp) return this.#remove(pod);
    const status = playedStatus(pod);
    if (!status || pod.metadata.annotations?.[mirrorAnnotation]) return;
    const install = labels?.["app"] === "installer" && parseInstallerName(name, this.#node.metadata.name);
    await (install ? this.#install(pod, install) : patchStatus(this.#client, pod, status));
  }

  async #install(installer: KubeObject, install: InstallAttempt): Promise<void> {
    const { revision, attempt } = install;
    const args = objectsAt(installer, "spec", "containers").flatMap((container) => container["args"]);
    const flag = args.filter((arg) => typeof arg === "string").find((arg) => arg.startsWith("--pod="));
    const name = atRevision(flag?.slice("--pod=".length) ?? "", revision);
    const source = await this.#client.get({ ...kinds.configMap, namespace: installer.metadata.namespace, name });
    const values = { revision, nodeName: this.#node.metadata.name };
    const pod = tryParseJson(replacePlaceholders(stringAt(source, "data", podKey) ?? "", values));
    if (!isKubeObject(pod)) return this.#endInstaller(installer, `required configmap/${name} holds no pod`);
    const [failure] = this.failures;
    await this.#endInstaller(installer, failure);
    if (failure !== undefined) return void this.failures.shift();

    const key = objectKey(refOf(pod));
    const previous = this.#staticPods.get(key);
    if (previous && compareAttempts(installInfoOf(previous.manifest).installedBy, install) >= 0) return;
    const manifest = annotated(pod, attempt > 0 ? { [annotations.attempt]: String(attempt) } : {});
    const hasMonitor = valueAt(source, "data", monitorManifestName(pod.metadata.name)) !== undefined;
    this.#staticPods.set(key, { ...previous, manifest, hasMonitor });
  }

  async #endInstaller(installer: KubeObject, failure: string | undefined): Promise<void> {
    const finishedAt = timestamp(Date.now());
    const [phase, exitCode] = failure === undefined ? ["Succeeded", 0] : ["Failed", failureExitCode];
    const containerStatuses = objectsAt(installer, "spec", "containers").map(({ name, image }) => {
      const state = { terminated: { exitCode, message: failure, finishedAt } };
      return { name, image, imageID: "", ready: false, restartCount: 0, state };
    });
    await patchStatus(this.#client, installer, { ...podStatus(phase, finishedAt), containerStatuses });
  }

  /** As a kubelet does, it replaces the mirror pod when the manifest changes, and restores one that is deleted. */
  async #publish(staticPod: StaticPod): Promise<void> {
    const { manifest } = staticPod;
    const wanted = this.#mirrorOf(manifest);
    const hashOf = (pod: KubeObject): string | undefined => pod.metadata.annotations?.[mirrorAnnotation];
    const found = await this.#client.get(refOf(wanted));
    if (this.held) return;
    const isCurrent = found && hashOf(found) === hashOf(wanted);
    if (found && !isCurrent) await this.#remove(found);
    const mirror = isCurrent ? found : await this.#client.create(wanted);
    const ready = this.#isReady(manifest);
    if (ready) staticPod.lastGood = manifest;
    if (conditionOf(mirror, "Ready", ready ? "True" : "False")) return;
    await patchStatus(this.#client, mirror, podStatus("Running", timestamp(Date.now()), ready));
  }

  #mirrorOf(manifest: KubeObject): KubeObject {
    const { name: nodeName, uid = "" } = this.#node.metadata;
    const hash = createHash("sha256").update(JSON.stringify(manifest)).digest("hex").slice(0, 32);
    const { metadata, spec } = annotated(manifest, { [mirrorAnnotation]: hash, "kubernetes.io/config.source": "file" });
    const ownerReferences = [{ ...kinds.node, name: nodeName, uid, controller: true }];
    const nodeSpec: JsonObject = { ...(isJsonObject(spec) && spec), nodeName };
    return {
      ...kinds.pod,
      metadata: { ...metadata, name: `${metadata.name}-${nodeName}`, ownerReferences },
      spec: nodeSpec,
    };
  }

  /** A pod that is bound to a node stays, once deleted, until its kubelet does this. */
  async #remove(pod: KubeObject): Promise<void> {
    await this.#client.delete(refOf(pod), { uid: pod.metadata.uid, gracePeriodSeconds: 0 });
  }
}

function annotated(pod: KubeObject, added: Record<string, string>): KubeObject {
  return { ...pod, metadata: { ...pod.metadata, annotations: { ...pod.metadata.annotations, ...added } } };
}
