import type { NewCondition } from "../../api/conditions.ts";
import { conditionFrom } from "../status/problems.ts";
import { attemptOf, type Rollout, type TrackedNode, trackedNodes } from "./node-entries.ts";
import type { Installer, NodeView } from "./observations.ts";
import { compareTries } from "./pod-marks.ts";

export type Deadlines = { readyMs: number; terminationGraceMs: number };

/** `recheckAt` is when a deadline will next pass, if nothing else happens. */
export type Report = { conditions: NewCondition[]; recheckAt: number };

const installerPendingMs = 300_000;

/** What a rollout says of itself. `held` is why the next node is not being started, if one is held back. */
export function reportRollout(rollout: Rollout, deadlines: Deadlines, now: number, held?: string): Report {
  let recheckAt = Infinity;
  const passed = (time: number): boolean => {
    if (time > now) recheckAt = Math.min(recheckAt, time);
    return time <= now;
  };
  const { nodes } = rollout;
  const tracked = trackedNodes(rollout);
  const moving = tracked.find(({ target }) => target > 0);
  const problems = tracked.flatMap(({ name, operand, current, target }) => {
    const found = [...(operand?.problems ?? [])];
    // These hold up a rollout too. The node that is moving has deadlines of its own.
    if (target === 0 && current > 0 && !operand) found.push("there is no mirror pod");
    if (target === 0 && operand && !operand.fallback && operand.revision < current)
      found.push(`the pod is of revision ${operand.revision}, not ${current}; a new revision replaces it`);
    if (target === 0 && operand?.ready === false && passed(operand.since + deadlines.readyMs))
      found.push(`the pod has not been ready for ${deadlines.readyMs / 1000} s`);
    return found.map((text) => `node ${name}: ${text}`);
  });
  const fallbacks = nodes.flatMap(({ name, operand }) =>
    operand?.fallback ? { name, ...operand, ...operand.fallback } : [],
  );
  const conditions = [
    ...progress(rollout, held),
    ...transition(moving, { ...deadlines, mirrorMs: nodes.length === 1 ? 180_000 : 150_000 }, passed),
    ...pendingInstallers(
      nodes
        .flatMap(({ installers }) => installers)
        .filter(({ phase, since }) => phase === "Pending" && passed(since + installerPendingMs)),
    ),
    conditionFrom("StaticPodsDegraded", "Error", problems),
    conditionFrom(
      "StaticPodFallbackRevisionDegraded",
      fallbacks[0]?.reason,
      fallbacks.map(
        ({ name, origin, revision, message }) =>
          `node ${name} fell back from revision ${origin.revision} to ${revision}: ${message}`,
      ),
    ),
  ];
  return { conditions, recheckAt };
}

export function nodeCondition(nodes: NodeView[], selectors: string[]): NewCondition {
  const type = "NodeControllerDegraded";
  if (nodes.length === 0) return conditionFrom(type, "NoNodes", [`no node has the label ${selectors.join(" or ")}`]);
  const unready = nodes.filter(({ ready }) => !ready).map(({ name }) => `node ${name} is not ready`);
  return { ...conditionFrom(type, undefined, unready), reason: "MasterNodesReady" };
}

function progress({ entries, nodes, ...rollout }: Rollout, held: string | undefined): NewCondition[] {
  // Running pods count even before their entries say so, so that a recreated config resource makes no condition flap.
  const entryOf = (name: string): Rollout["entries"][number] | undefined =>
    entries.find(({ nodeName }) => nodeName === name);
  const revisions = nodes.map(
    ({ name, operand }) => entryOf(name)?.currentRevision || (operand?.ready ? operand.revision : 0),
  );
  const latest = Math.max(rollout.latest, ...revisions);
  const counted = (revision: number): number => revisions.filter((each) => each === revision).length;
  const nodesAre = (count: number): string => (count === 1 ? "1 node is" : `${count} nodes are`);
  const parts = [...new Set(revisions)]
    .toSorted((a, b) => a - b)
    .map((revision) => `${nodesAre(counted(revision))} at revision ${revision}`);
  if (counted(latest) === 0) parts.push(`0 nodes have achieved new revision ${latest}`);

  const active = nodes.length - counted(0);
  const message = [`${nodesAre(active)} active`, ...parts].join("; ");
  const moving = counted(latest) < nodes.length || entries.some(({ targetRevision }) => targetRevision);
  const type = "NodeInstallerProgressing";
  return [
    active > 0
      ? { type: "StaticPodsAvailable", status: "True", message }
      : { type: "StaticPodsAvailable", status: "False", reason: "ZeroNodesActive", message },
    moving
      ? { type, status: "True", message: [...parts, ...(held ? [`waiting because ${held}`] : [])].join("; ") }
      : { type, status: "False", reason: "AllNodesAtLatestRevision", message: parts.join("; ") },
  ];
}

function transition(
  node: TrackedNode | undefined,
  { readyMs, terminationGraceMs, mirrorMs }: Deadlines & { mirrorMs: number },
  passed: (time: number) => boolean,
): NewCondition[] {
  const [installing, missing] = ["NodeInstallerDegraded", "MissingStaticPodControllerDegraded"];
  if (!node) return [installing, missing].map((type) => conditionFrom(type, undefined, []));
  const { name, target, entry, operand } = node;
  const due = { revision: target, attempt: attemptOf(node) };
  const installed = node.installers.find((each) => each.phase === "Succeeded" && compareTries(each, due) === 0)?.since;
  const appeared = operand && compareTries(operand.origin, due) >= 0;
  const since = installed ?? (appeared ? operand.since : undefined);

  const failing = entry.lastFailedRevision === target && entry.lastFailedReason !== "OperandFailedFallback";
  const errors = failing ? (entry.lastFailedRevisionErrors ?? ["no reason given"]) : [];
  const late = since !== undefined && passed(since + readyMs);
  const absent = !appeared && since !== undefined && passed(since + terminationGraceMs + mirrorMs);
  const subject = `revision ${target} on node ${name}`;
  return [
    failing
      ? conditionFrom(
          installing,
          "InstallerPodFailed",
          errors.map((error) => `${subject}: ${error}`),
        )
      : conditionFrom(
          installing,
          "OperandNotReady",
          late ? [`${subject} was not ready within ${readyMs / 1000} s; the other nodes are left as they are`] : [],
        ),
    conditionFrom(
      missing,
      "SyncError",
      absent ? [`${subject} was installed, but has no mirror pod; see the kubelet's log there`] : [],
    ),
  ];
}

function pendingInstallers(stuck: Installer[]): NewCondition[] {
  const lines = (installers: Installer[], what: string): string[] =>
    installers.map(({ name, message }) => `pod ${name} ${what}${message && `: ${message}`}`);
  const waiting = stuck.filter(({ waitingReason }) => waitingReason);
  const unconnected = stuck.filter(({ lacksSandbox }) => lacksSandbox);
  return [
    conditionFrom("InstallerPodPendingDegraded", "Pending", lines(stuck, "has been pending for over five minutes")),
    conditionFrom(
      "InstallerPodContainerWaitingDegraded",
      waiting[0]?.waitingReason,
      lines(waiting, "has a container that cannot start"),
    ),
    conditionFrom(
      "InstallerPodNetworkingDegraded",
      "FailedCreatePodSandBox",
      lines(unconnected, "has no sandbox and network"),
    ),
  ];
}
