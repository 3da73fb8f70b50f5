import type { NewCondition } from "../../api/conditions.ts";
import { type KubeObject, objectKey, refOf } from "../../api/object.ts";
import { isServing, rolloutOf } from "../../api/readiness.ts";
import { conditionFrom } from "./conditions.ts";

export function workloadType(operand: string, suffix: "Available" | "Progressing" | "Degraded"): string {
  const prefix = operand.replaceAll(/(?:^|[^a-z\d]+)([a-z\d]?)/gi, (_all, first: string) => first.toUpperCase());
  return `${prefix}Workload${suffix}`;
}

/** `stalled` lists the workloads that have passed their progress deadline. */
export function workloadConditions(operand: string, workloads: KubeObject[], stalled: KubeObject[]): NewCondition[] {
  const states = workloads.map((workload) => ({ workload, name: objectKey(refOf(workload)), ...rolloutOf(workload) }));
  const down = states.filter(({ workload }) => !isServing(workload)).map(({ name }) => `${name} has no available pod`);
  const moving = states.filter(({ done }) => !done).map(({ name, message }) => `${name} ${message}`);
  const isStalled = new Set(stalled);
  const failed = states.flatMap(({ workload, name, message, failure }) => {
    if (failure) return { reason: failure.reason, text: `${name} ${failure.message}` };
    return isStalled.has(workload)
      ? { reason: "WorkloadNotProgressing", text: `${name} is not progressing: it ${message}` }
      : [];
  });
  const failures = failed.map(({ text }) => text);
  return [
    conditionFrom(workloadType(operand, "Available"), "NoPods", down),
    conditionFrom(workloadType(operand, "Progressing"), "RollingOut", moving),
    conditionFrom(workloadType(operand, "Degraded"), failed[0]?.reason, failures),
  ];
}
