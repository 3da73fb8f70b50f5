import type * as z from "zod";
import { timestamp } from "../../api/conditions.ts";
import { isJsonObject, type Json, type JsonObject, objectsAt, sameJson } from "../../api/json.ts";
import type { Report } from "./report.ts";

/** These say that a run is not done. One that outlived its run would keep kstatus waiting for ever. */
const perRunConditions = new Set(["Stalled", "Reconciling"]);

export type StatusInputs = {
  stored: Json | undefined;
  report: Report;
  /** That of the object which the run saw. */
  generation: number | undefined;
  now: number;
  /** The author's schema of the status, if there is one. */
  schema?: z.ZodObject;
};

/** The stored status with a run's report merged in, or `undefined` if that changes nothing. */
export function nextStatus({ stored, report, generation, now, schema }: StatusInputs): JsonObject | undefined {
  const before = isJsonObject(stored) ? stored : {};
  const changed = Object.entries(report.fields).filter(
    ([field, value]) => !sameJson(before[field], value) && !isStoredAs(schema, field, value, before[field]),
  );
  const status: JsonObject = { ...before, ...Object.fromEntries(changed) };
  // Without a verdict, the stored conditions must not pass for one on this generation.
  if (report.conditions.size > 0) {
    status["observedGeneration"] = generation;
    status["conditions"] = mergeConditions(objectsAt(before, "conditions"), report, generation, now);
  }
  return sameJson(before, status) ? undefined : status;
}

/** Whether the server turns `value` into `stored`. It prunes and defaults as the schema of its CRD does. */
function isStoredAs(schema: z.ZodObject | undefined, field: string, value?: Json, stored?: Json): boolean {
  const parsed = schema?.safeParse({ [field]: value ?? undefined });
  return parsed?.success === true && sameJson(parsed.data[field], stored);
}

function mergeConditions(stored: JsonObject[], report: Report, generation: number | undefined, now: number): Json[] {
  const kept = stored.filter(
    ({ type }) => typeof type !== "string" || !perRunConditions.has(type) || report.conditions.has(type),
  );
  const byType = new Map<Json | undefined, JsonObject>(kept.map((condition) => [condition["type"], condition]));
  for (const [type, condition] of report.conditions) {
    const before = byType.get(type);
    const since = before?.["status"] === condition?.status ? before?.["lastTransitionTime"] : undefined;
    const stamps = { lastTransitionTime: since ?? timestamp(now), observedGeneration: generation };
    if (condition) byType.set(type, { ...before, ...condition, ...stamps });
    else byType.delete(type);
  }
  return [...byType.values()];
}
