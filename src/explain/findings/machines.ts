// What MachineConfigPools and Nodes add: evidence beneath the operator that they hold up, or else findings of their own.
import { conditionOf, messageOrReason } from "../../api/conditions.ts";
import { stringAt, valueAt } from "../../api/json.ts";
import { kinds } from "../../api/kinds.ts";
import { type KubeObject, objectKey, refOf } from "../../api/object.ts";
import { truncate } from "../../api/text.ts";
import type { Evidence, Finding, Severity } from "../diagnosis.ts";
import {
  countOf,
  machineOperator,
  type Machines,
  machinesIn,
  type NodeReport,
  nodeStates,
} from "../evidence/machines.ts";
import { kubectl } from "../kubectl.ts";
import { isAlarm, worstOf } from "../severity.ts";
import type { ClusterFacts } from "../state.ts";
import { counted } from "../text.ts";
import { blipMs, elapsed, oldest } from "../time.ts";

const maxNodes = 5;
const maxPools = 5;
const operatorKey = objectKey({ ...kinds.clusterOperator, name: machineOperator });
const requiredLabel = "operator.machineconfiguration.openshift.io/required-for-upgrade";
const controller = {
  ...kinds.deployment,
  namespace: "openshift-machine-config-operator",
  name: "machine-config-controller",
};

/** `text` follows the pool's name. */
type Trouble = { severity: Severity; text: string; seen?: string; since?: string; next: string[] };
type PoolReport = Machines & Trouble;

/** `found`, with what the pools and nodes add to it. */
export function withMachines(cluster: ClusterFacts, found: Finding[]): Finding[] {
  const all = machinesIn(cluster.snapshot).flatMap((machines): PoolReport[] => {
    const reports = machines.reports.toSorted((a, b) => nodeStates.indexOf(a.state) - nodeStates.indexOf(b.state));
    const trouble = troubleOf(cluster, { ...machines, reports });
    return trouble ? [{ ...machines, reports, ...trouble }] : [];
  });
  const operator = found.find(({ objects }) => objects[0] === operatorKey);
  const beneath = operator ? all.filter(holdsOperator) : [];
  const down = all.flatMap(({ reports }) =>
    reports.filter(({ state }) => state === "Unavailable" || state === "JustUnavailable"),
  );
  return [
    ...found.map((finding) => (finding === operator ? withPools(finding, beneath) : withNamedNodes(finding, down))),
    ...all.filter((report) => !beneath.includes(report)).map(poolFinding),
  ];
}

/** The operator waits for the control plane's pool, and is degraded by any pool that is. */
function holdsOperator({ pool, severity }: PoolReport): boolean {
  const isRequired =
    pool?.metadata.name === "master" || valueAt(pool, "metadata", "labels", requiredLabel) !== undefined;
  return isRequired || severity === "Failing";
}

function troubleOf({ isRollingOut, snapshot }: ClusterFacts, { pool, reports }: Machines): Trouble | undefined {
  const total = countOf(pool, "machineCount");
  const pending = total - countOf(pool, "updatedMachineCount");
  const updatingSince = stringAt(conditionOf(pool, "Updating", "True"), "lastTransitionTime");
  const [worst] = reports;
  const degraded = ["NodeDegraded", "RenderDegraded", "Degraded"].flatMap(
    (type) => conditionOf(pool, type, "True") ?? [],
  );
  const since = stringAt(degraded[0], "lastTransitionTime");
  if (worst?.state === "DrainFailed" || worst?.state === "Degraded")
    return { ...ofNodes(worst, reports), severity: "Failing", since: since ?? worst.since };
  if (pool && degraded.length > 0) {
    const next = [`Read its conditions: ${kubectl("describe", refOf(pool))}`];
    return { severity: "Failing", text: "is degraded", seen: degraded.map(messageOrReason).find(Boolean), since, next };
  }
  // Until the update renders the new configuration, a paused pool counts its nodes as updated.
  if (pool && valueAt(pool, "spec", "paused") === true && (pending > 0 || (isRollingOut && total > 0))) {
    const resume = kubectl("patch", refOf(pool), "--type=merge", '--patch={"spec":{"paused":false}}');
    const text = `is paused, so ${counted(pending > 0 ? pending : total, "node")} will not be updated`;
    return {
      severity: pending > 0 ? "Blocked" : "Note",
      text,
      next: [`When its nodes may restart, resume it: ${resume}`],
    };
  }
  if (worst?.state === "Unavailable" || worst?.state === "SlowDrain") {
    const isInTheWay = isRollingOut || pending > 0 || worst.state === "SlowDrain";
    return { ...ofNodes(worst, reports), severity: isInTheWay ? "Blocked" : "Note" };
  }
  if (pending <= 0)
    return worst?.state === "JustUnavailable" ? { ...ofNodes(worst, reports), severity: "Note" } : undefined;
  // A cordoned node counts against maxUnavailable, so the pool may start on no other.
  const isIdle = reports.every(({ state }) => state === "Cordoned");
  if (worst && isIdle && (elapsed(updatingSince, snapshot.takenAt) ?? 0) > blipMs)
    return { ...ofNodes(worst, reports), severity: "Blocked", since: updatingSince };
  return { severity: "Note", text: "is updating", since: updatingSince, next: [] };
}

const nodeWords: Record<NodeReport["state"], [one: string, many: string]> = {
  DrainFailed: ["fails to drain", "fail to drain"],
  Degraded: ["is degraded", "are degraded"],
  Unavailable: ["is not ready", "are not ready"],
  SlowDrain: ["is slow to drain", "are slow to drain"],
  JustUnavailable: ["has just stopped being ready", "have just stopped being ready"],
  Cordoned: ["is cordoned", "are cordoned"],
  Updating: ["is updating", "are updating"],
};

function ofNodes({ node, state }: NodeReport, reports: NodeReport[]): Omit<Trouble, "severity"> {
  const alike = reports.filter((report) => report.state === state);
  const [one, many] = nodeWords[state];
  const text = alike.length === 1 ? `has a node that ${one}` : `has ${alike.length} nodes that ${many}`;
  const forDrain = [
    `See which pods cannot be evicted: ${kubectl("logs", controller, `--container=${controller.name}`)}`,
    "Look for a budget that allows no disruption: kubectl get poddisruptionbudgets --all-namespaces",
  ];
  const next = state.includes("Drain") ? forDrain : [`Look at the node: ${kubectl("describe", refOf(node))}`];
  return { text, since: oldest(alike.map(({ since }) => since)), next };
}

function nodeLines(reports: NodeReport[], depth: number): Evidence[] {
  // One node of each state comes before a second of any, so that many alike do not hide the rest.
  const firsts = new Set(nodeStates.map((state) => reports.find((report) => report.state === state)));
  const shown = new Set(reports.toSorted((a, b) => Number(firsts.has(b)) - Number(firsts.has(a))).slice(0, maxNodes));
  const lines = reports
    .filter((report) => shown.has(report))
    .map(({ node, text }) => ({ depth, object: `Node ${node.metadata.name}`, text: truncate(text, 600) }));
  const more = reports.length - shown.size;
  return more > 0 ? [...lines, { depth, object: counted(more, "more node"), text: "not shown" }] : lines;
}

function progressOf(pool: KubeObject): string {
  return `${countOf(pool, "updatedMachineCount")} of ${counted(countOf(pool, "machineCount"), "node")} updated`;
}

const nameOf = ({ pool }: Machines): string => (pool ? `MachineConfigPool ${pool.metadata.name}` : "The cluster");

function withPools(finding: Finding, reports: PoolReport[]): Finding {
  const alarms = reports.filter(({ severity }) => isAlarm(severity));
  const [worst] = alarms.toSorted((a, b) => Number(b.severity === "Failing") - Number(a.severity === "Failing"));
  const lines = reports.slice(0, maxPools).flatMap((report): Evidence[] => {
    const { pool, text, seen } = report;
    const detail = `${text}${pool ? ` (${progressOf(pool)})` : ""}${seen ? `: ${truncate(seen, 600)}` : ""}`;
    return [{ depth: 0, object: nameOf(report), text: detail }, ...nodeLines(report.reports, 1)];
  });
  const under = [...lines, ...finding.under];
  if (!worst) return { ...finding, under };
  return {
    ...finding,
    severity: worstOf([finding.severity, worst.severity]),
    title: `${isAlarm(finding.severity) ? finding.title : `Operator ${machineOperator} is held up`}: ${worst.pool ? `pool ${worst.pool.metadata.name}` : "the cluster"} ${worst.text}`,
    since: oldest([finding.since, worst.since]),
    under,
    next: [...new Set([...alarms.slice(0, maxPools).flatMap(({ next }) => next), ...finding.next])],
  };
}

/** Operators of the control plane name the node that they miss. */
function withNamedNodes(finding: Finding, down: NodeReport[]): Finding {
  const words = new Set(finding.seen.split(/[^\w.-]+/));
  const named = down.filter(({ node }) => words.has(node.metadata.name));
  return { ...finding, under: [...nodeLines(named, 0), ...finding.under] };
}

function poolFinding(report: PoolReport): Finding {
  const { pool, reports, severity, text, seen, since, next } = report;
  return {
    severity,
    cause: "MachinePool",
    title: `${nameOf(report)} ${text}`,
    objects: (pool ? [pool] : reports.slice(0, maxNodes).map(({ node }) => node)).map((one) => objectKey(refOf(one))),
    seen:
      [pool && progressOf(pool), seen].filter(Boolean).join(": ") || "no MachineConfigPool was read for these nodes",
    since,
    under: nodeLines(reports, 0),
    behind: [],
    next,
  };
}
