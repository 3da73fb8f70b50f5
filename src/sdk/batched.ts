/** Work over fewer items than this is cheap enough to repeat for each change. */
const minItems = 100;
const itemsPerMs = 20;

/** How long to gather changes before work that visits all of `items`, so that it takes a fixed share of the time. */
export function batchDelayMs(items: number): number | undefined {
  return items < minItems ? undefined : items / itemsPerMs;
}

/** Work that visits every key. Done for each change of each key, it would be quadratic. */
export class Batched {
  readonly #work: () => void;
  #timer: NodeJS.Timeout | undefined;

  constructor(work: () => void) {
    this.#work = work;
  }

  /** Does the work now if there are few items, and otherwise soon. */
  request(items: number): void {
    if (this.#timer) return;
    const delay = batchDelayMs(items);
    if (delay === undefined) this.#work();
    else this.#timer = setTimeout(() => this.flush(), delay).unref();
  }

  /** Does any requested work now. */
  flush(): void {
    if (!this.#timer) return;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#work();
  }
}
