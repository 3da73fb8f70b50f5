import { setMaxListeners } from "node:events";
import { groupKind, type KubeObject, type ObjectRef, qualifiedName } from "../api/object.ts";
import { messageOf } from "../api/text.ts";
import type { KubeClient, ListOptions, Selection } from "./client.ts";
import { hasCode } from "./errors.ts";
import type { Watched } from "./freshness.ts";
import { ObjectStore, type StoreOptions } from "./object-store.ts";
import { isNewer, versionOf } from "./resource-version.ts";
import { ListWatch, type WatchSettings } from "./watch.ts";

export type CacheOptions = WatchSettings &
  StoreOptions & {
    /** `synced`, `error` or the freshness has changed. */
    onState?: () => void;
  };

/** Refusals are routine for this long, as while a server fills its own cache. */
const routineRefusalsMs = 5_000;
/** A server that was not restarted after a restore begins each stream with events that the restore has undone. */
const replayMs = 1_000;
const pollMs = 5_000;

/** The version of the last such event. */
type Replay = { last?: string };

/** The live objects of one selection, kept current by a watch. It never shows anything older than a recorded write. */
export class ObjectCache implements Watched {
  readonly selection: Selection;
  /** Resolves when the first list has arrived, when the kind turns out not to be served, or when the watch is stopped. */
  readonly ready: Promise<void>;
  /** False until the first list has arrived, and again from a restore of etcd until the next. */
  synced = false;
  /** Why the watch is failing, while it is. */
  error: unknown;
  staleSince: number | undefined = performance.now();
  isRefused = false;
  missingEventSince: number | undefined;
  readonly #client: KubeClient;
  readonly #options: CacheOptions;
  readonly #store: ObjectStore;
  readonly #watch: ListWatch;
  #onReady = (): void => {};
  #refusedSince: number | undefined;
  /** The version of an object that is known from an answer, and whose event has yet to come. */
  #awaited: string | undefined;
  /** Set while events are not believed. */
  #replay: Replay | undefined;
  /** Counts the breaks, so that an answer from before one is not taken. */
  #breaks = 0;

  constructor(client: KubeClient, selection: Selection, options: CacheOptions) {
    this.selection = selection;
    this.#client = client;
    this.#options = options;
    setMaxListeners(0, options.signal);
    this.ready = new Promise((resolve) => (this.#onReady = resolve));
    this.#store = new ObjectStore({
      trim: options.trim,
      onChange: (object, previous) => this.#notify(() => options.onChange?.(object, previous)),
    });
    this.#watch = new ListWatch(client, selection, options, {
      list: (signal) => this.#list(signal),
      opened: () => this.#opened(),
      changed: (object, deleted) => this.#takeEvent(object, deleted),
      notServed: () => {
        this.#store.replace({ items: [], resourceVersion: "" });
        this.#setFresh();
      },
      broken: (error) => this.#setStale(error),
    });
    client.freshness.add(this, options.signal);
    void this.#watch.done.then(this.#onReady);
  }

  get isFresh(): boolean {
    return this.staleSince === undefined;
  }

  /** One key of etcd is cheap to list, however large the cluster is. */
  get canCheck(): boolean {
    const { name, namespace } = this.selection;
    const resource = this.#client.discovery.lookup(this.selection);
    return Boolean(name && resource && (namespace || !resource.namespaced)) && !this.isRefused;
  }

  get(ref: Pick<ObjectRef, "name" | "namespace">): KubeObject | undefined {
    return this.#store.objects.get(qualifiedName(ref));
  }

  list(): KubeObject[] {
    return [...this.#store.objects.values()];
  }

  /** Takes the answer to a write or a read, unless the watch is already past it. The object must match the selection. */
  record(object: KubeObject): void {
    if (!this.#store.record(object) || this.#awaited || !this.isFresh) return;
    [this.#awaited, this.missingEventSince] = [versionOf(object), performance.now()];
  }

  async check(options: ListOptions): Promise<void> {
    const breaks = this.#breaks;
    const list = await this.#read(options);
    // The list that ends a break does the rest.
    if (breaks === this.#breaks && this.isFresh) this.#store.merge(list);
  }

  relist(error?: unknown): void {
    this.#setStale(error);
    this.#watch.restart();
  }

  reset(): void {
    this.synced = false;
    this.relist();
    this.#notify(() => this.#options.onState?.());
  }

  /** A list that is read from storage, and is older than what was known, proves a restore. */
  async #read(options: ListOptions): ReturnType<KubeClient["list"]> {
    const { freshness } = this.#client;
    const [isOlder, restores, synced] = [this.#store.beforeList(), freshness.restores, this.synced];
    const list = await this.#client.list(this.selection, { ...options, metadataOnly: this.#options.metadataOnly });
    if (synced && restores === freshness.restores && isOlder(list)) freshness.noteRestore();
    return list;
  }

  async #list(signal: AbortSignal): Promise<string> {
    const list = await this.#read({ signal });
    signal.throwIfAborted();
    [this.#awaited, this.missingEventSince] = [undefined, undefined];
    const isTrusted = this.#client.freshness.restores === 0;
    if (this.synced || isTrusted) this.#store.merge(list);
    else this.#store.replace(list);
    if (!this.synced && isTrusted) this.#setFresh();
    return list.resourceVersion;
  }

  #opened(): void {
    if (this.#client.freshness.restores === 0) return this.#setFresh();
    this.#replay = {};
    this.#listAfter(replayMs, this.#replay);
  }

  /** A stream that has replayed an event tells nothing more until the storage has passed it, so lists stand in. */
  #listAfter(delayMs: number, replay: Replay): void {
    const [breaks, { signal }] = [this.#breaks, this.#options];
    const listAgain = async (): Promise<void> => {
      if (breaks !== this.#breaks || signal.aborted) return;
      this.#replay = undefined;
      const list = await this.#read({ signal });
      if (breaks !== this.#breaks) return;
      this.#store.merge(list);
      this.#awaited = this.missingEventSince = undefined;
      this.#setFresh();
      if (isNewer(replay.last, list.resourceVersion)) this.#listAfter(pollMs, replay);
    };
    setTimeout(() => void listAgain().catch((error: unknown) => this.relist(error)), delayMs).unref();
  }

  #takeEvent(object: KubeObject, deleted: boolean): void {
    if (this.#replay) return void (this.#replay.last = versionOf(object));
    if (!isNewer(this.#awaited, versionOf(object))) this.#awaited = undefined;
    this.missingEventSince = this.#awaited ? performance.now() : undefined;
    this.#store.takeEvent(object, deleted);
  }

  #setFresh(): void {
    this.#onReady();
    if (this.isFresh) return;
    this.synced = true;
    this.isRefused = false;
    this.error = this.staleSince = this.#refusedSince = undefined;
    this.#notify(() => this.#options.onState?.());
  }

  #setStale(error: unknown): void {
    const [now, wasFresh] = [performance.now(), this.isFresh];
    this.#breaks++;
    this.#replay = this.#awaited = this.missingEventSince = undefined;
    this.staleSince ??= now;
    if (error) {
      this.error = error;
      this.#refusedSince = hasCode(error, 0) ? undefined : (this.#refusedSince ?? now);
      this.isRefused = now - (this.#refusedSince ?? now) > routineRefusalsMs;
    }
    if (error || wasFresh) this.#notify(() => this.#options.onState?.());
  }

  #notify(handler: () => void): void {
    if (this.#options.signal.aborted) return;
    try {
      handler();
    } catch (error) {
      this.#options.log.error({ kind: groupKind(this.selection), error: messageOf(error) }, "a watch handler failed");
    }
  }
}
