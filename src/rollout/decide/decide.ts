// The decision on one step. Everything in this folder is pure.
import { truncate } from "../../api/text.ts";
import { deletedDrift } from "../apply/fields/drift.ts";
import { mayRecreate } from "../apply/recreate.ts";
import type { WatchRequest } from "../observation.ts";
import { ownDefinition, runsOnce } from "../plan/plan.ts";
import { done, isSettled, queued, waiting } from "../readiness/verdict.ts";
import { afterComparison } from "./comparison.ts";
import type { Decision, DriftQuery, StepFacts, StepInput } from "./input.ts";
import { unlessGoingBack } from "./point-of-no-return.ts";
import { act, unobserved, write } from "./prerequisites.ts";
import { driftOf, judgeReadiness, repair } from "./repair.ts";
import { decideRemoval, withoutDeadlock } from "./rollback.ts";
import { decideRunOnce, isRepairableJob } from "./run-once.ts";
import { whileSuspended } from "./suspended.ts";

/** Gives a step's verdict, and the action to take, if any. */
export function decide(input: StepInput): Decision {
  const decision = decideUnsuspended(input);
  return input.suspended ? whileSuspended(input, decision) : decision;
}

function decideUnsuspended(input: StepInput): Decision {
  const { plan, step, applied } = input;
  if (step.removal) return withoutDeadlock(input, decideRemoval(input, step.removal));
  const decision = unlessGoingBack(input, runsOnce(step) ? decideRunOnce(input) : decideOrdinary(input));
  if (plan.policy.isRollback) return withoutDeadlock(input, decision);
  const { verdict } = decision;
  if (plan.policy.inProgress || verdict.holds === "Nothing") return decision;
  // At rest, order matters only to first writes, and a broken object must not block them.
  const isFirstWrite = applied !== step.manifest && verdict.state !== "Failed" && verdict.reason !== "NotObserved";
  return isFirstWrite || step.gate.awaitsCompletion || step.hook?.lasting === false
    ? decision
    : { ...decision, verdict: { ...verdict, holds: "Nothing" } };
}

/** The drift that `decide` needs to be given, if any. Finding it is costly, and so is left to the caller and its cache. */
export function driftQueryFor(facts: StepFacts): DriftQuery | undefined {
  const { step, object, applied, appliedObject } = facts;
  const target = isRepairableJob(facts) ? "Keep" : comparedTarget(facts);
  if (target === "KeepUnknown") return object.live && { manifest: step.manifest, live: object.live, foreignOnly: true };
  const manifest = target === "Keep" ? step.manifest : target === "KeepEarlier" ? applied : undefined;
  const { live } = target === "Keep" ? object : appliedObject;
  if (typeof manifest !== "object" || !live || live.metadata.deletionTimestamp) return undefined;
  return { manifest, live, foreignOnly: false };
}

/** A suspended object keeps its earlier content, and the write that follows will also undo what was done to it. */
function comparedTarget(facts: StepFacts): Target {
  const target = targetOf(facts);
  if (target !== "Advance" || !facts.suspended || !facts.applied) return target;
  return facts.applied === "unknown" ? "KeepUnknown" : "KeepEarlier";
}

/** The watches that a step needs besides that of its own kind, whatever is decided. */
export function watchesFor(facts: StepFacts): WatchRequest[] {
  const { step, object, applied } = facts;
  const { manifest, gate } = step;
  const target = targetOf(facts);
  const watches: WatchRequest[] = [];
  // In every mode, the status lists the marked objects that are still terminating.
  if (manifest.delete) watches.push({ type: "Unmanaged", ref: manifest.ref });
  if (target === "KeepEarlier" && typeof applied === "object") watches.push({ type: "Managed", ref: applied.ref });
  if (target === "Keep" && object.live)
    for (const ref of gate.awaitedKinds?.(manifest) ?? []) watches.push({ type: "Discovery", ref });
  if (target === "Keep" && gate.readsDefinition && !ownDefinition(facts.plan, manifest.ref))
    watches.push({ type: "Definition", ref: manifest.ref });
  return watches;
}

/**
 * Which content an ordinary object should have now:
 * - `Keep`: the step's, which it has been given.
 * - `Advance`: the step's, for the first time.
 * - `KeepEarlier`: an earlier release's, because the step is not open.
 * - `KeepUnknown`: the same, but that release is not loaded.
 * - `None`: no content is due, or the object has not been observed.
 */
type Target = "Keep" | "Advance" | "KeepEarlier" | "KeepUnknown" | "None";

function targetOf({ step, object, applied, wasDeleted, open, stageOpen }: StepFacts): Target {
  const { manifest, gate } = step;
  if (runsOnce(step) || manifest.delete || !object.known) return "None";
  if (applied === manifest || (manifest.createOnly && object.live)) return "Keep";
  if (gate.isComponentStatus ? stageOpen : open) return "Advance";
  if (typeof applied === "object") return "KeepEarlier";
  return applied || wasDeleted ? "KeepUnknown" : "None";
}

function decideOrdinary(input: StepInput): Decision {
  const { step, object } = input;
  if (input.finished) return { verdict: done };
  if (!object.known) return { verdict: unobserved(step.key, object) };
  const decision = step.manifest.delete ? decideDeletion(input) : decideContent(input);
  if (!object.stale || !isSettled(decision.verdict)) return decision;
  // A gate that cannot be seen is closed. An object without one blocks nothing, since a later step may fix its watch.
  return { verdict: { ...unobserved(step.key, object), holds: step.gate.guards }, watch: decision.watch };
}

function decideDeletion(input: StepInput): Decision {
  const { live } = input.object;
  if (input.kept || !input.plan.policy.deletesMarked || !live || live.metadata.deletionTimestamp)
    return { verdict: done };
  return input.open ? act(input, { type: "Delete", live }) : { verdict: queued };
}

function decideContent(input: StepInput): Decision {
  const target = targetOf(input);
  if (target === "Keep") return keep(input);
  if (target === "Advance") return advance(input);
  if (target === "KeepUnknown") return reportDrift(input);
  return keepEarlier(input);
}

function keep(input: StepInput): Decision {
  const { step, object } = input;
  const drift = driftOf(input, object);
  return drift
    ? repair(input, step.manifest, object, drift)
    : afterComparison(input, step.manifest, judgeReadiness(input));
}

function advance(input: StepInput): Decision {
  const { step, object } = input;
  // If the object may be recreated, the update itself may have deleted it.
  const restores = input.wasDeleted && !mayRecreate(step);
  return { ...write(input, { type: "Write", manifest: step.manifest, restores }, object), drifted: restores };
}

/** Behind a closed barrier, an object keeps the content that it last had, if it had any. */
function keepEarlier(input: StepInput): Decision {
  const { applied, appliedObject } = input;
  if (typeof applied !== "object") return { verdict: queued };
  const drift = appliedObject.known && driftOf(input, appliedObject);
  if (!drift) return afterComparison(input, applied, { verdict: queued });
  const decision = repair(input, applied, appliedObject, drift);
  return { ...decision, verdict: { ...decision.verdict, holds: "Component", tolerated: false } };
}

/** Without the content that the object last had, drift can only be reported. */
function reportDrift(input: StepInput): Decision {
  const { step, object } = input;
  const drift = object.live ? input.drift : deletedDrift;
  if (!drift || !object.served) return { verdict: queued };
  const what = drift.change === "Deleted" ? "was deleted" : `was changed at ${truncate(drift.fields.join(", "), 300)}`;
  const message = `${step.key} ${what}, and is left until the update reaches it: the content that it last had is not available`;
  return { verdict: waiting("DriftBeyondBarrier", message, "Component") };
}
