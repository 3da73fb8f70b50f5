import type { KubeObject, ObjectRef } from "../api/object.ts";
import type { ReleaseStateStatus, Suspension } from "../api/release-state.ts";
import type { DriftRecord, RolloutReport } from "../api/rollout-report.ts";
import { messageOf } from "../api/text.ts";
import { noSettings, type Settings } from "../desired/settings.ts";
import { changesBetween, completedOf, type DesiredState } from "../desired/state.ts";
import { isOutage, sleep } from "../kube/backoff.ts";
import { monotonicNow } from "../kube/clock.ts";
import type { CrdWatch } from "../kube/crd-watch.ts";
import { FailureLog } from "../kube/failure-log.ts";
import { maxQuietFailures, type QueueFailure, WorkQueue } from "../kube/queue.ts";
import { crdName } from "../kube/resources.ts";
import { withhold } from "../release/values/withhold.ts";
import type { ActionContext } from "./apply/context.ts";
import { finishRepair, runAction } from "./apply/executor.ts";
import { Barriers } from "./background/barriers.ts";
import { BundleRecorder } from "./background/bundle-recorder.ts";
import { FinalizerRemover } from "./background/finalizer-remover.ts";
import { LateWrites } from "./background/late-writes.ts";
import { StuckPods } from "./background/stuck-pods.ts";
import type { BackgroundTask } from "./background/task.ts";
import type { Action } from "./decide/input.ts";
import { DriftDetector } from "./drift-detector.ts";
import { Observer } from "./observer.ts";
import { kindKey, type Plan, planFor, type Step } from "./plan/plan.ts";
import { prioritiesOf } from "./plan/priority.ts";
import { Pruner } from "./prune/pruner.ts";
import type { ReadEarlier } from "./prune/recover.ts";
import type { SavedWritten } from "./prune/store.ts";
import type { Verdict } from "./readiness/verdict.ts";
import { type RolloutSnapshot, snapshotOf } from "./snapshot.ts";
import { PlanState } from "./state/plan-state.ts";
import { Records, type SavedRecords } from "./state/records.ts";
import { SuspensionGuard } from "./suspension-guard.ts";

/** Counts what a rollout does, for metrics. */
export type Meter = { repaired(record: DriftRecord): void; writeFailed(): void };

export type RolloutOptions = Omit<
  ActionContext,
  "observer" | "detector" | "records" | "settings" | "suspensions" | "mayAdvance"
> & {
  crds: CrdWatch;
  saved: ReleaseStateStatus;
  readEarlier: ReadEarlier;
  /** What may be written now. Call `resume` when it may have become more. */
  mayWrite: () => "Everything" | "Repairs" | "Nothing";
  /** Resolves when the watches have been found to work. */
  confirmWatches: () => Promise<void>;
  /** The snapshot may have changed. `isMilestone` if the plan has completed, or a plan at rest has been observed. */
  onChange: (isMilestone: boolean) => void;
  meter?: Meter;
};

/** More workers only make each write slower, and with it the longest chain. */
const concurrency = 8;
const repairPriority = 1_000_000;
/** If more objects than this are failing, each is reported at once, because its retries are far apart. */
const maxQuietKeys = 30;
/** How long a write waits for the exemptions that it added to come back as settings. */
const exemptionTimeoutMs = 1_000;

const isRepair = (action: Action): boolean =>
  action.type === "Compare" || (action.type === "Write" && action.repair !== undefined);

/** Keeps the cluster at a plan. An event marks steps dirty, each dirty step is decided again, and workers run the actions. */
export class Rollout {
  readonly #options: RolloutOptions;
  readonly #records: Records;
  readonly #observer: Observer;
  readonly #context: ActionContext;
  readonly #barriers: Barriers;
  readonly #lateWrites: LateWrites;
  readonly #pruner: Pruner;
  readonly #tasks: BackgroundTask[];
  readonly #queue: WorkQueue;
  readonly #failureLog: FailureLog;
  readonly #unsubscribe: () => void;
  readonly #dirty = new Set<Step>();
  /** The IDs of steps that are running or waiting for a retry. Only an event about the step queues it again. */
  readonly #inFlight = new Set<string>();
  /** Steps whose action `mayWrite` has not allowed. */
  readonly #postponed = new Map<Step, Action>();
  #desired: DesiredState | undefined;
  /** Replaced only when its value changes, because the drift detector caches by its identity. */
  #settings = noSettings;
  #settingsChanged = new AbortController();
  #state: PlanState | undefined;
  /** By the index of the step. */
  #priorities: number[] = [];

  constructor(options: RolloutOptions) {
    const { client, crds, log, meter } = options;
    const settings = (): Settings => this.#settings;
    this.#options = options;
    this.#records = new Records(options.saved, () => this.#settings.retries);
    this.#observer = new Observer(client, crds, log, (topic, object) => this.#onEvent(topic, object));
    const context: ActionContext = {
      ...options,
      settings,
      suspensions: new SuspensionGuard(() => options.onChange(true)),
      observer: this.#observer,
      detector: new DriftDetector(client.discovery, crds, settings, this.#records.comparisons),
      records: this.#records,
      mayAdvance: () => options.mayWrite() === "Everything",
      exempt: (ref, fields) => this.#exempt(ref, fields),
      onRepair: (repair) => {
        options.onRepair(repair);
        meter?.repaired(repair);
      },
    };
    this.#context = context;
    this.#barriers = new Barriers({ ...options, ...context, onOpened: (steps) => this.#markDirty(steps) });
    this.#lateWrites = new LateWrites(context);
    this.#pruner = new Pruner({
      ...options,
      ...context,
      areStepsDone: () => this.#state?.progress.isComplete === true,
      confirmSteps: () => options.confirmWatches().then(() => this.listAgain()),
    });
    const bundles = new BundleRecorder(context, () => options.onChange(false));
    this.#tasks = [new FinalizerRemover(context), bundles, this.#lateWrites, new StuckPods(context)];
    this.#failureLog = new FailureLog(log, "write failed; retrying", "more writes have failed; retrying");
    this.#queue = new WorkQueue({
      concurrency,
      budget: client.budget,
      run: (id) => this.#work(id),
      priority: (id) => this.#priority(id),
      onFailure: (id, failure) => this.#onFailure(id, failure),
    });
    this.#unsubscribe = crds.subscribe({ onSpecChange: (name) => this.#onDefinitionChanged(name) });
  }

  get queue(): Pick<WorkQueue, "depth" | "running"> {
    return this.#queue;
  }

  /** What must be saved in ReleaseState, because it cannot be recomputed. */
  get saved(): SavedRecords & SavedWritten {
    return { ...this.#records.saved, ...this.#pruner.store.saved };
  }

  /** The part of `saved` that is cheap enough to read on every change. */
  get savedJobs(): Pick<SavedRecords, "finishedJobs" | "startedJobs"> {
    return this.#records.jobs.saved;
  }

  get suspensions(): Pick<SuspensionGuard, "active" | "confirmed" | "covers"> {
    return this.#context.suspensions;
  }

  get plan(): Plan | undefined {
    return this.#state?.plan;
  }

  get verdicts(): ReadonlyMap<Step, Verdict> {
    return this.#state?.progress.verdicts ?? new Map();
  }

  /** Whether it is still at work, so that a verdict may change even if the cluster does not. */
  get isWorking(): boolean {
    const { queue } = this.#barriers;
    const isPending = queue.depth + queue.running().length + this.#dirty.size > 0;
    return isPending || [...this.verdicts.values()].some(({ state }) => state === "Working");
  }

  /** Undefined until `setDesired` has been called. */
  snapshot(): RolloutSnapshot | undefined {
    const [desired, state] = [this.#desired, this.#state];
    if (!desired || !state) return undefined;
    const isWriting = this.#queue.running().length > 0;
    return snapshotOf(desired, {
      state,
      view: this.#observer,
      objects: this.#records.objects,
      isWriting,
      pruner: this.#pruner,
    });
  }

  /** Takes in whatever has changed. Progress and clocks continue from `lastReport` if it is of the same release and mode. */
  setDesired(desired: DesiredState, lastReport: RolloutReport | undefined): void {
    const before = this.#desired;
    const changes = changesBetween(before, desired);
    this.#desired = desired;
    if (changes.settings) this.#setSettings(desired.settings);
    if (changes.plan) {
      const completed = completedOf(before, desired, this.#isComplete)?.selected.release;
      if (completed) this.#records.jobs.retain(new Set(completed.manifests.map(({ key }) => key)));
      this.#startPlan(desired, lastReport);
    } else if (changes.earlier) this.#state?.setEarlier(desired.earlier);
    if (changes.settings || changes.plan || changes.earlier) this.#markDirty(this.plan?.steps ?? []);
    this.resume();
  }

  /** These are not part of the desired state, since they must hold even while there is no new one to give. */
  setSuspensions(active: readonly Suspension[]): void {
    if (!this.#context.suspensions.set(active) || !this.#state) return;
    this.#inFlight.clear();
    this.#pruner.settingsChanged();
    for (const task of this.#tasks) task.suspensionsChanged?.();
    for (const step of this.#state.plan.steps) this.#dirty.add(step);
    this.#decideDirty();
  }

  /** Lists every watched kind again, in case a single stream has gone silent. */
  listAgain(): Promise<void> {
    return this.#observer.listAgain();
  }

  /** Goes on with what `mayWrite` had not allowed. */
  resume(): void {
    const due = [...this.#postponed].filter(([, action]) => this.#mayRun(action)).map(([step]) => step);
    if (due.length > 0) this.#markDirty(due);
    if (this.#state) this.#barriers.check(this.#state);
    if (this.#dirty.size === 0) this.#pruner.check();
  }

  async stop(): Promise<void> {
    this.#unsubscribe();
    this.#failureLog.stop();
    const queues = [this.#queue, this.#barriers.queue, ...this.#tasks.map(({ queue }) => queue)];
    await Promise.all([...queues, this.#pruner].map((part) => part.stop()));
    this.#state = undefined;
    this.#observer.retain(() => false);
  }

  get #isComplete(): boolean {
    return this.#state?.progress.isComplete === true && this.#pruner.isDone;
  }

  #startPlan(desired: DesiredState, last: RolloutReport | undefined): void {
    const plan = planFor(desired);
    const { version, image } = desired.selected.release;
    const isSameOrder = last?.mode === desired.mode && Boolean(last.reversed) === plan.policy.isRollback;
    const saved = isSameOrder && last.image === image && last.version === version ? last : undefined;
    this.#records.planChanged(plan);
    const isTakeover = desired.settings.allowedRestarts && !this.#state && last?.image !== image;
    if (isTakeover && !plan.policy.inProgress) this.#records.jobs.inherit(plan);
    const state = new PlanState(plan, desired.earlier, saved, { ...this.#context, view: this.#observer });
    this.#state = state;
    this.#priorities = prioritiesOf(plan);
    for (const task of this.#tasks) task.planChanged(plan);
    this.#pruner.planChanged(plan, desired, saved?.verdicts);
    for (const work of [this.#dirty, this.#postponed, this.#inFlight]) work.clear();
    this.#observer.retain((topic) => state.stepsFor(topic).length > 0);
  }

  #setSettings(settings: Settings): void {
    this.#settings = settings;
    this.#state?.setPause(settings.pause);
    this.#pruner.settingsChanged();
    // An exemption or a waiver may be what a refused write was waiting for.
    this.#inFlight.clear();
    this.#settingsChanged.abort();
    this.#settingsChanged = new AbortController();
  }

  async #exempt(ref: ObjectRef, fields: string[]): Promise<void> {
    const { signal } = this.#settingsChanged;
    await this.#options.exempt(ref, fields);
    await sleep(exemptionTimeoutMs, signal);
  }

  #onDefinitionChanged(name: string): void {
    for (const kind of this.#observer.watchedKinds) {
      const resource = this.#options.client.discovery.lookup(kind);
      if (resource && crdName(resource) === name) this.#onEvent(kindKey(kind));
    }
  }

  #onEvent(topic: string, object?: KubeObject): void {
    const state = this.#state;
    if (!state) return;
    const steps = state.stepsFor(topic);
    if (object) {
      this.#lateWrites.objectChanged(object);
      state.observed(steps, object);
    }
    for (const { id } of steps) this.#inFlight.delete(id);
    if (steps.length > 0) this.#markDirty(steps);
  }

  #markDirty(steps: Iterable<Step>): void {
    if (this.#dirty.size === 0) queueMicrotask(() => this.#decideDirty());
    for (const step of steps) this.#dirty.add(step);
  }

  #decideDirty(): void {
    const state = this.#state;
    if (!state) return;
    const now = monotonicNow();
    const wasObserved = state.progress.isObserved;
    // Iterating a Set also visits the steps that are added on the way.
    for (const step of this.#dirty) {
      this.#dirty.delete(step);
      const { action, recheckAt, watches, affected } = state.reconsider(step, now);
      for (const watch of watches) this.#observer.open(watch);
      for (const other of affected) this.#dirty.add(other);
      if (!this.#isDrifted(step) && !this.verdicts.get(step)?.drift) finishRepair(this.#context, step);
      this.#postponed.delete(step);
      if (action && !this.#mayRun(action)) this.#postponed.set(step, action);
      else if (action && !this.#inFlight.has(step.id)) this.#queue.add(step.id);
      if (recheckAt !== undefined) this.#queue.addAfter(step.id, recheckAt - now);
      for (const task of this.#tasks) task.stepDecided(step);
    }
    const early = state.advance(now);
    if (early.length > 0) this.#markDirty(early);
    this.#barriers.check(state);
    this.#pruner.check();
    const { isObserved } = state.progress;
    this.#options.onChange(state.plan.policy.inProgress ? this.#isComplete : isObserved && !wasObserved);
  }

  async #work(id: string): Promise<void> {
    // An object is on record before it is written, or no later release could prune it. A repair never waits for that.
    const queued = this.plan?.stepsById.get(id);
    const due = queued && this.#state?.actionOf(queued);
    if (due && !isRepair(due) && !this.#pruner.store.isStored) await this.#pruner.store.stored();
    const [state, step] = [this.#state, this.plan?.stepsById.get(id)];
    if (!state || !step) return;
    this.#inFlight.add(id);
    // The decision that queued the step may be out of date.
    this.#dirty.add(step);
    this.#decideDirty();
    const decided = state.actionOf(step);
    const action = decided && this.#mayRun(decided) ? decided : undefined;
    if (action && !isRepair(action) && !this.#pruner.store.isStored) return this.#queue.add(id);
    if (action) await runAction(this.#context, state.plan, step, action);
    this.#records.objects.actionSucceeded(step);
    // A hook or Job is decided again on the event of its deletion. Before that, it would only be deleted twice.
    if (action?.type === "Delete" && !step.manifest.delete) return;
    this.#inFlight.delete(id);
    // The plan may have changed meanwhile.
    const current = this.plan?.stepsById.get(id);
    if (action && current) this.#markDirty([current]);
  }

  #onFailure(id: string, { error, failures, failingKeys, retryAt }: QueueFailure): void {
    const step = this.plan?.stepsById.get(id);
    const fields = { object: id, failures, error: withhold(messageOf(error), step?.manifest.secret?.texts) };
    const isRoutine = failures <= maxQuietFailures && (failingKeys <= maxQuietKeys || isOutage(error));
    if (isRoutine) return this.#options.log.debug(fields, "write failed; retrying");
    this.#failureLog.record(fields, failingKeys);
    if (!step) return;
    this.#options.meter?.writeFailed();
    this.#records.objects.actionFailed(step, { error, retryAt });
    this.#markDirty([step]);
  }

  #mayRun(action: Action): boolean {
    const allowed = this.#options.mayWrite();
    return allowed === "Everything" || (allowed === "Repairs" && isRepair(action));
  }

  #isDrifted(step: Step): boolean {
    return this.#records.objects.get(step).driftedAt !== undefined;
  }

  #priority(id: string): number {
    const step = this.plan?.stepsById.get(id);
    if (!step) return 0;
    return this.#isDrifted(step) ? repairPriority : (this.#priorities[step.index] ?? 0);
  }
}
