// The content that objects may still have from an earlier release, or from earlier values. Pure.
import type { HistoryEntry } from "../../api/cluster-version.ts";
import { type SelectedRelease, selectLike } from "../../desired/selection.ts";
import type { EarlierRelease } from "../../desired/state.ts";
import type { AcceptedValues } from "../../desired/values/accepted.ts";
import { resolveManifests } from "../../desired/values/resolve.ts";
import { revisionsOf, valuesOf } from "../../desired/values/revisions.ts";
import type { Release } from "../../release/format/release.ts";
import { isCompleted, isSameRelease } from "../../updates/history.ts";

/** `release` as the cluster would select it now, once for each set of values that it has been applied with. */
export function withEarlierValues(
  accepted: AcceptedValues | undefined,
  history: readonly HistoryEntry[],
  selected: SelectedRelease,
  release: Release,
): EarlierRelease[] {
  const { declarations } = release;
  if (!accepted || !declarations) return [];
  const manifests = selectLike(selected, release);
  const revisions = revisionsOf(accepted, release);
  const completed = history.find(isCompleted);
  // The newest values of the accepted release are those being applied, so they cannot stand in for the completed ones.
  const unmarked = release === selected.release ? undefined : revisions[0];
  const baseline = isSameRelease(completed, release)
    ? (revisions.find(({ completedIn }) => completedIn === completed?.startedTime) ?? unmarked)
    : undefined;
  return revisions.map((revision) => ({
    manifests: resolveManifests(manifests, declarations, valuesOf(accepted, revision)),
    complete: revision === baseline,
    overlaid: history.findIndex(isCompleted) > 1,
  }));
}
