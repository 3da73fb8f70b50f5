import * as z from "zod";
import { type Json, type JsonObject, objectsAt, stringAt } from "./json.ts";

export const conditionSchema = z.object({
  type: z.string(),
  status: z.string(),
  reason: z.string().optional(),
  message: z.string().optional(),
  lastTransitionTime: z.string().nullish().meta({ format: "date-time" }),
});

export type Condition = z.infer<typeof conditionSchema>;
export type ConditionStatus = "True" | "False" | "Unknown";

/** A condition as code states it. Its time is filled in by `stampConditions`. */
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

/** A condition in the status of an object that has been through no schema. With `status`, only if it has that one. */
export function conditionOf(object: Json | undefined, type: string, status?: ConditionStatus): JsonObject | undefined {
  const found = objectsAt(object, "status", "conditions").find((condition) => condition["type"] === type);
  return !status || found?.["status"] === status ? found : undefined;
}

/** What a condition, or anything else with a message and a reason, has to say; empty if nothing. */
export function wordsOf(part: Json | undefined): string {
  return stringAt(part, "message") || stringAt(part, "reason") || "";
}

export function conditionIs(
  conditions: readonly Condition[] | null | undefined,
  type: string,
  status: ConditionStatus,
): boolean {
  return findCondition(conditions, type)?.status === status;
}

/** Gives each of `next` its transition time: the one in `previous` while its status is the same, or else `now`. */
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
