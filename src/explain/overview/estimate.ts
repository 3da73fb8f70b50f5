import type { LevelReport, ReportedVerdict, Timing } from "../../api/rollout-report.ts";
import { isFailing } from "../../rollout/readiness/verdict.ts";
import { isCompleted } from "../../updates/history.ts";
import type { ClusterFacts } from "../state.ts";
import { timeOf } from "../time.ts";
import { earlierRuns, kindOf, levelTime, workingTime } from "./runs.ts";

/** A run level that takes twice as long as before, plus this, makes the earlier update useless as a guide. */
const overrunMs = 30_000;

/** Seconds until the update ends, estimated from this cluster's earlier ones. `undefined` if that is not possible. */
export function secondsLeft(cluster: ClusterFacts): number | undefined {
  const { isUpdating, report, history, verdicts, notRunning, snapshot } = cluster;
  const now = snapshot.takenAt;
  // A need has a deadline when no later manifest of the release meets it.
  const isStuck = (verdict: ReportedVerdict): boolean =>
    isFailing(verdict, now) || Boolean(verdict.need && verdict.failsAt);
  const stopped = notRunning || report?.paused || report?.held?.some(({ until }) => !until) || verdicts.some(isStuck);
  if (!isUpdating || stopped) return undefined;
  // Updates, rollbacks and changes of values do different work, so none is a guide to another.
  const earlier = earlierRuns(cluster).filter(({ kind, abandonedAt }) => kind === kindOf(history) && !abandonedAt);
  const guesses = report && earlier.length > 0 ? earlier.map((run) => byLevels(report, run, now)) : byHistory(cluster);
  const sorted = guesses.filter((guess) => guess >= 0).toSorted((a, b) => a - b);
  const median = sorted[Math.floor(sorted.length / 2)];
  return median === undefined ? undefined : Math.ceil(median / 1000);
}

const between = (from: string | undefined, to: string | null | undefined): number =>
  (timeOf(to) ?? NaN) - (timeOf(from) ?? NaN);

/** A run level can occur twice in a release, so levels are matched by name and then by position. */
function byLevels({ levels, held }: Timing, earlier: Timing, now: number): number {
  const withSameName = (list: LevelReport[], of: LevelReport): LevelReport[] =>
    list.filter(({ runLevel }) => runLevel === of.runLevel);
  const left = levels
    .filter(({ finishedAt }) => !finishedAt)
    .map((level) => {
      const before = withSameName(earlier.levels, level)[withSameName(levels, level).indexOf(level)];
      const took = levelTime(before, earlier.held);
      const spent = workingTime(held, timeOf(level.startedAt) ?? now, now);
      return spent > 2 * took + overrunMs ? NaN : Math.max(0, took - spent);
    });
  return left.reduce((sum, milliseconds) => sum + milliseconds, 0);
}

function byHistory({ history, report, snapshot }: ClusterFacts): number[] {
  const spent = workingTime(report?.held, timeOf(history[0]?.startedTime) ?? NaN, snapshot.takenAt);
  return history
    .filter((entry, index) => index > 0 && isCompleted(entry) && kindOf(history.slice(index)) === kindOf(history))
    .slice(0, 5)
    .map(({ startedTime, completionTime }) => between(startedTime, completionTime) - spent);
}
