import { isDeepStrictEqual } from "node:util";
import type { KubeObject } from "../api/object.ts";
import type { CachedWatch } from "./cached-watch.ts";
import { argumentFor } from "./callbacks.ts";
import type { Filter } from "./filters.ts";
import type { Index, Watch } from "./watch.ts";

/** A cache, and the filters that decide which of its changes run keys. Reads are not filtered. */
export class FilteredWatch implements Watch {
  readonly cache: CachedWatch;
  readonly #filters: Filter[];

  constructor(cache: CachedWatch, filters: Filter[] = []) {
    this.cache = cache;
    this.#filters = filters;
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
    return new FilteredWatch(this.cache, [...this.#filters, filter]);
  }

  /** Whatever a finalizer depends on always passes: otherwise an object could skip its cleanup, or never go. */
  passes(object: KubeObject, previous: KubeObject | undefined): boolean {
    const { uid, deletionTimestamp, finalizers } = object.metadata;
    if (this.#filters.length === 0 || !previous || uid !== previous.metadata.uid || deletionTimestamp) return true;
    if (!isDeepStrictEqual(finalizers, previous.metadata.finalizers)) return true;
    return this.#filters.every((filter) => filter(argumentFor(filter, object), argumentFor(filter, previous)));
  }
}
