import type { ObjectRef } from "../api/object.ts";
import type { RolloutReport } from "../api/rollout-report.ts";
import { exemptOrIgnoredFields, type Settings } from "../desired/settings.ts";
import type { DesiredState } from "../desired/state.ts";
import { monotonicNow } from "../kube/clock.ts";
import { bodyOf } from "../release/format/release.ts";
import { unmatchedFields } from "./apply/fields/exemption-paths.ts";
import type { ClusterView } from "./observation.ts";
import type { Plan } from "./plan/plan.ts";
import type { Pruner } from "./prune/pruner.ts";
import type { ProgressReport } from "./state/progress.ts";
import type { ObjectRecords } from "./state/object-records.ts";
import type { PlanState } from "./state/plan-state.ts";

/** An exempt or ignored field that neither the manifest nor the object has. */
type UnknownField = { ref: ObjectRef; field: string };

/** A rollout at one instant. It does not change afterwards. */
export type RolloutSnapshot = {
  /** As last given to `setDesired`. */
  desired: DesiredState;
  plan: Plan;
  progress: ProgressReport;
  paused: RolloutReport["paused"];
  /** Whether every step has been observed. Until then, `progress` may say less than the status from before a restart. */
  isObserved: boolean;
  /** Whether every step is done, and pruning too. */
  isComplete: boolean;
  /** What has left the release without being pruned. Undefined if there is no record of that. */
  leftovers: readonly ObjectRef[] | undefined;
  /** What this release or an earlier one wrote, and has not been seen to go. */
  written: readonly ObjectRef[];
  /** The keys of what has left the release and is gone. */
  pruned: ReadonlySet<string>;
  /** Whether steps are still being observed or written. */
  isBusy: boolean;
  /** The components that have a step which is not done. */
  unfinishedComponents: ReadonlySet<string | undefined>;
  /** The keys of objects that the release deletes and that are still terminating. Undefined until that is known. */
  pendingDeletions: readonly string[] | undefined;
  unknownFields: readonly UnknownField[];
  /** By object key, the digest of the manifest that was last applied. */
  applied: ReadonlyMap<string, string>;
};

type Sources = { state: PlanState; view: ClusterView; objects: ObjectRecords; isWriting: boolean; pruner: Pruner };

export function snapshotOf(
  desired: DesiredState,
  { state, view, objects, isWriting, pruner }: Sources,
): RolloutSnapshot {
  const { plan, progress, paused } = state;
  const unfinished = plan.steps.filter((step) => !progress.isSettled(step));
  const applied = new Map<string, string>();
  for (const step of plan.steps) {
    const digest = objects.get(step).applied;
    if (digest) applied.set(step.key, digest);
  }
  const [report, pruning] = [progress.report(monotonicNow()), pruner.snapshot()];
  return {
    desired,
    plan,
    progress: { ...report, verdicts: [...report.verdicts, ...pruning.verdicts] },
    paused: paused ?? (pruning.isPaused ? { beforePruning: true } : undefined),
    isObserved: progress.isObserved,
    isComplete: progress.isComplete && pruner.isDone,
    leftovers: pruning.leftovers,
    written: pruner.store.record?.entries.flatMap(({ ref, goneIn }) => (goneIn ? [] : [ref])) ?? [],
    pruned: pruning.pruned,
    isBusy: !progress.isObserved || isWriting,
    unfinishedComponents: new Set(unfinished.map(({ manifest }) => manifest.component)),
    pendingDeletions: pendingDeletionsOf(plan, view),
    unknownFields: unknownFieldsOf(plan, view, desired.settings),
    applied,
  };
}

function pendingDeletionsOf({ steps }: Plan, view: ClusterView): string[] | undefined {
  const marked = steps
    .filter(({ manifest }) => manifest.delete)
    .map(({ key, manifest }) => ({ key, ...view.getUnmanaged(manifest.ref) }));
  if (!marked.every(({ known, error }) => known || error)) return undefined;
  return marked.filter(({ live }) => live?.metadata.deletionTimestamp).map(({ key }) => key);
}

function unknownFieldsOf({ steps }: Plan, view: ClusterView, { exemptions }: Settings): UnknownField[] {
  const manifests = new Map(steps.map(({ key, manifest }) => [key, manifest]));
  return [...manifests.values()].flatMap((manifest) => {
    const { ref } = manifest;
    const fields = exemptOrIgnoredFields(exemptions, manifest);
    const live = fields.length > 0 ? view.get(ref).live : undefined;
    return live ? unmatchedFields(fields, bodyOf(manifest), live).map((field) => ({ ref, field })) : [];
  });
}
