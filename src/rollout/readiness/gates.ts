// The verdict on each kind of object that has a gate. All are pure functions.
import type { ClusterOperatorStatus, OperandVersion } from "../../api/cluster-operator.ts";
import { missingConditions, unreportedVersions } from "../../api/cluster-operator.ts";
import { type Condition, conditionOf, findCondition } from "../../api/conditions.ts";
import { valueAt } from "../../api/json.ts";
import { type KubeObject, objectKey, refOf } from "../../api/object.ts";
import type { Mode } from "../../api/rollout-report.ts";
import { rolloutOf } from "../../api/readiness.ts";
import type { Manifest } from "../../release/format/release.ts";
import { outcomeOf } from "../jobs/marks.ts";
import { admissionAdvice } from "../remedies.ts";
import { done, failed, shortGraceMs, tolerated, type Verdict, waiting, working } from "./verdict.ts";

export const degradedGraceMs = 40 * 60_000;

/** A Deployment cannot create pods, but is not past its progress deadline. The cause may be a webhook that is starting. */
export const podsRefusedReason = "WorkloadPodsRefused";

/** What becomes of a ClusterOperator that is degraded, and of one that reports another version than its manifest. */
const operatorRules = {
  Installing: { degraded: "Tolerate", oldVersion: "Ignore" },
  Updating: { degraded: "Wait", oldVersion: "Wait" },
  Reconciling: { degraded: "Fail", oldVersion: "Fail" },
} as const;

/** Uses upstream's rules and reasons. Each message begins as upstream's does, and then says what was seen. */
export function operatorGate(
  name: string,
  expected: readonly OperandVersion[],
  live: ClusterOperatorStatus,
  mode: Mode,
): Verdict {
  const rules = operatorRules[mode];
  const subject = `Cluster operator ${name}`;
  if (expected.length === 0)
    return failed("ClusterOperatorNoVersions", `${subject} does not declare expected versions`, "Component");

  const available = findCondition(live.conditions, "Available");
  if (available?.status !== "True")
    return failed("ClusterOperatorNotAvailable", `${subject} is not available${detail(available, live)}`, "Component");

  const degraded = findCondition(live.conditions, "Degraded");
  if (degraded?.status !== "False") {
    const [reason, message] = ["ClusterOperatorDegraded", `${subject} is degraded${detail(degraded, live)}`];
    if (rules.degraded === "Tolerate") return tolerated(reason, message);
    return rules.degraded === "Wait"
      ? waiting(reason, message, "Component", degradedGraceMs)
      : failed(reason, message, "Component");
  }

  const behind = unreportedVersions(expected, live);
  if (behind.length === 0 || rules.oldVersion === "Ignore") return done;
  const gaps = behind.map(
    (one) => `${one.name} is ${one.seen ? `at ${one.seen}` : "not reported"}, expected ${one.version}`,
  );
  const message = `${subject} is updating versions: ${gaps.join("; ")}`;
  const verdict = (rules.oldVersion === "Wait" ? waiting : failed)("ClusterOperatorUpdating", message, "Component");
  return { ...verdict, awaitedVersions: behind.map((one) => ({ name: one.name, version: one.version })) };
}

/** A version that is not reported at all does not count. */
export function reportsOtherVersion(expected: readonly OperandVersion[], live: ClusterOperatorStatus): boolean {
  return expected.some(({ name, version }) => {
    const reported = (live.versions ?? []).filter((one) => one.name === name).map((one) => one.version);
    return reported.length > 0 && !reported.includes(version);
  });
}

export function hasNeverReported({ conditions, versions }: ClusterOperatorStatus): boolean {
  return !conditions?.length && !versions?.length;
}

function detail(condition: Condition | undefined, live: ClusterOperatorStatus): string {
  if (hasNeverReported(live)) return ": it has never reported";
  if (!condition) return `: it has not reported ${missingConditions(live).join(", ")}`;
  const text = condition.message || condition.reason;
  return text ? `: ${text}` : "";
}

/** Unless `awaited`, only a failure counts. A paused workload is done, since only a person can resume it. */
export function workloadGate(live: KubeObject, awaited: boolean, steps?: readonly { manifest: Manifest }[]): Verdict {
  if (valueAt(live, "spec", "paused") === true) return done;
  const { done: rolledOut, message, failure } = rolloutOf(live);
  const sentence = `${objectKey(refOf(live))} ${message}`;
  if (!failure) return rolledOut || !awaited ? done : waiting("WorkloadRollingOut", sentence, "LaterLevels");
  const stalled = conditionOf(live, "Progressing", "False");
  const reason = stalled && stalled["reason"] !== "ReplicaSetCreateError" ? failure.reason : podsRefusedReason;
  return failed(reason, sentence + (steps ? admissionAdvice(message, steps) : ""), "LaterLevels");
}

/** `served` has an entry for each kind of the CRD, which is undefined until discovery has answered. */
export function definitionGate(key: string, served: readonly (boolean | undefined)[]): Verdict {
  if (served.every(Boolean)) return done;
  if (served.includes(undefined)) return { ...working, holds: "LaterLevels" };
  return waiting("DefinitionNotEstablished", `${key} is not established yet`, "LaterLevels", shortGraceMs);
}

export function jobGate(live: KubeObject): Verdict {
  const { done: succeeded, message, failure } = outcomeOf(live);
  if (succeeded) return done;
  const sentence = `${objectKey(refOf(live))} ${message}`;
  return failure ? failed(failure.reason, sentence, "Component") : waiting("JobRunning", sentence, "Component");
}
