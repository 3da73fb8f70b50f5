import { findCondition } from "../../api/conditions.ts";
import { webhookWarning } from "../../api/notifications.ts";
import { objectKey } from "../../api/object.ts";
import type { DriftRecord, LevelReport, Mode, ReportedVerdict } from "../../api/rollout-report.ts";
import { isCompleted, isSameRelease } from "../../updates/history.ts";
import { admissionExemptions, bypassText } from "../admission-exemptions.ts";
import { type AutoRollbackView, autoRollbackView } from "../auto-rollback.ts";
import { secondsLeft } from "./estimate.ts";
import type { Finding } from "../diagnosis.ts";
import { isAlarm, severityOf, worstOf } from "../severity.ts";
import type { ClusterFacts } from "../state.ts";
import { type OperatorView, operatorView } from "./operators.ts";
import { type PauseView, pauseOf, windowWaitOf } from "../pauses.ts";
import { type ExemptionView, exemptionsOf, type SuspensionView, suspensionsOf } from "../suspensions.ts";
import type { Unread } from "../snapshot.ts";
import { unreadOf } from "../unread.ts";
import { valuesRefusalOf } from "../values.ts";
import { type RollbackView, rollbackViewOf } from "./rollback.ts";
import { type Timeline, timelinesOf } from "./timeline.ts";

export type LevelView = LevelReport & { state: "Done" | "Working" | "Waiting" | "Failing" | "Queued" };
export type Wait = Pick<ReportedVerdict, "runLevel" | "component" | "reason" | "message" | "since" | "need"> & {
  object: string;
  failing: boolean;
  /** A wait or a blip that every rollout has. */
  routine: boolean;
};

/** What `keelson status -o json` prints. */
export type Overview = RollbackView & {
  format: 1;
  source: string;
  takenAt: string;
  /** Why nothing is known of the time since `takenAt`. All else is as it was then. */
  stale?: string;
  /** For these kinds, an empty list below does not mean that there is none. */
  unread: Unread[];
  version?: string;
  /** The release that an update under way started from. */
  previousVersion?: string;
  mode: Mode;
  /** False when nobody holds the lease, so that the rest may be out of date. With Lease in `unread`, it is not known. */
  running: boolean;
  progress?: { done: number; total: number };
  secondsLeft?: number;
  pause?: PauseView;
  autoRollback?: AutoRollbackView;
  suspensions: SuspensionView[];
  exemptions: ExemptionView[];
  levels: LevelView[];
  operators: OperatorView[];
  waits: Wait[];
  repairs: (Omit<DriftRecord, "object"> & { object: string })[];
  /** How many objects have left the release without being pruned. */
  leftovers: number;
  /** The repository whose copies of the images the accepted release runs. */
  imagesFrom?: string;
  timelines: Timeline[];
  warnings: string[];
};

/** `findings` tell of waits that only their evidence shows to be unusual. */
export function overviewOf(cluster: ClusterFacts, findings: Finding[] = []): Overview {
  const { snapshot, report, releaseState, history, mode, problems } = cluster;
  const refusal = valuesRefusalOf(cluster);
  const waits = cluster.verdicts.map((verdict): Wait => {
    const { object, runLevel, component, reason, message, since, need } = verdict;
    const own = severityOf(cluster, verdict);
    const found = isAlarm(own) ? [] : findings.filter(({ objects }) => objects[0] === objectKey(object));
    const severity = worstOf([own, ...found.map((finding) => finding.severity)]);
    const [failing, routine] = [severity === "Failing", !isAlarm(severity)];
    return { object: objectKey(object), runLevel, component, reason, message, since, need, failing, routine };
  });
  return {
    format: 1,
    source: snapshot.source,
    takenAt: new Date(snapshot.takenAt).toISOString(),
    stale: snapshot.stale,
    unread: unreadOf(cluster),
    version: cluster.version,
    previousVersion: cluster.isUpdating ? history.slice(1).find(isCompleted)?.version : undefined,
    mode,
    running: !cluster.notRunning,
    progress: report && { done: report.done, total: report.total },
    secondsLeft: secondsLeft(cluster),
    pause: pauseOf(cluster),
    autoRollback: autoRollbackView(cluster),
    suspensions: suspensionsOf(cluster),
    exemptions: exemptionsOf(cluster),
    levels: (report?.levels ?? []).map((level) => ({ ...level, state: levelState(level, waits, cluster) })),
    operators: cluster.operators.map((operator) => operatorView(operator, cluster, waits)),
    waits,
    repairs: (releaseState?.status.drift ?? []).map((record) => ({ ...record, object: objectKey(record.object) })),
    leftovers: releaseState?.status.leftovers ?? 0,
    imagesFrom: releaseState?.status.stored?.find((one) => isSameRelease(one, history[0]))?.imagesFrom,
    ...rollbackViewOf(cluster),
    timelines: timelinesOf(cluster),
    warnings: [
      problems.map(({ reason, message }) => `${reason}: ${message}`),
      windowWaitOf(cluster) ?? [],
      refusal ? `The requested values are not accepted: ${refusal}` : [],
      conditionWarnings(cluster),
      webhookWarning(releaseState?.status.webhook) ?? [],
      cluster.gaps,
      admissionExemptions(releaseState?.spec ?? {}, snapshot.takenAt).map(
        (exemption) => `${bypassText(exemption)}, under an exemption: see "keelson explain"`,
      ),
      report?.warnings ?? [],
    ].flat(),
  };
}

export function waitsIn({ runLevel, components }: LevelReport, waits: Wait[]): Wait[] {
  const isOwn = ({ component = "" }: Wait): boolean => components?.some(({ name }) => name === component) ?? true;
  return waits.filter((wait) => wait.runLevel === runLevel && isOwn(wait));
}

function levelState(level: LevelReport, waits: Wait[], { isRollingOut }: ClusterFacts): LevelView["state"] {
  const own = waitsIn(level, waits);
  if (own.some(({ failing }) => failing)) return "Failing";
  if (own.length > 0) return own.every(({ routine }) => routine) ? "Working" : "Waiting";
  if (level.done === level.total) return "Done";
  return level.startedAt || !isRollingOut ? "Working" : "Queued";
}

/** The bad conditions of ClusterVersion that no verdict or problem covers. */
function conditionWarnings({ clusterVersion, verdicts, report, releaseState }: ClusterFacts): string[] {
  const failing = findCondition(clusterVersion?.status.conditions, "Failing");
  // The condition is written after the report, so it stays True for a moment after an operator has recovered.
  const lags = report && failing?.reason?.startsWith("ClusterOperator");
  const isCovered =
    verdicts.length > 0 || releaseState?.status.problems?.some(({ reason }) => reason === failing?.reason);
  const bad = { ReleaseAccepted: "False", Invalid: "True", Failing: isCovered || lags ? undefined : "True" };
  return Object.entries(bad).flatMap(([type, status]) => {
    const found = findCondition(clusterVersion?.status.conditions, type);
    return found && found.status === status ? [`${type}=${status}: ${found.message ?? found.reason}`] : [];
  });
}
