// Tells the waits and blips that every rollout has from those that need attention.
import { conditionIs, findCondition } from "../api/conditions.ts";
import { isKind, kinds } from "../api/kinds.ts";
import type { ReportedVerdict } from "../api/rollout-report.ts";
import { pruneReasons } from "../rollout/prune/problems.ts";
import { resourceReasons } from "../rollout/readiness/conditions.ts";
import { isFailing } from "../rollout/readiness/verdict.ts";
import type { Evidence, Severity } from "./diagnosis.ts";
import { machineOperator } from "./evidence/machines.ts";
import { operatorTrouble } from "./operator-health.ts";
import { earlierRuns, levelTime } from "./overview/runs.ts";
import { isAboutOperator, splitErrors } from "./parse-messages.ts";
import type { ClusterFacts } from "./state.ts";
import { blipMs, elapsed, minutes, timeOf } from "./time.ts";

/** Worst first. */
export const severities: Severity[] = ["Failing", "Blocked", "Progressing", "Note"];

export const isAlarm = (severity: Severity): boolean => severity === "Failing" || severity === "Blocked";

export const worstOf = (all: Severity[]): Severity => severities.find((one) => all.includes(one)) ?? "Note";

/** The waits that end by themselves, by reason, with the words for one that is not overdue. */
export const routineWaits: Record<string, string | undefined> = {
  ClusterOperatorUpdating: "is updating",
  WorkloadRollingOut: "is rolling out",
  JobRunning: "is running",
  DefinitionNotEstablished: "is being established",
  Terminating: "is being deleted",
  [pruneReasons.waiting]: "is being deleted",
  [resourceReasons.reconciling]: "is being reconciled",
  [resourceReasons.notReady]: "is not ready yet",
};

/** How long a wait is usual. The two for operators are upstream's. */
export const usualMs = { object: minutes(10), operator: minutes(30), machines: minutes(90) };

export function severityOf(cluster: ClusterFacts, verdict: ReportedVerdict): Severity {
  const { snapshot, isRollingOut, notRunning } = cluster;
  const { need, failsAt, needProvider, reason } = verdict;
  const isMoving = isRollingOut && !notRunning;
  const isInTime = isMoving && !isOverdue(cluster, verdict);
  const ofHealth = isInTime ? briefTrouble(cluster, verdict) : undefined;
  if (ofHealth) return ofHealth;
  if (isFailing(verdict, snapshot.takenAt)) return "Failing";
  // A need with no deadline is met by a later manifest of the release.
  if (isRollingOut && need && !failsAt) return "Note";
  return isInTime && (needProvider || Object.hasOwn(routineWaits, reason)) ? "Progressing" : "Blocked";
}

/** Whether the evidence shows more than pods that are starting. */
export function showsFault(under: Evidence[]): boolean {
  return under.some(({ symptom, object }) => (symptom ? symptom !== "NotReady" : object === "Event FailedCreate:"));
}

/** When an operator became unavailable or degraded, which may be long before the rollout came to it. */
export function troubleSince({ operators }: ClusterFacts, { object, reason, since }: ReportedVerdict): string {
  const status = operators.find(({ name }) => name === object.name)?.status;
  const trouble = status && operatorTrouble(reason, status);
  if (trouble !== "Unavailable" && trouble !== "Degraded") return since;
  const began = findCondition(status?.conditions, trouble === "Degraded" ? trouble : "Available")?.lastTransitionTime;
  return began && timeOf(began) !== undefined ? began : since;
}

/** Operators are unavailable or degraded for a moment while their pods and nodes restart, and at first in an install. */
function briefTrouble(cluster: ClusterFacts, verdict: ReportedVerdict): Severity | undefined {
  const { operators, clusterVersion, report, isInstalling, snapshot } = cluster;
  const { name } = verdict.object;
  const status = operators.find((operator) => operator.name === name)?.status ?? (isInstalling ? {} : undefined);
  const trouble = status && operatorTrouble(verdict.reason, status);
  if (!trouble || trouble === "OldVersion") return undefined;
  const since = isInstalling ? verdict.since : troubleSince(cluster, verdict);
  const isBrief = (elapsed(since, snapshot.takenAt) ?? Infinity) < blipMs;
  const isNew = trouble === "NeverReported" || trouble === "PartialConditions";
  // A dump's time is only a lower bound, so upstream's own judgement counts for more than a short age.
  const failing = report ? undefined : findCondition(clusterVersion?.status.conditions, "Failing");
  const errors = failing?.status === "True" ? splitErrors(failing.message ?? "") : [];
  if (isInstalling && trouble !== "Degraded") {
    // Upstream creates every ClusterOperator at the start, long before the operator itself.
    const isAtWork = isNew ? failing?.status === "False" : conditionIs(status.conditions, "Progressing", "True");
    return isBrief || isAtWork ? "Progressing" : undefined;
  }
  if (!isBrief || errors.some((error) => isAboutOperator(error, name))) return undefined;
  return isNew ? "Progressing" : "Note";
}

/** Whether upstream says that an operator takes longer than expected. */
export function isSlow({ clusterVersion }: ClusterFacts): boolean {
  return findCondition(clusterVersion?.status.conditions, "Failing")?.reason === "SlowClusterOperator";
}

function isOverdue(cluster: ClusterFacts, { object, since, runLevel, holds }: ReportedVerdict): boolean {
  if (holds !== "Nothing" && isSlow(cluster)) return true;
  const ofOperator = object.name === machineOperator ? usualMs.machines : usualMs.operator;
  const usual = isKind(object, kinds.clusterOperator) ? ofOperator : usualMs.object;
  // A large cluster is slow every time.
  const earlier = earlierRuns(cluster)
    .flatMap(({ levels, held }) =>
      levels.filter((level) => level.runLevel === runLevel && level.finishedAt).map((level) => levelTime(level, held)),
    )
    .toSorted((a, b) => a - b);
  const median = earlier[Math.floor((earlier.length - 1) / 2)] ?? 0;
  return (elapsed(since, cluster.snapshot.takenAt) ?? 0) > Math.max(usual, 2 * median);
}
