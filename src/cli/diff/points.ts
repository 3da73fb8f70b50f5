// The points of no return that an update would pass.
import type { Release } from "../../release/format/release.ts";
import { isPointOfNoReturn, pointId, pointsIn } from "../../release/format/point-of-no-return.ts";
import type { Plan } from "../../rollout/plan/plan.ts";
import { historyOf } from "../../updates/cluster-state.ts";
import { isCompleted, isSameRelease } from "../../updates/history.ts";
import type { Context } from "../context.ts";
import { readFromStore } from "./releases.ts";

/** An update can be paused before `runLevel`, if the manifest has one. */
export type UpcomingPoint = { object: string; reason: string; runLevel?: string };

/** In the order of the plan. Those that the last completed release has too would not forbid a rollback to it. */
export async function upcomingPoints(context: Context, release: Release, plan: Plan): Promise<UpcomingPoint[]> {
  const completed = historyOf(context.cluster).find(isCompleted);
  const marked = [...new Set(plan.steps.map(({ manifest }) => manifest).filter(isPointOfNoReturn))];
  if (marked.length === 0 || !completed || isSameRelease(completed, release) || plan.policy.isRollback) return [];
  const earlier = await readFromStore(context, completed).catch(() => undefined);
  const known = new Set(pointsIn(earlier?.manifests ?? []).map(({ id }) => id));
  const points = pointsIn(release.manifests).filter(({ id }) => !known.has(id));
  return marked.flatMap((manifest) => {
    const point = points.find(({ id }) => id === pointId(manifest));
    return point ? [{ object: point.object, reason: point.reason, runLevel: manifest.runLevel }] : [];
  });
}

export function pointText({ object, reason, runLevel }: UpcomingPoint): string {
  const pause = runLevel && `\nTo stop before it: keelson pause --before-run-level ${runLevel} --reason TEXT`;
  return `${object}: ${reason}${pause ?? ""}`;
}
