import { messageOf } from "../../../api/text.ts";
import { diagnose } from "../../../explain/diagnose.ts";
import { stateToExplain } from "../../../explain/state.ts";
import type { Reading } from "../../../fleet/update/standing.ts";
import type { KubeClient } from "../../../kube/client.ts";
import { startDeadline } from "../../../kube/deadline.ts";
import { aborted } from "../../../kube/signals.ts";
import { takeSnapshot } from "../../snapshot/live.ts";

const readTimeoutMs = 15_000;

/** Rejects unless all of it could be read: a ReleaseState that is missed would pass for one with no window or pause. */
export async function readCluster(client: KubeClient): Promise<Reading> {
  const { signal, release } = startDeadline(readTimeoutMs, undefined, "no answer in");
  const snapshot = await Promise.race([takeSnapshot(client), aborted(signal)]).finally(release);
  if (!snapshot) throw new Error(messageOf(signal.reason));
  const facts = stateToExplain(snapshot);
  const { clusterVersion, releaseState: state } = facts;
  const [gap] = snapshot.gaps;
  if (gap || !clusterVersion || !state)
    throw new Error(gap ?? facts.gaps[0] ?? `it has no ${clusterVersion ? "ReleaseState" : "ClusterVersion"}`);
  return { clusterVersion, state, diagnosis: diagnose(facts), now: snapshot.takenAt };
}
