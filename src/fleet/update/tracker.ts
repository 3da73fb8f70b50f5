// What one reading cannot tell: how long a wait or an outage has lasted, and that a request has gone. No I/O.
import { duration, minutes } from "../../explain/time.ts";
import { failureTracker } from "../../updates/client/final-failures.ts";
import { type Goal, isGoal } from "./goal.ts";
import { isHeld, type Phase, type Reading, type Standing, standingOf } from "./standing.ts";

/** `maxWaitMs` is for a cluster that is held, once nothing else is left to do. */
export type Limits = { soakMs: number; timeoutMs: number; maxWaitMs: number };

/** An update may restart the API server. One that has never answered gets as long as `keelson update` gives it. */
const outageMs = { afterAnswer: minutes(5), fromStart: 30_000 };
const withoutRequest: Phase[] = ["Ready", "Waiting", "Blocked", "Ineligible"];

/** Every `at` is in milliseconds, on one monotonic clock. */
export class ClusterTracker {
  readonly #finalFailures = failureTracker();
  readonly #limits: Limits;
  #seen: Standing = { phase: "Unreachable", detail: "it has not been read" };
  #seenAt: number | undefined;
  #waitingSince = 0;
  /** Since when the update has been waiting for nothing but held clusters, such as this one. */
  #awaitedSince: number | undefined;
  #outage: { since: number; at: number; message: string } | undefined;
  #hadRequest = false;
  #failure: string | undefined;

  constructor(limits: Limits) {
    this.#limits = limits;
  }

  saw(reading: Reading, goal: Goal, at: number): void {
    let next = standingOf(reading, goal, this.#limits.soakMs, this.#hadRequest);
    const [final] = this.#finalFailures(reading.clusterVersion, reading.state, at);
    if (final && next.phase === "Updating") next = { phase: "Failed", detail: final.message };
    const wasPassedOver =
      next.phase === "Skipped" && !reading.clusterVersion.status.history?.some((entry) => isGoal(goal, entry));
    if (this.#hadRequest && (withoutRequest.includes(next.phase) || wasPassedOver))
      next = { phase: "Failed", detail: "its request was withdrawn or replaced by someone else" };
    if (next.phase === "Updating") this.#hadRequest = true;
    if (next.phase !== this.#seen.phase || next.spentMs !== this.#seen.spentMs) this.#waitingSince = at;
    if (!isHeld(next)) this.#awaitedSince = undefined;
    [this.#seen, this.#seenAt, this.#outage] = [next, at, undefined];
  }

  asked(image: string, at: number): void {
    this.#seen = { phase: "Updating", detail: `requested ${image}`, spentMs: "Unknown" };
    [this.#seenAt, this.#waitingSince, this.#hadRequest] = [at, at, true];
  }

  awaited(at: number): void {
    this.#awaitedSince ??= at;
  }

  missed(message: string, at: number): void {
    this.#outage = { since: this.#outage?.since ?? at, at, message };
  }

  /** The request could not be written. This run does not try again. */
  gaveUp(message: string): void {
    this.#failure = `the request failed: ${message}`;
  }

  get standing(): Standing {
    const { timeoutMs, maxWaitMs } = this.#limits;
    const [seen, outage] = [this.#seen, this.#outage];
    if (this.#failure && !this.#hadRequest) return { phase: "Failed", detail: this.#failure };
    if (outage && seen.phase !== "Failed" && seen.phase !== "Skipped") {
      const limit = Math.min(timeoutMs, this.#seenAt === undefined ? outageMs.fromStart : outageMs.afterAnswer);
      if (outage.at - outage.since < limit) return { phase: "Unreachable", detail: outage.message, inDoubt: true };
      const detail = `it could not be read for ${duration(limit)}: ${outage.message}`;
      return { phase: this.#hadRequest ? "Failed" : "Ineligible", detail };
    }
    const since = (start = Infinity): number => (this.#seenAt ?? 0) - start;
    const [spentMs, limit] = isHeld(seen)
      ? [since(this.#awaitedSince), maxWaitMs]
      : [seen.spentMs === "Unknown" ? since(this.#waitingSince) : (seen.spentMs ?? 0), timeoutMs];
    if (spentMs <= limit) return seen;
    const detail = `it timed out after ${duration(limit)}: ${seen.detail}`;
    return { phase: withoutRequest.includes(seen.phase) ? "Ineligible" : "Failed", detail };
  }

  /** Whether it had the request when it was last read, so that it goes on by itself. */
  get isUpdating(): boolean {
    return this.#seen.phase === "Updating";
  }
}
