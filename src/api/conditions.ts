import * as z from "zod";
import { type Json, type JsonObject, objectsAt, stringAt, valueAt } from "./json.ts";
import type { KubeObject } from "./object.ts";

export const conditionSchema = z.object({
  type: z.string(),
  status: z.string(),
  reason: z.string().optional(),
  message: z.string().optional(),
  lastTransitionTime: z.string().nullish().meta({ format: "date-time" }),
});

export type Condition = z.infer<typeof conditionSchema>;
export type ConditionStatus = "True" | "False" | "Unknown";

/** A condition without its transition time, which `stampConditions` adds. */
export type NewCondition = { type: string; status: ConditionStatus; reason?: string; message?: string };

/** A time as Kubernetes writes it: whole seconds, in UTC. */
export function timestamp(milliseconds: number): string {
  return new Date(milliseconds).toISOString().replace(/\.\d+Z$/, "Z");
}

export function findCondition(
  conditions: readonly Condition[] | null | undefined,
  type: string,
): Condition | undefined {
  return conditions?.find((condition) => condition.type === type);
}

/** Finds a condition of an unvalidated object. If `status` is given, the condition must have it. */
export function conditionOf(object: Json | undefined, type: string, status?: ConditionStatus): JsonObject | undefined {
  const found = objectsAt(object, "status", "conditions").find((condition) => condition["type"] === type);
  return !status || found?.["status"] === status ? found : undefined;
}

/** The `message` of a condition or similar, or else its `reason`, or else the empty string. */
export function messageOrReason(part: Json | undefined): string {
  return stringAt(part, "message") || stringAt(part, "reason") || "";
}

export function conditionIs(
  conditions: readonly Condition[] | null | undefined,
  type: string,
  status: ConditionStatus,
): boolean {
  return findCondition(conditions, type)?.status === status;
}

/** Sets each `lastTransitionTime`: kept from `previous` if the status is unchanged, and otherwise `now`. */
export function stampConditions(
  previous: readonly Condition[] | null | undefined,
  next: readonly NewCondition[],
  now: number,
): Condition[] {
  return next.map(({ type, status, reason, message }) => {
    const before = findCondition(previous, type);
    const lastTransitionTime = (before?.status === status && before.lastTransitionTime) || timestamp(now);
    return { type, status, ...(reason && { reason }), ...(message && { message }), lastTransitionTime };
  });
}

/** The `observedGeneration` of a status or a condition. Some controllers write it as text. */
export function observedGeneration(part: Json | undefined): number | undefined {
  const value = valueAt(part, "observedGeneration");
  return typeof value === "number" || (typeof value === "string" && /^\d+$/.test(value)) ? Number(value) : undefined;
}

export function isStatusStale({ metadata: { generation }, status }: KubeObject): boolean {
  return generation !== undefined && (observedGeneration(status) ?? generation) !== generation;
}

/** In a condition, 0 is what a controller writes that does not set the field. */
export function isConditionStale({ metadata: { generation } }: KubeObject, condition: Json | undefined): boolean {
  return generation !== undefined && (observedGeneration(condition) || generation) !== generation;
}
