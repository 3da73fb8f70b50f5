// Ends one rollout at a time, when a test says so.
import { numberAt, valueAt } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import { type KubeObject, objectKey, type ObjectRef } from "../../api/object.ts";
import { isWorkload, jobState, rolloutOf } from "../../api/readiness.ts";
import type { KubeClient } from "../../kube/client.ts";
import { failedStatus, rolledOutStatus } from "../player/statuses.ts";
import { syncClaims } from "../player/storage.ts";
import { patchStatus } from "../player/writes.ts";
import { type Waiting, waitUntil } from "./wait.ts";

type Outcome = "finish" | "fail";

export const hasRollout = (ref: Pick<ObjectRef, "apiVersion" | "kind">): boolean =>
  isWorkload(ref) || isKind(ref, kinds.job);

/** A rollout that has ended is not taken, since the operator may be about to write the change that the test means. */
export async function endRollout(
  client: KubeClient,
  ref: ObjectRef,
  outcome: Outcome,
  { message = "its pods did not become ready", ...waiting }: Waiting & { message?: string },
): Promise<void> {
  if (!hasRollout(ref) || !ref.name)
    throw new Error("give the apiVersion, kind, namespace and name of a Deployment, StatefulSet, DaemonSet or Job");
  const key = objectKey({ ...ref, namespace: ref.namespace ?? "default" });
  await waitUntil(`${outcome} the rollout of ${key}`, waiting, async () => {
    const live = await client.get(ref);
    if (!live) return "it does not exist";
    const reason = whyNotRollingOut(live, outcome);
    if (reason) return reason;
    if (isKind(live, kinds.statefulSet)) await syncClaims(client, live);
    await patchStatus(client, live, outcome === "finish" ? rolledOutStatus(live) : failedStatus(live, message));
    return undefined;
  });
}

function whyNotRollingOut(live: KubeObject, outcome: Outcome): string | undefined {
  const { deletionTimestamp, generation } = live.metadata;
  if (deletionTimestamp) return "it is being deleted";
  if (isKind(live, kinds.job)) {
    const { done, failure, message } = jobState(live);
    if (done || failure) return `it ${message}`;
    return valueAt(live, "spec", "suspend") === true ? "it is suspended" : undefined;
  }
  // A failed rollout can still finish, as when a missing image is pushed.
  const hasEnded =
    outcome === "finish" ? rolloutOf(live).done : numberAt(live, "status", "observedGeneration") === generation;
  return hasEnded ? `the rollout of generation ${generation} has ended, and nothing has changed it since` : undefined;
}
