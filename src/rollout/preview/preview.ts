import { isKind, kinds } from "../../api/kinds.ts";
import { type KindRef, objectKey, type ObjectRef, refOf } from "../../api/object.ts";
import type { KubeClient } from "../../kube/client.ts";
import { lossesOfDeletions, mayLoseData } from "../data-loss/check.ts";
import type { Loss } from "../data-loss/loss.ts";
import { DriftDetector } from "../drift-detector.ts";
import { JobRecords, type SavedJobs } from "../state/job-records.ts";
import { kindKey, namespaceKey, type Plan, providesKind, type Step } from "../plan/plan.ts";
import { isCustomKind } from "../readiness/definition.ts";
import type { Retained } from "../../desired/object.ts";
import type { Settings } from "../../desired/settings.ts";
import { ComparisonResults } from "../state/comparison-results.ts";
import { mapParallel } from "../parallel.ts";
import type { Change, Outcome } from "./change.ts";
import { previewDeletion, previewRepeatedHook, cascadeOf } from "./deletions.ts";
import { type Blocker, unmetNeeds, versionsOf } from "./needs.ts";
import { type DryRunOptions, previewWrite } from "./dry-run.ts";
import { ClusterListing } from "./cluster-listing.ts";

export type PreviewOptions = DryRunOptions & {
  settings: Settings;
  /** As ReleaseState's status has it. */
  saved: SavedJobs & { admitted?: string };
  /** Must cover every kind. Only if it is given does the preview list what each deletion takes with it. */
  listing?: ClusterListing;
  /** Kinds and namespaces that the operator itself creates. */
  provided?: { kinds: readonly KindRef[]; namespaces: readonly string[] };
};

type StepOptions = PreviewOptions & { client: KubeClient };

export type Preview = {
  /** In the plan's order. */
  changes: Change[];
  blockers: Blocker[];
  losses: Loss[];
  /** The exemptions that adopting an object would add. */
  exemptions: { object: ObjectRef; fields: string[] }[];
  /** What CRDs keep, although their manifests lack it. */
  retained: (Retained & { object: ObjectRef })[];
  /** What could not be read or dry-run. Each of these may hide a blocker. */
  gaps: string[];
};

/** What a plan would do to the cluster, and what would stop it. It changes nothing: its only writes are dry runs. */
export async function previewPlan(client: KubeClient, plan: Plan, options: PreviewOptions): Promise<Preview> {
  const listing = options.listing ?? (await ClusterListing.create(client, options.signal));
  const outcomes = await previewSteps(plan, plan.steps, { ...options, client, listing });
  const deletions = outcomes.flatMap(({ deletion }) => deletion ?? []);
  const taken = options.listing && deletions.length > 0 ? await cascadeOf(client, listing, deletions) : undefined;
  const changes = outcomes.flatMap(({ change, deletion }) =>
    change ? { ...change, takesWithIt: (deletion && taken?.get(deletion)) ?? [] } : [],
  );
  const gone = changes.filter(({ action }) => action === "Delete").flatMap((one) => [one.object, ...one.takesWithIt]);
  const { kinds: ownKinds = [], namespaces = [] } = options.provided ?? {};
  const provided = [...ownKinds.map(kindKey), ...namespaces.map(namespaceKey)];
  const unmet = unmetNeeds(plan, listing, new Set(gone.map(objectKey)), provided);
  const blocked = new Set(unmet.flatMap(({ objects }) => objects));
  const isPremature = ({ index, manifest }: Step) => outcomes[index]?.isPremature && !blocked.has(manifest.ref);
  const premature = plan.steps.filter(isPremature);
  return {
    changes,
    blockers: [...unmet, ...outcomes.flatMap(({ blocker }) => blocker ?? [])],
    losses: await lossesIn(client, outcomes),
    exemptions: plan.steps.flatMap(({ manifest }, index) => {
      const fields = outcomes[index]?.kept ?? [];
      return fields.length > 0 ? { object: manifest.ref, fields } : [];
    }),
    retained: plan.steps.flatMap(({ manifest }, index) => {
      const retained = outcomes[index]?.retained;
      return retained ? { object: manifest.ref, ...retained } : [];
    }),
    gaps: [...listing.gaps.toSorted(), ...outcomes.flatMap(({ gap }) => gap ?? []), ...prematureGaps(premature)],
  };
}

/** Only the losses, found from the few steps that can cause one. Throws if an object that is to be deleted cannot be read. */
export async function previewLosses(client: KubeClient, plan: Plan, options: PreviewOptions): Promise<Preview> {
  const steps = plan.steps.filter(({ manifest }) => mayLoseData(manifest));
  const written = steps.filter(({ manifest }) => !manifest.delete).map(({ manifest }) => manifest.ref);
  const withCrds = written.some((ref) => isKind(ref, kinds.crd) || isCustomKind(ref) || providesKind(plan, ref));
  const listing = written.length > 0 ? await ClusterListing.create(client, options.signal, { withCrds }) : undefined;
  const outcomes = await previewSteps(plan, steps, { ...options, client, listing });
  const unread = outcomes.find(({ gap }, index) => gap && steps[index]?.manifest.delete);
  if (unread) throw new Error(unread.gap);
  return {
    changes: [],
    blockers: [],
    losses: await lossesIn(client, outcomes),
    exemptions: [],
    retained: [],
    gaps: [],
  };
}

/** Without a listing, only deletions are tried. */
async function previewSteps(plan: Plan, steps: Step[], options: StepOptions): Promise<Outcome[]> {
  const { client, settings, listing, saved, signal } = options;
  const context = { ...options, plan, jobs: new JobRecords(saved, () => settings.retries) };
  context.jobs.skipAlreadyRun(plan);
  await listing?.listKinds(steps.flatMap((step) => versionsOf(plan, step)));
  const results = new ComparisonResults(saved.admitted);
  const detector = listing && new DriftDetector(client.discovery, listing, () => settings, results);
  const firsts = new Map(steps.toReversed().map((step) => [step.key, step]));
  const outcomes = await mapParallel(steps, signal, async (step): Promise<Outcome> => {
    if (step.manifest.delete) return previewDeletion(context, step);
    return listing && detector && firsts.get(step.key) === step
      ? previewWrite({ ...context, listing, detector }, step)
      : {};
  });
  const earlier = new Map<string, { step: Step; first: Outcome }>();
  return steps.map((step, index) => {
    const [outcome = {}, before] = [outcomes[index], earlier.get(step.key)];
    // After a clean-up, the object that was read has gone.
    earlier.set(step.key, { step, first: step.hook?.cleansUp ? {} : (before?.first ?? outcome) });
    return before && step.hook ? previewRepeatedHook(context, step, before.step, before.first) : outcome;
  });
}

async function lossesIn(client: KubeClient, outcomes: Outcome[]): Promise<Loss[]> {
  const deletions = outcomes.flatMap(({ deletion }) => deletion ?? []);
  return [...(await lossesOfDeletions(client, deletions)), ...outcomes.flatMap(({ losses }) => losses ?? [])];
}

function prematureGaps([first, ...others]: Step[]): string[] {
  const more = others.length > 0 ? ` and ${others.length} more` : "";
  return first ? [`${first.key}${more} cannot be tried until the update has brought a namespace or kind`] : [];
}

/** The objects that Keelson wrote, that are not in the release, and that no deletion removes. They stay, unrepaired. */
export function leftoversOf(plan: Plan, listing: ClusterListing, changes: readonly Change[]): ObjectRef[] {
  const manifests = [...plan.steps.map(({ manifest }) => manifest), ...plan.omitted];
  const refs = [...manifests.map(({ ref }) => ref), ...changes.flatMap(({ takesWithIt }) => takesWithIt)];
  // By UID, since some servers show one object under two kinds.
  const named = new Set(refs.flatMap((ref) => listing.managed(ref)?.metadata.uid ?? []));
  return listing
    .everyManaged()
    .filter(({ metadata: { uid = "", deletionTimestamp } }) => !deletionTimestamp && !named.has(uid) && named.add(uid))
    .map(refOf)
    .toSorted((a, b) => (objectKey(a) < objectKey(b) ? -1 : 1));
}
