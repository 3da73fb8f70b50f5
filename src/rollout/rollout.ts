import { timestamp } from "../api/conditions.ts";
import { groupKind, type KubeObject } from "../api/object.ts";
import type { DriftRecord } from "../api/release-state.ts";
import { messageOf } from "../api/text.ts";
import { isOutage } from "../kube/backoff.ts";
import type { KubeClient } from "../kube/client.ts";
import { definitionName, type Definitions } from "../kube/definitions.ts";
import type { Logger } from "../kube/log.ts";
import { type QueueFailure, WorkQueue } from "../kube/queue.ts";
import { Actions } from "./actions.ts";
import { managedLabel } from "./content/stamp.ts";
import { afterRepair } from "./contention.ts";
import { Course } from "./course.ts";
import { Inspector } from "./inspector.ts";
import { type EarlierRelease, Memory } from "./memory.ts";
import { Observer } from "./observer.ts";
import { kindNeed, type Plan, type Step } from "./plan.ts";
import type { Settings } from "./settings.ts";
import type { Progress } from "./tally.ts";

/** Counts what a rollout does, for metrics. */
export type Meter = { repaired(record: DriftRecord): void; writeFailed(): void };

export type RolloutOptions = {
  client: KubeClient;
  definitions: Definitions;
  log: Logger;
  settings: Settings;
  finishedJobs: Iterable<[key: string, digest: string]>;
  /** Some verdict may have changed. */
  onChange: () => void;
  onRepair: (record: DriftRecord) => void;
  meter?: Meter;
};

/** More only makes each write slower, and with it the longest chain. */
const concurrency = 8;
const repairPriority = 1_000_000;
/** Conflicts and brief outages are routine, so a write is reported only when it has failed this often. */
const quietFailures = 2;

/** Keeps the cluster at a plan. Events make steps stale, a stale step is decided again, and workers act on decisions. */
export class Rollout {
  readonly memory: Memory;
  readonly #options: RolloutOptions;
  readonly #observer: Observer;
  readonly #inspector: Inspector;
  readonly #actions: Actions;
  readonly #queue: WorkQueue;
  readonly #unsubscribe: () => void;
  readonly #stale = new Set<Step>();
  /** Keys that a worker has, or that wait to be retried. Only news of the object puts them in line again. */
  readonly #inHand = new Set<string>();
  #course: Course | undefined;

  constructor(options: RolloutOptions) {
    const { client, definitions, log, settings } = options;
    this.#options = options;
    this.memory = new Memory(options.finishedJobs);
    this.#observer = new Observer(client, log, (topic, object) => this.#hear(topic, object));
    this.#inspector = new Inspector(client.discovery, definitions, settings);
    this.#actions = new Actions(client, this.#observer, this.#inspector, log);
    this.#queue = new WorkQueue({
      concurrency,
      run: (key) => this.#work(key),
      priority: (key) => this.#priority(key),
      onFailure: (key, failure) => this.#fail(key, failure),
    });
    this.#unsubscribe = definitions.subscribe((name) => {
      for (const kind of this.#course?.kinds ?? []) {
        const resource = client.discovery.lookup(kind);
        if (resource && definitionName(resource) === name) this.#hear(kindNeed(kind));
      }
    });
  }

  get course(): Course | undefined {
    return this.#course;
  }

  get isBusy(): boolean {
    return !this.#course?.tally.isSurveyed || this.#queue.running().length > 0;
  }

  get queue(): Pick<WorkQueue, "depth" | "running"> {
    return this.#queue;
  }

  /** `saved` is the last report on the same release in the same mode, from which clocks and progress go on. */
  follow(plan: Plan, earlier: readonly EarlierRelease[], saved: Progress | undefined): void {
    this.memory.keepFor(plan);
    const course = new Course(plan, saved, {
      view: this.#observer,
      inspector: this.#inspector,
      memory: this.memory,
    });
    this.#course = course;
    this.#stale.clear();
    this.#inHand.clear();
    this.learn(earlier);
    this.#observer.retain((topic) => course.topics.has(topic));
  }

  /** Tells of releases before the plan's, which may have been loaded only after it was taken up. */
  learn(earlier: readonly EarlierRelease[]): void {
    this.memory.setEarlier(earlier);
    this.#course?.listenFor(earlier);
    this.#makeStale(this.#course?.plan.steps ?? []);
  }

  configure(settings: Settings): void {
    this.#inspector.settings = settings;
    this.#course?.pause(settings.pause);
    this.#makeStale(this.#course?.plan.steps ?? []);
  }

  async stop(): Promise<void> {
    this.#unsubscribe();
    await this.#queue.stop();
    this.#course = undefined;
    this.#observer.retain(() => false);
  }

  #hear(topic: string, object?: KubeObject): void {
    const steps = [...(this.#course?.topics.get(topic) ?? [])];
    for (const step of steps) {
      if (
        object &&
        groupKind(step.manifest.ref) === groupKind(object) &&
        step.manifest.ref.name === object.metadata.name
      )
        this.memory.notice(step, object);
      this.#inHand.delete(step.key);
    }
    if (steps.length > 0) this.#makeStale(steps);
  }

  #makeStale(steps: readonly Step[]): void {
    if (this.#stale.size === 0) queueMicrotask(() => this.#refresh());
    for (const step of steps) this.#stale.add(step);
  }

  #refresh(): void {
    const course = this.#course;
    if (!course) return;
    const now = Date.now();
    // The loop also visits the steps that it opens on its way.
    for (const step of this.#stale) {
      this.#stale.delete(step);
      const { action, recheckAt, opened } = course.decide(step, now);
      if (this.memory.of(step).driftedAt === undefined) this.#repaired(step);
      for (const next of opened) this.#stale.add(next);
      if (action && !this.#inHand.has(step.key)) this.#queue.add(step.key);
      if (recheckAt !== undefined) this.#queue.addAfter(step.key, recheckAt - now);
    }
    course.advance(now);
    this.#options.onChange();
  }

  #priority(key: string): number {
    const step = this.#course?.steps.get(key);
    if (!step) return 0;
    return this.memory.of(step).driftedAt === undefined ? (this.#course?.urgency[step.index] ?? 0) : repairPriority;
  }

  async #work(key: string): Promise<void> {
    const course = this.#course;
    const step = course?.steps.get(key);
    if (!course || !step) return;
    this.#inHand.add(key);
    this.#stale.add(step);
    this.#refresh();
    const action = course.actionOf(step);
    const memory = this.memory.of(step);
    const { uid, driftedAt = Date.now() } = memory;
    if (action?.type === "Delete") {
      await this.#actions.delete(action.live);
      Object.assign(memory, { deleted: step.digest, applied: undefined });
    } else if (action) {
      memory.repairing = action.repair && { drift: action.repair, uid, driftedAt };
      const autoscaled = course.plan.autoscaled.has(key);
      const written = await this.#actions
        .write(action.manifest, memory, action.repair, autoscaled)
        .catch((error: unknown) => {
          if (!isOutage(error)) memory.repairing = undefined;
          throw error;
        });
      if (written) memory.uid = written.metadata.uid;
      if (written && action.repair) this.#repaired(step);
      else if (written) this.#options.log.debug({ object: key }, "applied");
      memory.repairing = undefined;
    }
    memory.failure = undefined;
    this.#inHand.delete(key);
    const current = this.#course?.steps.get(key);
    if (action && current) this.#makeStale([current]);
  }

  /** A repair ends with its answer or with its event, whichever comes first: an answer can be lost. */
  #repaired(step: Step): void {
    const memory = this.memory.of(step);
    if (!memory.repairing) return;
    const { log, onRepair, meter } = this.#options;
    const { drift, uid, driftedAt } = memory.repairing;
    const now = Date.now();
    memory.repairing = undefined;
    memory.fight = afterRepair(memory.fight, driftedAt, now, drift.managers);
    memory.driftedAt = undefined;
    if (drift.change === "Outdated") return log.info({ object: step.key }, "rewritten, as it held other content");
    // To a watch by label, losing the label looks like a deletion.
    const unlabelled = drift.change === "Deleted" && memory.uid === uid;
    const { change, fields } = unlabelled
      ? ({ change: "Edited", fields: [`metadata.labels.${managedLabel}`] } as const)
      : { ...drift, change: drift.change };
    const record = {
      change,
      fields: fields.slice(0, 20),
      managers: drift.managers,
      repairMilliseconds: now - driftedAt,
    };
    log.info({ object: step.key, ...record }, "repaired");
    const repair = { object: step.manifest.ref, ...record, repairedAt: timestamp(now) };
    onRepair(repair);
    meter?.repaired(repair);
  }

  #fail(key: string, { error, failures, retryAt }: QueueFailure): void {
    const step = this.#course?.steps.get(key);
    this.#options.log[failures > quietFailures ? "warn" : "debug"](
      { object: key, failures, error: messageOf(error) },
      "write failed; retrying",
    );
    if (!step || failures <= quietFailures) return;
    this.#options.meter?.writeFailed();
    this.memory.of(step).failure = { error, retryAt };
    this.#makeStale([step]);
  }
}
