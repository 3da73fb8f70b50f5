import { refusalIn } from "../../api/admission.ts";
import { conditionOf, messageOrReason } from "../../api/conditions.ts";
import { stringAt, valueAt } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import type { KubeObject } from "../../api/object.ts";
import { containerStatuses } from "../../api/pods.ts";
import { rolloutOf } from "../../api/readiness.ts";
import { truncate } from "../../api/text.ts";
import { podTrouble } from "../../explain/evidence/pods.ts";

export type OperatorObjects = { deployment: KubeObject | undefined; pods: KubeObject[]; lease: KubeObject | undefined };

/** Why the pod of the Deployment's current template is not yet leading. Empty once it is. */
export function whyNotRunning({ deployment, lease, ...objects }: OperatorObjects): string[] {
  if (!deployment) throw new Error("Keelson's Deployment was deleted");
  const pods = objects.pods.filter(({ metadata }) => !metadata.deletionTimestamp);
  // While the rollout is not done, a pod that holds the lease may be the old one.
  const rollout = rolloutOf(deployment);
  if (rollout.done && pods.some((pod) => holdsLease(pod, lease))) return [];
  const problems = [deployment, ...pods].flatMap((object) => podProblemOf(object) ?? []);
  if (problems.length > 0) return problems.map((problem) => `Keelson's pod ${problem}`);
  if (!rollout.done) return [`Waiting for Keelson's Deployment, which ${rollout.message}`];
  const holder = stringAt(lease, "spec", "holderIdentity");
  return [`Waiting for Keelson's pod to take the lease${holder ? ` from ${holder}` : ""}`];
}

/** What is wrong with the operator's Deployment or pod. Every pod is unready at first, so that is not reported. */
export function podProblemOf(object: KubeObject): string | undefined {
  if (!isKind(object, kinds.pod)) {
    const failure = conditionOf(object, "ReplicaFailure", "True");
    if (!failure) return undefined;
    const message = messageOrReason(failure);
    return `cannot be made: ${message}${refusalIn(message) ? '. For a way past it, run "keelson explain"' : ""}`;
  }
  const trouble = podTrouble(object);
  if (!trouble || trouble.symptom === "NotReady") return undefined;
  return `${truncate(trouble.text.trim(), 1000)}. ${trouble.next}`;
}

/**
 * A holder's identity starts with its hostname, and the lease's times are from its node's clock. With `hostNetwork` the
 * API does not show the hostname, so the lease must then have been acquired after the container started.
 */
function holdsLease(pod: KubeObject, lease: KubeObject | undefined): boolean {
  const holder = stringAt(lease, "spec", "holderIdentity");
  if (!holder || !conditionOf(pod, "Ready", "True")) return false;
  const container = containerStatuses(pod).find(({ name }) => name === "keelson");
  const startedAt = Date.parse(stringAt(container, "state", "running", "startedAt") ?? "");
  const isSinceStart = (field: string): boolean => Date.parse(stringAt(lease, "spec", field) ?? "") >= startedAt;
  if (valueAt(pod, "spec", "hostNetwork") === true) return isSinceStart("acquireTime");
  return holder.startsWith(`${stringAt(pod, "spec", "hostname") ?? pod.metadata.name}_`) && isSinceStart("renewTime");
}
