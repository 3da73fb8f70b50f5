// What acceptance needs to know of a request for an earlier release, and what it records for later ones. Pure.
import type { HistoryEntry } from "../../api/cluster-version.ts";
import type { RollbackRecord } from "../../api/release-state.ts";
import type { Release } from "../../release/format/release.ts";
import { dataLossCheck } from "../../rollout/data-loss/loss.ts";
import { waiverDigest } from "../../updates/check-update.ts";
import { type ClusterState, historyOf } from "../../updates/cluster-state.ts";
import { isAmong, isCompleted, isSameRelease } from "../../updates/history.ts";
import type { RequestedRelease } from "../../updates/requested-release.ts";
import { rollbackTarget } from "../../updates/rollback.ts";
import { entriesUndoneBy, pointOfNoReturnCheck, wayBack } from "../../updates/rollback-check.ts";
import { isRecordOf, recordOf, releaseEntries, withRecord } from "../../updates/rollback-records.ts";
import { acceptedRequest, findLoaded, lookUp, type ReleaseRequest } from "../releases/lookup.ts";
import type { ClusterSnapshot } from "../snapshot.ts";

/** The entry of the history that a request names, if it goes back to one. */
export function earlierEntryFor(
  history: readonly HistoryEntry[],
  { image, expectedVersion }: RequestedRelease,
): HistoryEntry | undefined {
  const isNamed = (entry: HistoryEntry): boolean =>
    entry.image === image && (expectedVersion ?? entry.version) === entry.version;
  const entry = history.find(isNamed);
  return entry && entriesUndoneBy(history, entry).length > 0 ? entry : undefined;
}

/** The cluster has run the rollback target, so its stored copy needs no signature. */
export function storedRequestFor(snapshot: ClusterSnapshot, request: RequestedRelease): ReleaseRequest | undefined {
  const { cluster, releases } = snapshot;
  const history = historyOf(cluster);
  const entry = earlierEntryFor(history, request);
  if (!entry || !isSameRelease(entry, rollbackTarget(history))) return undefined;
  const isStored = isAmong(entry, [...releases.stored, ...(cluster.status.stored ?? [])]);
  return isStored ? acceptedRequest(entry) : undefined;
}

/** Where the record of an undone release is lost, its stored copy shows whether it has a point of no return at all. */
export function lookUpUnrecorded(
  { cluster, releases: { cache, stored } }: ClusterSnapshot,
  target: Release,
): { releases: Release[]; load: ReleaseRequest[]; isLoading: boolean } {
  const { unknown } = wayBack({ history: historyOf(cluster), status: cluster.status, releases: [target] }, target);
  const load = unknown.filter((entry) => isAmong(entry, stored)).map(acceptedRequest);
  return {
    releases: [target, ...unknown.flatMap((entry) => findLoaded(cache, entry)?.release ?? [])],
    load,
    isLoading: load.some((request) => lookUp(cache, request).state === "Loading"),
  };
}

/** `status.rollbacks` for `history`, whose newest entry is `release`. A cluster at rest gets no write for it. */
export function rollbackRecords(
  cluster: ClusterState,
  history: readonly HistoryEntry[],
  release: Release | undefined,
): RollbackRecord[] | undefined {
  const [records, [entry]] = [cluster.status.rollbacks, releaseEntries(history)];
  if (!release || !entry || isCompleted(history[0]) || records?.some((one) => isRecordOf(one, entry))) return records;
  const state = isSameRelease(entry, historyOf(cluster)[0]) ? "Unknown" : "Ahead";
  return withRecord(records ?? [], recordOf(release, entry, state), history);
}

/** What was given up to reach a release is no consent to a later rollback to it. So these go when it is left. */
export function spentWaivers(
  cluster: ClusterState,
  [next]: readonly HistoryEntry[],
): { digest: string; checks: string[] } | undefined {
  const [head] = historyOf(cluster);
  const digest = head && waiverDigest(cluster.status, head);
  if (!digest || !next || digest === waiverDigest(cluster.status, next)) return undefined;
  const checks = [dataLossCheck, pointOfNoReturnCheck];
  const isSpent = cluster.spec.waivers?.some((waiver) => waiver.digest === digest && checks.includes(waiver.check));
  return isSpent ? { digest, checks } : undefined;
}
