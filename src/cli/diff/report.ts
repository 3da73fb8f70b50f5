import { timestamp } from "../../api/conditions.ts";
import { objectKey } from "../../api/object.ts";
import type { Mode } from "../../api/rollout-report.ts";
import { messageOf } from "../../api/text.ts";
import { activeSuspensions, suspendedName } from "../../api/suspensions.ts";
import { nextOpening } from "../../api/windows.ts";
import { enabledCapabilities } from "../../desired/cluster.ts";
import { withHelm } from "../../desired/helm.ts";
import { selectRelease } from "../../desired/selection.ts";
import { activePause } from "../../desired/settings.ts";
import type { KubeClient } from "../../kube/client.ts";
import { defaultProfile, type Manifest, type Release } from "../../release/format/release.ts";
import { selectManifests } from "../../release/format/select.ts";
import { kindOfSource } from "../../release/open.ts";
import { withholdIn } from "../../release/values/withhold.ts";
import { describeLossesOfValues, type Loss } from "../../rollout/data-loss/loss.ts";
import { surveyHelm } from "../../rollout/helm/survey.ts";
import { planFor } from "../../rollout/plan/plan.ts";
import type { Change } from "../../rollout/preview/change.ts";
import type { Blocker } from "../../rollout/preview/needs.ts";
import { type Preview, previewPlan } from "../../rollout/preview/preview.ts";
import { previewPruning, type PrunePreview } from "../../rollout/preview/pruning.ts";
import { ClusterListing } from "../../rollout/preview/cluster-listing.ts";
import { withRollbackSurvey } from "../../rollout/rollback-survey.ts";
import { windowsFor } from "../../updates/check-update.ts";
import { type ClusterState, historyOf } from "../../updates/cluster-state.ts";
import { isSameRelease } from "../../updates/history.ts";
import type { PreconditionResult } from "../../updates/preconditions.ts";
import { undoneBy } from "../../updates/rollback.ts";
import { copiesWarnings } from "../release/copies.ts";
import type { ValueEdit } from "../values/flags.ts";
import { allowUnsigned, openFileTarget } from "./file.ts";
import { findImages } from "./images.ts";
import { desiredOnceAccepted, nextMode, preconditionsOf, previewOptions } from "./once-accepted.ts";
import { type UpcomingPoint, upcomingPoints } from "./points.ts";
import type { Context } from "../context.ts";
import {
  checkSignature,
  openRunning,
  openTarget,
  readEarlierReleases,
  readRunning,
  readUnrecorded,
  type Signature,
  type Target,
} from "./releases.ts";
import { withValues } from "./values.ts";

/** What `-o` prints. */
export type Report = {
  from: { version: string; image: string };
  to: { version: string; image: string; imagesFrom?: string };
  /** `Reconciling` if the cluster is at this release already. */
  mode: Mode;
  isRollback: boolean;
  signature: Signature;
  blockers: (Omit<Blocker, "reason"> & {
    reason: Blocker["reason"] | "File" | "Precondition" | "Signature" | "Values";
  })[];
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
  const [opened, listing] = await Promise.all([
    typeof source === "string" ? openNamed(context, source) : (source ?? openRunning(context)),
    listAllKinds(client),
  ]);
  const { release } = opened;

  const unchecked = [opened.file?.unchecked ?? [], opened.gap ?? []].flat();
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
    to: {
      version: release.version,
      image: !opened.published && typeof source === "string" ? source : release.image,
      imagesFrom: release.imagesFrom,
    },
  };
  const isRollback = undoneBy(release, historyOf(cluster)).length > 0;
  const [values, { target, signature }] = await Promise.all([
    withValues(context, selected, override),
    checkSignature(context, opened, runningManifests).then((found) => allowUnsigned(context, opened, found)),
  ]);
  if ("problem" in values)
    return { ...ends, mode: nextMode(cluster), isRollback, signature, ...withoutValues(values.problem) };
  const accepted = desiredOnceAccepted(cluster, values, target.published);
  const readEarlier = () => readEarlierReleases(context, release, unchecked);
  const surveyed = await withRollbackSurvey(accepted, { ...context, status: cluster.status, readEarlier });
  const desired = withHelm(surveyed, await surveyHelm(client, accepted));
  const plan = planFor(desired);
  const [preview, images] = await Promise.all([
    previewPlan(client, plan, { ...previewOptions(context, desired, values), listing }),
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
      ...(target.file?.blockers ?? []).map((message) => ({ reason: "File" as const, message, objects: [] })),
      ...refused.map((message) => ({ reason: "Signature" as const, message, objects: [] })),
      ...preconditions.blockers.map((message) => ({ reason: "Precondition" as const, message, objects: [] })),
      ...preview.blockers,
    ],
    waivable: preconditions.blockingChecks,
    warnings: [
      ...delays(cluster, release, values.isChange),
      ...preconditions.acceptedRisks,
      ...[target.warning ?? [], target.file?.warnings ?? []].flat(),
      ...images.warnings,
      ...(await copiesWarnings(client, release, values.selected.manifests)),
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

async function openNamed(context: Context, source: string): Promise<Target> {
  return (await kindOfSource(source)) === "file" ? openFileTarget(context, source) : openTarget(context, source);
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
