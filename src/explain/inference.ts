// Verdicts for a cluster that has published none: the rollout's gates, applied to what a dump holds.
import { type OperandVersion, operatorVersion } from "../api/cluster-operator.ts";
import { conditionIs, findCondition, timestamp } from "../api/conditions.ts";
import { isKind, kinds } from "../api/kinds.ts";
import { type KubeObject, refOf } from "../api/object.ts";
import type { ReportedVerdict } from "../api/rollout-report.ts";
import { workloadKinds } from "../api/readiness.ts";
import { jobGate, operatorGate, workloadGate } from "../rollout/readiness/gates.ts";
import type { Verdict } from "../rollout/readiness/verdict.ts";
import { objectsOf } from "./snapshot.ts";
import type { ParsedSnapshot, Operator } from "./parse-snapshot.ts";
import { healthVerdict, operatorTrouble } from "./operator-health.ts";
import { operatorNamesIn } from "./parse-messages.ts";
import { timeOf } from "./time.ts";

type Since = string | null | undefined;

export function inferVerdicts(parsed: ParsedSnapshot): { verdicts: ReportedVerdict[]; queued: string[] } {
  const { clusterVersion, operators, mode, isRollingOut } = parsed;
  if (!clusterVersion && operators.length === 0) return { verdicts: workloadVerdicts(parsed), queued: [] };
  const isAwaited = awaitedOperators(parsed);
  const verdicts: ReportedVerdict[] = [];
  const queued: string[] = [];
  for (const operator of operators) {
    const verdict = operatorGate(operator.name, expectedOf(parsed, operator), operator.status, mode);
    if (verdict.state === "Done") continue;
    const isOld = verdict.state === "Waiting" && verdict.reason === "ClusterOperatorUpdating";
    const holds = isRollingOut && isAwaited(operator) ? verdict.holds : "Nothing";
    // In an update most operators are at the old version only because their turn has not come.
    if (isOld && !isAwaited(operator)) queued.push(operator.name);
    else verdicts.push(reported(operator.object, { ...verdict, holds }, sinceOf(parsed, operator, verdict)));
  }
  // With no run levels to go by, what broke first is the likeliest cause of the rest.
  return { verdicts: verdicts.toSorted((a, b) => a.since.localeCompare(b.since)), queued };
}

/** Updates published verdicts from the operators' current status. They are usually a moment old, but far older if Keelson has stopped. */
export function refreshVerdicts(parsed: ParsedSnapshot, published: ReportedVerdict[]): ReportedVerdict[] {
  const unjudged = new Map(parsed.operators.map((operator) => [operator.name, operator]));
  const refreshed = published.flatMap((verdict) => {
    const operator = verdict.reason.startsWith("ClusterOperator") ? unjudged.get(verdict.object.name) : undefined;
    if (!operator) return [verdict];
    unjudged.delete(operator.name);
    const trouble = operatorTrouble(verdict.reason, operator.status);
    const awaited = trouble === "OldVersion" ? (verdict.awaitedVersions ?? []) : [];
    const { state, reason, message } =
      awaited.length > 0
        ? operatorGate(operator.name, awaited, operator.status, "Updating")
        : healthVerdict(operator.name, operator.status);
    if (state === "Done") return trouble && (trouble !== "OldVersion" || awaited.length > 0) ? [] : [verdict];
    return trouble ? [{ ...verdict, reason, message }] : [verdict];
  });
  const unpublished = [...(parsed.notRunning ? unjudged.values() : [])].flatMap((operator) => {
    const verdict = { ...healthVerdict(operator.name, operator.status), holds: "Nothing" as const };
    return verdict.state === "Done" ? [] : [reported(operator.object, verdict, sinceOf(parsed, operator, verdict))];
  });
  return [...refreshed, ...unpublished];
}

/** Guesses the expected versions without the release. A version that the cluster never ran is the operator's own, and is accepted. */
function expectedOf({ version, history }: ParsedSnapshot, { status }: Operator): OperandVersion[] {
  const seen = operatorVersion(status);
  const ofRelease = seen === undefined || history.some((entry) => entry.version === seen);
  if (version && ofRelease) return [{ name: "operator", version }];
  return status.versions?.length ? status.versions : [{ name: "operator", version: "any" }];
}

/** The operators that ClusterVersion's messages name. Failing that: none if it is Failing, else those that are progressing, else all. */
function awaitedOperators({ clusterVersion, operators }: ParsedSnapshot): (operator: Operator) => boolean {
  const conditions = ["Failing", "Progressing"].map((type) => findCondition(clusterVersion?.status.conditions, type));
  const words = new Set(conditions.flatMap((one) => operatorNamesIn(one?.message ?? "")));
  const isNamed = ({ name }: Operator): boolean => words.has(name);
  if (operators.some(isNamed)) return isNamed;
  if (conditions[0]?.status === "True") return () => false;
  const isProgressing = ({ status }: Operator): boolean => conditionIs(status.conditions, "Progressing", "True");
  return operators.some(isProgressing) ? isProgressing : () => true;
}

/** When the newest operator finished updating, or else when the rollout began. Upstream records no time for a wait. */
export function lastProgress({ history, operators, version }: ParsedSnapshot): string | undefined {
  const finished = operators
    .filter(
      ({ status }) => operatorVersion(status) === version && conditionIs(status.conditions, "Progressing", "False"),
    )
    .map(({ status }) => findCondition(status.conditions, "Progressing")?.lastTransitionTime);
  return newest([history[0]?.startedTime, ...finished]);
}

export function newest(times: Since[]): string | undefined {
  const known = times.flatMap((time) => timeOf(time) ?? []);
  return known.length > 0 ? timestamp(Math.max(...known)) : undefined;
}

function sinceOf(parsed: ParsedSnapshot, { object, status }: Operator, { reason }: Verdict): Since {
  if (reason === "ClusterOperatorUpdating") {
    const progressing = findCondition(status.conditions, "Progressing");
    if (progressing?.status !== "True") return lastProgress(parsed);
    return newest([progressing.lastTransitionTime, parsed.history[0]?.startedTime]);
  }
  const type = reason === "ClusterOperatorDegraded" ? "Degraded" : "Available";
  return findCondition(status.conditions, type)?.lastTransitionTime ?? object.metadata.creationTimestamp;
}

function workloadVerdicts({ snapshot }: ParsedSnapshot): ReportedVerdict[] {
  return objectsOf(snapshot, ...workloadKinds, kinds.job).flatMap((object) => {
    const verdict = isKind(object, kinds.job) ? jobGate(object) : workloadGate(object, true);
    return verdict.state === "Done" ? [] : [reported(object, { ...verdict, holds: "Nothing" }, undefined)];
  });
}

function reported(object: KubeObject, verdict: Verdict, since: Since): ReportedVerdict {
  const { state, reason, message, holds, graceMs, awaitedVersions } = verdict;
  const began = timeOf(since);
  return {
    object: refOf(object),
    file: "",
    state: state === "Failed" ? "Failed" : "Waiting",
    reason,
    message,
    since: began === undefined ? "" : timestamp(began),
    failsAt: began === undefined || graceMs === undefined ? undefined : timestamp(began + graceMs),
    awaitedVersions,
    holds,
  };
}
