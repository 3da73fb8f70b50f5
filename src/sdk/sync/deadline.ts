/** How long a sync has to end after its signal has aborted, before it counts as stuck. */
const maxGraceMs = 1_000;

export function stuckAfterMs(deadlineMs: number): number {
  return deadlineMs + Math.min(maxGraceMs, deadlineMs);
}

export function deadlineMessage(deadlineMs: number): string {
  return `sync has not ended within its deadline of ${deadlineMs / 1000} s`;
}

/** The deadline of one sync. */
export class SyncDeadline {
  readonly #stop: AbortSignal;
  readonly #deadline = new AbortController();
  #signal: AbortSignal | undefined;
  #timer: NodeJS.Timeout;

  constructor(deadlineMs: number, stop: AbortSignal, onStuck: () => void) {
    this.#stop = stop;
    this.#timer = setTimeout(() => {
      this.#timer = setTimeout(onStuck, stuckAfterMs(deadlineMs) - deadlineMs).unref();
      this.#deadline.abort(new DOMException(deadlineMessage(deadlineMs), "TimeoutError"));
    }, deadlineMs).unref();
  }

  /**
   * Aborts at the deadline, and when the operator stops, even after the sync has ended. `AbortSignal.any` does that with
   * no listener. It is made on first use, since Node.js 20 keeps a few bytes for each.
   */
  get signal(): AbortSignal {
    return (this.#signal ??= AbortSignal.any([this.#stop, this.#deadline.signal]));
  }

  /** A sync that took the signal may have returned early because of it. One that did not has done its work. */
  throwIfCutShort(): void {
    if (this.#signal) this.#deadline.signal.throwIfAborted();
  }

  end(): void {
    clearTimeout(this.#timer);
  }
}
