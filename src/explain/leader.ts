import { numberAt, stringAt } from "../api/json.ts";
import { kinds, releaseStateRef } from "../api/kinds.ts";
import { renewalAnnotation } from "../api/lease.ts";
import type { KubeObject, ObjectRef } from "../api/object.ts";
import { findObject, type Snapshot } from "./snapshot.ts";
import { age, duration, timeOf } from "./time.ts";

/** A renewal may be this late with nothing amiss. */
const renewalSlackMs = 10_000;

/** Why nobody is at work on the release. */
export type Absence = { lease: ObjectRef; seen: string; since?: string };

/** The lease that ReleaseState names, or else the one that Keelson and upstream both use by default. */
export function leaseRefOf(releaseState: KubeObject | undefined): ObjectRef {
  const [namespace, name] = stringAt(releaseState, "status", "lease")?.split("/") ?? [];
  return { ...kinds.lease, namespace: namespace || "openshift-cluster-version", name: name || "version" };
}

export function absenceOf(snapshot: Snapshot): Absence | undefined {
  const ref = leaseRefOf(findObject(snapshot, releaseStateRef));
  const lease = findObject(snapshot, ref);
  // Other tools may leave the lease out, and take minutes over a dump: its absence or age there proves nothing.
  const exact = snapshot.origin !== "Saved";
  if (!exact && upstreamHasNoPod(snapshot)) return { lease: ref, seen: "its Deployment has no available pod" };
  if (!lease) return exact && snapshot.gaps.length === 0 ? { lease: ref, seen: "nobody has taken it" } : undefined;
  const holder = stringAt(lease, "spec", "holderIdentity");
  const since = stringAt(lease, "spec", "renewTime")?.replace(/\.\d+Z$/, "Z");
  if (!holder) return { lease: ref, seen: "its last holder gave it up, and nobody has taken it since", since };
  if (!exact) return undefined;
  const silence = snapshot.takenAt - (timeOf(stringAt(lease, "spec", "renewTime")) ?? Infinity);
  const left = 1000 * (numberAt(lease, "spec", "leaseDurationSeconds") ?? Infinity) - silence;
  const seen = `${holder} last renewed it ${age(since, snapshot.takenAt)} ago`;
  if (left < 0) return { lease: ref, seen, since };
  const period = 1000 * Number(lease.metadata.annotations?.[renewalAnnotation]);
  const overdue = `${seen}, and should every ${duration(period)}; another process can take over in ${duration(left)}`;
  return silence > period + renewalSlackMs ? { lease: ref, seen: overdue, since } : undefined;
}

function upstreamHasNoPod(snapshot: Snapshot): boolean {
  const ref = { ...kinds.deployment, namespace: "openshift-cluster-version", name: "cluster-version-operator" };
  const status = findObject(snapshot, ref)?.["status"];
  return status !== undefined && !numberAt(status, "availableReplicas") && !findObject(snapshot, releaseStateRef);
}
