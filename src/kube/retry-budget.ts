/** Enough for every watch of a large release to list again at once. */
const burst = 100;
const refillMs = 100;

/**
 * Limits the retries and relists of one client to ten a second, however many objects or watches are failing. Callers
 * are served in order of arrival. A retry that succeeds pays for two more, so recovery is not slowed.
 */
export class RetryBudget {
  readonly #waiting = new Set<() => void>();
  #tokens = burst;
  #refill: NodeJS.Timeout | undefined;

  /** Calls `grant` when one retry may be made, which may be at once. The returned function gives up the wait. */
  request(grant: () => void): () => void {
    this.#waiting.add(grant);
    this.#add(0);
    return () => {
      this.#waiting.delete(grant);
      this.#add(0);
    };
  }

  /** Resolves when one retry may be made, or as soon as `signal` aborts. */
  async take(signal: AbortSignal): Promise<void> {
    if (signal.aborted) return;
    let giveUp = (): void => {};
    await new Promise<void>((resolve) => {
      const cancel = this.request(resolve);
      signal.addEventListener("abort", (giveUp = () => resolve(cancel())));
    });
    signal.removeEventListener("abort", giveUp);
  }

  succeeded(): void {
    this.#add(2);
  }

  #refillOne(): void {
    this.#refill = undefined;
    this.#add(1);
  }

  #add(tokens: number): void {
    this.#tokens = Math.min(burst, this.#tokens + tokens);
    for (const grant of this.#waiting) {
      if (this.#tokens < 1) break;
      this.#tokens--;
      this.#waiting.delete(grant);
      grant();
    }
    if (this.#tokens < burst) this.#refill ??= setTimeout(() => this.#refillOne(), refillMs);
    // Only a caller that waits may keep the process alive.
    if (this.#waiting.size > 0) this.#refill?.ref();
    else this.#refill?.unref();
  }
}
