import type { Logger } from "./log.ts";

const periodMs = 30_000;
const linesPerPeriod = 10;

/** Logs the first few failures of each half minute, and one summary for the rest. */
export class FailureLog {
  readonly #log: Logger;
  readonly #messages: { one: string; summary: string };
  #period: NodeJS.Timeout | undefined;
  #count = 0;
  #summary: Record<string, unknown> = {};

  constructor(log: Logger, one: string, summary: string) {
    this.#log = log;
    this.#messages = { one, summary };
  }

  /** `failing` is how many objects are failing in all. */
  note(fields: Record<string, unknown>, failing: number): void {
    this.#period ??= setTimeout(() => this.stop(), periodMs).unref();
    const isShown = ++this.#count <= linesPerPeriod;
    this.#log[isShown ? "warn" : "debug"](fields, this.#messages.one);
    this.#summary = { failing, latest: fields };
  }

  /** Ends the period. */
  stop(): void {
    const omitted = this.#count - linesPerPeriod;
    if (omitted > 0) this.#log.warn({ omitted, ...this.#summary }, this.#messages.summary);
    clearTimeout(this.#period);
    [this.#period, this.#count] = [undefined, 0];
  }
}
