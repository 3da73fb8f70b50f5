import { retryDelay } from "./backoff.ts";
import { monotonicNow } from "./clock.ts";
import { hasCode } from "./errors.ts";
import { RetryBudget } from "./retry-budget.ts";

export type QueueFailure = {
  error: unknown;
  /** This key's consecutive failures, and the number of failing keys. */
  failures: number;
  failingKeys: number;
  /** The earliest monotonic time of the next try. */
  retryAt: number;
};

export type QueueOptions = {
  /** Reconciles one key. If it throws, the key is retried with backoff. */
  run: (key: string) => Promise<void>;
  concurrency?: number;
  /** Higher goes first. Keys of one priority go in order of arrival. */
  priority?: (key: string) => number;
  onFailure: (key: string, failure: QueueFailure) => void;
  /** Pass the client's budget if the work makes API requests. */
  budget?: RetryBudget;
};

/** Conflicts and brief outages are routine, so work is reported as failing only after more failures than this. */
export const maxQuietFailures = 2;

/** Node.js fires a timer with a longer delay immediately. */
export const maxTimerMs = 2 ** 31 - 1;

/**
 * A rate-limited work queue, like client-go's. A key never runs concurrently with itself: if it is added while it runs,
 * it runs again afterwards. A 429 or a missing response halves the concurrency, and each success raises it by one. Only
 * keys that have failed wait for the retry budget, because the cause may be one webhook that another key repairs.
 */
export class WorkQueue {
  readonly #options: QueueOptions;
  readonly #maxConcurrency: number;
  readonly #ready = new Map<number, Set<string>>();
  readonly #queued = new Set<string>();
  readonly #running = new Map<string, { since: number; done: Promise<void> }>();
  readonly #timers = new Map<string, { at: number; timer: NodeJS.Timeout }>();
  readonly #failures = new Map<string, number>();
  readonly #budget: RetryBudget;
  /** Retries that are due but wait for the budget, each with its rank. The lowest rank goes first. */
  readonly #dueRetries = new Map<string, number>();
  /** The same keys by rank, oldest first. A key that has since got a lower rank is skipped. */
  readonly #dueByRank = new Map<number, string[]>();
  #cancelRequest: (() => void) | undefined;
  #concurrency: number;
  #pause: NodeJS.Timeout | undefined;
  #dispatchScheduled = false;
  #stopped = false;

  constructor(options: QueueOptions) {
    this.#options = options;
    this.#budget = options.budget ?? new RetryBudget();
    this.#concurrency = this.#maxConcurrency = options.concurrency ?? 1;
  }

  /** How many keys are ready to run and have no worker yet. */
  get depth(): number {
    return this.#queued.size;
  }

  /** The keys now running, each with the `performance.now()` at which it began. */
  running(): { key: string; since: number }[] {
    return [...this.#running].map(([key, { since }]) => ({ key, since }));
  }

  add(key: string): void {
    this.#addRateLimited(key, 0);
  }

  /** Runs `key` after a delay, unless it runs sooner for another reason. Of two delays, the shorter wins. */
  addAfter(key: string, milliseconds: number): void {
    const at = performance.now() + milliseconds;
    if (this.#stopped || (this.#timers.get(key)?.at ?? Infinity) <= at) return;
    this.#clearTimer(key);
    const fire = (): void => {
      this.#timers.delete(key);
      this.#addRateLimited(key, this.#failures.get(key) ?? 0);
    };
    const delay = Math.min(Math.max(0, Math.ceil(milliseconds)), maxTimerMs);
    this.#timers.set(key, { at, timer: setTimeout(fire, delay) });
  }

  /** Starts no more keys, and resolves when the running ones have ended. */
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

  #addRateLimited(key: string, rank: number): void {
    if (this.#stopped || this.#queued.has(key)) return;
    if (!this.#failures.has(key)) return this.#enqueue(key);
    const isFirst = this.#dueRetries.size === 0;
    if ((this.#dueRetries.get(key) ?? Infinity) <= rank) return;
    this.#dueRetries.set(key, rank);
    const ofRank = this.#dueByRank.get(rank) ?? [];
    this.#dueByRank.set(rank, ofRank);
    ofRank.push(key);
    if (isFirst) this.#requestRetry();
  }

  /** On a tie the newest goes first: a key that has only just failed is the most likely to succeed. */
  #takeDueRetry(): string {
    for (;;) {
      const rank = Math.min(...this.#dueByRank.keys());
      const keys = this.#dueByRank.get(rank) ?? [];
      const key = keys.pop() ?? "";
      if (keys.length === 0) this.#dueByRank.delete(rank);
      if (this.#dueRetries.get(key) !== rank) continue;
      this.#dueRetries.delete(key);
      if (this.#dueRetries.size === 0) this.#dueByRank.clear();
      return key;
    }
  }

  /** Asks for one token at a time, so that a queue with thousands of failures gets no more than a single watch does. */
  #requestRetry(): void {
    let granted = false;
    const cancel = this.#budget.request(() => {
      granted = true;
      this.#enqueue(this.#takeDueRetry());
      if (this.#dueRetries.size > 0) this.#requestRetry();
    });
    if (!granted) this.#cancelRequest = cancel;
  }

  #enqueue(key: string): void {
    if (this.#queued.has(key)) return;
    this.#queued.add(key);
    if (!this.#running.has(key)) this.#schedule(key);
  }

  #schedule(key: string): void {
    const priority = this.#options.priority?.(key) ?? 0;
    this.#ready.set(priority, (this.#ready.get(priority) ?? new Set<string>()).add(key));
    if (this.#dispatchScheduled) return;
    // Deferred, so that a burst of events is merged and sorted before any of it runs.
    this.#dispatchScheduled = true;
    setImmediate(() => {
      this.#dispatchScheduled = false;
      this.#dispatch();
    });
  }

  #dispatch(): void {
    while (!this.#stopped && !this.#pause && this.#running.size < this.#concurrency && this.#ready.size > 0) {
      const priority = Math.max(...this.#ready.keys());
      // A priority is listed only while it has keys.
      const keys = this.#ready.get(priority) ?? new Set<string>();
      const [key = ""] = keys;
      keys.delete(key);
      if (keys.size === 0) this.#ready.delete(priority);
      this.#queued.delete(key);
      this.#clearTimer(key);
      this.#running.set(key, { since: performance.now(), done: Promise.resolve().then(() => this.#run(key)) });
    }
  }

  async #run(key: string): Promise<void> {
    try {
      await this.#options.run(key);
      if (this.#failures.delete(key)) this.#budget.succeeded();
      this.#concurrency = Math.min(this.#maxConcurrency, this.#concurrency + 1);
    } catch (error) {
      this.#retry(key, error);
    }
    this.#running.delete(key);
    if (this.#queued.has(key)) this.#schedule(key);
    this.#dispatch();
  }

  #retry(key: string, error: unknown): void {
    if (this.#stopped) return;
    const failures = (this.#failures.get(key) ?? 0) + 1;
    const delay = retryDelay(failures, error);
    this.#failures.set(key, failures);
    if (hasCode(error, 0, 429)) {
      this.#concurrency = Math.ceil(this.#concurrency / 2);
      this.#pause ??= setTimeout(() => this.#resume(), retryDelay(1, error));
    }
    this.addAfter(key, delay);
    const retryAt = monotonicNow() + delay;
    this.#options.onFailure(key, { error, failures, failingKeys: this.#failures.size, retryAt });
  }

  #resume(): void {
    this.#pause = undefined;
    this.#dispatch();
  }
}
