import type { HistoryEntry } from "../api/cluster-version.ts";
import { timestamp } from "../api/conditions.ts";
import type { Mode } from "../api/rollout-report.ts";
import { minorOf } from "../api/versions.ts";

type AcceptedTarget = { version: string; image: string; verified: boolean; acceptedRisks?: string };

const maxEntries = 100;
const newestKept = 5;
/** Just over 1, so that no two entries tie. */
const agePenalty = 1.01;

export type ReleaseName = { version?: string; image: string };

export function isSameRelease(a: ReleaseName | undefined, b: ReleaseName | undefined): boolean {
  return a !== undefined && a.image === b?.image && a.version === b.version;
}

/** A change of values adds an entry for the same release, in a later second. */
export function isSameEntry(a: HistoryEntry | undefined, b: HistoryEntry | undefined): boolean {
  return isSameRelease(a, b) && a?.startedTime === b?.startedTime;
}

export function isAmong(release: ReleaseName, others: readonly ReleaseName[]): boolean {
  return others.some((other) => isSameRelease(other, release));
}

export function isCompleted(entry: HistoryEntry | undefined): boolean {
  return entry?.state === "Completed";
}

export function modeOf(history: readonly HistoryEntry[]): Mode {
  return isCompleted(history[0]) ? "Reconciling" : history.some(isCompleted) ? "Updating" : "Installing";
}

/** The entries whose objects a cluster may hold: those from the last completed one on. */
export function sinceCompleted(history: readonly HistoryEntry[]): HistoryEntry[] {
  const completed = history.findIndex(isCompleted);
  return history.slice(0, completed < 0 ? undefined : completed + 1);
}

/** Where the newest entry's rollout began. New values start an unfinished one again, with an entry of their own. */
export function firstEntryOfRollout(history: readonly HistoryEntry[]): HistoryEntry | undefined {
  const [head, ...older] = history;
  const end = older.findIndex((entry) => isCompleted(entry) || !isSameRelease(entry, head));
  return history[end] ?? head;
}

/** Identifies the newest entry, even among others for the same release. */
export function rolloutIdOf(history: readonly HistoryEntry[]): string {
  return `${history[0]?.version} ${history[0]?.startedTime} ${history.length}`;
}

/** The history once `target` has been accepted. Accepting the newest entry again adds nothing. */
export function recordTarget(history: readonly HistoryEntry[], target: AcceptedTarget, now: number): HistoryEntry[] {
  const { version, image, verified, acceptedRisks } = target;
  const [head, ...older] = history;
  // An entry may have been written before its release was loaded, with no version yet.
  if (head?.image === image && (!head.version || head.version === version)) {
    const risks = head.acceptedRisks || acceptedRisks;
    const updated = { ...head, version, verified: head.verified || verified, ...(risks && { acceptedRisks: risks }) };
    return [updated, ...older];
  }
  return withEntry(history, target, now);
}

function withEntry([head, ...older]: readonly HistoryEntry[], target: AcceptedTarget, now: number): HistoryEntry[] {
  const { version, image, verified, acceptedRisks } = target;
  const time = timestamp(now);
  const entry = { state: "Partial", startedTime: time, completionTime: null, version, image, verified };
  const ended = head ? [{ ...head, completionTime: head.completionTime ?? time }] : [];
  return prune([{ ...entry, ...(acceptedRisks && { acceptedRisks }) }, ...ended, ...older]);
}

/** The history once the accepted release has been given other values. A new entry makes that a rollout like any update. */
export function recordValuesChange(history: readonly HistoryEntry[], now: number): HistoryEntry[] {
  const { version = "", image = "", verified = false } = history[0] ?? {};
  return withEntry(history, { version, image, verified }, now);
}

/** Whether the rollout under way changes only values: its release is the one that last completed. */
export function isValuesChange(history: readonly HistoryEntry[]): boolean {
  return modeOf(history) === "Updating" && isCompleted(byRelease(history)[0]);
}

/** Without the entries for changes of values. Of consecutive entries for one release, a completed one is preferred. */
export function byRelease(history: readonly HistoryEntry[]): HistoryEntry[] {
  const entries: HistoryEntry[] = [];
  for (const entry of history) {
    const newer = entries.at(-1);
    if (!isSameRelease(entry, newer)) entries.push(entry);
    else if (isCompleted(entry) && !isCompleted(newer)) entries.splice(-1, 1, entry);
  }
  return entries;
}

/** The history once its newest entry has completed. */
export function recordCompletion(history: readonly HistoryEntry[], now: number): HistoryEntry[] {
  return history.map((entry, index) =>
    index > 0 || isCompleted(entry) ? entry : { ...entry, state: "Completed", completionTime: timestamp(now) },
  );
}

function prune(history: HistoryEntry[]): HistoryEntry[] {
  if (history.length <= maxEntries) return history;
  const ranks = history.map((entry, index) => weightOf(entry, index, history) - agePenalty * index);
  return prune(history.toSpliced(ranks.indexOf(Math.min(...ranks)), 1));
}

function weightOf(entry: HistoryEntry, index: number, history: HistoryEntry[]): number {
  if (index < newestKept || index === history.length - 1 || index === history.findIndex(isCompleted)) return 1000;
  // A change of values goes first, unless it is what completed its release.
  const before = history[index + 1];
  if (isSameRelease(entry, before) && (isCompleted(before) || !isCompleted(entry))) return -1000;
  const newer = history.slice(0, index).findLast(isCompleted);
  const older = history.slice(index + 1).find(isCompleted);
  if (isCompleted(entry)) {
    const minor = minorOf(entry.version);
    return minorOf(newer?.version) === minor && minorOf(older?.version) === minor ? 0 : 30;
  }
  if (!newer || !older || newer.version === older.version) return 0;
  return minorOf(newer.version) === minorOf(older.version) ? -20 : 20;
}
