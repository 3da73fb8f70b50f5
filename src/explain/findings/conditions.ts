// Findings from the conditions Failing and Progressing, which are all that upstream records of a failed write.
import { type Condition, findCondition } from "../../api/conditions.ts";
import { groupBy } from "../../api/group-by.ts";
import type { Finding } from "../diagnosis.ts";
import type { ClusterFacts } from "../state.ts";
import {
  isAboutOperator,
  parseWriteFailure,
  reportsWait,
  splitErrors,
  unhealthyOperatorsIn,
  type WriteFailure,
} from "../parse-messages.ts";
import { lastProgress, newest } from "../inference.ts";
import { healthVerdict } from "../operator-health.ts";
import { modeText } from "../modes.ts";
import { isSlow, usualMs } from "../severity.ts";
import { counted, listed } from "../text.ts";
import { elapsed } from "../time.ts";
import { clusterFinding, fromCondition, readClusterVersion } from "./cluster-finding.ts";

/** Leaves out what the findings in `found` already cover. */
export function conditionFindings(cluster: ClusterFacts, found: Finding[]): Finding[] {
  const { clusterVersion, report, releaseState, operators, snapshot } = cluster;
  if (report && found.length > 0) return [];
  const conditions = clusterVersion?.status.conditions;
  const [failing, progressing] = [findCondition(conditions, "Failing"), findCondition(conditions, "Progressing")];
  const problems = (releaseState?.status.problems ?? []).map(({ message }) => message);
  if (failing?.status === "True") return failureFindings(cluster, failing, found, problems);
  const isWaiting = progressing?.status === "True" && reportsWait(progressing.message ?? "");
  if (!isWaiting || report || found.length > 0) return [];
  const since = lastProgress(cluster);
  // Upstream waits "up to" a deadline for a degraded operator. Without the operators, that cannot be told from a blip.
  const mayBeDegraded = operators.length === 0 && progressing.reason?.endsWith("Degraded");
  const isUnusual = mayBeDegraded || isSlow(cluster) || (elapsed(since, snapshot.takenAt) ?? 0) > usualMs.machines;
  const title = `The ${modeText[cluster.mode].noun} is ${isUnusual ? "waiting" : "under way"}`;
  const severity = isUnusual ? "Blocked" : "Progressing";
  return [clusterFinding({ severity, cause: "Other", title, ...fromCondition(progressing), since })];
}

/** Keelson's own `problems` have findings already. */
function failureFindings(cluster: ClusterFacts, failing: Condition, found: Finding[], problems: string[]): Finding[] {
  const { seen, since } = fromCondition(failing);
  const foundNames = found.flatMap(({ objects }) => objects.map((key) => key.split(" ")[1] ?? ""));
  const errors = splitErrors(seen)
    .filter((line) => !foundNames.some((name) => isAboutOperator(line, name)) && !problems.includes(line))
    .map((line) => ({ line, write: parseWriteFailure(line) }));
  return groupBy(errors, ({ line, write }) => (write ? causeKey(write) : line)).map((group) => {
    const [{ line, write }] = group;
    if (!write)
      return (
        recoveryFinding(cluster, line) ??
        clusterFinding({ cause: "Other", title: "ClusterVersion is failing", seen: line, since })
      );
    const objects = group.flatMap((error) => (error.write ? `${error.write.kind} ${error.write.name}` : []));
    const subject = objects.length === 1 ? objects[0] : counted(objects.length, "object");
    const shared = { objects, seen: write.error, since };
    if (!write.isKindMissing)
      return clusterFinding({ ...shared, cause: "WriteFailed", title: `${subject} cannot be written` });
    return clusterFinding({
      ...shared,
      cause: "MissingKind",
      title: `The kind ${write.kind} is not served, which stops ${subject}`,
      next: [
        "If it is a custom kind, restore its CustomResourceDefinition or its API server",
        "If Kubernetes has removed that API version, update to a release that does not use it",
      ],
    });
  });
}

/** Upstream clears Failing only at its next pass over the release, minutes after the operators have recovered. */
function recoveryFinding({ operators, report, snapshot }: ClusterFacts, error: string): Finding | undefined {
  const names = unhealthyOperatorsIn(error);
  const healthy = operators.filter(
    ({ name, status }) => names.includes(name) && healthVerdict(name, status).state === "Done",
  );
  if (report || names.length === 0 || healthy.length < names.length) return undefined;
  const since = newest(
    healthy.flatMap(({ status }) =>
      ["Available", "Degraded"].map((type) => findCondition(status.conditions, type)?.lastTransitionTime),
    ),
  );
  const isRecent = (elapsed(since, snapshot.takenAt) ?? Infinity) < usualMs.object;
  return clusterFinding({
    severity: isRecent ? "Note" : "Failing",
    cause: "Recovered",
    title: `ClusterVersion is still failing, but ${listed(names, 5)} ${names.length > 1 ? "have" : "has"} recovered`,
    seen: `Failing=True: ${error}`,
    since,
    next: [
      isRecent ? "It should clear within minutes" : "Check that the operator that writes ClusterVersion is running",
      readClusterVersion,
    ],
  });
}

function causeKey({ kind, error, isKindMissing }: WriteFailure): string {
  return isKindMissing ? `kind ${kind}` : error;
}
