import { refusalIn } from "../../api/admission.ts";
import { type KubeObject, objectKey, type ObjectRef, refOf } from "../../api/object.ts";
import { hasCode } from "../../kube/errors.ts";
import { plainPath, formatPath } from "../../kube/fields.ts";
import { keptOnAdoption, keptWithoutRecords } from "../apply/adoption.ts";
import { withRetained } from "../../desired/crd.ts";
import type { DesiredObject } from "../../desired/object.ts";
import { driftOf } from "../apply/fields/drift.ts";
import { isBlank } from "../../desired/field.ts";
import { hasUnwantedOwner, withoutUnwantedOwners } from "../apply/fields/owner-references.ts";
import { ownershipOf } from "../apply/fields/ownership.ts";
import { type FindManifest, replacementOf, successorOf, withPreviousManifest } from "../apply/fields/replacement.ts";
import { holdsOtherManifest, stampOf } from "../../desired/stamp.ts";
import { Applier } from "../apply/fields/applier.ts";
import { lossesOfWrite } from "../data-loss/check.ts";
import { DataLossError } from "../data-loss/loss.ts";
import { cannotGrow, describeFailure, immutableFields, refusalOf, withExactFields } from "../apply/failures.ts";
import type { DriftDetector } from "../drift-detector.ts";
import { mayApply } from "../apply/object-writer.ts";
import { runsOnce, isJob, kindKey, type Plan, type Step } from "../plan/plan.ts";
import { checkAdmitted, recreation } from "../apply/recreate.ts";
import { retryCommand } from "../remedies.ts";
import { autoscalersOf, isScalable } from "../apply/replicas.ts";
import { changeOf, type Outcome, restartsPods } from "./change.ts";
import { deletesMarked, type PreviewContext } from "./deletions.ts";
import { type Difference, differencesOf } from "./differences.ts";
import { type Blocker, versionsOf } from "./needs.ts";
import { newPermissions } from "./permissions.ts";
import type { ClusterListing } from "./cluster-listing.ts";

export type DryRunOptions = {
  findEarlier: FindManifest;
  /** Whether the cluster has no ReleaseState, or one that no operator has written. */
  hasNoRecords?: boolean;
  signal?: AbortSignal;
};
type WriteContext = PreviewContext & DryRunOptions & { listing: ClusterListing; detector: DriftDetector };

/** What a step that writes would do. Its write is the rollout's own, sent as a dry run. */
export async function previewWrite(context: WriteContext, step: Step): Promise<Outcome> {
  const { client, plan, listing, jobs, signal } = context;
  const { manifest } = step;
  const served = versionsOf(plan, step).find((kind) => listing.serves(kind));
  const ref = listing.scoped({ ...manifest.ref, apiVersion: (served ?? manifest.ref).apiVersion });
  const seen = listing.managed(ref);
  const attempt = jobs.currentAttempt(plan, step);
  if (attempt?.state === "Failed" && step.gate.awaitsCompletion) {
    const message = `${step.key} ${attempt.message}. To run it again: ${retryCommand(manifest.ref)}`;
    return { blocker: { reason: "JobFailed", message, objects: [manifest.ref] } };
  }
  if (runsOnce(step) && (jobs.isFinished(step) || (attempt && !jobs.isInherited(step)))) return {};
  if (seen && !runsOnce(step) && isIntact(context, step, seen)) return {};

  let live: KubeObject | undefined;
  try {
    live = served && (await client.get(ref, { metadataOnly: manifest.createOnly, signal }));
  } catch (error) {
    return { gap: `${step.key} cannot be read: ${refusalOf(error).message}`, change: seen && changeOf(step, "Change") };
  }
  const scalable = live && isScalable(ref, live);
  const autoscaled = plan.autoscaled.has(step.key) || (scalable === true && (await staysAutoscaled(context, ref)));
  let desired: DesiredObject;
  try {
    desired = context.detector.render(manifest, autoscaled);
  } catch (error) {
    return { blocker: blockerOf(plan, step, error) };
  }
  const canSend = listing.serves(manifest.ref) === true && (!ref.namespace || listing.hasNamespace(ref.namespace));
  const dryRun = { context, step, desired, canSend };
  if (!live || live.metadata.deletionTimestamp)
    return { ...(await previewCreate(dryRun, live)), isPremature: !canSend };
  if (isJob(step) && jobs.isReplaceable(step, live)) return { ...(await previewRerun(dryRun, live)), live };
  if (manifest.createOnly) return { change: ownerChange(step, desired, live), live };
  const { retained } = (desired = withRetained(desired, live, plan.policy.isRollback));
  try {
    if (!driftOf(desired, live) && !(await context.detector.detectByValue(client, step.key, desired, live)))
      return { live };
  } catch (error) {
    return { gap: `${step.key} could not be compared: ${refusalOf(error).message}`, live };
  }
  const keep = stampOf(live) ? context.hasNoRecords && keptWithoutRecords : keptOnAdoption;
  const kept = keep ? keep(manifest, desired, live) : [];
  if (kept.length > 0)
    desired = withRetained(context.detector.render(manifest, autoscaled, kept), live, plan.policy.isRollback);
  desired = await withPreviousManifest(desired, step.key, live, context.findEarlier);
  return { ...(await previewUpdate({ ...dryRun, desired }, live)), kept, retained, live, isPremature: !canSend };
}

/** An autoscaler that the update deletes hands `replicas` back to the manifest. */
async function staysAutoscaled(context: WriteContext, ref: ObjectRef): Promise<boolean> {
  const isDeleted = (autoscaler: ObjectRef): boolean =>
    context.plan.steps.some((step) => deletesMarked(context, step) && step.key === objectKey(autoscaler));
  return (await autoscalersOf(context.client, ref)).some((autoscaler) => !isDeleted(autoscaler));
}

/** For most objects the list is enough to tell, which saves a request. */
function isIntact({ plan, detector }: WriteContext, { manifest, key }: Step, seen: KubeObject): boolean {
  try {
    if (seen.metadata.deletionTimestamp) return false;
    const result = detector.detect({ manifest, live: seen, foreignOnly: false }, plan.autoscaled.has(key));
    return !result.drift && !result.needsComparison;
  } catch {
    return false;
  }
}

/** `canSend` is false while the object's kind or namespace does not exist. */
type DryRun = { context: WriteContext; step: Step; desired: DesiredObject; canSend: boolean };

/** The server's refusal, if it refuses. */
function refusalBy(request: Promise<unknown> | false): Promise<Error | undefined> {
  return Promise.resolve(request).then(() => undefined, refusalOf);
}

/** `terminating` is an object of that name which is being deleted. */
async function previewCreate(dryRun: DryRun, terminating: KubeObject | undefined): Promise<Outcome> {
  const { context, step, desired, canSend } = dryRun;
  const options = { dryRun: true, metadataOnly: true, signal: context.signal };
  const error = await refusalBy(canSend && !terminating && context.client.create(desired.body, options));
  const change = { ...changeOf(step, "Create"), permissions: newPermissions(undefined, desired.body) };
  return { ...outcomeOfError(dryRun, error), change };
}

async function previewRerun(dryRun: DryRun, live: KubeObject): Promise<Outcome> {
  const { context, step, desired } = dryRun;
  const error = await refusalBy(checkAdmitted(context.client, desired.body, live));
  const deletion = { manifest: step.manifest, live, orphans: false, immutable: [] };
  return { ...outcomeOfError(dryRun, error), change: changeOf(step, "Recreate"), deletion };
}

function ownerChange(step: Step, { body }: DesiredObject, live: KubeObject): Outcome["change"] {
  if (!hasUnwantedOwner(body, live)) return undefined;
  const after = { ...live, metadata: { ...live.metadata, ownerReferences: withoutUnwantedOwners(body, live) } };
  return { ...changeOf(step, "Change"), fields: differencesOf(live, after) };
}

async function previewUpdate(dryRun: DryRun, live: KubeObject): Promise<Outcome> {
  const { context, step, desired, canSend } = dryRun;
  const { client, plan, settings, signal } = context;
  const replacement = replacementOf(desired, live);
  let result: KubeObject | undefined;
  let error: unknown;
  try {
    const applier = new Applier(client, desired, { dryRun: true, signal });
    const applies = canSend && mayApply(step, step.manifest) && context.listing.managed(refOf(live));
    result = (applies && (await applier.applyIfEnough(live))) || (canSend ? await applier.replace(live) : undefined);
  } catch (thrown) {
    error = withExactFields(refusalOf(thrown), desired.body, live);
  }
  const deletion = recreation(step, settings, live, error);
  const successor = deletion && (isJob(step) ? desired.body : successorOf(desired, live));
  if (successor) error = await refusalBy(checkAdmitted(client, successor, live));

  const stored = hasNewSchema(dryRun) ? undefined : result;
  const after = stored ?? replacement;
  const fields = stored ? differencesOf(live, stored) : withoutDefaults(differencesOf(live, after), desired, live);
  const losses = await lossesOfWrite(step.manifest, { client, desired, live });
  const isRepair = stampOf(live) !== undefined && !holdsOtherManifest(live, step.digest);
  const lossOutcome =
    isRepair && losses.length > 0 ? { blocker: blockerOf(plan, step, new DataLossError(losses, false)) } : { losses };
  const change = {
    ...changeOf(step, deletion ? "Recreate" : "Change"),
    fields,
    restarts: restartsPods(live, after, fields, deletion),
    permissions: newPermissions(live, after),
  };
  const hasChange = fields.length > 0 || deletion !== undefined;
  return { ...outcomeOfError(dryRun, error), ...lossOutcome, deletion, change: hasChange ? change : undefined };
}

/** The server prunes and validates by the CRD that it has now, which the update is about to replace. */
function hasNewSchema({ context: { plan, listing }, step }: DryRun): boolean {
  const provider = plan.providers.get(kindKey(step.manifest.ref));
  return provider !== undefined && stampOf(listing.managed(provider.manifest.ref))?.digest !== provider.digest;
}

function outcomeOfError(dryRun: DryRun, error: unknown): Pick<Outcome, "blocker" | "gap"> {
  if (!(error instanceof Error)) return {};
  // A rollback may remove or change the webhook that refuses.
  const mayPass = hasNewSchema(dryRun) || (dryRun.context.plan.policy.isRollback && refusalIn(error.message));
  const blocks = immutableFields(error).length > 0 || (refusesContent(error) && !mayPass);
  return blocks
    ? { blocker: blockerOf(dryRun.context.plan, dryRun.step, error) }
    : { gap: `${dryRun.step.key} could not be tried: ${error.message}` };
}

/** A value of the wrong type is a 400, as is a webhook's denial. So is a webhook that takes no dry runs. */
function refusesContent(error: unknown): boolean {
  if (hasCode(error, 403)) return /denied (?:the )?request/.test(error.message) || cannotGrow(error);
  return hasCode(error, 400, 413, 422) && !error.message.includes("does not support dry run");
}

/** Without a dry run's result, an omitted field counts as removed only if a manager had set it. Otherwise it is a default. */
function withoutDefaults(fields: Difference[], desired: DesiredObject, live: KubeObject): Difference[] {
  const { own, disallowed } = ownershipOf(desired, live);
  const set = new Set([...own, ...disallowed].map(({ path }) => formatPath(plainPath(path))));
  const wasSet = (path: string): boolean => set.has(path) || [...set].some((one) => one.startsWith(`${path}.`));
  // The server does not keep most zero values.
  return fields
    .filter(({ before, after }) => before !== undefined || !(after === false || isBlank(after)))
    .filter(({ path, after }) => after !== undefined || wasSet(path) || path.startsWith("metadata."));
}

function blockerOf(plan: Plan, step: Step, error: unknown): Blocker {
  const reason = immutableFields(error).length > 0 ? "ImmutableField" : "Invalid";
  return { reason, message: describeFailure(plan, step, error).message, objects: [step.manifest.ref] };
}
