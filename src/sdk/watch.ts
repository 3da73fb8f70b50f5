import { isKind } from "../api/kinds.ts";
import { groupKind, type KubeObject, qualifiedName } from "../api/object.ts";
import { ObjectCache } from "../kube/cache.ts";
import type { KubeClient } from "../kube/client.ts";
import { hasCode } from "../kube/errors.ts";
import type { Freshness } from "../kube/freshness.ts";
import type { Logger } from "../kube/log.ts";
import type { ObjectSelection } from "./client.ts";
import { explainError } from "./permissions.ts";
import { matchesLabels } from "./label-selector.ts";

export interface WatchOptions extends ObjectSelection {
  /** Keeps only the metadata, which is far cheaper for large objects. */
  metadataOnly?: boolean;
}

/** `object` is undefined after a deletion, and `previous` at a creation. */
type WatchListener = (object: KubeObject | undefined, previous: KubeObject | undefined) => void;

/** Live objects of one kind, which must not be changed. What the operator's client writes shows here at once. */
export interface Watch {
  /** By `namespace/name`, or by name alone when the kind is cluster-scoped or one namespace is watched. */
  get(key: string): KubeObject | undefined;
  list(): KubeObject[];
}

export type WatchEnvironment = { client: KubeClient; log: Logger; signal: AbortSignal; onState: () => void };

export class CachedWatch implements Watch {
  readonly #options: WatchOptions;
  readonly #cache: ObjectCache;
  readonly #listeners: WatchListener[] = [];
  readonly #freshness: Freshness;

  constructor(options: WatchOptions, { client, log, signal, onState }: WatchEnvironment) {
    let logged: string | undefined;
    this.#options = options;
    this.#freshness = client.freshness;
    this.#cache = new ObjectCache(client, options, {
      log,
      signal,
      metadataOnly: options.metadataOnly,
      onChange: (object, previous) => this.#listeners.forEach((listener) => listener(object, previous)),
      onState: () => {
        if (this.refusal && this.refusal !== logged) log.error({ error: this.refusal }, "a watch is refused; retrying");
        logged = this.refusal;
        onState();
      },
    });
  }

  get ready(): Promise<void> {
    return this.#cache.ready;
  }

  get synced(): boolean {
    return this.#cache.synced;
  }

  /** Whether changes are arriving, as far as can be known. */
  get live(): boolean {
    return this.#cache.isFresh;
  }

  /** Why the server refuses this watch, when that will not pass by itself. */
  get refusal(): string | undefined {
    const { error } = this.#cache;
    return hasCode(error, 400, 401, 403)
      ? `cannot watch ${groupKind(this.#options)}: ${explainError(error)}`
      : undefined;
  }

  /** Why controllers cannot rely on this watch. A cut after the first list is routine, and is not counted. */
  get failure(): string | undefined {
    const waiting = this.#cache.error === undefined ? undefined : this.waiting;
    return this.refusal ?? waiting ?? this.stale;
  }

  /** Says so when changes have gone unseen for longer than is routine. */
  get stale(): string | undefined {
    if (!this.#freshness.unobserved.includes(this.#cache)) return undefined;
    const { error } = this.#cache;
    return `the cache of ${groupKind(this.#options)} is stale${error ? `: ${explainError(error)}` : ""}`;
  }

  /** What the first list waits for, until it has come. */
  get waiting(): string | undefined {
    if (this.synced) return undefined;
    const { error } = this.#cache;
    return `the cache of ${groupKind(this.#options)} has not synced${error ? `: ${explainError(error)}` : ""}`;
  }

  get(key: string): KubeObject | undefined {
    const { namespace } = this.#options;
    return this.#cache.get({ name: key }) ?? (namespace ? this.#cache.get({ namespace, name: key }) : undefined);
  }

  list(): KubeObject[] {
    return this.#cache.list();
  }

  subscribe(listener: WatchListener): void {
    this.#listeners.push(listener);
  }

  /** Takes an object that the server answered with, if it belongs here. */
  offer(object: KubeObject): void {
    const { apiVersion, namespace, name, labelSelector = "", fieldSelector, metadataOnly } = this.#options;
    const { kind, metadata } = object;
    const belongs =
      isKind(object, this.#options) &&
      object.apiVersion === apiVersion &&
      (!namespace || !metadata.namespace || namespace === metadata.namespace) &&
      (!name || name === metadata.name) &&
      matchesLabels(labelSelector, metadata.labels) &&
      // Only the server can tell which objects a field selector takes.
      (!fieldSelector || this.get(qualifiedName(metadata)) !== undefined);
    if (belongs) this.#cache.record(metadataOnly ? { apiVersion, kind, metadata } : object);
  }
}
