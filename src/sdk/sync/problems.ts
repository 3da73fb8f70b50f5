import { stuckReason } from "../status/inertia.ts";

export type Problem = { reason: string; message: string };

const maxShown = 5;

/** At most one problem for each key. They are kept in order, so that a summary costs the same for any number. */
export class Problems {
  readonly #byKey = new Map<string, Problem>();
  readonly #sorted: (Problem & { key: string; rank: string })[] = [];

  get size(): number {
    return this.#byKey.size;
  }

  keys(): Iterable<string> {
    return this.#byKey.keys();
  }

  has(key: string): boolean {
    return this.#byKey.has(key);
  }

  set(key: string, problem: Problem): void {
    this.delete(key);
    this.#byKey.set(key, problem);
    const rank = rankOf(key, problem);
    this.#sorted.splice(this.#position(rank), 0, { ...problem, key, rank });
  }

  delete(key: string): boolean {
    const problem = this.#byKey.get(key);
    if (problem) this.#sorted.splice(this.#position(rankOf(key, problem)), 1);
    return this.#byKey.delete(key);
  }

  /** The first few problems, one on each line after its key. The key `unnamed` is left out. */
  static summary(lists: Problems[], unnamed: string | undefined): Problem | undefined {
    const first = lists.flatMap((list) => list.#sorted.slice(0, maxShown));
    const shown = first.toSorted((a, b) => (a.rank < b.rank ? -1 : 1)).slice(0, maxShown);
    const lines = shown.map(({ key, message }) => (key === unnamed ? message : `${key}: ${message}`));
    const more = lists.reduce((sum, { size }) => sum + size, -shown.length);
    if (more > 0) lines.push(`and ${more} more`);
    return shown[0] && { reason: shown[0].reason, message: lines.join("\n") };
  }

  #position(rank: string): number {
    let [low, high] = [0, this.#sorted.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.#sorted[middle]?.rank ?? "") < rank) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

/** Stuck keys sort first, so that they set the reason and are never left out. */
function rankOf(key: string, { reason }: Problem): string {
  return `${reason === stuckReason ? 0 : 1}${key}`;
}
