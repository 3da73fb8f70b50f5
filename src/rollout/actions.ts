import { operatorStatusOf } from "../api/cluster-operator.ts";
import { isKind, kinds } from "../api/kinds.ts";
import { type KubeObject, objectKey, type ObjectRef, refOf } from "../api/object.ts";
import type { KubeClient } from "../kube/client.ts";
import { ApiError, hasCode } from "../kube/errors.ts";
import type { Logger } from "../kube/log.ts";
import { bodyOf, type Manifest } from "../release/release.ts";
import type { Drift } from "./content/drift.ts";
import { ContentWriter } from "./content/write.ts";
import { immutableFields, recreateAnnotation } from "./failures.ts";
import type { Inspector } from "./inspector.ts";
import type { ObjectMemory } from "./memory.ts";
import { isWatchedWhole, type Observer } from "./observer.ts";
import { kindsDefinedBy, scaleTargetOf } from "./plan.ts";

/** For this long after a CRD changes, a server may still prune by the old schema. */
const schemaLagMs = 2_000;

/** The requests that a decision leads to. Every answer goes to the observer. */
export class Actions {
  readonly #client: KubeClient;
  readonly #observer: Observer;
  readonly #inspector: Inspector;
  readonly #log: Logger;

  constructor(client: KubeClient, observer: Observer, inspector: Inspector, log: Logger) {
    this.#client = client;
    this.#observer = observer;
    this.#inspector = inspector;
    this.#log = log;
  }

  async delete(live: KubeObject): Promise<void> {
    await this.#client.delete(refOf(live), { uid: live.metadata.uid });
    this.#log.info({ object: objectKey(refOf(live)) }, "deleted");
  }

  /** Returns the object as written, or nothing if it turned out to need no write, or had to be deleted first. */
  async write(
    manifest: Manifest,
    memory: ObjectMemory,
    repair: Drift | undefined,
    autoscaledByRelease: boolean,
  ): Promise<KubeObject | undefined> {
    const ref = { ...manifest.ref, namespace: this.#observer.namespaceOf(manifest.ref) };
    const scalable = isKind(ref, kinds.deployment, kinds.statefulSet) || repair?.fields.includes("spec.replicas");
    const autoscaled = autoscaledByRelease || (scalable === true && (await isAutoscaled(this.#client, ref)));
    const { live } = this.#observer.see(ref);
    memory.autoscaledAt = autoscaled ? live?.metadata.generation : undefined;
    if (autoscaled && live && !this.#inspector.driftOf(manifest, live, true)) return undefined;

    const isServed = kindsDefinedBy(manifest).some((kind) => this.#observer.serves(kind));
    const content = this.#inspector.contentOf(manifest, autoscaled);
    const lagsUntil = (this.#inspector.definitionOf(manifest)?.changedAt ?? 0) + schemaLagMs;
    const writer = new ContentWriter(this.#client, content, {
      metadataOnly: !isWatchedWhole(ref),
      strict: Date.now() < lagsUntil,
      onWarning: (warning) => this.#warn(manifest, warning),
    });
    const writing = manifest.createOnly
      ? this.#createOnce(ref, writer)
      : writer.write(live, isServed).catch((error: unknown) => this.#recreate(manifest, error));
    const written = await writing.catch((error: unknown) => {
      // Quick retries would soon report as a failure what the server will accept once the lag is over.
      if (!hasCode(error, 400) || !error.message.includes("strict decoding")) throw error;
      throw new ApiError(400, error.message, { retryAfterMs: lagsUntil - Date.now() });
    });
    if (!written) return undefined;
    memory.applied = content.stamp.digest;
    if (autoscaled) memory.autoscaledAt = written.metadata.generation;
    this.#observer.record(written);
    if (isKind(ref, kinds.clusterOperator) && !written["status"]) await this.#seedRelatedObjects(manifest, written);
    return written;
  }

  /** An unknown field is mostly a typing mistake, which nothing else would show. */
  #warn({ key, file }: Manifest, warning: string): void {
    const fields = [...warning.matchAll(/unknown field "(.*?)"/g)].map(([, field]) => field);
    if (fields.length > 0) this.#log.warn({ object: key, file, fields }, "the server dropped unknown fields");
    else this.#log.debug({ object: key, warning }, "the server warns");
  }

  /** Looks first, so that an object that someone else made costs no write at each start. */
  async #createOnce(ref: ObjectRef, writer: ContentWriter): Promise<KubeObject | undefined> {
    const existing = await this.#client.get(ref, { metadataOnly: !isWatchedWhole(ref) });
    if (existing) this.#observer.record(existing);
    if (existing) return undefined;
    const created = await writer.create();
    if (!created) throw new ApiError(409, "someone else created it meanwhile", { reason: "AlreadyExists" });
    return created;
  }

  /** The deletion's event leads to the creation. */
  async #recreate(manifest: Manifest, error: unknown): Promise<undefined> {
    if (manifest.annotations[recreateAnnotation] !== "true" || immutableFields(error).length === 0) throw error;
    const live = await this.#client.get(manifest.ref, { metadataOnly: true });
    if (live) await this.delete(live);
    return undefined;
  }

  /** Tools that gather evidence read these, even from an operator that never starts. Nothing depends on them. */
  async #seedRelatedObjects(manifest: Manifest, operator: KubeObject): Promise<void> {
    const { relatedObjects } = operatorStatusOf(bodyOf(manifest));
    if (!relatedObjects?.length) return;
    const patch = { metadata: { resourceVersion: operator.metadata.resourceVersion }, status: { relatedObjects } };
    await this.#client.patch(manifest.ref, patch, { subresource: "status" }).catch(() => {});
  }
}

export async function isAutoscaled(client: KubeClient, ref: ObjectRef): Promise<boolean> {
  if (!ref.namespace || !(await client.discovery.resolve(kinds.autoscaler))) return false;
  const { items } = await client.list({ ...kinds.autoscaler, namespace: ref.namespace });
  return items.some((autoscaler) => objectKey(scaleTargetOf(autoscaler)) === objectKey(ref));
}
