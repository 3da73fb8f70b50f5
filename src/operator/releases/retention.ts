// Which stored releases are still needed, given the history.
import type { HistoryEntry } from "../../api/cluster-version.ts";
import { byRelease, isAmong, isCompleted, isSameRelease, type ReleaseName } from "../../updates/history.ts";
import { rollbackTarget, undoneByRollback } from "../../updates/rollback.ts";

/** The earlier releases that are loaded in full: the previous one, and the last completed one. */
export function earlierEntries(entries: readonly HistoryEntry[]): HistoryEntry[] {
  const history = byRelease(entries);
  const completed = history.findIndex(isCompleted);
  return history.filter((_entry, index) => index === 1 || (index > 1 && index === completed));
}

/** The releases, three at most, whose packed bytes stay in memory so that deleted Secrets can be restored. */
export function mainEntries(history: readonly HistoryEntry[]): HistoryEntry[] {
  const [entries, target] = [[...history.slice(0, 1), ...earlierEntries(history)], rollbackTarget(history)];
  return target && !isAmong(target, entries) ? [...entries, target] : entries;
}

/**
 * Until an update completes, an object may be from any release since the last completed one. A long history is pruned,
 * so a release that it does not list is kept.
 */
export function isRetained(release: ReleaseName, entries: readonly HistoryEntry[]): boolean {
  const history = byRelease(entries);
  const completed = history.findIndex(isCompleted);
  if (completed === 0) return isAmong(release, mainEntries(history));
  if (isAmong(release, undoneByRollback(entries))) return true;
  return completed < 0 || history.findIndex((entry) => isSameRelease(entry, release)) <= completed;
}
