import { conditionOf, isConditionStale, isStatusStale, messageOrReason } from "../../api/conditions.ts";
import { stringAt } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import { type KindRef, type KubeObject, objectKey, refOf } from "../../api/object.ts";
import { isWorkload, jobState, type RolloutState, rolloutOf } from "../../api/readiness.ts";
import type { Detail } from "./report.ts";

const maxChildrenShown = 5;
const done: RolloutState = { done: true, message: "is ready" };
const waiting = (message: string): RolloutState => ({ done: false, message });

/** What the children of a run are waiting for, if anything. Those of the kinds `withReady` must have a Ready condition. */
export function unreadyChildren(applied: KubeObject[], withReady: KindRef[] = []): Detail | undefined {
  const children = new Map(applied.map((child) => [objectKey(refOf(child)), child]));
  const unready = [...children]
    .map(([key, child]) => ({ key, ...stateOf(child, isKind(child, ...withReady)) }))
    .filter((state) => !state.done)
    // Sorted, so that children that are applied concurrently always give the same message.
    .toSorted((a, b) => Number(!a.failure) - Number(!b.failure) || (a.key < b.key ? -1 : 1));
  if (!unready[0]) return undefined;
  const lines = unready.slice(0, maxChildrenShown).map(({ key, message }) => `${key} ${message}`);
  if (unready.length > lines.length) lines.push(`and ${unready.length - lines.length} more`);
  return { reason: unready[0].failure?.reason ?? "ChildNotReady", message: lines.join("; ") };
}

function stateOf(child: KubeObject, expectsReady: boolean): RolloutState {
  if (child.metadata.deletionTimestamp) return waiting("is being deleted");
  if (isWorkload(child)) return rolloutOf(child);
  if (isKind(child, kinds.job)) return jobState(child);
  if (isKind(child, kinds.pod))
    return stringAt(child, "status", "phase") === "Succeeded" ? done : byConditions(child, true);
  return byConditions(child, expectsReady);
}

function byConditions(child: KubeObject, expectsReady: boolean): RolloutState {
  const ready = conditionOf(child, "Ready");
  const [stalled, reconciling] = [conditionOf(child, "Stalled", "True"), conditionOf(child, "Reconciling", "True")];
  const decisive = stalled ?? reconciling ?? ready;
  if (!decisive) return expectsReady ? waiting("has no Ready condition yet") : done;
  if (isStatusStale(child) || isConditionStale(child, decisive))
    return waiting("has a change that its controller has not seen yet");
  if (decisive === ready && ready["status"] === "True") return done;
  const message = [stalled ? "is stalled" : "is not ready", messageOrReason(decisive)].filter(Boolean).join(": ");
  return { ...waiting(message), failure: stalled && { reason: "ChildStalled", message } };
}
