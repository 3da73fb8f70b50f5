import { groupBy } from "../../api/group-by.ts";
import { type KubeObject, objectKey, type ObjectRef, refOf } from "../../api/object.ts";
import type { ReportedVerdict } from "../../api/rollout-report.ts";
import type { DesiredState } from "../../desired/state.ts";
import type { WorkQueue } from "../../kube/queue.ts";
import type { ActionContext } from "../apply/context.ts";
import { refusalOf } from "../apply/failures.ts";
import { taskQueue } from "../background/task.ts";
import { hasFinalizer, removeFinalizer } from "../jobs/finalizers.ts";
import { mapParallel } from "../parallel.ts";
import type { Plan } from "../plan/plan.ts";
import { findMarked } from "./find.ts";
import { type Fate, type Inspected, Inspector } from "./inspect.ts";
import { PruneProblems } from "./problems.ts";
import type { PruneRules } from "./reasons.ts";
import { type Entry, keyOf, leftoversIn, withPlan } from "./record.ts";
import { prunable, type ReadEarlier } from "./recover.ts";
import { RecordStore, type SavedWritten } from "./store.ts";
import { DroppedWatches } from "./watches.ts";

type Options = ActionContext & {
  saved: SavedWritten;
  readEarlier: ReadEarlier;
  /** Whether every step of the plan is done, as the watches show it now. */
  areStepsDone: () => boolean;
  /** Resolves when the watches have been found to miss nothing. */
  confirmSteps: () => Promise<void>;
  onChange: (isMilestone: boolean) => void;
};

export type PruneSnapshot = {
  isPaused: boolean;
  verdicts: ReportedVerdict[];
  /** Undefined if there is no record of what was written. */
  leftovers: ObjectRef[] | undefined;
  /** The keys of what has left the release and is gone. */
  pruned: ReadonlySet<string>;
};

/** The pruning of one plan. It is `Due` until it has been tried, and `Held` while a problem or a pause stops it. */
type Run = {
  plan: Plan;
  version: string;
  state: "Due" | "Held" | "Paused" | "Done";
  problems: PruneProblems;
  pruned: Set<string>;
};

const queueKey = "pruning";
const refusedWatchRetryMs = 60_000;

/** Deletes what has left the release once every step is done, and keeps count of the leftovers. */
export class Pruner {
  readonly queue: WorkQueue;
  readonly store: RecordStore;
  readonly #options: Options;
  readonly #watches: DroppedWatches;
  #run: Run | undefined;
  #overrides: PruneRules["overrides"];

  constructor(options: Options) {
    this.#options = options;
    this.store = new RecordStore(options.saved, options.save);
    this.queue = taskQueue(options, "cannot prune", { run: () => this.#work() });
    this.#watches = new DroppedWatches({
      ...options,
      onGone: () => this.queue.add(queueKey),
      onRefused: () => this.queue.addAfter(queueKey, refusedWatchRetryMs),
    });
  }

  get isDone(): boolean {
    return this.#run?.state === "Done";
  }

  snapshot(): PruneSnapshot {
    const { record } = this.store;
    return {
      isPaused: this.#run?.state === "Paused",
      verdicts: this.#run?.problems.verdicts ?? [],
      leftovers: record && leftoversIn(record).map(({ ref }) => ref),
      pruned: new Set(this.#run?.pruned),
    };
  }

  /** `verdicts` are those last reported for the same release and mode. */
  planChanged(plan: Plan, { selected, overrides }: DesiredState, verdicts: readonly ReportedVerdict[] = []): void {
    this.#overrides = overrides;
    const { version } = selected.release;
    const state = plan.policy.prunes || plan.policy.removesAbandoned ? "Due" : "Done";
    this.#run = { plan, version, state, problems: new PruneProblems(verdicts), pruned: new Set() };
    this.store.set(withPlan(this.store.record, plan, selected.release));
    if (this.store.record) this.queue.add(queueKey);
  }

  /** An exemption, or the end of a pause, may be what it waits for. */
  settingsChanged(): void {
    if (this.#run && !this.isDone) this.#run.state = "Due";
  }

  /** Call it when no step is left to decide, and when `mayAdvance` may have changed. */
  check(): void {
    if (this.#run?.state === "Due" && this.#isOpen(this.#run)) this.queue.add(queueKey);
  }

  async stop(): Promise<void> {
    this.#run = undefined;
    this.#watches.retain([]);
    await this.queue.stop();
  }

  #isOpen(run: Run): boolean {
    return run === this.#run && this.#options.areStepsDone() && this.#options.mayAdvance();
  }

  /** Asked before each deletion, since a gate that has opened can close again. */
  #mayDelete(run: Run): boolean {
    if (!this.#isOpen(run)) run.state = "Due";
    else if (run.plan.policy.pausable && this.#options.settings().pause) run.state = "Paused";
    else return true;
    return false;
  }

  async #work(): Promise<void> {
    const run = this.#run;
    if (!run) return;
    const wasDone = this.isDone;
    try {
      if (!wasDone) await this.#prune(run);
      await this.#forgetDeletedLeftovers();
    } finally {
      const leftovers = leftoversIn(this.store.record).map(({ ref }) => ref);
      if (run === this.#run) this.#watches.retain([...leftovers, ...run.problems.terminating]);
      this.#options.onChange(this.isDone && !wasDone);
    }
  }

  async #prune(run: Run): Promise<void> {
    const { client, readEarlier, confirmSteps } = this.#options;
    run.state = this.#isOpen(run) ? "Held" : "Due";
    if (run.state === "Due") return;
    const { record, entries } = await prunable(client, run.plan, this.store.record, readEarlier);
    if (run !== this.#run) return;
    this.store.set(record);
    const inspected = await this.#inspector(run).inspectAll(entries);
    if (inspected.some(({ fate }) => fate.type === "Prune" || fate.type === "Unreadable")) {
      await confirmSteps();
      if (!this.#mayDelete(run)) return;
    }
    for (const level of consecutiveLevels(inspected)) if (!(await this.#pruneLevel(run, level))) return;
    run.state = "Done";
  }

  /** Returns whether the level is done. As in an update, a problem holds up the rest of its component, and later levels. */
  async #pruneLevel(run: Run, level: Inspected[]): Promise<boolean> {
    const inspector = this.#inspector(run);
    const errors: unknown[] = [];
    let isDone = true;
    for (const chain of groupBy(level, ({ entry }) => entry.component)) {
      for (const { entry, fate } of chain) {
        const isSettled = await this.#settle(run, entry, fate, inspector).catch((error: unknown) => {
          run.problems.add(entry, entry.ref, error);
          errors.push(error);
          return false;
        });
        isDone &&= isSettled;
        if (!isSettled) break;
      }
    }
    // Throwing makes the queue try again, with backoff.
    if (errors.length > 0) throw errors[0];
    return isDone;
  }

  /** Deletes the object or leaves it, and records which. Returns false if that has to wait. */
  async #settle(run: Run, entry: Entry, surveyed: Fate, inspector: Inspector): Promise<boolean> {
    let fate = surveyed.type === "Prune" ? await inspector.inspect(entry) : surveyed;
    if (fate.type === "Unreadable") throw fate.error;
    if (fate.type === "Prune") {
      if (!this.#mayDelete(run)) return false;
      const { live } = fate;
      const hasGone = await this.#options.suspensions.unlessSuspended(entry.component, () => this.#delete(live));
      if (hasGone === "Suspended") run.problems.addSuspended(entry, refOf(live));
      else if (!hasGone) run.problems.add(entry, refOf(live));
      if (hasGone !== true) return false;
      fate = { type: "Gone" };
    }
    run.problems.remove(entry);
    if (fate.type === "Gone") run.pruned.add(keyOf(entry));
    if (fate.type === "Leftover") this.store.replace(entry, { ...entry, ref: fate.ref, leftover: fate.reason });
    else if (fate.type === "Current" || entry.leftover || (surveyed.type === "Gone" && entry.goneIn !== undefined))
      this.store.replace(entry, undefined);
    else this.store.replace(entry, { ...entry, goneIn: run.version });
    return true;
  }

  /** Returns whether the object has gone. */
  async #delete(live: KubeObject): Promise<boolean> {
    const { client, log } = this.#options;
    const { uid, resourceVersion, deletionTimestamp } = live.metadata;
    const ref = refOf(live);
    // With the version, a finalizer or an annotation that was added since the read still protects the object.
    if (!deletionTimestamp && (await client.delete(ref, { uid, resourceVersion })))
      log.info({ object: objectKey(ref) }, "pruned");
    if (hasFinalizer(live)) await removeFinalizer(client, live);
    return (await client.get(ref, { metadataOnly: true }))?.metadata.uid !== uid;
  }

  /** It makes no request while the watches show them all. */
  async #forgetDeletedLeftovers(): Promise<void> {
    const unseen = leftoversIn(this.store.record).filter(({ ref }) => !this.#watches.shows(ref));
    await mapParallel(unseen, undefined, async (entry) => {
      try {
        const live = await findMarked(this.#options.client, entry.ref);
        this.store.replace(entry, live && { ...entry, ref: refOf(live) });
      } catch (error) {
        // One that cannot be read still counts.
        refusalOf(error);
      }
    });
  }

  #inspector({ plan }: Run): Inspector {
    const { client, settings, namespace } = this.#options;
    return new Inspector(client, plan, () => ({ settings: settings(), overrides: this.#overrides, namespace }));
  }
}

function consecutiveLevels(inspected: readonly Inspected[]): Inspected[][] {
  const levels: Inspected[][] = [];
  for (const [index, one] of inspected.entries()) {
    if (index === 0 || one.entry.runLevel !== inspected[index - 1]?.entry.runLevel) levels.push([]);
    levels.at(-1)?.push(one);
  }
  return levels;
}
