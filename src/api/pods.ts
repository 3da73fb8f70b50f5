import { conditionOf } from "./conditions.ts";
import { isJsonObject, type Json, type JsonObject, numberAt, objectsAt, stringAt, valueAt } from "./json.ts";
import { isKind, kinds } from "./kinds.ts";
import type { KubeObject } from "./object.ts";

/** The statuses of the init containers, then of the others. */
export function containerStatuses(pod: KubeObject): JsonObject[] {
  return [...objectsAt(pod, "status", "initContainerStatuses"), ...objectsAt(pod, "status", "containerStatuses")];
}

/** Whether no container of the pod runs, or will run again. */
export function hasEnded(pod: KubeObject): boolean {
  return ["Succeeded", "Failed"].includes(stringAt(pod, "status", "phase") ?? "");
}

/** Whether a workload's selector matches a pod. An empty selector matches none. */
export function selectorMatches(workload: KubeObject, pod: KubeObject): boolean {
  const matches = requirementsMet(valueAt(workload, "spec", "selector"), valueAt(pod, "metadata", "labels"));
  return pod.metadata.namespace === workload.metadata.namespace && matches.length > 0 && matches.every(Boolean);
}

/** For listing a workload's pods. It leaves out `matchExpressions`, so it may select more. */
export function labelSelectorOf(workload: KubeObject): string {
  const labels = valueAt(workload, "spec", "selector", "matchLabels");
  const pairs = Object.entries(isJsonObject(labels) ? labels : {});
  return pairs.flatMap(([key, value]) => (typeof value === "string" ? `${key}=${value}` : [])).join();
}

/** A StatefulSet's unready pods from another template. Its controller replaces no pod until these are ready or gone. */
export function stuckPodsOf(workload: KubeObject, pods: readonly KubeObject[]): KubeObject[] {
  const { spec, status, metadata } = workload;
  const revision = stringAt(status, "updateRevision");
  const replacesInOrder =
    stringAt(spec, "updateStrategy", "type") !== "OnDelete" && stringAt(spec, "podManagementPolicy") !== "Parallel";
  const isObserved = numberAt(status, "observedGeneration") === metadata.generation;
  if (!isKind(workload, kinds.statefulSet) || !replacesInOrder || !isObserved || !revision) return [];
  const partition = numberAt(spec, "updateStrategy", "rollingUpdate", "partition") ?? 0;
  const first = (numberAt(spec, "ordinals", "start") ?? 0) + partition;
  return pods.filter((pod) => {
    const { name, labels, ownerReferences, deletionTimestamp } = pod.metadata;
    const isDue = Number(name.split("-").at(-1)) >= first && labels?.["controller-revision-hash"] !== revision;
    const isOwn = ownerReferences?.some(({ uid }) => uid === metadata.uid);
    return isOwn && isDue && !deletionTimestamp && !conditionOf(pod, "Ready", "True");
  });
}

/** Whether a label selector matches. An empty one matches everything. */
export function labelsMatch(selector: Json | undefined, labels: Json | undefined): boolean {
  return requirementsMet(selector, labels).every(Boolean);
}

function requirementsMet(selector: Json | undefined, labels: Json | undefined): boolean[] {
  const label = (key = ""): string | undefined => stringAt(labels, key);
  return [
    ...Object.entries(valueAt(selector, "matchLabels") ?? {}).map(([key, value]) => label(key) === value),
    ...objectsAt(selector, "matchExpressions").map((expression) => {
      const [{ operator, values }, value] = [expression, label(stringAt(expression, "key"))];
      const isIn = value !== undefined && (!Array.isArray(values) || values.length === 0 || values.includes(value));
      return operator === "In" || operator === "Exists" ? isIn : !isIn;
    }),
  ];
}
