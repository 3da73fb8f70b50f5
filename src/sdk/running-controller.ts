import type { NewCondition } from "../api/conditions.ts";
import { copyJson } from "../api/json.ts";
import { type KubeObject, objectKey, qualifiedName, refOf } from "../api/object.ts";
import { truncate } from "../api/text.ts";
import type { KubeClient } from "../kube/client.ts";
import { hasCode } from "../kube/errors.ts";
import type { Logger } from "../kube/log.ts";
import { stuckWork } from "../kube/queue-health.ts";
import { type QueueFailure, WorkQueue } from "../kube/queue.ts";
import type { ConfigResource, ManagementState } from "./config.ts";
import type { Controller, InternalControllerOptions, KeySource } from "./controller.ts";
import type { OperatorMetrics } from "./metrics.ts";
import { ObjectFailure } from "./object-failure.ts";
import { explainError } from "./permissions.ts";
import type { Sync, SyncResult } from "./status/per-key.ts";
import type { StatusRecorder } from "./status/recorder.ts";
import { stuckReason } from "./status/inertia.ts";
import { CachedWatch } from "./cached-watch.ts";
import type { Watch } from "./watch.ts";

export type ControllerEnvironment = {
  log: Logger;
  signal: AbortSignal;
  config: ConfigResource | undefined;
  status: Pick<StatusRecorder, "runInSync" | "endSync">;
  /** The controller's condition, or its progress, may have changed. */
  onChange: () => void;
  kube: KubeClient;
  metrics: OperatorMetrics | undefined;
};

type Failure = { reason: string; message: string };

const maxFailuresShown = 5;
/** Debounces rechecks, so that a burst of syncs causes only one for each key. */
const recheckDelayMs = 1_000;

export class RunningController implements Controller {
  readonly name: string;
  readonly deadlineMs: number;
  readonly states: ManagementState[];
  readonly queue: WorkQueue;
  readonly #options: InternalControllerOptions;
  readonly #environment: ControllerEnvironment;
  readonly #failures = new Map<string, Failure>();
  /** The keys of the current full pass that have not succeeded yet. Undefined until the controller starts. */
  #pending: Set<string> | undefined;
  /** The config resource's revision when the pass began. */
  #passRevision: string | undefined;
  readonly #mappingFailures = new Map<string, Failure>();
  readonly #sources: KeySource[] = [];
  readonly #queuedBeforeStart = new Set<string>();
  /** Keys that an object no longer maps to, and that may therefore be deleted. */
  readonly #maybeDeleted = new Set<string>();
  readonly #rechecks = new Set<string>();
  /** Keys that are new, or whose objects changed while a watch was stale, and that have not succeeded since. */
  readonly #unsynced = new Set<string>();
  /** For each running key, the resourceVersions of the changes that came meanwhile. */
  readonly #changes = new Map<string, Set<string | undefined>>();

  constructor(options: InternalControllerOptions, environment: ControllerEnvironment) {
    this.name = options.name;
    this.deadlineMs = options.deadlineMs ?? 300_000;
    this.states = options.runWhen ?? ["Managed", "Force"];
    this.#options = options;
    this.#environment = environment;
    this.queue = new WorkQueue({
      concurrency: options.concurrency,
      budget: environment.kube.budget,
      run: (key) => this.#run(key),
      onFailure: (key, failure) => this.#onFailure(key, failure),
    });
    for (const result of ["success", "error"]) environment.metrics?.syncs.inc({ controller: this.name, result }, 0);
    const own = options.for && { watch: options.for, keys: ({ metadata }: KubeObject) => [qualifiedName(metadata)] };
    if (own) this.#watchSource(own);
    for (const source of options.watches ?? []) {
      if ("keys" in source) this.#watchSource({ watch: source.watch, keys: (object) => source.keys(copyJson(object)) });
      else this.#watchForAllKeys(this.#asCachedWatch(source));
    }
    environment.config?.watch.subscribe(() => {
      if (this.#pending && this.#passRevision !== environment.config?.revision) this.start();
    });
  }

  /** Whether every key has succeeded for the current config. A pass for an older one may have been skipped. */
  get succeeded(): boolean {
    return this.#pending?.size === 0 && this.#passRevision === this.#environment.config?.revision;
  }

  /** Whether the keys' reports are complete: the pass has succeeded, no key is failing, and no new key is waiting. */
  get isUpToDate(): boolean {
    return this.succeeded && this.#failures.size === 0 && this.#unsynced.size === 0;
  }

  /** Whether every key of the current full pass has succeeded, failed or passed its deadline. */
  get allKeysRan(): boolean {
    if (!this.#pending) return false;
    return this.#pending.size <= this.#failures.size && [...this.#pending].every((key) => this.#failures.has(key));
  }

  /** Begins a full pass. */
  start(): void {
    this.#pending = new Set([...this.#keys(), ...this.#queuedBeforeStart, ...this.#failures.keys()]);
    this.#passRevision = this.#environment.config?.revision;
    this.#queuedBeforeStart.clear();
    for (const key of this.#pending) this.queue.add(key);
    this.#environment.onChange();
  }

  enqueue(key?: string): void {
    if (this.#pending) for (const each of key === undefined ? this.#keys() : [key]) this.queue.add(each);
    else if (key !== undefined) this.#queuedBeforeStart.add(key);
  }

  stuck(): string[] {
    return stuckWork(this.queue, `controller ${this.name}`, this.deadlineMs);
  }

  /** Undefined until a key fails or the pass succeeds, so that a restart does not clear a failure before a retry. */
  condition(): NewCondition | undefined {
    const type = `${this.name}ControllerDegraded`;
    // Stuck keys sort first, so that they set the reason and are never truncated away.
    const failures = [...this.#failures, ...this.#mappingFailures].toSorted(
      ([a, first], [b, second]) =>
        Number(second.reason === stuckReason) - Number(first.reason === stuckReason) || (a < b ? -1 : 1),
    );
    if (!failures[0]) return this.succeeded ? { type, status: "False" } : undefined;
    const lines = failures
      .slice(0, maxFailuresShown)
      .map(([key, { message }]) => (key === "cluster" && !this.#options.for ? message : `${key}: ${message}`));
    if (failures.length > lines.length) lines.push(`and ${failures.length - lines.length} more`);
    return { type, status: "True", reason: failures[0][1].reason, message: lines.join("\n") };
  }

  #asCachedWatch(watch: Watch): CachedWatch {
    if (watch instanceof CachedWatch) return watch;
    throw new Error(`controller ${this.name} was given something that is no watch: pass what operator.watch() returns`);
  }

  /** Events before the start are ignored, since the first pass runs every key. */
  #watchSource(source: KeySource): void {
    this.#sources.push(source);
    const watch = this.#asCachedWatch(source.watch);
    watch.subscribe((object, previous) => {
      if (!this.#pending) return;
      const [before = [], after = []] = [previous, object].map((each) => (each ? this.#keysOf(source, each) : []));
      for (const key of before) if (!after.includes(key)) this.#maybeDeleted.add(key);
      for (const key of after) if (!watch.live || !before.includes(key)) this.#unsynced.add(key);
      for (const key of [...before, ...after])
        if (!this.#changes.get(key)?.add(object?.metadata.resourceVersion)) this.enqueue(key);
      if (!object && previous && this.#mappingFailures.delete(objectKey(refOf(previous)))) this.#environment.onChange();
    });
  }

  #watchForAllKeys(watch: CachedWatch): void {
    watch.subscribe(() => {
      if (this.#pending && !watch.live) for (const key of this.#keys()) this.#unsynced.add(key);
      this.enqueue();
    });
  }

  /** If `keys` throws, the object counts as a failure until it changes. It would otherwise be silently ignored. */
  #keysOf(source: KeySource, object: KubeObject): string[] {
    const name = objectKey(refOf(object));
    try {
      const keys = source.keys(object);
      if (this.#mappingFailures.delete(name)) this.#environment.onChange();
      return keys;
    } catch (error) {
      this.#environment.log.error({ controller: this.name, object: name, error: explainError(error) }, "keys failed");
      this.#mappingFailures.set(name, { reason: "SyncError", message: explainError(error) });
      this.#environment.onChange();
      return [];
    }
  }

  #keys(): string[] {
    const keys = this.#sources.flatMap((each) =>
      this.#asCachedWatch(each.watch)
        .peekAll()
        .flatMap((object) => this.#keysOf(each, object)),
    );
    return this.#options.for ? keys : ["cluster", ...keys];
  }

  #isDisabled(): boolean {
    const { config } = this.#environment;
    const state = config ? config.managementState() : "Managed";
    return !state || !this.states.includes(state);
  }

  #isDeleted(key: string): boolean {
    if (!this.#maybeDeleted.has(key)) return false;
    const isDeleted = this.#options.for ? !this.#options.for.get(key) : !this.#keys().includes(key);
    if (!isDeleted) this.#maybeDeleted.delete(key);
    return isDeleted;
  }

  /** A failing key already has a retry scheduled, and keeps its backoff. */
  #recheck(key: string): void {
    if (this.#failures.has(key) || this.#isDisabled()) return;
    this.#rechecks.add(key);
    this.queue.addAfter(key, recheckDelayMs);
  }

  async #sync(key: string, sync: Sync): Promise<void> {
    const { signal, status, metrics } = this.#environment;
    const startedAt = performance.now();
    const log = this.#environment.log.child({ controller: this.name, key });
    const watchdog = setTimeout(() => this.#onStuck(key, log), this.deadlineMs).unref();
    const changes = new Set<string | undefined>();
    this.#changes.set(key, changes);
    const seen = ({ metadata }: KubeObject): void => void changes.delete(metadata.resourceVersion);
    const context = { log, signal, seen, requeueAfter: (delay: number) => this.#requeue(key, delay) };
    let result: SyncResult = "error";
    try {
      await status.runInSync(sync, () => this.#options.sync(key, context));
      result = "success";
      log.debug({}, "synced");
    } finally {
      clearTimeout(watchdog);
      this.#changes.delete(key);
      if (changes.size > 0) this.enqueue(key);
      sync.ended = true;
      if (!signal.aborted) status.endSync(sync, result);
      metrics?.syncs.inc({ controller: this.name, result });
      metrics?.syncSeconds.inc({ controller: this.name }, (performance.now() - startedAt) / 1000);
    }
  }

  async #run(key: string): Promise<void> {
    const { signal, status, onChange } = this.#environment;
    const [pass, wasUnsynced] = [this.#pending, this.#unsynced.has(key)];
    const sync: Sync = {
      id: `${this.name}/${key}`,
      isDeleted: this.#isDeleted(key),
      isRecheck: this.#rechecks.delete(key),
      ended: false,
      isDisabled: () => this.#isDisabled(),
      recheck: () => this.#recheck(key),
    };
    let failure: ObjectFailure | undefined;
    if (this.#isDisabled()) status.endSync(sync, "disabled");
    else
      await this.#sync(key, sync).catch((error: unknown) => {
        if (!(error instanceof ObjectFailure)) throw error;
        failure = error;
      });
    if (sync.isDeleted) this.#maybeDeleted.delete(key);
    // A sync that ends because the operator is stopping may have done nothing.
    if (signal.aborted) return;
    const recovered = this.#failures.delete(key);
    const caughtUp = wasUnsynced && this.#unsynced.delete(key) && this.#unsynced.size === 0;
    if ((pass?.delete(key) && this.allKeysRan) || recovered || caughtUp) onChange();
    if (failure) throw failure;
  }

  #requeue(key: string, milliseconds: number): void {
    if (Number.isNaN(milliseconds)) throw new Error("requeueAfter was given NaN: give a time in milliseconds");
    this.queue.addAfter(key, milliseconds);
  }

  #onStuck(key: string, log: Logger): void {
    const message = `sync has not ended within its deadline of ${this.deadlineMs / 1000} s`;
    log.error({}, message);
    this.#failures.set(key, { reason: stuckReason, message });
    this.#environment.onChange();
  }

  #onFailure(key: string, { error, failures }: QueueFailure): void {
    const message = truncate(explainError(error instanceof ObjectFailure ? error.cause : error), 1024);
    // Conflicts are normal. Reporting one would be another write, which causes more conflicts.
    const isConflict = hasCode(error, 409) && failures < 4;
    const fields = { controller: this.name, key, failures, error: message };
    this.#environment.log[isConflict ? "debug" : "error"](fields, "sync failed; retrying");
    if (isConflict || error instanceof ObjectFailure) return;
    this.#failures.set(key, { reason: "SyncError", message });
    this.#environment.onChange();
  }
}
