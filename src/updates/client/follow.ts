import { type ClusterVersion, parseClusterVersion } from "../../api/cluster-version.ts";
import { findCondition } from "../../api/conditions.ts";
import { sameJson } from "../../api/json.ts";
import { clusterVersionRef, releaseStateRef } from "../../api/kinds.ts";
import type { KubeObject } from "../../api/object.ts";
import { parseReleaseState } from "../../api/release-state.ts";
import type { KubeClient } from "../../kube/client.ts";
import { isOfEntry } from "../auto-rollback.ts";
import { isCompleted, isSameEntry } from "../history.ts";
import { rolledBackFrom } from "../rollback.ts";
import { releaseEntries } from "../rollback-records.ts";
import { resolveTarget } from "../target.ts";
import { failureTracker, type FinalFailure } from "./final-failures.ts";
import { isRefusal } from "./refusal.ts";
import { type Disconnected, type Watch, watchUntil } from "./watch-until.ts";

/** The accepted release's state, with the messages of Progressing and of Failing=True. A failing one may recover. */
export type RolloutStatus = { completed: boolean; progressing?: string; failing?: string };

export type UpdateProgress =
  | Disconnected
  | { progress: "AwaitingOperator" }
  | { progress: "AwaitingUpdateService" | "AwaitingRetry"; message: string }
  | { progress: "AwaitingAcceptance"; message?: string }
  /** `rollbackAt` is set while an automatic rollback is coming. */
  | ({ progress: "Applying"; rollbackAt?: string } & RolloutStatus)
  | ({ progress: "RollingBack"; cause: string } & RolloutStatus);

export type UpdateOutcome =
  | { outcome: "Completed"; clusterVersion: ClusterVersion }
  /** The request stays in the spec, and goes ahead if the cause is removed. */
  | { outcome: "Refused"; reason?: string; message?: string }
  /** The release was accepted, and its rollout goes on only once a person has acted. */
  | { outcome: "Failed"; failures: FinalFailure[]; isOfRollback?: boolean }
  | { outcome: "RolledBack"; version: string; cause: string }
  | { outcome: "Unresolved"; problem: string }
  /** Someone else withdrew or changed the request. */
  | { outcome: "Replaced" }
  /** This happened to ClusterVersion itself. */
  | { outcome: "Deleted" | "Recreated" }
  | { outcome: "TimedOut" };

export type FollowOptions = { timeoutMs?: number; onProgress?: (progress: UpdateProgress) => void };

/** Reasons of RetrievedUpdates under which the update service may yet list a version. */
export const unansweredReasons = ["Retrieving", "RemoteFailed", "ResponseFailed"];

/** Watches until the request in `requested` completes, or cannot complete by itself. Reports each change on the way. */
export async function followUpdate(
  client: KubeClient,
  requested: ClusterVersion,
  { timeoutMs, onProgress }: FollowOptions = {},
): Promise<UpdateOutcome> {
  let outcome: UpdateOutcome = { outcome: "TimedOut" };
  let last: UpdateProgress | undefined;
  const report = (progress: UpdateProgress): void => {
    if (!sameJson(progress, last)) onProgress?.(progress);
    last = progress;
  };
  await watchUntil(client, { timeoutMs, onDisconnected: report }, (watch) => {
    const cache = watch(clusterVersionRef);
    const states = watch(releaseStateRef, { optional: true });
    const finalFailures = watchFailures(watch, states);
    return () => {
      const object = cache.get(clusterVersionRef);
      const live = object && parseClusterVersion(object);
      const state = updateState(requested, live);
      if ("outcome" in state) outcome = state;
      else {
        const [isApplying, isOfRollback] = [state.progress === "Applying", state.progress === "RollingBack"];
        const rollbackAt = isApplying ? rollbackTime(live, states.get(releaseStateRef)) : undefined;
        report({ ...state, ...(rollbackAt && { rollbackAt }) });
        // A failure that only a person can mend ends the wait, unless the operator is going to roll it back.
        const failures = live && (isOfRollback || isApplying) ? finalFailures(live) : [];
        if (failures.length > 0 && !rollbackAt)
          outcome = { outcome: "Failed", failures, ...(isOfRollback && { isOfRollback }) };
      }
      return outcome.outcome !== "TimedOut";
    };
  });
  return outcome;
}

/** Gives the failures that end a wait for the accepted release. Whoever may not read ReleaseState gets none. */
export function watchFailures(
  watch: Watch,
  states = watch(releaseStateRef, { optional: true }),
): (live: ClusterVersion) => FinalFailure[] {
  const track = failureTracker();
  return (live) =>
    track(live, parseReleaseState(states.isFresh ? states.get(releaseStateRef) : undefined), performance.now());
}

/** How far the request in `requested` has come in `live`. */
export function updateState(requested: ClusterVersion, live?: ClusterVersion): UpdateProgress | UpdateOutcome {
  if (!live) return { outcome: "Deleted" };
  if (live.metadata.uid !== requested.metadata.uid) return { outcome: "Recreated" };
  const rollback = rollbackState(requested, live);
  if (rollback) return rollback;
  const image = requestedImage(live);
  if (image !== (requestedImage(requested) ?? image)) return { outcome: "Replaced" };
  const { observedGeneration = 0, conditions, desired } = live.status;
  // The conditions still answer an earlier request.
  if (observedGeneration < requested.metadata.generation) return { progress: "AwaitingOperator" };

  const target = resolveTarget(live.spec.desiredUpdate, live.status);
  if (target.kind === "unresolved") {
    const { reason = "", message = reason } = findCondition(conditions, "RetrievedUpdates") ?? {};
    if (unansweredReasons.includes(reason)) return { progress: "AwaitingUpdateService", message };
    return { outcome: "Unresolved", problem: target.problem };
  }
  const version = live.spec.desiredUpdate?.version || desired?.version;
  if (desired && image === desired.image && version === desired.version) {
    const rollout = rolloutStatus(live);
    return rollout.completed ? { outcome: "Completed", clusterVersion: live } : { progress: "Applying", ...rollout };
  }

  const { status, reason, message } = findCondition(conditions, "ReleaseAccepted") ?? {};
  if (status !== "False") return { progress: "AwaitingAcceptance", ...(status === "Unknown" && { message }) };
  if (isRefusal({ reason, message })) return { outcome: "Refused", reason, message };
  return { progress: "AwaitingRetry", message: message ?? "" };
}

function rollbackTime(live: ClusterVersion | undefined, state: KubeObject | undefined): string | undefined {
  const timer = parseReleaseState(state).status.rollbackTimer;
  return timer && !timer.refusal && isOfEntry(timer, live?.status.history?.[0]) ? timer.dueAt : undefined;
}

/** Set once the requested release has been rolled back, since the request was made. */
function rollbackState(requested: ClusterVersion, live: ClusterVersion): UpdateProgress | UpdateOutcome | undefined {
  const { history = [] } = live.status;
  const [[entry], left] = [releaseEntries(history), rolledBackFrom(history)];
  const image = requestedImage(requested);
  const isRequested = image ? left?.image === image : left?.version === requested.spec.desiredUpdate?.version;
  if (!entry || !left || !isRequested || requested.status.history?.some((one) => isSameEntry(one, entry)))
    return undefined;
  const [rollout, cause] = [rolloutStatus(live), entry.acceptedRisks ?? `${left.version} was rolled back`];
  if (rollout.completed) return { outcome: "RolledBack", version: entry.version ?? "", cause };
  return { progress: "RollingBack", cause, ...rollout };
}

export function rolloutStatus({ status: { conditions, history, desired } }: ClusterVersion): RolloutStatus {
  const failing = findCondition(conditions, "Failing");
  const newest = history?.[0];
  return {
    completed: isCompleted(newest) && newest?.image === desired?.image,
    progressing: findCondition(conditions, "Progressing")?.message,
    failing: failing?.status === "True" ? (failing.message ?? failing.reason ?? "") : undefined,
  };
}

function requestedImage({ spec, status }: ClusterVersion): string | undefined {
  const target = resolveTarget(spec.desiredUpdate, status);
  if (target.kind === "unresolved") return undefined;
  return target.kind === "target" ? target.image : status.desired?.image;
}
