import { retryDelay } from "../../kube/backoff.ts";
import type { WorkQueue } from "../../kube/queue.ts";
import { newRun, type Run } from "./run.ts";

/** A reason to run a key. */
export type Trigger = {
  /** The run whose writes it was. Undefined for someone else's change. */
  writer?: Run;
  /** The resourceVersions written. Undefined for a removal, which `seen` does not cover. */
  versions?: (string | undefined)[];
  /** Called if the key will not run soon because of this trigger. */
  onSkipped?: (key: string) => void;
};

export type SchedulerOptions = {
  name: string;
  queue: Pick<WorkQueue, "add" | "addAfter">;
  /** The key is in a loop, and its last writing run made these changes. */
  onLoop: (key: string, changes: Map<string, string[]>) => void;
  onLoopEnded: (key: string) => void;
};

type KeyState = {
  /** What the next run inherits from the triggers so far. Undefined if there have been none. */
  next?: Pick<Run, "depth" | "followsFailure">;
  last?: Run;
  /** How many of its runs before `last` triggered keys, with no outside change since. */
  rounds: number;
  isFailing: boolean;
  isReported: boolean;
  /** Set during a run: what can be decided only once its result is known. */
  afterRun?: (() => void)[];
  quiet?: NodeJS.Timeout;
};

/** Longer than ordinary chains of writes, such as a finalizer, then children, then ten phases in the status. */
const slowAfterRounds = 13;
const reportAfterRounds = 17;
const minQuietMs = 1_000;

/**
 * Decides when each trigger runs its key. Someone else's change runs it at once. The operator's own write does too,
 * unless it would cut a backoff short, or only such writes have been running the key.
 */
export class Scheduler {
  readonly #options: SchedulerOptions;
  /** Only keys that are triggered, running, failing or lately run by own writes. */
  readonly #states = new Map<string, KeyState>();

  constructor(options: SchedulerOptions) {
    this.#options = options;
  }

  trigger(key: string, trigger: Trigger = {}): void {
    const { writer, versions, onSkipped } = trigger;
    const state = this.#stateOf(key);
    if (!writer) {
      state.next = { depth: 0, followsFailure: false };
      return this.#options.queue.add(key);
    }
    if (state.afterRun) return void state.afterRun.push(() => this.trigger(key, trigger));
    const isOwn = writer.id === this.#idOf(key);
    const isSeen = isOwn && versions?.every((version) => version && writer.seen.has(version));
    if (isSeen || (state.isFailing && (isOwn || writer.followsFailure))) {
      onSkipped?.(key);
      return this.#forgetIfIdle(key, state);
    }
    const depth = Math.min(state.next?.depth ?? Infinity, writer.depth + 1);
    state.next = { depth, followsFailure: depth > 0 && (writer.followsFailure || Boolean(state.next?.followsFailure)) };
    const delay = delayAfter(roundsOf(state));
    if (delay === 0) return this.#options.queue.add(key);
    onSkipped?.(key);
    this.#options.queue.addAfter(key, delay);
  }

  /** Runs the key after a delay, unless it is failing or its current run fails: its retry is then the next run. */
  after(key: string, milliseconds: number): void {
    const [state, at] = [this.#states.get(key), performance.now() + milliseconds];
    if (state?.afterRun) state.afterRun.push(() => this.after(key, at - performance.now()));
    else if (!state?.isFailing) this.#options.queue.addAfter(key, milliseconds);
  }

  begin(key: string): Run {
    const state = this.#stateOf(key);
    // A retry repeats its round. If it began the count again, a loop that fails now and then would never be slowed.
    const isRetry = state.isFailing && !state.next;
    const { depth = 0, followsFailure = false } = (isRetry ? state.last : state.next) ?? {};
    const run = newRun(this.#idOf(key), depth, followsFailure || state.isFailing);
    const [rounds, changes] = [isRetry ? state.rounds : roundsOf(state), state.last?.changes];
    if (rounds >= slowAfterRounds) run.changes = new Map();
    clearTimeout(state.quiet);
    Object.assign(state, { rounds, last: run, next: undefined, afterRun: [], quiet: undefined });
    if (rounds >= reportAfterRounds && changes?.size && !state.isReported) {
      state.isReported = true;
      this.#options.onLoop(key, changes);
    }
    return run;
  }

  end(key: string, failed: boolean): void {
    const state = this.#stateOf(key);
    const { afterRun = [], rounds, isReported, last } = state;
    Object.assign(state, { isFailing: failed, afterRun: undefined });
    // The next trigger of a loop may come late, or by way of another key that is slowed as much as this one.
    const quietMs = Math.max(minQuietMs, 3 * delayAfter(rounds + 1));
    if (isReported || last?.depth) state.quiet = setTimeout(() => this.#onQuiet(key, state), quietMs).unref();
    for (const decide of afterRun) decide();
    this.#forgetIfIdle(key, this.#stateOf(key));
  }

  #onQuiet(key: string, state: KeyState): void {
    state.quiet = undefined;
    if (state.next) return;
    if (state.isReported) this.#options.onLoopEnded(key);
    Object.assign(state, { rounds: 0, last: undefined, isReported: false });
    this.#forgetIfIdle(key, state);
  }

  #forgetIfIdle(key: string, { next, isFailing, quiet }: KeyState): void {
    if (!next && !isFailing && !quiet) this.#states.delete(key);
  }

  #stateOf(key: string): KeyState {
    const state = this.#states.get(key) ?? { rounds: 0, isFailing: false, isReported: false };
    this.#states.set(key, state);
    return state;
  }

  #idOf(key: string): string {
    return `${this.#options.name}/${key}`;
  }
}

/** Both counts must be high: a key may sum up thousands of other keys' writes, or end a long chain of keys. */
function roundsOf({ rounds, last, next }: KeyState): number {
  return Math.min(rounds + Number(last?.triggered ?? false), next?.depth ?? 0);
}

function delayAfter(rounds: number): number {
  return rounds < slowAfterRounds ? 0 : retryDelay(rounds - slowAfterRounds + 1);
}
