import { objectKey, type ObjectRef, refOf } from "../../api/object.ts";
import type { KubeClient } from "../../kube/client.ts";
import { Inspector } from "../inspector.ts";
import type { Plan, Step } from "../plan.ts";
import type { Settings } from "../settings.ts";
import { askEach } from "./asking.ts";
import { type Blocker, unmetNeeds, versionsOf } from "./needs.ts";
import { type Change, rehearse } from "./rehearsal.ts";
import { Survey } from "./survey.ts";

export type PreviewOptions = {
  settings: Settings;
  /** The digests of the Jobs that have succeeded, by key. */
  finishedJobs?: ReadonlyMap<string, string>;
  /** One that was begun earlier, so that nothing is listed twice. */
  survey?: Survey;
  signal?: AbortSignal;
};

export type Preview = {
  /** In the plan's order. */
  changes: Change[];
  blockers: Blocker[];
  /** What the server would not show or try, so that a blocker may hide there. */
  gaps: string[];
};

/**
 * What a plan would do to the cluster, and what would stop it. It changes nothing: its only writes are dry runs.
 *
 * @example const { blockers } = await previewPlan(client, buildPlan(manifests, "Updating", overrides), { settings });
 */
export async function previewPlan(client: KubeClient, plan: Plan, options: PreviewOptions): Promise<Preview> {
  const { settings, finishedJobs = new Map<string, string>(), signal } = options;
  const survey = options.survey ?? (await Survey.begin(client, signal));
  await survey.cover(plan.steps.flatMap((step) => versionsOf(plan, step)));
  const inspector = new Inspector(client.discovery, survey, settings);
  const stage = { client, plan, survey, inspector, finishedJobs, signal };
  const outcomes = await askEach(plan.steps, signal, (step) => rehearse(stage, step));
  const unmet = unmetNeeds(plan, survey);
  const blocked = new Set(unmet.flatMap(({ objects }) => objects));
  const early = plan.steps.filter(({ manifest }, index) => outcomes[index]?.early && !blocked.has(manifest.ref));
  return {
    changes: outcomes.flatMap(({ change }) => change ?? []),
    blockers: [...unmet, ...outcomes.flatMap(({ blocker }) => blocker ?? [])],
    gaps: [...survey.gaps.toSorted(), ...outcomes.flatMap(({ gap }) => gap ?? []), ...tooEarly(early)],
  };
}

function tooEarly([first, ...others]: Step[]): string[] {
  const more = others.length > 0 ? ` and ${others.length} more` : "";
  return first ? [`${first.key}${more} cannot be tried until the update has brought a namespace or kind`] : [];
}

/** What Keelson once wrote, and the plan neither holds nor deletes. It is never deleted, and no longer repaired. */
export function leftoversOf(plan: Plan, survey: Survey): ObjectRef[] {
  const refs = [...plan.steps.map(({ manifest }) => manifest), ...plan.overridden].map(({ ref }) => ref);
  // By UID, since some servers show one object under two kinds.
  const named = new Set(refs.flatMap((ref) => survey.managed(ref)?.metadata.uid ?? []));
  return survey
    .everyManaged()
    .filter(({ metadata: { uid = "", deletionTimestamp } }) => !deletionTimestamp && !named.has(uid) && named.add(uid))
    .map(refOf)
    .toSorted((a, b) => (objectKey(a) < objectKey(b) ? -1 : 1));
}
