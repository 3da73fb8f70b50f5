import type { Facts, VerdictGroup } from "./facts.ts";
import { counted, listed } from "./wording.ts";

/** What cannot go on until these verdicts are settled. */
export function behindOf({ report, queued, mode, version }: Facts, group: VerdictGroup): string[] {
  const holding = group.find(({ holds }) => holds !== "Nothing");
  const completion = [`the completion of ${version ?? "the release"}`];
  if (mode === "Reconciling") return [];
  // A step that is set aside holds no other back, but the rollout cannot end without it.
  if (!holding) return group.some(({ need, failsAt }) => need && failsAt) ? completion : [];
  const levels = report?.levels ?? [];
  const index = levels.findIndex(({ runLevel, done, total }) => runLevel === holding.runLevel && done < total);
  const own = levels[index]?.components?.find(({ name }) => name === holding.component);
  const rest = holding.holds === "Component" && own ? own.total - own.done - group.length : 0;
  const later = levels.slice(index + 1).filter(({ startedAt }) => !startedAt);
  const objects = later.reduce((sum, { done, total }) => sum + total - done, 0);
  const names = [...new Set(later.flatMap(({ runLevel }) => runLevel ?? []))];
  const behind = [
    rest > 0 && `${counted(rest, "more object")} of ${holding.component}`,
    objects > 0 &&
      `${counted(objects, "object")} at run level${names.length === 1 ? "" : "s"} ${listed(names, 12) || "-"}`,
    queued.length > 0 && `${counted(queued.length, "operator")} yet to update: ${listed(queued)}`,
  ].flatMap((text) => text || []);
  return behind.length > 0 ? behind : completion;
}
