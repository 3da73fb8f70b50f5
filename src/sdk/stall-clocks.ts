import { numberAt } from "../api/json.ts";
import type { KubeObject } from "../api/object.ts";
import { rolloutOf } from "../api/readiness.ts";
import type { Timer } from "./status/timers.ts";

/** What Kubernetes allows a Deployment by default. */
const defaultDeadlineSeconds = 600;

/**
 * Tells which workloads have stopped short of being rolled out. Kubernetes says so only of a Deployment, and only
 * while it is changing its template.
 */
export class StallClocks {
  /** Those of the unfinished workloads, by the names that `observe` was given. */
  timers = new Map<string, Timer>();
  readonly #inherit: (name: string) => Partial<Timer> | undefined;

  /** `inherit` hands over, once, what an earlier process knew of a workload. */
  constructor(inherit: (name: string) => Partial<Timer> | undefined) {
    this.#inherit = inherit;
  }

  /** `nextAt` is when another will have stalled, if nothing changes. */
  observe(workloads: Map<string, KubeObject>, now: number): { stalled: KubeObject[]; nextAt: number } {
    const [timers, stalled] = [new Map<string, Timer>(), [] as KubeObject[]];
    let nextAt = Infinity;
    for (const [name, workload] of workloads) {
      const before = this.timers.get(name) ?? this.#inherit(name);
      if (rolloutOf(workload).done) continue;
      const timer = advanced(workload, before, now);
      const seconds = numberAt(workload, "spec", "progressDeadlineSeconds") ?? defaultDeadlineSeconds;
      const stallsAt = timer.stalled ? now : timer.since + seconds * 1000;
      if (stallsAt <= now) stalled.push(workload);
      else nextAt = Math.min(nextAt, stallsAt);
      timers.set(name, { ...timer, stalled: stallsAt <= now });
    }
    this.timers = timers;
    return { stalled, nextAt };
  }
}

/** Only a state that this spec has not been in is progress, so that a pod which comes and goes gains no time. */
function advanced(workload: KubeObject, before: Partial<Timer> | undefined, now: number): Timer {
  const spec = `${workload.metadata.uid}/${workload.metadata.generation}`;
  const state = rolloutOf(workload).message;
  const { spec: was = spec, seen = [state], since = now, stalled } = before ?? {};
  if (was === spec && seen.includes(state)) return { spec, seen, since, stalled };
  return { spec, seen: [...(was === spec ? seen : []), state], since: now };
}
