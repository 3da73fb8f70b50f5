import { retryDelay } from "./backoff.ts";
import { monotonicNow } from "./clock.ts";
import { hasCode } from "./errors.ts";
import { RetryBudget } from "./retry-budget.ts";

export type QueueFailure = {
  error: unknown;
  /** How often this key has failed in a row, and how many keys are failing. */
  failures: number;
  failingKeys: number;
  /** The earliest monotonic time of the next try. */
  retryAt: number;
};

export type QueueOptions = {
  /** Does the work for one key, from its current state. Throwing asks for another try. */
  run: (key: string) => Promise<void>;
  concurrency?: number;
  /** Higher goes first. Keys of one priority go in order of arrival. */
  priority?: (key: string) => number;
  onFailure: (key: string, failure: QueueFailure) => void;
  /** The client's, for work that makes requests of the API server. */
  budget?: RetryBudget;
};

/** Node.js fires a longer timer at once. */
export const longestTimerMs = 2 ** 31 - 1;

/**
 * Runs keys, each at most once at a time. A key added while it runs is run again afterwards. When the server is busy
 * or away, fewer keys run at once, and the number grows back with each success. Only keys that have failed wait for
 * the budget: the cause may be one webhook, and another key may be what mends it.
 */
export class WorkQueue {
  readonly #options: QueueOptions;
  readonly #limit: number;
  readonly #waiting = new Map<number, Set<string>>();
  readonly #queued = new Set<string>();
  readonly #running = new Map<string, { since: number; done: Promise<void> }>();
  readonly #timers = new Map<string, { at: number; timer: NodeJS.Timeout }>();
  readonly #failures = new Map<string, number>();
  readonly #budget: RetryBudget;
  /** Retries that are due, and wait for the budget. The lowest rank goes first. */
  readonly #held = new Map<string, number>();
  #cancelRequest: (() => void) | undefined;
  #window: number;
  #pause: NodeJS.Timeout | undefined;
  #scheduled = false;
  #stopped = false;

  constructor(options: QueueOptions) {
    this.#options = options;
    this.#budget = options.budget ?? new RetryBudget();
    this.#window = this.#limit = options.concurrency ?? 1;
  }

  /** How many keys are ready to run and have no worker yet. */
  get depth(): number {
    return this.#queued.size;
  }

  /** The keys now running, each with the `performance.now()` at which it began. */
  running(): { key: string; since: number }[] {
    return [...this.#running].map(([key, { since }]) => ({ key, since }));
  }

  isRunning(key: string): boolean {
    return this.#running.has(key);
  }

  add(key: string): void {
    this.#admit(key, 0);
  }

  /** Runs `key` after a delay. Any earlier run of it cancels that, and of two delays the shorter holds. */
  addAfter(key: string, milliseconds: number): void {
    const at = performance.now() + milliseconds;
    if (this.#stopped || (this.#timers.get(key)?.at ?? Infinity) <= at) return;
    this.#clearTimer(key);
    const fire = (): void => {
      this.#timers.delete(key);
      this.#admit(key, this.#failures.get(key) ?? 0);
    };
    this.#timers.set(key, {
      at,
      timer: setTimeout(fire, Math.min(Math.max(0, Math.ceil(milliseconds)), longestTimerMs)),
    });
  }

  /** Starts nothing more, and resolves when what is running has ended. */
  async stop(): Promise<void> {
    this.#stopped = true;
    clearTimeout(this.#pause);
    this.#cancelRequest?.();
    for (const key of this.#timers.keys()) this.#clearTimer(key);
    await Promise.all([...this.#running.values()].map(({ done }) => done));
  }

  #clearTimer(key: string): void {
    clearTimeout(this.#timers.get(key)?.timer);
    this.#timers.delete(key);
  }

  #admit(key: string, rank: number): void {
    if (this.#stopped || this.#queued.has(key)) return;
    if (!this.#failures.has(key)) return this.#enqueue(key);
    const isFirst = this.#held.size === 0;
    this.#held.set(key, Math.min(rank, this.#held.get(key) ?? rank));
    if (isFirst) this.#requestRetry();
  }

  /** One request at a time, so that a queue with thousands of failures gets no more turns than a single watch. */
  #requestRetry(): void {
    let granted = false;
    const cancel = this.#budget.request(() => {
      granted = true;
      // Of equals the newest goes first, as a key that has only just failed is the likeliest to succeed.
      let [key, lowest] = ["", Infinity];
      this.#held.forEach((rank, other) => {
        if (rank <= lowest) [key, lowest] = [other, rank];
      });
      this.#held.delete(key);
      this.#enqueue(key);
      if (this.#held.size > 0) this.#requestRetry();
    });
    if (!granted) this.#cancelRequest = cancel;
  }

  #enqueue(key: string): void {
    if (this.#queued.has(key)) return;
    this.#queued.add(key);
    if (!this.#running.has(key)) this.#line(key);
  }

  #line(key: string): void {
    const priority = this.#options.priority?.(key) ?? 0;
    this.#waiting.set(priority, (this.#waiting.get(priority) ?? new Set<string>()).add(key));
    if (this.#scheduled) return;
    // Deferred, so that a burst of events is merged and sorted before any of it runs.
    this.#scheduled = true;
    setImmediate(() => {
      this.#scheduled = false;
      this.#dispatch();
    });
  }

  #dispatch(): void {
    while (!this.#stopped && !this.#pause && this.#running.size < this.#window && this.#waiting.size > 0) {
      const priority = Math.max(...this.#waiting.keys());
      const line = this.#waiting.get(priority);
      const [key] = line ?? [];
      if (key !== undefined) line?.delete(key);
      if (!line?.size) this.#waiting.delete(priority);
      if (key === undefined) continue;
      this.#queued.delete(key);
      this.#clearTimer(key);
      this.#running.set(key, { since: performance.now(), done: Promise.resolve().then(() => this.#run(key)) });
    }
  }

  async #run(key: string): Promise<void> {
    try {
      await this.#options.run(key);
      if (this.#failures.delete(key)) this.#budget.succeeded();
      this.#window = Math.min(this.#limit, this.#window + 1);
    } catch (error) {
      this.#retry(key, error);
    }
    this.#running.delete(key);
    if (this.#queued.has(key)) this.#line(key);
    this.#dispatch();
  }

  #retry(key: string, error: unknown): void {
    if (this.#stopped) return;
    const failures = (this.#failures.get(key) ?? 0) + 1;
    const delay = retryDelay(failures, error);
    this.#failures.set(key, failures);
    if (hasCode(error, 0, 429)) {
      this.#window = Math.ceil(this.#window / 2);
      this.#pause ??= setTimeout(
        () => {
          this.#pause = undefined;
          this.#dispatch();
        },
        retryDelay(1, error),
      );
    }
    this.addAfter(key, delay);
    this.#options.onFailure(key, {
      error,
      failures,
      failingKeys: this.#failures.size,
      retryAt: monotonicNow() + delay,
    });
  }
}
