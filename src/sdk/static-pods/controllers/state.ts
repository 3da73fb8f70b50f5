import { stringAt } from "../../../api/json.ts";
import type { Operand } from "../../operator.ts";
import { conditionFrom } from "../../status/conditions.ts";
import { rolloutConditions } from "../conditions.ts";
import { nextStep } from "../next-step.ts";
import { isServing, trackedNodes } from "../node-statuses.ts";
import { terminationGraceMs } from "../pod-spec.ts";
import { type ControllerContext, allManagementStates } from "./context.ts";

/** Sets the revision that matches the inputs, if one does. The operand is rolled out when every node serves it. */
export type SetDesiredRevision = (revision: number | undefined) => void;

/** Reports the rollout's conditions, and whether the operand is rolled out. */
export function addStateController(context: ControllerContext, operand: Operand): SetDesiredRevision {
  const { operator, settings } = context;
  let desiredRevision: number | undefined;

  const controller = operator.controller({
    name: "StaticPodState",
    watches: context.rolloutWatches,
    runWhen: allManagementStates,
    sync(_key, { requeueAfter }) {
      const [{ resource, rollout }, now] = [context.observe(), performance.now()];
      const step = nextStep(rollout, now, settings.minReadyMs);
      const mirrorPods = rollout.nodes.map(({ name }) => context.pods.peek(`${settings.name}-${name}`));
      const graceMs = Math.max(0, ...mirrorPods.map(terminationGraceMs));
      const deadlines = { readyMs: settings.readyDeadlineMs, terminationGraceMs: graceMs };
      const waitReason = step.action === "wait" ? step.reason : undefined;
      const { conditions, recheckAt } = rolloutConditions(rollout, deadlines, now, waitReason);
      for (const condition of conditions) context.setCondition(condition);
      if (recheckAt < Infinity) requeueAfter(recheckAt - now);

      const removed = stringAt(resource, "spec", "managementState") === "Removed";
      const refusal = "a static pod is never removed; set managementState to Managed or Unmanaged";
      context.setCondition(conditionFrom("ManagementStateDegraded", "Removed", removed ? [refusal] : []));

      const serving = trackedNodes(rollout).filter((node) => desiredRevision && isServing(node, desiredRevision));
      operand.setRolledOut(serving.length > 0 && serving.length === rollout.nodes.length);
    },
  });

  return (revision) => {
    if (revision !== desiredRevision) controller.enqueue();
    desiredRevision = revision;
  };
}
