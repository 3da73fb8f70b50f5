import type { ClusterChoice } from "../../kube/credentials.ts";
import { aborted, shutdownSignal } from "../../kube/signals.ts";
import { type Dashboard, serveDashboard } from "../../web/server.ts";
import { withClient } from "../cluster.ts";
import { clusterFlags } from "../options/cluster.ts";
import { readDump } from "../snapshot/dump.ts";
import { takeSnapshot } from "../snapshot/live.ts";
import { startDashboard, viewOf } from "./start.ts";

export type DashboardOptions = ClusterChoice & { from?: string; port?: number };

export async function runDashboard({ from, port = 0, ...choice }: DashboardOptions): Promise<void> {
  if (from !== undefined) {
    const view = viewOf(await readDump(from));
    return untilStopped(await serveDashboard(async () => view, port));
  }
  return withClient(choice, async (client) => {
    // The dashboard retries for ever, so fail now if the cluster cannot be read at all.
    await takeSnapshot(client);
    return await untilStopped(await startDashboard(client, port, clusterFlags(choice).join(" ")));
  });
}

export async function untilStopped(dashboard: Dashboard): Promise<void> {
  const shutdown = shutdownSignal();
  console.log(dashboard.url);
  console.error(
    "The dashboard is read-only, and on loopback alone. Its address holds a secret for this run. Ctrl-C stops it.",
  );
  await aborted(shutdown);
  await dashboard.close();
}
