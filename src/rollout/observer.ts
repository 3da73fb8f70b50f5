import { isKind, kinds } from "../api/kinds.ts";
import { type KindRef, type KubeObject, objectKey, type ObjectRef, refOf } from "../api/object.ts";
import { managedLabel } from "../desired/stamp.ts";
import { ObjectCache } from "../kube/cache.ts";
import type { KubeClient, Selection } from "../kube/client.ts";
import type { CrdListener, CrdWatch } from "../kube/crd-watch.ts";
import type { Discovery } from "../kube/discovery.ts";
import type { Logger } from "../kube/log.ts";
import { crdName } from "../kube/resources.ts";
import { outlineOf } from "../release/format/outline.ts";
import { trimForCache, isWatchedWhole } from "./apply/fields/trim.ts";
import type { ClusterView, Observation, WatchRequest } from "./observation.ts";
import { mapParallel } from "./parallel.ts";
import { kindKey } from "./plan/plan.ts";

/** `topic` is an object's key, or a `kindKey`. `object` is the last state of that object, even if it is gone. */
type Listener = (topic: string, object?: KubeObject) => void;

type Subscription = { isResolved: boolean; stop: () => void };
type Handlers = Pick<CrdListener, "onState" | "onChange">;
type Watch = { cache: ObjectCache; stop: () => void };

const ifManaged = (object: KubeObject | undefined): KubeObject | undefined =>
  object?.metadata.labels?.[managedLabel] === "true" ? object : undefined;

/** What the shared watch of all CRDs must keep for an observer. */
export const trimIfManaged = (crd: KubeObject): KubeObject | undefined => ifManaged(crd) && trimForCache(crd);

function observationOf(cache: ObjectCache | undefined, served: boolean, live: KubeObject | undefined): Observation {
  if (!cache) return { known: false, error: undefined, served, live };
  const { synced, isFresh, isRefused, error } = cache;
  if (synced && isRefused) return { known: true, stale: true, error, served, live };
  return { known: isFresh, error: synced ? undefined : error, served, live };
}

/** The reference as the server has it. Manifests may give a cluster-scoped object a namespace, or omit `default`. */
export function scopedRef(discovery: Discovery, ref: ObjectRef): ObjectRef {
  const namespaced = discovery.lookup(ref)?.namespaced;
  const namespace = namespaced ? ref.namespace || "default" : undefined;
  return namespaced === undefined || namespace === ref.namespace ? ref : { ...ref, namespace };
}

/** Owns the rollout's watches: one for each kind, by Keelson's label, and one by name for each needed object without it. */
export class Observer implements ClusterView {
  readonly #client: KubeClient;
  readonly #crds: CrdWatch;
  readonly #log: Logger;
  readonly #listener: Listener;
  readonly #byKind = new Map<string, Watch>();
  readonly #byName = new Map<string, Watch>();
  readonly #definitions = new Map<string, Watch>();
  readonly #subscriptions = new Map<string, Subscription>();

  constructor(client: KubeClient, crds: CrdWatch, log: Logger, listener: Listener) {
    this.#client = client;
    this.#crds = crds;
    this.#log = log;
    this.#listener = listener;
  }

  get watchedKinds(): KindRef[] {
    return [...this.#byKind.values()].map(({ cache }) => cache.selection);
  }

  get(given: ObjectRef): Observation {
    const ref = scopedRef(this.#client.discovery, given);
    const cache = this.#byKind.get(kindKey(ref))?.cache;
    const labelled = ifManaged(cache?.get(ref));
    const named = labelled ? undefined : this.#byName.get(objectKey(ref))?.cache;
    const live = labelled ?? named?.get(ref);
    return observationOf(live && named?.synced && cache?.isFresh ? named : cache, this.serves(ref) === true, live);
  }

  getUnmanaged(ref: ObjectRef): Observation {
    const observation = this.get(ref);
    if (!needsNameWatch(observation)) return observation;
    const cache = this.#byName.get(objectKey(scopedRef(this.#client.discovery, ref)))?.cache;
    return cache?.isFresh
      ? observation
      : { ...observation, ...observationOf(cache, observation.served, observation.live) };
  }

  getDefinition(ref: ObjectRef): Observation {
    const cache = this.#definitions.get(definitionTopic(ref))?.cache;
    return observationOf(cache, true, cache?.list()[0]);
  }

  serves(kind: KindRef): boolean | undefined {
    if (this.#client.discovery.lookup(kind)) return true;
    return this.#subscriptions.get(kindKey(kind))?.isResolved ? false : undefined;
  }

  namespaceOf(ref: ObjectRef): string | undefined {
    return scopedRef(this.#client.discovery, ref).namespace;
  }

  /**
   * Opens what is not open yet. An object gets a watch of its own only once the watch of its kind has shown that it is
   * not there, so repeat an `Unmanaged` request whenever the listener is called for the object or its kind.
   */
  open(request: WatchRequest): void {
    if (request.type === "Definition") return this.#watchDefinition(request.ref);
    if (request.type !== "Discovery") this.#watchKind(request.ref);
    this.#subscribe(request.ref);
    if (request.type === "Unmanaged" && needsNameWatch(this.get(request.ref)))
      this.#watchName(scopedRef(this.#client.discovery, request.ref));
  }

  /** Caches and watches an object from a response, so that nothing is decided on an older state. */
  record(object: KubeObject): void {
    const ref = refOf(object);
    (ifManaged(object) ? this.#watchKind(ref) : this.#watchName(ref)).cache.record(object);
  }

  async listAgain(): Promise<void> {
    const watches = [...this.#byKind.values(), ...this.#byName.values(), ...this.#definitions.values()];
    const caches = watches.map(({ cache }) => cache);
    const served = caches.filter(({ selection, isFresh }) => isFresh && this.#client.discovery.lookup(selection));
    await mapParallel(served, undefined, (cache) => cache.check({}));
  }

  /** Closes the watches whose topics are not wanted. */
  retain(isWanted: (topic: string) => boolean): void {
    for (const watches of [this.#byKind, this.#byName, this.#definitions, this.#subscriptions])
      for (const topic of watches.keys()) if (!isWanted(topic)) close(watches, topic);
  }

  #subscribe(kind: KindRef): void {
    const topic = kindKey(kind);
    if (this.#subscriptions.has(topic)) return;
    const { discovery } = this.#client;
    const subscription = { isResolved: false, stop: discovery.subscribe(kind, () => this.#listener(topic)) };
    this.#subscriptions.set(topic, subscription);
    void discovery
      .resolve(kind)
      .catch(() => discovery.crdWatch?.refreshSoon(kind.apiVersion))
      .then(() => {
        subscription.isResolved = true;
        this.#listener(topic);
      });
  }

  #watchKind({ apiVersion, kind }: KindRef): Watch {
    const topic = kindKey({ apiVersion, kind });
    const existing = this.#byKind.get(topic);
    if (existing) return existing;
    const handlers: Handlers = {
      onState: () => this.#listener(topic),
      onChange: (object, previous) => {
        // An object that has the label no longer needs a watch of its own.
        if (object && ifManaged(object)) close(this.#byName, objectKey(refOf(object)));
        this.#onChange(ifManaged(object) ?? ifManaged(previous));
      },
    };
    const watch =
      topic === kindKey(kinds.crd)
        ? { cache: this.#crds.cache, stop: this.#crds.subscribe(handlers) }
        : this.#watch({ apiVersion, kind, labelSelector: `${managedLabel}=true` }, handlers);
    this.#byKind.set(topic, watch);
    return watch;
  }

  #watchName(ref: ObjectRef): Watch {
    const topic = objectKey(ref);
    const watch =
      this.#byName.get(topic) ??
      this.#watch(ref, {
        onState: () => this.#listener(topic),
        onChange: (object, previous) => this.#onChange(object ?? previous),
      });
    this.#byName.set(topic, watch);
    return watch;
  }

  #onChange(last: KubeObject | undefined): void {
    if (last) this.#listener(objectKey(refOf(last)), last);
  }

  #watchDefinition(ref: ObjectRef): void {
    const [topic, resource] = [definitionTopic(ref), this.#client.discovery.lookup(ref)];
    if (!resource || this.#definitions.has(topic)) return;
    const name = isKind(ref, kinds.crd) ? ref.name : crdName(resource);
    const controller = new AbortController();
    const notify = (): void => this.#listener(topic);
    const options = { log: this.#log, signal: controller.signal, onState: notify, onChange: notify };
    const cache = new ObjectCache(this.#client, { ...kinds.crd, name }, { ...options, trim: outlineOf });
    this.#definitions.set(topic, { cache, stop: () => controller.abort() });
  }

  #watch(selection: Selection, handlers: Handlers): Watch {
    const controller = new AbortController();
    const options = { log: this.#log, signal: controller.signal, metadataOnly: !isWatchedWhole(selection) };
    const cache = new ObjectCache(this.#client, selection, { ...options, trim: trimForCache, ...handlers });
    return { cache, stop: () => controller.abort() };
  }
}

/** All objects of a kind share the watch of their CRD. */
function definitionTopic(ref: ObjectRef): string {
  return isKind(ref, kinds.crd) ? objectKey({ ...ref, namespace: undefined }) : kindKey(ref);
}

/** The object may exist without the label. */
function needsNameWatch({ known, served, live }: Observation): boolean {
  return known && served && !live;
}

function close(watches: Map<string, { stop: () => void }>, topic: string): void {
  watches.get(topic)?.stop();
  watches.delete(topic);
}
