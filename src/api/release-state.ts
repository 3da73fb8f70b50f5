import * as z from "zod";
import { autoRollbackRecordSchema, autoRollbackSchema, rollbackTimerSchema } from "./auto-rollback.ts";
import { historyEntrySchema } from "./cluster-version.ts";
import { numberAt } from "./json.ts";
import { announcedSchema, webhookStatusSchema } from "./notifications.ts";
import type { KubeObject } from "./object.ts";
import { driftSchema, objectDriftSchema, rolloutSchema, timingSchema } from "./rollout-report.ts";
import { count, objectRefSchema, text, time } from "./schemas.ts";
import { parseWith } from "./validation.ts";
import { windowSchema } from "./window-schema.ts";

/** The version of the status below. Raise it, with a migration, only for a change that older code would misread. */
export const stateFormat = 1;

const exemptionSchema = z.object({
  group: text,
  kind: z.string(),
  namespace: text,
  name: z.string(),
  fields: z.array(z.string()),
  /** The object is never deleted or recreated. */
  keep: z.boolean().optional(),
  /** An object has one exemption for each time at which some of its fields expire. */
  until: time.optional(),
});

export const maxSuspensions = 200;

/** Without `component`, it suspends everything. `since` tells one from an earlier one with the same reason. */
const suspensionSchema = z.object({
  component: text,
  reason: z.string(),
  since: time.optional(),
  until: time.optional(),
});

/** The administrator's settings that ClusterVersion has no field for. */
export const releaseStateSpecSchema = z.object({
  waivers: z.array(z.object({ check: z.string(), digest: z.string() })).optional(),
  pause: z.object({ reason: z.string(), until: time.optional(), beforeRunLevel: text }).optional(),
  /** Keelson writes nothing to the objects of a suspended component. */
  suspensions: z.array(suspensionSchema).max(maxSuspensions).optional(),
  autoRollback: autoRollbackSchema.optional(),
  /** An update starts only inside one of these. */
  windows: z.array(windowSchema).max(50).optional(),
  exemptions: z.array(exemptionSchema).optional(),
  /** Attempts in `status.startedJobs` to run again or, with `skip`, to count as succeeded. */
  retries: z.array(z.object({ attempt: z.string(), skip: z.boolean().optional() })).optional(),
  /** The workloads that a takeover may restart, and the Jobs that it may run again, as `kind/namespace/name`. */
  allowedRestarts: z.array(z.string()).optional(),
});

/** A Job, or a pod that is a hook, that has not succeeded. A `Starting` one may not exist yet, and has not run. */
const startedJobSchema = z.object({
  job: z.string(),
  object: objectRefSchema,
  digest: z.string(),
  /** The install or update in which the Job started or failed. */
  rollout: z.string(),
  attempt: z.string(),
  state: z.enum(["Starting", "Running", "Failed"]),
  message: text,
});

/** The operator's flags that affect an update. */
const operatorSchema = z.object({
  profile: text,
  exclude: text,
  trustedKeys: z.array(z.object({ name: z.string(), key: z.string() })),
  alwaysEnabledCapabilities: z.array(z.string()),
  ownerReferences: z.boolean(),
  takeover: z.boolean(),
  /** Which image it reads from a multi-architecture release. */
  architecture: text,
  /** The newest format of uploaded files that it reads. */
  uploadFormat: z.int().optional(),
});

/** `digest` is that of the packed release. */
export const storedReleaseSchema = z.object({
  version: z.string(),
  image: z.string(),
  digest: z.string(),
  fingerprint: z.string(),
  /** The repository whose copies of the images the release runs. */
  imagesFrom: z.string().optional(),
});

/** The reason of a problem that means the rest of the status may be out of date. The cluster itself may be fine. */
export const notObservedReason = "NotObserved";

/** The reason of ReleaseAccepted when a value is missing or invalid. */
export const invalidValuesReason = "InvalidValues";

export const releaseLostReason = "StoredReleaseLost";

/** Something that is wrong with the operator itself. */
const problemSchema = z.object({ reason: z.string(), message: z.string(), since: time });

/** `version` is that of the release. */
export const valuesChangeSchema = z.object({ time, names: z.array(z.string()), version: z.string() });

/** What became of the requested values. It holds names, and never a value. */
const valuesSchema = z.object({
  /** The resourceVersion of the Secret that was last accepted or refused. The history already shows the resulting rollout. */
  observedVersion: text,
  /** Why the requested values are not in force. */
  refusal: text,
  /** Newest first. */
  changes: z.array(valuesChangeSchema).optional(),
});

/** Fields of an object's pod template that keep Helm's value, for as long as the release's template has this digest. */
const keptFieldsSchema = z.object({
  object: z.string(),
  digest: z.string(),
  fields: z.array(z.object({ path: z.array(z.string()), value: z.string() })),
});

/** A component that Helm had, as `release`, before the install or update `rollout` brought it. */
const helmComponentSchema = z.object({
  component: z.string(),
  release: z.string(),
  rollout: z.string(),
  /** The hooks that are still due. There are none if Helm has deployed the same version. */
  hooks: z.enum(["install", "upgrade"]).optional(),
  kept: z.array(keptFieldsSchema),
});

/** A marked manifest. `id` is a hash of its content, and `reason` is its author's. */
const pointOfNoReturnSchema = z.object({
  id: z.string(),
  object: z.string(),
  reason: z.string(),
  /** `Unknown` if the record was lost while the release was being applied. */
  state: z.enum(["Ahead", "Passed", "Unknown"]).optional(),
});

/** What decides whether the history entry that started at `startedTime` can be undone. */
const rollbackRecordSchema = z.object({
  version: z.string(),
  image: z.string(),
  startedTime: time,
  allowsRollback: z.boolean(),
  points: z.array(pointOfNoReturnSchema),
});

/** An object of an abandoned release that a rollback deletes first. With `keep`, it only waits for the Job's pod. */
const removalSchema = z.object({
  object: objectRefSchema,
  component: text,
  attempt: z.string(),
  keep: z.boolean().optional(),
});

/** What the rollback under way has to undo, as it was found before the first write. */
const rollbackSurveySchema = z.object({
  id: z.string(),
  /** The objects that were missing or had other content, in the format of `inventory`. */
  changed: z.string(),
  /** The components with hooks that no abandoned update began. */
  unreached: z.array(z.string()),
  removals: z.array(removalSchema),
});

/** Keelson's own Deployment, by key. Where a release names the image `stated` for it, it gets `running`. */
const keptImageSchema = z.object({ object: z.string(), stated: z.string(), running: z.string() });

export const maxWithdrawn = 50;
const withdrawnSchema = z.object({ version: z.string(), digest: z.string(), reason: z.string() });

export const maxPhaseIns = 50;
const phaseInSchema = z.object({ version: z.string(), offeredAt: time });

export const releaseStateStatusSchema = z.object({
  format: count,
  /** The Lease that the operator holds while it runs, as `namespace/name`. */
  lease: text,
  rollout: rolloutSchema.optional(),
  problems: z.array(problemSchema).optional(),
  /** Copies from ClusterVersion's status, to restore if it is deleted. */
  history: z.array(historyEntrySchema).optional(),
  enabledCapabilities: z.array(z.string()).optional(),
  operator: operatorSchema.optional(),
  /** The Jobs that have succeeded, and the hooks that have been applied. */
  finishedJobs: z.array(z.object({ job: z.string(), digest: z.string() })).optional(),
  startedJobs: z.array(startedJobSchema).optional(),
  /** The installed components, each with the install or update that added it, and one of its objects. */
  components: z.array(z.object({ name: z.string(), rollout: z.string(), object: text })).optional(),
  fromHelm: z.array(helmComponentSchema).optional(),
  rollbackSurvey: rollbackSurveySchema.optional(),
  /** From a rollback on, until an update to another image of Keelson has completed. */
  keptImage: keptImageSchema.optional(),
  /** The objects of the plan that have existed, as ten hex digits of the hash of each key. */
  inventory: text,
  /** The objects that releases have written, for pruning: gzipped JSON, in base64. */
  written: text,
  /** How many objects have left the release without being pruned. `keelson prune` lists them. */
  leftovers: count.optional(),
  /** The objects that admission changed: for each, 16 hex digits of its key's hash, then 16 of its values' hash. */
  admitted: text,
  /** The CA bundles to restore when an object is recreated. */
  preserved: z
    .array(z.object({ json: z.string(), fields: z.array(z.object({ object: z.string(), field: z.string() })) }))
    .optional(),
  /** The releases stored in Secrets, in the Lease's namespace. */
  stored: z.array(storedReleaseSchema).optional(),
  /** For the latest releases of the history, newest first. */
  rollbacks: z.array(rollbackRecordSchema).optional(),
  /** The config, pull secret and saved signatures that the cluster has, so that their loss is noticed after a restart. */
  settings: z.array(objectRefSchema).optional(),
  /** Absent if the release declares no values. */
  values: valuesSchema.optional(),
  /** What preconditions need to know of the running release. */
  survey: z.object({ pendingDeletions: z.array(z.string()), shipsAdminGates: z.boolean() }).optional(),
  /** The newer releases that were withdrawn from the channel, as last seen. They hold through a restart and an outage. */
  withdrawn: z.array(withdrawnSchema).optional(),
  /** This cluster's turn, past or to come, for each update that its channel phases in. */
  phaseIns: z.array(phaseInSchema).optional(),
  /** The suspensions that the operator has taken in: none of its writes to their objects is still under way. */
  suspensions: z.array(suspensionSchema).optional(),
  rollbackTimer: rollbackTimerSchema.optional(),
  /** Newest first. */
  autoRollbacks: z.array(autoRollbackRecordSchema).optional(),
  announced: announcedSchema.optional(),
  /** Absent while the webhook has nothing to report. */
  webhook: webhookStatusSchema.optional(),
  /** What had drifted when a suspension last ended. */
  resumed: z.object({ drift: z.array(objectDriftSchema), omitted: count }).optional(),
  /** The exemptions that expired up to this time have been reported. */
  expiriesReported: time.optional(),
  /** Newest first. */
  drift: z.array(driftSchema).optional(),
  /** Where the time of the latest installs and updates went, newest first. */
  timings: z.array(timingSchema).optional(),
});

export type ReleaseStateSpec = z.infer<typeof releaseStateSpecSchema>;
export type ReleaseStateStatus = z.infer<typeof releaseStateStatusSchema>;
export type Exemption = NonNullable<ReleaseStateSpec["exemptions"]>[number];
export type Suspension = z.infer<typeof suspensionSchema>;
export type Retry = NonNullable<ReleaseStateSpec["retries"]>[number];
export type StartedJob = z.infer<typeof startedJobSchema>;
export type OperatorSettings = z.infer<typeof operatorSchema>;
export type OperatorProblem = z.infer<typeof problemSchema>;
export type PreservedValue = NonNullable<ReleaseStateStatus["preserved"]>[number];
export type StoredRelease = NonNullable<ReleaseStateStatus["stored"]>[number];
export type PointOfNoReturn = z.infer<typeof pointOfNoReturnSchema>;
export type RollbackRecord = z.infer<typeof rollbackRecordSchema>;
export type ValuesStatus = z.infer<typeof valuesSchema>;
export type HelmComponent = z.infer<typeof helmComponentSchema>;
export type RollbackSurvey = z.infer<typeof rollbackSurveySchema>;
export type KeptImage = z.infer<typeof keptImageSchema>;
export type PhaseIn = z.infer<typeof phaseInSchema>;
export type Withdrawn = z.infer<typeof withdrawnSchema>;
export type Removal = z.infer<typeof removalSchema>;
export type KeptFields = z.infer<typeof keptFieldsSchema>;

export const releaseStateSchema = z.object({
  spec: releaseStateSpecSchema.default({}),
  status: releaseStateStatusSchema.default({ format: stateFormat }),
});

export type ReleaseState = z.infer<typeof releaseStateSchema>;

export function parseReleaseState(object: KubeObject | undefined): ReleaseState {
  const format = numberAt(object, "status", "format") ?? stateFormat;
  if (format > stateFormat)
    throw new Error(
      `ReleaseState has format ${format}, written by a newer Keelson; this one reads up to ${stateFormat}`,
    );
  return parseWith(releaseStateSchema, object ?? {}, "ReleaseState");
}
