import { basename } from "node:path";
import type { Json } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import type { KubeObject } from "../../api/object.ts";
import { poolKind } from "../../explain/evidence/machines.ts";
import { timeOf } from "../../explain/time.ts";
import type { DumpFile } from "./dump-files.ts";

const pastTimeField = /^(?!deletion)\w+(Time|Timestamp)$|^(since|(repaired|started|finished)At)$/;

/** Estimates when a dump that `keelson gather` did not write was made; 0 if it has no timestamps. */
export async function estimateTime(source: string, objects: KubeObject[], files: DumpFile[]): Promise<number> {
  return Math.max(objectsTime(objects), await mustGatherTime(files), insightsTime(source));
}

/** Nodes have a heartbeat, and so the best time. But if all are newer than everything else, they were saved on another occasion. */
function objectsTime(objects: KubeObject[]): number {
  const ofRest = latestTime(objects.filter((object) => !isKind(object, kinds.node, poolKind)));
  const existedThen = ({ metadata }: KubeObject): boolean =>
    !ofRest || (timeOf(metadata.creationTimestamp) ?? Infinity) <= ofRest;
  const machines = [kinds.node, poolKind].map((kind) => objects.filter((object) => isKind(object, kind)));
  return Math.max(ofRest, latestTime(machines.filter((ofKind) => ofKind.some(existedThen))));
}

/** The latest timestamp of a past event in the objects. The dump was made no earlier. */
function latestTime(value: Json | undefined, key = ""): number {
  if (typeof value === "string") return pastTimeField.test(key) ? (timeOf(value) ?? 0) : 0;
  if (typeof value !== "object" || value === null) return 0;
  return Object.entries(value).reduce((latest, [name, item]) => Math.max(latest, latestTime(item, name)), 0);
}

/** An Insights archive has its time only in its name, in UTC. */
function insightsTime(source: string): number {
  const [, day, ...time] = /^insights-(\d{4}-\d\d-\d\d)-(\d\d)(\d\d)(\d\d)/.exec(basename(source)) ?? [];
  return (day && timeOf(`${day}T${time.join(":")}Z`)) || 0;
}

/** The latest time in a must-gather's `timestamp` file, which has its start and end in Go's format. */
async function mustGatherTime(files: DumpFile[]): Promise<number> {
  const file = files.find(({ role }) => role === "Timestamp");
  const text = Buffer.from((await file?.read().catch(() => undefined)) ?? []).toString("utf8", 0, 4096);
  const stamps = [...text.matchAll(/(\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d)\S* ([+-]\d\d)(\d\d)/g)];
  const times = stamps.map(([, day, time, hours, minutes]) => timeOf(`${day}T${time}${hours}:${minutes}`) ?? 0);
  return Math.max(0, ...times);
}
