import { type ClusterVersion, parseClusterVersion } from "../../api/cluster-version.ts";
import { clusterVersionRef } from "../../api/kinds.ts";
import { leaseRefOf } from "../../explain/lease.ts";
import type { KubeClient } from "../../kube/client.ts";
import { rolloutStatus, watchFailures } from "../../updates/client/follow.ts";
import { type Disconnected, watchUntil } from "../../updates/client/watch-until.ts";
import { disconnectedText, finalFailureText, ProgressLog, rolloutLines } from "../follow.ts";
import { say } from "../output.ts";
import { deploymentRef, operatorPods } from "./component.ts";
import { whyNotRunning } from "./operator-state.ts";

/** Waits until the accepted release is applied and the new operator leads. A request for another release is ignored. */
export async function followInstall(client: KubeClient, image: string, timeoutMs: number | undefined): Promise<void> {
  const log = new ProgressLog(say);
  const onDisconnected = (state: Disconnected): void => log.update([disconnectedText(state)]);
  const result = await watchUntil(client, { timeoutMs, onDisconnected }, (watch) => {
    const leaseRef = leaseRefOf(undefined);
    const [versions, deployments, leases] = [watch(clusterVersionRef), watch(deploymentRef), watch(leaseRef)];
    const pods = watch(operatorPods);
    const finalFailures = watchFailures(watch);
    return () => {
      const object = versions.get(clusterVersionRef);
      if (!object) throw new Error("ClusterVersion was deleted");
      const live = parseClusterVersion(object);
      const operator = { deployment: deployments.get(deploymentRef), pods: pods.list(), lease: leases.get(leaseRef) };
      const waits = whyNotRunning(operator);
      const { done, lines } = progressOf(live, waits);
      log.update(lines);
      // Until the new operator has taken over, a failure may be that of the release which this one replaces.
      const failures = waits.length === 0 && live.status.desired?.image === image ? finalFailures(live) : [];
      if (failures.length > 0) throw new Error(finalFailureText("the install", failures));
      return done;
    };
  });
  if (result === "TimedOut") throw log.timeoutError();
}

function progressOf(clusterVersion: ClusterVersion, waits: string[]): { done: boolean; lines: string[] } {
  if ((clusterVersion.status.observedGeneration ?? 0) < clusterVersion.metadata.generation)
    return { done: false, lines: waits.length > 0 ? waits : ["Waiting for the operator to see the request"] };
  const rollout = rolloutStatus(clusterVersion);
  // A completed status may have been left by an operator that has gone.
  if (rollout.completed && waits.length > 0) return { done: false, lines: waits };
  return { done: rollout.completed, lines: [...waits, ...rolloutLines(rollout)] };
}
