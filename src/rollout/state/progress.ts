import { timestamp } from "../../api/conditions.ts";
import { indexBy } from "../../api/group-by.ts";
import { stateLetters } from "../../api/object-list.ts";
import { objectKey } from "../../api/object.ts";
import type { LevelReport, ReportedVerdict, RolloutReport } from "../../api/rollout-report.ts";
import { isWorkload } from "../../api/readiness.ts";
import { isSuspended } from "../../api/suspensions.ts";
import { truncate } from "../../api/text.ts";
import { fromWallTime, toWallTime } from "../../kube/clock.ts";
import { withhold } from "../../release/values/withhold.ts";
import { hookLabel, type Plan, type Step, stepId } from "../plan/plan.ts";
import type { Decision } from "../decide/input.ts";
import { resourceReasons } from "../readiness/conditions.ts";
import { isSettled, type Verdict } from "../readiness/verdict.ts";

/** `recheckAt` is the monotonic time at which the report will change even if no verdict does. */
export type ProgressReport = Pick<RolloutReport, "done" | "total" | "reached" | "levels" | "verdicts"> & {
  recheckAt?: number;
  /** One of `stateLetters` for each step. */
  states?: string;
};

type Count = { done: number; total: number; settled: number };
type Level = LevelReport & Count & { firstStage: number; lastStage: number; byComponent: Map<string, Count> };
type Problem = { step: Step; verdict: Verdict };

/** A shorter wait is not reported, since most end before anyone could read about them. */
const minReportedWaitMs = 1_000;
/** In any install, hundreds of objects wait for a CRD or a namespace that is about to be created. */
const routineWaitMs = 10_000;
/** Between updates, controllers reconcile their objects again and again. */
const routineReconcileMs = 60_000;
const maxComponents = 60;
const maxWorkloads = 5;
const maxVersions = 20;

const componentOf = ({ manifest }: Step): string => manifest.component ?? "";
/** A level can pass in less than a second. */
const preciseTime = (milliseconds: number): string => new Date(toWallTime(milliseconds)).toISOString();
const shownTime = (milliseconds: number): string => timestamp(toWallTime(milliseconds));

/** Counts the verdicts of one plan as they change, and times those that wait or fail. `now` is monotonic. */
export class Progress {
  /** The latest of each step, including the waits that are too young for a report. */
  readonly verdicts = new Map<Step, Verdict>();
  /** The steps whose latest verdict is `Working`. */
  readonly working = new Set<Step>();
  readonly #plan: Plan;
  /** By component. */
  readonly #workloads: Map<string, Step[]>;
  readonly #levels: Level[] = [];
  /** The levels whose counts have changed since `advance` last reached them. */
  readonly #changed = new Set<Level>();
  readonly #settled = new Set<Step>();
  readonly #unobserved: Set<Step>;
  readonly #problems = new Map<string, Problem>();
  /** By step ID, when the step began to wait or fail. */
  readonly #clocks = new Map<string, number>();
  /** By the index of the step, the state to report unless it has a reported verdict. */
  readonly #states: ("Done" | "Queued" | "Working")[] = [];
  /** The IDs of the steps whose clock counts the time of a suspension. */
  readonly #suspended = new Set<string>();
  #reached: number;

  /** `saved` is the last report on the same release in the same mode. */
  constructor(plan: Plan, saved: Pick<ProgressReport, "reached" | "levels" | "verdicts"> | undefined) {
    this.#plan = plan;
    this.#unobserved = new Set(plan.steps);
    const workloads = plan.steps.filter(({ manifest }) => isWorkload(manifest.ref) && !manifest.delete);
    this.#workloads = indexBy(workloads, componentOf);
    for (const step of plan.steps) {
      const { chain, manifest } = step;
      const level = (this.#levels[chain.level] ??= {
        runLevel: manifest.runLevel,
        done: 0,
        total: 0,
        settled: 0,
        firstStage: chain.stage,
        lastStage: chain.stage,
        byComponent: new Map<string, Count>(),
      });
      const count = level.byComponent.get(componentOf(step)) ?? { done: 0, total: 0, settled: 0 };
      if (level.byComponent.size < maxComponents) level.byComponent.set(componentOf(step), count);
      count.total++;
      level.total++;
      level.lastStage = chain.stage;
    }
    // Overrides and capabilities change the plan, and with it the meaning of a stage's number.
    const samePlan =
      saved?.levels.length === this.#levels.length &&
      saved.levels.every(({ total }, index) => total === this.#levels[index]?.total);
    for (const [index, level] of samePlan ? this.#levels.entries() : []) {
      Object.assign(level, saved?.levels[index]);
      for (const [name, count] of level.byComponent)
        count.done = level.components?.find((one) => one.name === name)?.done ?? 0;
    }
    this.#reached = samePlan ? saved.reached : -1;
    for (const verdict of saved?.verdicts ?? []) {
      const id = stepId(objectKey(verdict.object), verdict.hook);
      this.#clocks.set(id, fromWallTime(Date.parse(verdict.since)));
      if (isSuspended(verdict)) this.#suspended.add(id);
    }
  }

  /** The furthest stage that has ever been open. */
  get reached(): number {
    return this.#reached;
  }

  get isComplete(): boolean {
    return this.#settled.size === this.#plan.steps.length;
  }

  /** Whether every step has been observed, so that a report says no less than the one from before a restart. */
  get isObserved(): boolean {
    return this.#unobserved.size === 0;
  }

  isSettled(step: Step): boolean {
    return this.#settled.has(step);
  }

  hasClock({ id }: Step): boolean {
    return this.#clocks.has(id);
  }

  record(step: Step, { verdict, action }: Decision, now: number): void {
    const { id, chain } = step;
    this.verdicts.set(step, verdict);
    if (verdict.state === "Working") this.working.add(step);
    else this.working.delete(step);
    // A step stays done through a repair, so that one which ends at once changes no report.
    if (verdict.state === "Done" || verdict.state === "Queued") this.#states[step.index] = verdict.state;
    else if (this.#states[step.index] !== "Done") this.#states[step.index] = "Working";
    // The time of a suspension must not use up the grace period of the wait that follows it.
    const isJudged = verdict.state !== "Working" || (action && action.type !== "Compare");
    if (isSuspended(verdict)) this.#suspended.add(id);
    else if (isJudged && this.#suspended.delete(id)) for (const map of [this.#clocks, this.#problems]) map.delete(id);
    const waited = Math.round(now - (this.#clocks.get(id) ?? now));
    if (verdict.state !== "Working" || (action && !this.#clocks.has(id))) this.#unobserved.delete(step);
    if (verdict.state === "Waiting" || verdict.state === "Failed") {
      this.#problems.set(id, { step, verdict });
      if (!this.#clocks.has(id)) this.#clocks.set(id, now);
    } else if (verdict.state !== "Working") {
      this.#problems.delete(id);
      if (verdict.state === "Done" || this.isObserved) this.#clocks.delete(id);
    }
    const level = this.#levels[chain.level];
    if (!level || isSettled(verdict) === this.#settled.has(step)) return;
    for (const count of [level, level.byComponent.get(componentOf(step))])
      if (count) count.settled += isSettled(verdict) ? 1 : -1;
    this.#changed.add(level);
    if (!isSettled(verdict)) return void this.#settled.delete(step);
    this.#settled.add(step);
    if (!level.startedAt || level.finishedAt) return;
    level.last = id;
    if (waited > (level.longestWait?.milliseconds ?? 0)) level.longestWait = { object: id, milliseconds: waited };
  }

  /** Call it when no step is left to decide. */
  advance(openStage: number, now: number): void {
    this.#reached = Math.max(this.#reached, openStage);
    for (const level of this.#levels) {
      if (level.firstStage > this.#reached) return;
      level.startedAt ??= preciseTime(now);
      // A repair does not reduce progress.
      for (const count of this.#changed.delete(level) ? [level, ...level.byComponent.values()] : [])
        count.done = Math.max(count.done, count.settled);
      const passed = this.#plan.policy.byLevel && level.lastStage < this.#reached;
      if (passed || level.done === level.total) level.finishedAt ??= preciseTime(now);
    }
  }

  report(now: number): ProgressReport {
    const problems = [...this.#problems.values()]
      .toSorted((a, b) => a.step.index - b.step.index)
      .map((item) => ({ ...item, since: this.#clocks.get(item.step.id) ?? now }));
    const shown = problems.filter((item) => now - item.since >= quietMs(this.#plan, item));
    const atRest = !this.#plan.policy.inProgress;
    const levels = this.#levels.map((level, index): LevelReport => {
      const { runLevel, done, total, startedAt, finishedAt, last, longestWait } = level;
      const undone = shown.filter(({ step }) => step.chain.level === index).map(({ step }) => componentOf(step));
      const components = [...level.byComponent].map(([name, count]) => ({
        name,
        done: atRest ? count.total - undone.filter((other) => other === name).length : count.done,
        total: count.total,
      }));
      if (atRest) return { runLevel, total, done: total - undone.length, components };
      return { runLevel, done, total, startedAt, finishedAt, last, longestWait, components };
    });
    return {
      done: levels.reduce((sum, { done }) => sum + done, 0),
      total: this.#plan.steps.length,
      reached: atRest ? this.#plan.stages.length : this.#reached,
      levels,
      verdicts: shown.map(({ step, verdict, since }) =>
        reported(this.#plan, step, verdict, since, this.#workloads.get(componentOf(step))),
      ),
      recheckAt: shown.length < problems.length ? now + minReportedWaitMs : undefined,
      states: this.#letters(shown),
    };
  }

  /** At rest a step counts as done, as it does in `levels`, unless it has a reported verdict or is queued behind one. */
  #letters(shown: Problem[]): string {
    const { steps, policy } = this.#plan;
    const isHeld = shown.some(({ verdict }) => verdict.holds !== "Nothing");
    const states: Verdict["state"][] = steps.map(({ index }) => {
      const state = this.#states[index] ?? "Queued";
      return policy.inProgress || (isHeld && state === "Queued") ? state : "Done";
    });
    for (const { step, verdict } of shown) states[step.index] = verdict.state;
    return states.map((state) => stateLetters[state]).join("");
  }
}

/** How long a problem lasts before it is reported. */
function quietMs({ policy }: Plan, { step, verdict }: Problem): number {
  if (verdict.state === "Failed" || isSuspended(verdict)) return 0;
  if (!policy.inProgress && verdict.reason === resourceReasons.reconciling) return routineReconcileMs;
  const awaitsProvider = step.gate.awaitedKinds !== undefined || verdict.needProvider !== undefined;
  return policy.inProgress && awaitsProvider ? routineWaitMs : minReportedWaitMs;
}

/** `workloads` are those of the step's component. */
function reported(plan: Plan, step: Step, verdict: Verdict, since: number, workloads: Step[] = []): ReportedVerdict {
  const { ref, file, runLevel, component } = step.manifest;
  const { state, reason, message, holds, need, needProblem, needProvider, awaitedVersions, graceMs, retryAt } = verdict;
  return {
    object: ref,
    file,
    runLevel,
    component,
    state: state === "Failed" ? "Failed" : "Waiting",
    reason,
    message: truncate(withhold(message, [...(step.manifest.secret?.texts ?? []), ...plan.secretValues]), 1500),
    since: shownTime(since),
    failsAt: graceMs === undefined ? undefined : shownTime(since + graceMs),
    retryAt: retryAt === undefined ? undefined : shownTime(retryAt),
    hook: step.hook && hookLabel(step.hook),
    remedy: verdict.remedy,
    drift: verdict.drift,
    need,
    needProblem,
    needProvider,
    awaitedVersions: awaitedVersions?.slice(0, maxVersions),
    workloads:
      step.gate.isComponentStatus && component
        ? workloads.slice(0, maxWorkloads).map(({ manifest }) => manifest.ref)
        : undefined,
    holds,
  };
}
