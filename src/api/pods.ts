import { type JsonObject, objectsAt, stringAt, valueAt } from "./json.ts";
import type { KubeObject } from "./object.ts";

/** In the order in which the containers start. */
export function containerStatuses(pod: KubeObject): JsonObject[] {
  return [...objectsAt(pod, "status", "initContainerStatuses"), ...objectsAt(pod, "status", "containerStatuses")];
}

/** Whether a workload's selector takes a pod. */
export function selects(workload: KubeObject, pod: KubeObject): boolean {
  const selector = valueAt(workload, "spec", "selector");
  const labels = valueAt(selector, "matchLabels");
  const label = (key = ""): string | undefined => stringAt(pod, "metadata", "labels", key);
  const tests = [
    ...Object.entries(labels ?? {}).map(([key, value]) => label(key) === value),
    ...objectsAt(selector, "matchExpressions").map((expression) => {
      const [{ operator, values }, value] = [expression, label(stringAt(expression, "key"))];
      const holds = value !== undefined && (!Array.isArray(values) || values.length === 0 || values.includes(value));
      return operator === "In" || operator === "Exists" ? holds : !holds;
    }),
  ];
  return pod.metadata.namespace === workload.metadata.namespace && tests.length > 0 && tests.every(Boolean);
}
