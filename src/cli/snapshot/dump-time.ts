import type { Json } from "../../api/json.ts";
import type { KubeObject } from "../../api/object.ts";
import { timeOf } from "../../explain/time.ts";
import type { DumpFile } from "./dump-files.ts";

/** When a dump with no marker of ours was made; 0 if nothing tells. */
export async function estimateTime(objects: KubeObject[], files: DumpFile[]): Promise<number> {
  return Math.max(latestTime(objects), await stampedTime(files));
}

/** The latest thing known to have happened, which is as near as the objects can say when they were saved. */
function latestTime(value: Json | undefined, key = ""): number {
  if (typeof value === "string")
    return /^(?!deletion)\w+(Time|Timestamp)$|^(since|(repaired|started|finished)At)$/.test(key)
      ? (timeOf(value) ?? 0)
      : 0;
  if (typeof value !== "object" || value === null) return 0;
  return Object.entries(value).reduce((latest, [name, item]) => Math.max(latest, latestTime(item, name)), 0);
}

/** A must-gather notes when it began and ended, as Go prints a time. */
async function stampedTime(files: DumpFile[]): Promise<number> {
  const file = files.find(({ role }) => role === "Timestamp");
  const text = Buffer.from((await file?.read().catch(() => undefined)) ?? []).toString("utf8", 0, 4096);
  const stamps = [...text.matchAll(/(\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d)\S* ([+-]\d\d)(\d\d)/g)];
  return Math.max(
    0,
    ...stamps.map(([, day, time, hours, minutes]) => timeOf(`${day}T${time}${hours}:${minutes}`) ?? 0),
  );
}
