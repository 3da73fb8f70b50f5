import { setMaxListeners } from "node:events";
import { groupKind, type KubeObject, type ObjectRef, qualifiedName } from "../api/object.ts";
import { messageOf } from "../api/text.ts";
import type { KubeClient, ListOptions, ObjectList, Selection } from "./client.ts";
import { hasCode } from "./errors.ts";
import type { MonitoredWatch } from "./freshness.ts";
import { ObjectStore, type StoreOptions, isNewer, versionOf } from "./object-store.ts";
import { Reflector, type ReflectorOptions } from "./reflector.ts";

export type CacheOptions = ReflectorOptions &
  StoreOptions & {
    /** `synced`, `error` or the freshness has changed. */
    onState?: () => void;
    /** Called after each list, and each time that the kind is found not to be served. */
    onServed?: (isServed: boolean) => void;
  };

/** Errors are normal for this long, for example while the server fills its watch cache. */
const refusalGraceMs = 5_000;
/** After a restore of etcd, an API server that was not restarted first replays the events that it undid. */
const replayMs = 1_000;
const pollMs = 5_000;

/** `last` is the resourceVersion of the last replayed event. `held` are the events that arrive while a list is read. */
type Replay = { last?: string; held?: [object: KubeObject, deleted: boolean][] };

/** An informer: one selection of objects, kept current by a watch, and never older than a write given to `record`. */
export class ObjectCache implements MonitoredWatch {
  readonly selection: Selection;
  /** Resolves when the first list has arrived, when the kind turns out not to be served, or when the watch is stopped. */
  readonly ready: Promise<void>;
  /** False until the first list has arrived, and again from an etcd restore until the next list. */
  synced = false;
  /** Why the watch is failing, while it is. */
  error: unknown;
  staleSince: number | undefined = performance.now();
  isRefused = false;
  missingEventSince: number | undefined;
  readonly #client: KubeClient;
  readonly #options: CacheOptions;
  readonly #store: ObjectStore;
  readonly #reflector: Reflector;
  #onReady = (): void => {};
  #refusedSince: number | undefined;
  /** The resourceVersion of a recorded write whose watch event has not arrived yet. */
  #expectedVersion: string | undefined;
  /** Set while events are ignored because they may be replays, or are held back. */
  #replay: Replay | undefined;
  /** Counts disconnects, so that a response from before one can be dropped. */
  #disconnects = 0;

  constructor(client: KubeClient, selection: Selection, options: CacheOptions) {
    this.selection = selection;
    this.#client = client;
    this.#options = options;
    setMaxListeners(0, options.signal);
    this.ready = new Promise((resolve) => (this.#onReady = resolve));
    this.#store = new ObjectStore({
      trim: options.trim,
      onChange: (...change) => this.#notify(() => options.onChange?.(...change)),
      onOvertaken: options.onOvertaken && ((...change) => this.#notify(() => options.onOvertaken?.(...change))),
    });
    this.#reflector = new Reflector(client, selection, options, {
      list: (signal) => this.#list(signal),
      opened: () => this.#opened(),
      changed: (object, deleted) => this.#onEvent(object, deleted),
      notServed: () => {
        this.#store.replace({ items: [], resourceVersion: "" });
        this.#notify(() => options.onServed?.(false));
        this.#setFresh();
      },
      disconnected: (error) => this.#setStale(error),
    });
    client.freshness.add(this, options.signal);
    void this.#reflector.done.then(this.#onReady);
  }

  get isFresh(): boolean {
    return this.staleSince === undefined;
  }

  /** Only a watch of one object is used for checks: listing it reads one etcd key, however large the cluster is. */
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

  /** Stores the response to a write or a read, unless the watch is past it. The object must match the selection. */
  record(object: KubeObject): void {
    if (!this.#store.record(object) || this.#expectedVersion || !this.isFresh) return;
    [this.#expectedVersion, this.missingEventSince] = [versionOf(object), performance.now()];
  }

  async check(options: ListOptions): Promise<void> {
    const disconnects = this.#disconnects;
    const list = await this.#listAndDetectRestore(options);
    // After a disconnect, the relist updates the store instead.
    if (disconnects === this.#disconnects && this.isFresh) this.#store.merge(list);
  }

  relist(error?: unknown): void {
    this.#setStale(error);
    this.#reflector.restart();
  }

  reset(): void {
    this.synced = false;
    this.relist();
    this.#notify(() => this.#options.onState?.());
  }

  /** Lists from etcd. A list that is older than the cache proves that etcd was restored. */
  async #listAndDetectRestore(options: ListOptions): Promise<ObjectList> {
    const { freshness } = this.#client;
    const [isOlder, restores, synced] = [this.#store.checkpoint(), freshness.restores, this.synced];
    const list = await this.#client.list(this.selection, { ...options, metadataOnly: this.#options.metadataOnly });
    if (synced && restores === freshness.restores && isOlder(list)) freshness.reportRestore();
    return list;
  }

  async #list(signal: AbortSignal): Promise<string> {
    const list = await this.#listAndDetectRestore({ signal });
    signal.throwIfAborted();
    [this.#expectedVersion, this.missingEventSince] = [undefined, undefined];
    const neverRestored = this.#client.freshness.restores === 0;
    if (this.synced || neverRestored) this.#store.merge(list);
    else this.#store.replace(list);
    this.#notify(() => this.#options.onServed?.(true));
    if (!this.synced && neverRestored) this.#setFresh();
    return list.resourceVersion;
  }

  #opened(): void {
    if (this.#client.freshness.restores === 0) return this.#setFresh();
    this.#replay = {};
    this.#listAfter(replayMs, this.#replay);
  }

  /** After a replayed event, a watch stays silent until etcd passes that resourceVersion. Polls until then. */
  #listAfter(delayMs: number, replay: Replay): void {
    const [disconnects, { signal }] = [this.#disconnects, this.#options];
    const listAgain = async (): Promise<void> => {
      const isReplaced = this.#replay !== undefined && this.#replay !== replay;
      if (disconnects !== this.#disconnects || isReplaced || signal.aborted) return;
      // An event that overtook the list would make the store drop it, and with it what was ignored.
      const held: Replay["held"] = (replay.held = []);
      this.#replay = replay;
      const list = await this.#listAndDetectRestore({ signal });
      if (disconnects !== this.#disconnects) return;
      if (this.#replay === replay) this.#replay = undefined;
      this.#store.merge(list);
      for (const [object, deleted] of held) this.#store.applyEvent(object, deleted);
      this.#expectedVersion = this.missingEventSince = undefined;
      this.#setFresh();
      if (isNewer(replay.last, list.resourceVersion)) this.#listAfter(pollMs, replay);
    };
    setTimeout(() => void listAgain().catch((error: unknown) => this.relist(error)), delayMs).unref();
  }

  #onEvent(object: KubeObject, deleted: boolean): void {
    if (this.#replay?.held) return void this.#replay.held.push([object, deleted]);
    if (this.#replay) return void (this.#replay.last = versionOf(object));
    if (!isNewer(this.#expectedVersion, versionOf(object))) this.#expectedVersion = undefined;
    this.missingEventSince = this.#expectedVersion ? performance.now() : undefined;
    this.#store.applyEvent(object, deleted);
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
    this.#disconnects++;
    this.#replay = this.#expectedVersion = this.missingEventSince = undefined;
    this.staleSince ??= now;
    if (error) {
      this.error = error;
      this.#refusedSince = hasCode(error, 0) ? undefined : (this.#refusedSince ?? now);
      this.isRefused = now - (this.#refusedSince ?? now) > refusalGraceMs;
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
