import { kinds } from "../api/kinds.ts";
import { groupKind, type KubeObject } from "../api/object.ts";
import { messageOf } from "../api/text.ts";
import { type InputName, type InputObjects, inputRefs } from "../desired/inputs.ts";
import { ObjectCache } from "../kube/cache.ts";
import type { KubeClient } from "../kube/client.ts";
import type { Logger } from "../kube/log.ts";

type Change = (object: KubeObject | undefined, previous: KubeObject | undefined) => void;

function withoutManagedFields(object: KubeObject): KubeObject {
  return { ...object, metadata: { ...object.metadata, managedFields: undefined } };
}

/** Watches the objects that configure the operator, and the ClusterOperators. */
export class Inputs {
  readonly operators: ObjectCache;
  readonly #client: KubeClient;
  readonly #caches: Map<string, ObjectCache>;
  readonly #listeners = new Set<Change>();

  constructor(client: KubeClient, log: Logger, signal: AbortSignal) {
    this.#client = client;
    const onChange: Change = (object, previous) => this.#listeners.forEach((listener) => listener(object, previous));
    const onState = (): void => onChange(undefined, undefined);
    const options = { log, signal, trim: withoutManagedFields, onChange, onState };
    this.operators = new ObjectCache(client, kinds.clusterOperator, options);
    this.#caches = new Map(
      Object.entries(inputRefs).map(([name, ref]) => [name, new ObjectCache(client, ref, options)]),
    );
  }

  /** The listener gets neither object when a watch's state has changed. Returns the function that unsubscribes. */
  subscribe(listener: Change): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  get(name: InputName): KubeObject | undefined {
    return this.#caches.get(name)?.get(inputRefs[name]);
  }

  /** Resolves when the input has been listed for the first time, or its kind is found not to be served. */
  async listed(name: InputName): Promise<void> {
    await this.#caches.get(name)?.ready;
  }

  get objects(): InputObjects {
    return Object.fromEntries(Object.entries(inputRefs).map(([name, ref]) => [name, this.#caches.get(name)?.get(ref)]));
  }

  record(name: InputName, object: KubeObject): void {
    this.#caches.get(name)?.record(object);
  }

  async reread(...names: InputName[]): Promise<void> {
    const objects = await Promise.all(names.map((name) => this.#client.get(inputRefs[name])));
    names.forEach((name, index) => objects[index] && this.record(name, objects[index]));
  }

  /** The watches of ReleaseState and ClusterVersion, whose specs hold pauses and requests. */
  get specWatches(): ObjectCache[] {
    return ["state", "clusterVersion"].flatMap((name) => this.#caches.get(name) ?? []);
  }

  /** Checks every connection, and reads both specs from etcd. The connection check is what reads ReleaseState. */
  async confirm(): Promise<void> {
    const clusterVersion = this.#caches.get("clusterVersion");
    await Promise.all([this.#client.freshness.confirm(), clusterVersion?.canCheck && clusterVersion.check({})]);
  }

  get areFresh(): boolean {
    return [this.operators, ...this.#caches.values()].every(({ isFresh }) => isFresh);
  }

  /** A message for each input that has not been listed yet. */
  unread(): string[] {
    const unread = [this.operators, ...this.#caches.values()].filter(({ synced }) => !synced);
    return unread.map(
      ({ selection, error }) => `${groupKind(selection)} has not been read${error ? `: ${messageOf(error)}` : " yet"}`,
    );
  }
}
