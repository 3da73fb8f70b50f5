import { parseClusterVersion } from "../../api/cluster-version.ts";
import { clusterVersionRef, releaseStateRef } from "../../api/kinds.ts";
import { parseReleaseState } from "../../api/release-state.ts";
import { requestedValuesRef } from "../../desired/values/requested.ts";
import type { KubeClient } from "../../kube/client.ts";
import { rolloutStatus, watchFailures } from "../../updates/client/follow.ts";
import { type Watch, watchUntil } from "../../updates/client/watch-until.ts";
import { disconnectedText, finalFailureText, ProgressLog, rolloutLines } from "../follow.ts";
import { say } from "../output.ts";

/** Waits until the operator has taken the values in, and has applied them. Throws if it refuses them, or they fail. */
export async function followValues(
  client: KubeClient,
  namespace: string,
  { timeoutMs, signal }: { timeoutMs?: number; signal?: AbortSignal },
): Promise<void> {
  const log = new ProgressLog(say);
  const began = performance.now();
  const until = async (start: (watch: Watch) => () => boolean): Promise<void> => {
    const result = await watchUntil(
      client,
      {
        timeoutMs: timeoutMs && Math.max(1, began + timeoutMs - performance.now()),
        signal,
        onDisconnected: (state) => log.update([disconnectedText(state)]),
      },
      start,
    );
    if (result === "TimedOut") throw log.timeoutError();
  };

  await until((watch) => {
    const ref = requestedValuesRef(namespace);
    const [secrets, states] = [watch(ref), watch(releaseStateRef)];
    return () => {
      const { observedVersion, refusal } = parseReleaseState(states.get(releaseStateRef)).status.values ?? {};
      const isObserved = observedVersion === secrets.get(ref)?.metadata.resourceVersion;
      if (isObserved && refusal) throw new Error(`the values were refused: ${refusal}`);
      if (!isObserved) log.update(["Waiting for the operator to see the values"]);
      return isObserved;
    };
  });
  // A watch that starts now cannot show the completion from before the change.
  await until((watch) => {
    const versions = watch(clusterVersionRef);
    const finalFailures = watchFailures(watch);
    return () => {
      const object = versions.get(clusterVersionRef);
      if (!object) throw new Error("ClusterVersion was deleted");
      const live = parseClusterVersion(object);
      const rollout = rolloutStatus(live);
      log.update(rolloutLines(rollout));
      const failures = finalFailures(live);
      if (failures.length > 0) throw new Error(finalFailureText("the change of values", failures));
      return rollout.completed;
    };
  });
}
