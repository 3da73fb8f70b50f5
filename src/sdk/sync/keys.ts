import { type KubeObject, objectKey, qualifiedName, refOf } from "../../api/object.ts";
import type { Logger } from "../../kube/log.ts";
import type { CachedWatch, FilteredWatch } from "../cached-watch.ts";
import { argumentFor } from "../callbacks.ts";
import type { KeySource } from "../controller.ts";
import { explainError } from "../permissions.ts";
import { Problems } from "./problems.ts";

export type Source = { watch: FilteredWatch; keys: KeySource["keys"] };

/** A controller's keys: those that its watches' objects map to. */
export class Keys {
  /** The objects for which a `keys` function threw. They would otherwise be silently ignored. */
  readonly failures = new Problems();
  /** How many objects and keys `all` last visited, and how many objects have been added since. */
  cost = 0;
  readonly #primary: CachedWatch | undefined;
  readonly #log: Logger;
  readonly #onChange: () => void;
  /** Without `for`, a key exists while any object maps to it. These are each object's keys, and each key's count. */
  readonly #mapped = new Map<Source, Map<string, string[]>>();
  readonly #counts = new Map<string, number>();
  /** Keys that an object no longer maps to, and that may therefore be deleted. */
  readonly #maybeDeleted = new Set<string>();

  constructor(primary: CachedWatch | undefined, log: Logger, onChange: () => void) {
    this.#primary = primary;
    this.#log = log;
    this.#onChange = onChange;
  }

  addSource(source: Source): void {
    this.#mapped.set(source, new Map());
  }

  /** Maps every object anew, since a `keys` function may also read other caches. */
  all(): Set<string> {
    const keys = new Set(this.#primary ? [] : ["cluster"]);
    this.cost = 0;
    for (const source of this.#mapped.keys())
      for (const object of source.watch.cache.peekAll()) {
        const mapped = this.#keysOf(source, object);
        this.#store(source, object, mapped);
        for (const key of mapped) keys.add(key);
        this.cost++;
      }
    this.cost = Math.max(this.cost, keys.size);
    return keys;
  }

  /** The keys of an object before and after a change. */
  update(source: Source, object: KubeObject | undefined, previous: KubeObject | undefined): [Set<string>, Set<string>] {
    const [before = [], after = []] = [previous, object].map((each) => (each ? this.#keysOf(source, each) : []));
    const subject = object ?? previous;
    // The stored keys differ from `before` if a filter has left out a change.
    const old = new Set([...before, ...(subject ? this.#store(source, subject, after) : [])]);
    const current = new Set(after);
    for (const key of old) if (!current.has(key)) this.#maybeDeleted.add(key);
    if (!previous) this.cost++;
    else if (!object && this.failures.delete(objectKey(refOf(previous)))) this.#onChange();
    return [old, current];
  }

  /** Maps an older version of an object, and records nothing. */
  of(source: Source, object: KubeObject): string[] {
    try {
      return source.keys(argumentFor(source.keys, object));
    } catch {
      return [];
    }
  }

  hasFailed(object: KubeObject): boolean {
    return this.failures.size > 0 && this.failures.has(objectKey(refOf(object)));
  }

  isDeleted(key: string): boolean {
    if (!this.#maybeDeleted.has(key)) return false;
    const exists = this.#primary ? this.#primary.peek(key) : key === "cluster" || this.#counts.has(key);
    if (exists) this.#maybeDeleted.delete(key);
    return !exists;
  }

  /** A deleted key has had its last sync. */
  forget(key: string): void {
    this.#maybeDeleted.delete(key);
  }

  /** Returns the keys that were stored before. */
  #store(source: Source, { metadata }: KubeObject, keys: string[]): string[] {
    if (this.#primary) return [];
    const [byObject, name] = [this.#mapped.get(source), qualifiedName(metadata)];
    const old = byObject?.get(name) ?? [];
    if (keys.length > 0) byObject?.set(name, [...keys]);
    else byObject?.delete(name);
    for (const key of keys) this.#count(key, 1);
    for (const key of old) this.#count(key, -1);
    return old;
  }

  #count(key: string, change: number): void {
    const count = (this.#counts.get(key) ?? 0) + change;
    if (count > 0) this.#counts.set(key, count);
    else this.#counts.delete(key);
  }

  #keysOf(source: Source, object: KubeObject): string[] {
    try {
      const keys = source.keys(argumentFor(source.keys, object));
      if (this.hasFailed(object) && this.failures.delete(objectKey(refOf(object)))) this.#onChange();
      return keys;
    } catch (error) {
      const [name, message] = [objectKey(refOf(object)), explainError(error)];
      this.#log.error({ object: name, error: message }, "keys failed");
      this.failures.set(name, { reason: "SyncError", message });
      this.#onChange();
      return [];
    }
  }
}
