// The part of ReleaseState's status that tells how a rollout is going: its waits, levels, repairs and timings.
import * as z from "zod";
import { operandVersionSchema } from "./cluster-operator.ts";
import { count, objectRefSchema, text, time } from "./schemas.ts";

const changeSchema = z.object({
  change: z.enum(["Deleted", "Edited"]),
  fields: z.array(z.string()),
  /** How many more fields did not fit in the list. */
  omittedFields: count.optional(),
  managers: z.array(z.string()),
});

/** A step that is waiting or has failed. Steps that are done, or not reached yet, have no verdict. */
const verdictSchema = z.object({
  object: objectRefSchema,
  file: z.string(),
  runLevel: text,
  component: text,
  state: z.enum(["Waiting", "Failed"]),
  reason: z.string(),
  message: z.string(),
  since: time,
  /** From this time on, the wait is reported as a failure. */
  failsAt: time.optional(),
  retryAt: time.optional(),
  /** For a hook, its phase, followed by "clean-up" if the step deletes it. */
  hook: text,
  /** The command that clears the failure, if there is one. */
  remedy: text,
  /** The missing kind or namespace that the step needs. */
  need: text,
  /** What is wrong with the need, as in "is not served". */
  needProblem: text,
  /** The file that provides the kind or namespace, if the release has one. */
  needProvider: text,
  /** For a ClusterOperator, the versions that it has yet to report. */
  awaitedVersions: z.array(operandVersionSchema).optional(),
  /** For a ClusterOperator, the workloads of its component, one of which should be reporting. */
  workloads: z.array(objectRefSchema).optional(),
  /** For a workload or Job with no deadline of its own, what has kept a new pod from running for too long. */
  stalledPod: text,
  /** For a suspended object, the drift that will be repaired. */
  drift: changeSchema.optional(),
  /** What the step blocks until it is done. */
  holds: z.enum(["Component", "LaterLevels", "Nothing"]),
});

/** Consecutive manifests with the same run level. `last` is the object that finished last. */
const levelSchema = z.object({
  runLevel: text,
  done: count,
  total: count,
  startedAt: time.optional(),
  finishedAt: time.optional(),
  last: text,
  longestWait: z.object({ object: z.string(), milliseconds: count }).optional(),
  components: z.array(z.object({ name: z.string(), done: count, total: count })).optional(),
});

export const objectDriftSchema = z.object({ object: objectRefSchema, ...changeSchema.shape });

export const driftSchema = z.object({
  ...objectDriftSchema.shape,
  repairedAt: time,
  repairMilliseconds: count,
});

/** A time in which a pause or a suspension held the rollout. It has no `until` while it lasts. */
const holdSchema = z.object({ from: time, until: time.optional(), suspended: z.boolean().optional() });

export const rolloutSchema = z.object({
  version: z.string(),
  image: z.string(),
  mode: z.enum(["Installing", "Updating", "Reconciling"]),
  /** Set while a rollback is under way, whose levels are in reverse. */
  reversed: z.boolean().optional(),
  done: count,
  total: count,
  /** The furthest stage of the plan that has opened. */
  reached: count,
  levels: z.array(levelSchema),
  verdicts: z.array(verdictSchema),
  /** How many verdicts did not fit in the list. */
  omitted: count,
  paused: z.object({ beforeRunLevel: text, beforePruning: z.boolean().optional() }).optional(),
  /** Oldest first. */
  held: z.array(holdSchema).optional(),
  warnings: z.array(z.string()),
  /** Every object of the plan, and a letter for the state of each. See `object-list.ts`. */
  objects: z.object({ format: count, names: z.string(), states: z.string() }).optional(),
});

export const timingSchema = rolloutSchema.pick({ version: true, mode: true, levels: true, held: true }).extend({
  /** That of its history entry. */
  startedTime: time.optional(),
  /** When another request replaced it, if it never completed. */
  abandonedAt: time.optional(),
});

export type ObjectChange = z.infer<typeof changeSchema>;
export type ObjectDrift = z.infer<typeof objectDriftSchema>;
export type RolloutReport = z.infer<typeof rolloutSchema>;
export type ReportedVerdict = z.infer<typeof verdictSchema>;
export type Hold = z.infer<typeof holdSchema>;
export type Timing = z.infer<typeof timingSchema>;
export type LevelReport = z.infer<typeof levelSchema>;
export type DriftRecord = z.infer<typeof driftSchema>;
export type Mode = RolloutReport["mode"];

/** Where a pause holds an update, as words to follow "paused". Empty if that is not known. */
export function pausePlace({ beforeRunLevel, beforePruning }: NonNullable<RolloutReport["paused"]>): string {
  return beforePruning ? " before pruning" : beforeRunLevel ? ` before run level ${beforeRunLevel}` : "";
}
