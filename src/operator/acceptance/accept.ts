// Decides whether the requested release is accepted, which makes it the newest entry of the history. Pure.
import type { AutoRollbackRecord } from "../../api/auto-rollback.ts";
import type { HistoryEntry } from "../../api/cluster-version.ts";
import type { NewCondition } from "../../api/conditions.ts";
import { isAllSuspended } from "../../api/suspensions.ts";
import { nextOpening } from "../../api/windows.ts";
import { mayLoseData } from "../../rollout/data-loss/check.ts";
import { autoRollbackOf } from "../../updates/auto-rollback.ts";
import { checkUpdate, windowsFor } from "../../updates/check-update.ts";
import { historyOf } from "../../updates/cluster-state.ts";
import { isCompleted, recordTarget } from "../../updates/history.ts";
import { pendingRelease, releaseInSpec, type RequestedRelease, wasVerified } from "../../updates/requested-release.ts";
import { pointOfNoReturnCheck } from "../../updates/rollback-check.ts";
import { awaitsGraph } from "../available-updates.ts";
import { acceptedRequest, loading, type LoadState, lookUp, type ReleaseRequest } from "../releases/lookup.ts";
import type { ClusterSnapshot } from "../snapshot.ts";
import { prepareTarget } from "../values/prepare.ts";
import { storeFor } from "../values/record.ts";
import type { ValuesNeeds } from "../values/snapshot.ts";
import * as conditions from "./condition.ts";
import type { ImageRequest } from "./image-check.ts";
import { decideImages, imageNotes } from "./images.ts";
import { findingsFor, type PreflightRequest, preflightRequest, selectTarget } from "./preflight.ts";
import { earlierEntryFor, lookUpUnrecorded, storedRequestFor } from "./rollback.ts";

export type Acceptance = {
  /** With a new entry if the request has just been accepted. */
  history: HistoryEntry[];
  /** The release of the newest entry. */
  accepted: LoadState;
  /** ReleaseAccepted. */
  condition: conditions.ConditionUpdate;
  load: ReleaseRequest[];
  /** The check for data loss, if the requested release needs one. */
  check?: PreflightRequest;
  /** The images to look for, if the requested release needs any. */
  images?: ImageRequest;
  /** What could not be told of the images of a release that has just been accepted. */
  imageNotes?: string[];
  /** Set if the requested release declares values. */
  values?: { needs: ValuesNeeds; isPending: boolean; refusal?: string };
  /** Set while a request for an earlier release may yet be accepted. No point of no return is passed meanwhile. */
  mayGoBack?: boolean;
  /** Set while the request waits only to learn whether its release has been withdrawn. */
  awaitsGraph?: boolean;
  /** When a maintenance window opens. */
  requeueAt?: number;
};

export function accept(snapshot: ClusterSnapshot): Acceptance {
  const { cluster, own, now } = snapshot;
  const history = historyOf(cluster);
  const isInstalled = history.some(isCompleted);
  const current = lookUpAccepted(snapshot);
  const unchanged = { history, accepted: current.result, load: current.load };
  // With `desiredUpdate.mode`, the request is only checked. That holds even if the rest of it is invalid.
  const isCheckOnly = isInstalled && Boolean(cluster.rawSpec.desiredUpdate?.mode);
  const request = isCheckOnly ? undefined : pendingRelease(cluster.clusterVersion, own);
  if (!request) return { ...unchanged, condition: conditionWithoutRequest(snapshot, current.result) };
  const failed = rolledBackRequest(snapshot, request);
  if (failed) return { ...unchanged, condition: conditions.rolledBack(failed) };

  // The release must be loaded, and be the version that was asked for.
  const { image, force } = request;
  const name = { image, version: request.expectedVersion };
  const { result, load } = lookUpRequested(snapshot, request);
  const retrieving = conditions.unlessAnswered(cluster.clusterVersion, conditions.retrieving(name));
  const unrecorded = result.state === "Loaded" ? lookUpUnrecorded(snapshot, result.loaded.release) : undefined;
  const pending = {
    ...unchanged,
    load: [...current.load, ...load, ...(unrecorded?.load ?? [])],
    condition: retrieving,
    ...(earlierEntryFor(history, request) && { mayGoBack: true }),
  };
  const notAccepted = (condition: NewCondition): Acceptance => ({ ...pending, condition });
  if (result.state === "Loading" || unrecorded?.isLoading) return pending;
  if (result.state === "Failed")
    return { ...notAccepted(conditions.loadFailed(name, result.failure)), ...(!history[0] && { accepted: result }) };
  const { release, verified, risk } = result.loaded;
  if (name.version && name.version !== release.version)
    return notAccepted(conditions.wrongVersion(name, release.version));

  // No flag gets past missing values, since the release could not be applied.
  const prepared = prepareTarget(snapshot, release);
  const values = prepared && { needs: prepared.needs, isPending: false };
  const waiting = { ...pending, values: values && { ...values, isPending: true } };
  if (prepared?.state === "Pending") return waiting;
  if (prepared?.state === "Refused") {
    const refused = notAccepted(conditions.invalidValues(release, prepared.message));
    return { ...refused, values: { needs: prepared.needs, isPending: false, refusal: prepared.message } };
  }

  const acceptWith = (risks: string[]): Acceptance => {
    // The values are stored first, so that a release in the history always has some.
    const store = prepared && storeFor(snapshot, prepared);
    if (store) return { ...pending, values: { needs: { ...prepared.needs, store }, isPending: true } };
    const acceptedRisks = [risk ?? [], risks].flat().join("\n");
    const entry = { ...release, verified: verified !== undefined || wasVerified(history, image), acceptedRisks };
    const condition = conditions.loaded(release);
    return { history: recordTarget(history, entry, now), accepted: result, condition, load, values };
  };
  if (!isInstalled) return acceptWith([]);

  // An update must also pass the preconditions, and wait for a maintenance window.
  const check = release.manifests.some(mayLoseData)
    ? preflightRequest("DataLoss", release, snapshot, prepared?.resolved)
    : undefined;
  const dataLoss = check ? findingsFor(snapshot.preflight, check) : { losses: [] };
  const images = decideImages(snapshot, prepared?.resolved ?? selectTarget(snapshot, release));
  const checks = { check, images: images.request };
  // After a restart, do not start loading the running release: the checks are quicker, and may end in a new accepted release.
  if (!dataLoss || !images.findings) {
    const isLoaded = current.result.state === "Loaded";
    const needed = [...(isLoaded ? pending.load : [...load, ...(unrecorded?.load ?? [])]), ...images.load];
    return { ...waiting, ...checks, load: needed, ...(!isLoaded && { accepted: loading }) };
  }
  const held = (condition: NewCondition): Acceptance => ({
    ...notAccepted(condition),
    ...checks,
    values,
    load: [...pending.load, ...images.load],
  });
  const missingImages = images.findings.missing;
  const checked = checkUpdate(cluster, release, { force, dataLoss, missingImages, releases: unrecorded?.releases });
  const { blockers, blockingChecks, acceptedRisks } = checked;
  // Once one point of no return refuses the request, there is no reason to hold the update at the next.
  const isPast = blockingChecks.includes(pointOfNoReturnCheck) && { mayGoBack: undefined };
  if (blockers.length > 0) return { ...held(conditions.blocked(release, blockers)), ...isPast };
  if (isAllSuspended(cluster.spec, now)) return held(conditions.suspended(release));
  const windows = windowsFor(cluster, release);
  const opensAt = nextOpening(windows, now);
  if (opensAt !== now) return { ...held(conditions.outsideWindows(release, windows, opensAt)), requeueAt: opensAt };
  if (!force && !snapshot.isFresh) return held(conditions.notObserved(release));
  if (!force && !pending.mayGoBack && awaitsGraph(cluster, snapshot.updates))
    return { ...held(conditions.retrieving(name)), awaitsGraph: true };
  const accepted = acceptWith(acceptedRisks);
  return { ...accepted, ...checks, load: [...accepted.load, ...images.load], imageNotes: imageNotes(images.findings) };
}

/** The automatic rollback that bars a request, unless a person has asked for that release since. */
export function rolledBackRequest(
  { cluster, own }: ClusterSnapshot,
  { image, expectedVersion }: RequestedRelease,
): AutoRollbackRecord | undefined {
  const version = expectedVersion ?? (image === own.image ? own.version : undefined);
  const record = autoRollbackOf(historyOf(cluster), cluster.status.autoRollbacks, { image, version });
  return record?.id === cluster.spec.autoRollback?.retry ? undefined : record;
}

/** The state of a release, and the requests that must be retained to get it. */
type Lookup = { result: LoadState; load: ReleaseRequest[] };

function lookUpAccepted({ cluster, releases }: ClusterSnapshot): Lookup {
  const [request] = historyOf(cluster).map(acceptedRequest);
  return request ? { result: lookUp(releases.cache, request), load: [request] } : { result: loading, load: [] };
}

/** The accepted release may name the keys to trust, so a signature is checked only once it has loaded or failed to. */
export function lookUpRequested(snapshot: ClusterSnapshot, requested: RequestedRelease): Lookup {
  const request = storedRequestFor(snapshot, requested) ?? { image: requested.image, signature: requested.signature };
  const { signature } = request;
  const accepted = signature === "Required" || signature === "Optional" ? lookUpAccepted(snapshot) : undefined;
  if (accepted?.result.state === "Loading") return accepted;
  return { result: lookUp(snapshot.releases.cache, request), load: [...(accepted?.load ?? []), request] };
}

function conditionWithoutRequest({ cluster, own }: ClusterSnapshot, accepted: LoadState): conditions.ConditionUpdate {
  const history = historyOf(cluster);
  const [head] = history;
  if (!head) return conditions.nothingToResume;
  if (accepted.state === "Loading") return "Unchanged";
  if (accepted.state === "Failed") return conditions.loadFailed(head, accepted.failure);
  const mayBeDeferred = !history.some(isCompleted) && !cluster.rawSpec.desiredUpdate?.mode;
  const next = mayBeDeferred ? releaseInSpec(cluster.clusterVersion, own) : undefined;
  if (next && next.image !== head.image)
    return conditions.deferred({ image: next.image, version: next.expectedVersion });
  return conditions.loaded(accepted.loaded.release);
}
