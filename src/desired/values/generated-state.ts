// What a cluster remembers of its generated values.
import * as z from "zod";

const entrySchema = z.strictObject({
  /** When it was made or taken, in milliseconds, like the other times. */
  since: z.number(),
  value: z.string(),
  /** A digest of what a certificate was issued for, or of the inputs for which a checksum's live value was taken. */
  inputs: z.string().optional(),
  renewAt: z.number().optional(),
  /** The certificates that this one replaces. They stay in its bundle until they expire. */
  replaced: z.array(z.string()).optional(),
  /** From when clients are taken to trust it. It is set once every bundle in the cluster has been seen to hold it. */
  trustedAt: z.number().optional(),
});

export const generatedStateSchema = z.strictObject({
  format: z.literal(1, "this format needs a newer Keelson"),
  /** By `TYPE NAME`. A certificate for other names has its inputs as a third word. */
  entries: z.record(z.string(), entrySchema),
});

export type Entry = z.infer<typeof entrySchema>;
export type GeneratedState = z.infer<typeof generatedStateSchema>;

/** A Secret holds 1 MiB, and these share one. Entries in use do not count, or a large release would leave a rollback none. */
const maxUnusedBytes = 256 * 1024;

/** Drops entries that are not in use until the rest fit: the oldest first, and passwords, which may guard data, last. */
export function boundedState(entries: ReadonlyMap<string, Entry>, isUsed: (id: string) => boolean): GeneratedState {
  const isPassword = (id: string): number => Number(id.startsWith("random "));
  const unused = [...entries].filter(([id]) => !isUsed(id));
  const kept = new Map(entries);
  let bytes = JSON.stringify(unused).length;
  for (const item of unused.toSorted(([a, x], [b, y]) => isPassword(a) - isPassword(b) || x.since - y.since)) {
    if (bytes <= maxUnusedBytes) break;
    bytes -= JSON.stringify(item).length;
    kept.delete(item[0]);
  }
  return { format: 1, entries: Object.fromEntries(kept) };
}
