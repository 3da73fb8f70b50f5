import { operatorStatusOf } from "../api/cluster-operator.ts";
import { kinds } from "../api/kinds.ts";
import type { KindRef, KubeObject, ObjectRef } from "../api/object.ts";
import { messageOf, truncate } from "../api/text.ts";
import { hasCode } from "../kube/errors.ts";
import { bodyOf, type Manifest } from "../release/release.ts";
import { deletion, type Drift } from "./content/drift.ts";
import { calmMs, type Fight, truceOf } from "./contention.ts";
import { describeFailure } from "./failures.ts";
import { jobGate, operatorGate, workloadGate } from "./gates.ts";
import type { Sight } from "./observer.ts";
import { isJob, kindNeed, kindsDefinedBy, namespaceNeed, type Plan, type Step } from "./plan.ts";
import { done, failed, queued, shortGraceMs, tolerated, type Verdict, waiting, working } from "./verdict.ts";

/** The cluster, as the watches have it. */
export interface View {
  see(ref: ObjectRef): Sight;
  seeAnyones(ref: ObjectRef): Sight;
  serves(kind: KindRef): boolean | undefined;
  namespaceOf(ref: ObjectRef): string | undefined;
}

export type Situation = {
  plan: Plan;
  step: Step;
  view: View;
  now: number;
  /** Whether the order lets new content through to the step; to its stage; and whether it ever has. */
  open: boolean;
  stageOpen: boolean;
  begun: boolean;
  /** The content last applied to the object: the step's own, an earlier release's, one not at hand, or none. */
  applied: Manifest | "unknown" | undefined;
  /** Whether the step's Job has succeeded, or its deletion has been sent. */
  finished: boolean;
  /** The error of the last write, once that has failed several times. */
  failure: { error: unknown; retryAt: number } | undefined;
  fight: Fight | undefined;
  /** With `foreignOnly`, just the fields that others have set. */
  driftFrom(manifest: Manifest, live: KubeObject, foreignOnly?: boolean): Drift | undefined;
};

/** `repair` is absent when the object is given this content for the first time. */
export type Action = { type: "Write"; manifest: Manifest; repair?: Drift } | { type: "Delete"; live: KubeObject };
export type Decision = { verdict: Verdict; action?: Action; drifted?: boolean; recheckAt?: number };

/** What one step is, and what to do about it. */
export function decide(situation: Situation): Decision {
  const decision = judge(situation);
  const { verdict } = decision;
  if (situation.plan.mode !== "Reconciling" || verdict.holds === "Nothing") return decision;
  // With no update under way, order matters only to first writes, and nothing that is broken may keep them waiting.
  const firstWrite =
    situation.applied !== situation.step.manifest && verdict.state !== "Failed" && verdict.reason !== "NotObserved";
  return firstWrite || situation.step.gate === "Job"
    ? decision
    : { ...decision, verdict: { ...verdict, holds: "Nothing" } };
}

function judge(situation: Situation): Decision {
  const { step, view, applied } = situation;
  const { manifest } = step;
  if (situation.finished) return { verdict: done };
  const sight = manifest.delete ? view.seeAnyones(manifest.ref) : view.see(manifest.ref);
  if (!sight.known) return { verdict: unobserved(step.key, sight) };
  if (manifest.delete) return judgeDeletion(situation, sight.live);
  // A ClusterOperator is made as soon as its stage opens, so that its operator has somewhere to report.
  const mayAdvance = step.gate === "Operator" ? situation.stageOpen : situation.open;
  if (applied === manifest || (manifest.createOnly && sight.live)) {
    const drift = driftOf(situation, manifest, sight.live);
    if (drift) return { ...repair(situation, manifest, sight, drift), drifted: true };
    const decision = settle(situation, sight.live);
    return sight.stale && decision.verdict.state === "Done" ? { verdict: lostSight(step, sight) } : decision;
  }
  return mayAdvance ? write(situation, { type: "Write", manifest }, sight) : keepEarlier(situation, sight);
}

function judgeDeletion(situation: Situation, live: KubeObject | undefined): Decision {
  if (situation.plan.mode !== "Updating" || !live || live.metadata.deletionTimestamp) return { verdict: done };
  return situation.open ? act(situation, { type: "Delete", live }) : { verdict: queued };
}

function driftOf(situation: Situation, manifest: Manifest, live: KubeObject | undefined): Drift | undefined {
  if (!live || live.metadata.deletionTimestamp) return deletion;
  return manifest.createOnly ? undefined : situation.driftFrom(manifest, live);
}

/** Beyond a closed barrier an object keeps the content that it last had. */
function keepEarlier(situation: Situation, sight: Sight): Decision {
  const { step, view, applied } = situation;
  if (!applied || isJob(step)) return { verdict: queued };
  if (applied === "unknown") {
    const drift = sight.live ? situation.driftFrom(step.manifest, sight.live, true) : deletion;
    if (!drift || !sight.served) return { verdict: queued };
    const what =
      drift.change === "Deleted" ? "was deleted" : `was changed at ${truncate(drift.fields.join(", "), 300)}`;
    const message = `${step.key} ${what}, and is left until the update reaches it: the content that it last had is not at hand`;
    return { verdict: waiting("DriftBeyondBarrier", message, "Component") };
  }
  const earlier = view.see(applied.ref);
  const drift = earlier.known && driftOf(situation, applied, earlier.live);
  if (!drift) return { verdict: queued };
  const decision = repair(situation, applied, earlier, drift);
  return { ...decision, drifted: true, verdict: { ...decision.verdict, holds: "Component", tolerated: false } };
}

function repair(situation: Situation, manifest: Manifest, sight: Sight, drift: Drift): Decision {
  const truce = truceOf(situation.fight);
  if (truce && situation.now < truce.repairAt)
    return { verdict: contested(situation, sight.live, truce.repairAt), recheckAt: truce.repairAt };
  const decision = write(situation, { type: "Write", manifest, repair: drift }, sight);
  const { verdict } = decision;
  if (truce && verdict.state === "Working" && situation.now < Math.max(truce.repairAt + calmMs, truce.endsAt))
    return { ...decision, verdict: contested(situation, sight.live) };
  // A repair stops the advance to later levels. What a gate held before, it goes on holding.
  const gated = situation.step.gate === "Operator" || situation.step.gate === "Job";
  return verdict.holds === "Component" && !gated
    ? { ...decision, verdict: { ...verdict, holds: "LaterLevels" } }
    : decision;
}

/** A fight holds nothing back, but it opens no gate either. */
function contested(situation: Situation, live: KubeObject | undefined, retryAt?: number): Verdict {
  const { step, fight } = situation;
  const gate = live ? gateOf(situation, live) : step.gate === "None" ? done : queued;
  const message = `${step.key} keeps being changed by ${fight?.rivals.join(", ") || "another client"}, so repairs of it are backing off`;
  return {
    ...tolerated("ResourceContested", message),
    holds: gate.holds,
    tolerated: gate.holds === "Nothing",
    retryAt,
  };
}

function settle(situation: Situation, live: KubeObject | undefined): Decision {
  const truce = truceOf(situation.fight);
  if (truce && situation.now < truce.endsAt) return { verdict: contested(situation, live), recheckAt: truce.endsAt };
  const verdict = live ? gateOf(situation, live) : done;
  return {
    verdict:
      verdict.state === "Done" || situation.begun
        ? verdict
        : { ...queued, holds: verdict.holds === "Nothing" ? "LaterLevels" : verdict.holds },
  };
}

function gateOf({ plan, step, view }: Situation, live: KubeObject): Verdict {
  const { gate, manifest, key } = step;
  if (gate === "Operator")
    return operatorGate(
      manifest.ref.name,
      operatorStatusOf(bodyOf(manifest)).versions ?? [],
      operatorStatusOf(live),
      plan.mode,
    );
  if (gate === "Job") return jobGate(live);
  if (gate === "Rollout" || gate === "Health") return workloadGate(live, gate === "Rollout");
  const served = gate === "Definition" ? kindsDefinedBy(manifest).map((kind) => view.serves(kind)) : [];
  if (served.every(Boolean)) return done;
  if (served.includes(undefined)) return { ...working, holds: "LaterLevels" };
  return waiting("DefinitionNotEstablished", `${key} is not established yet`, "LaterLevels", shortGraceMs);
}

function write(situation: Situation, action: Action & { type: "Write" }, sight: Sight): Decision {
  const { step, view } = situation;
  const { ref } = action.manifest;
  if (!sight.served) return { verdict: unmet(situation, kindNeed(ref), "is not served", action) };
  if (sight.live?.metadata.deletionTimestamp)
    return {
      verdict: waiting(
        "Terminating",
        `${step.key} is being deleted, and is made again once it has gone`,
        "Component",
        shortGraceMs,
      ),
    };
  const name = view.namespaceOf(ref);
  if (name === undefined || sight.live) return act(situation, action);
  const namespace = view.seeAnyones({ ...kinds.namespace, name });
  if (!namespace.known) return { verdict: unobserved(namespaceNeed(name), namespace) };
  if (namespace.live && !namespace.live.metadata.deletionTimestamp) return act(situation, action);
  return {
    verdict: unmet(situation, namespaceNeed(name), namespace.live ? "is being deleted" : "does not exist", action),
  };
}

/** A step keeps its place for a need that an earlier step meets. For any other it is set aside, or it could wait for ever. */
function unmet({ plan, step }: Situation, need: string, problem: string, action: Action & { type: "Write" }): Verdict {
  const provider = plan.providers.get(need);
  const isEarlier = provider !== undefined && provider.index < step.index;
  // An operator that has nowhere to report has not reported. If no manifest defines its kind, Keelson does.
  const keepsPlace = step.gate === "Operator" ? isEarlier || !provider : isEarlier && !action.repair;
  const holds = keepsPlace ? "Component" : "Nothing";
  const reason = need.startsWith("kind") ? "UpdatePayloadResourceTypeMissing" : "UpdatePayloadResourceNotFound";
  const source = provider ? `; ${provider.manifest.file} provides it` : "; no manifest of the release provides it";
  // While a provider is under way, its own verdict tells whether something is wrong.
  const graceMs = provider && provider.index > step.index && plan.mode !== "Reconciling" ? undefined : shortGraceMs;
  const verdict = waiting(reason, `${step.key} needs ${need}, which ${problem}${source}`, holds, graceMs);
  return { ...verdict, need, needProblem: problem, needProvider: provider?.manifest.file };
}

function act({ plan, step, failure }: Situation, action: Action): Decision {
  if (!failure) return { verdict: working, action };
  const { reason, message } = describeFailure(step, plan.steps.length, failure.error);
  // An object may use a field that only a later manifest's version of its CRD allows.
  const schemaComesLater =
    hasCode(failure.error, 400, 422) && (plan.providers.get(kindNeed(step.manifest.ref))?.index ?? 0) > step.index;
  return {
    verdict: { ...failed(reason, message, schemaComesLater ? "Nothing" : "Component"), retryAt: failure.retryAt },
    action,
  };
}

function unobserved(what: string, { error }: Sight): Verdict {
  if (!error) return working;
  return waiting(
    "NotObserved",
    `${what} cannot be read: ${truncate(messageOf(error), 500)}`,
    "Component",
    shortGraceMs,
  );
}

/** A gate that cannot be seen is closed. Any other object holds nothing back, since a later step may be what mends its watch. */
function lostSight({ key, gate }: Step, sight: Sight): Verdict {
  const verdict = unobserved(key, sight);
  if (gate === "Operator") return verdict;
  return gate === "Rollout" ? { ...verdict, holds: "LaterLevels" } : { ...verdict, holds: "Nothing", tolerated: true };
}
