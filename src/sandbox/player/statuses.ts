// The statuses that controllers and a kubelet would write if every container started at once. Pure.
import { conditionOf, timestamp } from "../../api/conditions.ts";
import { type JsonObject, numberAt, stringAt, valueAt } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import type { KubeObject } from "../../api/object.ts";

export function trueConditions(types: string[], time = timestamp(Date.now())): JsonObject[] {
  return types.map((type) => ({ type, status: "True", reason: "Played", message: "", lastTransitionTime: time }));
}

export function podStatus(phase: string, time: string, isReady = phase === "Running"): JsonObject {
  const ready = { type: "Ready", status: isReady ? "True" : "False", lastTransitionTime: time };
  return { phase, conditions: [ready] };
}

/** The status of a workload, Job or pod whose pods have started. Undefined if it has that already, or is not to run. */
export function playedStatus(object: KubeObject): JsonObject | undefined {
  const time = timestamp(Date.now());
  if (object.metadata.deletionTimestamp) return undefined;
  if (isKind(object, kinds.pod)) {
    const phase = stringAt(object, "spec", "restartPolicy") === "Always" ? "Running" : "Succeeded";
    return stringAt(object, "status", "phase") === "Pending" ? podStatus(phase, time) : undefined;
  }
  const isSettled = isKind(object, kinds.job)
    ? valueAt(object, "spec", "suspend") === true || conditionOf(object, "Complete") || conditionOf(object, "Failed")
    : numberAt(object, "status", "observedGeneration") === object.metadata.generation;
  return isSettled ? undefined : rolledOutStatus(object);
}

/** The status of a Job that has succeeded, or of a workload whose current generation has rolled out. */
export function rolledOutStatus(object: KubeObject): JsonObject {
  const time = timestamp(Date.now());
  if (!isKind(object, kinds.job))
    return { observedGeneration: object.metadata.generation, ...workloadStatus(object, time) };
  const succeeded = numberAt(object, "spec", "completions") ?? 1;
  // The server takes Complete only together with SuccessCriteriaMet.
  const conditions = trueConditions(["SuccessCriteriaMet", "Complete"], time);
  return { startTime: stringAt(object, "status", "startTime") ?? time, completionTime: time, succeeded, conditions };
}

/** The status once the first new pod has failed for good. Of the workloads, only a Deployment has a condition for it. */
export function failedStatus(object: KubeObject, message: string): JsonObject {
  const time = timestamp(Date.now());
  const condition = (type: string, status: boolean, reason: string): JsonObject => {
    return { type, status: status ? "True" : "False", reason, message, lastTransitionTime: time };
  };
  if (isKind(object, kinds.job)) {
    const failed = (numberAt(object, "spec", "backoffLimit") ?? 0) + 1;
    const conditions = ["FailureTarget", "Failed"].map((type) => condition(type, true, "BackoffLimitExceeded"));
    return { startTime: stringAt(object, "status", "startTime") ?? time, failed, conditions };
  }
  const status = rolledOutStatus(object);
  if (isKind(object, kinds.daemonSet)) return { ...status, numberReady: 0, numberAvailable: 0 };
  const old = numberAt(object, "status", "availableReplicas") ?? 0;
  const wanted = numberAt(status, "replicas") ?? 1;
  const available = (count: number): JsonObject => ({ readyReplicas: count, availableReplicas: count });
  // A StatefulSet stops an old pod before it starts a new one, and a Deployment afterwards.
  if (isKind(object, kinds.statefulSet)) {
    const left = Math.max(0, Math.min(old, wanted - 1));
    const currentRevision = stringAt(object, "status", "currentRevision") ?? status["currentRevision"];
    const counts = { replicas: left + 1, updatedReplicas: 1, currentReplicas: left, ...available(left) };
    return { ...status, ...counts, currentRevision };
  }
  const left = stringAt(object, "spec", "strategy", "type") === "Recreate" ? 0 : old;
  const conditions = [
    ...(left > 0 ? trueConditions(["Available"], time) : [condition("Available", false, "MinimumReplicasUnavailable")]),
    condition("Progressing", false, "ProgressDeadlineExceeded"),
  ];
  return { ...status, replicas: left + 1, updatedReplicas: 1, ...available(left), conditions };
}

/** The cluster is played as having one node, which suits every DaemonSet. */
function workloadStatus(workload: KubeObject, time: string): JsonObject {
  if (isKind(workload, kinds.daemonSet)) {
    const scheduled = { desiredNumberScheduled: 1, currentNumberScheduled: 1, updatedNumberScheduled: 1 };
    return { ...scheduled, numberReady: 1, numberAvailable: 1, numberMisscheduled: 0 };
  }
  const replicas = numberAt(workload, "spec", "replicas") ?? 1;
  const counts = { replicas, updatedReplicas: replicas, readyReplicas: replicas, availableReplicas: replicas };
  if (isKind(workload, kinds.deployment))
    return { ...counts, conditions: trueConditions(["Available", "Progressing"], time) };
  const revision = `${workload.metadata.name}-${workload.metadata.generation}`;
  return { ...counts, currentReplicas: replicas, currentRevision: revision, updateRevision: revision };
}
