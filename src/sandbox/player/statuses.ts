// The statuses that controllers and a kubelet would write if every container started at once. Pure.
import { conditionOf, timestamp } from "../../api/conditions.ts";
import { type JsonObject, numberAt, stringAt, valueAt } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import type { KubeObject } from "../../api/object.ts";

export function trueConditions(types: string[], time = timestamp(Date.now())): JsonObject[] {
  return types.map((type) => ({ type, status: "True", reason: "Played", message: "", lastTransitionTime: time }));
}

export function podStatus(phase: string, time: string): JsonObject {
  const ready = { type: "Ready", status: phase === "Running" ? "True" : "False", lastTransitionTime: time };
  return { phase, conditions: [ready] };
}

/** The status of a workload, Job or pod whose pods have started. Undefined if it has that already, or is not to run. */
export function playedStatus(object: KubeObject): JsonObject | undefined {
  const time = timestamp(Date.now());
  if (object.metadata.deletionTimestamp) return undefined;
  if (isKind(object, kinds.job)) return jobStatus(object, time);
  if (isKind(object, kinds.pod)) {
    const phase = stringAt(object, "spec", "restartPolicy") === "Always" ? "Running" : "Succeeded";
    return stringAt(object, "status", "phase") === "Pending" ? podStatus(phase, time) : undefined;
  }
  const observedGeneration = object.metadata.generation;
  if (numberAt(object, "status", "observedGeneration") === observedGeneration) return undefined;
  return { observedGeneration, ...workloadStatus(object, time) };
}

function jobStatus(job: KubeObject, time: string): JsonObject | undefined {
  if (valueAt(job, "spec", "suspend") === true || conditionOf(job, "Complete") || conditionOf(job, "Failed"))
    return undefined;
  const succeeded = numberAt(job, "spec", "completions") ?? 1;
  // The server takes Complete only together with SuccessCriteriaMet.
  const conditions = trueConditions(["SuccessCriteriaMet", "Complete"], time);
  return { startTime: stringAt(job, "status", "startTime") ?? time, completionTime: time, succeeded, conditions };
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
