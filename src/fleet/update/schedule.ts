// Which clusters to ask next, and when to halt. Pure.
import { groupBy } from "../../api/group-by.ts";
import { matchesPattern } from "../clusters.ts";
import { isHeld, type Phase, type Standing } from "./standing.ts";

/** `wave` counts from 0. `id` is the same for two contexts of one cluster. `isUpdating` outlasts an outage or a timeout. */
export type Member = { name: string; wave: number; id?: string; standing: Standing; isUpdating: boolean };

/** A percentage is of the clusters in the waves so far, so that a large fleet does not excuse its first wave. */
export type Tolerance = { count: number } | { percent: number };
export type Rules = { maxConcurrent: number; maxFailures: Tolerance };

export type Decision<M> = {
  /** The first wave that has not passed, or `Infinity` once all have. */
  wave: number;
  failures: M[];
  isHalted: boolean;
  ask: M[];
  /** The held clusters, if nothing can happen until one of them goes on. */
  awaited: M[];
};

const settled: Phase[] = ["Completed", "Skipped", "Failed", "Ineligible"];

/** The wave of each name, or -1 for none. A wave is one pattern, or several with commas between them. */
export function assignWaves(names: string[], waves: string[]): number[] {
  const patterns = waves.map((wave) => wave.split(",").map((pattern) => pattern.trim()));
  // A misspelt canary would otherwise be updated with the rest.
  const unmatched = patterns.flat().find((pattern) => !names.some((name) => matchesPattern(name, pattern)));
  if (unmatched !== undefined)
    throw new Error(`--wave "${unmatched}" matches no cluster; it must match a whole name, such as "${names[0]}"`);
  const assigned = names.map((name) => patterns.findIndex((wave) => wave.some((one) => matchesPattern(name, one))));
  const empty = waves.find((_, index) => !assigned.includes(index));
  if (empty !== undefined) throw new Error(`--wave "${empty}" matches only clusters of earlier waves`);
  return assigned;
}

/** The contexts of each cluster. The first, which is in the earliest wave, stands for it. */
export function byCluster<M extends Member>(members: M[]): [M, ...M[]][] {
  return groupBy(
    members.toSorted((a, b) => a.wave - b.wave),
    (member) => member.id ?? member,
  );
}

export function decide<M extends Member>(members: M[], { maxConcurrent, maxFailures }: Rules): Decision<M> {
  const clusters = byCluster(members).map(([first]) => first);
  const is = ({ standing }: M, ...phases: Phase[]): boolean => phases.includes(standing.phase);
  for (const [{ wave }] of groupBy(clusters, (one) => one.wave)) {
    const reached = clusters.filter((one) => one.wave <= wave);
    const allowed = "count" in maxFailures ? maxFailures.count : (maxFailures.percent * reached.length) / 100;
    const failedSoFar = reached.filter((one) => is(one, "Failed", "Ineligible"));
    if (failedSoFar.length <= allowed && reached.every((one) => is(one, ...settled))) continue;

    // A later wave may have been opened by an earlier run, or before a cluster of this one turned bad.
    const later = clusters.filter((one) => one.wave > wave);
    const failures = [...failedSoFar, ...later.filter((one) => is(one, "Failed"))];
    if (failures.length > allowed) return { wave, failures, isHalted: true, ask: [], awaited: [] };
    // A cluster that cannot be read may be updating.
    const active = [
      ...reached.filter((one) => is(one, "Updating", "Unreachable")),
      ...later.filter((one) => one.isUpdating && !is(one, "Failed")),
    ];
    const concerned = [...new Set([...reached, ...active])];
    const doubts = concerned.filter(({ standing }) => standing.inDoubt);
    const free = failures.length + doubts.length > allowed ? 0 : Math.max(0, maxConcurrent - active.length);
    const ask = reached.filter((one) => is(one, "Ready")).slice(0, free);
    const unfinished = concerned.filter((one) => !is(one, "Ready", ...settled));
    const isIdle = ask.length === 0 && unfinished.every(({ standing }) => isHeld(standing));
    return { wave, failures, isHalted: false, ask, awaited: isIdle ? unfinished : [] };
  }
  const failures = clusters.filter((one) => is(one, "Failed", "Ineligible"));
  return { wave: Infinity, failures, isHalted: false, ask: [], awaited: [] };
}
