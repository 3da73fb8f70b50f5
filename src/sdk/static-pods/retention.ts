import { type Rollout, trackedNodes, wantedEntries } from "./node-entries.ts";

/** 0 or unset means five, and -1 no limit. */
export type Limits = { succeededRevisionLimit?: number; failedRevisionLimit?: number };

const defaultLimit = 5;

/** The revisions up to the latest that must stay, in rising order; `undefined` when nothing may be pruned. */
export function keptRevisions(rollout: Rollout, limits: Limits): number[] | undefined {
  const { latest, entries } = rollout;
  const nodes = trackedNodes(rollout);
  const succeeded = limits.succeededRevisionLimit || defaultLimit;
  const failed = limits.failedRevisionLimit || defaultLimit;
  const behind = nodes.some(({ current }) => current < latest);
  // Until a node's entry has a revision, any revision might be its last known good one.
  const unknown =
    wantedEntries(rollout).some(({ currentRevision }) => !currentRevision) || entries.length !== nodes.length;
  if (nodes.length === 0 || unknown || succeeded < 0 || (failed < 0 && behind)) return undefined;

  const kept = new Set<number>();
  const keep = (count: number, top = 0): void => {
    for (let revision = top; revision > Math.max(0, top - count); revision--) kept.add(revision);
  };
  const either = Math.max(succeeded, failed);
  keep(behind ? either : 1, latest);
  for (const { current, target, entry, operand, installers } of nodes) {
    keep(succeeded, current);
    keep(either, target);
    keep(failed, entry.lastFailedRevision);
    keep(1, operand?.revision);
    // A revision that a kubelet has been handed can start before its mirror pod says so.
    const handed = installers.filter(
      ({ phase, revision }) => phase !== "Failed" && revision > (operand?.revision ?? 0),
    );
    keep(1, Math.max(0, ...handed.filter(({ phase }) => phase === "Succeeded").map(({ revision }) => revision)));
    for (const { phase, revision } of handed) if (phase !== "Succeeded") keep(1, revision);
  }
  return [...kept].filter((revision) => revision <= latest).toSorted((a, b) => a - b);
}
