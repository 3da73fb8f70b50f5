// Decisions on an object that has been given its content: repair it, back off from a conflict, or judge its readiness.
import type { KubeObject } from "../../api/object.ts";
import type { Manifest } from "../../release/format/release.ts";
import { deletedDrift, type Drift } from "../apply/fields/drift.ts";
import type { Observation } from "../observation.ts";
import { isProvidedLater } from "../plan/plan.ts";
import { noGate } from "../readiness/table.ts";
import { done, queued, tolerated, type Verdict } from "../readiness/verdict.ts";
import { exemptCommand, overrideCommand } from "../remedies.ts";
import { backoffOf, conflictWindowMs } from "./conflicts.ts";
import type { Decision, ObservedObject, StepInput } from "./input.ts";
import { write } from "./prerequisites.ts";

export function driftOf({ drift }: StepInput, { live }: Observation): Drift | undefined {
  return !live || live.metadata.deletionTimestamp ? deletedDrift : drift;
}

export function gateVerdict({ plan, step, served, definition, now }: StepInput, live: KubeObject): Verdict {
  const { policy, steps } = plan;
  const subject = { manifest: step.manifest, live, policy, served, steps, definition, now };
  return step.gate.judge({ ...subject, isProvidedLater: isProvidedLater(plan, step) });
}

export function repair(input: StepInput, manifest: Manifest, object: ObservedObject, drift: Drift): Decision {
  const { step, now } = input;
  const backoff = backoffOf(input.conflict);
  if (backoff && now < backoff.repairAt)
    return { verdict: contested(input, object, backoff.repairAt), recheckAt: backoff.repairAt, drifted: true };
  const decision = { ...write(input, { type: "Write", manifest, repair: drift }, object), drifted: true };
  const { verdict } = decision;
  if (backoff && verdict.state === "Working" && now < backoff.repairAt + conflictWindowMs)
    return { ...decision, verdict: contested(input, object) };
  // A repair blocks later levels. It blocks its own component only if its gate does.
  return verdict.holds === "Component" && step.gate.guards !== "Component"
    ? { ...decision, verdict: { ...verdict, holds: "LaterLevels" } }
    : decision;
}

/** For an object that has not drifted. A gate is not reported before the step's turn has come. */
export function judgeReadiness(input: StepInput): Decision {
  const { object, now } = input;
  const backoff = backoffOf(input.conflict);
  if (backoff && now < backoff.endsAt) return { verdict: contested(input, object), recheckAt: backoff.endsAt };
  const verdict = object.live ? gateVerdict(input, object.live) : done;
  if (verdict.state === "Done" || input.started) return { verdict, recheckAt: verdict.retryAt };
  return { verdict: { ...queued, holds: verdict.holds === "Nothing" ? "LaterLevels" : verdict.holds } };
}

/** A contested object blocks the update only if it is not ready. */
function contested(input: StepInput, { live }: Observation, retryAt?: number): Verdict {
  const { plan, step, conflict } = input;
  const { gate, manifest, key } = step;
  const { holds } = live && !gate.awaitsCompletion ? gateVerdict(input, live) : gate === noGate ? done : queued;
  const { managers = [], fields = [] } = conflict ?? {};
  const remedy =
    fields.length > 0 ? exemptCommand(manifest.ref, fields) : overrideCommand(manifest.ref, plan.hasOverrides);
  const what = fields.length > 0 ? `changed at ${fields.join(", ")}` : "deleted or replaced";
  const message = `${key} keeps being ${what} by ${managers.join(", ") || "another client"}, so repairs of it are backing off. To leave that to them: ${remedy}`;
  return { ...tolerated("ResourceContested", message), remedy, holds, tolerated: holds === "Nothing", retryAt };
}
