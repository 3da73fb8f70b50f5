import { isKind, kinds } from "../../api/kinds.ts";
import { type KubeObject, objectKey, type ObjectRef, refOf } from "../../api/object.ts";
import type { KubeClient } from "../../kube/client.ts";
import { Cascade, type Deletion } from "../data-loss/cascade.ts";
import type { JobRecords } from "../state/job-records.ts";
import { isJob, type Plan, type Step } from "../plan/plan.ts";
import { isKept, type Settings } from "../../desired/settings.ts";
import { refusalOf } from "../apply/failures.ts";
import { attemptOf } from "../jobs/marks.ts";
import { mapParallel } from "../parallel.ts";
import { changeOf, type Outcome } from "./change.ts";
import type { ClusterListing } from "./cluster-listing.ts";

export type PreviewContext = { client: KubeClient; plan: Plan; settings: Settings; jobs: JobRecords };

function deleting(step: Step, live: KubeObject | undefined): Outcome {
  const deletion = live && { manifest: step.manifest, live, orphans: false, immutable: [] };
  return { change: changeOf(step, "Delete"), deletion };
}

export function deletesMarked({ plan, settings }: PreviewContext, { manifest, removal }: Step): boolean {
  return manifest.delete && !removal?.keep && plan.policy.deletesMarked && !isKept(settings, manifest.ref);
}

export async function previewDeletion(context: PreviewContext, step: Step): Promise<Outcome> {
  if (!deletesMarked(context, step)) return {};
  try {
    const live = await context.client.get(step.manifest.ref, { metadataOnly: true });
    const isDue = live && (!step.removal || attemptOf(live) === step.removal.attempt);
    return isDue && !live.metadata.deletionTimestamp ? deleting(step, live) : {};
  } catch (error) {
    return { gap: `${step.key} cannot be read: ${refusalOf(error).message}` };
  }
}

/** Previews a hook's later step, which acts on what the step `before` leaves. `first` is the outcome of the object's first step. */
export function previewRepeatedHook(context: PreviewContext, step: Step, before: Step, first: Outcome): Outcome {
  if (!step.hook || context.jobs.isFinished(step)) return {};
  const kept = isKept(context.settings, step.manifest.ref);
  if (step.hook.cleansUp) return kept ? {} : deleting(step, first.deletion ? undefined : first.live);
  if (before.hook?.cleansUp && !kept) return { change: changeOf(step, "Create") };
  return isJob(step) ? { change: changeOf(step, "Recreate") } : {};
}

/** What else each deletion removes. It lists every kind, and `listing` must have covered them all. */
export async function cascadeOf<Root extends Deletion>(
  client: KubeClient,
  listing: ClusterListing,
  deletions: readonly Root[],
): Promise<Map<Root, ObjectRef[]>> {
  const taken = new Map(deletions.map((deletion): [Root, ObjectRef[]] => [deletion, []]));
  const scopes = new Set(
    deletions.map(({ live }) => (isKind(live, kinds.namespace) ? undefined : live.metadata.namespace)),
  );
  const objects = await listing.listEverything(scopes.has(undefined) ? [undefined] : [...scopes]);
  const cascade = new Cascade(client, deletions, objects);
  await mapParallel(objects, undefined, async (object) => {
    const cause = await cascade.causeOf(object).catch((error: unknown) => {
      listing.gaps.push(`the owners of ${objectKey(refOf(object))} cannot be read: ${refusalOf(error).message}`);
    });
    if (cause && cause.live.metadata.uid !== object.metadata.uid) taken.get(cause)?.push(refOf(object));
  });
  for (const refs of taken.values()) refs.sort((a, b) => (objectKey(a) < objectKey(b) ? -1 : 1));
  return taken;
}
