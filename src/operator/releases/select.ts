// From the accepted release to the manifests to apply, and to the earlier releases that an update needs. Pure.
import type { HistoryEntry } from "../../api/cluster-version.ts";
import { type SelectedRelease, selectLike, selectRelease } from "../../desired/selection.ts";
import type { EarlierRelease } from "../../desired/state.ts";
import { resolveSelected } from "../../desired/values/resolve.ts";
import { revisionsOf, valuesOf } from "../../desired/values/revisions.ts";
import type { Release } from "../../release/format/release.ts";
import { isAmong, isCompleted, isValuesChange, modeOf } from "../../updates/history.ts";
import type { ClusterSnapshot } from "../snapshot.ts";
import { withEarlierValues } from "../values/earlier.ts";
import type { AbandonedSearch } from "./abandoned-manifests.ts";
import { acceptedRequest, findLoaded, lookUp, type ReleaseRequest } from "./lookup.ts";
import { earlierEntries, mainEntries } from "./retention.ts";

export type Selection = {
  selected: SelectedRelease;
  /** With the values in force. Undefined if the release declares values, and none are known. */
  resolved: SelectedRelease | undefined;
  altered: string[] | undefined;
  /** False while the previous release is loading, which may add to `selected`. */
  isFinal: boolean;
  earlier: EarlierRelease[];
  /** Whether an earlier release declares values. */
  needsValues: boolean;
  /** The earlier releases to load, and those to keep if they are loaded. */
  load: ReleaseRequest[];
  keep: HistoryEntry[];
  abandoned: AbandonedSearch;
};

/** `release` is the newest entry of `history`. */
export function selectAccepted(snapshot: ClusterSnapshot, history: HistoryEntry[], release: Release): Selection {
  const { cluster, releases, rollout } = snapshot;
  const { cache, stored } = releases;
  const isUpdate = modeOf(history) === "Updating";
  const replacesRelease = isUpdate && !isValuesChange(history);
  const entries = replacesRelease ? earlierEntries(history) : [];
  const [previous] = entries;
  const selected = selectRelease(cluster, release, previous && findLoaded(cache, previous)?.release);
  const { accepted } = snapshot.values;
  const [inForce] = accepted && release.declarations ? revisionsOf(accepted, release) : [];
  const withValues = accepted && inForce && resolveSelected(selected, valuesOf(accepted, inForce));
  const resolved = release.declarations ? withValues : selected;
  const forSelection = previous && selected.omitsCapabilities ? [acceptedRequest(previous)] : [];

  // Earlier releases are loaded for repairs only once the update has to wait. Otherwise it would end before they are of use.
  const report = cluster.status.rollout;
  const isWaiting = report?.mode === "Updating" && (report.verdicts.length > 0 || report.paused !== undefined);
  const forRepairs = entries.filter((entry) => isWaiting && isAmong(entry, stored)).map(acceptedRequest);
  const ofEntries = entries.flatMap((entry, index) => {
    const loaded = findLoaded(cache, entry);
    if (loaded?.release.declarations) return withEarlierValues(accepted, history, selected, loaded.release);
    return loaded
      ? [
          {
            manifests: selectLike(selected, loaded.release),
            complete: isCompleted(entry),
            overlaid: index > 0 || history.indexOf(entry) > 1,
          },
        ]
      : [];
  });
  const whole = [...(isUpdate ? withEarlierValues(accepted, history, selected, release) : []), ...ofEntries];
  const partial = replacesRelease
    ? releases.abandonedManifests.map((manifests) => ({ manifests, complete: false }))
    : [];

  const areSettled = (requests: ReleaseRequest[]): boolean =>
    requests.every((one) => lookUp(cache, one).state !== "Loading");
  const main = mainEntries(history);
  return {
    selected,
    resolved,
    altered: isValuesChange(history) ? inForce?.components : undefined,
    isFinal: areSettled(forSelection),
    earlier: [...whole, ...partial],
    needsValues: entries.some((entry) => findLoaded(cache, entry)?.release.declarations),
    load: [...forSelection, ...forRepairs],
    keep: entries,
    abandoned: {
      releases: replacesRelease ? stored.filter((one) => !isAmong(one, main)) : [],
      applied: rollout?.applied ?? new Map(),
      loaded:
        isWaiting && resolved && areSettled(forRepairs)
          ? [resolved, ...whole].flatMap(({ manifests }) => manifests)
          : undefined,
    },
  };
}
