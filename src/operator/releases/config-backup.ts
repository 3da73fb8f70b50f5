import type { HistoryEntry } from "../../api/cluster-version.ts";
import { type KubeObject, objectKey, type ObjectRef } from "../../api/object.ts";
import { ObjectCache } from "../../kube/cache.ts";
import { hasCode } from "../../kube/errors.ts";
import type { Verified } from "../../release/signatures/verify.ts";
import { managedLabel } from "../../desired/stamp.ts";
import { byRelease } from "../../updates/history.ts";
import { BackgroundWrites, restoreDelayMs } from "../background-writes.ts";
import type { OperatorContext } from "../context.ts";
import { forgetCommand, isForgotten } from "../forgotten.ts";
import { writeEnsuringNamespace } from "../../kube/namespace.ts";
import type { NewProblem } from "../status/problems.ts";
import { configRef, pullSecretRef } from "../../release/sources/config.ts";
import { savedSignaturesRef, saveSignatures } from "../../release/sources/saved-signatures.ts";

type Watched = {
  ref: ObjectRef;
  cache: ObjectCache;
  /** Whether the object should exist, because this process or an earlier one has seen it. */
  expected: boolean;
  /** Its last state in this process. */
  last?: KubeObject;
};

const signaturesKey = "the signatures of the release";
/** The number of history entries whose signatures stay in the cluster. */
const signaturesKept = 10;

function lostProblem(ref: ObjectRef): NewProblem {
  const remedy = `Create it again, or give it up: ${forgetCommand(ref.name)}`;
  return { reason: "SettingsLost", message: `${objectKey(ref)} was deleted while Keelson was not running. ${remedy}` };
}

/** Undoes the deletion of the config, the pull secret and the saved signatures. Edits are left alone. */
export class ConfigBackup {
  readonly #context: OperatorContext;
  readonly #watched = new Map<string, Watched>();
  readonly #writes: BackgroundWrites;
  readonly #watching = new AbortController();
  #signatures: { verified: Verified | undefined; images: string[] } | undefined;

  /** `expected` is what the last process saved. */
  constructor(context: OperatorContext, expected: readonly ObjectRef[]) {
    const { enqueue, options } = context;
    this.#context = context;
    const run = (key: string): Promise<void> => (key === signaturesKey ? this.#saveSignatures() : this.#restore(key));
    this.#writes = new BackgroundWrites(context, run, () => enqueue("throttled"));
    for (const ref of expected) this.#watch(ref, true);
    for (const ref of [configRef(options.namespace), pullSecretRef(options.namespace)]) this.#watch(ref);
  }

  /** For `status.settings`, so that the next process notices if one is missing. */
  get expected(): ObjectRef[] | undefined {
    const refs = this.#expected().map(({ ref }) => ref);
    return refs.length > 0 ? refs.toSorted((a, b) => a.name.localeCompare(b.name, "en")) : undefined;
  }

  get isChecked(): boolean {
    return [...this.#watched.values()].every(({ cache }) => cache.synced) && this.#writes.isChecked;
  }

  get problems(): NewProblem[] {
    const lost = this.#expected().filter(({ cache, last }) => cache.synced && !last);
    return [...this.#writes.problems, ...lost.map(({ ref }) => lostProblem(ref))];
  }

  isExpected(ref: ObjectRef): boolean {
    return this.#expected().some((setting) => objectKey(setting.ref) === objectKey(ref));
  }

  /** Saves the accepted release's signatures, if this process verified them, and watches those that are saved. */
  retainSignatures(verified: Verified | undefined, history: readonly HistoryEntry[]): void {
    const isNew = verified !== undefined && verified !== this.#signatures?.verified;
    if (!isNew && (this.#signatures || !history.some((entry) => entry.verified))) return;
    this.#signatures = {
      verified,
      images: byRelease(history)
        .slice(0, signaturesKept)
        .map(({ image }) => image),
    };
    this.#writes.add(signaturesKey);
  }

  /** Stops expecting the missing objects that `keelson.dev/forget` names. Returns whether there were any. */
  dropForgotten(): boolean {
    const forgotten = this.#expected().filter(
      ({ ref, cache }) => cache.synced && !cache.get(ref) && isForgotten(this.#context.inputs, ref.name),
    );
    for (const setting of forgotten) Object.assign(setting, { last: undefined, expected: false });
    return forgotten.length > 0;
  }

  /** Retries the restore of each missing object now. */
  retry(): void {
    for (const { ref, cache } of this.#expected()) if (!cache.get(ref)) this.#writes.add(objectKey(ref));
  }

  stop(): Promise<void> {
    this.#watching.abort();
    return this.#writes.stop();
  }

  /** An object that is part of the release is not expected here, since the rollout repairs or deletes it. */
  #expected(): Watched[] {
    return [...this.#watched.values()].filter(({ expected }) => expected);
  }

  #watch(ref: ObjectRef, expected = false): void {
    const { client, log, enqueue } = this.#context;
    const key = objectKey(ref);
    if (this.#watched.has(key)) return;
    const onChange = (object: KubeObject | undefined): void => {
      if (object) Object.assign(setting, { last: object, expected: !object.metadata.labels?.[managedLabel] });
      this.#writes.add(key, object ? 0 : restoreDelayMs);
    };
    const cache = new ObjectCache(client, ref, { log, onChange, signal: this.#watching.signal });
    const setting: Watched = { ref, cache, expected };
    this.#watched.set(key, setting);
    void cache.ready.then(() => enqueue("throttled"));
  }

  async #saveSignatures(): Promise<void> {
    const { client, options } = this.#context;
    const { verified, images = [] } = this.#signatures ?? {};
    const ref = await savedSignaturesRef(client, options.namespace);
    if (verified)
      await writeEnsuringNamespace(client, options.namespace, () => saveSignatures(client, ref, verified, images));
    this.#watch(ref);
  }

  async #restore(key: string): Promise<void> {
    const { client, log, options } = this.#context;
    this.dropForgotten();
    const { ref, cache, last, expected } = this.#watched.get(key) ?? {};
    if (!ref || !cache || !last || !expected || cache.get(ref)) return;
    const { name, namespace, labels, annotations } = last.metadata;
    const create = (): Promise<KubeObject> =>
      client.create({ ...last, metadata: { name, namespace, labels, annotations } });
    try {
      const created = namespace === options.namespace ? writeEnsuringNamespace(client, namespace, create) : create();
      cache.record(await created);
      log.info({ object: key }, "restored a deleted setting");
    } catch (error) {
      if (!hasCode(error, 409)) throw error;
    }
  }
}
