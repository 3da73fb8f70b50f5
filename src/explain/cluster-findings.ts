// What stops a cluster besides the objects of its release.
import { type Condition } from "../api/conditions.ts";
import { clusterVersionRef, releaseStateRef } from "../api/kinds.ts";
import { objectKey, qualifiedName } from "../api/object.ts";
import { beneath } from "./beneath.ts";
import { clusterFinding, fromCondition, readClusterVersion } from "./cluster-version-words.ts";
import type { Facts } from "./facts.ts";
import type { Finding } from "./finding.ts";
import { pauseOf, windowWaitOf } from "./pauses.ts";
import { workloadsIn } from "./scope.ts";
import { findObject } from "./snapshot.ts";
import { pauseText } from "./wording.ts";

export function clusterFindings(facts: Facts): Finding[] {
  const { clusterVersion, state, snapshot, gaps } = facts;
  const condition = (type: string, status: string): Condition | undefined =>
    clusterVersion?.status.conditions?.find((one) => one.type === type && one.status === status);
  const [refused, invalid] = [condition("ReleaseAccepted", "False"), condition("Invalid", "True")];
  const [pending, windowed] = [condition("ReleaseAccepted", "Unknown"), windowWaitOf(facts)];
  const request = clusterVersion?.spec.desiredUpdate;
  const requested = `The requested release ${request?.version || request?.image || "image"}`;
  const pause = pauseOf(facts);
  const missing = gaps.length === 0 && !findObject(snapshot, clusterVersionRef);
  const deleted = missing && state && snapshot.origin !== "Saved";
  return [
    notRunning(facts),
    deleted &&
      clusterFinding({
        cause: "NoClusterVersion",
        title: "ClusterVersion has been deleted",
        seen: "ReleaseState exists, and ClusterVersion does not",
        behind: ["every update"],
        next: ["Create it again with its spec. Keelson restores its history"],
      }),
    missing &&
      !state &&
      snapshot.origin === "Live" &&
      clusterFinding({
        severity: "Blocked",
        cause: "NoClusterVersion",
        title: "ClusterVersion does not exist",
        seen: "Keelson installs nothing until it does",
        next: ['Create it, with a UUID as its spec.clusterID, or let "keelson install" do so'],
      }),
    invalid &&
      clusterFinding({ cause: "InvalidSpec", title: "ClusterVersion's spec is invalid", ...fromCondition(invalid) }),
    refused &&
      clusterFinding({
        cause: "ReleaseRefused",
        title: `${requested} is not accepted`,
        expected: "ReleaseAccepted=True",
        ...fromCondition(refused),
        next: ["Remove the cause, and the update starts by itself", "Or withdraw the request: keelson update --clear"],
      }),
    pending &&
      clusterFinding({
        severity: windowed ? "Blocked" : "Note",
        cause: "RequestWaiting",
        title: `${requested} ${windowed ? "waits for a maintenance window" : "has not been accepted yet"}`,
        ...fromCondition(pending),
        next: windowed
          ? ["It starts by itself when one opens. To see or change them: keelson windows"]
          : [readClusterVersion],
      }),
    pause &&
      clusterFinding({
        severity: pause.reached ? "Blocked" : "Note",
        cause: "Paused",
        title: pauseText(pause),
        objects: [objectKey(releaseStateRef)],
        seen: "spec.pause is set",
        next: ["Lift it: keelson resume"],
      }),
  ].flatMap((one) => one || []);
}

function notRunning(facts: Facts): Finding | undefined {
  const { absence, snapshot, state } = facts;
  if (!absence) return undefined;
  const { under, next } = beneath(snapshot, workloadsIn(facts, absence.lease.namespace));
  return clusterFinding({
    cause: "NotRunning",
    title: `${state || snapshot.origin !== "Saved" ? "Keelson" : "The cluster version operator"} is not running`,
    objects: [objectKey(absence.lease)],
    expected: `a process holds and renews the lease ${qualifiedName(absence.lease)}`,
    seen: absence.seen,
    since: absence.since,
    under,
    behind: ["every update and repair, and the status itself, which is as it was last written"],
    next:
      next.length > 0 ? next : ['Start it again where it ran ("keelson start"), or in the cluster ("keelson install")'],
  });
}
