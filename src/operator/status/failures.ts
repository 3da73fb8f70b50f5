// Turns a rollout's verdicts into the reasons and messages of ClusterVersion's conditions, in upstream's words where it has them.
import { groupBy } from "../../api/group-by.ts";
import { objectKey } from "../../api/object.ts";
import type { ReportedVerdict } from "../../api/rollout-report.ts";
import { suspendedReason } from "../../api/suspensions.ts";
import { truncate } from "../../api/text.ts";
import { degradedGraceMs, podsRefusedReason } from "../../rollout/readiness/gates.ts";
import { isFailing } from "../../rollout/readiness/verdict.ts";

/** `message` is for Failing, and `summary` for Progressing. */
export type RolloutFailure = Failure & { summary: string };
type Failure = { reason: string; message: string };
/** What a rollout waits for. A `slow` wait sets Failing to Unknown. */
export type Wait = { reason: string; text: string; slow: boolean };

const operatorStates: Record<string, { one: string; many: string } | undefined> = {
  ClusterOperatorNoVersions: { one: "does not declare expected versions", many: "do not declare expected versions" },
  ClusterOperatorNotAvailable: { one: "is not available", many: "are not available" },
  ClusterOperatorDegraded: { one: "is degraded", many: "are degraded" },
  ClusterOperatorUpdating: { one: "is updating versions", many: "are updating versions" },
};
const maxListed = 10;
const multipleErrorsHeading = "Multiple errors are preventing progress:\n* ";

const slowMinutes = ({ object }: ReportedVerdict): number => (object.name === "machine-config" ? 90 : 30);
export const slowAt = (verdict: ReportedVerdict): number => Date.parse(verdict.since) + slowMinutes(verdict) * 60_000;
const isUpdating = ({ reason, state }: ReportedVerdict): boolean =>
  reason === "ClusterOperatorUpdating" && state === "Waiting";

/** The next time at which one of these verdicts becomes slow or failing. */
export function nextDeadline(verdicts: readonly ReportedVerdict[], now: number): number {
  const deadlines = verdicts.map((verdict) =>
    isUpdating(verdict) ? slowAt(verdict) : Date.parse(verdict.failsAt ?? ""),
  );
  return deadlines.reduce((soonest, deadline) => (deadline > now ? Math.min(soonest, deadline) : soonest), Infinity);
}

export function failureOf(verdicts: readonly ReportedVerdict[], now: number): RolloutFailure | undefined {
  const failing = verdicts.filter((verdict) => isFailing(verdict, now));
  const failures = groupBy(failing, (verdict) =>
    operatorStates[verdict.reason] ? verdict.reason : (verdict.need ?? objectKey(verdict.object)),
  ).map(merge);
  const [first] = failures;
  if (!first || failures.length === 1) return first;
  const messages = listed(failures.map(({ message }) => message));
  return { ...multipleErrors(messages), summary: `${first.summary}, and ${failures.length - 1} more` };
}

/** One reason and message for Failing, from the rollout's failure and the operator's own problems. */
export function combineFailures(failures: readonly Failure[]): Failure | undefined {
  if (failures.length <= 1) return failures[0];
  return multipleErrors(failures.map(({ message }) => message.replace(multipleErrorsHeading, "")));
}

function multipleErrors(messages: string[]): Failure {
  return { reason: "MultipleErrors", message: multipleErrorsHeading + messages.join("\n* ") };
}

export function waitOf(verdicts: readonly ReportedVerdict[], now: number): Wait | undefined {
  const holding = verdicts.filter(({ holds }) => holds !== "Nothing");
  const waits = holding.length > 0 ? holding : verdicts;
  const [first] = waits;
  if (!first) return undefined;
  const reasons = groupBy(waits, ({ reason }) => reason);
  const reason = reasons.length > 1 ? "MultipleErrors" : pluralReason(waits);
  const slow = waits.filter((verdict) => isUpdating(verdict) && slowAt(verdict) <= now);
  if (slow.length > 0) {
    const sorted = slow.toSorted((a, b) => slowMinutes(a) - slowMinutes(b));
    const groups = groupBy(sorted, slowMinutes).map((group) => `${names(group)} over ${slowMinutes(group[0])} minutes`);
    return { reason, text: `waiting on ${groups.join(" and ")} which is longer than expected`, slow: true };
  }
  const hasGracePeriod = reasons.length === 1 && first.reason === "ClusterOperatorDegraded";
  const limit = hasGracePeriod ? `up to ${degradedGraceMs / 60_000} minutes ` : "";
  return { reason, text: `waiting ${limit}on ${names(waits)}`, slow: false };
}

type Group = [ReportedVerdict, ...ReportedVerdict[]];

function merge(group: Group): RolloutFailure {
  const [first, ...others] = group;
  const state = operatorStates[first.reason];
  if (!state) {
    const message = others.length > 0 ? `${first.message} (and so for ${others.length} more objects)` : first.message;
    const reason = first.reason === podsRefusedReason ? "WorkloadNotProgressing" : first.reason;
    return { reason, message, summary: truncate(message, 300) };
  }
  const sentence =
    others.length > 0 ? `operators ${names(group)} ${state.many}` : `operator ${names(group)} ${state.one}`;
  const exceeded = `wait has exceeded ${degradedGraceMs / 60_000} minutes for these operators: ${names(group)}`;
  return {
    reason: pluralReason(group),
    message: `Cluster ${sentence}`,
    summary: first.state === "Waiting" ? exceeded : `the cluster ${sentence}`,
  };
}

function pluralReason(verdicts: readonly ReportedVerdict[]): string {
  const reason = verdicts[0]?.reason ?? "";
  return verdicts.length > 1 && operatorStates[reason] ? reason.replace("Operator", "Operators") : reason;
}

function names(verdicts: readonly ReportedVerdict[]): string {
  const all = verdicts.map(({ reason, need, object, component }) => {
    if (reason === suspendedReason) return `suspended ${component ? `component ${component}` : objectKey(object)}`;
    return operatorStates[reason] ? object.name : (need ?? objectKey(object));
  });
  const max = verdicts.every(({ reason }) => operatorStates[reason]) ? 50 : maxListed;
  return listed([...new Set(all)].toSorted(), max).join(", ");
}

function listed(items: string[], max = maxListed): string[] {
  return items.length > max ? [...items.slice(0, max), `and ${items.length - max} more`] : items;
}
