import { copyJson } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import { type KindRef, type KubeObject, qualifiedName, refOf } from "../../api/object.ts";
import type { Discovery } from "../../kube/discovery.ts";
import type { Events } from "../../kube/events.ts";
import type { Sample } from "../../kube/metrics.ts";
import { asFiltered, type CachedWatch } from "../cached-watch.ts";
import type { Client } from "../client.ts";
import type { InternalControllerOptions, InternalSyncContext } from "../controller.ts";
import { definitionOf } from "../define-kind.ts";
import { ObjectFailure } from "../object-failure.ts";
import type { WatchOptions } from "../watch.ts";
import { OwnedKinds } from "./children.ts";
import { StalledError } from "./errors.ts";
import { FailureStreak } from "./failures.ts";
import { Finalizer } from "./finalizer.ts";
import type { Reconcile, ReconcilerOptions } from "./options.ts";
import { unreadyChildren } from "./readiness.ts";
import { redacted } from "./redact.ts";
import { Run, withParsedSpec } from "./run.ts";
import { latest, ObjectStatusWriter } from "./status-writer.ts";

/** Runs mostly wait for the network, and a few slow objects must not hold up the rest. */
export const defaultConcurrency = 64;
const jobPollMs = 5_000;
const objectStates = ["ready", "not_ready", "failing", "stalled"] as const;

export type ReconcilerEnvironment = {
  operatorName: string;
  client: Client;
  discovery: Discovery;
  events: Events;
  /** Aborts when the operator stops. */
  signal: AbortSignal;
  serverTime: () => number;
  startWatch: (options: WatchOptions) => CachedWatch;
  /** `failsForAll` has changed. */
  onChange: () => void;
};

/** The `sync` of a controller whose keys are objects with a status, children and a finalizer. */
export class Reconciler {
  readonly controller: InternalControllerOptions;
  readonly #options: ReconcilerOptions;
  readonly #environment: ReconcilerEnvironment;
  readonly #watch: CachedWatch;
  readonly #owned: OwnedKinds;
  readonly #ownedWithReady: KindRef[];
  readonly #finalizer: Finalizer | undefined;
  readonly #writer: ObjectStatusWriter | undefined;
  readonly #states = new Map<string, (typeof objectStates)[number]>();
  readonly #streaks = new Map<string, FailureStreak>();
  /** The objects that have failed, until `reconcile` first succeeds for any. */
  #failedAtStart: Set<string> | undefined = new Set();

  constructor(options: ReconcilerOptions, environment: ReconcilerEnvironment) {
    const { name, owns = [], finalizer, watches = [], concurrency = defaultConcurrency } = options;
    const { operatorName, client, discovery, startWatch, serverTime } = environment;
    const watch = asFiltered(options.for)?.cache;
    if (!watch) throw new Error(`reconciler ${name} has no watch as "for": pass what operator.watch() returns`);
    const { ownsStatus = definitionOf(watch.options) !== undefined } = options;
    if (ownsStatus && watch.options.metadataOnly)
      throw new Error(
        `reconciler ${name} cannot keep a status that it does not see: remove metadataOnly, or set ownsStatus to false`,
      );
    this.#options = options;
    this.#environment = environment;
    this.#watch = watch;
    this.#owned = new OwnedKinds({
      operator: operatorName,
      reconciler: name,
      owners: watch,
      owns,
      watch: startWatch,
      client,
      discovery,
    });
    this.#ownedWithReady = owns.filter((kind) => definitionOf(kind));
    this.#finalizer = finalizer && new Finalizer(finalizer.name, watch, client, startWatch);
    this.#writer = ownsStatus ? new ObjectStatusWriter(watch, client, serverTime) : undefined;
    this.controller = {
      ...options,
      concurrency,
      watches: [...watches, ...this.#owned.sources, ...(this.#finalizer?.sources ?? [])],
      sync: (key, context) => this.#sync(key, context),
    };
  }

  /** Several objects have failed and none has succeeded, so the fault is more likely this version's than theirs. */
  get failsForAll(): boolean {
    return (this.#failedAtStart?.size ?? 0) > 1;
  }

  /** How many objects each state had at their last run. */
  samples(): Sample[] {
    const states = [...this.#states.values()];
    return objectStates.map((state) => ({
      labels: { controller: this.#options.name, state },
      value: states.filter((each) => each === state).length,
    }));
  }

  async #sync(key: string, context: InternalSyncContext): Promise<void> {
    const object = this.#watch.peek(key) ?? (await this.#finalizer?.findUnselected(key));
    const cleanup = object && this.#finalizer?.isDue(object) ? this.#options.finalizer?.cleanup : undefined;
    if (!object || (object.metadata.deletionTimestamp && !cleanup)) return this.#forget(key);
    const run = new Run(object, context, this.#writer !== undefined, this.#environment.signal);
    try {
      const exists = await (cleanup ? this.#cleanUp(run, cleanup) : this.#reconcile(run));
      if (!exists) return this.#forget(key);
    } catch (error) {
      return this.#fail(key, run, error);
    }
    const { report } = run;
    await this.#writeStatus(key, run);
    this.#streaks.delete(key);
    this.#states.set(
      key,
      report.find("Ready", "True") ? "ready" : report.find("Stalled", "True") ? "stalled" : "not_ready",
    );
  }

  /** Returns whether the object still exists. */
  async #reconcile(run: Run): Promise<boolean> {
    const copy = withParsedSpec(run.object, this.#watch.options);
    const object = this.#finalizer ? await this.#finalizer.add(run.object) : run.object;
    if (!object) return false;
    if (object !== run.object) {
      run.context.seen((run.object = object));
      copy.metadata = copyJson(object.metadata);
    }
    await run.call(this.#options.reconcile, copy, this.#owned.of(object, run.context.seen));
    this.#changeFailed(() => (this.#failedAtStart = undefined));
    const { report, applied } = run;
    if (report.conditions.get("Ready")) return true;
    const unready =
      report.find("Stalled", "True") ??
      report.find("Reconciling", "True") ??
      unreadyChildren(applied, this.#ownedWithReady);
    report.setCondition("Ready", !unready, unready ?? { reason: "Reconciled" });
    return true;
  }

  /** Returns whether the object still exists. */
  async #cleanUp(run: Run, cleanup: Reconcile<KubeObject>): Promise<boolean> {
    const { object, report, context } = run;
    let copy: KubeObject;
    try {
      copy = withParsedSpec(object, this.#watch.options);
    } catch {
      // An invalid spec must not make an object undeletable.
      copy = copyJson(object);
    }
    await run.call(cleanup, copy, this.#owned.of(object, context.seen));
    // The garbage collector would delete a Job along with its owner.
    const jobs = unreadyChildren(run.applied.filter((child) => isKind(child, kinds.job)));
    // Its events run only the owners that the watch selects.
    if (jobs && !this.#watch.peek(qualifiedName(object.metadata))) context.requeueAfter(jobPollMs);
    if (run.isRequeued || jobs) {
      const message = jobs?.message ?? "its cleanup has not finished";
      report.setCondition("Ready", false, report.find("Ready", "False") ?? { reason: "CleaningUp", message });
      if (!this.#writer) this.#environment.events.normal("CleaningUp", message, subjectOf(object));
      return true;
    }
    const kept = await this.#finalizer?.remove(latest(this.#watch, object));
    if (!kept) return false;
    run.object = kept;
    report.setCondition("Ready", false, { reason: "Deleting", message: "its cleanup has finished" });
    return true;
  }

  async #fail(key: string, run: Run, error: unknown): Promise<void> {
    const { object, report, context } = run;
    const safe = redacted(error, run.known);
    const streak = this.#streaks.get(key) ?? new FailureStreak();
    this.#streaks.set(key, streak);
    const blame = this.#environment.signal.aborted ? "transient" : streak.add(error, safe, performance.now());
    if (blame === "transient") {
      // The run has no verdict, but its fields may record something that it did.
      report.conditions.clear();
      await this.#writeStatus(key, run);
    } else {
      // A StalledError that the author's code throws is its verdict on the object, and no sign of a bug.
      const isVerdict = blame === "stalled" && run.hasEnded;
      this.#changeFailed(() => (isVerdict ? this.#failedAtStart?.delete(key) : this.#failedAtStart?.add(key)));
      const failed = object.metadata.deletionTimestamp ? "CleanupFailed" : "ReconcileFailed";
      const detail = { reason: error instanceof StalledError ? error.reason : failed, message: safe.message };
      report.setCondition("Ready", false, detail);
      if (blame === "stalled") report.setCondition("Stalled", true, detail);
      this.#states.set(key, blame === "stalled" ? "stalled" : "failing");
      const isNews = (await this.#writeStatus(key, run)) || !this.#writer;
      const about = [object.metadata.uid, object.metadata.generation, detail.reason].join();
      if (isNews && streak.isEventDue(about, performance.now()))
        this.#environment.events.warning(detail.reason, detail.message, subjectOf(object));
      if (blame === "stalled") return context.log.warn(detail, "the object is stalled until something changes");
    }
    throw streak.shown === "object" ? new ObjectFailure(safe.message, { cause: safe }) : safe;
  }

  /** Returns whether the status changed. A failure is the operator's, since the object cannot show it. */
  async #writeStatus(key: string, run: Run): Promise<boolean> {
    try {
      return (await this.#writer?.write(run.object, run.report, run.context)) ?? false;
    } catch (error) {
      this.#states.set(key, "failing");
      throw redacted(error, run.known);
    }
  }

  #changeFailed(change: () => void): void {
    const before = this.failsForAll;
    change();
    if (this.failsForAll !== before) this.#environment.onChange();
  }

  #forget(key: string): void {
    this.#changeFailed(() => this.#failedAtStart?.delete(key));
    this.#states.delete(key);
    this.#streaks.delete(key);
    this.#writer?.forget(key);
  }
}

const subjectOf = (object: KubeObject) => ({ ...refOf(object), uid: object.metadata.uid });
