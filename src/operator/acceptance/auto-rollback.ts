// Times a failing update, and accepts its rollback when the time is up. Pure.
import type { AutoRollbackRecord, RollbackTimer } from "../../api/auto-rollback.ts";
import type { DesiredUpdate, HistoryEntry } from "../../api/cluster-version.ts";
import { timestamp } from "../../api/conditions.ts";
import { shortHash } from "../../api/hash.ts";
import { notObservedReason, type ReleaseStateStatus } from "../../api/release-state.ts";
import type { ReportedVerdict } from "../../api/rollout-report.ts";
import { restartNotAllowed } from "../../api/restarts.ts";
import { truncate } from "../../api/text.ts";
import {
  describeAutoRollback,
  isHeld,
  isOfEntry,
  latestAutoRollback,
  rollbackAfterMs,
  updateUnderWay,
} from "../../updates/auto-rollback.ts";
import { historyOf } from "../../updates/cluster-state.ts";
import { isSameEntry } from "../../updates/history.ts";
import { pendingRelease, releaseInSpec } from "../../updates/requested-release.ts";
import { checkRollback } from "../../updates/rollback-check.ts";
import type { ClusterSnapshot } from "../snapshot.ts";
import { obstaclesOf } from "../status/obstacles.ts";
import { accept, type Acceptance, rolledBackRequest } from "./accept.ts";

export type AutoRollback = {
  acceptance: Acceptance;
  status: Pick<ReleaseStateStatus, "rollbackTimer" | "autoRollbacks">;
  /** To write over the request for the failed release. */
  request?: DesiredUpdate;
  requeueAt?: number;
};

const maxRecords = 10;
/** These say nothing against the release, and a rollback would meet them too. */
const otherCauses = [
  notObservedReason,
  restartNotAllowed,
  "UpdatePayloadClusterDown",
  "UpdatePayloadClusterOverloaded",
  "UpdatePayloadClusterUnauthorized",
];

/** `answer` is the answer to what people have requested, which goes first. */
export function decideAutoRollback(snapshot: ClusterSnapshot, answer: Acceptance): AutoRollback {
  const { cluster, now } = snapshot;
  const isAnswered = !isSameEntry(answer.history[0], historyOf(cluster)[0]);
  const { timer, isConfirmed } = (!isAnswered && timerOf(snapshot)) || {};
  const status = { rollbackTimer: timer, autoRollbacks: cluster.status.autoRollbacks };
  const decision = timer && isConfirmed ? whenFailing(snapshot, answer, timer) : { acceptance: answer, status };
  const dueAt = Date.parse(timer?.dueAt ?? "");
  return { ...decision, request: requestAfter(snapshot, decision), requeueAt: dueAt > now ? dueAt : undefined };
}

/** A timer that is not confirmed stays as it is, since the failure may still be there. It starts no rollback. */
function timerOf(snapshot: ClusterSnapshot): { timer: RollbackTimer; isConfirmed: boolean } | undefined {
  const { cluster, isFresh, notObserved, now } = snapshot;
  const entry = updateUnderWay(historyOf(cluster));
  const afterMs = entry && rollbackAfterMs(cluster.spec.autoRollback, entry.image);
  if (!entry || !afterMs || notObserved || isHeld(cluster.spec, now)) return undefined;
  const saved = cluster.status.rollbackTimer;
  const before = saved && isOfEntry(saved, entry) ? saved : undefined;
  const unconfirmed = before && { timer: before, isConfirmed: false };
  const obstacles = isFresh ? obstaclesOf(snapshot) : undefined;
  if (!obstacles) return unconfirmed;

  // While the update waits for something else, a failure that blocks nothing may yet be mended by a later level.
  const blocking = obstacles.filter(({ holds }) => holds !== "Nothing");
  const relevant = (blocking.length > 0 ? blocking : obstacles).filter(({ reason }) => !otherCauses.includes(reason));
  const [first, ...others] = relevant.filter(({ health }) => health === "Failing");
  if (!first) {
    const mayFail = relevant.some(({ health, since }) => health === "Unknown" && since <= (before?.failingSince ?? ""));
    return mayFail ? unconfirmed : undefined;
  }
  // Rounded up, since times are stored in whole seconds and the rollback must not come early.
  const failingSince = before?.failingSince ?? timestamp(Math.ceil(now / 1000) * 1000);
  const failure = truncate(withoutRemedy(first), 1000) + (others.length > 0 ? ` (and ${others.length} more)` : "");
  const { version = "", image, startedTime } = entry;
  const dueAt = timestamp(Date.parse(failingSince) + afterMs);
  return { timer: { version, image, startedTime, failingSince, failure, dueAt }, isConfirmed: true };
}

/** The record outlasts the update, and the sentence with the command that would have mended it does not apply then. */
function withoutRemedy({ message, remedy }: ReportedVerdict): string {
  const end = remedy ? message.lastIndexOf(". ", message.indexOf(remedy)) : -1;
  return end > 0 ? message.slice(0, end) : message;
}

function whenFailing(snapshot: ClusterSnapshot, answer: Acceptance, timer: RollbackTimer): AutoRollback {
  const { cluster, own, now } = snapshot;
  const [history, records] = [historyOf(cluster), cluster.status.autoRollbacks];
  const keep = (refusal?: string, acceptance = answer): AutoRollback => ({
    acceptance,
    status: { rollbackTimer: { ...timer, refusal: refusal && truncate(refusal, 1000) }, autoRollbacks: records },
  });
  const check = checkRollback({ history, status: cluster.status });
  if (!check.possible) return keep(check.message);
  const request = cluster.rawSpec.desiredUpdate?.mode ? undefined : pendingRelease(cluster.clusterVersion, own);
  if (request && !rolledBackRequest(snapshot, request))
    return keep('another release is requested, until "keelson update --clear" withdraws it');
  if (now < Date.parse(timer.dueAt)) return keep();

  // The spec is changed only afterwards. A refused request would stay in it, and could undo an update that has recovered.
  const attempt = accept(requesting(snapshot, check.target));
  const [entry, ...older] = attempt.history;
  if (!entry || isSameEntry(entry, history[0])) {
    const { condition, values, mayGoBack } = attempt;
    const refusal = condition !== "Unchanged" && condition.status === "False" ? condition.message : undefined;
    // Its loads and checks go on, but the conditions keep answering what people have requested.
    const answered = {
      accepted: answer.accepted,
      condition: answer.condition,
      values: values && { ...values, refusal: undefined },
    };
    return keep(refusal, {
      ...attempt,
      ...answered,
      load: [...answer.load, ...attempt.load],
      mayGoBack: mayGoBack && !refusal,
    });
  }
  const { dueAt: _dueAt, ...failed } = timer;
  const id = shortHash([timer.image, timer.startedTime]);
  const record: AutoRollbackRecord = { ...failed, id, generation: cluster.clusterVersion.metadata.generation };
  const acceptedRisks = [describeAutoRollback(record), entry.acceptedRisks].filter(Boolean).join("\n");
  const autoRollbacks = [record, ...(records ?? []).filter((one) => one.id !== id)].slice(0, maxRecords);
  // The timer stays until the history is written, so that a kill before then leads to the same decision.
  return {
    acceptance: { ...attempt, history: [{ ...entry, acceptedRisks }, ...older] },
    status: { rollbackTimer: timer, autoRollbacks },
  };
}

/** The snapshot as if `target` were requested, with no waiver and no `force`: those are for a person to give. */
function requesting(snapshot: ClusterSnapshot, { version, image }: HistoryEntry): ClusterSnapshot {
  const { cluster } = snapshot;
  const spec = { ...cluster.clusterVersion.spec, desiredUpdate: { version, image } };
  const clusterVersion = { ...cluster.clusterVersion, spec };
  return {
    ...snapshot,
    cluster: { ...cluster, clusterVersion, rawSpec: spec, spec: { ...cluster.spec, waivers: [] } },
  };
}

/** Only the request that was there at the decision is replaced, so that there is no fight with a GitOps tool. */
function requestAfter(
  { cluster, own }: ClusterSnapshot,
  { acceptance, status }: AutoRollback,
): DesiredUpdate | undefined {
  const { clusterVersion, spec } = cluster;
  const record = latestAutoRollback(acceptance.history, status.autoRollbacks);
  if (record?.generation !== clusterVersion.metadata.generation || spec.autoRollback?.retry === record.id)
    return undefined;
  const { version, image } = acceptance.history[0] ?? {};
  const isOfFailed = !cluster.rawSpec.desiredUpdate?.mode && releaseInSpec(clusterVersion, own)?.image === record.image;
  return isOfFailed ? { version, image, force: false, architecture: "" } : undefined;
}
