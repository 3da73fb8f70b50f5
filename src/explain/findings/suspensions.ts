import { releaseStateRef } from "../../api/kinds.ts";
import { objectKey } from "../../api/object.ts";
import type { ReportedVerdict } from "../../api/rollout-report.ts";
import { findCondition } from "../../api/conditions.ts";
import { isSuspended, suspendedReason, suspensionOf } from "../../api/suspensions.ts";
import type { Finding } from "../diagnosis.ts";
import { suspensionText } from "../overview/text.ts";
import type { ClusterFacts } from "../state.ts";
import { resumeCommand, suspensionsOf } from "../suspensions.ts";

/** One finding for each suspension, in place of those for its objects. It is a note, unless an update waits for it. */
export function suspensionFindings(cluster: ClusterFacts): Finding[] {
  const { clusterVersion, releaseState, verdicts, version } = cluster;
  const suspensions = suspensionsOf(cluster);
  const isRequestWaiting =
    findCondition(clusterVersion?.status.conditions, "ReleaseAccepted")?.reason === suspendedReason;
  return suspensions.map((suspension) => {
    const own = verdicts.filter((one) => isSuspended(one) && suspensionOf(suspensions, one.component) === suspension);
    const behind = [
      ...(own.some((verdict) => holdsRollout(cluster, verdict)) ? [`the rollout of ${version}`] : []),
      ...(isRequestWaiting && !suspension.component ? ["the requested update"] : []),
    ];
    return {
      severity: behind.length > 0 ? "Blocked" : "Note",
      cause: "Suspended",
      title: suspensionText(suspension),
      objects: own.length > 0 ? own.map(({ object }) => objectKey(object)) : [objectKey(releaseStateRef)],
      seen: own.map(({ message }) => message).join("\n") || "nothing has drifted",
      since: suspension.since?.replace(/\.\d+/, ""),
      under: [],
      behind,
      next: [`End it: ${resumeCommand(suspension, releaseState?.spec)}`],
    };
  });
}

/** Drift at a run level that has not begun is not in the way yet. */
function holdsRollout({ isRollingOut, report }: ClusterFacts, { holds, runLevel }: ReportedVerdict): boolean {
  const isAhead = report?.levels.some((level) => level.runLevel === runLevel && !level.startedAt);
  return isRollingOut && holds !== "Nothing" && !isAhead;
}
