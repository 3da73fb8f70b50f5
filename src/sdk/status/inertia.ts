import type { ClusterOperatorStatus } from "../../api/cluster-operator.ts";
import type { KubeObject } from "../../api/object.ts";
import type { Clock } from "../clock.ts";
import { surfacedTypes } from "./named-conditions.ts";
import { StoredTimers, type Timer } from "./timers.ts";
import { inertiaOf, type InertiaRule, isGood, type TimedCondition } from "./union.ts";

/** True while the operator keeps ending before its first pass does. */
export const startDegraded = "OperatorStartDegraded";

/** An inertia may be `Infinity`, which gives no date. */
const longestServedMs = 365 * 86_400_000;

const isFailure = (name: string): boolean => /^\w*Degraded$/.test(name);

/** The timers of the conditions that inertia applies to. */
export function failureTimers(inputs: TimedCondition[]): [string, Timer][] {
  return inputs.filter((input) => isFailure(input.type) && !isGood(input)).map(({ type, since }) => [type, { since }]);
}

/** The failures that earlier processes left on the ClusterOperator, until this one knows better. */
export class EarlierFailures {
  readonly timers: StoredTimers;
  readonly #inertia: readonly InertiaRule[];
  readonly #surfaced: string[];
  #firstPassAt: number | undefined;

  constructor(
    clusterOperator: KubeObject | undefined,
    status: ClusterOperatorStatus,
    clock: Clock,
    inertia: readonly InertiaRule[],
  ) {
    this.timers = new StoredTimers(clusterOperator, clock);
    this.#inertia = inertia;
    this.#surfaced = surfacedTypes(status.conditions);
    const { inherited } = this.timers;
    const served = this.#surfaced
      .filter(isFailure)
      .map((type) => ({ type, since: performance.now() - Math.min(inertiaOf(type, inertia), longestServedMs) }));
    // Degraded stays True even if no stored time accounts for it, as after a step of the clock.
    if (!served.some(({ type, since }) => (inherited.get(type)?.since ?? Infinity) <= since))
      for (const { type, since } of served) inherited.set(type, { since });
  }

  /** When the oldest began; `Infinity` if there is none. */
  get since(): number {
    return Math.min(...this.inputs().map(({ since }) => since));
  }

  /** Times to inherit. A failure that is Unknown serves the same inertia as one that is True. */
  inputs(): TimedCondition[] {
    return [...this.timers.inherited].flatMap(([type, { since }]) =>
      isFailure(type) ? (["True", "Unknown"] as const).map((status) => ({ type, status, since })) : [],
    );
  }

  /** Whether the ClusterOperator named it as Degraded. */
  surfaced(type: string): boolean {
    return this.#surfaced.includes(type);
  }

  /**
   * Forgets each failure that this process has spoken of, and gives the time at which to call again. A check may run
   * outside any sync, so one that it is silent on is kept for its inertia after the first pass has succeeded.
   */
  prune(isKnown: (name: string) => boolean, firstPassDone: boolean, now: number): number {
    if (firstPassDone) this.#firstPassAt ??= now;
    let next = Infinity;
    for (const name of this.timers.inherited.keys()) {
      const expires = (this.#firstPassAt ?? Infinity) + (isFailure(name) ? inertiaOf(name, this.#inertia) : 0);
      if (isKnown(name) || expires <= now) this.timers.inherited.delete(name);
      else next = Math.min(next, expires);
    }
    return next;
  }
}
