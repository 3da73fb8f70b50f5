// Says why a rollout cannot go on, once neither the operator nor the player has anything left to do. Pure.
import { stringAt } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import { groupKind, objectKey, type ObjectRef } from "../../api/object.ts";
import type { ReportedVerdict } from "../../api/rollout-report.ts";
import { bodyOf, type Manifest } from "../../release/format/release.ts";
import { kindsDefinedBy } from "../../rollout/plan/definitions.ts";
import { kindKey, namespaceKey, type Plan, type Step } from "../../rollout/plan/plan.ts";
import { isCustomKind } from "../../rollout/readiness/definition.ts";
import type { Verdict } from "../../rollout/readiness/verdict.ts";
import { lateController, waitsFor, workloadsBehind } from "./controllers.ts";
import type { Remark } from "./findings.ts";
import { refusal } from "./refusals.ts";

export type Problem = { step: Step; verdict: Verdict };

/**
 * What to report, and how to get past it: `Omit` the object from the plan, `Pass` its wait by omitting it until the
 * rollout has completed, or let pods `Start` without what they need.
 */
export type Obstacle = { remark: Remark; object: ObjectRef } & (
  | { way: "Omit" | "Pass" }
  | { way: "Start"; need: ObjectRef }
);

export type Facts = {
  plan: Plan;
  verdicts: ReadonlyMap<Step, Verdict>;
  /** The manifests of the release that is updated from. */
  earlier: readonly Manifest[];
  /** The verdicts on the objects that pruning cannot delete. */
  unpruned: ReportedVerdict[];
  /** By the key of a workload, Job or pod, what its pods wait for. */
  missing: ReadonlyMap<string, ObjectRef[]>;
  /** By the key of a CRD, why the server does not accept its names. */
  nameConflicts: ReadonlyMap<string, string>;
  /** The names of the cluster's storage classes. */
  storageClasses: readonly string[];
};

export function problemsOf(verdicts: ReadonlyMap<Step, Verdict>): Problem[] {
  return [...verdicts].flatMap(([step, verdict]) =>
    ["Waiting", "Failed"].includes(verdict.state) ? { step, verdict } : [],
  );
}

const isWriteFailure = ({ verdict }: Problem): boolean =>
  verdict.state === "Failed" && (verdict.reason.startsWith("UpdatePayload") || verdict.reason === "DataLoss");

/** Whether the API server itself may yet end it, as by serving a new kind. */
function mayPass({ plan, verdicts, nameConflicts }: Facts, { step, verdict }: Problem): boolean {
  const { reason, need, message } = verdict;
  const provider = need ? plan.providers.get(need) : undefined;
  if (provider) return verdicts.get(provider)?.state === "Done";
  if (reason === "DefinitionNotEstablished") return !nameConflicts.has(step.key);
  return (
    /^(?:NotObserved|Terminating|UpdatePayload(?:Cluster\w+|ResourceConflict))$/.test(reason) ||
    message.includes("strict decoding")
  );
}

/** Empty if the API server may yet end a wait, unless `isLate`. Only causes are listed, and not what waits behind them. */
export function obstaclesOf(facts: Facts, isLate: boolean): Obstacle[] {
  const all = problemsOf(facts.verdicts).filter(({ verdict }) => !verdict.tolerated);
  if (all.length === 0)
    return facts.unpruned.map(({ object, message }) => ({
      way: "Omit",
      object,
      remark: { reason: "Refused", message },
    }));
  const blocking = all.filter(({ verdict }) => verdict.holds !== "Nothing");
  const problems = blocking.length > 0 ? blocking : all;
  const passing = all.filter((problem) => !isLate && mayPass(facts, problem));
  const failures = problems.filter((problem) => isWriteFailure(problem) && !passing.includes(problem));
  if (failures.length > 0)
    return failures.map((problem) => ({
      way: "Omit",
      object: problem.step.manifest.ref,
      remark: failureRemark(facts, problem),
    }));
  if (passing.length > 0) return [];
  const obstacles = problems.map((problem) => ({ problem, ...explainWait(facts, problem) }));
  const causes = obstacles.filter(({ mayBeEffect }) => !mayBeEffect);
  // If each waits for another, they form a circle, which one of them is enough to name.
  return (causes.length > 0 ? causes : obstacles.slice(0, 1)).map(({ obstacle }) => obstacle);
}

function failureRemark({ storageClasses }: Facts, { step: { manifest, key }, verdict }: Problem): Remark {
  if (verdict.reason === "DataLoss") {
    const losses = verdict.message.split("\n").flatMap((line) => /^- (.*)/.exec(line)?.[1] ?? []);
    return { reason: "DataLoss", manifest, message: losses.join("; ") };
  }
  const cause = verdict.message.replace(/^Could not update .*? \(\d+ of \d+\): /, "");
  if (/^\S+(?:, \S+)* is immutable; /.test(cause))
    return { reason: "Immutable", manifest, message: `${key}: ${cause}` };
  const storageClass = stringAt(bodyOf(manifest), "spec", "storageClassName") ?? "";
  if (!cause.includes("can be resized") || storageClasses.includes(storageClass)) return refusal(manifest, cause);
  return {
    reason: "NotChecked",
    manifest,
    message: `${key} grows, which a storage class from outside the release must allow`,
  };
}

/** `mayBeEffect` if what it waits for may only be held up by another obstacle. */
function explainWait(facts: Facts, { step, verdict }: Problem): { obstacle: Obstacle; mayBeEffect?: boolean } {
  const { plan, missing, nameConflicts } = facts;
  const { manifest, key } = step;
  const omit = (reason: Remark["reason"], message: string): Obstacle => ({
    way: "Omit",
    object: manifest.ref,
    remark: { reason, manifest, message },
  });
  for (const user of workloadsBehind(plan, step)) {
    const [need] = missing.get(user.key) ?? [];
    const providers = plan.steps.filter((one) => need && one.key === objectKey(need) && !one.hook?.cleansUp);
    const provider = providers.find((one) => one.index > user.index) ?? providers[0];
    if (!need || !provider) continue;
    const isLater = waitsFor(provider, step) || (provider.chain === step.chain && provider.index > user.index);
    const when = isLater ? "only afterwards" : "but it is not there in time";
    const message = `${user.key} cannot start its pods without ${provider.key}, which ${provider.manifest.file} brings ${when}`;
    const remark: Remark = { reason: "Deadlock", manifest: user.manifest, message };
    return { obstacle: { way: "Start", object: user.manifest.ref, need, remark }, mayBeEffect: !isLater };
  }
  if (verdict.need) {
    const provider = plan.providers.get(verdict.need);
    if (provider) return { obstacle: omit("Deadlock", verdict.message), mayBeEffect: !waitsFor(provider, step) };
    const { reason, message } = unprovided(plan, manifest, verdict.need);
    return { obstacle: omit(reason, message) };
  }
  const conflict = nameConflicts.get(key);
  if (conflict) return { obstacle: omit("Refused", `${key} is never served: ${conflict}`) };
  const controller = lateController(plan, step, facts.earlier);
  if (controller) {
    const message = `${key} cannot become ready without ${controller.key}, which ${controller.file} brings only afterwards`;
    return { obstacle: { ...omit("Deadlock", message), way: "Pass" } };
  }
  if (isKind(manifest.ref, kinds.pod) && (stringAt(bodyOf(manifest), "spec", "restartPolicy") ?? "Always") === "Always")
    return { obstacle: omit("Deadlock", `${key} is a hook that never ends, because its restartPolicy is Always`) };
  if (verdict.reason === "ClusterOperatorNoVersions") return { obstacle: omit("Deadlock", verdict.message) };
  const message = `a wait that cannot be played was passed: ${verdict.message}`;
  return {
    obstacle: {
      way: step.gate.awaitsCompletion || step.hook ? "Omit" : "Pass",
      object: manifest.ref,
      remark: { reason: "NotChecked", manifest, message },
    },
  };
}

/** For an object whose kind or namespace no step provides. */
function unprovided({ steps, omitted }: Plan, { ref, key }: Manifest, need: string): Remark {
  const provides = (manifest: Manifest): boolean =>
    isKind(manifest.ref, kinds.namespace)
      ? namespaceKey(manifest.ref.name) === need
      : kindsDefinedBy(manifest).some((kind) => kindKey(kind) === need);
  const skipped = omitted.find(provides);
  if (skipped) return { reason: "NotChecked", message: `${key} was not written, because ${skipped.key} was not` };
  const advice = "If your clusters have it, name its manifest with --existing";
  if (need !== kindKey(ref))
    return { reason: "Deadlock", message: `${key} needs ${need}, which the release does not bring. ${advice}` };
  const service = objectKey({ ...kinds.apiService, name: ref.apiVersion.split("/").toReversed().join(".") });
  if (steps.some((step) => step.key === service))
    return { reason: "NotChecked", message: `${key} was not written, because ${service} has no server here` };
  const defined = steps.flatMap(({ manifest }) => kindsDefinedBy(manifest));
  const isMisspelt =
    !isCustomKind(ref) || defined.some((kind) => groupKind(kind).toLowerCase() === groupKind(ref).toLowerCase());
  const message = `${key} is refused: the server has no ${need}`;
  return {
    reason: "Refused",
    message: isMisspelt ? message : `${message}, and the release has no CRD for it. ${advice}`,
  };
}
