// MachineConfigPools and their Nodes, as OpenShift's machine-config operator describes them.
import { conditionOf, messageOrReason } from "../../api/conditions.ts";
import { numberAt, objectsAt, stringAt, valueAt } from "../../api/json.ts";
import { kinds } from "../../api/kinds.ts";
import type { KindRef, KubeObject } from "../../api/object.ts";
import { labelsMatch } from "../../api/pods.ts";
import { objectsOf, type Snapshot } from "../snapshot.ts";
import { blipMs, elapsed, minutes } from "../time.ts";

export const machineOperator = "machine-config";
export const poolKind: KindRef = { apiVersion: "machineconfiguration.openshift.io/v1", kind: "MachineConfigPool" };

const prefix = "machineconfiguration.openshift.io/";
const annotationNames = [
  "state",
  "reason",
  "currentConfig",
  "desiredConfig",
  "desiredDrain",
  "lastAppliedDrain",
] as const;
export const nodeAnnotations = annotationNames.map((name) => prefix + name);

/** For a drain, or for a reboot, which is slow on bare metal. The daemon itself gives a drain an hour. */
const usualStepMs = minutes(30);

/** Worst first. */
export const nodeStates = [
  "DrainFailed",
  "Degraded",
  "Unavailable",
  "SlowDrain",
  "JustUnavailable",
  "Cordoned",
  "Updating",
] as const;

/** `text` follows the node's name. */
export type NodeReport = { node: KubeObject; state: (typeof nodeStates)[number]; text: string; since?: string };

/** `pool` is missing for the nodes whose pool is not in the snapshot. `reports` leaves out nodes that are at rest. */
export type Machines = { pool?: KubeObject; reports: NodeReport[] };

const annotation = (node: KubeObject, name: (typeof annotationNames)[number]): string =>
  stringAt(node, "metadata", "annotations", prefix + name) ?? "";

export const countOf = (pool: KubeObject | undefined, field: string): number =>
  Number(numberAt(pool, "status", field) ?? stringAt(pool, "status", field)) || 0;

/** Nodes that no pool or daemon manages are left out, and so are all those of plain Kubernetes. */
export function machinesIn(snapshot: Snapshot): Machines[] {
  // A node that several pools select belongs to master, or else to a custom pool.
  const order = ({ metadata: { name } }: KubeObject): number => (name === "master" ? 0 : name === "worker" ? 2 : 1);
  const pools = objectsOf(snapshot, poolKind).toSorted((a, b) => order(a) - order(b));
  const groups: Machines[] = [...pools.map((pool) => ({ pool, reports: [] })), { reports: [] }];
  for (const node of objectsOf(snapshot, kinds.node)) {
    const report = reportOf(node, snapshot.takenAt);
    if (report)
      groups.find(({ pool }) => (pool ? selects(pool, node) : annotation(node, "state")))?.reports.push(report);
  }
  return groups;
}

function selects(pool: KubeObject, node: KubeObject): boolean {
  const selector = valueAt(pool, "spec", "nodeSelector");
  return Boolean(selector) && labelsMatch(selector, valueAt(node, "metadata", "labels"));
}

function reportOf(node: KubeObject, now: number): NodeReport | undefined {
  const [state, reason, drain] = [
    annotation(node, "state"),
    annotation(node, "reason"),
    annotation(node, "desiredDrain"),
  ];
  const cordon = objectsAt(node, "spec", "taints").find(({ key }) => key === "node.kubernetes.io/unschedulable");
  const cordonedAt = stringAt(cordon, "timeAdded");
  const isDraining = drain.startsWith("drain-") && drain !== annotation(node, "lastAppliedDrain");
  if (state === "Degraded" || state === "Unreconcilable") {
    const failsToDrain = isDraining || reason.includes("failed to drain");
    const text = `${failsToDrain ? "fails to drain" : "is degraded"}${reason && `: ${reason}`}`;
    return { node, state: failsToDrain ? "DrainFailed" : "Degraded", text, since: cordonedAt };
  }
  const isUpdating = state === "Working" || annotation(node, "currentConfig") !== annotation(node, "desiredConfig");
  const notReady = conditionOf(node, "Ready", "False") ?? conditionOf(node, "Ready", "Unknown");
  const since = stringAt(notReady, "lastTransitionTime");
  const isBrief = (elapsed(since, now) ?? Infinity) <= (isUpdating ? usualStepMs : blipMs);
  // A reboot is part of an update. Otherwise even a short absence is named, since a dump's time is only a lower bound.
  if (notReady && !(isBrief && isUpdating))
    return {
      node,
      state: isBrief ? "JustUnavailable" : "Unavailable",
      text: `is not ready: ${messageOrReason(notReady) || "no reason given"}`,
      since,
    };
  if (isDraining && (elapsed(cordonedAt, now) ?? 0) > usualStepMs)
    return { node, state: "SlowDrain", text: `has been draining since ${cordonedAt}`, since: cordonedAt };
  if (isUpdating) return { node, state: "Updating", text: isDraining ? "is draining" : "is updating" };
  const isCordoned = valueAt(node, "spec", "unschedulable") === true;
  return isCordoned ? { node, state: "Cordoned", text: "is cordoned", since: cordonedAt } : undefined;
}

/** Only what is read above. A whole Node has addresses, machine IDs and a long list of images. */
export function slimNode(node: KubeObject): KubeObject {
  const { name, labels, annotations = {} } = node.metadata;
  const kept = Object.fromEntries(Object.entries(annotations).filter(([key]) => nodeAnnotations.includes(key)));
  return {
    ...kinds.node,
    metadata: { name, labels, annotations: kept },
    spec: { unschedulable: valueAt(node, "spec", "unschedulable") === true, taints: objectsAt(node, "spec", "taints") },
    status: { conditions: objectsAt(node, "status", "conditions").filter(({ type }) => type === "Ready") },
  };
}
