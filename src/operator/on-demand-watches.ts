import { unwatchFile, watchFile } from "node:fs";
import type { KubeObject, ObjectRef } from "../api/object.ts";
import { ObjectCache } from "../kube/cache.ts";
import type { KubeClient, Selection } from "../kube/client.ts";
import type { Logger } from "../kube/log.ts";

/** `Added` includes what the first list finds. `Modified` includes a deletion. */
type OnChange = (change: "Added" | "Modified") => unknown;

type Options = { client: KubeClient; log: Logger; metadataOnly?: boolean; onState?: () => void };
type Watch = { stop: () => void; cache?: ObjectCache };

/** Watches of objects and files that only some clusters need, or only for a while. */
export class OnDemandWatches {
  readonly #options: Options & { onChange: OnChange };
  readonly #watches = new Map<string, Watch>();

  constructor(options: Options, onChange: OnChange) {
    this.#options = { ...options, onChange };
  }

  /** Starts the watches that are wanted, and stops the others. */
  retain({ objects = [], files = [] }: { objects?: readonly Selection[]; files?: readonly string[] }): void {
    const wanted = new Map<string, () => Watch>([
      ...objects.map((one) => [JSON.stringify(one), () => this.#watchObjects(one)] as const),
      ...files.map((path) => [path, () => this.#watchFile(path)] as const),
    ]);
    for (const [key, { stop }] of this.#watches) {
      if (wanted.has(key)) continue;
      stop();
      this.#watches.delete(key);
    }
    for (const [key, start] of wanted) if (!this.#watches.has(key)) this.#watches.set(key, start());
  }

  /** Undefined if the object does not exist, or has not been listed yet. */
  get(ref: ObjectRef): KubeObject | undefined {
    return this.cacheOf(ref)?.get(ref);
  }

  cacheOf(ref: ObjectRef): ObjectCache | undefined {
    return this.#watches.get(JSON.stringify(ref))?.cache;
  }

  /** Resolves when every current watch has its first list. */
  async listed(): Promise<void> {
    await Promise.all([...this.#watches.values()].flatMap(({ cache }) => (cache ? [cache.ready] : [])));
  }

  stop(): void {
    this.retain({});
  }

  #watchObjects(selection: Selection): Watch {
    const { client, log, metadataOnly, onState } = this.#options;
    const onChange = (_object: unknown, previous: unknown): void =>
      void this.#options.onChange(previous ? "Modified" : "Added");
    const watching = new AbortController();
    const cache = new ObjectCache(client, selection, { log, onChange, onState, metadataOnly, signal: watching.signal });
    return { cache, stop: () => watching.abort() };
  }

  /** Polled, because a mounted ConfigMap or Secret changes by a swap of symlinks that file events miss. */
  #watchFile(path: string): Watch {
    const onChange = (): void => void this.#options.onChange("Modified");
    watchFile(path, { interval: 1_000, persistent: false }, onChange);
    return { stop: () => unwatchFile(path, onChange) };
  }
}
