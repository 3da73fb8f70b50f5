// Where one cluster stands in a fleet's update, by what it says itself. Pure.
import type { ClusterVersion, HistoryEntry } from "../../api/cluster-version.ts";
import { conditionIs, findCondition, timestamp } from "../../api/conditions.ts";
import type { ReleaseState } from "../../api/release-state.ts";
import { activeSuspensions, suspendedName } from "../../api/suspensions.ts";
import { parseVersion } from "../../api/versions.ts";
import { nextOpening } from "../../api/windows.ts";
import { activePause } from "../../desired/settings.ts";
import type { Cause, Diagnosis, Finding } from "../../explain/diagnosis.ts";
import { isAlarm } from "../../explain/severity.ts";
import { timeOf } from "../../explain/time.ts";
import { finalVerdicts } from "../../updates/client/final-failures.ts";
import { unansweredReasons, updateState } from "../../updates/client/follow.ts";
import { chooseTarget, digestInName, type Rejection } from "../../updates/client/validate.ts";
import { firstEntryOfRollout, isCompleted } from "../../updates/history.ts";
import { findWithdrawn } from "../../updates/preconditions.ts";
import { resolveTarget } from "../../updates/target.ts";
import { type Goal, imageFor, isGoal, versionIn } from "./goal.ts";

/** One reading of a cluster. `now` is by its own clock. */
export type Reading = {
  clusterVersion: ClusterVersion;
  state: ReleaseState;
  diagnosis: Pick<Diagnosis, "state" | "summary" | "findings">;
  now: number;
};

export type Phase =
  /** It is asked when its turn comes. */
  | "Ready"
  /** It waits for a window, a pause, a suspension or a phase-in, and is not asked meanwhile. */
  | "Waiting"
  /** It is not asked until something else is over, which has a time limit. */
  | "Blocked"
  /** It cannot be asked. That is a failure once its wave is reached. */
  | "Ineligible"
  /** It has the request, accepted or not. */
  | "Updating"
  /** It has the release, and has yet to be seen healthy at the end of the soak. */
  | "Soaking"
  | "Completed"
  | "Skipped"
  | "Failed"
  | "Unreachable";

export type Standing = {
  phase: Phase;
  detail: string;
  /** When the wait ends, by the cluster's clock. */
  until?: number;
  /** The image to request, if it is `Ready`. */
  image?: string;
  /** It may be about to fail. */
  inDoubt?: boolean;
  /** Set while `--timeout` runs: how long the cluster says that it has run, or else "Unknown". */
  spentMs?: number | "Unknown";
};

/** A request needs a moment to be pulled and checked, and must not then find its window closed. */
const windowMarginMs = 30_000;
/** These are about a request or a setting, and not about the release that runs. */
const notOfHealth: Cause[] = ["ReleaseRefused", "RequestWaiting", "ValuesRefused", "Paused", "Suspended"];

const failed = (detail: string): Standing => ({ phase: "Failed", detail });
const blocked = (detail: string): Standing => ({ phase: "Blocked", detail, spentMs: "Unknown" });
const ineligible = (detail: string): Standing => ({ phase: "Ineligible", detail });

/** It waits as its administrator or publisher has arranged, with or without the request. */
export function isHeld({ phase, spentMs }: Standing): boolean {
  return (phase === "Waiting" || phase === "Updating") && spentMs === undefined;
}

/** A cluster that this run has seen with the request is not asked again. */
export function standingOf(reading: Reading, goal: Goal, soakMs: number, hadRequest = false): Standing {
  const { clusterVersion } = reading;
  const history = clusterVersion.status.history ?? [];
  const [head] = history;
  if (!head) return blocked("it is being installed");
  const pending = pendingRequest(clusterVersion);
  const other = pending && !isGoal(goal, pending) ? pending : undefined;
  const otherName = other && (other.version || other.image || "another release");

  if (isGoal(goal, head)) {
    if (other && (!isCompleted(head) || compare(other.version, head.version) === -1))
      return failed(`someone has requested ${otherName} in its place`);
    return isCompleted(head) ? soaking(reading, head, soakMs) : applying(reading);
  }
  const order = compare(head.version, goal.to);
  const index = history.findIndex((entry) => isGoal(goal, entry));
  // A later release does not excuse a failure of this one, or a canary that was mended would let it through.
  if (index > 0 && (order !== 1 || compare(history[index - 1]?.version, goal.to) !== 1))
    return failed(
      `it was rolled back from ${goal.to}${order === 1 ? ` before it got ${head.version}` : ', which only "keelson update" tries again'}`,
    );
  if (index > 0 && !isCompleted(history[index]))
    return failed(`its update was replaced by one to ${history[index - 1]?.version}`);
  if (order === 0 || order === 1) return notOlder(reading, head, goal);

  if (clusterVersion.spec.desiredUpdate?.mode)
    return ineligible('it has a Preflight request, which "keelson update --clear" withdraws');
  if (!pending) return unasked(reading, goal);
  const requested = awaitingAcceptance(reading);
  const isStuck = requested.phase === "Failed" || requested.inDoubt;
  if (!other) return isStuck && !hadRequest && addsTo(pending, reading, goal) ? unasked(reading, goal) : requested;
  if (isStuck && goal.allowUnhealthy) return unasked(reading, goal);
  const remedy = isStuck
    ? "has not accepted it; --allow-unhealthy replaces it"
    : '"keelson update --clear" withdraws it';
  return ineligible(`it has a request for ${otherName}, and ${remedy}`);
}

/** Asking again helps only with something that the cluster's request may lack. */
function addsTo({ image }: { image?: string }, { clusterVersion, state }: Reading, goal: Goal): boolean {
  const isWaived = (check: string): boolean =>
    state.spec.waivers?.some((one) => one.check === check && one.digest === digestInName(image)) ?? false;
  const isRenamed = goal.toImage !== undefined && imageFor(clusterVersion, goal) !== image;
  return goal.hasValues || isRenamed || goal.waive?.every(isWaived) === false;
}

/** The cluster has accepted a newer version, or this one from another image. */
function notOlder(reading: Reading, head: HistoryEntry, goal: Goal): Standing {
  const completed = compare(reading.clusterVersion.status.history?.find(isCompleted)?.version, goal.to);
  // It may yet be rolled back to an older one.
  if (completed === undefined || completed === -1) {
    const hold = holdOf(reading);
    return hold ? { phase: "Waiting", ...hold } : blocked(`it is still applying ${head.version}`);
  }
  if (compare(head.version, goal.to) === 1) return { phase: "Skipped", detail: `${head.version} is newer` };
  // It says nothing of this release, so it must not pass for a canary that has it.
  if (digestInName(head.image)) return ineligible(`it has another build of ${head.version}: ${head.image}`);
  return { phase: "Skipped", detail: `it has ${head.version} from a folder` };
}

function compare(a: string | undefined, b: string | undefined): number | undefined {
  const other = parseVersion(b);
  return other && parseVersion(a)?.compare(other);
}

/** The request that has not been accepted, if there is one. */
function pendingRequest(cluster: ClusterVersion): { version?: string; image?: string } | undefined {
  const { spec, status } = cluster;
  const target = resolveTarget(spec.desiredUpdate, status);
  if (target.kind !== "target") return target.kind === "none" ? undefined : spec.desiredUpdate;
  if (target.image === status.history?.[0]?.image) return undefined;
  return { image: target.image, version: target.version ?? versionIn(cluster, target.image) };
}

function unasked(reading: Reading, goal: Goal): Standing {
  const { clusterVersion, state, now } = reading;
  const [head] = clusterVersion.status.history ?? [];
  // A pause before a run level is there to let the update run that far.
  const hold = holdOf(reading, { ignoresPause: state.spec.pause?.beforeRunLevel !== undefined });
  const unwell = (detail: string): Standing => blocked(`${detail} (--allow-unhealthy updates it anyway)`);
  if (!isCompleted(head) && !goal.allowUnhealthy)
    return hold ? { phase: "Waiting", ...hold } : unwell(`it is still applying ${head?.version}`);
  const target = chooseTarget(clusterVersion, { ...goal, toImage: imageFor(clusterVersion, goal) });
  if (!target || "rejected" in target) return notOffered(reading, goal, target);
  const withdrawn = findWithdrawn(state.status.withdrawn, target.image);
  if (withdrawn && !goal.waive?.includes("Withdrawn"))
    return ineligible(`${goal.to} was withdrawn: ${withdrawn.reason}`);
  if (hold) return { phase: "Waiting", ...hold };
  const trouble = troubleOf(reading);
  if (trouble && !goal.allowUnhealthy) return unwell(`it is not healthy: ${trouble.title}`);
  const { windows } = state.spec;
  const closedAt = [now, now + windowMarginMs].find((time) => nextOpening(windows, time) !== time);
  if (closedAt === undefined) return { phase: "Ready", detail: `to get ${target.image}`, image: target.image };
  const until = nextOpening(windows, closedAt);
  if (until === undefined) return ineligible("none of its maintenance windows ever opens");
  return { phase: "Waiting", detail: `its maintenance window opens at ${timestamp(until)}`, until };
}

function notOffered({ clusterVersion, state, now }: Reading, { to }: Goal, rejection: Rejection | undefined): Standing {
  if (rejection?.rejected === "VersionMismatch") return ineligible(`it lists that image as ${rejection.listed}`);
  if (rejection?.rejected === "NotRecommended") {
    const flags = rejection.risks.map((name) => `--accept-risk ${name}`).join(" ") || "--allow-not-recommended";
    return ineligible(`it needs ${flags}: ${rejection.message ?? "the risks have not been evaluated"}`);
  }
  const withdrawn = state.status.withdrawn?.find(({ version }) => version === to);
  if (withdrawn) return ineligible(`${to} was withdrawn: ${withdrawn.reason}`);
  const until = timeOf(state.status.phaseIns?.find(({ version }) => version === to)?.offeredAt);
  if (until !== undefined) {
    const detail = `its turn in the phase-in is at ${timestamp(until)}`;
    return until > now ? { phase: "Waiting", detail, until } : blocked(detail);
  }
  const { reason = "", message = reason } = findCondition(clusterVersion.status.conditions, "RetrievedUpdates") ?? {};
  if (unansweredReasons.includes(reason)) return blocked(`it has no list of updates: ${message}`);
  return ineligible(`${to} is not among its updates${message && `: ${message}`}`);
}

/** The pause or suspension in force, if any is. */
function holdOf({ state: { spec }, now }: Reading, { ignoresPause = false } = {}): Omit<Standing, "phase"> | undefined {
  const pause = ignoresPause ? undefined : activePause(spec, now);
  const [suspension] = activeSuspensions(spec, now);
  const hold = pause ?? suspension;
  const subject = !pause && suspension ? `${suspendedName(suspension)} is suspended` : "it is paused";
  const detail = `${subject} until ${hold?.until ?? "someone resumes it"}: ${hold?.reason}`;
  return hold && { detail, until: timeOf(hold.until) };
}

function troubleOf({ diagnosis }: Reading): Finding | undefined {
  return diagnosis.findings.find(({ severity, cause }) => isAlarm(severity) && !notOfHealth.includes(cause));
}

function awaitingAcceptance(reading: Reading): Standing {
  const { clusterVersion, state, now } = reading;
  const progress = updateState(clusterVersion, clusterVersion);
  if ("outcome" in progress && progress.outcome === "Refused") return failed(`it refused: ${progress.message}`);
  if ("problem" in progress) return failed(`its request cannot be met: ${progress.problem}`);
  const until = nextOpening(state.spec.windows, now);
  if (until !== undefined && until !== now)
    return { phase: "Updating", detail: `its request waits for the maintenance window at ${timestamp(until)}`, until };
  const hold = holdOf(reading, { ignoresPause: true });
  if (hold) return { phase: "Updating", ...hold };
  const detail = ("message" in progress && progress.message) || "its request has yet to be accepted";
  const inDoubt = conditionIs(clusterVersion.status.conditions, "ReleaseAccepted", "False");
  return { phase: "Updating", detail, inDoubt, spentMs: "Unknown" };
}

function applying(reading: Reading): Standing {
  const { clusterVersion, state, now } = reading;
  const { history = [], conditions } = clusterVersion.status;
  const { held = [] } = state.status.rollout ?? {};
  const inDoubt = troubleOf(reading)?.severity === "Failing" || finalVerdicts(clusterVersion, state).length > 0;
  const hold = held.some(({ until }) => !until) ? holdOf(reading) : undefined;
  if (hold) return { phase: "Updating", ...hold, inDoubt };
  const started = timeOf(firstEntryOfRollout(history)?.startedTime) ?? now;
  const heldMs = held.reduce((sum, { from, until }) => sum + (timeOf(until) ?? now) - (timeOf(from) ?? now), 0);
  const detail = findCondition(conditions, "Progressing")?.message ?? "";
  return { phase: "Updating", detail, inDoubt, spentMs: now - started - heldMs };
}

function soaking(reading: Reading, head: HistoryEntry, soakMs: number): Standing {
  const { clusterVersion, diagnosis, now } = reading;
  const failing = findCondition(clusterVersion.status.conditions, "Failing");
  const trouble = troubleOf(reading);
  // An operator that has lost its lease in an outage comes back, and until then nothing is known.
  if (trouble?.severity === "Failing" && trouble.cause !== "NotRunning")
    return failed(`it has ${head.version}, and is failing: ${trouble.title}`);
  // The operator reports no failure of what is suspended.
  const doubt = trouble?.title ?? holdOf(reading, { ignoresPause: true })?.detail;
  if (doubt || diagnosis.state === "Unknown" || failing?.status !== "False") {
    const detail = `it is not known to be healthy: ${doubt ?? failing?.message ?? diagnosis.summary}`;
    return { phase: "Soaking", detail, inDoubt: true, spentMs: "Unknown" };
  }
  // A failure that no run has seen starts the soak again. Both times are rounded down to a second.
  const since = Math.max(timeOf(head.completionTime) ?? now, timeOf(failing.lastTransitionTime) ?? 0);
  const until = since + 1000 + soakMs;
  if (soakMs > 0 && now < until) return { phase: "Soaking", detail: `it soaks until ${timestamp(until)}`, until };
  return { phase: "Completed", detail: `it has ${head.version}` };
}
