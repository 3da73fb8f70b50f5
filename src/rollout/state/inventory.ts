import { shortHash } from "../../api/hash.ts";

/** ReleaseState must stay far below the server's limit for one object. */
const maxSaved = 20_000;
const hashLength = 10;
const hashOf = (key: string): string => shortHash(key).slice(0, hashLength);

/** Which objects of the plan have existed. It distinguishes one that was deleted while no operator ran from a new one. */
export class Inventory {
  #hashes: Set<string>;
  /** Avoids hashing a key again at each event. */
  #byKey = new Map<string, string>();
  readonly #wasSaved: boolean;

  constructor(saved: string | undefined) {
    this.#hashes = new Set(saved?.match(new RegExp(`.{${hashLength}}`, "g")));
    this.#wasSaved = saved !== undefined;
  }

  /** The hashes of the keys, sorted, with no separator. */
  get saved(): string {
    return [...this.#hashes].toSorted().slice(0, maxSaved).join("");
  }

  /** Undefined if no earlier process left a record. */
  has(key: string): boolean | undefined {
    return this.#hashes.has(this.#byKey.get(key) ?? hashOf(key)) || (this.#wasSaved ? false : undefined);
  }

  add(key: string): void {
    this.#hashes.add(this.#byKey.get(key) ?? hashOf(key));
  }

  retain(keys: readonly string[]): void {
    this.#byKey = new Map(keys.map((key) => [key, this.#byKey.get(key) ?? hashOf(key)]));
    this.#hashes = new Set([...this.#byKey.values()].filter((hash) => this.#hashes.has(hash)));
  }
}
