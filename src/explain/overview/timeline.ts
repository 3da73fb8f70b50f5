import { objectKey } from "../../api/object.ts";
import type { Mode } from "../../api/rollout-report.ts";
import type { ClusterFacts } from "../state.ts";
import { timeOf } from "../time.ts";
import { currentRun, earlierRuns, firstStart, type Run, type RunKind, workingTime } from "./runs.ts";

/** A run level's place in time, in milliseconds from the start. */
type Span = {
  runLevel?: string;
  start: number;
  end: number;
  /** Its length without the time in which the rollout was held. */
  working: number;
  finished: boolean;
  /** Whether it is on the critical path. */
  critical: boolean;
  /** The object that was waited for longest. */
  waitedFor?: string;
};

/** A time in which a pause or a suspension held the rollout. */
type HeldSpan = Pick<Span, "start" | "end" | "finished"> & { by: "Pause" | "Suspension" };

export type Timeline = {
  version: string;
  mode: Mode;
  kind: RunKind;
  /** That of its history entry. */
  startedTime?: string;
  /** Whether another request replaced it before it completed. */
  abandoned: boolean;
  milliseconds: number;
  /** The part of `milliseconds` that is in `held`. */
  heldMilliseconds: number;
  spans: Span[];
  held: HeldSpan[];
};

/** The install or update under way, then the earlier ones. */
export function timelinesOf(cluster: ClusterFacts): Timeline[] {
  const current = currentRun(cluster);
  // A rollout is recorded a moment before its history entry is completed.
  const isCurrent = (run: Run): boolean => run.version === current?.version && run.startedTime === current.startedTime;
  return [current ?? [], earlierRuns(cluster).filter((run) => !isCurrent(run))]
    .flat()
    .map((run) => timelineOf(run, timeOf(run.abandonedAt) ?? cluster.snapshot.takenAt))
    .filter(({ spans, held }) => spans.length + held.length > 0);
}

function timelineOf(run: Run, now: number): Timeline {
  const { version, mode, kind, startedTime, levels, verdicts = [] } = run;
  const origin = firstStart(run);
  const place = (from: string | undefined, until: string | undefined): Omit<HeldSpan, "by">[] => {
    const [start, end] = [timeOf(from), timeOf(until)];
    if (start === undefined) return [];
    return [{ start: start - origin, end: Math.max(start, end ?? now) - origin, finished: end !== undefined }];
  };
  const held = (run.held ?? []).flatMap(({ from, until, suspended }) =>
    place(from, until).map((times): HeldSpan => ({ ...times, by: suspended ? "Suspension" : "Pause" })),
  );
  const spans = levels.flatMap(({ runLevel, startedAt, finishedAt, longestWait }) =>
    place(startedAt, finishedAt).map((times): Span => {
      const [awaited] = verdicts
        .filter((verdict) => !times.finished && verdict.runLevel === runLevel)
        .toSorted((a, b) => a.since.localeCompare(b.since));
      const waitedFor = awaited ? objectKey(awaited.object) : longestWait?.object;
      const working = workingTime(run.held, origin + times.start, origin + times.end);
      return { runLevel, ...times, working, critical: false, waitedFor };
    }),
  );
  // The critical path starts at the span that ends last, and goes back to the last one to end before each began.
  for (let candidates = spans; candidates.length > 0;) {
    const latest = candidates.reduce((best, span) => (span.end >= best.end ? span : best));
    latest.critical = true;
    candidates = candidates.filter((span) => span !== latest && span.end <= latest.start);
  }
  const milliseconds = Math.max(0, ...[...spans, ...held].map(({ end }) => end));
  const heldMilliseconds = held.reduce((sum, { start, end }) => sum + end - start, 0);
  const abandoned = run.abandonedAt !== undefined;
  return { version, mode, kind, startedTime, abandoned, milliseconds, heldMilliseconds, spans, held };
}
