// What ReleaseState keeps of each release of the history, so that a rollback can be judged without loading any. Pure.
import type { HistoryEntry } from "../api/cluster-version.ts";
import type { PointOfNoReturn, RollbackRecord } from "../api/release-state.ts";
import { pointsIn } from "../release/format/point-of-no-return.ts";
import type { Release } from "../release/format/release.ts";
import { isSameRelease } from "./history.ts";

const maxRecords = 10;
const maxPoints = 50;

/** The entries with which the cluster moved to another release, newest first. The rest are changes of values. */
export function releaseEntries(history: readonly HistoryEntry[]): HistoryEntry[] {
  return history.filter((entry, index) => !isSameRelease(entry, history[index + 1]));
}

export function isRecordOf(record: RollbackRecord, entry: HistoryEntry): boolean {
  return isSameRelease(record, entry) && record.startedTime === entry.startedTime;
}

/** `state` is `Ahead` only for a release that nothing has been applied of. Otherwise there is no telling how far it got. */
export function recordOf(release: Release, { startedTime }: HistoryEntry, state: "Ahead" | "Unknown"): RollbackRecord {
  const { version, image, manifests, policy } = release;
  const points = pointsIn(manifests).map((point) => ({ ...point, state }));
  return { version, image, startedTime, allowsRollback: policy.allowsRollback, points };
}

/** With `added` first. A release with too many points gets no record, and so counts as having passed them all. */
export function withRecord(
  records: readonly RollbackRecord[],
  added: RollbackRecord,
  history: readonly HistoryEntry[],
): RollbackRecord[] {
  // The newest may be of an acceptance whose write has not been seen yet. Older ones of that kind never were written.
  const kept = records.filter((record, index) => index === 0 || history.some((entry) => isRecordOf(record, entry)));
  return [...(added.points.length > maxPoints ? [] : [added]), ...kept].slice(0, maxRecords);
}

/** The records once the manifest with this ID may have been written. */
export function withPassed(records: readonly RollbackRecord[], image: string, id: string): RollbackRecord[] {
  const pass = (point: PointOfNoReturn): PointOfNoReturn => (point.id === id ? { ...point, state: "Passed" } : point);
  return records.map((record) => (record.image === image ? { ...record, points: record.points.map(pass) } : record));
}
