// A rollback starts at the top, and what it waits for there may depend on a lower level that the abandoned release broke.
import { refusalIn, serviceOf, webhooksOf } from "../../api/admission.ts";
import { operatorStatusOf } from "../../api/cluster-operator.ts";
import { conditionIs } from "../../api/conditions.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import { groupOf, type KubeObject, objectKey } from "../../api/object.ts";
import { isWorkload } from "../../api/readiness.ts";
import { podNeeds } from "../../release/format/pod-needs.ts";
import { bodyOf } from "../../release/format/release.ts";
import type { ClusterView } from "../observation.ts";
import type { Chain, Plan, Step } from "../plan/plan.ts";
import { conditionsGate } from "../readiness/conditions.ts";
import { workloadGate } from "../readiness/gates.ts";
import type { Verdict } from "../readiness/verdict.ts";

type Wait = [Step, Verdict];

/** The chains after `stage` that the rollback changes, and that may be the cause of `waits`. */
export function brokenChains(plan: Plan, view: ClusterView, stage: number, waits: readonly Wait[]): Chain[] {
  const needed = neededBy(plan, view, waits);
  const isBroken = (step: Step): boolean => {
    const { manifest, key } = step;
    if (manifest.delete || step.hook?.lasting === false) return false;
    const { known, live } = view.get(manifest.ref);
    if (live) return needed.refusing.has(key) || isUnready(step, live);
    // Anything may depend on a server or a controller that the abandoned release removed.
    return known && (needed.missing.has(key) || isWorkload(manifest.ref) || isKind(manifest.ref, kinds.service));
  };
  const later = plan.stages.slice(stage + 1).flat();
  return later.filter(({ steps }) => steps.some((step) => !plan.unchanged.has(step)) && steps.some(isBroken));
}

/** With whichever release's content it has, so an operator's version does not count. */
function isUnready({ gate }: Step, live: KubeObject): boolean {
  if (isWorkload(live)) return workloadGate(live, true).state !== "Done";
  if (!gate.isComponentStatus) return gate.readsDefinition === true && conditionsGate(live, false).state !== "Done";
  const { conditions } = operatorStatusOf(live);
  return !conditionIs(conditions, "Available", "True") || conditionIs(conditions, "Degraded", "True");
}

/** The keys of what the waiting steps cannot do without, and of the webhooks and policies that refuse them. */
function neededBy(plan: Plan, view: ClusterView, waits: readonly Wait[]): Record<"missing" | "refusing", Set<string>> {
  const missing = waits.flatMap(([{ manifest, gate }, { need = "" }]) => [
    ...(gate.needsPods ? podNeeds(bodyOf(manifest)).map(objectKey) : []),
    plan.providers.get(need)?.key ?? "",
  ]);
  const names = waits.flatMap(([, { message }]) => refusalIn(message) ?? []).flatMap((one) => [one.name, one.binding]);
  const admission = plan.steps.filter(({ manifest }) => groupOf(manifest.ref) === groupOf(kinds.validatingWebhooks));
  const refusing = admission.flatMap(({ key, manifest: { ref } }) => {
    const { live } = view.get(ref);
    const webhooks = live ? webhooksOf(live).filter(({ name }) => names.includes(name)) : [];
    const servers = webhooks.flatMap((webhook) => serviceOf(webhook) ?? []).map(objectKey);
    return webhooks.length > 0 || names.includes(ref.name) ? [key, ...servers] : [];
  });
  return { missing: new Set(missing), refusing: new Set(refusing) };
}
