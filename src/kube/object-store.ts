import { isDeepStrictEqual } from "node:util";
import { type KubeObject, qualifiedName } from "../api/object.ts";
import type { ObjectList } from "./client.ts";

/** `object` is undefined for a removal. `version` is the change's resourceVersion, which a list does not give for one. */
export type ChangeListener = (
  object: KubeObject | undefined,
  previous: KubeObject | undefined,
  version: string | undefined,
) => void;

export type StoreOptions = {
  /** An object was added, changed or removed. */
  onChange?: ChangeListener;
  /** An event changed nothing, because a later version of its object had been recorded. */
  onOvertaken?: ChangeListener;
  /** Removes unused fields before an object is stored, like an informer's transform. */
  trim?: (object: KubeObject) => KubeObject;
};

/** The newest known state of each object, from lists, events and responses that may arrive in any order. */
export class ObjectStore {
  readonly objects = new Map<string, KubeObject>();
  readonly #options: StoreOptions;
  /** The resourceVersion up to which every change has been seen. */
  #lastVersion: string | undefined;
  /** For each object that is ahead of the watch, what the watch last reported. */
  readonly #lastWatched = new Map<string, KubeObject | undefined>();

  constructor(options: StoreOptions) {
    this.#options = options;
  }

  /** Call it before a list request. The returned function says whether that list is older than the store was then. */
  checkpoint(): (list: ObjectList) => boolean {
    const [lastVersion, known] = [this.#lastVersion, new Map(this.objects)];
    return ({ items, resourceVersion }) =>
      isNewer(lastVersion, resourceVersion) ||
      items.some((item) => isNewer(versionOf(known.get(qualifiedName(item.metadata))), versionOf(item)));
  }

  /** Stores a list, but keeps objects that are newer than it. */
  merge(list: ObjectList): void {
    if (isNewer(this.#lastVersion, list.resourceVersion)) return;
    const isAhead = (known?: KubeObject): boolean => isNewer(versionOf(known), list.resourceVersion);
    this.#storeList(list, (known, listed) => isAhead(known) || isSameVersion(known, listed));
  }

  /** Stores a list unconditionally. Compares contents, since after an etcd restore a resourceVersion may be reused. */
  replace(list: ObjectList): void {
    this.#storeList(list, (known, listed) => isDeepStrictEqual(known, listed && this.#trim(listed)));
  }

  applyEvent(object: KubeObject, deleted: boolean): void {
    const [key, version] = [qualifiedName(object.metadata), versionOf(object)];
    const known = this.objects.get(key);
    const isBehind = isNewer(this.#lastVersion, version);
    if (!isBehind) this.#lastVersion = version;
    if (isNewer(versionOf(known), version)) return isBehind ? undefined : this.#overtaken(key, object, deleted);
    this.#lastWatched.delete(key);
    // On some servers a DELETED event carries the object's last resourceVersion, not a new one.
    if (deleted ? known : !isBehind && !isSameVersion(known, object))
      this.#set(key, deleted ? undefined : object, version);
  }

  /** Stores the response to a write or a read, unless something newer is known. Returns whether it did. */
  record(object: KubeObject): boolean {
    const [key, version] = [qualifiedName(object.metadata), versionOf(object)];
    const known = this.objects.get(key);
    const isOld =
      version === this.#lastVersion || isNewer(this.#lastVersion, version) || isNewer(versionOf(known), version);
    if (isOld || isSameVersion(known, object)) return false;
    if (this.#options.onOvertaken && !this.#lastWatched.has(key)) this.#lastWatched.set(key, known);
    this.#set(key, object);
    return true;
  }

  #overtaken(key: string, object: KubeObject, deleted: boolean): void {
    const [previous, next] = [this.#lastWatched.get(key), deleted ? undefined : object];
    if (this.#lastWatched.has(key)) this.#lastWatched.set(key, next);
    this.#options.onOvertaken?.(next, deleted ? object : previous, versionOf(object));
  }

  #storeList(list: ObjectList, isUnchanged: (known?: KubeObject, listed?: KubeObject) => boolean): void {
    this.#lastVersion = list.resourceVersion;
    this.#lastWatched.clear();
    const listed = new Map(list.items.map((item) => [qualifiedName(item.metadata), item]));
    for (const key of new Set([...this.objects.keys(), ...listed.keys()]))
      if (!isUnchanged(this.objects.get(key), listed.get(key))) this.#set(key, listed.get(key));
  }

  #trim(object: KubeObject): KubeObject {
    return this.#options.trim?.(object) ?? object;
  }

  #set(key: string, next: KubeObject | undefined, version = versionOf(next)): void {
    const [previous, object] = [this.objects.get(key), next && this.#trim(next)];
    if (object) this.objects.set(key, object);
    else this.objects.delete(key);
    this.#options.onChange?.(object, previous, version);
  }
}

export const versionOf = (object: KubeObject | undefined): string | undefined => object?.metadata.resourceVersion;

/** Whether `a` is newer than `b`. A resourceVersion is an integer on any server backed by etcd; others give `false`. */
export function isNewer(a: string | undefined, b: string | undefined): boolean {
  return /^\d+$/.test(a ?? "") && /^\d+$/.test(b ?? "") && BigInt(a ?? 0) > BigInt(b ?? 0);
}

function isSameVersion(a: KubeObject | undefined, b: KubeObject | undefined): boolean {
  return versionOf(a) !== undefined && versionOf(a) === versionOf(b);
}
