import type { ReportedVerdict } from "../api/rollout-report.ts";
import { inferVerdicts, refreshVerdicts } from "./inference.ts";
import { type ParsedSnapshot, parseSnapshot } from "./parse-snapshot.ts";
import type { Snapshot } from "./snapshot.ts";

/** A parsed snapshot with its verdicts: the input of both the diagnosis and the overview. */
export type ClusterFacts = ParsedSnapshot & {
  verdicts: ReportedVerdict[];
  /** Operators that the update has not reached yet. Empty where there is a report. */
  queued: string[];
};

/** Verdicts that share a cause. */
export type VerdictGroup = [ReportedVerdict, ...ReportedVerdict[]];

/** On a new cluster, ReleaseState becomes readable up to this long after ClusterVersion. */
const firstReportMs = 10_000;

/** Takes the verdicts that Keelson has published or, without any, infers them from the objects. */
export function stateToExplain(snapshot: Snapshot): ClusterFacts {
  const parsed = parseSnapshot(snapshot);
  if (parsed.report) return { ...parsed, verdicts: refreshVerdicts(parsed, parsed.report.verdicts), queued: [] };
  const justStarted = snapshot.takenAt - Date.parse(parsed.history[0]?.startedTime ?? "") < firstReportMs;
  const expectsReport = snapshot.origin === "Live" && !parsed.notRunning && (parsed.releaseState ?? justStarted);
  return { ...parsed, ...(expectsReport ? { verdicts: [], queued: [] } : inferVerdicts(parsed)) };
}
