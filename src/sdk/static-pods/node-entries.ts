import type { TimeConverter } from "../clock.ts";
import type { NodeView } from "./observations.ts";
import type { NodeStatus } from "./schemas.ts";

/** Everything that a rollout is decided from. `clock` converts the times of the entries. */
export type Rollout = { latest: number; entries: NodeStatus[]; nodes: NodeView[]; clock?: TimeConverter };

export type TrackedNode = NodeView & { entry: NodeStatus; current: number; target: number };

/**
 * The entries that the nodes call for. A replaced node loses its entry now and gets a fresh one next time, since the
 * CRD lets no revision of an entry fall.
 */
export function wantedEntries({ entries, nodes }: Rollout): NodeStatus[] {
  const kept = entries.flatMap((entry) => {
    const node = nodes.find(({ name }) => name === entry.nodeName);
    return node && (entry.nodeUID || node.uid) === node.uid ? [{ ...entry, nodeUID: node.uid }] : [];
  });
  const joined = nodes.filter(({ name }) => !entries.some(({ nodeName }) => nodeName === name));
  return [...kept, ...joined.map(({ name, uid }) => ({ nodeName: name, nodeUID: uid }))];
}

/** Each entry with its node, in the order of the entries. */
export function trackedNodes({ entries, nodes }: Rollout): TrackedNode[] {
  return entries.flatMap((entry) => {
    const node = nodes.find(({ name }) => name === entry.nodeName);
    return node ? [{ ...node, entry, current: entry.currentRevision ?? 0, target: entry.targetRevision ?? 0 }] : [];
  });
}

/** Whether the node has taken the revision and is Ready on it now. */
export function isServing({ current, target, operand }: TrackedNode, revision: number): boolean {
  return current === revision && target === 0 && operand?.ready === true && operand.revision === revision;
}

/** How many tries of its target have failed on a node, which is also the number of the try that is due. */
export function attemptOf({ entry, target }: TrackedNode): number {
  return entry.lastFailedRevision === target ? (entry.lastFailedCount ?? 0) + (entry.lastFallbackCount ?? 0) : 0;
}
