import { timestamp } from "../../api/conditions.ts";
import type { ObjectRef } from "../../api/object.ts";
import { messageOf } from "../../api/text.ts";
import { nextOpening } from "../../api/windows.ts";
import type { KubeClient } from "../../kube/client.ts";
import { preconditionsFor } from "../../operator/acceptance/accept.ts";
import { activePause } from "../../operator/pilot.ts";
import { featuresFor, Selector } from "../../operator/selection.ts";
import { type Manifest, type Release } from "../../release/release.ts";
import { selectManifests } from "../../release/select.ts";
import { buildPlan } from "../../rollout/plan.ts";
import type { Blocker } from "../../rollout/preview/needs.ts";
import { leftoversOf, previewPlan } from "../../rollout/preview/preview.ts";
import type { Change } from "../../rollout/preview/rehearsal.ts";
import { Survey } from "../../rollout/preview/survey.ts";
import { checkSignature, openTarget, readRunning, type ReleaseFlags, type Signature } from "./releases.ts";
import { readSettings, readStanding, type Standing } from "./standing.ts";

/** What `-o` prints. */
export type Report = {
  from: { version: string; image: string };
  to: { version: string; image: string };
  signature: Signature;
  blockers: (Omit<Blocker, "reason"> & { reason: Blocker["reason"] | "Precondition" | "Signature" })[];
  /** The names that `keelson update --waive` takes, to clear the preconditions among the blockers. */
  waivable: string[];
  warnings: string[];
  unchecked: string[];
  newCapabilities: string[];
  changes: Change[];
  unchanged: number;
  leftovers: ObjectRef[];
};

export async function buildReport(client: KubeClient, source: string, flags: ReleaseFlags): Promise<Report> {
  const standing = await readStanding(client);
  const { clusterVersion, state, inputs, upgradeable } = standing;
  const { spec, status } = clusterVersion;
  const [target, survey] = await Promise.all([openTarget(source, flags, standing), surveyAll(client)]);
  const { release } = target;

  const unchecked: string[] = [];
  let reading: Promise<Release | undefined> | undefined;
  const running = (): Promise<Release | undefined> =>
    (reading ??= readRunning(client, flags, standing).catch((error: unknown) => {
      unchecked.push(`the running release cannot be read, for its keys and capabilities: ${messageOf(error)}`);
      return undefined;
    }));

  const enabled = status.capabilities?.enabledCapabilities ?? [];
  const history = status.history ?? [];
  const features = featuresFor(inputs.get("featureGate"), [{ version: release.version }, ...history]);
  const question = { release, features, spec: spec.capabilities, previouslyEnabled: enabled, alwaysEnabled: [] };
  const alone = new Selector().select({ ...question, previous: undefined });
  const selected = alone.omitsCapabilities ? new Selector().select({ ...question, previous: await running() }) : alone;
  const trusting = async (): Promise<Manifest[]> =>
    selectManifests((await running()) ?? { manifests: [] }, { ...features, capabilities: new Set(enabled) });

  const plan = buildPlan(selected.manifests, "Updating", spec.overrides);
  const settings = await readSettings(client, standing, survey);
  const finishedJobs = new Map(state.status.finishedJobs?.map(({ job, digest }) => [job, digest]));
  const [preview, signature] = await Promise.all([
    previewPlan(client, plan, { settings, finishedJobs, survey }),
    checkSignature(client, flags, standing, target, trusting),
  ]);
  const preconditions = preconditionsFor({ clusterVersion, upgradeable, wishes: state.spec }, release, false);
  const refused = signature.state === "Refused" ? [signature.message] : [];
  return {
    from: { version: status.desired?.version ?? "", image: status.desired?.image ?? "" },
    to: { version: release.version, image: target.published ? release.image : source },
    signature,
    blockers: [
      ...refused.map((message) => ({ reason: "Signature" as const, message, objects: [] })),
      ...preconditions.blockers.map((message) => ({ reason: "Precondition" as const, message, objects: [] })),
      ...preview.blockers,
    ],
    waivable: preconditions.blockingChecks,
    warnings: [...delays(standing), ...preconditions.acceptedRisks, ...doubts(release)],
    unchecked: [...unchecked, ...preview.gaps],
    newCapabilities: selected.capabilities.enabled.filter((name) => !enabled.includes(name)),
    changes: preview.changes,
    unchanged: plan.steps.filter(({ manifest }) => !manifest.delete).length - countWrites(preview.changes),
    leftovers: leftoversOf(plan, survey),
  };
}

const countWrites = (changes: Change[]): number => changes.filter(({ action }) => action !== "Delete").length;

/** A leftover may be of a kind that no release has had for years. */
async function surveyAll(client: KubeClient): Promise<Survey> {
  const survey = await Survey.begin(client);
  await survey.coverEveryKind();
  return survey;
}

/** They are for the release's authors, and a real release has many. */
function doubts({ warnings }: Release): string[] {
  return warnings.length > 0 ? [`"keelson release lint" has warnings about this release (${warnings.length})`] : [];
}

function delays({ state: { spec } }: Standing): string[] {
  const now = Date.now();
  const pause = activePause(spec, now);
  const opening = nextOpening(spec.windows, now);
  const waits = opening === undefined ? "and none ever opens" : `so the update would start at ${timestamp(opening)}`;
  return [
    ...(pause ? [`Updates are paused${pause.until ? ` until ${pause.until}` : ""}: ${pause.reason}`] : []),
    ...(opening === now ? [] : [`No maintenance window is open, ${waits}`]),
  ];
}
