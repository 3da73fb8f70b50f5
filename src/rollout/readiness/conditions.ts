// The readiness of a custom resource, by the conventions of kstatus.
import {
  conditionOf,
  isConditionStale,
  isStatusStale,
  messageOrReason,
  observedGeneration,
} from "../../api/conditions.ts";
import { type KubeObject, objectKey, refOf } from "../../api/object.ts";
import { truncate } from "../../api/text.ts";
import { done, failed, type Verdict, waiting } from "./verdict.ts";

export const resourceReasons = {
  /** Its controller is at work, which is routine. */
  reconciling: "ResourceReconciling",
  notReady: "ResourceNotReady",
  failed: "ResourceFailed",
  expression: "ReadinessExpressionFailed",
} as const;

/** `words` follow the object's key. `own` is what the object says of itself, which is kept to one line. */
export function sentence(live: KubeObject, words: string, own = ""): string {
  const text = truncate(own.replaceAll(/\s+/g, " ").trim(), 1000);
  return `${objectKey(refOf(live))} ${words}${text && `: ${text}`}`;
}

/** It never blocks its own component, where its controller may come after it. */
export function notReady(message: string, reason: string = resourceReasons.notReady): Verdict {
  return waiting(reason, message, "LaterLevels");
}

export function unseenChange(live: KubeObject): Verdict {
  return notReady(sentence(live, "has a change that its controller has not seen yet"), resourceReasons.reconciling);
}

/** With `expectsReady`, an object is not done until it has a Ready condition. */
export function conditionsGate(live: KubeObject, expectsReady: boolean): Verdict {
  const ready = conditionOf(live, "Ready");
  const [stalled, reconciling] = [conditionOf(live, "Stalled", "True"), conditionOf(live, "Reconciling", "True")];
  const say = (words: string, condition = ready): string =>
    sentence(live, words, messageOrReason(condition) || messageOrReason(ready));
  const isStale = isStatusStale(live) || [ready, stalled, reconciling].some((one) => isConditionStale(live, one));
  // A controller that keeps failing may set Ready for the new generation, and leave the status's own generation behind.
  const isCurrent = ready !== undefined && observedGeneration(ready) === live.metadata.generation;
  if (isStale && !(isCurrent && ready["status"] === "False")) return unseenChange(live);
  if (stalled && !isStale) return failed(resourceReasons.failed, say("is stalled", stalled), "LaterLevels");
  if (ready?.["status"] === "False") return notReady(say("is not ready"));
  if (reconciling) return notReady(say("is being reconciled", reconciling), resourceReasons.reconciling);
  if (ready && ready["status"] !== "True") return notReady(say("is not ready yet"), resourceReasons.reconciling);
  return ready || !expectsReady ? done : notReady(say("has no Ready condition yet"));
}
