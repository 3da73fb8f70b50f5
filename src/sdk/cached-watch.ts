import { copyJson } from "../api/json.ts";
import { isKind } from "../api/kinds.ts";
import { groupKind, type KubeObject, qualifiedName } from "../api/object.ts";
import { ObjectCache } from "../kube/cache.ts";
import type { KubeClient } from "../kube/client.ts";
import { hasCode } from "../kube/errors.ts";
import type { Freshness } from "../kube/freshness.ts";
import type { Logger } from "../kube/log.ts";
import { explainError } from "./permissions.ts";
import { matchesLabels } from "./label-selector.ts";
import type { Watch, WatchOptions } from "./watch.ts";

/** `object` is undefined after a deletion, and `previous` at a creation. */
type WatchListener = (object: KubeObject | undefined, previous: KubeObject | undefined) => void;

export type WatchEnvironment = { kube: KubeClient; log: Logger; signal: AbortSignal; onState: () => void };

export class CachedWatch implements Watch {
  /** What it was declared with. */
  readonly options: WatchOptions;
  readonly #cache: ObjectCache;
  readonly #listeners: WatchListener[] = [];
  readonly #freshness: Freshness;

  constructor(options: WatchOptions, { kube, log, signal, onState }: WatchEnvironment) {
    let logged: string | undefined;
    this.options = options;
    this.#freshness = kube.freshness;
    this.#cache = new ObjectCache(kube, options, {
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

  /** A message if the watch has been stale past the grace period. */
  get stale(): string | undefined {
    return this.#freshness.unobserved.includes(this.#cache) ? this.#describe("is stale") : undefined;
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
  subscribe(listener: WatchListener): void {
    this.#listeners.push(listener);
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

  #describe(problem: string): string {
    const { error } = this.#cache;
    return `the cache of ${groupKind(this.options)} ${problem}${error ? `: ${explainError(error)}` : ""}`;
  }
}
