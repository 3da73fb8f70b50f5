// The record of what releases have written, which ReleaseState keeps in `status.written`. Pure.
import { gunzipSync, gzipSync } from "node:zlib";
import * as z from "zod";
import { tryParseJson } from "../../api/json.ts";
import { objectKey } from "../../api/object.ts";
import { objectRefSchema } from "../../api/schemas.ts";
import type { Manifest, Release } from "../../release/format/release.ts";
import { manifestsOf, type Plan } from "../plan/plan.ts";
import { annotatedReason, leftoverReasons } from "./reasons.ts";

const entrySchema = z.object({
  ref: objectRefSchema,
  runLevel: z.string().optional(),
  component: z.string().optional(),
  /** What its last manifest said against pruning it. */
  keep: z.enum(leftoverReasons).optional(),
  /** Set once an update has left it in place. From then on, only `keelson prune` deletes it. */
  leftover: z.enum(leftoverReasons).optional(),
  /** The version of the release that saw it gone. The next looks again, since a late write may have brought it back. */
  goneIn: z.string().optional(),
});

const recordSchema = z.object({
  format: z.literal(1),
  /** The newest release whose objects are in `entries`. */
  release: z.object({ version: z.string(), image: z.string() }),
  /** False until the objects from before the record began have been added. */
  isComplete: z.boolean(),
  /** Each release's objects are in the order of applying them. */
  entries: z.array(entrySchema),
});

export type Entry = z.infer<typeof entrySchema>;
export type WrittenRecord = z.infer<typeof recordSchema>;

/** ReleaseState must stay far below the server's limit for one object. This holds some 20,000 objects. */
const maxEncodedLength = 400_000;
const maxDecodedBytes = 64 * 2 ** 20;

export const keyOf = ({ ref }: Entry): string => objectKey(ref);

/** Gzipped JSON, in base64. A record that is too large loses its oldest entries, whose objects are then never pruned. */
export function encodeRecord(record: WrittenRecord): string {
  const text = gzipSync(JSON.stringify(record)).toString("base64");
  if (text.length <= maxEncodedLength) return text;
  const entries = record.entries.slice(Math.ceil(record.entries.length / 10));
  return encodeRecord({ ...record, entries, isComplete: false });
}

/** A damaged record, or one of a newer format, counts as lost. */
export function decodeRecord(text: string | undefined): WrittenRecord | undefined {
  if (text === undefined) return undefined;
  try {
    const json = gunzipSync(Buffer.from(text, "base64"), { maxOutputLength: maxDecodedBytes });
    return recordSchema.safeParse(tryParseJson(json.toString())).data;
  } catch {
    return undefined;
  }
}

export function entryOf({ ref, runLevel, component, annotations }: Manifest): Entry {
  return { ref, runLevel, component, keep: annotatedReason(ref, annotations) };
}

/**
 * The record with the plan's objects in it. The first rollout that prunes begins it, and every later plan adds to it.
 * It is the same object if there is nothing to add.
 */
export function withPlan(
  record: WrittenRecord | undefined,
  plan: Plan,
  { version, image }: Pick<Release, "version" | "image">,
): WrittenRecord | undefined {
  if (!record && !plan.policy.prunes) return undefined;
  const planned = new Map(manifestsOf(plan).map((manifest) => [manifest.key, entryOf(manifest)]));
  const others = record?.entries.filter((entry) => !planned.has(keyOf(entry))) ?? [];
  // At rest the steps are in another order, which is no reason for a write.
  const isRecorded =
    record?.release.image === image &&
    record.release.version === version &&
    record.entries.filter((entry) => planned.has(keyOf(entry)) && isCurrent(entry)).length === planned.size;
  if (isRecorded && !plan.policy.inProgress) return record;
  const entries = [...others, ...planned.values()];
  return { format: 1, release: { version, image }, isComplete: record?.isComplete ?? false, entries };
}

/** Whether the object is in the recorded release, or has yet to be pruned. */
export function isCurrent({ leftover, goneIn }: Entry): boolean {
  return !leftover && goneIn === undefined;
}

export function leftoversIn(record: WrittenRecord | undefined): Entry[] {
  return record?.entries.filter(({ leftover }) => leftover) ?? [];
}

/**
 * The entries that the plan lacks, in the reverse of the order in which they were applied. A release prunes an object
 * only once, so a change of values does not delete what someone has restored.
 */
export function droppedBy(plan: Plan, { entries, release }: WrittenRecord): Entry[] {
  return inDeletionOrder(
    plan,
    entries.filter(({ goneIn }) => goneIn !== release.version),
  );
}

/** Those of `entries` that the plan lacks, last applied first. */
export function inDeletionOrder(plan: Plan, entries: readonly Entry[]): Entry[] {
  const planned = new Set(manifestsOf(plan).map(({ key }) => key));
  const level = ({ runLevel }: Entry): number => Number(runLevel ?? Number.MAX_SAFE_INTEGER);
  const dropped = entries.filter((entry) => !planned.has(keyOf(entry)));
  return dropped.toSorted((a, b) => level(a) - level(b)).toReversed();
}
