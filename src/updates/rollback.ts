// Which release a rollback returns to. The history alone decides, so every client agrees, and a kill changes nothing.
import type { HistoryEntry } from "../api/cluster-version.ts";
import { parseVersion } from "../api/versions.ts";
import { byRelease, isCompleted, isSameRelease, type ReleaseName } from "./history.ts";

/**
 * From an unfinished update, the last completed release. From a completed release, the newest completed one with a
 * lower version. There is none during an install, or while a rollback is under way.
 */
export function rollbackTarget(history: readonly HistoryEntry[]): HistoryEntry | undefined {
  const [head, ...older] = byRelease(history);
  if (!isCompleted(head)) {
    // The release that last completed may be under way again, after a rollback from it was given up.
    const completed = older.find(isCompleted);
    return isRollback(history) || isSameRelease(completed, head) ? undefined : completed;
  }
  const current = parseVersion(head?.version);
  return current && older.find((entry) => isCompleted(entry) && parseVersion(entry.version)?.compare(current) === -1);
}

/** Whether the newest release of the history was reached by a rollback, which may have completed since. */
export function isRollback(history: readonly HistoryEntry[]): boolean {
  const [head, ...older] = byRelease(history);
  return older.length > 0 && isSameRelease(head, rollbackTarget(older));
}

/** The release that the cluster left, if a rollback brought it to the newest one. */
export function rolledBackFrom(history: readonly HistoryEntry[]): HistoryEntry | undefined {
  return isRollback(history) ? byRelease(history)[1] : undefined;
}

/** While a rollback is under way, the releases that it undoes, newest first. Otherwise there are none. */
export function undoneByRollback(history: readonly HistoryEntry[]): HistoryEntry[] {
  const [head, ...older] = byRelease(history);
  if (isCompleted(head) || !isRollback(history)) return [];
  const target = older.findIndex((entry) => isCompleted(entry) && isSameRelease(entry, head));
  return older.slice(0, target).filter((entry) => !isSameRelease(entry, head));
}

/** What a rollout of `target` would undo. Nothing, unless it is a rollback. */
export function undoneBy(target: ReleaseName, history: readonly HistoryEntry[]): HistoryEntry[] {
  if (isSameRelease(history[0], target)) return undoneByRollback(history);
  const entry = rollbackTarget(history);
  return entry && isSameRelease(entry, target) ? undoneByRollback([{ ...entry, state: "Partial" }, ...history]) : [];
}
