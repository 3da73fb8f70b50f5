import { setMaxListeners } from "node:events";
import { groupKind, type KubeObject, type ObjectRef, qualifiedName } from "../api/object.ts";
import { messageOf } from "../api/text.ts";
import type { KubeClient, Selection } from "./client.ts";
import { hasCode } from "./errors.ts";
import { runWatch, type WatchSettings } from "./watch.ts";

export type CacheOptions = WatchSettings & {
  /** An object was added, changed or (when `object` is undefined) removed. */
  onChange?: (object: KubeObject | undefined, previous: KubeObject | undefined) => void;
  /** `synced` or `error` has changed. */
  onState?: () => void;
  /** Drops what will not be read, before an object is kept. */
  trim?: (object: KubeObject) => KubeObject;
};

/** A few refusals in a row are routine, as while a server fills its own cache. */
const routineRefusals = 4;

/** Versions are integers on every server that stores in etcd. Any others compare as unknown, which is `false`. */
function isNewer(a: string | undefined, b: string | undefined): boolean {
  return /^\d+$/.test(a ?? "") && /^\d+$/.test(b ?? "") && BigInt(a ?? 0) > BigInt(b ?? 0);
}

/** The live objects of one selection, kept current by a watch. It never shows anything older than a recorded write. */
export class ObjectCache {
  readonly selection: Selection;
  /** Resolves when the first list has arrived, when the kind turns out not to be served, or when the watch is stopped. */
  readonly ready: Promise<void>;
  synced = false;
  /** Why the watch is failing, while it is. */
  error: unknown;
  readonly #options: CacheOptions;
  readonly #objects = new Map<string, KubeObject>();
  /** The version up to which the watch has told everything. */
  #position: string | undefined;
  #refusals = 0;

  constructor(client: KubeClient, selection: Selection, options: CacheOptions) {
    this.selection = selection;
    this.#options = options;
    setMaxListeners(0, options.signal);
    this.ready = new Promise((resolve) => {
      const listed = (items: KubeObject[], resourceVersion?: string): void => {
        this.#replaceAll(items, resourceVersion);
        if (!this.synced) this.#setState(true, undefined);
        resolve();
      };
      void runWatch(client, selection, options, {
        listed,
        notServed: () => {
          listed([]);
          this.#fail(undefined);
        },
        changed: (object, deleted) => {
          this.#position = object.metadata.resourceVersion;
          const known = this.#objects.get(qualifiedName(object.metadata));
          if (!isNewer(known?.metadata.resourceVersion, this.#position))
            this.#set(qualifiedName(object.metadata), deleted ? undefined : object);
        },
        failed: (error) => this.#fail(error),
      }).then(resolve);
    });
  }

  /** The server is there, and keeps refusing the watch, so the objects may have changed unseen. */
  get isStale(): boolean {
    return this.#refusals > routineRefusals;
  }

  get(ref: Pick<ObjectRef, "name" | "namespace">): KubeObject | undefined {
    return this.#objects.get(qualifiedName(ref));
  }

  list(): KubeObject[] {
    return [...this.#objects.values()];
  }

  /** Takes the answer to a write or a read, unless the watch is already past it. The object must match the selection. */
  record(object: KubeObject): void {
    const key = qualifiedName(object.metadata);
    const { resourceVersion } = object.metadata;
    const known = this.#objects.get(key)?.metadata.resourceVersion;
    if (
      resourceVersion === this.#position ||
      isNewer(this.#position, resourceVersion) ||
      isNewer(known, resourceVersion)
    )
      return;
    this.#set(key, object);
  }

  #replaceAll(items: KubeObject[], resourceVersion: string | undefined): void {
    // After a restore of etcd, versions go backwards and nothing recorded can be trusted.
    const restored = isNewer(this.#position, resourceVersion);
    this.#position = resourceVersion;
    const listed = new Map(items.map((item) => [qualifiedName(item.metadata), item]));
    for (const key of new Set([...this.#objects.keys(), ...listed.keys()])) {
      if (restored || !isNewer(this.#objects.get(key)?.metadata.resourceVersion, resourceVersion))
        this.#set(key, listed.get(key));
    }
  }

  #set(key: string, next: KubeObject | undefined): void {
    const previous = this.#objects.get(key);
    const version = next?.metadata.resourceVersion;
    if (next ? version !== undefined && version === previous?.metadata.resourceVersion : !previous) return;
    const object = next && (this.#options.trim?.(next) ?? next);
    if (object) this.#objects.set(key, object);
    else this.#objects.delete(key);
    this.#notify(() => this.#options.onChange?.(object, previous));
  }

  #fail(error: unknown): void {
    if (!hasCode(error, 0)) this.#refusals = error ? this.#refusals + 1 : 0;
    if (error !== this.error) this.#setState(this.synced, error);
  }

  #setState(synced: boolean, error: unknown): void {
    this.synced = synced;
    this.error = error;
    this.#notify(() => this.#options.onState?.());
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
