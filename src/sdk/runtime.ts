import { kinds } from "../api/kinds.ts";
import { groupKind, objectKey } from "../api/object.ts";
import { sleep } from "../kube/backoff.ts";
import { EventRecorder } from "../kube/events.ts";
import { CachedWatch } from "./cached-watch.ts";
import type { Client } from "./client.ts";
import { Clock } from "./clock.ts";
import { ConfigResource, configRef } from "./config.ts";
import { checkController, type Controller, type InternalControllerOptions } from "./controller.ts";
import { StartCounter } from "./start-counter.ts";
import type { OperatorSnapshot } from "./metrics.ts";
import type { Metric, Setup } from "./operator.ts";
import { leaseName } from "./options.ts";
import { explainError } from "./permissions.ts";
import { publicClient } from "./public-client.ts";
import type { ReconcilerOptions } from "./reconciler/options.ts";
import { Reconciler } from "./reconciler/reconciler.ts";
import { RunningController } from "./running-controller.ts";
import type { Progress } from "./status/compose.ts";
import { startDegraded } from "./status/previous-failures.ts";
import { StatusPublisher } from "./status/publisher.ts";
import type { WriterEnvironment } from "./status/writer.ts";
import { OwnWrites } from "./sync/own-writes.ts";
import { newRun } from "./sync/run.ts";
import { typed } from "./types/typed.ts";
import type { WatchOptions } from "./watch.ts";
import { requireFields } from "./writes/input.ts";
import { WriteFence } from "./write-fence.ts";

const maxRequestMs = 45_000;
const firstWriteMs = 2_000;

type RuntimeEnvironment = WriterEnvironment & { signal: AbortSignal };

/** Connects an operator's watches and controllers to its status and health, like controller-runtime's manager. */
export class Runtime {
  readonly #environment: RuntimeEnvironment;
  readonly #client: Client;
  readonly #config: ConfigResource | undefined;
  readonly #clusterOperator: CachedWatch;
  readonly #clock: Clock;
  readonly #startCounter: StartCounter;
  readonly #watches: CachedWatch[] = [];
  readonly #controllers: RunningController[] = [];
  readonly #reconcilers: Reconciler[] = [];
  readonly #collectors: (() => Metric[])[] = [];
  readonly #ownWrites = new OwnWrites();
  readonly #fence: WriteFence;
  readonly events: EventRecorder;
  readonly publisher: StatusPublisher;
  #phase: "setup" | "standby" | "syncing" | "running" = "setup";

  constructor(environment: RuntimeEnvironment) {
    const { options, kube, log, signal } = environment;
    this.#fence = new WriteFence(kube.observed((write) => this.#ownWrites.track(write)));
    this.#environment = { ...environment, kube: this.#fence.client };
    const { name, namespace } = options;
    const about = { ...kinds.clusterOperator, name };
    const clock = (this.#clock = new Clock(() => kube.requests.serverTime()));
    const events = (this.events = new EventRecorder(kube, { component: name, namespace, about, log }));
    this.#startCounter = new StartCounter(kube, { ...kinds.lease, namespace, name: leaseName(name) }, log);
    this.#client = publicClient(this.#fence.client, {
      onStored: (object) => this.#watches.forEach((watch) => watch.record(object)),
      // Shorter than any controller's deadline, so that an outage shows as an error and not as a stuck sync.
      timeoutMs: () => Math.min(maxRequestMs, ...this.#controllers.map(({ deadlineMs }) => deadlineMs / 2)),
    });
    const clusterOperator = (this.#clusterOperator = this.#watch(about));
    if (options.config)
      this.#config = new ConfigResource(
        options.config,
        this.#watch(configRef(options.config)),
        this.#client,
        log,
        clock,
      );
    this.#config?.watch.subscribe(() => this.#updateConditions());
    const sources = { clusterOperator, config: this.#config, progress: () => this.#progress() };
    // The status may quote a key's error, so writing it must not cut that key's backoff short.
    const statusRun = newRun("", 0, true);
    const statusClient = kube.observed((write) => this.#ownWrites.track(write, statusRun));
    this.publisher = new StatusPublisher({ ...environment, ...sources, kube: statusClient, clock, events });
    kube.freshness.subscribe({ onUnobserved: () => this.#updateConditions() }, signal);
  }

  /** Runs the author's set-up function. Nothing more can be declared afterwards. */
  async setUp(setup: Setup): Promise<void> {
    const { options, log, signal } = this.#environment;
    await setup({
      name: options.name,
      namespace: options.namespace,
      version: options.version,
      client: this.#client,
      status: this.publisher.recorder,
      events: this.events,
      log,
      signal,
      config: this.#config,
      watch: typed((watchOptions: WatchOptions) => this.#watch(watchOptions)),
      controller: (controllerOptions) => this.#controller(typed(controllerOptions)),
      reconciler: (reconcilerOptions) => this.#reconciler(typed(reconcilerOptions)),
      operand: (name, version = options.version) => {
        this.#assertInSetup("operand");
        return this.publisher.recorder.operand(name, version, this.publisher);
      },
      metrics: (collect) => void this.#collectors.push(collect),
    });
    this.#phase = "standby";
  }

  /** Status is published before the caches have synced, so that a watch that never syncs can be reported. */
  async lead(): Promise<void> {
    const { signal } = this.#environment;
    this.#clock.anchor();
    const unfinished = await this.#startCounter.begin();
    if (signal.aborted) return;
    this.#phase = "syncing";
    this.#updateConditions();
    const written = this.publisher.start(unfinished);
    // The first sync may crash this process too, so write the status first.
    if (unfinished > 0) await Promise.race([written, sleep(firstWriteMs, signal)]);
    await Promise.all(this.#watches.map(({ ready }) => ready));
    if (signal.aborted) return;
    for (const controller of this.#controllers) controller.start();
    this.#phase = "running";
    this.#updateConditions();
  }

  /** Resolves when all running syncs have ended, which is never if one hangs. */
  async drain(): Promise<void> {
    await Promise.all(this.#controllers.map(({ queue }) => queue.stop()));
    await this.#startCounter.idle();
  }

  /** Refuses further writes by the author's code. Resolves when those that were sent can no longer land. */
  endWrites(): Promise<void> {
    return this.#fence.close();
  }

  unhealthy(): string[] {
    return [...this.#controllers.flatMap((controller) => controller.stuck()), ...this.publisher.overdue()];
  }

  unready(): string[] {
    return this.#watches.flatMap(({ waiting, stale }) => waiting ?? stale ?? []);
  }

  snapshot(): OperatorSnapshot {
    const { name, version } = this.#environment.options;
    const samples = (value: (controller: RunningController) => number) =>
      this.#controllers.map((each) => ({ labels: { controller: each.name }, value: value(each) }));
    const [queueDepths, loopingKeys] = [samples(({ queue }) => queue.depth), samples(({ loops }) => loops.size)];
    const objects = this.#reconcilers.flatMap((each) => each.samples());
    try {
      const custom = this.#collectors.flatMap((collect) => collect());
      return { name, version, queueDepths, loopingKeys, objects, custom };
    } catch (error) {
      throw new Error(explainError(error), { cause: error });
    }
  }

  #watch(options: WatchOptions): CachedWatch {
    this.#assertInSetup("watch");
    requireFields("watch", { apiVersion: options.apiVersion, kind: options.kind });
    const watch = new CachedWatch(options, {
      ...this.#environment,
      onState: () => this.#updateConditions(),
      // A pass over the empty cache proves nothing, and keys that failed for lack of the kind need not back off.
      onKindAppeared: () => {
        if (this.#phase === "running") for (const controller of this.#controllers) controller.start();
      },
    });
    this.#watches.push(watch);
    return watch;
  }

  #controller(options: InternalControllerOptions): Controller {
    this.#assertInSetup("controller");
    checkController(options, this.#controllers);
    const parts = { config: this.#config, status: this.publisher.recorder, onChange: () => this.#updateConditions() };
    const controller = new RunningController(options, { ...this.#environment, ...parts, ownWrites: this.#ownWrites });
    this.#controllers.push(controller);
    return { enqueue: (key) => controller.enqueue(key) };
  }

  #reconciler(options: ReconcilerOptions): Controller {
    this.#assertInSetup("reconciler");
    const { kube, signal } = this.#environment;
    const reconciler = new Reconciler(options, {
      operatorName: this.#environment.options.name,
      client: this.#client,
      discovery: kube.discovery,
      events: this.events,
      signal,
      serverTime: () => kube.requests.serverTime(),
      startWatch: (watchOptions) => this.#watch(watchOptions),
      onChange: () => this.#updateConditions(),
    });
    this.#reconcilers.push(reconciler);
    return this.#controller(reconciler.controller);
  }

  #progress(): Progress {
    if (this.#phase !== "running") return { allKeysRan: false, waitingFor: ["its caches"] };
    const waitingFor = this.#controllers.flatMap(({ name, succeeded }) => (succeeded ? [] : `controller ${name}`));
    waitingFor.push(...this.#waitingForKind().map(({ options }) => `the kind ${groupKind(options)}`));
    const unconfirmed = this.#controllers.flatMap(({ name, isUpToDate }) => (isUpToDate ? [] : `controller ${name}`));
    for (const { controller, failsForAll } of this.#reconcilers)
      if (failsForAll) unconfirmed.push(`controller ${controller.name}, which fails for every object`);
    if (this.#watches.some(({ synced, live }) => synced && !live)) unconfirmed.push("its caches");
    const state = this.#config ? this.#config.managementState() : "Managed";
    // Controllers that the management state skips have done nothing, so the version must not be updated.
    if (this.#config && (!state || (state === "Removed" && !this.#removable())))
      waitingFor.push(objectKey(this.#config.ref));
    if (state === "Unmanaged") waitingFor.push("the state Managed");
    return { allKeysRan: this.#controllers.every(({ allKeysRan }) => allKeysRan), waitingFor, unconfirmed };
  }

  /** ClusterOperator is left out: until it is served no status is published, and afterwards this would be old news. */
  #waitingForKind(): CachedWatch[] {
    return this.#watches.filter((watch) => watch.notServed && watch !== this.#clusterOperator);
  }

  #removable(): boolean {
    return this.#controllers.some(({ states }) => states.includes("Removed"));
  }

  /** Sets the conditions that the SDK maintains itself. */
  #updateConditions(): void {
    if (this.#phase === "setup" || this.#phase === "standby") return;
    const [{ options, signal }, status] = [this.#environment, this.publisher.recorder];
    const failures = this.#watches.flatMap(({ failure, indexFailures }) => failure ?? indexFailures);
    const notServed = this.#waitingForKind().flatMap((watch) => watch.notServed ?? []);
    const message = [...new Set([...failures, ...notServed])].join("\n");
    const reason = failures.length > 0 ? "WatchFailed" : "KindNotServed";
    const type = "OperatorWatchesDegraded";
    if (message) status.setAutomatic({ type, status: "True", reason, message });
    else if (this.#phase === "running") status.setAutomatic({ type, status: "False" });
    if (this.#config?.watch.synced) status.setAutomatic(this.#config.condition(this.#removable()));
    for (const condition of this.#controllers.flatMap((each) => each.conditions())) status.setAutomatic(condition);
    for (const { loops } of this.#controllers) if (loops.size === 0) status.removeAutomatic(loops.type);
    if (this.#progress().allKeysRan) {
      status.applyDeferred();
      status.removeAutomatic(startDegraded);
      if (!signal.aborted) this.#startCounter.end();
    }
    if (options.availableAfterFirstPass && this.#progress().waitingFor.length === 0)
      status.setAutomatic({ type: "OperatorControllersAvailable", status: "True" });
    this.publisher.request();
  }

  #assertInSetup(what: string): void {
    if (this.#phase === "setup") return;
    throw new Error(
      `operator.${what}() was called after set-up: move the call into the set-up function, outside any sync`,
    );
  }
}
