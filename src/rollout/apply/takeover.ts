// Finds the writes of a takeover that would restart pods, before they are sent.
import { isKind, kinds } from "../../api/kinds.ts";
import type { KubeObject } from "../../api/object.ts";
import { isWorkload } from "../../api/readiness.ts";
import type { DesiredObject } from "../../desired/object.ts";
import { mayRestart, type Settings } from "../../desired/settings.ts";
import { stampOf } from "../../desired/stamp.ts";
import type { Plan, Step } from "../plan/plan.ts";
import { restartsPods } from "../preview/change.ts";
import { differencesOf } from "../preview/differences.ts";
import type { ActionContext } from "./context.ts";
import { Applier } from "./fields/applier.ts";
import { hasUnwantedOwner } from "./fields/owner-references.ts";

type Write = Pick<ActionContext, "client" | "records"> & {
  plan: Plan;
  step: Step;
  desired: DesiredObject;
  settings: Settings;
};

/** The fields that the write would change, if it would restart pods and nobody has allowed that. `live` is the whole object. */
export async function unallowedRestart(write: Write, live: KubeObject): Promise<string[] | undefined> {
  const { client, records, plan, step, desired, settings } = write;
  const hasPods = isWorkload(live) || isKind(live, kinds.pod);
  // An update was asked for, and restarts pods anyway.
  if (plan.policy.inProgress || !hasPods || mayRestart(settings, step.manifest.ref)) return undefined;
  // After a hand-back the stamp is still there, but upstream has put its owner reference back.
  const wasAdopted = stampOf(live) !== undefined || records.inventory.has(step.key) === true;
  if (wasAdopted && !hasUnwantedOwner(desired.body, live)) return undefined;
  const after = await new Applier(client, desired, { dryRun: true }).replace(live);
  const fields = differencesOf(live, after);
  if (!restartsPods(live, after, fields)) return undefined;
  return fields.map(({ path }) => path).filter((path) => path.startsWith("spec."));
}
