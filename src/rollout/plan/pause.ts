import type { Settings } from "../../desired/settings.ts";
import type { Plan } from "./plan.ts";

/**
 * The stage that a pause keeps closed: the first unreached one at the requested run level or, if the release has no such
 * level, at the next one on the way. If there is none, it is the next stage, because a pause must never be missed.
 */
export function pausedStage({ policy, stages }: Plan, pause: Settings["pause"], reached: number): number {
  if (!pause || !policy.pausable) return Infinity;
  // Levels are not sorted: a release's own folder, with high ones, comes before the rest.
  const levels = stages.map((chains) => Number(chains[0]?.steps[0]?.manifest.runLevel));
  const wanted = Number(pause.beforeRunLevel || NaN);
  const nearest = policy.isRollback
    ? Math.max(...levels.filter((level) => level <= wanted))
    : Math.min(...levels.filter((level) => level >= wanted));
  const stage = levels.indexOf(nearest, reached + 1);
  return stage >= 0 ? stage : reached + 1;
}
