import { type ClusterVersion, parseClusterVersion } from "../../api/cluster-version.ts";
import { findCondition } from "../../api/conditions.ts";
import { sameJson } from "../../api/json.ts";
import { clusterVersionRef, releaseStateRef } from "../../api/kinds.ts";
import { parseReleaseState } from "../../api/release-state.ts";
import type { KubeClient } from "../../kube/client.ts";
import { isCompleted } from "../history.ts";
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
  | ({ progress: "Applying" } & RolloutStatus);

export type UpdateOutcome =
  | { outcome: "Completed"; clusterVersion: ClusterVersion }
  /** The request stays in the spec, and goes ahead if the cause is removed. */
  | { outcome: "Refused"; reason?: string; message?: string }
  /** The release was accepted, and its rollout goes on only once a person has acted. */
  | { outcome: "Failed"; failures: FinalFailure[] }
  | { outcome: "Unresolved"; problem: string }
  /** Someone else withdrew or changed the request. */
  | { outcome: "Replaced" }
  /** This happened to ClusterVersion itself. */
  | { outcome: "Deleted" | "Recreated" }
  | { outcome: "TimedOut" };

export type FollowOptions = { timeoutMs?: number; onProgress?: (progress: UpdateProgress) => void };

/** Reasons of RetrievedUpdates under which the update service may yet list a version. */
const unansweredReasons = ["Retrieving", "RemoteFailed", "ResponseFailed"];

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
    const finalFailures = watchFailures(watch);
    return () => {
      const object = cache.get(clusterVersionRef);
      const live = object && parseClusterVersion(object);
      const state = updateState(requested, live);
      if ("outcome" in state) outcome = state;
      else {
        report(state);
        const failures = live && state.progress === "Applying" ? finalFailures(live) : [];
        if (failures.length > 0) outcome = { outcome: "Failed", failures };
      }
      return outcome.outcome !== "TimedOut";
    };
  });
  return outcome;
}

/** Gives the failures that end a wait for the accepted release. Whoever may not read ReleaseState gets none. */
export function watchFailures(watch: Watch): (live: ClusterVersion) => FinalFailure[] {
  const states = watch(releaseStateRef, { optional: true });
  const track = failureTracker();
  return (live) =>
    track(live, parseReleaseState(states.isFresh ? states.get(releaseStateRef) : undefined), performance.now());
}

/** How far the request in `requested` has come in `live`. */
export function updateState(requested: ClusterVersion, live?: ClusterVersion): UpdateProgress | UpdateOutcome {
  if (!live) return { outcome: "Deleted" };
  if (live.metadata.uid !== requested.metadata.uid) return { outcome: "Recreated" };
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
