// What an update would prune and what it would leave, from the record and the inspection that the rollout uses.
import { objectKey, type ObjectRef, refOf } from "../../api/object.ts";
import { messageOf } from "../../api/text.ts";
import type { DesiredState } from "../../desired/state.ts";
import type { KubeClient } from "../../kube/client.ts";
import type { Plan } from "../plan/plan.ts";
import { Inspector } from "../prune/inspect.ts";
import type { LeftoverReason } from "../prune/reasons.ts";
import { decodeRecord, droppedBy, withPlan } from "../prune/record.ts";
import { prunable, type ReadEarlier } from "../prune/recover.ts";
import type { Change } from "./change.ts";
import type { ClusterListing } from "./cluster-listing.ts";
import { cascadeOf } from "./deletions.ts";
import { leftoversOf } from "./preview.ts";

type Options = {
  desired: DesiredState;
  /** ReleaseState's `status.written`. */
  written: string | undefined;
  readEarlier: ReadEarlier;
  /** The operator's. */
  namespace: string;
  /** Must cover every kind. */
  listing: ClusterListing;
  /** What the steps of the plan change. */
  changes: readonly Change[];
};

export type PrunePreview = {
  /** In the order of deleting. */
  pruned: Change[];
  /** One has no reason if the release does not prune. */
  leftovers: (ObjectRef & { reason?: LeftoverReason })[];
  gaps: string[];
};

export async function previewPruning(client: KubeClient, plan: Plan, options: Options): Promise<PrunePreview> {
  const { desired, listing, namespace, changes } = options;
  const { settings, overrides, selected } = desired;
  const begun = withPlan(decodeRecord(options.written), plan, selected.release);
  const { record, entries } = await prunable(client, plan, begun, options.readEarlier);
  const left = record ? droppedBy(plan, record).filter((entry) => entry.leftover && !entries.includes(entry)) : [];
  const deleted = changes.filter(({ action }) => action === "Delete").map(({ object }) => object);
  const taken = new Set([...deleted, ...changes.flatMap(({ takesWithIt }) => takesWithIt)].map(objectKey));
  const dropped = [...entries, ...left].filter(({ ref }) => !taken.has(objectKey(ref)));
  const inspected = await new Inspector(client, plan, () => ({ settings, overrides, namespace })).inspectAll(dropped);

  const deletions = inspected.flatMap(({ entry, fate }) =>
    fate.type === "Prune" ? { entry, live: fate.live, orphans: false } : [],
  );
  const known = listing.gaps.length;
  const cascade = deletions.length > 0 ? await cascadeOf(client, listing, deletions) : undefined;
  const pruned = deletions.map((deletion): Change => {
    const { runLevel, component } = deletion.entry;
    const nothingMore = { file: "", fields: [], restarts: false, permissions: [] };
    const takesWithIt = cascade?.get(deletion) ?? [];
    return {
      action: "Delete",
      pruned: true,
      object: refOf(deletion.live),
      runLevel,
      component,
      takesWithIt,
      ...nothingMore,
    };
  });

  const reasons = new Map(
    inspected.flatMap(({ fate }) => (fate.type === "Leftover" ? [[objectKey(fate.ref), fate.reason]] : [])),
  );
  const unreadable = inspected.flatMap(({ entry, fate }) => (fate.type === "Unreadable" ? { ...entry, ...fate } : []));
  const mayGo = new Set([...pruned.map(({ object }) => object), ...unreadable.map(({ ref }) => ref)].map(objectKey));
  const leftovers = leftoversOf(plan, listing, [...changes, ...pruned])
    .filter((ref) => !mayGo.has(objectKey(ref)))
    .map((ref) => ({ ...ref, reason: reasons.get(objectKey(ref)) ?? (plan.policy.prunes ? "Unrecorded" : undefined) }));
  const gaps = unreadable.map(
    ({ ref, error }) => `${objectKey(ref)} may be pruned, but cannot be checked: ${messageOf(error)}`,
  );
  return { pruned, leftovers, gaps: [...gaps, ...listing.gaps.slice(known)] };
}
