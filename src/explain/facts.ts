import type { ReportedVerdict } from "../api/release-state.ts";
import { inferVerdicts, refreshVerdicts } from "./inference.ts";
import { type Known, readSnapshot } from "./known.ts";
import type { Snapshot } from "./snapshot.ts";

export type Facts = Known & {
  verdicts: ReportedVerdict[];
  /** Operators that the update has not come to yet. Known only where there is no report. */
  queued: string[];
};

/** Verdicts that share a cause. */
export type VerdictGroup = [ReportedVerdict, ...ReportedVerdict[]];

/** On a new cluster, ClusterVersion can be read a moment before ReleaseState can. */
const firstReportMs = 10_000;

/** A snapshot with its verdicts: Keelson's own, or else those that its gates give. */
export function factsOf(snapshot: Snapshot): Facts {
  const known = readSnapshot(snapshot);
  if (known.report) return { ...known, verdicts: refreshVerdicts(known, known.report.verdicts), queued: [] };
  const justBegun = snapshot.takenAt - Date.parse(known.history[0]?.startedTime ?? "") < firstReportMs;
  const reportIsDue = snapshot.origin === "Live" && !known.absence && (known.state ?? justBegun);
  return { ...known, ...(reportIsDue ? { verdicts: [], queued: [] } : inferVerdicts(known)) };
}
