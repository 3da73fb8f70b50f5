/** A server has asked for no requests before `retryAt`. */
export class RetryLaterError extends Error {
  readonly retryAt: number;

  constructor(message: string, retryAt: number) {
    super(message);
    this.retryAt = retryAt;
  }
}

/** Remembers which hosts have asked for a wait, for a process that keeps retrying. Other hosts are not held up. */
export class RateLimits {
  readonly #waits = new Map<string, RetryLaterError>();

  /** Until the wait is over, this sends nothing and throws the same error, so that a status that quotes it stays the same. */
  async run<T>(host: string, request: () => Promise<T>): Promise<T> {
    this.#throwIfWaiting(host);
    try {
      return await request();
    } catch (error) {
      if (!(error instanceof RetryLaterError)) throw error;
      // A parallel request may have been refused first.
      this.#throwIfWaiting(host);
      this.#waits.set(host, error);
      throw error;
    }
  }

  #throwIfWaiting(host: string): void {
    const wait = this.#waits.get(host);
    if (wait && Date.now() < wait.retryAt) throw wait;
    this.#waits.delete(host);
  }
}
