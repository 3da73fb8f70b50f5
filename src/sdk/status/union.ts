import type { ConditionStatus, NewCondition } from "../../api/conditions.ts";
import { truncate } from "../../api/text.ts";

/** How long a Degraded input whose type matches `types`, or any if that is left out, must be bad before it counts. */
export type InertiaRule = { types?: RegExp; ms: number };

/** A named condition, and the `performance.now()` from which it has had its status. */
export type TimedCondition = NewCondition & { since: number; lastTransitionTime?: string };

/** The conditions that every ClusterOperator carries, each with its good value. */
export const goodStatus = { Available: "True", Progressing: "False", Degraded: "False", Upgradeable: "True" } as const;

/** The reason of a controller that has passed its deadline. */
export const stuckReason = "Stuck";

const allGoodStatus = { ...goodStatus, EvaluationConditionsDetected: "False" } as const;
const defaultInertiaMs = 120_000;
/** A status too large to store would be lost whole. */
const longestMessage = 32_768;

export function isGood({ type, status }: { type: string; status: string }): boolean {
  return Object.entries(allGoodStatus).some(([suffix, good]) => type.endsWith(suffix) && status === good);
}

/** Whether a named condition counts towards one of a ClusterOperator's. */
export function isCombined(type: string): boolean {
  return Object.keys(allGoodStatus).some((suffix) => type.endsWith(suffix));
}

function surfacesAt({ type, reason, since }: TimedCondition, inertia: readonly InertiaRule[]): number {
  if (!type.endsWith("Degraded")) return -Infinity;
  // The liveness probe ends a hung process before any inertia does, each time, so the hang would never show.
  if (type.endsWith("ControllerDegraded") && reason === stuckReason) return -Infinity;
  return since + inertiaOf(type, inertia);
}

export function inertiaOf(type: string, inertia: readonly InertiaRule[]): number {
  return inertia.find(({ types }) => !types || type.search(types) >= 0)?.ms ?? defaultInertiaMs;
}

function messageOf(inputs: readonly TimedCondition[]): string {
  const lines = inputs.flatMap(({ type, message }) =>
    [...new Set(message?.split("\n"))].filter(Boolean).map((line) => `${type}: ${line}`),
  );
  return truncate(lines.join("\n"), longestMessage);
}

function union(
  type: string,
  good: ConditionStatus,
  inputs: TimedCondition[],
  surfaced: (input: TimedCondition) => boolean,
): NewCondition {
  if (inputs.length === 0) return { type, status: "Unknown", reason: "NoData" };
  const bad = inputs.filter(({ status }) => status !== good);
  if (!bad.some(surfaced))
    return { type, status: good, reason: "AsExpected", message: messageOf(inputs) || "All is well" };
  const reasons = bad.map((input) => [input.type.slice(0, -type.length), input.reason].filter(Boolean).join("_"));
  return {
    type,
    status: bad.find(({ status }) => status !== "Unknown")?.status ?? "Unknown",
    reason: reasons.toSorted().join("::") || "Unspecified",
    message: messageOf(bad) || messageOf(bad.map((input) => ({ ...input, message: input.status }))),
  };
}

/** Each of a ClusterOperator's conditions, as the union of the inputs whose type ends with its name. */
export function combine(
  inputs: readonly TimedCondition[],
  inertia: readonly InertiaRule[],
  now: number,
): NewCondition[] {
  const sorted = inputs.toSorted((a, b) => (a.type < b.type ? -1 : 1));
  return Object.entries(allGoodStatus).flatMap(([type, good]) => {
    const own = sorted.filter((input) => input.type.endsWith(type));
    if (own.length === 0 && !(type in goodStatus)) return [];
    return [union(type, good, own, (input) => surfacesAt(input, inertia) <= now)];
  });
}

/** When the union next changes by the passing of time alone; `Infinity` for never. */
export function nextChange(inputs: readonly TimedCondition[], inertia: readonly InertiaRule[], now: number): number {
  const times = inputs.filter((input) => !isGood(input)).map((input) => surfacesAt(input, inertia));
  return Math.min(...times.filter((time) => time > now));
}
