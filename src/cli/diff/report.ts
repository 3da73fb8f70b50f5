import { timestamp } from "../../api/conditions.ts";
import { kinds } from "../../api/kinds.ts";
import { objectKey } from "../../api/object.ts";
import type { Mode } from "../../api/release-state.ts";
import { messageOf } from "../../api/text.ts";
import { activeSuspensions, suspendedName } from "../../api/suspensions.ts";
import { nextOpening } from "../../api/windows.ts";
import { enabledCapabilities } from "../../desired/cluster.ts";
import { withHelm } from "../../desired/helm.ts";
import { selectRelease } from "../../desired/selection.ts";
import { activePause, hasUpstreamOperator } from "../../desired/settings.ts";
import { type DesiredState, desiredStateOf, nextRolloutId } from "../../desired/state.ts";
import { appliedManifests } from "../../desired/values/revisions.ts";
import { modeTraits } from "../../explain/modes.ts";
import type { KubeClient } from "../../kube/client.ts";
import { defaultProfile, type Manifest, type Release } from "../../release/format/release.ts";
import { selectManifests } from "../../release/format/select.ts";
import { storedManifestFinder } from "../../release/store/read.ts";
import { ReleaseSecrets } from "../../release/store/secrets.ts";
import { withholdIn } from "../../release/values/withhold.ts";
import { describeLosses, describeLossesOfValues, type Loss } from "../../rollout/data-loss/loss.ts";
import { surveyHelm } from "../../rollout/helm/survey.ts";
import { planFor } from "../../rollout/plan/plan.ts";
import type { Change } from "../../rollout/preview/change.ts";
import type { Blocker } from "../../rollout/preview/needs.ts";
import { type Preview, type PreviewOptions, previewLosses, previewPlan } from "../../rollout/preview/preview.ts";
import { previewPruning, type PrunePreview } from "../../rollout/preview/pruning.ts";
import { ClusterListing } from "../../rollout/preview/cluster-listing.ts";
import { withRollbackSurvey } from "../../rollout/rollback-survey.ts";
import { type CheckOptions, checkUpdate, windowsFor } from "../../updates/check-update.ts";
import { type ClusterState, historyOf } from "../../updates/cluster-state.ts";
import { isCompleted, isSameRelease, modeOf, rolloutIdOf } from "../../updates/history.ts";
import type { PreconditionResult } from "../../updates/preconditions.ts";
import { undoneBy } from "../../updates/rollback.ts";
import type { ValueEdit } from "../values/flags.ts";
import { findImages } from "./images.ts";
import { type UpcomingPoint, upcomingPoints } from "./points.ts";
import {
  checkSignature,
  type Context,
  openRunning,
  openTarget,
  readEarlierReleases,
  readRunning,
  readUnrecorded,
  type Signature,
  type Target,
} from "./releases.ts";
import { withValues, type WithValues } from "./values.ts";

/** What `-o` prints. */
export type Report = {
  from: { version: string; image: string };
  to: { version: string; image: string };
  /** `Reconciling` if the cluster is at this release already. */
  mode: Mode;
  isRollback: boolean;
  signature: Signature;
  blockers: (Omit<Blocker, "reason"> & { reason: Blocker["reason"] | "Precondition" | "Signature" | "Values" })[];
  /** The names that `keelson update --waive` takes, to clear the preconditions among the blockers. */
  waivable: string[];
  warnings: string[];
  unchecked: string[];
  /** Once the update reaches one of these, a rollback is refused. */
  pointsOfNoReturn: UpcomingPoint[];
  newCapabilities: string[];
  changes: Change[];
  dataLoss: Loss[];
  exemptions: Preview["exemptions"];
  retained: Preview["retained"];
  unchanged: number;
  leftovers: PrunePreview["leftovers"];
};

/** With no `source`, it previews the accepted release. */
export async function buildReport(
  context: Context,
  source: string | Target | undefined,
  override?: ValueEdit,
): Promise<Report> {
  const { client, cluster } = context;
  const [target, listing] = await Promise.all([
    typeof source === "string" ? openTarget(context, source) : (source ?? openRunning(context)),
    listAllKinds(client),
  ]);
  const { release } = target;

  const unchecked: string[] = [];
  // Before a takeover the cluster stores no release, but then it is the one being previewed.
  const isRunning = source === undefined || (!cluster.status.stored && isSameRelease(historyOf(cluster)[0], release));
  let runningRelease: Promise<Release | undefined> | undefined = isRunning ? Promise.resolve(release) : undefined;
  const running = (): Promise<Release | undefined> =>
    (runningRelease ??= readRunning(context).catch((error: unknown) => {
      unchecked.push(`the running release cannot be read, for its keys and capabilities: ${messageOf(error)}`);
      return undefined;
    }));

  const enabled = enabledCapabilities(cluster);
  const alone = selectRelease(cluster, release, undefined);
  const selected = alone.omitsCapabilities ? selectRelease(cluster, release, await running()) : alone;
  const runningManifests = async (): Promise<Manifest[]> =>
    selectManifests((await running()) ?? { manifests: [] }, { ...selected.features, capabilities: new Set(enabled) });

  const from = cluster.clusterVersion.status.desired;
  const ends = {
    from: { version: from?.version ?? "", image: from?.image ?? "" },
    to: { version: release.version, image: !target.published && typeof source === "string" ? source : release.image },
  };
  const isRollback = undoneBy(release, historyOf(cluster)).length > 0;
  const values = await withValues(context, selected, override);
  if ("problem" in values) {
    const signature = await checkSignature(context, target, runningManifests);
    return { ...ends, mode: nextMode(cluster), isRollback, signature, ...withoutValues(values.problem) };
  }
  const accepted = desiredOnceAccepted(cluster, values, target.published);
  const readEarlier = () => readEarlierReleases(context, release, unchecked);
  const surveyed = await withRollbackSurvey(accepted, { ...context, status: cluster.status, readEarlier });
  const desired = withHelm(surveyed, await surveyHelm(client, accepted));
  const plan = planFor(desired);
  const [preview, signature, images] = await Promise.all([
    previewPlan(client, plan, { ...previewOptions(context, desired, values), listing }),
    checkSignature(context, target, runningManifests),
    findImages(context, target, values),
  ]);
  const { losses, changes } = preview;
  const { written } = cluster.status;
  const pruning = await previewPruning(client, plan, { ...context, desired, written, readEarlier, listing, changes });
  const preconditions = values.isChange
    ? lossesOfValues(losses)
    : preconditionsOf(cluster, desired, losses, {
        missingImages: images.missing,
        releases: await readUnrecorded(context, release),
      });
  const refused = signature.state === "Refused" ? [signature.message] : [];
  const changed = new Set(changes.map(({ object }) => objectKey(object)));
  const unchanged = plan.steps.filter(({ manifest, key }) => !manifest.delete && !changed.has(key));
  const report: Report = {
    ...ends,
    mode: desired.mode,
    isRollback,
    signature,
    blockers: [
      ...refused.map((message) => ({ reason: "Signature" as const, message, objects: [] })),
      ...preconditions.blockers.map((message) => ({ reason: "Precondition" as const, message, objects: [] })),
      ...preview.blockers,
    ],
    waivable: preconditions.blockingChecks,
    warnings: [
      ...delays(cluster, release, values.isChange),
      ...preconditions.acceptedRisks,
      ...images.warnings,
      ...lintHint(release),
      ...otherFlags(context),
    ],
    unchecked: [...new Set(unchecked), ...images.unchecked, ...preview.gaps, ...pruning.gaps],
    pointsOfNoReturn: await upcomingPoints(context, release, plan),
    newCapabilities:
      historyOf(cluster).length > 0 ? selected.capabilities.enabled.filter((name) => !enabled.includes(name)) : [],
    changes: [...changes, ...pruning.pruned],
    dataLoss: losses,
    exemptions: preview.exemptions,
    retained: preview.retained,
    unchanged: new Set(unchanged.map(({ key }) => key)).size,
    leftovers: pruning.leftovers,
  };
  return withholdIn(report, values.withheld);
}

/** No object can be compared, since what it would hold is not known. */
function withoutValues(message: string): Omit<Report, "from" | "to" | "mode" | "isRollback" | "signature"> {
  return {
    blockers: [{ reason: "Values", message, objects: [] }],
    unchecked: ["no object is compared until every parameter has a valid value"],
    waivable: [],
    warnings: [],
    pointsOfNoReturn: [],
    newCapabilities: [],
    changes: [],
    dataLoss: [],
    exemptions: [],
    retained: [],
    unchanged: 0,
    leftovers: [],
  };
}

const nextMode = (cluster: ClusterState): Mode => (historyOf(cluster).some(isCompleted) ? "Updating" : "Installing");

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
function desiredOnceAccepted(cluster: ClusterState, values: WithValues, published: boolean): DesiredState {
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

function previewOptions(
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
function preconditionsOf(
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

/** A change of values has no other precondition. */
function lossesOfValues(losses: Loss[]): PreconditionResult {
  return { blockers: losses.length > 0 ? [describeLossesOfValues(losses)] : [], blockingChecks: [], acceptedRisks: [] };
}

function otherFlags({ cluster, flags: { profile, exclude } }: Context): string[] {
  const { operator } = cluster.status;
  const isSame = (profile || defaultProfile) === (operator?.profile || defaultProfile) && exclude === operator?.exclude;
  return !operator || isSame ? [] : ["The operator runs with another profile or exclusion than this preview"];
}

/** Lists every kind, since a leftover may be of one that is in neither release. */
async function listAllKinds(client: KubeClient): Promise<ClusterListing> {
  const listing = await ClusterListing.create(client);
  await listing.listAllKinds();
  return listing;
}

/** The warnings themselves are for the release's authors, and a real release has many. */
function lintHint({ warnings }: Release): string[] {
  return warnings.length > 0 ? [`"keelson release lint" has warnings about this release (${warnings.length})`] : [];
}

/** A change of values, or a release that is accepted already, waits for no maintenance window. */
function delays(cluster: ClusterState, release: Release, isValuesChange: boolean): string[] {
  const now = Date.now();
  const pause = activePause(cluster.spec, now);
  const isAccepted = isSameRelease(historyOf(cluster)[0], release);
  const opening = isValuesChange || isAccepted ? now : nextOpening(windowsFor(cluster, release), now);
  const waits = opening === undefined ? "and none ever opens" : `so the update would start at ${timestamp(opening)}`;
  return [
    ...(pause ? [`Updates are paused${pause.until ? ` until ${pause.until}` : ""}: ${pause.reason}`] : []),
    ...activeSuspensions(cluster.spec, now).map(
      (one) => `The update may wait for the suspension of ${suspendedName(one)}: ${one.reason}`,
    ),
    ...(opening === now ? [] : [`No maintenance window is open, ${waits}`]),
  ];
}
