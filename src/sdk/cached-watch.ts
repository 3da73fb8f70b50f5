import { copyJson } from "../api/json.ts";
import { isKind } from "../api/kinds.ts";
import { groupKind, type KubeObject, qualifiedName } from "../api/object.ts";
import { ObjectCache } from "../kube/cache.ts";
import type { KubeClient } from "../kube/client.ts";
import { hasCode, notServed } from "../kube/errors.ts";
import type { Logger } from "../kube/log.ts";
import { CacheIndex } from "./cache-index.ts";
import type { ChangeListener } from "../kube/object-store.ts";
import type { Filter } from "./filters.ts";
import { explainError } from "./permissions.ts";
import { matchesLabels } from "./label-selector.ts";
import type { Index, Watch, WatchOptions } from "./watch.ts";

export type WatchEnvironment = {
  kube: KubeClient;
  log: Logger;
  signal: AbortSignal;
  onState: () => void;
  /** A kind that `notServed` reports has been listed. It is still reported during the call. */
  onKindAppeared: () => void;
};

/** Nothing announces a new CRD to an operator that may not watch CRDs, so discovery is polled. */
const requiredKindPollMs = 2_000;
const optionalKindPollMs = 30_000;

export class CachedWatch implements Watch {
  /** What it was declared with. */
  readonly options: WatchOptions;
  readonly #cache: ObjectCache;
  readonly #listeners: ChangeListener[] = [];
  readonly #overtakenListeners: ChangeListener[] = [];
  readonly #indexes: CacheIndex[] = [];
  readonly #environment: WatchEnvironment;
  #notServed: string | undefined;
  #loggedNotServed: string | undefined;

  constructor(options: WatchOptions, environment: WatchEnvironment) {
    const { kube, log, signal, onState } = (this.#environment = environment);
    let logged: string | undefined;
    this.options = options;
    this.#cache = new ObjectCache(kube, options, {
      log,
      signal,
      metadataOnly: options.metadataOnly,
      notServedPollMs: options.optional ? optionalKindPollMs : requiredKindPollMs,
      onServed: options.optional ? undefined : (isServed) => (isServed ? this.#onServed() : void this.#onNotServed()),
      onOvertaken: (...change) => this.#overtakenListeners.forEach((listener) => listener(...change)),
      onChange: (object, previous, version) => {
        for (const index of this.#indexes) this.#updateIndex(index, object, previous);
        for (const listener of this.#listeners) listener(object, previous, version);
      },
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

  /** Whether the watch is connected and up to date, as far as is known. */
  get live(): boolean {
    return this.#cache.isFresh;
  }

  /** Why the server rejects this watch, for errors that retrying does not fix. */
  get refusal(): string | undefined {
    const { error } = this.#cache;
    if (!hasCode(error, 400, 401, 403)) return undefined;
    return `cannot watch ${groupKind(this.options)}: ${explainError(error)}`;
  }

  /** Why controllers cannot rely on this watch. A short disconnect after the first list does not count. */
  get failure(): string | undefined {
    const waiting = this.#cache.error === undefined ? undefined : this.waiting;
    return this.refusal ?? waiting ?? this.stale;
  }

  /** A message while the kind is not served, unless the watch is optional. */
  get notServed(): string | undefined {
    return this.#notServed;
  }

  /** A message for each index whose function has failed for an object. */
  get indexFailures(): string[] {
    return this.#indexes.flatMap(({ failures }) => {
      const [first] = failures;
      const others = failures.size > 1 ? ` and ${failures.size - 1} more` : "";
      return first ? [`an index of ${groupKind(this.options)} leaves out ${first[0]}${others}: ${first[1]}`] : [];
    });
  }

  /** A message if the watch has been stale past the grace period. */
  get stale(): string | undefined {
    return this.#environment.kube.freshness.unobserved.includes(this.#cache) ? this.#describe("is stale") : undefined;
  }

  /** A message until the first list has arrived. */
  get waiting(): string | undefined {
    return this.synced ? undefined : this.#describe("has not synced");
  }

  get(key: string): KubeObject | undefined {
    return copyJson(this.peek(key));
  }

  list(): KubeObject[] {
    return copyJson(this.peekAll());
  }

  index(values: (object: KubeObject) => readonly string[]): Index {
    const index = new CacheIndex(values);
    this.#indexes.push(index);
    for (const object of this.peekAll()) this.#updateIndex(index, object, undefined);
    return { get: (value) => index.get(value), keys: (value) => index.keys(value) };
  }

  when(filter: Filter): Watch {
    return new FilteredWatch(this).when(filter);
  }

  /** The cached object itself. Do not change it, or hand it to the author's code. */
  peek(key: string): KubeObject | undefined {
    const { namespace } = this.options;
    return this.#cache.get({ name: key }) ?? (namespace ? this.#cache.get({ namespace, name: key }) : undefined);
  }

  /** The cached objects themselves, as for `peek`. */
  peekAll(): KubeObject[] {
    return this.#cache.list();
  }

  /** The listener gets the cached objects themselves, as for `peek`. */
  subscribe(listener: ChangeListener): void {
    this.#listeners.push(listener);
  }

  /** For events that change nothing, because the response to a later write came first. */
  subscribeToOvertaken(listener: ChangeListener): void {
    this.#overtakenListeners.push(listener);
  }

  /** Stores a copy of the response to a write, if the object matches this watch. */
  record(object: KubeObject): void {
    const { apiVersion, namespace, name, labelSelector = "", fieldSelector, metadataOnly } = this.options;
    const { kind, metadata } = object;
    const belongs =
      isKind(object, this.options) &&
      object.apiVersion === apiVersion &&
      (!namespace || !metadata.namespace || namespace === metadata.namespace) &&
      (!name || name === metadata.name) &&
      matchesLabels(labelSelector, metadata.labels) &&
      // Field selectors are evaluated only by the server, so only objects already in the cache are updated.
      (!fieldSelector || this.peek(qualifiedName(metadata)) !== undefined);
    if (belongs) this.#cache.record(copyJson(metadataOnly ? { apiVersion, kind, metadata } : object));
  }

  #updateIndex(index: CacheIndex, object: KubeObject | undefined, previous: KubeObject | undefined): void {
    const { log, onState } = this.#environment;
    const key = qualifiedName((object ?? previous)?.metadata ?? { name: "" });
    const before = index.failures.get(key);
    if (object) index.set(object);
    else index.remove(key);
    const error = index.failures.get(key);
    if (error === before) return;
    if (error) log.error({ kind: groupKind(this.options), key, error }, "an index function failed");
    onState();
  }

  async #onNotServed(): Promise<void> {
    const { kube, log, onState } = this.#environment;
    if (!this.#notServed) {
      this.#notServed = notServed(this.options).message;
      onState();
    }
    const { message } = await kube.discovery.notServedError(this.options);
    if (!this.#notServed || message === this.#loggedNotServed) return;
    this.#notServed = this.#loggedNotServed = message;
    log.warn({ error: message }, "a watch is waiting for its kind");
    onState();
  }

  #onServed(): void {
    if (!this.#notServed) return;
    this.#environment.onKindAppeared();
    this.#notServed = this.#loggedNotServed = undefined;
    this.#environment.onState();
  }

  #describe(problem: string): string {
    const { error } = this.#cache;
    return `the cache of ${groupKind(this.options)} ${problem}${error ? `: ${explainError(error)}` : ""}`;
  }
}

/** A cache, and the filters that decide which of its changes run keys. Reads are not filtered. */
export class FilteredWatch implements Watch {
  readonly cache: CachedWatch;
  readonly filters: Filter[];

  constructor(cache: CachedWatch, filters: Filter[] = []) {
    this.cache = cache;
    this.filters = filters;
  }

  get(key: string): KubeObject | undefined {
    return this.cache.get(key);
  }

  list(): KubeObject[] {
    return this.cache.list();
  }

  index(values: (object: KubeObject) => readonly string[]): Index {
    return this.cache.index(values);
  }

  when(filter: Filter): Watch {
    if (typeof filter !== "function") throw new Error("when() takes a function, such as generationChanged");
    return new FilteredWatch(this.cache, [...this.filters, filter]);
  }
}

/** The cache and filters behind a watch that an author passed. Undefined if it is no watch. */
export function asFiltered(watch: Watch): FilteredWatch | undefined {
  if (watch instanceof CachedWatch) return new FilteredWatch(watch);
  return watch instanceof FilteredWatch ? watch : undefined;
}
