// The update graph as it is stored: a set of changes that only grows, so that two copies merge by their union.
import { randomBytes } from "node:crypto";
import * as z from "zod";
import { messageOf, printable } from "../../api/text.ts";
import { parseDocument } from "../../api/validation.ts";
import { parseVersion } from "../../api/versions.ts";
import { digestPattern } from "../registry/reference.ts";

/** The content is at fault, and not the connection. */
export class GraphError extends Error {}
/** A writer must not replace what it cannot read. */
export class NewerGraphError extends GraphError {}

export const graphFormat = 1;
export const changeIdPattern = /^\d{8}-[\da-f]{16}$/;
export const channelPattern = /^\w[\w.-]{0,127}$/;

const id = z.string().regex(changeIdPattern);
const version = z.string().refine((given) => parseVersion(given) !== undefined, "not a semantic version");
const channel = z.string().regex(channelPattern);
/**
 * `oc` prints a status as it is. And the API server replaces half a surrogate pair, as the buffer does here, so a status
 * with one would be written again and again.
 */
const text = z.string().overwrite((given) => printable(Buffer.from(given).toString().replaceAll("\r\n", "\n")));
const url = text.max(2000).optional();
/** A turn must be a time that the API server takes. */
const since = z.iso.datetime().regex(/^[12]/);
/** These limits are within those of ClusterVersion's CRD. */
const riskSchema = z.object({
  name: text.min(1).max(256),
  message: text.min(1).max(4096),
  url,
  /** Without it, the risk always applies. */
  promql: text.min(1).max(16_384).optional(),
  /** Ranges of the versions that are exposed. Without it, all are. */
  from: z.array(z.string()).min(1).optional(),
});
const offerSchema = z.object({ channel, since, phaseInSeconds: z.int().min(0).max(1e8) });
const releaseSchema = z.object({
  version,
  digest: z.string().regex(digestPattern),
  previous: z.array(z.string()),
  /** As in the release's policy. */
  allowsHops: z.boolean().optional(),
  url,
  architecture: z.literal("Multi").optional(),
});

const editSchema = z.discriminatedUnion("type", [
  /** `lifts` names the withdrawals that its author had seen. Any other stands, whichever came first. */
  releaseSchema.extend({ type: z.literal("Promote"), offers: z.array(offerSchema), lifts: z.array(id).optional() }),
  /** Without `channels`, it is for all of them. */
  z.object({
    type: z.literal("Withdraw"),
    version,
    channels: z.array(channel).optional(),
    reason: text.min(1).max(1000),
  }),
  z.object({ type: z.literal("AddRisk"), version, risk: riskSchema }),
  z.object({ type: z.literal("RemoveRisk"), version, name: z.string() }),
  /** Takes back a promotion that met another of the same version. */
  z.object({ type: z.literal("Cancel"), change: id }),
]);
export const changeSchema = z.intersection(z.object({ id }), editSchema);

export type GraphRisk = z.infer<typeof riskSchema>;
export type Offer = z.infer<typeof offerSchema>;
export type ReleaseFacts = z.infer<typeof releaseSchema>;
export type Edit = z.infer<typeof editSchema>;
export type Change = z.infer<typeof changeSchema>;

export function parseChanges(bytes: Uint8Array, what: string): Change[] {
  try {
    const { format } = parseDocument(z.object({ format: z.int().positive() }), bytes, "it");
    if (format > graphFormat)
      throw new NewerGraphError(`${what} has format ${format}, which only a newer Keelson can read`);
    return mergeChanges(parseDocument(z.object({ changes: z.array(changeSchema) }), bytes, "it").changes);
  } catch (error) {
    throw error instanceof GraphError ? error : new GraphError(`${what} is damaged: ${messageOf(error)}`);
  }
}

/** The union, in the order in which the changes take effect. */
export function mergeChanges(...lists: (readonly Change[])[]): Change[] {
  const byId = new Map(lists.flat().map((change) => [change.id, change]));
  return [...byId.values()].toSorted((a, b) => (a.id < b.id ? -1 : 1));
}

/** An ID starts with a counter, so that a change follows all that its author had seen, whatever the clocks say. */
export function nextChangeId(known: readonly Change[]): string {
  const counter = Number.parseInt(known.at(-1)?.id ?? "0", 10) + 1;
  return `${String(counter).padStart(8, "0")}-${randomBytes(8).toString("hex")}`;
}
