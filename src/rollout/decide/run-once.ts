// Decisions on the steps that run once: Jobs and hooks.
import type { KubeObject } from "../../api/object.ts";
import type { StartedJob } from "../../api/release-state.ts";
import { stampOf } from "../../desired/stamp.ts";
import { attemptOf, awaitsResume, hasRunningPod } from "../jobs/marks.ts";
import type { HookUse } from "../plan/hook-order.ts";
import { isJob } from "../plan/plan.ts";
import { done, failed, queued, type Verdict, waiting } from "../readiness/verdict.ts";
import { retryCommand } from "../remedies.ts";
import { afterComparison } from "./comparison.ts";
import type { Decision, StepFacts, StepInput } from "./input.ts";
import { act, terminating, unobserved, write } from "./prerequisites.ts";
import { driftOf, gateVerdict, repair } from "./repair.ts";
import { heldJob } from "./takeover.ts";

export function decideRunOnce(input: StepInput): Decision {
  const { step, object } = input;
  if (step.hook && input.phaseFailed) return afterPhaseFailure(input, step.hook);
  if (input.finished) return { verdict: done };
  if (isJob(step)) return decideJob(input);
  if (!input.open) return { verdict: queued };
  if (!object.known) return { verdict: unobserved(step.key, object) };
  if (!step.hook?.cleansUp) return write(input, { type: "Write", manifest: step.manifest }, object);
  if (!input.phaseApplied) return { verdict: { ...queued, holds: "Nothing" } };
  if (object.stale && !input.kept) return { verdict: unobserved(step.key, object) };
  if (!object.live || input.kept) return { verdict: done, finished: true };
  return deleteAndWait(input, object.live, false);
}

/** A Job that is not a hook is repaired while it runs. */
export function isRepairableJob(facts: StepFacts): boolean {
  const { step, object, attempt, finished } = facts;
  if (!isJob(step) || step.hook || finished || attempt?.state !== "Running") return false;
  if (!object.known || object.stale) return false;
  const job = currentJob(facts);
  return job !== undefined && !awaitsResume(step.manifest, job);
}

/** The live Job, if it belongs to the current attempt. */
function currentJob({ object: { live }, attempt }: StepFacts): KubeObject | undefined {
  return live && attemptOf(live) === attempt?.attempt ? live : undefined;
}

function decideJob(input: StepInput): Decision {
  const { step, object, attempt, open } = input;
  const { manifest } = step;
  if (attempt?.state === "Failed") return afterJobFailure(input, attempt);
  if (!attempt && !open) return { verdict: queued };
  // Someone else may have created a Job of the same name.
  if (!object.known || (attempt && object.stale))
    return { verdict: unobserved(step.key, object), watch: { type: "Unmanaged", ref: manifest.ref } };

  const current = currentJob(input);
  if (current && (attempt?.state === "Starting" || awaitsResume(manifest, current)))
    return open ? act(input, { type: "Start", manifest, live: current }) : { verdict: queued };
  if (current) return whileRunning(input, current);
  if (attempt?.state === "Running") return { verdict: step.gate.awaitsCompletion ? outcomeUnknown(input) : done };
  const { live } = object;
  if (!live && input.isRerunHeld) return { verdict: heldJob(step) };
  if (!open) return { verdict: queued };
  if (input.abandonedJob) return { verdict: afterAbandonedJob(input) };
  if (!live) return write(input, { type: "Start", manifest }, object);
  if (!input.isReplaceable) return write(input, { type: "Write", manifest }, object);
  return hasRunningPod(live) ? { verdict: earlierRunActive(input) } : deleteAndWait(input, live, true);
}

function whileRunning(input: StepInput, job: KubeObject): Decision {
  const { step, object } = input;
  const verdict = gateVerdict(input, job);
  const decision = { verdict, recheckAt: verdict.retryAt };
  if (step.hook) return decision;
  const drift = driftOf(input, object);
  return drift ? repair(input, step.manifest, object, drift) : afterComparison(input, step.manifest, decision);
}

/** As in Helm, the hooks before a failed one are cleaned up. A retry applies them again, except Jobs that have succeeded. */
function afterPhaseFailure(facts: StepFacts, hook: HookUse): Decision {
  const action = hook.deleteOnSuccess ? cleanUp(facts, facts.object.live) : undefined;
  return { verdict: done, action, finished: isJob(facts.step) ? undefined : false };
}

function afterJobFailure(facts: StepFacts, attempt: StartedJob): Decision {
  const { step } = facts;
  if (!step.gate.awaitsCompletion) return { verdict: done };
  const remedy = retryCommand(step.manifest.ref);
  const verdict = failed("JobFailed", `${step.key} ${attempt.message}. To run it again: ${remedy}`, "Component");
  const action = step.hook?.deleteOnFailure ? cleanUp(facts, currentJob(facts)) : undefined;
  return { verdict: { ...verdict, remedy }, action };
}

function cleanUp({ kept }: StepFacts, live: KubeObject | undefined): Decision["action"] {
  return live && stampOf(live) && !live.metadata.deletionTimestamp && !kept ? { type: "Delete", live } : undefined;
}

function deleteAndWait(facts: StepFacts, live: KubeObject, replaces: boolean): Decision {
  if (!live.metadata.deletionTimestamp) return act(facts, { type: "Delete", live, replaces });
  return { verdict: terminating(`${facts.step.key} is being deleted, and has not gone yet`) };
}

function earlierRunActive({ step }: StepFacts): Verdict {
  const message = `${step.key} is still running from before, and is replaced once it has ended or is deleted`;
  return waiting("JobRunning", message, "Component");
}

function afterAbandonedJob({ step, abandonedJob }: StepFacts): Verdict {
  const message = `${step.key} starts once ${abandonedJob}, of the abandoned release, has ended or is deleted`;
  return waiting("JobRunning", message, "Component");
}

function outcomeUnknown({ step }: StepFacts): Verdict {
  const remedy = retryCommand(step.manifest.ref);
  const message = `${step.key} has gone, and nobody saw how it ended. To run it again: ${remedy}. If it did its work, add --skip`;
  return { ...failed("JobOutcomeUnknown", message, "Component"), remedy };
}
