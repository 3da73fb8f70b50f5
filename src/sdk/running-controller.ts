import type { NewCondition } from "../api/conditions.ts";
import { type KubeObject, qualifiedName } from "../api/object.ts";
import { truncate } from "../api/text.ts";
import type { KubeClient } from "../kube/client.ts";
import { hasCode } from "../kube/errors.ts";
import type { Logger } from "../kube/log.ts";
import { stuckWork } from "../kube/queue-health.ts";
import { type QueueFailure, WorkQueue } from "../kube/queue.ts";
import { asFiltered, type FilteredWatch } from "./cached-watch.ts";
import { withoutCopies } from "./callbacks.ts";
import type { ConfigResource, ManagementState } from "./config.ts";
import type { Controller, InternalControllerOptions, InternalSyncContext } from "./controller.ts";
import type { OperatorMetrics } from "./metrics.ts";
import { ObjectFailure } from "./object-failure.ts";
import { explainError } from "./permissions.ts";
import { stuckReason } from "./status/inertia.ts";
import type { Sync } from "./status/per-key.ts";
import type { StatusRecorder } from "./status/recorder.ts";
import { deadlineMessage, stuckAfterMs, SyncDeadline } from "./sync/deadline.ts";
import { EventHandler } from "./sync/event-handler.ts";
import { Keys } from "./sync/keys.ts";
import { LoopReport } from "./sync/loop-report.ts";
import type { OwnWrites } from "./sync/own-writes.ts";
import { Pass } from "./sync/pass.ts";
import { Problems } from "./sync/problems.ts";
import type { Run } from "./sync/run.ts";
import { Scheduler } from "./sync/scheduler.ts";
import type { Watch } from "./watch.ts";

export type ControllerEnvironment = {
  log: Logger;
  signal: AbortSignal;
  config: ConfigResource | undefined;
  status: Pick<StatusRecorder, "runInSync" | "endSync">;
  ownWrites: OwnWrites;
  /** The controller's conditions, or its progress, may have changed. */
  onChange: () => void;
  kube: KubeClient;
  metrics: OperatorMetrics | undefined;
};

/** Debounces rechecks, so that a burst of syncs causes only one for each key. */
const recheckDelayMs = 1_000;

const ownKey = withoutCopies(({ metadata }: KubeObject) => [qualifiedName(metadata)]);

/** Runs a controller's syncs, and reports how they went. */
export class RunningController implements Controller {
  readonly name: string;
  readonly deadlineMs: number;
  readonly states: ManagementState[];
  readonly queue: WorkQueue;
  readonly loops: LoopReport;
  readonly #options: InternalControllerOptions;
  readonly #environment: ControllerEnvironment;
  readonly #log: Logger;
  readonly #keys: Keys;
  readonly #pass: Pass;
  readonly #scheduler: Scheduler;
  readonly #events: EventHandler;
  readonly #queuedBeforeStart = new Set<string>();
  readonly #rechecks = new Set<string>();
  /** Keys whose run has just ended with an `ObjectFailure`. */
  readonly #objectFailures = new Set<string>();

  constructor(options: InternalControllerOptions, environment: ControllerEnvironment) {
    const { config, kube, metrics, onChange, ownWrites } = (this.#environment = environment);
    const name = (this.name = options.name);
    const log = (this.#log = environment.log.child({ controller: name }));
    const primary = options.for && this.#asFiltered(options.for);
    this.deadlineMs = options.deadlineMs ?? 300_000;
    this.states = options.runWhen ?? ["Managed", "Force"];
    this.#options = options;
    this.queue = new WorkQueue({
      concurrency: options.concurrency,
      budget: kube.budget,
      run: (key) => this.#run(key),
      onFailure: (key, failure) => this.#onFailure(key, failure),
    });
    this.loops = new LoopReport(name, log, onChange);
    this.#keys = new Keys(primary?.cache, log, onChange);
    this.#pass = new Pass(onChange);
    this.#scheduler = new Scheduler({
      name,
      queue: this.queue,
      onLoop: (key, changes) => this.loops.add(key, changes),
      onLoopEnded: (key) => this.loops.delete(key),
    });
    this.#events = new EventHandler({ keys: this.#keys, pass: this.#pass, scheduler: this.#scheduler, ownWrites, log });
    for (const result of ["success", "error"]) metrics?.syncs.inc({ controller: name, result }, 0);
    if (primary) this.#events.watchSource({ watch: primary, keys: ownKey });
    for (const source of options.watches ?? []) {
      if ("keys" in source) this.#events.watchSource({ watch: this.#asFiltered(source.watch), keys: source.keys });
      else this.#events.watchForAllKeys(this.#asFiltered(source));
    }
    config?.watch.subscribe(() => {
      if (this.#pass.hasStarted && this.#pass.revision !== config.revision) this.start();
    });
  }

  /** Whether every key has succeeded for the current config. A pass for an older one may have been skipped. */
  get succeeded(): boolean {
    return this.#pass.hasSucceeded && this.#pass.revision === this.#environment.config?.revision;
  }

  /** Whether the keys' reports are complete: the pass has succeeded, no key is failing, and no new key is waiting. */
  get isUpToDate(): boolean {
    return this.succeeded && this.#pass.failures.size === 0 && !this.#pass.isAnyUnsynced;
  }

  get allKeysRan(): boolean {
    return this.#pass.allKeysRan;
  }

  /** Begins a full pass. */
  start(): void {
    const keys = this.#pass.start(
      [...this.#keys.all(), ...this.#queuedBeforeStart],
      this.#environment.config?.revision,
    );
    this.#queuedBeforeStart.clear();
    for (const key of keys) this.#scheduler.trigger(key);
    this.#environment.onChange();
  }

  enqueue(key?: string): void {
    if (key === undefined) {
      if (this.#pass.hasStarted) this.#events.triggerAll();
    } else if (this.#pass.hasStarted) this.#scheduler.trigger(key);
    else this.#queuedBeforeStart.add(key);
  }

  stuck(): string[] {
    const startedBefore = performance.now() - stuckAfterMs(this.deadlineMs);
    const running = () => this.queue.running().filter(({ since }) => since < startedBefore);
    return stuckWork({ running }, `controller ${this.name}`, this.deadlineMs);
  }

  /** Degraded is left out until a key fails or the pass succeeds, so that a restart does not clear a failure early. */
  conditions(): NewCondition[] {
    const [type, unnamed] = [`${this.name}ControllerDegraded`, this.#options.for ? undefined : "cluster"];
    const failure = Problems.summary([this.#pass.failures, this.#keys.failures], unnamed);
    const degraded: NewCondition = failure ? { type, status: "True", ...failure } : { type, status: "False" };
    return [failure || this.succeeded ? degraded : [], this.loops.condition(unnamed) ?? []].flat();
  }

  #asFiltered(watch: Watch): FilteredWatch {
    const filtered = asFiltered(watch);
    if (filtered) return filtered;
    throw new Error(`controller ${this.name} was given something that is no watch: pass what operator.watch() returns`);
  }

  #isDisabled(): boolean {
    const { config } = this.#environment;
    const state = config ? config.managementState() : "Managed";
    return !state || !this.states.includes(state);
  }

  /** A failing key already has a retry scheduled, and keeps its backoff. */
  #recheck(key: string): void {
    if (this.#pass.failures.has(key) || this.#isDisabled()) return;
    this.#rechecks.add(key);
    this.#scheduler.after(key, recheckDelayMs);
  }

  async #run(key: string): Promise<void> {
    const { signal, status } = this.#environment;
    const [run, onSuccess] = [this.#scheduler.begin(key), this.#pass.begin(key)];
    const sync: Sync = {
      id: run.id,
      isDeleted: this.#keys.isDeleted(key),
      isRecheck: this.#rechecks.delete(key),
      ended: false,
      isDisabled: () => this.#isDisabled(),
      recheck: () => this.#recheck(key),
    };
    const isDisabled = this.#isDisabled();
    const failure = isDisabled ? undefined : await this.#sync(key, sync, run);
    const objectFailure = failure?.error instanceof ObjectFailure ? failure.error : undefined;
    const succeeded = !failure || objectFailure;
    // A sync that ends because the operator is stopping may have done nothing.
    if (!signal.aborted) {
      status.endSync(sync, isDisabled ? "disabled" : succeeded ? "success" : "error");
      if (succeeded) onSuccess();
    }
    if (!failure && sync.isDeleted) this.#keys.forget(key);
    this.#scheduler.end(key, failure !== undefined);
    if (objectFailure) this.#objectFailures.add(key);
    if (failure) throw objectFailure?.cause ?? failure.error;
  }

  async #sync(key: string, sync: Sync, run: Run): Promise<{ error: unknown } | undefined> {
    const { signal, status, metrics, ownWrites } = this.#environment;
    const [startedAt, log] = [performance.now(), this.#log.child({ key })];
    const deadline = new SyncDeadline(this.deadlineMs, signal, () => this.#onStuck(key, log));
    const context: InternalSyncContext = {
      log,
      get signal() {
        return deadline.signal;
      },
      requeueAfter: (delay) => this.#requeue(key, delay),
      seen: ({ metadata }) => void run.seen.add(metadata.resourceVersion ?? ""),
    };
    let result = "error";
    try {
      await ownWrites.during(run, () => status.runInSync(sync, () => this.#options.sync(key, context)));
      deadline.throwIfCutShort();
      result = "success";
      log.debug({}, "synced");
      return undefined;
    } catch (error) {
      return { error };
    } finally {
      deadline.end();
      sync.ended = true;
      metrics?.syncs.inc({ controller: this.name, result });
      metrics?.syncSeconds.inc({ controller: this.name }, (performance.now() - startedAt) / 1000);
    }
  }

  #requeue(key: string, milliseconds: number): void {
    if (Number.isNaN(milliseconds)) throw new Error("requeueAfter was given NaN: give a time in milliseconds");
    this.#scheduler.after(key, milliseconds);
  }

  #onStuck(key: string, log: Logger): void {
    const message = deadlineMessage(this.deadlineMs);
    log.error({}, message);
    this.#pass.fail(key, { reason: stuckReason, message });
  }

  #onFailure(key: string, { error, failures }: QueueFailure): void {
    const message = truncate(explainError(error), 1024);
    // Conflicts are normal. Reporting one would be another write, which causes more conflicts.
    const isConflict = hasCode(error, 409) && failures < 4;
    this.#log[isConflict ? "debug" : "error"]({ key, failures, error: message }, "sync failed; retrying");
    if (!this.#objectFailures.delete(key) && !isConflict) this.#pass.fail(key, { reason: "SyncError", message });
  }
}
