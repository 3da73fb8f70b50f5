import { sameJson } from "../../api/json.ts";
import { unconverted } from "../clock.ts";
import { type Failure, retryTime, withFailure } from "./failures.ts";
import { attemptOf, type Rollout, type TrackedNode, trackedNodes, wantedEntries } from "./node-entries.ts";
import type { Installer } from "./observations.ts";
import { isBeingChanged, pickNode } from "./pick-node.ts";
import { compareTries, type Try } from "./pod-marks.ts";
import type { NodeStatus } from "./schemas.ts";

export type Step =
  /** Store these entries, as the nodes have changed. */
  | { action: "track"; entries: NodeStatus[] }
  /** Store one node's entry. */
  | { action: "target" | "arrive" | "fail"; entry: NodeStatus; message: string }
  | ({ action: "install"; node: TrackedNode } & Try)
  | { action: "remove"; installer: Installer }
  /** Nothing is due before the next event, or `until`. `reason` is set when a node is being held back. */
  | { action: "wait"; until?: number; reason?: string };

/** The one thing to do next in a rollout. Each step changes one node, and at most one node has a target. */
export function nextStep(rollout: Rollout, now: number, minReadyMs = 0): Step {
  const entries = wantedEntries(rollout);
  if (!sameJson(entries, rollout.entries)) return { action: "track", entries };
  const nodes = trackedNodes(rollout);
  const chore = nodes.map((node) => recover(node) ?? tidy(node)).find(Boolean);
  if (chore) return chore;
  // The latest revision is about to be set, or to be made, when a node is known to be beyond it.
  const highest = Math.max(
    1,
    ...nodes.flatMap((node) => [node.current, node.target, node.operand?.origin.revision ?? 0]),
  );
  if (rollout.latest < highest) return { action: "wait" };
  const moving = nodes.find(({ target }) => target > 0);
  if (!moving) return begin(nodes, rollout.latest, now, minReadyMs);
  const step = advance(moving, rollout, now);
  return (step.action === "install" && reconsider(moving, nodes, rollout.latest)) || step;
}

function isUnsettled(node: TrackedNode): boolean {
  return !node.operand?.ready || isBeingChanged(node);
}

/** Holds back the installer of a node that serves while another is in trouble, and gives up the target if that helps. */
function reconsider(node: TrackedNode, nodes: TrackedNode[], latest: number): Step | undefined {
  const other = nodes.find(isUnsettled);
  if (!other || isUnsettled(node)) return undefined;
  const choice = begin(nodes, latest, 0, 0);
  // The target stays on a node that has failed, since the failure is reported by it.
  if (choice.action === "wait" && attemptOf(node) > 0) return choice;
  const message = `Node ${node.name} is left as it is, because the pod on node ${other.name} is not ready`;
  return { action: "target", entry: { ...node.entry, targetRevision: 0 }, message };
}

/** Believes a pod that is Ready beyond the entry: the entry was lost, or its target was superseded meanwhile. */
function recover({ name, operand, current, target, entry }: TrackedNode): Step | undefined {
  if (!operand?.ready || operand.revision <= current || operand.revision === target) return undefined;
  const message = `Node ${name} is running revision ${operand.revision}`;
  return { action: "arrive", entry: { ...entry, currentRevision: operand.revision }, message };
}

/** A superseded installer goes only once its successor exists, so that the cluster always shows which node is moving. */
function tidy({ installers }: TrackedNode): Step | undefined {
  const isSuperseded = ({ phase, revision }: Installer): boolean =>
    ["Pending", "Running"].includes(phase) && installers.some((other) => !other.foreign && other.revision > revision);
  const installer = installers.find((each) => each.phase !== "Terminating" && (each.foreign || isSuperseded(each)));
  return installer && { action: "remove", installer };
}

function begin(nodes: TrackedNode[], latest: number, now: number, minReadyMs: number): Step {
  const node = pickNode(nodes, latest);
  if (!node) return { action: "wait" };
  // Only stopping a pod that serves can make things worse.
  if (isUnsettled(node)) return retarget(node, latest);
  const unsettled = nodes.filter(isUnsettled);
  if (unsettled[0]) {
    // The revision may be the cure for a node that is down, unless it has been seen to fail.
    const isBad = nodes.some(({ operand }) => operand?.fallback && operand.origin.revision === latest);
    const instead = isBad ? undefined : pickNode(unsettled, latest);
    const reason = `the pod on node ${unsettled[0].name} is not ready`;
    return instead ? retarget(instead, latest) : { action: "wait", reason };
  }
  const until = Math.max(...nodes.map(({ operand }) => operand?.since ?? 0)) + minReadyMs;
  if (minReadyMs > 0 && until > now) return { action: "wait", until, reason: "a pod has only just become ready" };
  return retarget(node, latest);
}

function retarget({ name, current, entry }: TrackedNode, latest: number): Step {
  const message = `Updating node ${name} from revision ${current} to ${latest}`;
  return { action: "target", entry: { ...entry, targetRevision: latest }, message };
}

function advance(node: TrackedNode, { latest, clock = unconverted }: Rollout, now: number): Step {
  const { name, entry, target } = node;
  const due = { revision: target, attempt: attemptOf(node) };
  // The mirror pod of an earlier try stays for a while, and says nothing about this one.
  const operand = node.operand && compareTries(node.operand.origin, due) >= 0 ? node.operand : undefined;
  const installer = node.installers.find((each) => compareTries(each, due) === 0);
  const fail = (reason: Failure["reason"], attempt: number, errors: string[]): Step => ({
    action: "fail",
    entry: withFailure(entry, { reason, attempt, errors }, clock.toTimestamp(now)),
    message: `Revision ${target} failed on node ${name}: ${errors.join("; ")}`,
  });

  // A try whose installer was killed at its very end can still come good before the next is due.
  const until = retryTime(entry, clock);
  const proof = until > now && node.operand?.origin.attempt === due.attempt - 1 ? node.operand : operand;
  if (proof?.ready && proof.revision === target) {
    const arrived = { ...entry, currentRevision: target, targetRevision: 0 };
    return { action: "arrive", entry: arrived, message: `Node ${name} is ready at revision ${target}` };
  }
  if (latest > target) return retarget(node, latest);
  if (operand?.fallback) {
    const error = `fell back to revision ${operand.revision}: ${operand.fallback.message}`;
    return fail("OperandFailedFallback", operand.origin.attempt, [error]);
  }
  if (operand?.failed) return fail("OperandFailed", operand.origin.attempt, ["the pod failed", ...operand.problems]);
  if (installer?.phase === "Failed")
    return fail("InstallerFailed", due.attempt, [
      `${installer.name} failed: ${installer.message || "no reason given"}`,
    ]);
  if (installer || operand) return { action: "wait" };
  return until > now ? { action: "wait", until } : { action: "install", node, ...due };
}
