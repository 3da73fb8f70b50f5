import type { TimeConverter } from "../clock.ts";
import type { NodeStatus } from "./schemas.ts";

export type Failure = {
  reason: "InstallerFailed" | "OperandFailed" | "OperandFailedFallback";
  errors: string[];
  /** The try that failed. It is ahead of the counters when they were lost with the config resource. */
  attempt: number;
};

const minute = 60_000;

/** The entry after a try of its target has failed. The counters start again for each revision. */
export function withFailure(
  entry: NodeStatus,
  { reason, errors, attempt }: Failure,
  lastFailedTime: string,
): NodeStatus {
  const again = entry.lastFailedRevision === entry.targetRevision;
  const [failures = 0, fallbacks = 0] = again ? [entry.lastFailedCount, entry.lastFallbackCount] : [];
  const fellBack = reason === "OperandFailedFallback";
  return {
    ...entry,
    lastFailedRevision: entry.targetRevision,
    lastFailedTime,
    lastFailedReason: reason,
    lastFailedRevisionErrors: errors,
    lastFailedCount: fellBack ? failures : attempt + 1 - fallbacks,
    lastFallbackCount: fellBack ? attempt + 1 - failures : fallbacks,
  };
}

/** When the target may be tried again. These are upstream's delays, long because each try restarts the operand. */
export function retryTime(entry: NodeStatus, clock: TimeConverter): number {
  if (entry.lastFailedRevision !== entry.targetRevision || !entry.lastFailedTime) return 0;
  const delay =
    entry.lastFailedReason === "OperandFailedFallback"
      ? Math.min(10 * minute * 2 ** (entry.lastFallbackCount ?? 0), 120 * minute)
      : Math.min(10_000 * 1.5 ** (entry.lastFailedCount ?? 0), 10 * minute);
  return clock.toMonotonic(Date.parse(entry.lastFailedTime)) + delay;
}
