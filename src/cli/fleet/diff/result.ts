// What is kept of each cluster's report, and what they add up to.
import { groupBy } from "../../../api/group-by.ts";
import { type ChangeCounts, countChanges } from "../../diff/counts.ts";
import { pointText } from "../../diff/points.ts";
import type { Report } from "../../diff/report.ts";
import { firstOf } from "../../diff/text.ts";

/** `PartlyChecked`: nothing that was checked blocks it. `Unknown`: the preview failed, or the signature may block it. */
export type Verdict = "Clear" | "PartlyChecked" | "Skipped" | "Blocked" | "Unknown" | "Unreachable" | "NotInstalled";
export type Blocker = {
  reason: Report["blockers"][number]["reason"] | "NotOffered" | "NotReady" | "NotRecommended";
  message: string;
};

export type DiffRow = {
  name: string;
  verdict: Verdict;
  /** The release that the cluster has accepted. */
  version?: string;
  to?: Report["to"];
  /** Absent if no object was compared. */
  changes?: ChangeCounts;
  blockers: Blocker[];
  /** The names that `--waive` takes, to clear the preconditions among the blockers. */
  waivable: string[];
  warnings: string[];
  unchecked: string[];
  /** The `keelson diff` that shows the whole report. */
  command?: string;
};

export type Group = { message: string; clusters: string[] };

/** What `keelson fleet diff -o json` prints. In each list of groups, the largest is first. */
export type FleetDiff = { format: 1; clusters: DiffRow[]; blockers: Group[]; warnings: Group[]; unchecked: Group[] };

/** Of warnings, and of what was not checked. Every blocker is kept. */
const maxNotes = 10;

export function emptyRow(name: string, verdict: Verdict, unchecked: string[] = []): DiffRow {
  return { name, verdict, blockers: [], waivable: [], warnings: [], unchecked };
}

/** `ofRequest` are the blockers of the request for this release, which the report does not know of. */
export function rowOf(name: string, report: Report, ofRequest: Blocker[]): DiffRow {
  const { to, signature, waivable, warnings, pointsOfNoReturn } = report;
  const blockers = [...ofRequest, ...report.blockers.map(({ reason, message }) => ({ reason, message }))];
  const isUndecided = signature.state === "Unknown";
  const unchecked = [...(isUndecided ? [`the signature: ${signature.message}`] : []), ...report.unchecked];
  const unblocked = isUndecided ? "Unknown" : unchecked.length > 0 ? "PartlyChecked" : "Clear";
  const points = pointsOfNoReturn.map((point) => `Point of no return: ${pointText({ ...point, runLevel: undefined })}`);
  return {
    name,
    verdict: blockers.length > 0 ? "Blocked" : unblocked,
    to,
    changes: blockers.some(({ reason }) => reason === "Values") ? undefined : countChanges(report),
    blockers,
    waivable,
    warnings: firstOf([...(report.isRollback ? ["This is a rollback"] : []), ...points, ...warnings], maxNotes),
    unchecked: firstOf(unchecked, maxNotes),
  };
}

function grouped(rows: DiffRow[], messagesOf: (row: DiffRow) => string[]): Group[] {
  const all = rows.flatMap((row) => [...new Set(messagesOf(row))].map((message) => ({ message, name: row.name })));
  return groupBy(all, ({ message }) => message)
    .map((group) => ({ message: group[0].message, clusters: group.map(({ name }) => name) }))
    .toSorted((a, b) => b.clusters.length - a.clusters.length);
}

export function fleetDiffOf(clusters: DiffRow[]): FleetDiff {
  return {
    format: 1,
    clusters,
    blockers: grouped(clusters, ({ blockers }) => blockers.map(({ message }) => message)),
    warnings: grouped(clusters, ({ warnings }) => warnings),
    unchecked: grouped(clusters, ({ unchecked }) => unchecked),
  };
}

/** As for `keelson diff`, a blocker is an answer even if something else is unknown. */
export function exitCodeOf(rows: DiffRow[]): number {
  if (rows.some(({ verdict }) => verdict === "Blocked")) return 1;
  return rows.every(({ verdict }) => ["Clear", "PartlyChecked", "Skipped"].includes(verdict)) ? 0 : 2;
}
