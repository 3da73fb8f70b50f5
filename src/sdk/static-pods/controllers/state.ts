import { stringAt } from "../../../api/json.ts";
import type { Operand } from "../../operand.ts";
import { conditionFrom } from "../../status/problems.ts";
import { reportRollout } from "../conditions.ts";
import { nextStep } from "../next-step.ts";
import { isServing, trackedNodes } from "../node-entries.ts";
import { terminationGraceMs } from "../probes.ts";
import { type Context, everyState } from "./context.ts";

/** Reports the rollout. Gives a function by which to say which revision holds the inputs as they are now. */
export function controlState(context: Context, operand: Operand): (revision: number | undefined) => void {
  const { operator, settings } = context;
  let wanted: number | undefined;

  const controller = operator.controller({
    name: "StaticPodState",
    watches: context.rolloutWatches,
    runWhen: everyState,
    sync(_key, { requeueAfter }) {
      const [{ seen, rollout }, now] = [context.observe(), performance.now()];
      const step = nextStep(rollout, now, settings.minReadyMs);
      const mirrors = rollout.nodes.map(({ name }) => context.pods.get(`${settings.name}-${name}`));
      const deadlines = {
        readyMs: settings.readyDeadlineMs,
        terminationGraceMs: Math.max(0, ...mirrors.map(terminationGraceMs)),
      };
      const { conditions, recheckAt } = reportRollout(
        rollout,
        deadlines,
        now,
        step.action === "wait" ? step.reason : undefined,
      );
      for (const condition of conditions) context.report(condition);
      if (recheckAt < Infinity) requeueAfter(recheckAt - now);

      const removed = stringAt(seen, "spec", "managementState") === "Removed";
      const refusal = "a static pod is never removed; set managementState to Managed or Unmanaged";
      context.report(conditionFrom("ManagementStateDegraded", "Removed", removed ? [refusal] : []));

      const serving = trackedNodes(rollout).filter((node) => wanted !== undefined && isServing(node, wanted));
      operand.setRolledOut(serving.length > 0 && serving.length === rollout.nodes.length);
    },
  });

  return (revision) => {
    if (revision !== wanted) controller.enqueue();
    wanted = revision;
  };
}
