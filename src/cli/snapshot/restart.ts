import type { Snapshot } from "../../explain/snapshot.ts";
import type { KubeClient } from "../../kube/client.ts";

/** The outage that ended when the API server started, if the user may read its metrics. These are only a few lines. */
export async function lastRestart(client: KubeClient): Promise<Snapshot["outage"]> {
  const metrics = await client.requests.text("/metrics/slis", 2_000).catch(() => "");
  const seconds = Number(/^process_start_time_seconds (\S+)$/m.exec(metrics)?.[1]);
  return seconds > 0 ? { until: Math.round(1000 * seconds) } : undefined;
}
