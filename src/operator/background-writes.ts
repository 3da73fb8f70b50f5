import { messageOf } from "../api/text.ts";
import { isOutage } from "../kube/backoff.ts";
import type { Logger } from "../kube/log.ts";
import { WorkQueue } from "../kube/queue.ts";
import type { RetryBudget } from "../kube/retry-budget.ts";
import type { NewProblem } from "./status/problems.ts";

type Parts = {
  log: Logger;
  budget: RetryBudget;
  run: (key: string) => Promise<void>;
  /** Called after each success, and when a failure becomes a problem. */
  onChange: () => void;
};

/** A deletion is undone only after this long, so that whoever deletes an object in order to create it anew comes first. */
export const restoreDelayMs = 2_000;
const refusalGraceMs = 5_000;
const outageGraceMs = 30_000;

/** Writes what the operator needs after a restart, and reports a write that keeps failing. A key names what is written. */
export class BackgroundWrites {
  readonly #queue: WorkQueue;
  readonly #failing = new Map<string, { since: number; message?: string }>();
  /** For each key, whether it has succeeded or been reported yet. */
  readonly #known = new Map<string, boolean>();

  constructor({ log, budget, run, onChange }: Parts) {
    this.#queue = new WorkQueue({
      budget,
      run: async (key) => {
        await run(key);
        this.#failing.delete(key);
        this.#known.set(key, true);
        onChange();
      },
      onFailure: (key, { error }) => {
        log.warn({ what: key, error: messageOf(error) }, "cannot write what is needed after a restart; retrying");
        const failure = this.#failing.get(key) ?? { since: performance.now() };
        this.#failing.set(key, failure);
        const graceMs = isOutage(error) ? outageGraceMs : refusalGraceMs;
        // The first words are kept, since the server's may differ with each try.
        if (failure.message || performance.now() - failure.since < graceMs) return;
        failure.message = `${key} cannot be written: ${messageOf(error)}`;
        this.#known.set(key, true);
        onChange();
      },
    });
  }

  get problems(): NewProblem[] {
    return [...this.#failing.values()].flatMap(({ message }) =>
      message ? { reason: "StoreNotWritable", message } : [],
    );
  }

  /** False until the first outcome of every key is known. */
  get isChecked(): boolean {
    return [...this.#known.values()].every(Boolean);
  }

  add(key: string, delayMs = 0): void {
    if (!this.#known.has(key)) this.#known.set(key, false);
    if (delayMs > 0) this.#queue.addAfter(key, delayMs);
    else this.#queue.add(key);
  }

  /** Lets a write that has begun end. */
  stop(): Promise<void> {
    return this.#queue.stop();
  }
}
