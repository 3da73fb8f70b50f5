import { timestamp } from "../api/conditions.ts";
import { numberAt, stringAt } from "../api/json.ts";
import { defaultNamespace, upstreamDeploymentRef } from "../api/operator-refs.ts";
import { kinds, releaseStateRef } from "../api/kinds.ts";
import { renewalAnnotation } from "../api/lease.ts";
import type { KubeObject, ObjectRef } from "../api/object.ts";
import { findObject, type Snapshot } from "./snapshot.ts";
import { age, duration, timeOf } from "./time.ts";

/** A healthy holder may renew this late. */
const renewalSlackMs = 10_000;

/** The evidence that no operator is running. */
export type NotRunning = { lease: ObjectRef; seen: string; since?: string };

/** The lease that ReleaseState names, or else the one that Keelson and upstream both use by default. */
export function leaseRefOf(releaseState: KubeObject | undefined): ObjectRef {
  const [namespace, name] = stringAt(releaseState, "status", "lease")?.split("/") ?? [];
  return { ...kinds.lease, namespace: namespace || defaultNamespace, name: name || "version" };
}

export const leaseRefIn = (snapshot: Snapshot): ObjectRef => leaseRefOf(findObject(snapshot, releaseStateRef));

/** Returns `undefined` unless the snapshot shows that no operator is running. */
export function checkLease(snapshot: Snapshot): NotRunning | undefined {
  const ref = leaseRefIn(snapshot);
  const lease = findObject(snapshot, ref);
  // Another tool's dump may omit the lease or take minutes to write, so a missing or old lease there proves nothing.
  const isExact = snapshot.origin !== "Saved";
  if (!isExact && upstreamHasNoPod(snapshot)) return { lease: ref, seen: "its Deployment has no available pod" };
  if (!lease) return isExact && snapshot.gaps.length === 0 ? { lease: ref, seen: "nobody has taken it" } : undefined;
  const holder = stringAt(lease, "spec", "holderIdentity");
  const since = stringAt(lease, "spec", "renewTime")?.replace(/\.\d+Z$/, "Z");
  if (!holder) return { lease: ref, seen: "its last holder gave it up, and nobody has taken it since", since };
  const { renewedAt, durationMs, periodMs, lateAfterMs } = termOf(lease);
  if (!isExact || snapshot.takenAt - renewedAt <= lateAfterMs || leaseDoubt(snapshot)) return undefined;
  const untilExpiryMs = renewedAt + durationMs - snapshot.takenAt;
  const seen = `${holder} last renewed it ${age(since, snapshot.takenAt)} ago`;
  if (untilExpiryMs < 0) return { lease: ref, seen, since };
  const overdue = `${seen}, and should every ${duration(periodMs)}; another process can take over in ${duration(untilExpiryMs)}`;
  return { lease: ref, seen: overdue, since };
}

/** Says so if the lease is late only since an outage, and its holder has not had the time to renew it. */
export function leaseDoubt(snapshot: Snapshot): string | undefined {
  const { outage, takenAt } = snapshot;
  const lease = findObject(snapshot, leaseRefIn(snapshot));
  if (!outage || !lease || !stringAt(lease, "spec", "holderIdentity")) return undefined;
  const { renewedAt, lateAfterMs } = termOf(lease);
  const isLate = (time = -Infinity): boolean => time - renewedAt > lateAfterMs;
  const existed = (timeOf(lease.metadata.creationTimestamp) ?? 0) < outage.until;
  const dueAt = outage.until + lateAfterMs;
  if (!existed || !isLate(takenAt) || isLate(outage.from) || takenAt > dueAt) return undefined;
  return `whether Keelson is running is unknown: the API server was away, and Keelson has until ${timestamp(dueAt)} to renew its lease`;
}

function termOf(lease: KubeObject): Record<"renewedAt" | "durationMs" | "periodMs" | "lateAfterMs", number> {
  const renewedAt = timeOf(stringAt(lease, "spec", "renewTime")) ?? Infinity;
  const durationMs = 1000 * (numberAt(lease, "spec", "leaseDurationSeconds") ?? Infinity);
  const periodMs = 1000 * Number(lease.metadata.annotations?.[renewalAnnotation]);
  return { renewedAt, durationMs, periodMs, lateAfterMs: Math.min(durationMs, periodMs + renewalSlackMs || Infinity) };
}

function upstreamHasNoPod(snapshot: Snapshot): boolean {
  const status = findObject(snapshot, upstreamDeploymentRef)?.["status"];
  return status !== undefined && !numberAt(status, "availableReplicas") && !findObject(snapshot, releaseStateRef);
}
