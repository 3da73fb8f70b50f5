import { isOutage } from "../../kube/backoff.ts";
import { hasCode } from "../../kube/errors.ts";
import { isOperatorFault, StalledError } from "./errors.ts";

const maxQuietConflicts = 3;
const quietOutageMs = 15_000;
const eventIntervalMs = 60_000;

/** `transient` is retried and shows nowhere. The others show on the object, and `operator` also holds back the version. */
export type Blame = "transient" | "stalled" | "object" | "operator";

/** The failures in a row of one object. */
export class FailureStreak {
  #conflicts = 0;
  #outageSince: number | undefined;
  #lastEvent: { about: string; at: number } | undefined;
  /** The last failure that was shown. */
  shown: Blame | undefined;

  /** `safe` is the redacted copy of `error`, which has the code of any outage that it wraps. */
  add(error: unknown, safe: Error, now: number): Blame {
    const isConflict = hasCode(safe, 409);
    this.#conflicts = isConflict ? this.#conflicts + 1 : 0;
    this.#outageSince = isOutage(safe) && !isConflict ? (this.#outageSince ?? now) : undefined;
    if (error instanceof StalledError) return (this.shown = "stalled");
    if (isOperatorFault(error)) return (this.shown = "operator");
    const isBrief = isConflict
      ? this.#conflicts <= maxQuietConflicts
      : now - (this.#outageSince ?? -Infinity) < quietOutageMs;
    return isBrief ? "transient" : (this.shown = "object");
  }

  /** Each new message is a new Event, and an error may have another on every try. */
  isEventDue(about: string, now: number): boolean {
    if (this.#lastEvent?.about === about && now - this.#lastEvent.at < eventIntervalMs) return false;
    this.#lastEvent = { about, at: now };
    return true;
  }
}
