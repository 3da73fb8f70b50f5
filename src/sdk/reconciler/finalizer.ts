import { type KubeObject, qualifiedName, refOf } from "../../api/object.ts";
import { hasCode, isNotServed } from "../../kube/errors.ts";
import type { CachedWatch } from "../cached-watch.ts";
import { withoutCopies } from "../callbacks.ts";
import type { Client } from "../client.ts";
import type { KeySource } from "../controller.ts";
import type { WatchOptions } from "../watch.ts";

const withDomain =
  /^[a-z\d](?:[-a-z\d]*[a-z\d])?(?:\.[a-z\d](?:[-a-z\d]*[a-z\d])?)+\/[A-Za-z\d](?:[-\w.]{0,61}[A-Za-z\d])?$/;

/** Adds and removes one finalizer, and finds the objects that wait for it. */
export class Finalizer {
  readonly sources: KeySource[] = [];
  readonly #name: string;
  readonly #client: Client;
  /** An object that stops matching a selector keeps its finalizer, so its deletion must still be seen. */
  readonly #unselected: CachedWatch | undefined;

  constructor(name: string, watch: CachedWatch, client: Client, startWatch: (options: WatchOptions) => CachedWatch) {
    if (!withDomain.test(name))
      throw new Error(`"${name}" cannot be a finalizer's name: give a domain and a name, such as example.com/cleanup`);
    this.#name = name;
    this.#client = client;
    const { labelSelector, fieldSelector, ...selection } = watch.options;
    this.#unselected = labelSelector || fieldSelector ? startWatch({ ...selection, metadataOnly: true }) : undefined;
    const keys = (object: KubeObject): string[] => (this.isDue(object) ? [qualifiedName(object.metadata)] : []);
    if (this.#unselected) this.sources.push({ watch: this.#unselected, keys: withoutCopies(keys) });
  }

  /** Whether the object's deletion waits for this finalizer. */
  isDue({ metadata }: KubeObject): boolean {
    return Boolean(metadata.deletionTimestamp && metadata.finalizers?.includes(this.#name));
  }

  /** Reads an object that the reconciler's watch does not select, if its deletion waits for this finalizer. */
  async findUnselected(key: string): Promise<KubeObject | undefined> {
    const known = this.#unselected?.peek(key);
    const object = known && this.isDue(known) ? await this.#client.get(refOf(known)) : undefined;
    return object && this.isDue(object) ? object : undefined;
  }

  /** Returns the object with the finalizer, or `undefined` if it has gone. */
  async add(object: KubeObject): Promise<KubeObject | undefined> {
    const { finalizers = [] } = object.metadata;
    return finalizers.includes(this.#name) ? object : this.#write(object, [...finalizers, this.#name]);
  }

  /** Returns the object if other finalizers keep it. */
  async remove(object: KubeObject): Promise<KubeObject | undefined> {
    const others = object.metadata.finalizers?.filter((name) => name !== this.#name) ?? [];
    const stored = await this.#write(object, others);
    return others.length > 0 ? stored : undefined;
  }

  /** The patch replaces the whole list, so it must fail if the object has changed. */
  async #write(object: KubeObject, finalizers: string[]): Promise<KubeObject | undefined> {
    const { resourceVersion } = object.metadata;
    try {
      const { metadata } = await this.#client.patch(refOf(object), { metadata: { resourceVersion, finalizers } });
      return { ...object, metadata };
    } catch (error) {
      if (hasCode(error, 404) && !isNotServed(error)) return undefined;
      throw error;
    }
  }
}
