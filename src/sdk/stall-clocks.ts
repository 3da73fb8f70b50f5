import { numberAt } from "../api/json.ts";
import { type KubeObject, objectKey, refOf } from "../api/object.ts";
import { rolloutOf } from "../api/readiness.ts";

/** What Kubernetes allows a Deployment by default. */
const defaultDeadlineSeconds = 600;

/** `seen` holds the states that this spec has been in, so that a pod which comes and goes does not pass for progress. */
type Clock = { spec: string; seen: Set<string>; stallsAt: number };

/**
 * Tells which workloads have stopped short of being rolled out. Kubernetes says so only of a Deployment, and only
 * while it is changing its template.
 */
export class StallClocks {
  #clocks = new Map<string, Clock>();
  #stalledAtStart: boolean;

  /** With `stalledAtStart`, what is unfinished at the first look has had its time, so that a restart hides nothing. */
  constructor(stalledAtStart: boolean) {
    this.#stalledAtStart = stalledAtStart;
  }

  /** `nextAt` is when another will have stalled, if nothing changes. */
  observe(workloads: KubeObject[], now: number): { stalled: KubeObject[]; nextAt: number } {
    const unfinished = workloads
      .filter((workload) => !rolloutOf(workload).done)
      .map((workload) => ({ workload, ...this.#advanced(workload, now) }));
    this.#clocks = new Map(unfinished.map(({ workload, ...clock }) => [objectKey(refOf(workload)), clock]));
    this.#stalledAtStart = false;
    return {
      stalled: unfinished.filter(({ stallsAt }) => stallsAt <= now).map(({ workload }) => workload),
      nextAt: Math.min(...unfinished.map(({ stallsAt }) => stallsAt).filter((time) => time > now)),
    };
  }

  #advanced(workload: KubeObject, now: number): Clock {
    const spec = `${workload.metadata.uid}/${workload.metadata.generation}`;
    const state = rolloutOf(workload).message;
    const before = this.#clocks.get(objectKey(refOf(workload)));
    if (before?.spec === spec && before.seen.has(state)) return before;
    const seconds = numberAt(workload, "spec", "progressDeadlineSeconds") ?? defaultDeadlineSeconds;
    const seen = before?.spec === spec ? before.seen : new Set<string>();
    return { spec, seen: seen.add(state), stallsAt: this.#stalledAtStart ? now : now + seconds * 1000 };
  }
}
