// A rollback must not fail on values that were given for the release that it leaves.
import type { HistoryEntry } from "../api/cluster-version.ts";
import { sameJson } from "../api/json.ts";
import { isSameRelease, type ReleaseName } from "./history.ts";
import { isRollback, rollbackTarget, undoneByRollback } from "./rollback.ts";
import type { AcceptedValues, Revision } from "../desired/values/accepted.ts";
import type { GivenValues } from "../desired/values/requested.ts";

type Cluster = { accepted: AcceptedValues | undefined; history: readonly HistoryEntry[] };

/**
 * The values that a rollback's target last had, to stand in for those of `given` that do not fit it. Once the rollback has
 * completed, they stand in only for what is missing or was another release's, so that a new mistake is refused as usual.
 * Nor do they for what `edited` changes.
 */
export function fallbackValues(
  { accepted, history }: Cluster,
  release: ReleaseName | undefined,
  given: GivenValues,
  edited = given,
): Revision["parameters"] {
  const isReached = isSameRelease(release, history[0]) && isRollback(history);
  if (!isReached && !isSameRelease(release, rollbackTarget(history))) return {};
  const revisions = accepted?.revisions ?? [];
  const isOver = isReached && undoneByRollback(history).length === 0;
  const isLeftOver = (name: string): boolean =>
    given[name] === undefined ||
    revisions.some((one) => !isSameRelease(one, release) && one.parameters[name] === given[name]);
  const had = Object.entries(revisions.find((one) => isSameRelease(one, release))?.parameters ?? {});
  return Object.fromEntries(
    had.filter(([name]) => sameJson(given[name], edited[name]) && (!isOver || isLeftOver(name))),
  );
}
