// Whether an action can be taken now, and the verdict if it cannot.
import { kinds } from "../../api/kinds.ts";
import { messageOf, truncate } from "../../api/text.ts";
import { hasCode } from "../../kube/errors.ts";
import { describeFailure } from "../apply/failures.ts";
import { kindKey, namespaceKey, type Need } from "../plan/plan.ts";
import { failed, shortGraceMs, type Verdict, waiting, working } from "../readiness/verdict.ts";
import type { Action, Decision, ObservedObject, StepFacts } from "./input.ts";
import { heldWorkload } from "./takeover.ts";

type WriteAction = Extract<Action, { type: "Write" | "Start" }>;

const unmetReasons: Record<Need["type"], string> = {
  Kind: "UpdatePayloadResourceTypeMissing",
  Namespace: "UpdatePayloadResourceNotFound",
};

/** Takes the action if the object's kind and namespace exist. */
export function write(facts: StepFacts, action: WriteAction, { served, live, namespace }: ObservedObject): Decision {
  if (!served) return unmet(facts, action, { type: "Kind", key: kindKey(action.manifest.ref) }, "is not served");
  if (live?.metadata.deletionTimestamp)
    return { verdict: terminating(`${facts.step.key} is being deleted, and is made again once it has gone`) };
  if (facts.heldFields) return { verdict: heldWorkload(facts.step, facts.heldFields) };
  if (!namespace) return act(facts, action);
  const { name } = namespace;
  const need: Need = { type: "Namespace", key: namespaceKey(name) };
  const watch = { type: "Unmanaged", ref: { ...kinds.namespace, name } } as const;
  if (!namespace.known) return { verdict: unobserved(need.key, namespace), watch };
  if (!namespace.live) return unmet(facts, action, need, "does not exist");
  if (namespace.live.metadata.deletionTimestamp) return unmet(facts, action, need, "is being deleted");
  return act(facts, action);
}

export function terminating(message: string): Verdict {
  return waiting("Terminating", message, "Component", shortGraceMs);
}

/** A step blocks its component if an earlier step provides the need. Otherwise later steps pass it, or it could deadlock. */
function unmet({ plan, step }: StepFacts, action: WriteAction, need: Need, problem: string): Decision {
  const provider = plan.providers.get(need.key);
  const isEarlier = provider !== undefined && provider.index < step.index;
  const isRepair = action.type === "Write" && action.repair !== undefined;
  // An operator without a ClusterOperator has not reported. If no manifest defines that kind, Keelson does.
  const blocks = step.gate.isComponentStatus ? isEarlier || !provider : isEarlier && !isRepair;
  // A hook that let its component pass would no longer run before it.
  const holds = blocks || (step.hook && !provider) ? "Component" : "Nothing";
  const source = provider ? `; ${provider.manifest.file} provides it` : "; no manifest of the release provides it";
  // If a later step of this rollout provides the need, that step's verdict says whether something is wrong.
  const graceMs = provider && provider.index > step.index && plan.policy.inProgress ? undefined : shortGraceMs;
  const message = `${step.key} needs ${need.key}, which ${problem}${source}`;
  const verdict = waiting(unmetReasons[need.type], message, holds, graceMs);
  return { verdict: { ...verdict, need: need.key, needProblem: problem, needProvider: provider?.manifest.file } };
}

/** Takes the action, and reports the step as failed if its requests keep failing. */
export function act({ plan, step, failure }: StepFacts, action: Action): Decision {
  if (!failure) return { verdict: working, action };
  const { reason, message } = describeFailure(plan, step, failure.error);
  // An object may use a field that only a later manifest's version of its CRD allows.
  const schemaComesLater =
    hasCode(failure.error, 400, 422) && (plan.providers.get(kindKey(step.manifest.ref))?.index ?? 0) > step.index;
  const verdict = failed(reason, message, schemaComesLater ? "Nothing" : "Component");
  return { verdict: { ...verdict, retryAt: failure.retryAt }, action };
}

export function unobserved(what: string, { error }: { error?: unknown }): Verdict {
  if (!error) return working;
  const message = `${what} cannot be read: ${truncate(messageOf(error), 500)}`;
  return waiting("NotObserved", message, "Component", shortGraceMs);
}
