import { type Json, type JsonObject, objectsAt, stringAt, valueAt } from "./json.ts";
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
