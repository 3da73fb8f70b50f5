import { renameSync } from "node:fs";
import { join } from "node:path";
import { type DiskPlaces, PodDisk } from "./disk.ts";
import { remove, syncFolder } from "./files.ts";

export type Pruning = DiskPlaces & { maxEligible: number; protectedRevisions: readonly number[] };

/** Removes revision folders and tells which. The live and the last known good one stay, whatever was asked. */
export function pruneDisk(pruning: Pruning, signal: AbortSignal): Promise<number[]> {
  const disk = new PodDisk(pruning);
  return disk.locked(signal, () => {
    const live = disk.liveMarks();
    const kept = new Set([...pruning.protectedRevisions, live.revision, live.origin.revision, disk.lastKnownGood()]);
    const doomed = disk.revisions().filter((revision) => revision <= pruning.maxEligible && !kept.has(revision));
    const staging = disk.staging();
    // Moved away first, so that a kill leaves no half of a revision for a fallback to choose.
    for (const revision of doomed) renameSync(disk.revisionDir(revision), join(staging, String(revision)));
    syncFolder(pruning.resourceDir);
    remove(staging);
    return doomed;
  });
}
