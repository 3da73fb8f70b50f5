import { randomUUID } from "node:crypto";
import { kinds } from "../../api/kinds.ts";
import type { KubeObject } from "../../api/object.ts";
import type { ReleaseStateStatus, Retry, StartedJob } from "../../api/release-state.ts";
import { truncate } from "../../api/text.ts";
import { stampOf } from "../../desired/stamp.ts";
import { withhold } from "../../release/values/withhold.ts";
import { isJob, type Plan, type Step, stepId } from "../plan/plan.ts";
import { attemptOf, outcomeOf, wasStartedByKeelson } from "../jobs/marks.ts";

export type SavedJobs = Pick<ReleaseStateStatus, "finishedJobs" | "startedJobs">;

/** A deletion that was carried out is saved among the finished Jobs and hooks, under this ID. */
const deletionId = (key: string): string => stepId(key, "deleted");

/** Begins the ID of an attempt that was recorded at a takeover. */
const inheritedPrefix = "takeover-";

/** Which Jobs and hooks have been started, and how they ended. The cluster cannot show this, since they get cleaned up. */
export class JobRecords {
  /** The attempts that an administrator has asked to retry or skip. */
  readonly #retries: () => readonly Retry[];
  readonly #finished: Map<string, string>;
  readonly #started: Map<string, StartedJob>;

  constructor({ finishedJobs = [], startedJobs = [] }: SavedJobs, retries: () => readonly Retry[]) {
    this.#retries = retries;
    this.#finished = new Map(finishedJobs.map(({ job, digest }) => [job, digest]));
    this.#started = new Map(startedJobs.map((record) => [record.job, record]));
  }

  get saved(): Required<SavedJobs> {
    return {
      finishedJobs: [...this.#finished].map(([job, digest]) => ({ job, digest })),
      startedJobs: [...this.#started.values()],
    };
  }

  get hasPods(): boolean {
    return [...this.#finished.keys(), ...this.#started.keys()].some((id) => id.startsWith(`${kinds.pod.kind} `));
  }

  isFinished({ id, finishedDigest }: Step): boolean {
    return this.#finished.get(id) === finishedDigest;
  }

  setFinished({ id, finishedDigest }: Step, finished: boolean): void {
    if (!finished) return void this.#finished.delete(id);
    this.#finished.set(id, finishedDigest);
    this.#started.delete(id);
  }

  wasDeleted(key: string): boolean {
    return this.#finished.has(deletionId(key));
  }

  setDeleted({ key, digest }: Step, deleted: boolean): void {
    if (deleted) this.#finished.set(deletionId(key), digest);
    else this.#finished.delete(deletionId(key));
  }

  /** Undefined if a new attempt is due: the content has changed, a retry was requested, or it failed in another rollout. */
  currentAttempt(plan: Plan, step: Step): StartedJob | undefined {
    const record = this.#started.get(step.id);
    if (record?.digest !== step.runDigest || this.#retryOf(record)) return undefined;
    return record.state === "Failed" && record.rollout !== plan.rolloutId ? undefined : record;
  }

  isSkipped(step: Step): boolean {
    const record = this.#started.get(step.id);
    return record?.digest === step.runDigest && this.#retryOf(record)?.skip === true;
  }

  /** Whether `live` may be deleted to make way for a new attempt: it is a hook, or an earlier attempt of the step. */
  isReplaceable(step: Step, live: KubeObject): boolean {
    const record = this.#started.get(step.id);
    if (step.hook || !record || this.isInherited(step)) return step.hook !== undefined;
    if (record.attempt === attemptOf(live)) return record.state === "Failed" || this.#retryOf(record) !== undefined;
    return record.digest === step.runDigest && wasStartedByKeelson(live);
  }

  /** The attempts whose outcome the plan still needs. */
  awaitedIn(plan: Plan): Set<string> {
    const records = plan.steps.filter(isJob).flatMap((step) => this.currentAttempt(plan, step) ?? []);
    return new Set(records.filter(({ state }) => state !== "Failed").map(({ attempt }) => attempt));
  }

  /** Returns the current attempt, after recording a new one if there is none. */
  begin(plan: Plan, step: Step): StartedJob {
    return this.currentAttempt(plan, step) ?? this.#add(plan, step, randomUUID(), "Starting");
  }

  /** So that no later plan runs them: not the one at rest, nor that of an older Keelson that the rollback brings back. */
  skipAlreadyRun(plan: Plan): void {
    for (const step of plan.alreadyRun) if (!this.currentAttempt(plan, step)) this.setFinished(step, true);
  }

  /** Records the Jobs that the previous operator may have run. A later process could not tell them from new ones. */
  inherit(plan: Plan): void {
    for (const step of plan.steps.filter(isJob))
      if (!step.hook && !this.isFinished(step) && this.#started.get(step.id)?.digest !== step.runDigest)
        this.#add(plan, step, `${inheritedPrefix}${randomUUID()}`, "Starting");
  }

  /** Whether the step's Job has been neither seen nor started since `inherit`. */
  isInherited({ id, runDigest }: Step): boolean {
    const record = this.#started.get(id);
    return record?.digest === runDigest && record.state === "Starting" && record.attempt.startsWith(inheritedPrefix);
  }

  setRunning(step: Step): void {
    const record = this.#started.get(step.id);
    if (record?.state === "Starting") this.#started.set(step.id, { ...record, state: "Running" });
  }

  /** Records a state of the step's Job. It may be the last, since a Job can be cleaned up as soon as it ends. */
  observed(plan: Plan, step: Step, live: KubeObject): void {
    if (this.isFinished(step)) return;
    const record = this.#started.get(step.id);
    const isRecorded = record?.digest === step.runDigest && record.attempt === attemptOf(live);
    if (isRecorded ? record.state === "Failed" : !this.#isAdoptable(plan, step, live)) return;
    const current = isRecorded ? record : this.#add(plan, step, attemptOf(live), "Running");
    const { done, failure } = outcomeOf(live);
    if (done) return this.setFinished(step, true);
    if (!failure && !live.metadata.deletionTimestamp) return;
    const message = truncate(
      withhold(failure?.message ?? "was deleted before it had finished", step.manifest.secret?.texts),
      500,
    );
    this.#started.set(step.id, { ...current, state: "Failed", rollout: plan.rolloutId, message });
  }

  /** Forgets the objects that have left the release. */
  retain(keys: ReadonlySet<string>): void {
    for (const records of [this.#finished, this.#started])
      for (const id of records.keys()) if (!keys.has(id.replace(/ \([a-z -]+\)$/, ""))) records.delete(id);
  }

  /** A Job that holds the step's content counts as its attempt, unless the step has another. */
  #isAdoptable(plan: Plan, step: Step, live: KubeObject): boolean {
    const { hook, digest, manifest } = step;
    if (hook || !(manifest.createOnly || stampOf(live)?.digest === digest)) return false;
    if (this.#started.get(step.id)?.digest !== step.runDigest || this.isInherited(step)) return true;
    return !wasStartedByKeelson(live) && (this.currentAttempt(plan, step)?.state ?? "Starting") === "Starting";
  }

  #retryOf({ attempt }: StartedJob): Retry | undefined {
    return this.#retries().find((retry) => retry.attempt === attempt);
  }

  #add({ rolloutId }: Plan, step: Step, attempt: string, state: StartedJob["state"]): StartedJob {
    const { id, manifest, runDigest } = step;
    const record = { job: id, object: manifest.ref, digest: runDigest, rollout: rolloutId, attempt, state };
    this.#started.set(id, record);
    return record;
  }
}
