import { operatorVersion, type RelatedObject } from "../../api/cluster-operator.ts";
import { conditionIs, findCondition } from "../../api/conditions.ts";
import { numberAt, sameJson, stringAt, valueAt } from "../../api/json.ts";
import { kinds } from "../../api/kinds.ts";
import { groupOf, type KubeObject } from "../../api/object.ts";
import type { Events } from "../../kube/events.ts";
import type { Clock } from "../clock.ts";
import type { ConfigResource } from "../config.ts";
import type { CachedWatch } from "../cached-watch.ts";
import { statusChanges } from "./changes.ts";
import { type ComposedStatus, composeStatus, type Progress, type StatusInputs } from "./compose.ts";
import { nextChange } from "./inertia.ts";
import { storedConditions } from "./named-conditions.ts";
import { StatusWriter, type WriteCall, type WriterEnvironment } from "./writer.ts";
import { PreviousFailures, failureTimers, startDegraded, statusOf } from "./previous-failures.ts";
import type { TimedCondition } from "./conditions.ts";
import type { PreviousOperands } from "./operand-tracker.ts";
import { StatusRecorder } from "./recorder.ts";
import type { Timer } from "./timers.ts";

export type PublisherEnvironment = WriterEnvironment & {
  clock: Clock;
  events: Events;
  clusterOperator: CachedWatch;
  config: ConfigResource | undefined;
  progress: () => Progress;
};

const noAvailableWarning =
  'no condition ends with "Available", so a release will wait for this operator; set one, or the option availableAfterFirstPass';

/** Publishes the status to the ClusterOperator and to the config resource, independently of each other. */
export class StatusPublisher implements PreviousOperands {
  readonly recorder: StatusRecorder;
  readonly #environment: PublisherEnvironment;
  readonly #operatorWriter: StatusWriter;
  readonly #writers: StatusWriter[];
  #last: ComposedStatus | undefined;
  #previous: PreviousFailures | undefined;
  /** The workloads whose inherited timers have been taken. */
  readonly #takenTimers = new Set<string>();
  #unfinishedStarts = 0;
  #onWritten = (): void => {};
  #warned = false;

  constructor(environment: PublisherEnvironment) {
    const { options, clusterOperator, config, progress } = (this.#environment = environment);
    const ref = { ...kinds.clusterOperator, name: options.name };
    const allKeysRan = (): boolean => progress().allKeysRan;
    this.recorder = new StatusRecorder(config !== undefined, () => this.request(), allKeysRan);
    const size = (): number => this.recorder.size;
    this.#operatorWriter = new StatusWriter(
      environment,
      { ref, watch: clusterOperator, size },
      this.#writeOperator.bind(this),
    );
    this.#writers = [this.#operatorWriter];
    if (config)
      this.#writers.push(
        new StatusWriter(environment, { ref: config.ref, watch: config.watch, size }, this.#writeConfig.bind(this)),
      );
  }

  /** Resolves when the ClusterOperator is first up to date. */
  start(unfinishedStarts: number): Promise<void> {
    this.#unfinishedStarts = unfinishedStarts;
    for (const writer of this.#writers) writer.start();
    return new Promise((resolve) => (this.#onWritten = resolve));
  }

  request(): void {
    for (const writer of this.#writers) writer.request();
  }

  overdue(): string[] {
    return this.#writers.flatMap((writer) => writer.overdue());
  }

  async stop(): Promise<void> {
    await Promise.all(this.#writers.map((writer) => writer.stop()));
  }

  wasTrue(type: string): boolean {
    const { config, clock } = this.#environment;
    const previous = this.#previousOrCached();
    if (previous.timers.found) return false;
    if (!config) return previous.degradedTypes.includes(type);
    return conditionIs(storedConditions(config.peek(), clock), type, "True");
  }

  takeTimer(name: string): Timer | undefined {
    if (this.#takenTimers.has(name)) return undefined;
    const timer = this.#previousOrCached().timers.inherited.get(name);
    if (timer || !this.#previous) this.#takenTimers.add(name);
    return timer;
  }

  /** A sync may run before the first status write has read the ClusterOperator. */
  #previousOrCached(): PreviousFailures {
    const { options, clusterOperator, clock } = this.#environment;
    return this.#previous ?? new PreviousFailures(clusterOperator.peek(options.name), clock, options.inertia);
  }

  /** One early exit may be a rollout or a drain. A crash loop takes two, or one that follows a failure. */
  #reportCrashLoop(previous: PreviousFailures): void {
    const { since } = previous;
    if (this.#unfinishedStarts < (since < Infinity ? 1 : 2) || this.#environment.progress().allKeysRan) return;
    if (since < Infinity) previous.timers.inherited.set(startDegraded, { since });
    const message =
      "the operator keeps ending before its controllers have run once; see the log of its previous container";
    this.recorder.setAutomatic({ type: startDegraded, status: "True", reason: "Restarting", message });
  }

  #conditions(object: KubeObject | undefined): TimedCondition[] {
    const { config, clock } = this.#environment;
    this.recorder.flush();
    const stored = storedConditions(object, clock);
    const complete = this.#previous !== undefined && (!config || object !== undefined);
    this.recorder.conditions.inherit([...stored, ...(this.#previous?.inputs() ?? [])], complete, clock);
    return this.recorder.conditions.mergedWith(stored);
  }

  #related(): RelatedObject[] {
    const { options, kube, config } = this.#environment;
    const resource = config && kube.discovery.lookup(config.ref)?.plural;
    return [
      { group: "", resource: "namespaces", name: options.namespace },
      ...(resource ? [{ ...config.ref, group: groupOf(config.ref), resource }] : []),
      ...(options.relatedObjects ?? []),
      ...this.recorder.related.flat(),
    ];
  }

  #statusInputs(): StatusInputs {
    const { options, config } = this.#environment;
    const progress = this.#environment.progress();
    return {
      ...progress,
      inputs: this.#conditions(config?.peek()),
      inertia: options.inertia ?? [],
      unmanaged: config?.managementState() === "Unmanaged",
      version: options.version,
      operands: this.recorder.operands,
      removeStaleVersions: options.removeStaleVersions ?? false,
      related: this.#related(),
      isRelatedComplete: (this.recorder.related.length > 0 && progress.allKeysRan) || progress.waitingFor.length === 0,
    };
  }

  async #writeOperator(found: KubeObject | undefined, call: WriteCall): Promise<void> {
    const { options, kube, clock, log, events, clusterOperator, config } = this.#environment;
    const before = statusOf(found);
    if (!this.#previous) this.#reportCrashLoop((this.#previous = new PreviousFailures(found, clock, options.inertia)));
    const previous = this.#previous;
    this.#last ??= { status: before, inherited: before.conditions ?? [] };
    // Wait for the config's first list: the state may be Unmanaged, whose stored status must not be overwritten.
    if (config && !config.watch.synced && !config.watch.failure && before.conditions) return;
    const live =
      found ?? (await kube.create({ ...kinds.clusterOperator, metadata: { name: options.name }, spec: {} }, call));

    const [state, now] = [this.#statusInputs(), performance.now()];
    const { status } = (this.#last = composeStatus(state, this.#last, before, now));
    const { conditions, operands } = this.recorder;
    const firstPassDone = state.waitingFor.length === 0;
    const expires = previous.prune((name) => conditions.has(name) || this.#takenTimers.has(name), firstPassDone, now);
    this.#operatorWriter.request(Math.min(expires, nextChange(state.inputs, state.inertia, now)) - now);
    if (firstPassDone && !this.#warned && findCondition(status.conditions, "Available")?.reason === "NoData") {
      this.#warned = true;
      log.warn({}, noAvailableWarning);
    }
    const timers = [...failureTimers(conditions.mergedWith([])), ...operands.flatMap((each) => [...each.timers])];
    const next = { ...status, extension: previous.timers.extension(valueAt(live, "status", "extension"), timers) };
    if (sameJson(next, live["status"])) return this.#onWritten();

    clusterOperator.record(await kube.replace({ ...live, status: next }, { ...call, subresource: "status" }));
    this.#onWritten();
    for (const { reason, message } of statusChanges(before, status)) {
      log.info({ reason }, message);
      events.normal(reason, message);
    }
    if (operatorVersion(before) !== operatorVersion(status)) this.request();
  }

  async #writeConfig(live: KubeObject | undefined, call: WriteCall): Promise<void> {
    const { kube, config, progress } = this.#environment;
    if (!live || !config) return;
    const conditions = this.#conditions(live).map(({ since: _since, ...condition }) => condition);
    const observed =
      progress().waitingFor.length === 0 && live.metadata.generation === config.peek()?.metadata.generation;
    const fields = {
      conditions,
      observedGeneration: observed ? live.metadata.generation : numberAt(live, "status", "observedGeneration"),
      version: operatorVersion(this.#last?.status ?? {}) ?? stringAt(live, "status", "version"),
    };
    if (Object.entries(fields).every(([key, value]) => sameJson(value, valueAt(live, "status", key)))) return;
    const patch = { metadata: { resourceVersion: live.metadata.resourceVersion }, status: fields };
    // Strict, because a field that the CRD prunes would otherwise be rewritten for ever.
    config.watch.record(await kube.patch(config.ref, patch, { ...call, subresource: "status", strict: true }));
  }
}
