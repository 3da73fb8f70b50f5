// What an update waits for, with what is known of the pods. Notifications and automatic rollback both go by it. Pure.
import { objectKey } from "../../api/object.ts";
import type { ReportedVerdict, RolloutReport } from "../../api/rollout-report.ts";
import { suspendedReason } from "../../api/suspensions.ts";
import { symptomText } from "../../explain/evidence/pods.ts";
import { isFailing } from "../../rollout/readiness/verdict.ts";
import { historyOf } from "../../updates/cluster-state.ts";
import { firstEntryOfRollout, isSameRelease, modeOf } from "../../updates/history.ts";
import { awaitsPods, type WantedPods } from "../pod-symptoms.ts";
import type { ClusterSnapshot } from "../snapshot.ts";

/** `Unknown` is a wait for pods that may be failing. */
export type Obstacle = ReportedVerdict & { health: "Failing" | "Waiting" | "Unknown" };

/** Undefined unless an update is under way, and its rollout has seen all of its objects. */
export function obstaclesOf({ cluster, rollout, pods, now }: ClusterSnapshot): Obstacle[] | undefined {
  const history = historyOf(cluster);
  const isCurrent = rollout?.desired.mode === "Updating" && isSameRelease(rollout.desired.selected.release, history[0]);
  if (modeOf(history) !== "Updating" || !isCurrent || !rollout.isObserved) return undefined;
  const { levels } = rollout.progress;
  // Before its level starts, an object fails with the earlier release's content, which the update may mend.
  const isAhead = ({ runLevel }: ReportedVerdict): boolean => {
    const own = levels.filter((level) => level.runLevel === runLevel);
    return own.length > 0 && own.every(({ startedAt }) => !startedAt);
  };
  const verdicts = rollout.progress.verdicts.filter((one) => one.reason !== suspendedReason && !isAhead(one));
  return verdicts.map((verdict): Obstacle => {
    if (isFailing(verdict, now)) return { ...verdict, health: "Failing" };
    const state = awaitsPods(verdict) ? (pods.get(objectKey(verdict.object)) ?? "Unknown") : "Fine";
    if (state === "Fine" || state === "Unknown") return { ...verdict, health: state === "Fine" ? "Waiting" : state };
    // Only the symptom, since a pod's own messages may quote secret values.
    return { ...verdict, health: "Failing", message: `${verdict.message}: a pod ${symptomText[state]}` };
  });
}

/** Lets a command see that a wait with no deadline is hopeless. */
export function withStalledPods(report: RolloutReport, { stalledPods }: ClusterSnapshot): RolloutReport {
  const verdicts = report.verdicts.map((verdict) => {
    const symptom = awaitsPods(verdict) && stalledPods.get(objectKey(verdict.object));
    return symptom ? { ...verdict, stalledPod: symptomText[symptom] } : verdict;
  });
  return { ...report, verdicts };
}

export function wantedPods({ cluster, rollout }: ClusterSnapshot): WantedPods {
  const history = historyOf(cluster);
  const verdicts = modeOf(history) === "Updating" ? (rollout?.progress.verdicts ?? []) : [];
  // A change of values during the update adds an entry, and may leave the pods as they are.
  const first = firstEntryOfRollout(history);
  return {
    owners: verdicts.filter(awaitsPods).map(({ object }) => object),
    since: first ? Date.parse(first.startedTime) : 0,
  };
}
