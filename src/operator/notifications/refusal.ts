// Decides when people are told that a requested update does not start. Nobody may be watching an automatic request. Pure.
import { findCondition, timestamp } from "../../api/conditions.ts";
import { shortHash } from "../../api/hash.ts";
import { clusterVersionRef } from "../../api/kinds.ts";
import type { Notification } from "../../api/notifications.ts";
import { objectKey } from "../../api/object.ts";
import { truncate } from "../../api/text.ts";
import { shortGraceMs } from "../../rollout/readiness/verdict.ts";
import { historyOf } from "../../updates/cluster-state.ts";
import { isCompleted } from "../../updates/history.ts";
import { pendingRelease } from "../../updates/requested-release.ts";
import { rolledBackRequest } from "../acceptance/accept.ts";
import type { ClusterSnapshot } from "../snapshot.ts";

type Refusal = { refused?: string; notifications: Notification[]; requeueAt?: number };

/** Once for each request, whatever the causes that it goes through. */
export function announceRefusal(snapshot: ClusterSnapshot): Refusal {
  const { cluster, own, now } = snapshot;
  const { metadata, status } = cluster.clusterVersion;
  const history = historyOf(cluster);
  const request = history.some(isCompleted) ? pendingRelease(cluster.clusterVersion, own) : undefined;
  // An automatic rollback has been told already.
  if (!request || rolledBackRequest(snapshot, request)) return { notifications: [] };
  const { image, expectedVersion: version } = request;
  const [refused, before] = [shortHash([image, version]), cluster.status.announced?.refused];
  const condition = findCondition(status.conditions, "ReleaseAccepted");
  if (refused === before || condition?.status !== "False" || status.observedGeneration !== metadata.generation)
    return { refused: before, notifications: [] };

  const { reason = "", message = reason, lastTransitionTime } = condition;
  const dueAt = (Date.parse(lastTransitionTime ?? "") || 0) + shortGraceMs;
  if (dueAt > now) return { refused: before, notifications: [], requeueAt: dueAt };
  const notification: Notification = {
    id: shortHash([cluster.rawSpec.clusterID, refused, lastTransitionTime]),
    event: "UpdateRefused",
    severity: "Warning",
    time: timestamp(now),
    message: truncate(`The requested update${version ? ` to ${version}` : ""} has not started: ${message}`, 2000),
    version,
    image,
    previousVersion: history[0]?.version,
    causes: [{ object: objectKey(clusterVersionRef), reason, message: truncate(message, 500) }],
  };
  return { refused, notifications: [notification] };
}
