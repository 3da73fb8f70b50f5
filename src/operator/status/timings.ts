// The record of where the time of each install and update went. Pure.
import type { HistoryEntry } from "../../api/cluster-version.ts";
import type { ReleaseStateStatus } from "../../api/release-state.ts";
import type { Hold, RolloutReport, Timing } from "../../api/rollout-report.ts";
import { suspendedReason } from "../../api/suspensions.ts";
import { isCompleted, isSameRelease } from "../../updates/history.ts";

type Saved = Pick<ReleaseStateStatus, "rollout" | "timings">;

const maxTimings = 5;
const maxHolds = 20;

const lengthOf = ({ from, until = from }: Hold): number => Date.parse(until) - Date.parse(from);
const ended = (held: Hold[] | undefined, now: number): Hold[] | undefined =>
  held?.map((hold) => ({ until: new Date(now).toISOString(), ...hold }));

/** A suspension holds a rollout only once nothing else is waited for. */
function isSuspended({ verdicts }: RolloutReport): boolean {
  const others = verdicts.filter(({ reason }) => reason !== suspendedReason);
  return others.length < verdicts.length && others.every(({ holds }) => holds === "Nothing");
}

/** Carries over the holds of the report before, and starts or ends one. */
export function withHolds(report: RolloutReport, before: RolloutReport | undefined, now: number): RolloutReport {
  if (report.mode === "Reconciling") return report;
  const held = isSameRelease(report, before) ? before?.held : undefined;
  const suspended = (!report.paused && isSuspended(report)) || undefined;
  const last = held?.at(-1);
  // A report is written a moment after the run level that ends a hold has started.
  const starts = report.levels.map(({ startedAt }) => Date.parse(startedAt ?? ""));
  const resumedAt = Math.min(now, ...starts.filter((start) => start > Date.parse(last?.from ?? "")));
  if (!report.paused && !suspended) return { ...report, held: ended(held, resumedAt) };
  if (last && !last.until && last.suspended === suspended) return { ...report, held };
  const earlier = ended(held, resumedAt) ?? [];
  const longest = earlier.toSorted((a, b) => lengthOf(b) - lengthOf(a)).slice(0, maxHolds - 1);
  const kept = earlier.filter((hold) => longest.includes(hold));
  return { ...report, held: [...kept, { from: new Date(now).toISOString(), suspended }] };
}

/** If a kill makes a rollout end twice, it is recorded once. */
function withTiming(timings: Timing[] | undefined, timing: Timing): Timing[] {
  const { version, mode, levels, held, startedTime, abandonedAt } = timing;
  const others = (timings ?? []).filter((other) => other.version !== version || other.startedTime !== startedTime);
  const times = levels.map(({ components: _components, ...level }) => level);
  return [{ version, mode, levels: times, held, startedTime, abandonedAt }, ...others].slice(0, maxTimings);
}

/** The timings once the rollout of `entry` has completed. */
export function withCompleted(
  saved: Saved,
  report: RolloutReport,
  entry: HistoryEntry | undefined,
  now: number,
): Timing[] {
  const held = ended(withHolds(report, saved.rollout, now).held, now);
  return withTiming(saved.timings, { ...report, held, startedTime: entry?.startedTime });
}

/** The timings once a new history entry follows `entry`. */
export function withAbandoned(
  { rollout, timings }: Saved,
  entry: HistoryEntry | undefined,
  now: number,
): Saved["timings"] {
  if (!rollout || rollout.mode === "Reconciling" || isCompleted(entry) || !isSameRelease(rollout, entry))
    return timings;
  const abandonedAt = new Date(now).toISOString();
  return withTiming(timings, {
    ...rollout,
    held: ended(rollout.held, now),
    startedTime: entry?.startedTime,
    abandonedAt,
  });
}
