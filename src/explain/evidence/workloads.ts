import { groupBy } from "../../api/group-by.ts";
import { numberAt, stringAt } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import { type KubeObject, qualifiedName, refOf } from "../../api/object.ts";
import { selectorMatches, stuckPodsOf } from "../../api/pods.ts";
import { jobState, rolloutOf } from "../../api/readiness.ts";
import { truncate } from "../../api/text.ts";
import { kubectl } from "../kubectl.ts";
import type { Evidence } from "../diagnosis.ts";
import { eventsOf, newerPodRefusal } from "./events.ts";
import { podTrouble } from "./pods.ts";
import { objectsOf, type Snapshot } from "../snapshot.ts";
import { counted, listed } from "../text.ts";

/** `under` and `next` are the fields of a finding. */
export type Inspection = { under: Evidence[]; next: string[]; healthy: boolean };

const maxWorkloads = 4;

const nameOf = ({ kind, metadata }: KubeObject): string => `${kind} ${qualifiedName(metadata)}`;

/** Describes the unhealthy workloads, with their pods and warning events. If all are healthy, it describes the first. */
export function inspectWorkloads(snapshot: Snapshot, workloads: KubeObject[]): Inspection {
  const all = workloads.map((workload) => inspectWorkload(snapshot, workload));
  const unhealthy = all.filter(({ healthy }) => !healthy);
  const shown = unhealthy.length > 0 ? unhealthy.slice(0, maxWorkloads) : all.slice(0, 1);
  const others = unhealthy.slice(maxWorkloads).flatMap(({ under }) => under[0]?.object ?? []);
  const more = { depth: 0, object: `and ${others.length} more`, text: `not healthy: ${listed(others, 10)}` };
  return {
    under: [...shown.flatMap(({ under }) => under), ...(others.length > 0 ? [more] : [])],
    next: [...new Set(shown.flatMap(({ next }) => next))],
    healthy: all.length > 0 && unhealthy.length === 0,
  };
}

function inspectWorkload(snapshot: Snapshot, workload: KubeObject): Inspection {
  const pods = objectsOf(snapshot, kinds.pod).filter((pod) => selectorMatches(workload, pod));
  const { done, message } = isKind(workload, kinds.job) ? jobState(workload) : rolloutOf(workload);
  const scaledDown = numberAt(workload, "spec", "replicas") === 0;
  // An evicted pod stays beside its replacement for days.
  const relevant = done ? pods.filter((pod) => stringAt(pod, "status", "phase") !== "Failed") : pods;
  const inPods = inspectPods(snapshot, relevant, 1);
  const healthy = done && !scaledDown && inPods.healthy;
  const [pod] = relevant;
  const under: Evidence[] = [
    {
      depth: 0,
      object: nameOf(workload),
      text: scaledDown ? "is scaled to 0" : (newerPodRefusal(snapshot, workload) ?? message),
    },
    ...(done ? [] : eventsOf(snapshot, workload, 1, pods)),
    ...(healthy && pod ? [{ depth: 1, object: nameOf(pod), text: "is running and ready" }] : inPods.under),
  ];
  const ref = refOf(workload);
  const fallback = healthy ? `Read its log: ${kubectl("logs", ref)}` : `See what holds it: ${kubectl("describe", ref)}`;
  const stuck = stuckPodsOf(workload, pods).map(
    (one) =>
      `Delete the pod from the earlier template, which Kubernetes does not replace while it is unready: ${kubectl("delete", refOf(one))}`,
  );
  return { under, next: [...stuck, ...(inPods.next.length > 0 ? inPods.next : [fallback])], healthy };
}

/** Describes one pod for each symptom, and counts the others. */
export function inspectPods(snapshot: Snapshot, pods: KubeObject[], depth: number): Inspection {
  const troubled = pods.flatMap((pod) => {
    const trouble = podTrouble(pod);
    return trouble ? [{ pod, ...trouble }] : [];
  });
  const groups = groupBy(troubled, ({ symptom }) => symptom);
  const under = groups.flatMap(([{ pod, symptom, text }, ...others]): Evidence[] => {
    const more = others.length > 0 ? ` (and so for ${counted(others.length, "more pod")})` : "";
    return [
      { depth, object: nameOf(pod), text: truncate(text, 600) + more, symptom },
      ...eventsOf(snapshot, pod, depth + 1),
    ];
  });
  return { under, next: groups.map(([{ next }]) => next), healthy: groups.length === 0 };
}
