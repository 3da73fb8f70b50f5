import { retryDelay } from "./backoff.ts";
import { hasCode } from "./errors.ts";

export type QueueFailure = { error: unknown; failures: number; retryAt: number };

export type QueueOptions = {
  /** Does the work for one key, from its current state. Throwing asks for another try. */
  run: (key: string) => Promise<void>;
  concurrency?: number;
  /** Higher goes first. Keys of one priority go in order of arrival. */
  priority?: (key: string) => number;
  onFailure: (key: string, failure: QueueFailure) => void;
};

/** Node.js fires a longer timer at once. */
export const longestTimerMs = 2 ** 31 - 1;
const rationMs = 500;

/**
 * Runs keys, each at most once at a time. A key added while it runs is run again afterwards. When the server is busy
 * or away, fewer keys run at once, and the number grows back with each success. When many keys meet server errors,
 * only their retries are rationed: the cause may be one webhook, and another key may be what mends it.
 */
export class WorkQueue {
  readonly #options: QueueOptions;
  readonly #limit: number;
  readonly #waiting = new Map<number, Set<string>>();
  readonly #queued = new Set<string>();
  readonly #running = new Map<string, { since: number; done: Promise<void> }>();
  readonly #timers = new Map<string, { at: number; timer: NodeJS.Timeout }>();
  readonly #failures = new Map<string, number>();
  /** Retries that are due, and wait for the next ration. */
  readonly #held = new Set<string>();
  #ration: NodeJS.Timeout | undefined;
  #window: number;
  #pause: NodeJS.Timeout | undefined;
  #scheduled = false;
  #stopped = false;

  constructor(options: QueueOptions) {
    this.#options = options;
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
    if (this.#stopped || this.#queued.has(key)) return;
    this.#held.delete(key);
    this.#queued.add(key);
    if (!this.#running.has(key)) this.#line(key);
  }

  /** Runs `key` after a delay. Any earlier run of it cancels that, and of two delays the shorter holds. */
  addAfter(key: string, milliseconds: number): void {
    const at = performance.now() + milliseconds;
    if (this.#stopped || (this.#timers.get(key)?.at ?? Infinity) <= at) return;
    this.#clearTimer(key);
    const fire = (): void => {
      this.#timers.delete(key);
      if (this.#ration && this.#failures.has(key) && !this.#queued.has(key)) this.#held.add(key);
      else this.add(key);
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
    clearInterval(this.#ration);
    for (const key of this.#timers.keys()) this.#clearTimer(key);
    await Promise.all([...this.#running.values()].map(({ done }) => done));
  }

  #clearTimer(key: string): void {
    clearTimeout(this.#timers.get(key)?.timer);
    this.#timers.delete(key);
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
      if (this.#failures.delete(key)) this.#release(1);
      this.#window = Math.min(this.#limit, this.#window + 1);
    } catch (error) {
      this.#retry(key, error);
    }
    this.#running.delete(key);
    if (this.#queued.has(key)) this.#line(key);
    this.#dispatch();
  }

  #release(count: number): void {
    for (const key of [...this.#held].slice(0, count)) this.add(key);
  }

  #nextRation(): void {
    this.#release(this.#limit);
    if (this.#held.size > 0 || this.#failures.size > this.#limit) return;
    clearInterval(this.#ration);
    this.#ration = undefined;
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
    if (hasCode(error, 500, 502, 503, 504) && this.#failures.size > this.#limit)
      this.#ration ??= setInterval(() => this.#nextRation(), rationMs);
    this.addAfter(key, delay);
    this.#options.onFailure(key, { error, failures, retryAt: Date.now() + delay });
  }
}
