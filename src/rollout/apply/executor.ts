// Carries out the actions that `decide` gives, and reports repairs.
import { timestamp } from "../../api/conditions.ts";
import { managedLabel } from "../../desired/stamp.ts";
import { isOutage } from "../../kube/backoff.ts";
import { monotonicNow } from "../../kube/clock.ts";
import { pointId } from "../../release/format/point-of-no-return.ts";
import type { Action } from "../decide/input.ts";
import { passesPoint } from "../decide/point-of-no-return.ts";
import { startJob } from "../jobs/start.ts";
import type { Plan, Step } from "../plan/plan.ts";
import { deletedDrift, maxReportedFields } from "./fields/drift.ts";
import type { ActionContext } from "./context.ts";
import { deleteForStep } from "./delete.ts";
import { compareObject, writeObject } from "./object-writer.ts";

type WriteAction = Extract<Action, { type: "Write" }>;

const maxIdleWrites = 10;

export async function runAction(context: ActionContext, plan: Plan, step: Step, action: Action): Promise<void> {
  const run = (): Promise<void> => carryOut(context, plan, step, action);
  await (action.type === "Compare" ? run() : context.suspensions.unlessSuspended(step.manifest.component, run));
}

async function carryOut(context: ActionContext, plan: Plan, step: Step, action: Action): Promise<void> {
  const { objects } = context.records;
  // With no wait since the decision, so that a rollback is either refused or seen in time to hold this step.
  if (passesPoint(step, action)) await context.passPoint(plan.image, pointId(step.manifest));
  switch (action.type) {
    case "Write":
      return write(context, plan, step, action);
    case "Start":
      return startJob(context, plan, step, action.live);
    case "Delete":
      await deleteForStep(context, step, action);
      return objects.deleted(step);
    case "Compare":
      await compareObject(context, { plan, step, manifest: action.manifest });
      return objects.compared(step, monotonicNow());
  }
}

/** Ends the step's repair, if one is in flight. A response can be lost, so call it also when the watch shows no drift. */
export function finishRepair({ records, log, onRepair }: ActionContext, step: Step): void {
  const now = monotonicNow();
  const repair = records.objects.repaired(step, now);
  if (!repair) return;
  const { change, fields, managers } = repair.drift;
  if (change === "Outdated") return log.info({ object: step.key }, "rewritten, as it held other content");
  // To a watch by label, losing the label looks like a deletion.
  const lostLabel = change === "Deleted" && records.objects.get(step).uid === repair.uid;
  const record = {
    change: lostLabel ? "Edited" : change,
    fields: lostLabel ? [`metadata.labels.${managedLabel}`] : fields.slice(0, maxReportedFields),
    omittedFields: fields.length > maxReportedFields ? fields.length - maxReportedFields : undefined,
    managers,
    repairMilliseconds: now - repair.driftedAt,
  };
  log.info({ object: step.key, ...record }, "repaired");
  onRepair({ object: step.manifest.ref, ...record, repairedAt: timestamp(Date.now()) });
}

async function write(context: ActionContext, plan: Plan, step: Step, action: WriteAction): Promise<void> {
  const { records, log } = context;
  const { objects } = records;
  const drift = action.restores ? deletedDrift : action.repair;
  // Behind a barrier, an object that is new to the plan gets the earlier release's content. That is not reported as a repair.
  const isNew = drift?.change === "Deleted" && records.inventory.has(step.key) === false;
  // A write may take several requests, and what an interrupted one leaves looks like an edit.
  const isOwn = drift?.change === "Edited" && objects.get(step).unfinished === action.manifest.digest;
  objects.writeStarted(step, isNew || isOwn ? undefined : drift, monotonicNow());
  const target = { plan, step, manifest: action.manifest, repair: action.repair };
  const result = await writeObject(context, target).catch((error: unknown) => {
    // In an outage the write may have been stored, and its event will then end the repair.
    if (!isOutage(error)) objects.repairCancelled(step);
    if (!drift) objects.writeInterrupted(step, action.manifest.digest);
    throw error;
  });
  if (step.hook && !step.hook.lasting && result !== "Deferred") records.jobs.setFinished(step, true);
  if (result === "Written" && drift) finishRepair(context, step);
  else if (result === "Written") log.debug({ object: step.id }, "applied");
  objects.writeEnded(step, result === "Written");
  // Throwing makes the step back off, and reports it.
  if ((objects.get(step).idleWrites ?? 0) > maxIdleWrites)
    throw new Error("the watch and the server keep disagreeing about the object");
}
