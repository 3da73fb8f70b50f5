import { clusterVersionRef, kinds, releaseStateRef } from "../api/kinds.ts";
import { groupKind, type KubeObject, objectKey, type ObjectRef } from "../api/object.ts";
import { parseReleaseState, type ReleaseStateSpec } from "../api/release-state.ts";
import { copyIn } from "../api/spec-copy.ts";
import { messageOf } from "../api/text.ts";
import { ObjectCache } from "../kube/cache.ts";
import type { KubeClient } from "../kube/client.ts";
import type { Logger } from "../kube/log.ts";
import { adminAcksRef, adminGatesRef } from "../updates/upgradeable.ts";

/** OpenShift's own APIs among these are used where they are served, and are otherwise simply absent. */
export const singletons = {
  // First, so that it checks the connections: only the operator writes its status, so a restore of etcd shows in it.
  state: releaseStateRef,
  clusterVersion: clusterVersionRef,
  featureGate: { ...kinds.featureGate, name: "cluster" },
  proxy: { ...kinds.proxy, name: "cluster" },
  infrastructure: { ...kinds.infrastructure, name: "cluster" },
  apiServer: { ...kinds.apiServer, name: "cluster" },
  adminGates: adminGatesRef,
  adminAcks: adminAcksRef,
} satisfies Record<string, ObjectRef>;

export type InputName = keyof typeof singletons;
type Change = (object: KubeObject | undefined, previous: KubeObject | undefined) => void;

function withoutManagedFields(object: KubeObject): KubeObject {
  return { ...object, metadata: { ...object.metadata, managedFields: undefined } };
}

/** The objects that steer the operator, as opposed to those of the release. */
export class Inputs {
  readonly operators: ObjectCache;
  readonly #client: KubeClient;
  readonly #caches: Map<string, ObjectCache>;
  readonly #listeners = new Set<Change>();

  constructor(client: KubeClient, log: Logger, signal: AbortSignal) {
    this.#client = client;
    const onChange: Change = (object, previous) => this.#listeners.forEach((listener) => listener(object, previous));
    const options = {
      log,
      signal,
      trim: withoutManagedFields,
      onChange,
      onState: () => onChange(undefined, undefined),
    };
    this.operators = new ObjectCache(client, kinds.clusterOperator, options);
    this.#caches = new Map(
      Object.values(singletons).map((ref) => [objectKey(ref), new ObjectCache(client, ref, options)]),
    );
  }

  /** With neither object, the state of a watch has changed. Returns what ends the subscription. */
  subscribe(listener: Change): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  get(name: InputName): KubeObject | undefined {
    return this.#caches.get(objectKey(singletons[name]))?.get(singletons[name]);
  }

  /** ReleaseState's spec, or while that is missing, ClusterVersion's copy. */
  get wishes(): ReleaseStateSpec {
    const state = this.get("state");
    return state ? parseReleaseState(state).spec : (copyIn(this.get("clusterVersion"))?.spec ?? {});
  }

  record(name: InputName, object: KubeObject): void {
    this.#caches.get(objectKey(singletons[name]))?.record(object);
  }

  async reread(...names: InputName[]): Promise<void> {
    const objects = await Promise.all(names.map((name) => this.#client.get(singletons[name])));
    names.forEach((name, index) => objects[index] && this.record(name, objects[index]));
  }

  /** The watches that tell of requests and pauses. */
  get specWatches(): ObjectCache[] {
    return [singletons.state, singletons.clusterVersion].flatMap((ref) => this.#caches.get(objectKey(ref)) ?? []);
  }

  /** Checks every connection, and reads both specs from storage. The check itself reads ReleaseState. */
  async confirm(): Promise<void> {
    const clusterVersion = this.#caches.get(objectKey(singletons.clusterVersion));
    await Promise.all([this.#client.freshness.confirm(), clusterVersion?.canCheck && clusterVersion.check({})]);
  }

  get areFresh(): boolean {
    return [this.operators, ...this.#caches.values()].every(({ isFresh }) => isFresh);
  }

  /** What has not been read yet, each with the error if there is one. */
  unread(): string[] {
    return [this.operators, ...this.#caches.values()]
      .filter(({ synced }) => !synced)
      .map(
        ({ selection, error }) =>
          `${groupKind(selection)} has not been read${error ? `: ${messageOf(error)}` : " yet"}`,
      );
  }
}
