import { isDeepStrictEqual } from "node:util";
import { type KubeObject, qualifiedName } from "../api/object.ts";
import type { Listing } from "./client.ts";
import { isNewer, versionOf } from "./resource-version.ts";

export type StoreOptions = {
  /** An object was added, changed or (when `object` is undefined) removed. */
  onChange?: (object: KubeObject | undefined, previous: KubeObject | undefined) => void;
  /** Drops what will not be read, before an object is kept. */
  trim?: (object: KubeObject) => KubeObject;
};

/** The newest known state of each object, from lists, events and answers that may arrive in any order. */
export class ObjectStore {
  readonly objects = new Map<string, KubeObject>();
  readonly #options: StoreOptions;
  /** The version up to which everything is known. */
  #position: string | undefined;

  constructor(options: StoreOptions) {
    this.#options = options;
  }

  /** Call it before asking for a list. The function tells whether that list is older than what was known by then. */
  beforeList(): (list: Listing) => boolean {
    const [position, known] = [this.#position, new Map(this.objects)];
    return ({ items, resourceVersion }) =>
      isNewer(position, resourceVersion) ||
      items.some((item) => isNewer(versionOf(known.get(qualifiedName(item.metadata))), versionOf(item)));
  }

  /** Takes a list, and keeps what is newer. */
  merge({ items, resourceVersion }: Listing): void {
    if (isNewer(this.#position, resourceVersion)) return;
    this.#takeList(items, resourceVersion, (known, listed) => {
      return isNewer(versionOf(known), resourceVersion) || isSameVersion(known, listed);
    });
  }

  /** Takes a list, whatever was known. After a restore from a backup, one version may stand for two states. */
  replace({ items, resourceVersion }: Listing): void {
    this.#takeList(items, resourceVersion, (known, listed) => isDeepStrictEqual(known, listed && this.#trim(listed)));
  }

  takeEvent(object: KubeObject, deleted: boolean): void {
    const [key, version] = [qualifiedName(object.metadata), versionOf(object)];
    const known = this.objects.get(key);
    const isBehind = isNewer(this.#position, version);
    if (!isBehind) this.#position = version;
    if (isNewer(versionOf(known), version)) return;
    // Some servers give a deletion the version that the object last had.
    if (deleted ? known : !isBehind && !isSameVersion(known, object)) this.#set(key, deleted ? undefined : object);
  }

  /** Takes the answer to a write or a read, unless something newer is known. Tells whether it did. */
  record(object: KubeObject): boolean {
    const [key, version] = [qualifiedName(object.metadata), versionOf(object)];
    const known = this.objects.get(key);
    const isOld = version === this.#position || isNewer(this.#position, version) || isNewer(versionOf(known), version);
    if (isOld || isSameVersion(known, object)) return false;
    this.#set(key, object);
    return true;
  }

  #takeList(items: KubeObject[], version: string, stays: (known?: KubeObject, listed?: KubeObject) => boolean): void {
    this.#position = version;
    const listed = new Map(items.map((item) => [qualifiedName(item.metadata), item]));
    for (const key of new Set([...this.objects.keys(), ...listed.keys()]))
      if (!stays(this.objects.get(key), listed.get(key))) this.#set(key, listed.get(key));
  }

  #trim(object: KubeObject): KubeObject {
    return this.#options.trim?.(object) ?? object;
  }

  #set(key: string, next: KubeObject | undefined): void {
    const [previous, object] = [this.objects.get(key), next && this.#trim(next)];
    if (object) this.objects.set(key, object);
    else this.objects.delete(key);
    this.#options.onChange?.(object, previous);
  }
}

function isSameVersion(a: KubeObject | undefined, b: KubeObject | undefined): boolean {
  return versionOf(a) !== undefined && versionOf(a) === versionOf(b);
}
