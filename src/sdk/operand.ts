import type { NewCondition } from "../api/conditions.ts";
import type { KubeObject } from "../api/object.ts";
import { rolloutOf } from "../api/readiness.ts";
import { longestTimerMs } from "../kube/queue.ts";
import { StallClocks } from "./stall-clocks.ts";
import { workloadConditions, workloadType } from "./workload-conditions.ts";

/** Something that the operator runs. Until it is rolled out, neither its version nor the operator's moves. */
export interface Operand {
  /**
   * Judges by Deployments, DaemonSets and StatefulSets, as `client.apply` answered with them. It also sets the
   * conditions `<Name>WorkloadAvailable`, `<Name>WorkloadProgressing` and `<Name>WorkloadDegraded`. The last is True
   * when a workload has failed, or has made no progress for ten minutes or for its `progressDeadlineSeconds`.
   *
   * @example
   * web.track(await client.apply(deployment), await client.apply(daemonSet));
   */
  readonly track: (workload: KubeObject, ...more: KubeObject[]) => void;
  /**
   * For an operand that is judged some other way.
   *
   * @example
   * database.setRolledOut(schemaVersion === wanted);
   */
  readonly setRolledOut: (rolledOut: boolean) => void;
}

export type OperandEnvironment = {
  setCondition: (condition: NewCondition) => void;
  setRolledOut: (rolledOut: boolean) => void;
  /** Whether an earlier process left this condition True. */
  wasTrue: (type: string) => boolean;
};

export function createOperand(name: string, { setCondition, setRolledOut, wasTrue }: OperandEnvironment): Operand {
  let clocks: StallClocks | undefined;
  let timer: NodeJS.Timeout | undefined;

  function track(...workloads: KubeObject[]): void {
    const now = Date.now();
    clocks ??= new StallClocks(wasTrue(workloadType(name, "Degraded")));
    const { stalled, nextAt } = clocks.observe(workloads, now);
    for (const condition of workloadConditions(name, workloads, stalled)) setCondition(condition);
    setRolledOut(workloads.every((workload) => rolloutOf(workload).done));
    clearTimeout(timer);
    // A workload that is stuck causes no event, and so no further call.
    if (nextAt < Infinity)
      timer = setTimeout(() => track(...workloads), Math.min(nextAt - now, longestTimerMs)).unref();
  }

  return {
    track,
    setRolledOut(rolledOut) {
      clearTimeout(timer);
      setRolledOut(rolledOut);
    },
  };
}
