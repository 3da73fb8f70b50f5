// Finds how far the abandoned updates got. Once the rollback has written an object, the cluster no longer shows that.
import { policyBindingKind, webhookConfigurationKinds } from "../api/admission.ts";
import { groupBy } from "../api/group-by.ts";
import { isKind, kinds } from "../api/kinds.ts";
import { type KubeObject, objectKey, type ObjectRef, refOf } from "../api/object.ts";
import type { ReleaseStateStatus, Removal } from "../api/release-state.ts";
import { holdsOtherManifest, managedLabel } from "../desired/stamp.ts";
import type { DesiredState } from "../desired/state.ts";
import type { KubeClient } from "../kube/client.ts";
import { hookOf } from "../release/format/hooks.ts";
import { refusalOf } from "./apply/failures.ts";
import { attemptOf } from "./jobs/marks.ts";
import { scopedRef } from "./observer.ts";
import { mapParallel } from "./parallel.ts";
import { isJob, kindKey, type Plan, planFor, type Step } from "./plan/plan.ts";
import { servedKind } from "./prune/find.ts";
import { Inspector } from "./prune/inspect.ts";
import { decodeRecord, withPlan } from "./prune/record.ts";
import { prunable, type ReadEarlier } from "./prune/recover.ts";
import { isCustomKind } from "./readiness/definition.ts";
import { findKeptImage } from "./running-image.ts";
import { Inventory } from "./state/inventory.ts";

type Sources = {
  client: KubeClient;
  /** As the abandoned update left it. */
  status: Pick<ReleaseStateStatus, "rollout" | "startedJobs" | "written">;
  readEarlier: ReadEarlier;
  /** The operator's. */
  namespace: string;
};

/** `live` is undefined if the object is missing. */
type Found = { step: Step; live: KubeObject | undefined };

const maxRemovals = 200;
const admissionKinds = [
  ...webhookConfigurationKinds,
  policyBindingKind,
  { ...policyBindingKind, kind: "MutatingAdmissionPolicyBinding" },
];

/** Adds the survey, and the image of Keelson to keep, to a rollback that has no survey. It only reads. */
export async function withRollbackSurvey(desired: DesiredState, sources: Sources): Promise<DesiredState> {
  const { rollback } = desired;
  if (!rollback || rollback.survey) return desired;
  const plan = planFor(desired);
  const found = await findObjects(sources.client, plan);
  const differing = found.filter(({ step, live }) => {
    const { manifest, digest } = step;
    return live && (manifest.delete || (!manifest.createOnly && holdsOtherManifest(live, digest)));
  });
  const missing = found.filter(({ step, live }) => !live && !step.manifest.delete);
  const changed = new Inventory("");
  for (const { step } of [...differing, ...missing]) if (!isJob(step)) changed.add(step.key);

  const { manifests, release } = desired.selected;
  const { rollout: report, startedJobs = [] } = sources.status;
  const begun = report?.mode === "Updating" && report.image !== release.image ? report.levels : [];
  const jobs = new Set(startedJobs.map(({ object }) => objectKey(object)));
  // The report is written a little late, so the objects and the Jobs count too.
  const reached = new Set([
    ...begun.flatMap(({ startedAt, components = [] }) => (startedAt ? components.map(({ name }) => name) : [])),
    ...differing.filter(({ step }) => !step.manifest.delete).map(({ step }) => step.manifest.component),
    ...manifests.filter(({ key }) => jobs.has(key)).map(({ component }) => component),
  ]);
  const withHooks = manifests.filter(({ annotations }) => hookOf(annotations)).map(({ component = "" }) => component);
  const survey = {
    id: rollback.id,
    changed: changed.saved,
    unreached: rollback.wasCompleted ? [] : [...new Set(withHooks)].filter((name) => !reached.has(name)),
    removals: plan.policy.removesAbandoned ? await removalsOf(desired, plan, differing, sources) : [],
  };
  const keptImage = await findKeptImage(sources.client, manifests, sources.namespace);
  return { ...desired, rollback: { ...rollback, survey }, settings: { ...desired.settings, keptImage } };
}

/** Leaves out the hooks that run once, and the objects that cannot be read: the abandoned release may have broken their kind. */
async function findObjects(client: KubeClient, plan: Plan): Promise<Found[]> {
  const steps = plan.steps.filter(({ hook }) => hook?.lasting !== false);
  const byKind = groupBy(steps, ({ manifest }) => kindKey(manifest.ref));
  const lists = await mapParallel(byKind, undefined, async (ofKind): Promise<Found[]> => {
    const { ref } = ofKind[0].manifest;
    try {
      const kind = await servedKind(client, ref);
      const selection = kind && { ...kind, labelSelector: `${managedLabel}=true` };
      const items = selection ? (await client.list(selection, { metadataOnly: true })).items : [];
      const objects = new Map(items.map((live) => [objectKey(refOf(live)), live]));
      return ofKind.map((step) => {
        const scoped = scopedRef(client.discovery, { ...step.manifest.ref, ...kind });
        return { step, live: objects.get(objectKey(scoped)) };
      });
    } catch (error) {
      if (!isCustomKind(ref)) refusalOf(error);
      return [];
    }
  });
  return lists.flat();
}

/**
 * What cannot wait for pruning: an added webhook may refuse the rollback's writes, and an unfinished Job may yet start
 * a pod. A Job that took the place of the release's own goes too, so that a later update runs it again.
 */
async function removalsOf(desired: DesiredState, plan: Plan, differing: Found[], sources: Sources): Promise<Removal[]> {
  const { client, status, readEarlier, namespace } = sources;
  const { settings, overrides, selected } = desired;
  const record = withPlan(decodeRecord(status.written), plan, selected.release);
  const { entries } = await prunable(client, plan, record, readEarlier);
  const inspector = new Inspector(client, plan, () => ({ settings, overrides, namespace }));
  const admission = await inspector.inspectAll(entries.filter(({ ref }) => isKind(ref, ...admissionKinds)));
  const webhooks = admission.flatMap(({ entry: { component }, fate }) =>
    fate.type === "Prune" ? { object: refOf(fate.live), component, attempt: attemptOf(fate.live) } : [],
  );

  const unfinished = (status.startedJobs ?? []).filter(
    ({ job, digest, state }) => state !== "Failed" && plan.stepsById.get(job)?.runDigest !== digest,
  );
  const replaced = differing.flatMap(({ step, live }) =>
    live && isJob(step) && isKind(live, kinds.job) ? { object: step.manifest.ref, attempt: attemptOf(live) } : [],
  );
  const byKey = new Map([...unfinished, ...replaced].map((job) => [objectKey(job.object), job]));
  const components = new Map(
    [...selected.manifests, ...entries].map(({ ref, component }) => [objectKey(ref), component]),
  );
  const jobs = await mapParallel([...byKey.values()], undefined, async ({ object, attempt }) => ({
    object,
    component: components.get(objectKey(object)),
    attempt,
    keep: await mustStay(inspector, object),
  }));
  return [...webhooks, ...jobs].slice(0, maxRemovals);
}

async function mustStay(inspector: Inspector, ref: ObjectRef): Promise<true | undefined> {
  const { type } = await inspector.inspect({ ref });
  return type === "Leftover" || type === "Unreadable" || undefined;
}
