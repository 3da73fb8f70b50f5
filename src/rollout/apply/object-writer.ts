// Gives an object the content of a manifest: creates, adopts, changes or recreates it.
import { operatorStatusOf } from "../../api/cluster-operator.ts";
import { sameJson } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import type { KubeObject, ObjectRef } from "../../api/object.ts";
import { monotonicNow } from "../../kube/clock.ts";
import { ApiError, hasCode } from "../../kube/errors.ts";
import { bodyOf, type Manifest } from "../../release/format/release.ts";
import type { ActionContext } from "./context.ts";
import { keptOnAdoption, keptWithoutRecords } from "./adoption.ts";
import { mayRetain, withRetained } from "../../desired/crd.ts";
import type { DesiredObject } from "../../desired/object.ts";
import { type Drift, driftOf, fieldNames } from "./fields/drift.ts";
import { trimForCache, isWatchedWhole } from "./fields/trim.ts";
import { hasWipedManagedFields } from "./fields/managers.ts";
import { hasUnwantedOwner, withoutUnwantedOwners } from "./fields/owner-references.ts";
import { successorOf, withPreviousManifest } from "./fields/replacement.ts";
import { stampOf } from "../../desired/stamp.ts";
import { suspectedDrift } from "./fields/mismatches.ts";
import { Applier, logWarning } from "./fields/applier.ts";
import { lossesOfWrite, type PlannedDeletion, writeMayLoseData } from "../data-loss/check.ts";
import { DataLossError } from "../data-loss/loss.ts";
import { deleteUnlessLossy } from "./delete.ts";
import { withExactFields } from "./failures.ts";
import { kindsDefinedBy } from "../plan/definitions.ts";
import { isJob, type Plan, type Step } from "../plan/plan.ts";
import { checkAdmitted, mayRecreate, recreation, relabelPods } from "./recreate.ts";
import { autoscalersOf, isScalable, withReplicasOfOthers } from "./replicas.ts";
import { loadPredecessor, removePredecessor, savePredecessor } from "./predecessors.ts";
import { unallowedRestart } from "./takeover.ts";
import { scopedRef } from "../observer.ts";

/** For this long after a CRD changes, a server may still prune by the old schema. */
const schemaLagMs = 2_000;

type Target = { plan: Plan; step: Step; manifest: Manifest; repair?: Drift };
type Write = ActionContext & Target & { ref: ObjectRef; desired: DesiredObject };
/** `Deferred` if something else had to come first, after which the step is decided again. */
type NotWritten = "Unchanged" | "Deferred";

export async function writeObject(context: ActionContext, target: Target): Promise<"Written" | NotWritten> {
  const { step, manifest, repair } = target;
  const { observer, detector, records } = context;
  const ref = scopedRef(context.client.discovery, manifest.ref);
  const { live } = observer.get(ref);
  const autoscaled = await isAutoscaled(context, target, live);
  // The drift may have been only the count that an autoscaler has set.
  if (autoscaled && live && !detector.detect({ manifest, live, foreignOnly: false }, true).drift) return "Unchanged";
  // An earlier phase's clean-up must be saved first, or a restart would repeat it on this object.
  if (step.hook && !repair) await context.save();

  const write = { ...context, ...target, ref, desired: detector.render(manifest, autoscaled) };
  const writing = manifest.createOnly ? createOnce(write) : createOrUpdate(write, live);
  const written = await writing.catch((error: unknown) => {
    // Quick retries would soon report as a failure what the server will accept once the lag is over.
    if (!hasCode(error, 400) || !error.message.includes("strict decoding")) throw error;
    throw new ApiError(400, error.message, { retryAfterMs: lagsUntil(write) - monotonicNow() });
  });
  if (typeof written === "string") return written;
  records.objects.written(step, write.desired.stamp.digest, written);
  observer.record(written);
  if (mayRecreate(step) && !isJob(step)) await removePredecessor(context, step.key);
  if (isKind(ref, kinds.clusterOperator) && !written["status"]) await seedRelatedObjects(write, written);
  return "Written";
}

/** Reads the whole object, and records whether its values have drifted. Its only writes are dry runs. */
export async function compareObject(context: ActionContext, target: Target): Promise<void> {
  const { client, observer, detector } = context;
  const { manifest } = target;
  const live = await client.get(scopedRef(client.discovery, manifest.ref));
  if (!live) throw new ApiError(409, "the object was deleted while it was being read", { reason: "Conflict" });
  const autoscaled = await isAutoscaled(context, target, live);
  const desired = withRetained(detector.render(manifest, autoscaled), live, target.plan.policy.isRollback);
  if (detector.detect({ manifest, live: trimForCache(live), foreignOnly: false }, autoscaled).needsComparison)
    detector.recordCompared(manifest, desired, live, await detector.detectByValue(client, manifest.key, desired, live));
  observer.record(live);
}

async function isAutoscaled({ client, records }: ActionContext, target: Target, live?: KubeObject): Promise<boolean> {
  const { plan, step, manifest } = target;
  if (plan.autoscaled.has(step.key)) return true;
  const ref = scopedRef(client.discovery, manifest.ref);
  const autoscalers = isScalable(ref, live) ? await autoscalersOf(client, ref) : [];
  records.objects.autoscalersListed(step, autoscalers, live?.metadata.generation);
  return autoscalers.length > 0;
}

/** Adopts an object that exists without our label. A CRD whose kinds are served probably does, so it is read first. */
async function createOrUpdate(write: Write, seen: KubeObject | undefined): Promise<KubeObject | NotWritten> {
  const { client, observer, records, step, manifest } = write;
  const definedKinds = kindsDefinedBy(manifest);
  for (const ref of definedKinds) observer.open({ type: "Discovery", ref });
  const likelyExists = definedKinds.some((kind) => observer.serves(kind));
  const triesApply = mayApply(step, manifest) && !write.repair?.byValue && !records.mayHaveLostExemptions(step);
  const { isRollback } = write.plan.policy;
  const quick = seen
    ? triesApply && !mayRetain(write.desired, seen, isRollback) && (await applierFor(write).applyIfEnough(seen))
    : !likelyExists && (await create(write));
  if (quick) return quick;
  const live = await client.get(write.ref);
  if (live) return update({ ...write, desired: withRetained(write.desired, live, isRollback) }, live);
  const created = likelyExists && !seen && (await create(write));
  if (created) return created;
  throw new ApiError(409, "the object was deleted while it was being written", { reason: "Conflict" });
}

async function create(write: Write): Promise<KubeObject | undefined> {
  const { client, settings, records, step, manifest, desired, repair } = write;
  // Only `startJob` creates a Job, even one that was deleted while it was being changed.
  if (isJob(step)) return undefined;
  const predecessor = mayRecreate(step) ? await loadPredecessor(write, step.key) : undefined;
  const body = await withReplicasOfOthers(client, {
    manifest,
    desired,
    body: predecessor ? successorOf(desired, predecessor) : records.preserved.restore(step.key, desired),
    lastSeen: predecessor ? undefined : records.objects.get(step).replicas,
    mayLoseData: !repair && settings().dataLossWaived,
  });
  return applierFor(write).createPreserving(body);
}

/** `live` is the whole object. */
async function update(write: Write, live: KubeObject): Promise<KubeObject | NotWritten> {
  const { client, observer, detector, records, settings, findEarlier, step, manifest, repair } = write;
  if (live.metadata.deletionTimestamp || !(repair?.byValue || driftOf(write.desired, live))) {
    records.objects.repairCancelled(step);
    if (!live.metadata.deletionTimestamp) detector.recordIntact(manifest, live);
    observer.record(live);
    return live.metadata.deletionTimestamp ? "Deferred" : "Unchanged";
  }
  const lostOwners = records.objects.get(step).repair && !repair?.byValue && hasWipedManagedFields(live);
  records.objects.repairRefined(step, live, lostOwners ? changedValues(write.desired, live) : undefined);
  const kept = keptValues(write, live);
  if (kept.length > 0) return write.exempt(manifest.ref, kept).then(() => "Deferred");

  const desired = await withPreviousManifest(write.desired, manifest.key, live, findEarlier);
  if (await holdsRestart({ ...write, desired }, live)) return "Deferred";
  const losses = await lossesOfWrite(manifest, { client, desired, live });
  if (losses.length > 0 && (repair || !settings().dataLossWaived)) throw new DataLossError(losses, !repair);
  try {
    return await applierFor({ ...write, desired }).replace(live);
  } catch (thrown) {
    const error = withExactFields(thrown, desired.body, live);
    const deletion = repair ? undefined : recreation(step, settings(), live, error);
    if (!deletion) throw error;
    return recreate({ ...write, desired }, deletion);
  }
}

async function holdsRestart(write: Write, live: KubeObject): Promise<boolean> {
  const settings = write.settings();
  const fields = await unallowedRestart({ ...write, settings }, live);
  if (!fields) return false;
  const { uid, generation } = live.metadata;
  write.records.objects.restartHeld(write.step, { fields, uid, generation, settings });
  write.observer.record(live);
  return true;
}

function keptValues({ records, step, manifest, desired }: Write, live: KubeObject): string[] {
  if (!stampOf(live) && !records.objects.get(step).applied) return keptOnAdoption(manifest, desired, live);
  return records.mayHaveLostExemptions(step) ? keptWithoutRecords(manifest, desired, live) : [];
}

/** If the old object does not go at once, the event of its deletion leads to the create. */
async function recreate(write: Write, deletion: PlannedDeletion): Promise<KubeObject | NotWritten> {
  const { client, step, desired } = write;
  const successor = isJob(step) ? desired.body : successorOf(desired, deletion.live);
  await checkAdmitted(client, successor, deletion.live);
  const prepare = async (): Promise<void> => {
    if (!sameJson(successor, desired.body)) await savePredecessor(write, step.key, deletion.live);
    if (deletion.orphans) await relabelPods(client, deletion.live, successor);
  };
  await deleteUnlessLossy(write, deletion, { prepare });
  const gone = !(await client.get(write.ref, { metadataOnly: true }));
  const created = gone && (await create(write));
  return created || "Deferred";
}

/** Reads first, so that an object that someone else created does not cost a write at each start. */
async function createOnce(write: Write): Promise<KubeObject | NotWritten> {
  const { client, observer, records, ref, desired } = write;
  const options = { metadataOnly: !isWatchedWhole(ref) };
  const existing = await client.get(ref, options);
  if (!existing) {
    const created = await create(write);
    if (created) return created;
    throw new ApiError(409, "someone else created it meanwhile", { reason: "AlreadyExists" });
  }
  records.objects.repairCancelled(write.step);
  const { resourceVersion } = existing.metadata;
  const metadata = { resourceVersion, ownerReferences: withoutUnwantedOwners(desired.body, existing) ?? null };
  observer.record(hasUnwantedOwner(desired.body, existing) ? await client.patch(ref, { metadata }, options) : existing);
  return "Unchanged";
}

function lagsUntil({ detector, manifest }: Write): number {
  return (detector.definitionOf(manifest)?.changedAt ?? 0) + schemaLagMs;
}

function applierFor(write: Write): Applier {
  const { client, detector, log, manifest, desired } = write;
  return new Applier(client, desired, {
    metadataOnly: !isWatchedWhole(manifest.ref),
    strict: monotonicNow() < lagsUntil(write),
    onWritten: (object) => detector.recordCompared(manifest, desired, object),
    onWarning: (warning) => logWarning(log, manifest, warning),
  });
}

/** Tools that gather evidence read these, even from an operator that never starts. Nothing depends on them. */
async function seedRelatedObjects({ client, manifest }: Write, operator: KubeObject): Promise<void> {
  const { relatedObjects } = operatorStatusOf(bodyOf(manifest));
  if (!relatedObjects?.length) return;
  const patch = { metadata: { resourceVersion: operator.metadata.resourceVersion }, status: { relatedObjects } };
  await client.patch(manifest.ref, patch, { subresource: "status" }).catch(() => {});
}

/** Without managed fields every field looks changed, so this names those whose values differ. */
function changedValues(desired: DesiredObject, live: KubeObject): string[] {
  return fieldNames([["metadata", "managedFields"], ...suspectedDrift(desired, live).map(({ path }) => path)]);
}

/** Whether to try one apply before the whole object is read. Never for a Job: it could recreate one without a record. */
export function mayApply(step: Step, manifest: Manifest): boolean {
  return !writeMayLoseData(manifest) && !isJob(step);
}
