import { kinds } from "../../api/kinds.ts";
import { groupKind, type KubeObject, objectKey, type ObjectRef } from "../../api/object.ts";
import { isKept, mayRestart, type Settings } from "../../desired/settings.ts";
import type { EarlierRelease } from "../../desired/state.ts";
import { describeFailure } from "../apply/failures.ts";
import { decide, driftQueryFor, watchesFor } from "../decide/decide.ts";
import type { Action, Decision, DriftResult, ObservedObject, StepFacts } from "../decide/input.ts";
import type { DriftDetector } from "../drift-detector.ts";
import type { ClusterView, Observation, WatchRequest } from "../observation.ts";
import { runsToEnd } from "../plan/hook-order.ts";
import { pausedStage } from "../plan/pause.ts";
import { isJob, isProvidedLater, kindKey, ownDefinition, type Plan, runsOnce, type Step } from "../plan/plan.ts";
import { Progress, type ProgressReport } from "./progress.ts";
import { definitionIn } from "../readiness/definition.ts";
import { failed, isSettled } from "../readiness/verdict.ts";
import type { SuspensionGuard } from "../suspension-guard.ts";
import { AppliedContent } from "./applied-content.ts";
import { brokenChains } from "./broken-chains.ts";
import { Order } from "./order.ts";
import type { Records } from "./records.ts";
import { Topics } from "./topics.ts";

type Sources = {
  view: ClusterView;
  detector: Pick<DriftDetector, "detect">;
  records: Records;
  settings: () => Settings;
  suspensions: Pick<SuspensionGuard, "covers">;
};

/** What the loop must do after a step has been decided. */
type FollowUp = Pick<Decision, "action" | "recheckAt"> & {
  /** To be opened, unless they are open. */
  watches: WatchRequest[];
  /** Other steps, to be decided again. */
  affected: Step[];
};

const noDrift: DriftResult = { drift: undefined, needsComparison: false };

/** The state of one plan: which steps are open, and the latest decision on each. It makes no request and opens no watch. */
export class PlanState {
  readonly plan: Plan;
  readonly #sources: Sources;
  readonly #progress: Progress;
  readonly #order: Order;
  readonly #applied = new AppliedContent();
  #topics: Topics;
  readonly #actions = new Map<Step, Action>();
  readonly #started = new Set<Step>();
  readonly #failedHooks = new Set<Step>();
  /** Steps whose object has not been seen, and whose last content could not be inferred. */
  readonly #unknownContent = new Set<Step>();
  readonly #abandonedJobs: Step[];
  /** An earlier process had passed the stages before this one. */
  readonly #resumedStage: number;

  /** `saved` is the last report on the same release in the same mode. */
  constructor(plan: Plan, earlier: readonly EarlierRelease[], saved: ProgressReport | undefined, sources: Sources) {
    this.plan = plan;
    this.#sources = sources;
    this.#progress = new Progress(plan, saved);
    const { reached } = this.#progress;
    this.#order = new Order(plan, plan.policy.inProgress ? Math.max(0, reached) : Infinity);
    this.#topics = new Topics(plan, earlier);
    this.#applied.setEarlier(earlier);
    this.#abandonedJobs = plan.steps.filter(({ removal, manifest }) => removal && runsToEnd(manifest.ref));
    this.#resumedStage = plan.policy.replacesRelease ? reached : 0;
    this.setPause(sources.settings().pause);
  }

  get progress(): Pick<Progress, "isComplete" | "isObserved" | "isSettled" | "report" | "verdicts"> {
    return this.#progress;
  }

  /** The run level that a pause is keeping closed, once everything before it has passed. */
  get paused(): { beforeRunLevel?: string } | undefined {
    const { isAtLimit, openStage } = this.#order;
    if (!isAtLimit) return undefined;
    return { beforeRunLevel: this.plan.stages[openStage + 1]?.[0]?.steps[0]?.manifest.runLevel };
  }

  get barriers(): Pick<Order, "unconfirmedStage" | "confirm"> {
    return this.#order;
  }

  actionOf(step: Step): Action | undefined {
    return this.#actions.get(step);
  }

  /** The steps that depend on one of the observer's topics. */
  stepsFor(topic: string): Step[] {
    return this.#topics.stepsFor(topic);
  }

  /** Records an object from an event at once, because it may be gone by the time that its steps are decided. */
  observed(steps: readonly Step[], object: KubeObject): void {
    for (const step of steps)
      if (step.manifest.ref.name === object.metadata.name && groupKind(step.manifest.ref) === groupKind(object))
        this.#sources.records.observed(this.plan, step, object);
  }

  /** Decide every step again after this. */
  setEarlier(earlier: readonly EarlierRelease[]): void {
    this.#applied.setEarlier(earlier);
    this.#topics = new Topics(this.plan, earlier);
  }

  /** Decide every step again after this. */
  setPause(pause: Settings["pause"]): void {
    this.#order.setLimit(pausedStage(this.plan, pause, this.#progress.reached));
  }

  /** Call it when no step is left to decide. Returns the steps that a rollback has opened before their turn. */
  advance(now: number): Step[] {
    const order = this.#order;
    this.#progress.advance(order.openStage, now);
    if (!this.plan.policy.isRollback || !order.isHeld) return [];
    const isOpen = ({ chain }: Step): boolean => chain.stage >= order.openStage && order.isChainOpen(chain);
    // This runs after every write, so it must not go through all steps while one is at work.
    for (const step of this.#progress.working) if (isOpen(step)) return [];
    const waits = [...this.#progress.verdicts].filter(
      ([step, { state }]) => (state === "Waiting" || state === "Failed") && isOpen(step),
    );
    if (waits.length === 0) return [];
    return order.openEarly(brokenChains(this.plan, this.#sources.view, order.openStage, waits));
  }

  /** Records the object's current state, gathers the facts, decides, and records the decision. */
  reconsider(step: Step, now: number): FollowUp {
    const { view, records, detector } = this.#sources;
    const observation = view.get(step.manifest.ref);
    const affected = this.#recordState(step, observation.live);
    const watches: WatchRequest[] = [{ type: "Managed", ref: step.manifest.ref }];
    let decision: Decision;
    try {
      if (observation.live) affected.push(...this.#recordUnreached(step, observation.live));
      const facts = this.#factsOf(step, now);
      if (facts.applied === "unknown" && !records.objects.get(step).applied) this.#unknownContent.add(step);
      const query = driftQueryFor(facts);
      const { isAutoscaled = false, autoscalers = [] } = query ? this.#autoscalingOf(step, query.live) : {};
      for (const ref of autoscalers) this.#topics.add(step, [objectKey(ref), kindKey(ref)]);
      watches.push(...watchesFor(facts), ...autoscalers.map((ref) => ({ type: "Unmanaged" as const, ref })));
      decision = decide(Object.assign(facts, query ? detector.detect(query, isAutoscaled) : noDrift));
    } catch (error) {
      // A manifest that cannot be rendered, or a status that cannot be read, fails only its own step.
      const { reason, message } = describeFailure(this.plan, step, error);
      decision = { verdict: failed(reason, message, this.plan.policy.inProgress ? "Component" : "Nothing") };
    }
    records.decided(step, decision, observation, now);
    const { action, recheckAt, watch } = decision;
    const opened = this.#recordDecision(step, decision, now);
    return { action, recheckAt, watches: watch ? [...watches, watch] : watches, affected: [...opened, ...affected] };
  }

  /** Returns the earlier steps of the chain if a hook has failed or has stopped being failed. */
  #recordState(step: Step, live: KubeObject | undefined): Step[] {
    const { plan } = this;
    const { records } = this.#sources;
    if (live) records.observed(plan, step, live);
    if (records.jobs.isSkipped(step)) records.jobs.setFinished(step, true);
    const wasOpen = step.chain.stage < this.#resumedStage || this.#progress.hasClock(step);
    if (wasOpen || !plan.policy.inProgress || this.#order.isOpen(step)) this.#started.add(step);
    if (!step.hook || this.#hasFailed(step) === this.#failedHooks.has(step)) return [];
    if (!this.#failedHooks.delete(step)) this.#failedHooks.add(step);
    return step.chain.steps.slice(0, step.position);
  }

  /** Returns the steps whose last content may now be known. */
  #recordUnreached(step: Step, live: KubeObject): Step[] {
    if (!this.plan.policy.replacesRelease || !this.#applied.observed(step, live)) return [];
    const steps = [...this.#unknownContent];
    this.#unknownContent.clear();
    return steps;
  }

  /** Returns the steps that may have opened. */
  #recordDecision(step: Step, decision: Decision, now: number): Step[] {
    const { action, verdict } = decision;
    if (action) this.#actions.set(step, action);
    else this.#actions.delete(step);
    this.#progress.record(step, decision, now);
    // A post hook that waited for a custom resource whose kind a later level brings would keep that level closed.
    const lacksProvider = verdict.need !== undefined && verdict.needProvider === undefined;
    const comesLater = step.gate.readsDefinition && (lacksProvider || isProvidedLater(this.plan, step));
    const isAwaited = step.gate.awaitsRollout && !comesLater && !this.plan.unchanged.has(step);
    const isReady = verdict.holds === "Nothing" && (!isAwaited || isSettled(verdict));
    const jobs = this.#abandonedJobs.includes(step) ? this.plan.steps.filter(isJob) : [];
    return [...this.#order.setHold(step, verdict.holds), ...this.#order.setReady(step, isReady), ...jobs];
  }

  /** Only reads. */
  #factsOf(step: Step, now: number): StepFacts {
    const { plan } = this;
    const { manifest, chain, hook } = step;
    const { view, records, settings, suspensions } = this.#sources;
    const record = records.objects.get(step);
    const object = this.#read(manifest.ref, runsOnce(step) ? isJob(step) : manifest.delete);
    const { live } = object;
    const wasDeleted = !live && records.inventory.has(step.key) === true;
    // An object that went before this process saw it had the step's content, if the rollout had been past it.
    const wasPassed = chain.stage < this.#resumedStage || (wasDeleted && !plan.policy.inProgress);
    const applied = !record.applied && !live && wasPassed ? manifest : this.#applied.of(step, record.applied);
    return {
      plan,
      step,
      now,
      object,
      appliedObject: typeof applied === "object" && applied !== manifest ? this.#read(applied.ref, false) : object,
      served: step.gate.awaitedKinds?.(manifest).map((kind) => view.serves(kind)) ?? [],
      definition: step.gate.readsDefinition && this.#definitionOf(step),
      open: this.#order.isOpen(step),
      stageOpen: this.#order.isChainOpen(chain),
      started: this.#started.has(step),
      applied,
      wasDeleted,
      finished: records.isFinished(step),
      attempt: records.jobs.currentAttempt(plan, step),
      isReplaceable: live !== undefined && records.jobs.isReplaceable(step, live),
      phaseFailed: hook !== undefined && this.#hasLaterHookFailed(step),
      phaseApplied: hook?.cleansUp === true && this.#isPhaseApplied(step),
      kept: isKept(settings(), manifest.ref),
      suspended: [manifest, applied].some((one) => typeof one === "object" && suspensions.covers(one.component)),
      heldFields: records.objects.heldFields(step, live, settings()),
      isRerunHeld: !plan.policy.inProgress && records.jobs.isInherited(step) && !mayRestart(settings(), manifest.ref),
      mayGoBack: settings().mayGoBack,
      abandonedJob: this.#abandonedJobs.find((job) => !this.#progress.isSettled(job))?.key,
      failure: record.failure,
      conflict: record.conflict,
      compareAt: record.comparisons?.nextAt,
    };
  }

  #definitionOf({ manifest: { ref } }: Step): Observation {
    const own = ownDefinition(this.plan, ref);
    return own ? { known: true, served: true, live: definitionIn(own) } : this.#sources.view.getDefinition(ref);
  }

  #read(ref: ObjectRef, mayBeUnmanaged: boolean): ObservedObject {
    const { view } = this.#sources;
    const object = mayBeUnmanaged ? view.getUnmanaged(ref) : view.get(ref);
    const name = object.live ? undefined : view.namespaceOf(ref);
    if (name === undefined) return object;
    return { ...object, namespace: { name, ...view.getUnmanaged({ ...kinds.namespace, name }) } };
  }

  /** `autoscalers` are those that the answer depends on. One that has not been observed yet is taken to exist. */
  #autoscalingOf(step: Step, live: KubeObject): { isAutoscaled: boolean; autoscalers: readonly ObjectRef[] } {
    const { view, records } = this.#sources;
    if (this.plan.autoscaled.has(step.key)) return { isAutoscaled: true, autoscalers: [] };
    const { autoscalers = [], autoscaledAt } = records.objects.get(step);
    if (autoscaledAt !== (live.metadata.generation ?? NaN)) return { isAutoscaled: false, autoscalers: [] };
    const first = autoscalers.map((ref) => view.getUnmanaged(ref)).findIndex((one) => !one.known || one.live);
    return { isAutoscaled: first >= 0, autoscalers: first >= 0 ? autoscalers.slice(0, first + 1) : autoscalers };
  }

  #hasFailed(step: Step): boolean {
    return isJob(step) && this.#sources.records.jobs.currentAttempt(this.plan, step)?.state === "Failed";
  }

  #hasLaterHookFailed({ chain, position, hook }: Step): boolean {
    return chain.steps.slice(position + 1).some((later) => later.hook?.phase === hook?.phase && this.#hasFailed(later));
  }

  #isPhaseApplied({ chain, hook }: Step): boolean {
    const hooks = chain.steps.filter((step) => step.hook?.phase === hook?.phase && !step.hook?.cleansUp);
    return hooks.filter(runsOnce).every((step) => this.#sources.records.isFinished(step));
  }
}
