import type { HistoryEntry } from "../../api/cluster-version.ts";
import type { NewCondition } from "../../api/conditions.ts";
import { notObservedReason, type OperatorProblem } from "../../api/release-state.ts";
import { pausePlace, type RolloutReport } from "../../api/rollout-report.ts";
import { isCompleted } from "../../updates/history.ts";
import { rolledBackFrom, undoneByRollback } from "../../updates/rollback.ts";
import type { LoadFailure } from "../releases/lookup.ts";
import { type RolloutFailure, combineFailures, failureOf, type Wait, waitOf } from "./failures.ts";
import { failingUnknown } from "./not-observed.ts";

export type RolloutFacts = {
  history: readonly HistoryEntry[];
  /** Absent until the rollout of the newest entry has begun. */
  report: Pick<RolloutReport, "done" | "total" | "verdicts" | "paused"> | undefined;
  /** Set if the accepted release cannot be loaded. */
  loadFailure: LoadFailure | undefined;
  /** These affect only Failing, since the rollout continues. */
  problems?: readonly OperatorProblem[];
  invalid: boolean;
  now: number;
};

/** Available, Failing and Progressing. */
export function rolloutConditions(facts: RolloutFacts): NewCondition[] {
  const { history, report, loadFailure, problems = [], now } = facts;
  const completed = history.find(isCompleted);
  const failure = loadFailure
    ? { ...loadFailure, summary: "the release cannot be obtained" }
    : failureOf(report?.verdicts ?? [], now);
  const wait = waitOf(report?.verdicts ?? [], now);
  const notObserved = problems.find(({ reason }) => reason === notObservedReason);
  const others = problems.filter((problem) => problem !== notObserved);
  const failed = combineFailures(failure ? [failure, ...others] : others);
  const unknown = notObserved ?? (wait?.slow ? { reason: "SlowClusterOperator", message: wait.text } : undefined);
  const failing: NewCondition = failed
    ? { type: "Failing", status: "True", reason: loadFailure?.reason ?? failed.reason, message: failed.message }
    : unknown
      ? failingUnknown(unknown)
      : { type: "Failing", status: "False" };
  return [
    completed
      ? { type: "Available", status: "True", message: `Done applying ${completed.version}` }
      : { type: "Available", status: "False" },
    failing,
    { type: "Progressing", status: isCompleted(history[0]) ? "False" : "True", ...progressing(facts, failure, wait) },
  ];
}

function progressing(
  { history, report, invalid }: RolloutFacts,
  failure: RolloutFailure | undefined,
  wait: Wait | undefined,
): Pick<NewCondition, "reason" | "message"> {
  const [head] = history;
  const isRollingBack = undoneByRollback(history).length > 0;
  const version = head?.version || head?.image || "the first release";
  const isDone = isCompleted(head);
  if (failure) {
    const message = `${isDone ? "Error while reconciling" : isRollingBack ? "Unable to roll back to" : "Unable to apply"} ${version}: ${failure.summary}`;
    return { reason: failure.reason, message };
  }
  if (invalid) {
    const message = `${isDone ? "Stopped at" : "Reconciling"} ${version}: the cluster version is invalid`;
    return { reason: "InvalidClusterVersion", message };
  }
  const left = rolledBackFrom(history)?.version;
  if (isDone) return { message: `Cluster version is ${version}${left ? `, rolled back from ${left}` : ""}` };
  const count = report?.done
    ? `${report.done} of ${report.total} done (${Math.floor((100 * report.done) / report.total)}% complete)`
    : undefined;
  const pause = report?.paused && {
    reason: "Paused",
    text: `paused${pausePlace(report.paused)}`,
  };
  const cause = pause ?? wait;
  const details = [count, cause?.text].filter(Boolean).join(", ");
  return {
    reason: cause?.reason,
    message: `${isRollingBack ? "Rolling back to" : "Working towards"} ${version}${details && `: ${details}`}`,
  };
}

export function capabilitiesCondition(implicit: readonly string[]): NewCondition {
  const type = "ImplicitlyEnabledCapabilities";
  if (implicit.length === 0)
    return { type, status: "False", reason: "AsExpected", message: "Capabilities match configured spec" };
  const message = `The following capabilities could not be disabled: ${implicit.join(", ")}`;
  return { type, status: "True", reason: "CapabilitiesImplicitlyEnabled", message };
}
