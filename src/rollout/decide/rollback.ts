// The decisions that only a rollback has.
import { refusalIn } from "../../api/admission.ts";
import { qualifiedName } from "../../api/object.ts";
import type { Removal } from "../../api/release-state.ts";
import { shellWord } from "../../api/text.ts";
import { attemptOf, hasRunningPod } from "../jobs/marks.ts";
import { runsOnce } from "../plan/plan.ts";
import { annotatedReason, hasMark } from "../prune/reasons.ts";
import { done, queued, waiting } from "../readiness/verdict.ts";
import type { Decision, StepFacts } from "./input.ts";
import { act, unobserved } from "./prerequisites.ts";

/** Deletes an object of the abandoned release before the first run level. A Job's pod is never interrupted. */
export function decideRemoval(facts: StepFacts, { attempt, keep }: Removal): Decision {
  const { step, object, open, kept } = facts;
  const { live } = object;
  if (facts.finished) return { verdict: done };
  if (!object.known || object.stale) return { verdict: unobserved(step.key, object) };
  if (!live || live.metadata.deletionTimestamp || attemptOf(live) !== attempt) return { verdict: done };
  if (!open) return { verdict: queued };
  if (hasRunningPod(live)) {
    const { kind, namespace = "default", name } = step.manifest.ref;
    const remedy = `kubectl delete ${kind.toLowerCase()} -n ${shellWord(namespace)} ${shellWord(name)}`;
    const message = `${kind} ${qualifiedName(step.manifest.ref)} of the abandoned release is still running. Until it ends, the rollback starts no Job and does not complete. To interrupt it: ${remedy}`;
    return { verdict: { ...waiting("JobRunning", message, "Nothing"), remedy } };
  }
  const stays = keep || kept || !hasMark(live) || annotatedReason(live, live.metadata.annotations);
  return stays ? { verdict: done } : act(facts, { type: "Delete", live });
}

/** Takes away the holds that could keep a rollback from reaching what is broken. */
export function withoutDeadlock({ plan, step, open }: StepFacts, decision: Decision): Decision {
  const { verdict } = decision;
  if (!open || (verdict.state !== "Waiting" && verdict.state !== "Failed")) return decision;
  if (plan.unchanged.has(step)) return { ...decision, verdict: { ...verdict, holds: "Nothing" } };
  // The webhook, or its server, may come later in the same component.
  const awaitsWebhook = refusalIn(verdict.message) !== undefined || verdict.message.includes("conversion webhook");
  return awaitsWebhook && verdict.holds === "Component" && !runsOnce(step)
    ? { ...decision, verdict: { ...verdict, holds: "LaterLevels" } }
    : decision;
}
