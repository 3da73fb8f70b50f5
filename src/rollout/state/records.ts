import type { KubeObject } from "../../api/object.ts";
import type { ReleaseStateStatus, Retry } from "../../api/release-state.ts";
import { stampOf } from "../../desired/stamp.ts";
import type { Decision } from "../decide/input.ts";
import type { Observation } from "../observation.ts";
import { isJob, type Plan, runsOnce, type Step } from "../plan/plan.ts";
import { isSettled } from "../readiness/verdict.ts";
import { ComparisonResults } from "./comparison-results.ts";
import { Inventory } from "./inventory.ts";
import { JobRecords, type SavedJobs } from "./job-records.ts";
import { ObjectRecords } from "./object-records.ts";
import { PreservedValues } from "./preserved.ts";

/** The records that cannot be recomputed, and so are saved in ReleaseState. */
export type SavedRecords = SavedJobs & Pick<ReleaseStateStatus, "admitted" | "inventory" | "preserved">;

const isKeptInPlace = (step: Step): boolean => !step.manifest.delete && !runsOnce(step);

/** Everything that a rollout remembers from one plan to the next. */
export class Records {
  readonly objects = new ObjectRecords();
  readonly comparisons: ComparisonResults;
  readonly inventory: Inventory;
  readonly jobs: JobRecords;
  readonly preserved: PreservedValues;
  /** ReleaseState was new when this process started, so any exemptions in an earlier one are lost. */
  readonly #startedEmpty: boolean;
  /** The keys of the first plan's objects that may have had such exemptions, until each is done. */
  #unchecked: Set<string> | undefined;

  constructor(saved: SavedRecords & Pick<ReleaseStateStatus, "history">, retries: () => readonly Retry[]) {
    this.#startedEmpty = saved.history === undefined;
    this.comparisons = new ComparisonResults(saved.admitted);
    this.inventory = new Inventory(saved.inventory);
    this.jobs = new JobRecords(saved, retries);
    this.preserved = new PreservedValues(saved.preserved);
  }

  get saved(): SavedRecords {
    const { jobs, comparisons, inventory, preserved } = this;
    return { ...jobs.saved, admitted: comparisons.saved, inventory: inventory.saved, preserved: preserved.saved };
  }

  isFinished(step: Step): boolean {
    if (step.manifest.delete) return this.objects.get(step).deleted === step.digest;
    return runsOnce(step) && this.jobs.isFinished(step);
  }

  mayHaveLostExemptions({ key }: Step): boolean {
    return this.#unchecked?.has(key) === true;
  }

  /** Forgets the objects that are not in the new plan. Jobs are forgotten only when a rollout ends. */
  planChanged(plan: Plan): void {
    const { steps } = plan;
    const keys = new Set(steps.map(({ key }) => key));
    this.#unchecked ??= new Set(this.#startedEmpty ? keys : []);
    this.objects.planChanged(steps);
    this.jobs.skipAlreadyRun(plan);
    this.preserved.retain(keys);
    this.comparisons.retain(keys);
    this.inventory.retain(steps.filter(isKeptInPlace).map(({ key }) => key));
  }

  /** Call it with every state of a step's object, including the last one of a deleted object. */
  observed(plan: Plan, step: Step, live: KubeObject): void {
    this.objects.observed(step, live);
    if (isKeptInPlace(step) && stampOf(live)?.digest) this.inventory.add(step.key);
    if (isJob(step)) this.jobs.observed(plan, step, live);
  }

  decided(step: Step, decision: Decision, { known, live }: Observation, now: number): void {
    const { verdict, finished } = decision;
    this.objects.decided(step, decision, known, now);
    if (verdict.state === "Done") this.#unchecked?.delete(step.key);
    if (isSettled(verdict) || (known && !live)) this.comparisons.skip(step.key);
    if (finished !== undefined) this.jobs.setFinished(step, finished);
  }
}
