// Operators that are in trouble, and have no verdict because Keelson does not wait for them.
import { findCondition } from "../api/conditions.ts";
import { isKind, kinds } from "../api/kinds.ts";
import { decodeObjects, stateLetters } from "../api/object-list.ts";
import { refOf } from "../api/object.ts";
import type { ReportedVerdict } from "../api/rollout-report.ts";
import { healthVerdict } from "./operator-health.ts";
import type { ClusterFacts } from "./state.ts";

/** `Unlisted` is for a report that does not list all of its objects. */
export type Unawaited = ReportedVerdict & { why: "Outside" | "Overridden" | "NotReached" | "Unlisted" };

/** A verdict follows its operator's trouble well within this time. */
const verdictLagMs = 10_000;

export function unawaitedOperators({ report, operators, verdicts, snapshot }: ClusterFacts): Unawaited[] {
  const judged = verdicts
    .filter(({ object }) => isKind(object, kinds.clusterOperator))
    .map(({ object }) => object.name);
  const troubled = operators.filter(
    ({ name, status }) => !judged.includes(name) && healthVerdict(name, status).state !== "Done",
  );
  if (!report || troubled.length === 0) return [];
  const list = decodeObjects(report.objects?.names ?? "");

  function whyOf(name: string, since: string): Unawaited["why"] | undefined {
    const index = list?.objects.findIndex(({ ref }) => ref.name === name && isKind(ref, kinds.clusterOperator)) ?? -1;
    if (index < 0 && list && list.total === list.objects.length) return "Outside";
    if (index < 0) return snapshot.takenAt - Date.parse(since) > verdictLagMs ? "Unlisted" : undefined;
    if (report?.objects?.states[index] === stateLetters.Overridden) return "Overridden";
    return (list?.objects[index]?.stage ?? 0) > (report?.reached ?? 0) ? "NotReached" : undefined;
  }

  return troubled.flatMap(({ name, object, status }): Unawaited[] => {
    const { reason, message } = healthVerdict(name, status);
    const condition = findCondition(status.conditions, reason === "ClusterOperatorDegraded" ? "Degraded" : "Available");
    const since = condition?.lastTransitionTime ?? object.metadata.creationTimestamp ?? "";
    const why = whyOf(name, since);
    // An operator that the release has yet to start has no conditions.
    if (!why || (!condition && (why === "NotReached" || why === "Unlisted"))) return [];
    return [{ object: refOf(object), file: "", state: "Failed", reason, message, since, holds: "Nothing", why }];
  });
}
