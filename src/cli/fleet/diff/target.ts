// What `fleet update` would do with a cluster, in the terms of a preview. Pure.
import type { ClusterVersion } from "../../../api/cluster-version.ts";
import { type Goal, imageFor, isGoal } from "../../../fleet/update/goal.ts";
import { type Reading, standingOf } from "../../../fleet/update/standing.ts";
import { chooseTarget } from "../../../updates/client/validate.ts";
import { rejectionText } from "../../update/text.ts";
import { type Blocker, type DiffRow, emptyRow } from "./result.ts";

/** The image to preview and the blockers of its request, or else the whole row, if there is nothing to preview. */
export function targetIn(name: string, reading: Reading, goal: Goal): { image: string; blockers: Blocker[] } | DiffRow {
  // The risks are listed apart, so that they hide no other cause.
  const anyway = { ...goal, allowNotRecommended: true };
  const { phase, detail } = standingOf(reading, anyway, 0);
  if (phase === "Skipped") return { ...emptyRow(name, "Skipped"), warnings: [`It is left alone: ${detail}`] };
  const isBlocked = phase === "Blocked" || phase === "Ineligible" || phase === "Failed";
  const blockers: Blocker[] = isBlocked ? [{ reason: "NotReady", message: detail }] : [];

  const { clusterVersion } = reading;
  const [head] = clusterVersion.status.history ?? [];
  if (head && isGoal(goal, head)) return { image: head.image, blockers };
  const target = targetOf(clusterVersion, anyway);
  if (!target || "rejected" in target) {
    if (isBlocked) return { ...emptyRow(name, "Blocked"), blockers: [{ reason: "NotOffered", message: detail }] };
    return emptyRow(name, "Unknown", [`it does not list ${goal.to} yet: ${detail}`]);
  }
  const strict = targetOf(clusterVersion, goal);
  if (strict && "rejected" in strict) blockers.push({ reason: "NotRecommended", message: rejectionText(strict) });
  return { image: target.image, blockers };
}

function targetOf(cluster: ClusterVersion, goal: Goal): ReturnType<typeof chooseTarget> {
  return chooseTarget(cluster, { ...goal, toImage: imageFor(cluster, goal) });
}
