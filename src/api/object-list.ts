// The objects of a plan and their states, as ReleaseState keeps them in `status.rollout.objects`.
import { gunzipSync, gzipSync } from "node:zlib";
import * as z from "zod";
import type { ObjectRef } from "./object.ts";

export const objectListFormat = 1;

/** `states` has one of these for each object of the list. */
export const stateLetters = {
  Done: "d",
  Queued: "q",
  Working: "p",
  Waiting: "w",
  Failed: "f",
  Overridden: "o",
  NotDue: "n",
} as const;

/** A step of the plan, or a manifest that has none. */
export type ListedObject = {
  ref: ObjectRef;
  file: string;
  runLevel?: string;
  component?: string;
  /** As in a verdict. */
  hook?: string;
  role?: "Delete" | "CreateOnly";
  /** For a step, its stage, and the index of its entry in the report's `levels`. */
  stage?: number;
  level?: number;
};

/** `total` counts the objects that did not fit as well. */
export type ListedObjects = { objects: ListedObject[]; total: number };

const texts = z.array(z.string());
const indexes = z.array(z.number().nullable());

/** By column, since like values next to each other compress better. An absent text is empty. */
const columnsSchema = z.object({
  total: z.number(),
  apiVersion: texts,
  kind: texts,
  namespace: texts,
  name: texts,
  file: texts,
  runLevel: texts,
  component: texts,
  hook: texts,
  role: z.array(z.enum(["", "Delete", "CreateOnly"])),
  stage: indexes,
  level: indexes,
});

/** Every write of the status carries the list, and the whole must stay far below the server's limit for one object. */
const maxEncodedLength = 200_000;
const maxObjects = 20_000;
const maxDecodedBytes = 64 * 2 ** 20;

function columnsOf({ objects, total }: ListedObjects): z.infer<typeof columnsSchema> {
  return {
    total,
    apiVersion: objects.map(({ ref }) => ref.apiVersion),
    kind: objects.map(({ ref }) => ref.kind),
    namespace: objects.map(({ ref }) => ref.namespace ?? ""),
    name: objects.map(({ ref }) => ref.name),
    file: objects.map(({ file }) => file),
    runLevel: objects.map(({ runLevel }) => runLevel ?? ""),
    component: objects.map(({ component }) => component ?? ""),
    hook: objects.map(({ hook }) => hook ?? ""),
    role: objects.map(({ role }) => role ?? ""),
    stage: objects.map(({ stage }) => stage ?? null),
    level: objects.map(({ level }) => level ?? null),
  };
}

/**
 * Gzipped JSON, in base64, of the first `count` objects: as many as fit. A `published` text that says the same is kept,
 * because another version of zlib may compress differently, and that is no reason for a write.
 */
export function encodeObjects(objects: ListedObject[], published?: string): { names: string; count: number } {
  const before = decodeObjects(published ?? "");
  const jsonOf = (count: number): string =>
    JSON.stringify(columnsOf({ objects: objects.slice(0, count), total: objects.length }));
  if (published && before && JSON.stringify(columnsOf(before)) === jsonOf(before.objects.length))
    return { names: published, count: before.objects.length };
  for (let count = Math.min(objects.length, maxObjects); ;) {
    const names = gzipSync(jsonOf(count)).toString("base64");
    if (names.length <= maxEncodedLength) return { names, count };
    count = Math.floor((0.95 * count * maxEncodedLength) / names.length);
  }
}

/** Undefined if the text is damaged. */
export function decodeObjects(names: string): ListedObjects | undefined {
  let columns: z.infer<typeof columnsSchema>;
  try {
    const json = gunzipSync(Buffer.from(names, "base64"), { maxOutputLength: maxDecodedBytes });
    columns = columnsSchema.parse(JSON.parse(json.toString()));
  } catch {
    return undefined;
  }
  const objects = columns.name.map((name, index): ListedObject => ({
    ref: {
      apiVersion: columns.apiVersion[index] ?? "",
      kind: columns.kind[index] ?? "",
      namespace: columns.namespace[index] || undefined,
      name,
    },
    file: columns.file[index] ?? "",
    runLevel: columns.runLevel[index] || undefined,
    component: columns.component[index] || undefined,
    hook: columns.hook[index] || undefined,
    role: columns.role[index] || undefined,
    stage: columns.stage[index] ?? undefined,
    level: columns.level[index] ?? undefined,
  }));
  return { objects, total: columns.total };
}
