import type { HistoryEntry } from "../api/cluster-version.ts";
import type { StoredRelease } from "../api/release-state.ts";
import type { Manifest, Release } from "../release/format/release.ts";
import { isSameRelease, type ReleaseName, sinceCompleted } from "./history.ts";

type Sources = {
  history: readonly HistoryEntry[];
  stored: readonly StoredRelease[];
  read: (stored: StoredRelease) => Promise<Release | undefined>;
};

/** The manifests of each stored release that a rollout of `target` replaces, oldest first. Only one is in memory at a time. */
export async function* earlierReleases(
  target: ReleaseName | undefined,
  { history, stored, read }: Sources,
): AsyncGenerator<Manifest[]> {
  for (const entry of sinceCompleted(history).toReversed()) {
    const copy = stored.find((one) => isSameRelease(one, entry) && !isSameRelease(one, target));
    const release = copy && (await read(copy));
    if (release) yield release.manifests;
  }
}
