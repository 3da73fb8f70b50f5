// What warning events say of a workload or a pod.
import { conditionOf } from "../../api/conditions.ts";
import { groupBy } from "../../api/group-by.ts";
import { stringAt } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import type { KubeObject } from "../../api/object.ts";
import { truncate } from "../../api/text.ts";
import type { Evidence } from "../diagnosis.ts";
import { objectsOf, type Snapshot } from "../snapshot.ts";
import { listed } from "../text.ts";
import { timeOf } from "../time.ts";

const maxEvents = 2;

const lastSeen = (event: KubeObject): number =>
  timeOf(stringAt(event, "lastTimestamp") ?? stringAt(event, "eventTime")) ?? 0;

/** The warning events about objects of a kind, newest first. */
function warningsAbout(snapshot: Snapshot, kind: string, namespace: string | undefined): KubeObject[] {
  const isAbout = (event: KubeObject): boolean =>
    event["type"] === "Warning" &&
    event.metadata.namespace === namespace &&
    stringAt(event, "involvedObject", "kind") === kind;
  // Times are in whole seconds, and a controller tries many times in its first.
  const version = ({ metadata }: KubeObject): number => Number(metadata.resourceVersion) || 0;
  return objectsOf(snapshot, kinds.event)
    .filter(isAbout)
    .toSorted((a, b) => lastSeen(b) - lastSeen(a) || version(b) - version(a));
}

/** A Deployment's ReplicaFailure condition keeps its first message. Later errors are only in its ReplicaSets' events. */
export function newerPodRefusal(snapshot: Snapshot, workload: KubeObject): string | undefined {
  const failure = isKind(workload, kinds.deployment) && conditionOf(workload, "ReplicaFailure", "True");
  if (!failure) return undefined;
  const { namespace, name } = workload.metadata;
  // A ReplicaSet's name is its Deployment's, and then a hash that has no dash.
  const isOwn = (event: KubeObject): boolean =>
    stringAt(event, "involvedObject", "name")?.replace(/-\w+$/, "") === name;
  const newest = warningsAbout(snapshot, "ReplicaSet", namespace).find(
    (event) => event["reason"] === "FailedCreate" && isOwn(event),
  );
  if (!newest || lastSeen(newest) < (timeOf(stringAt(failure, "lastTransitionTime")) ?? 0)) return undefined;
  return `cannot create pods: ${(stringAt(newest, "message") ?? "").replace(/^.*?Error creating: /, "")}`;
}

/** Leaves out a failure to create a pod if one of `pods` was created after it. */
export function eventsOf(snapshot: Snapshot, subject: KubeObject, depth: number, pods: KubeObject[] = []): Evidence[] {
  const isOutdated = (event: KubeObject): boolean =>
    event["reason"] === "FailedCreate" &&
    pods.some(({ metadata }) => (timeOf(metadata.creationTimestamp) ?? 0) > lastSeen(event));
  const newestFirst = warningsAbout(snapshot, subject.kind, subject.metadata.namespace).filter(
    (event) => stringAt(event, "involvedObject", "name") === subject.metadata.name && !isOutdated(event),
  );
  const groups = groupBy(newestFirst, (event) => event["reason"]);
  const older = groups.slice(maxEvents).map(([event]) => stringAt(event, "reason") ?? "");
  const shown = groups.slice(0, maxEvents).map((events) => {
    // The kubelet reports a failed pull in several events, and the longest message has the registry's answer.
    // A refused pod has one event for each try, and only the newest still holds.
    const current = events[0]["reason"] === "FailedCreate" ? [events[0]] : events;
    const messages = current.map((event) => stringAt(event, "message") ?? "");
    const longest = messages.reduce((a, b) => (b.length > a.length ? b : a));
    return { depth, object: `Event ${stringAt(events[0], "reason") ?? ""}:`, text: truncate(longest, 600) };
  });
  return older.length > 0 ? [...shown, { depth, object: "Older events:", text: listed(older, 10) }] : shown;
}
