import type { NewCondition } from "../../api/conditions.ts";
import { type KubeObject, objectKey, refOf } from "../../api/object.ts";
import { rolloutOf } from "../../api/readiness.ts";
import { maxTimerMs } from "../../kube/queue.ts";
import { checkDeadlines } from "./progress-deadlines.ts";
import { PerKey, type Sync, type SyncResult } from "./per-key.ts";
import type { Timer } from "./timers.ts";
import { workloadConditions, workloadType } from "./workload-conditions.ts";

/** What a previous process stored about its operands. */
export interface PreviousOperands {
  /** Whether it left this condition True, and stored no timers. */
  wasTrue(type: string): boolean;
  /** Returns, once, the timer that it kept for a workload. */
  takeTimer(name: string): Timer | undefined;
}

type OperandEnvironment = {
  previous: PreviousOperands;
  currentSync: () => Sync | undefined;
  allKeysRan: () => boolean;
  setCondition: (condition: NewCondition) => void;
  onChange: () => void;
};

/** What one key has reported about an operand. */
type KeyReport = {
  /** The names of its workloads, each with the sync that last tracked it. */
  tracked: Map<string, Sync | undefined>;
  /** Set by `setRolledOut`. It overrides the state of the workloads. */
  rolledOut?: boolean;
  /** The sync that reported last. */
  lastSync?: Sync;
  /** The key was not known to be rolled out, and its running sync may still track more workloads. */
  unfinished?: boolean;
};

/** Combines the reports of all keys about one operand. */
export class OperandTracker {
  readonly name: string;
  readonly version: string;
  rolledOut = false;
  /** The timer of each workload that is not rolled out. */
  timers = new Map<string, Timer>();
  readonly #environment: OperandEnvironment;
  readonly #reports = new PerKey<KeyReport>({
    objects: ({ tracked }) => [...tracked.keys()],
    problem: ({ rolledOut }) => (rolledOut === false ? "not rolled out" : undefined),
    onSuccess: ({ tracked, rolledOut }, sync) => ({ tracked: trackedBy(sync, tracked), rolledOut }),
    onChange: () => this.#update(),
  });
  /** The newest copy of each workload, since several keys may track the same one. */
  readonly #workloads = new Map<string, KubeObject>();
  /** Undefined until a workload is tracked. */
  #stalledAtStart: boolean | undefined;
  #timeout: NodeJS.Timeout | undefined;

  constructor(name: string, version: string, environment: OperandEnvironment) {
    this.name = name;
    this.version = version;
    this.#environment = environment;
  }

  get size(): number {
    return this.#reports.size;
  }

  flush(): void {
    this.#reports.flush();
  }

  track(workloads: KubeObject[]): void {
    // Throws for anything that is not a workload, before any state changes.
    workloads.forEach(rolloutOf);
    this.#stalledAtStart ??= this.#environment.previous.wasTrue(workloadType(this.name, "Degraded"));
    const names = workloads.map((workload) => {
      const name = `${this.name}: ${objectKey(refOf(workload))}`;
      const { uid, generation = 0 } = workload.metadata;
      const known = this.#workloads.get(name)?.metadata;
      if (!uid || known?.uid !== uid || (known.generation ?? 0) <= generation) this.#workloads.set(name, workload);
      return name;
    });
    this.#set(names, undefined);
  }

  setRolledOut(rolledOut: boolean): void {
    this.#set([], rolledOut);
  }

  endSync(sync: Sync, result: SyncResult): void {
    this.#reports.endSync(sync, result);
  }

  #set(names: string[], rolledOut: boolean | undefined): void {
    const sync = this.#environment.currentSync();
    const running = sync?.ended === false;
    const before = this.#reports.get(sync);
    const kept = running && before ? before.tracked : [];
    const tracked = new Map([...kept, ...names.map((name) => [name, sync] as const)]);
    const unfinished = running && (!before || before.unfinished || before.rolledOut === false);
    // `setRolledOut(false)` lasts for the whole sync, which may find one workload missing and then track another.
    const staysFalse = running && before?.lastSync === sync && before.rolledOut === false;
    const report = { tracked, rolledOut: rolledOut ?? (staysFalse ? false : undefined), lastSync: sync, unfinished };
    this.#reports.set(sync, report, names.length > 0);
  }

  #update(): void {
    const { previous, setCondition, onChange, allKeysRan } = this.#environment;
    const [reports, now] = [this.#reports.values(), performance.now()];
    const names = new Set(reports.flatMap(({ tracked }) => [...tracked.keys()]));
    for (const name of this.#workloads.keys()) if (!names.has(name)) this.#workloads.delete(name);
    // Sorted, so that the messages do not depend on the order of the syncs.
    const workloads = new Map([...this.#workloads].toSorted(([a], [b]) => (a < b ? -1 : 1)));
    const previousTimer = (name: string): Partial<Timer> =>
      this.timers.get(name) ?? previous.takeTimer(name) ?? { stalled: this.#stalledAtStart };
    const { timers, stalled, nextAt } = checkDeadlines(workloads, previousTimer, now);
    this.timers = timers;
    if (this.#stalledAtStart && allKeysRan()) this.#stalledAtStart = false;

    const isDone = (name: string): boolean => workloads.has(name) && !this.timers.has(name);
    const done = reports.every(
      (report) => !report.unfinished && (report.rolledOut ?? [...report.tracked.keys()].every(isDone)),
    );
    // An operand whose workloads are all gone gets good conditions only if it is reported as rolled out.
    if (workloads.size > 0 || (done && this.#stalledAtStart !== undefined))
      for (const condition of workloadConditions(this.name, [...workloads.values()], stalled)) setCondition(condition);
    if (this.rolledOut !== done) onChange();
    this.rolledOut = done;
    clearTimeout(this.#timeout);
    // A stuck workload causes no event, so a timer has to check its deadline.
    if (nextAt < Infinity)
      this.#timeout = setTimeout(() => this.#update(), Math.min(Math.ceil(nextAt - now), maxTimerMs)).unref();
  }
}

function trackedBy(sync: Sync, tracked: KeyReport["tracked"]): KeyReport["tracked"] {
  return new Map([...tracked].filter(([, trackedIn]) => trackedIn === sync));
}
