// Decides whether a status can be written now, and what it says. Pure.
import type { ClusterVersionStatus, DesiredUpdate, HistoryEntry } from "../../api/cluster-version.ts";
import type { NewCondition } from "../../api/conditions.ts";
import type { Notification } from "../../api/notifications.ts";
import type { ReleaseStateStatus } from "../../api/release-state.ts";
import type { RolloutReport } from "../../api/rollout-report.ts";
import type { SelectedRelease } from "../../desired/selection.ts";
import { activePause } from "../../desired/settings.ts";
import { changesBetween, type DesiredState } from "../../desired/state.ts";
import type { RolloutSnapshot } from "../../rollout/snapshot.ts";
import { upgradeableOf } from "../../updates/cluster-state.ts";
import { isCompleted } from "../../updates/history.ts";
import type { Acceptance } from "../acceptance/accept.ts";
import type { AutoRollback } from "../acceptance/auto-rollback.ts";
import { autoUpdate } from "../acceptance/auto-update.ts";
import type { ConditionUpdate } from "../acceptance/condition.ts";
import { rollbackRecords, spentWaivers } from "../acceptance/rollback.ts";
import { type UpdateQuery, updateQueryOf, updatesFor } from "../available-updates.ts";
import { announce } from "../notifications/decide.ts";
import type { ClusterSnapshot, Snapshot } from "../snapshot.ts";
import type { ValuesDecision } from "../values/decide.ts";
import { clusterVersionStatus } from "./cluster-version.ts";
import { nextDeadline } from "./failures.ts";
import { withStalledPods } from "./obstacles.ts";
import { type NewProblem, stampProblems, withUnchecked } from "./problems.ts";
import { componentsAfter } from "./records.ts";
import { rolloutReport } from "./report.ts";

/** What must be written to the status before the accepted release may be applied. */
export type Unrecorded = "Release" | "Capabilities" | "Nothing";

export type StatusWrite = {
  type: "Write";
  clusterVersion: ClusterVersionStatus;
  /** For ReleaseState's status. */
  report: RolloutReport | undefined;
  /** The new ReleaseAccepted condition, if there is one. */
  releaseAccepted: NewCondition | undefined;
  /** For an Event, if this write records a release. */
  imageNotes?: string[];
  /** What this write adds to the status, so that the next reconcile may apply it. */
  records: Unrecorded;
  /** To remove before a new release is recorded. */
  spentWaivers?: ReturnType<typeof spentWaivers>;
  /** To request afterwards, for `--enable-auto-update`. */
  autoUpdate: DesiredUpdate | undefined;
  /** To request afterwards, in place of the release that an automatic rollback has left. */
  autoRollback: DesiredUpdate | undefined;
};

/** Every step is done. If a fresh list confirms that, the next status shows `entry` as completed. */
export type Completion = { type: "Complete"; entry: HistoryEntry | undefined; report: RolloutReport };

export type StatusDecision = {
  status: StatusWrite | Completion | { type: "MarkNotObserved"; problem: NewProblem } | { type: "None" };
  /** Fields of ReleaseState's status that go with its next write, whatever causes that. */
  remember?: Pick<
    ReleaseStateStatus,
    "survey" | "withdrawn" | "phaseIns" | "components" | "problems" | "values" | "rollbacks" | "announced"
  > &
    AutoRollback["status"];
  /** They go with `remember.announced`, in the same write. */
  notifications?: Notification[];
  updateQuery?: UpdateQuery;
  /** When to reconcile again if no event comes first. */
  requeueAt?: number;
};

/** The results of the earlier steps of `decide`. */
type Decided = {
  acceptance: Acceptance;
  autoRollback: Omit<AutoRollback, "acceptance">;
  preflight: ConditionUpdate | undefined;
  selected: SelectedRelease | undefined;
  unrecorded: Unrecorded;
  desired: DesiredState | undefined;
  values: ValuesDecision;
};

export function decideStatus(snapshot: ClusterSnapshot, decided: Decided): StatusDecision {
  const decision = chooseAction(snapshot, decided);
  const { cluster } = snapshot;
  const { acceptance, autoRollback, values } = decided;
  const { history, accepted } = acceptance;
  const rollbacks = rollbackRecords(
    cluster,
    history,
    accepted.state === "Loaded" ? accepted.loaded.release : undefined,
  );
  const isStopped = accepted.state === "Failed" || values.problem !== undefined;
  // Whatever the action, since a quick update completes with no write in between.
  const { announced, notifications, requeueAt } = announce(snapshot, isStopped, autoRollback.status.rollbackTimer);
  return {
    // Also while no status can be written, or the request would wait for that too.
    ...(acceptance.awaitsGraph &&
      accepted.state !== "Loading" && {
        updateQuery: updateQueryOf(cluster, decided.selected, upgradeableOf(cluster, history)),
      }),
    ...decision,
    notifications,
    remember: {
      survey: cluster.status.survey,
      withdrawn: cluster.status.withdrawn,
      phaseIns: cluster.status.phaseIns,
      values: values.status,
      rollbacks,
      announced,
      ...autoRollback.status,
      ...decision.remember,
    },
    requeueAt: earliest(requeueAt, autoRollback.requeueAt, decision.requeueAt, acceptance.requeueAt, values.requeueAt),
  };
}

/** For when too little is known for a new status. The old one must not go on saying that all is well. */
export function keepStatus({ notObserved }: Snapshot): StatusDecision {
  return { status: notObserved ? { type: "MarkNotObserved", problem: notObserved } : { type: "None" } };
}

function chooseAction(snapshot: ClusterSnapshot, decided: Decided): StatusDecision {
  const { cluster, rollout, specs, isFresh, now } = snapshot;
  const { acceptance, unrecorded, desired } = decided;
  const [head] = acceptance.history;

  // Nothing can be applied. If that is only because the accepted release is still loading, the old status stays true.
  if (!desired) {
    const isLoading =
      head && unrecorded === "Nothing" && acceptance.accepted.state !== "Failed" && !decided.values.problem;
    return isLoading ? keepStatus(snapshot) : newStatus(snapshot, decided, undefined);
  }

  // The rollout's progress is out of date until it has the new desired state. A new plan asks for a reconcile itself.
  const changes = changesBetween(rollout?.desired, desired);
  if (!rollout || changes.plan) return { status: { type: "None" } };
  if (changes.earlier || changes.settings || specs.current !== specs.handedOver)
    return { status: { type: "None" }, requeueAt: now };

  // The rollout has not seen all of its objects yet.
  if (!rollout.isObserved || !rollout.pendingDeletions) return keepStatus(snapshot);

  const hasJustFinished = rollout.isComplete && isFresh && !isCompleted(head);
  if (!hasJustFinished) return newStatus(snapshot, decided, rollout);
  return {
    status: { type: "Complete", entry: head, report: rolloutReport(rollout, cluster) },
    remember: { components: componentsAfter(cluster.status, rollout) },
    requeueAt: now,
  };
}

/** `rollout` is undefined unless it is applying the accepted release. */
function newStatus(snapshot: ClusterSnapshot, decided: Decided, rollout: RolloutSnapshot | undefined): StatusDecision {
  const { cluster, now } = snapshot;
  const { acceptance, preflight, selected, unrecorded } = decided;
  const { history, accepted } = acceptance;

  const upgradeable = upgradeableOf(cluster, history);
  const updateQuery = updateQueryOf(cluster, selected, upgradeable);
  const updates = updatesFor(updateQuery, snapshot.updates);
  // A status with the new `observedGeneration` must not list the updates of an old channel or release.
  if (updates === "Outdated") return { status: { type: "None" }, updateQuery, requeueAt: now };

  const problems = problemsOf(snapshot, decided.values.problem);
  const condition = acceptance.condition === "Unchanged" ? undefined : acceptance.condition;
  const status = clusterVersionStatus({
    clusterVersion: cluster.clusterVersion,
    ownImage: snapshot.own.image,
    history,
    selected,
    report: rollout && { ...rollout.progress, paused: rollout.paused },
    loadFailure: accepted.state === "Failed" ? accepted.failure : undefined,
    problems,
    releaseAccepted: condition,
    preflight,
    updates,
    upgradeable,
    invalid: cluster.invalid,
    now,
  });
  const auto = autoUpdate(snapshot, status);
  const pauseEndsAt = Date.parse(activePause(cluster.spec, now)?.until ?? "") || undefined;
  const reportChangesAt = rollout && earliest(snapshot.reportChangesAt, nextDeadline(rollout.progress.verdicts, now));
  return {
    status: {
      type: "Write",
      clusterVersion: status,
      report: rollout && withStalledPods(rolloutReport(rollout, cluster), snapshot),
      releaseAccepted: condition,
      imageNotes: acceptance.imageNotes,
      records: unrecorded,
      spentWaivers: spentWaivers(cluster, history),
      autoUpdate: auto.request,
      autoRollback: decided.autoRollback.request,
    },
    remember: { problems, ...(rollout && { components: componentsAfter(cluster.status, rollout) }) },
    updateQuery,
    requeueAt: earliest(auto.requeueAt, pauseEndsAt, reportChangesAt),
  };
}

function problemsOf(
  { cluster, storage, notObserved, now }: ClusterSnapshot,
  ofValues: NewProblem | undefined,
): ReleaseStateStatus["problems"] {
  const before = cluster.status.problems;
  // What the previous process reported stays until this one has checked, so that a restart clears no problem.
  const ofStorage = storage.isChecked ? storage.problems : withUnchecked(before, storage.problems);
  return stampProblems(before, [notObserved ?? [], ofStorage, ofValues ?? []].flat(), now);
}

const earliest = (...times: (number | undefined)[]): number => Math.min(...times.map((time) => time ?? Infinity));
