// Which releases the operator has a use for, given the history.
import type { HistoryEntry } from "../../api/cluster-version.ts";
import { isCompleted } from "../../updates/history.ts";

export type Named = { version?: string; image: string };

export function isSameRelease(a: Named | undefined, b: Named | undefined): boolean {
  return a !== undefined && a.image === b?.image && a.version === b.version;
}

export function isAmong(release: Named, others: readonly Named[]): boolean {
  return others.some((other) => isSameRelease(other, release));
}

/** The earlier releases that are needed whole: the one before the newest, and the one that an update started from. */
export function earlierEntries(history: readonly HistoryEntry[]): HistoryEntry[] {
  const completed = history.findIndex(isCompleted);
  return history.filter((_entry, index) => index === 1 || (index > 1 && index === completed));
}

/** The releases whose packed bytes stay in memory, so that they can be written back. There are three at most. */
export function mainEntries(history: readonly HistoryEntry[]): HistoryEntry[] {
  return [...history.slice(0, 1), ...earlierEntries(history)];
}

/**
 * Until an update completes, objects may hold any release since the last completed one. A long history loses entries,
 * so a release is dropped only if the history shows that it is older.
 */
export function isRetained(release: Named, history: readonly HistoryEntry[]): boolean {
  const completed = history.findIndex(isCompleted);
  if (completed === 0) return isAmong(release, mainEntries(history));
  return completed < 0 || history.findIndex((entry) => isSameRelease(entry, release)) <= completed;
}
