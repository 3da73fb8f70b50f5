// Plans and checks a release as the operator would once it had accepted it.
import { kinds } from "../../api/kinds.ts";
import type { Mode } from "../../api/rollout-report.ts";
import { selectRelease } from "../../desired/selection.ts";
import { hasUpstreamOperator } from "../../desired/settings.ts";
import { type DesiredState, desiredStateOf, nextRolloutId } from "../../desired/state.ts";
import { appliedManifests } from "../../desired/values/revisions.ts";
import { modeTraits } from "../../explain/modes.ts";
import type { Release } from "../../release/format/release.ts";
import { storedManifestFinder } from "../../release/store/read.ts";
import { ReleaseSecrets } from "../../release/store/secrets.ts";
import { withholdIn } from "../../release/values/withhold.ts";
import { describeLosses, type Loss } from "../../rollout/data-loss/loss.ts";
import { planFor } from "../../rollout/plan/plan.ts";
import { type Preview, type PreviewOptions, previewLosses, previewPlan } from "../../rollout/preview/preview.ts";
import { type CheckOptions, checkUpdate } from "../../updates/check-update.ts";
import { type ClusterState, historyOf } from "../../updates/cluster-state.ts";
import { isCompleted, isSameRelease, modeOf, rolloutIdOf } from "../../updates/history.ts";
import type { PreconditionResult } from "../../updates/preconditions.ts";
import { undoneBy } from "../../updates/rollback.ts";
import type { Context } from "../context.ts";
import { readUnrecorded } from "./releases.ts";
import { withValues, type WithValues } from "./values.ts";

export const nextMode = (cluster: ClusterState): Mode =>
  historyOf(cluster).some(isCompleted) ? "Updating" : "Installing";

/** Only what the cluster's own release would change. It reads no kind that the release does not have. */
export async function previewRelease(context: Context, release: Release): Promise<Preview> {
  const { client, cluster } = context;
  const values = await withValues(context, selectRelease(cluster, release, undefined));
  if ("problem" in values) throw new Error(values.problem);
  const desired = desiredOnceAccepted(cluster, values, true);
  return withholdIn(
    await previewPlan(client, planFor(desired), previewOptions(context, desired, values)),
    values.withheld,
  );
}

/** Why the operator would refuse a stored release, with no full preview. `onUnread` is told if losses cannot be checked. */
export async function findRefusals(
  context: Context,
  release: Release,
  onUnread: (error: unknown) => void,
): Promise<string[]> {
  const { client, cluster } = context;
  const values = await withValues(context, selectRelease(cluster, release, undefined));
  if ("problem" in values) return [values.problem];
  const desired = desiredOnceAccepted(cluster, values, true);
  const preview = await previewLosses(client, planFor(desired), previewOptions(context, desired, values)).catch(
    onUnread,
  );
  const { blockers } = preconditionsOf(cluster, desired, preview?.losses ?? [], {
    releases: await readUnrecorded(context, release),
  });
  return withholdIn(blockers, values.withheld);
}

/** What the operator would give its rollout after accepting the release. */
export function desiredOnceAccepted(cluster: ClusterState, values: WithValues, published: boolean): DesiredState {
  const { selected, isChange, altered } = values;
  const { release } = selected;
  const history = historyOf(cluster);
  const isAccepted = isSameRelease(history[0], release);
  const rollout =
    isAccepted && !isChange
      ? { mode: modeOf(history), rolloutId: rolloutIdOf(history) }
      : { mode: nextMode(cluster), rolloutId: nextRolloutId };
  // Until an operator has reported its flags, they are those that `keelson install` would give it.
  const flags = cluster.status.operator ?? { ...cluster.flags, takeover: hasUpstreamOperator(release.manifests) };
  // Files have no image that a waiver or a message could name.
  const image = published || isAccepted ? release.image : "";
  const named = { ...selected, release: { ...release, image } };
  return {
    ...desiredStateOf({ ...cluster, flags }, named, { ...rollout, undone: undoneBy(release, history) }, Date.now()),
    altered,
  };
}

export function previewOptions(
  { client, cluster, namespace, flags }: Context,
  { settings }: DesiredState,
  { accepted }: WithValues,
): PreviewOptions {
  const { status } = cluster;
  return {
    settings,
    saved: status,
    hasNoRecords: status.history === undefined,
    findEarlier: storedManifestFinder(
      new ReleaseSecrets(client, namespace),
      () => status.stored ?? [],
      flags,
      (release) => appliedManifests(accepted, release),
    ),
    provided: { kinds: [kinds.clusterOperator, kinds.clusterVersion], namespaces: [namespace] },
  };
}

/** Only an update has preconditions, but any rollout stops before it destroys data. */
export function preconditionsOf(
  cluster: ClusterState,
  { mode, selected }: DesiredState,
  losses: Loss[],
  more: Pick<CheckOptions, "missingImages" | "releases">,
): PreconditionResult {
  if (modeTraits[mode].isUpdating) return checkUpdate(cluster, selected.release, { dataLoss: { losses }, ...more });
  const blockers =
    losses.length > 0 ? [`Keelson would stop short of destroying data. ${describeLosses(losses, undefined)}`] : [];
  return { blockers, blockingChecks: [], acceptedRisks: [] };
}
