// Decides what people are told of an update, by comparing the history and the verdicts with what they have been told. Pure.
import type { RollbackTimer } from "../../api/auto-rollback.ts";
import type { HistoryEntry } from "../../api/cluster-version.ts";
import { findCondition, timestamp } from "../../api/conditions.ts";
import { shortHash } from "../../api/hash.ts";
import { clusterVersionRef } from "../../api/kinds.ts";
import type { Announced, Notification } from "../../api/notifications.ts";
import { objectKey } from "../../api/object.ts";
import { activeSuspensions, isSuspended, suspendedName, suspendedReason, suspensionOf } from "../../api/suspensions.ts";
import { truncate } from "../../api/text.ts";
import { suspensionText } from "../../explain/overview/text.ts";
import { listed } from "../../explain/text.ts";
import { duration } from "../../explain/time.ts";
import { shortGraceMs } from "../../rollout/readiness/verdict.ts";
import { describeAutoRollback, latestAutoRollback } from "../../updates/auto-rollback.ts";
import { historyOf } from "../../updates/cluster-state.ts";
import { byRelease, firstEntryOfRollout, isCompleted, isSameRelease } from "../../updates/history.ts";
import { isRollback } from "../../updates/rollback.ts";
import type { ClusterSnapshot } from "../snapshot.ts";
import { slowAt } from "../status/failures.ts";
import { type Obstacle, obstaclesOf } from "../status/obstacles.ts";
import { announceRefusal } from "./refusal.ts";

export type Announcement = { announced: Announced | undefined; notifications: Notification[]; requeueAt?: number };
/** It is told from `dueAt` on, once for each `key`. */
type Block = { key: string; object: string; reason: string; message: string; dueAt: number };

const maxBlocks = 10;
const minBlockIntervalMs = 60_000;
const maxCauses = 250;
const maxListed = 3;
/** Waiting does not mend these. Any other failure may be a moment of a healthy update. */
const finalReasons = ["JobFailed", "UpdatePayloadResourceInvalid", "DataLoss"];

/**
 * It goes by the history on record, so that nothing is told of an acceptance that is then not written. `isStopped`
 * means that there is no rollout, because the release or its values cannot be loaded.
 */
export function announce(snapshot: ClusterSnapshot, isStopped: boolean, timer?: RollbackTimer): Announcement {
  const rollout = announceRollout(snapshot, isStopped, timer);
  const { refused, notifications, requeueAt = Infinity } = announceRefusal(snapshot);
  return {
    announced: rollout.announced || refused ? { update: "", ...rollout.announced, refused } : undefined,
    notifications: [...rollout.notifications, ...notifications],
    requeueAt: Math.min(requeueAt, rollout.requeueAt ?? Infinity),
  };
}

function announceRollout(snapshot: ClusterSnapshot, isStopped: boolean, timer?: RollbackTimer): Announcement {
  const { cluster, now } = snapshot;
  const history = historyOf(cluster);
  const [head, ...older] = history;
  const before = cluster.status.announced;
  const update = shortHash([cluster.rawSpec.clusterID, head?.image, head?.startedTime, older[0]?.startedTime]);
  const isNew = before?.update !== update;
  // Nothing is told of an install, or of an update that ended before this Keelson ran.
  if (!head || !older.some(isCompleted) || (isNew ? isCompleted(head) : before.completed))
    return { announced: before, notifications: [] };

  const { kind, title, previousVersion } = describe(head, history);
  const notification = (stage: string, message: string, index = 0): Notification => ({
    id: shortHash([update, stage, index]),
    event: kind + stage,
    severity: stage === "Blocked" || (kind === "Rollback" && stage === "Started") ? "Warning" : "Normal",
    time: timestamp(now),
    message: truncate(`${title} ${message}`, 2000),
    version: head.version,
    image: head.image,
    previousVersion,
  });
  const first = firstEntryOfRollout(history) ?? head;
  if (isNew) {
    const record = kind === "Rollback" && latestAutoRollback(history, cluster.status.autoRollbacks);
    // Nobody asks for a renewal, so the names are all that explains it.
    const names = isSameRelease(head, older[0]) && cluster.status.values?.changes?.[0]?.names;
    const cause = names ? ` New values: ${listed(names, 10)}.` : record ? ` ${describeAutoRollback(record)}` : "";
    const notifications = [notification("Started", `has started${first === head ? "" : " again"}.${cause}`)];
    return { announced: { update }, notifications, requeueAt: now };
  }
  if (isCompleted(head)) {
    const notifications = [
      notification("Completed", `has completed, in ${duration(now - Date.parse(first.startedTime))}.`),
    ];
    return { announced: { update, completed: true }, notifications };
  }

  const { blocks = [] } = before;
  const told = new Set(blocks.flatMap(({ causes }) => causes));
  const all = isStopped
    ? stopOf(snapshot)
    : [...(obstaclesOf(snapshot) ?? []).map(blockOf), ...suspensionBlocks(snapshot), ...refusalOf(timer)];
  const isFull = blocks.length >= maxBlocks || told.size >= maxCauses;
  const untold = isFull ? [] : all.filter(({ key }) => !told.has(shortHash(key)));
  const quietUntil = Date.parse(blocks.at(-1)?.time ?? "") + minBlockIntervalMs || 0;
  const requeueAt = Math.max(quietUntil, Math.min(...untold.map(({ dueAt }) => dueAt)));
  if (requeueAt > now) return { announced: before, notifications: [], requeueAt };

  const due = untold.filter(({ dueAt }) => dueAt <= now);
  const causes = due
    .slice(0, maxListed)
    .map(({ object, reason, message }) => ({ object, reason, message: truncate(message, 500) }));
  const more = due.length > maxListed ? `; and ${due.length - maxListed} more` : "";
  const next = timer && !timer.refusal ? ` Unless it recovers, it rolls back by itself at ${timer.dueAt}.` : "";
  const last =
    blocks.length + 1 === maxBlocks || told.size + due.length >= maxCauses
      ? " No further block of it will be reported."
      : "";
  const why = causes.map(({ message }) => message.replace(/\.$/, "")).join("; ");
  const advice = why.includes("keelson explain") ? "" : ' See "keelson explain".';
  const text = `is blocked: ${why}${more}.${next}${advice}${last}`;
  const block = { time: timestamp(now), causes: due.slice(0, maxCauses).map(({ key }) => shortHash(key)) };
  return {
    announced: { update, blocks: [...blocks, block] },
    notifications: [{ ...notification("Blocked", text, blocks.length), causes }],
    requeueAt: now,
  };
}

function describe(
  head: HistoryEntry,
  history: readonly HistoryEntry[],
): { kind: "Update" | "Rollback"; title: string; previousVersion: string | undefined } {
  const earlier = byRelease(history.slice(1));
  const completed = earlier.find(isCompleted);
  if (completed === earlier[0] && isSameRelease(head, completed))
    return { kind: "Update", title: `The change of values for ${head.version}`, previousVersion: head.version };
  const kind = isRollback(history) ? "Rollback" : "Update";
  const previousVersion = (kind === "Rollback" ? byRelease(history)[1] : completed)?.version;
  return { kind, title: `The ${kind.toLowerCase()} from ${previousVersion} to ${head.version}`, previousVersion };
}

/** Whoever counts on an automatic rollback must hear that it does not come. */
function refusalOf(timer: RollbackTimer | undefined): Block[] {
  if (!timer?.refusal) return [];
  const [reason, message] = ["AutoRollbackRefused", `it cannot roll back by itself: ${timer.refusal}`];
  return [{ key: reason, object: objectKey(clusterVersionRef), reason, message, dueAt: Date.parse(timer.dueAt) }];
}

/** A suspension is no fault, but one that was forgotten holds an update for ever. */
function suspensionBlocks({ cluster, rollout, now }: ClusterSnapshot): Block[] {
  const held = rollout?.progress.verdicts.filter((one) => isSuspended(one) && one.holds !== "Nothing") ?? [];
  const [active, started] = [activeSuspensions(cluster.spec, now), historyOf(cluster)[0]?.startedTime ?? ""];
  return active.flatMap((suspension) => {
    const verdict = held.find(({ component }) => suspensionOf(active, component) === suspension);
    if (!verdict) return [];
    const dueAt = Math.max(slowAt(verdict), slowAt({ ...verdict, since: started }));
    const [key, message] = [
      `${suspendedReason} ${suspendedName(suspension)}`,
      suspensionText({ ...suspension, confirmed: true, drift: [] }),
    ];
    return [{ key, object: objectKey(verdict.object), reason: suspendedReason, message, dueAt }];
  });
}

function stopOf({ cluster }: ClusterSnapshot): Block[] {
  const failing = findCondition(cluster.clusterVersion.status.conditions, "Failing");
  if (failing?.status !== "True") return [];
  const { reason = "", message = reason, lastTransitionTime } = failing;
  const dueAt = (Date.parse(lastTransitionTime ?? "") || 0) + shortGraceMs;
  return [{ key: reason, object: objectKey(clusterVersionRef), reason, message, dueAt }];
}

/** The cause is the step, whatever its reason, since one fault goes through several. */
function blockOf(obstacle: Obstacle): Block {
  const { reason, message, health, since, need, hook } = obstacle;
  const object = objectKey(obstacle.object);
  const block = { key: need ?? `${object} ${hook ?? ""}`, object, reason };
  if (health !== "Failing") return { ...block, message: `${message}, since ${since}`, dueAt: slowAt(obstacle) };
  return { ...block, message, dueAt: Date.parse(since) + (finalReasons.includes(reason) ? 0 : shortGraceMs) };
}
