// Automatic rollback in ReleaseState: the settings in its spec, and the timer and the records in its status.
import * as z from "zod";
import { time } from "./schemas.ts";

const seconds = z
  .number()
  .min(0)
  .max(2 ** 31 - 1)
  .meta({ type: "integer" });

/** The reason of ReleaseAccepted for a release that was rolled back automatically. */
export const rolledBackReason = "RolledBack";

export const maxRollbackRequests = 10;

/** How long an update may fail before it is rolled back. 0 means never. */
export const autoRollbackSchema = z.object({
  afterSeconds: seconds.optional(),
  /** For the release with this digest, in place of the cluster's setting. */
  requests: z
    .array(z.object({ digest: z.string(), afterSeconds: seconds }))
    .max(maxRollbackRequests)
    .optional(),
  /** The `id` in `status.autoRollbacks` of the release that may be tried again. */
  retry: z.string().optional(),
});

/** The history entry of an update, and its failure. */
const failingUpdateSchema = z.object({
  version: z.string(),
  image: z.string(),
  startedTime: time,
  failingSince: time,
  failure: z.string(),
});

/** `refusal` says why no rollback happens at `dueAt`, as things stand. */
export const rollbackTimerSchema = failingUpdateSchema.extend({ dueAt: time, refusal: z.string().optional() });

/** It is written before the rollback's history entry, and counts only together with that. */
export const autoRollbackRecordSchema = failingUpdateSchema.extend({
  id: z.string(),
  /** That of ClusterVersion at the decision. A request for the failed release in any later one is left as it is. */
  generation: z.number().meta({ type: "integer" }),
});

export type AutoRollbackSettings = z.infer<typeof autoRollbackSchema>;
export type RollbackTimer = z.infer<typeof rollbackTimerSchema>;
export type AutoRollbackRecord = z.infer<typeof autoRollbackRecordSchema>;
