// Which failures of a rollout end a wait, because only a person can mend them.
import type { ClusterVersion } from "../../api/cluster-version.ts";
import { conditionIs } from "../../api/conditions.ts";
import { objectKey } from "../../api/object.ts";
import type { ReleaseState, StartedJob } from "../../api/release-state.ts";
import type { ReportedVerdict } from "../../api/rollout-report.ts";
import { isCompleted, isSameEntry, isSameRelease } from "../history.ts";

/** `advice` is for a failure whose message may name no remedy. */
export type FinalFailure = { message: string; advice?: string };

type Rule = {
  advice?: string;
  /** The verdict is out of date unless the Job has an attempt in this state, which nobody has asked to retry. */
  attempt?: StartedJob["state"];
  /** If it blocks nothing, a later manifest may mend it. */
  onlyIfBlocking?: boolean;
};

const newRelease = "Correct the manifest in a new release";
const stalled = { advice: "Mend what keeps its pods from becoming ready, or correct it in a new release" };

/** By the reason of a Failed verdict. Any other may pass: an outage, a webhook, a conflict, an unavailable operator. */
const rules = new Map<string, Rule>([
  ["JobFailed", { attempt: "Failed" }],
  ["JobOutcomeUnknown", { attempt: "Running" }],
  // An immutable field has this reason too.
  [
    "UpdatePayloadResourceInvalid",
    { onlyIfBlocking: true, advice: 'Correct the manifest in a new release, or a value with "keelson values set"' },
  ],
  ["DataLoss", {}],
  ["WorkloadNotProgressing", stalled],
  ["WorkloadNotAvailable", stalled],
  ["ResourceFailed", { advice: "Mend what the object reports, or correct it in a new release" }],
  ["ReadinessExpressionFailed", { advice: newRelease }],
  ["ClusterOperatorNoVersions", { advice: newRelease }],
]);

const ruleOf = ({ state, reason, stalledPod }: ReportedVerdict): Rule | undefined =>
  stalledPod ? stalled : state === "Failed" ? rules.get(reason) : undefined;

/** A busy operator takes up to three seconds to report that a cause has just been removed. */
const settleMs = 5_000;

/** The verdicts on the accepted release's unfinished rollout that waiting will not change. */
export function finalVerdicts({ status }: ClusterVersion, state: ReleaseState): ReportedVerdict[] {
  const [head] = status.history ?? [];
  const { rollout, history = [], startedJobs = [] } = state.status;
  const isCurrent = isSameEntry(head, history[0]) && isSameRelease(head, rollout);
  if (!rollout || !isCurrent || isCompleted(head)) return [];
  const isFailing = conditionIs(status.conditions, "Failing", "True");
  const retried = new Set(state.spec.retries?.map(({ attempt }) => attempt));
  const attempts = startedJobs.filter(({ attempt }) => !retried.has(attempt));
  const isWorking = rollout.verdicts.some(
    ({ state, holds, stalledPod }) => state === "Waiting" && holds !== "Nothing" && !stalledPod,
  );
  const hasLevelsLeft = rollout.levels.some(({ startedAt }) => !startedAt);
  return rollout.verdicts.filter((verdict) => {
    const { holds, object, runLevel, stalledPod } = verdict;
    const rule = ruleOf(verdict);
    if (!rule || !(isFailing || stalledPod) || (rule.onlyIfBlocking && holds === "Nothing")) return false;
    // In a rollback, the cause may be at a lower level, which is still being rolled back.
    if (rollout.reversed && !rule.attempt && (isWorking || (holds === "Nothing" && hasLevelsLeft))) return false;
    // Before its level starts, an object fails with the earlier release's content, which the update will replace.
    if (!rollout.levels.some((level) => level.runLevel === runLevel && level.startedAt)) return false;
    const isOfVerdict = (job: StartedJob): boolean => objectKey(job.object) === objectKey(object);
    return !rule.attempt || attempts.some((job) => isOfVerdict(job) && job.state === rule.attempt);
  });
}

/**
 * Returns a function to call with each state that one wait sees. A status may be from before a person removed the
 * cause, so a failure counts once it has lasted a moment and, if the operator retries it, has happened again.
 */
export function failureTracker(): (live: ClusterVersion, state: ReleaseState, now: number) => FinalFailure[] {
  let seen = new Map<string, { at: number; retryAt?: string }>();
  return (live, state, now) => {
    const tracked = finalVerdicts(live, state).map((verdict) => {
      const key = [objectKey(verdict.object), verdict.hook, verdict.reason].join();
      return { verdict, key, first: seen.get(key) ?? { at: now, retryAt: verdict.retryAt } };
    });
    seen = new Map(tracked.map(({ key, first }) => [key, first]));
    const isConfirmed = tracked.some(
      ({ verdict, first }) => now - first.at >= settleMs && (!first.retryAt || first.retryAt !== verdict.retryAt),
    );
    if (!isConfirmed) return [];
    return tracked.map(({ verdict }) => ({
      message: verdict.message + (verdict.stalledPod ? `: a pod ${verdict.stalledPod}` : ""),
      advice: ruleOf(verdict)?.advice,
    }));
  };
}
