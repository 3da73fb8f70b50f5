// Findings about the cluster as a whole: the lease, ClusterVersion, the requested release, a pause, and Keelson itself.
import { rolledBackReason } from "../../api/auto-rollback.ts";
import type { Condition } from "../../api/conditions.ts";
import { clusterVersionRef, releaseStateRef } from "../../api/kinds.ts";
import { objectKey, qualifiedName } from "../../api/object.ts";
import { invalidValuesReason, notObservedReason, releaseLostReason } from "../../api/release-state.ts";
import { kubectl } from "../kubectl.ts";
import { inspectWorkloads } from "../evidence/workloads.ts";
import { type ClusterFindingFields, clusterFinding, fromCondition, readClusterVersion } from "./cluster-finding.ts";
import type { ClusterFacts } from "../state.ts";
import type { Finding } from "../diagnosis.ts";
import type { NotRunning } from "../lease.ts";
import { pauseOf, windowWaitOf } from "../pauses.ts";
import { workloadsIn } from "../evidence/namespaces.ts";
import { findObject } from "../snapshot.ts";
import { valuesRefusalOf, valuesRemedy } from "../values.ts";
import { pauseText } from "../overview/text.ts";

export function clusterFindings(cluster: ClusterFacts): Finding[] {
  const { clusterVersion, releaseState, snapshot, gaps } = cluster;
  const condition = (type: string, status: string): Condition | undefined =>
    clusterVersion?.status.conditions?.find((one) => one.type === type && one.status === status);
  const [refused, invalid] = [condition("ReleaseAccepted", "False"), condition("Invalid", "True")];
  const [pending, windowWait] = [condition("ReleaseAccepted", "Unknown"), windowWaitOf(cluster)];
  const request = clusterVersion?.spec.desiredUpdate;
  const requested = `The requested release ${request?.version || request?.image || "image"}`;
  const [head] = cluster.history;
  const isOfRunning = !request || (request.image ? request.image === head?.image : request.version === head?.version);
  const isLost =
    refused?.reason === "RetrievePayload" &&
    refused.message?.includes(`image="${head?.image}"`) &&
    cluster.problems.some(({ reason }) => reason === releaseLostReason);
  const pause = pauseOf(cluster);
  const [refusal, isFirst] = [valuesRefusalOf(cluster), cluster.history.length === 0];
  const missing = gaps.length === 0 && !findObject(snapshot, clusterVersionRef);
  const deleted = missing && releaseState && snapshot.origin !== "Saved";
  const neverCreated = missing && !releaseState && snapshot.origin === "Live";
  const candidates: (ClusterFindingFields | false | undefined)[] = [
    cluster.notRunning && notRunning(cluster, cluster.notRunning),
    deleted && {
      cause: "NoClusterVersion",
      title: "ClusterVersion has been deleted",
      seen: "ReleaseState exists, and ClusterVersion does not",
      behind: ["every update"],
      next: ["Create it again with its spec. Keelson restores its history"],
    },
    neverCreated && {
      severity: "Blocked",
      cause: "NoClusterVersion",
      title: "ClusterVersion does not exist",
      seen: "Keelson installs nothing until it does",
      next: ['Create it, with a UUID as its spec.clusterID, or let "keelson install" do so'],
    },
    invalid && { cause: "InvalidSpec", title: "ClusterVersion's spec is invalid", ...fromCondition(invalid) },
    isLost && {
      cause: "ReleaseRefused",
      title: `The running release ${head?.version} cannot be loaded, since its stored copy is lost`,
      ...fromCondition(refused),
      behind: ["every repair"],
      next: ["Make the release available again, and Keelson stores it by itself"],
    },
    refused &&
      !isLost && {
        cause: "ReleaseRefused",
        title: `${requested} is not accepted`,
        expected: "ReleaseAccepted=True",
        ...fromCondition(refused),
        next: [
          ...(refused.reason === invalidValuesReason ? valuesRemedy(refused.message) : []),
          refused.reason === rolledBackReason
            ? "Request another release, also in any GitOps repository that names this one"
            : `Remove the cause, and the ${isFirst ? "install" : "update"} starts by itself`,
          ...(isFirst || isOfRunning ? [] : ["Or withdraw the request: keelson update --clear"]),
        ],
      },
    refusal !== undefined && {
      cause: "ValuesRefused",
      title: "The requested values are not accepted, so the last good ones stay in force",
      objects: [objectKey(releaseStateRef)],
      seen: refusal,
      next: [...valuesRemedy(refusal), "See what is requested: keelson values"],
    },
    pending && {
      severity: windowWait ? "Blocked" : "Note",
      cause: "RequestWaiting",
      title: `${requested} ${windowWait ? "waits for a maintenance window" : "has not been accepted yet"}`,
      ...fromCondition(pending),
      next: windowWait
        ? ["It starts by itself when one opens. To see or change them: keelson windows"]
        : [readClusterVersion],
    },
    pause && {
      severity: pause.reached ? "Blocked" : "Note",
      cause: "Paused",
      title: pauseText(pause),
      objects: [objectKey(releaseStateRef)],
      seen: "spec.pause is set",
      next: ["Lift it: keelson resume"],
    },
  ];
  return [...candidates.flatMap((one) => one || []), ...cluster.problems.map(keelsonProblem)].map(clusterFinding);
}

function notRunning(cluster: ClusterFacts, { lease, seen, since }: NotRunning): ClusterFindingFields {
  const { snapshot, releaseState } = cluster;
  const { under, next } = inspectWorkloads(snapshot, workloadsIn(cluster, lease.namespace));
  return {
    cause: "NotRunning",
    title: `${releaseState || snapshot.origin !== "Saved" ? "Keelson" : "The cluster version operator"} is not running`,
    objects: [objectKey(lease)],
    expected: `a process holds and renews the lease ${qualifiedName(lease)}`,
    seen,
    since,
    under,
    behind: ["every update and repair, and the status itself, which is as it was last written"],
    next:
      next.length > 0 ? next : ['Start it again where it ran ("keelson start"), or in the cluster ("keelson install")'],
  };
}

/** By reason. A newer operator may give others. */
const problemTitles: Record<string, string | undefined> = {
  [notObservedReason]: `Keelson cannot see all of the cluster (${notObservedReason})`,
  StoreNotWritable: "Keelson cannot write what it needs after a restart",
  [releaseLostReason]: "A stored release is lost",
  ValuesLost: "The release has no values",
  SettingsLost: "Some of Keelson's settings are lost",
};

const unobservedAdvice = "Check the API servers, webhooks and Keelson's permissions. It catches up by itself";

/** A problem that Keelson reports about itself. */
function keelsonProblem({ reason, message, since }: ClusterFacts["problems"][number]): ClusterFindingFields {
  return {
    cause: "Keelson",
    title: problemTitles[reason] ?? `Keelson reports ${reason}`,
    objects: [objectKey(releaseStateRef)],
    seen: message,
    since,
    next: [`Read status.problems: ${kubectl("get", releaseStateRef, "--output=yaml")}`],
    ...(reason === notObservedReason && { severity: "Note", next: [unobservedAdvice] }),
  };
}
