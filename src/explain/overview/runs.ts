// The rollouts that Keelson has timed, each matched with its entry of the history.
import type { HistoryEntry } from "../../api/cluster-version.ts";
import type { Hold, LevelReport, ReportedVerdict, Timing } from "../../api/rollout-report.ts";
import { isCompleted, isSameRelease } from "../../updates/history.ts";
import { isRollback } from "../../updates/rollback.ts";
import { modeTraits } from "../modes.ts";
import type { ClusterFacts } from "../state.ts";
import { timeOf } from "../time.ts";

export type RunKind = "Install" | "Update" | "Rollback" | "Values";
export type Run = Timing & { kind: RunKind; verdicts?: ReportedVerdict[] };

/** What the newest entry of `history` did. */
export function kindOf(history: HistoryEntry[]): RunKind {
  const [entry, ...older] = history;
  if (isSameRelease(entry, older[0])) return "Values";
  if (!older.some(isCompleted)) return "Install";
  return isRollback(history) ? "Rollback" : "Update";
}

export function currentRun({ report, isRollingOut, history }: ClusterFacts): Run | undefined {
  return report && isRollingOut
    ? { ...report, startedTime: history[0]?.startedTime, kind: kindOf(history) }
    : undefined;
}

/** Newest first. */
export function earlierRuns({ releaseState, history }: ClusterFacts): Run[] {
  return (releaseState?.status.timings ?? []).map((timing) => {
    // A record without `startedTime` is of the last entry that began before its levels.
    const began = timeOf(timing.startedTime) ?? firstStart(timing);
    const index = history.findIndex(
      ({ version, startedTime }) => version === timing.version && Date.parse(startedTime) <= began,
    );
    const byMode = modeTraits[timing.mode].isInstalling ? "Install" : "Update";
    const kind = index < 0 ? byMode : kindOf(history.slice(index));
    return { ...timing, startedTime: timing.startedTime ?? history[index]?.startedTime, kind };
  });
}

export function firstStart({ levels, held = [] }: Timing): number {
  const times = [...levels.map(({ startedAt }) => startedAt), ...held.map(({ from }) => from)];
  return Math.min(...times.map((time) => timeOf(time) ?? Infinity));
}

/** The milliseconds from `start` to `end` in which nothing held the rollout. */
export function workingTime(held: Hold[] | undefined, start: number, end: number): number {
  const overlap = ({ from, until }: Hold): number =>
    Math.max(0, Math.min(end, timeOf(until) ?? end) - Math.max(start, timeOf(from) ?? end));
  return (held ?? []).reduce((left, hold) => left - overlap(hold), end - start);
}

/** The working time of a run level that has finished, and otherwise 0. */
export function levelTime(level: LevelReport | undefined, held: Hold[] | undefined): number {
  return workingTime(held, timeOf(level?.startedAt) ?? NaN, timeOf(level?.finishedAt) ?? NaN) || 0;
}
