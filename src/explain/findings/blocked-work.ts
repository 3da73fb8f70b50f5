import type { ClusterFacts, VerdictGroup } from "../state.ts";
import { counted, listed } from "../text.ts";

/** The work that waits for these verdicts: a finding's `behind`. */
export function blockedWork({ report, queued, isRollingOut, version }: ClusterFacts, group: VerdictGroup): string[] {
  const blocking = group.find(({ holds }) => holds !== "Nothing");
  const completion = [`the completion of ${version ?? "the release"}`];
  if (!isRollingOut) return [];
  // A step that lacks its kind or namespace may block no other step, but it still blocks completion. So does any in a rollback.
  if (!blocking) return report?.reversed || group.some(({ need, failsAt }) => need && failsAt) ? completion : [];
  const levels = report?.levels ?? [];
  const index = levels.findIndex(({ runLevel, done, total }) => runLevel === blocking.runLevel && done < total);
  const own = levels[index]?.components?.find(({ name }) => name === blocking.component);
  const rest = blocking.holds === "Component" && own ? own.total - own.done - group.length : 0;
  const later = levels.slice(index + 1).filter(({ startedAt }) => !startedAt);
  const objects = later.reduce((sum, { done, total }) => sum + total - done, 0);
  const names = [...new Set(later.flatMap(({ runLevel }) => runLevel ?? []))];
  const blocked = [
    rest > 0 && `${counted(rest, "more object")} of ${blocking.component}`,
    objects > 0 &&
      `${counted(objects, "object")} at run level${names.length === 1 ? "" : "s"} ${listed(names, 12) || "-"}`,
    queued.length > 0 && `${counted(queued.length, "operator")} yet to update: ${listed(queued)}`,
  ].flatMap((text) => text || []);
  return blocked.length > 0 ? blocked : completion;
}
