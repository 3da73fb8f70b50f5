import type { TrackedNode } from "./node-entries.ts";
import type { Installer } from "./observations.ts";
import { compareTries } from "./pod-marks.ts";

/** Whether an installer has begun something on the node that its mirror pod does not show yet. */
export function isBeingChanged({ installers, operand, current }: TrackedNode): boolean {
  const mayHaveWritten = ({ foreign, gaveUp, revision, phase }: Installer): boolean =>
    !foreign && !gaveUp && (revision > current || (revision === current && phase !== "Failed"));
  return installers.some((each) => mayHaveWritten(each) && (!operand || compareTries(each, operand.origin) > 0));
}

/** Lower is worse. The first two ranks find the node of a rollout whose target was lost with the config resource. */
function rank(node: TrackedNode): [number, number] {
  const { operand, current, entry, installers } = node;
  if (isBeingChanged(node)) return [0, -Math.max(...installers.map(({ revision }) => revision))];
  const unproven = operand && (operand.fallback || !operand.ready) ? operand.origin.revision : 0;
  const tried = Math.max(entry.lastFailedRevision ?? 0, unproven);
  if (tried > current || operand?.fallback) return [1, -tried];
  if (!operand?.revision) return [2, 0];
  if (!operand.ready) return [3, operand.revision];
  return operand.revision === current ? [5, current] : [4, operand.revision];
}

/** The node that needs the latest revision most. Ties go by the order of the entries. */
export function pickNode(nodes: TrackedNode[], latest: number): TrackedNode | undefined {
  return nodes
    .filter(({ current, operand }) => current < latest || operand?.fallback)
    .map((node) => ({ node, rank: rank(node) }))
    .toSorted((a, b) => a.rank[0] - b.rank[0] || a.rank[1] - b.rank[1])[0]?.node;
}
