import { setMaxListeners } from "node:events";
import { findClusters, type FleetChoice, type FleetCluster } from "../../../fleet/clusters.ts";
import type { FleetStatus } from "../../../fleet/row.ts";
import type { ViewSource } from "../../../web/server.ts";
import type { FleetView } from "../../../web/view.ts";
import { forCluster } from "../../dashboard/commands-in-text.ts";
import { untilStopped } from "../../dashboard/run.ts";
import { serveWatched } from "../../dashboard/start.ts";
import { accessTo } from "../access.ts";
import { watchFleet } from "../watch.ts";
import { clusterPages } from "./pages.ts";

export async function runFleetDashboard({ port = 0, ...choice }: FleetChoice & { port?: number }): Promise<void> {
  const clusters = await findClusters(choice);
  return untilStopped(await serveWatched((signal) => watchViews(clusters, choice, signal), port));
}

function watchViews(clusters: FleetCluster[], choice: FleetChoice, signal: AbortSignal): ViewSource {
  setMaxListeners(0, signal);
  let status: FleetStatus = { format: 1, clusters: [], causes: [] };
  void watchFleet(clusters, { signal, partial: true }, (latest) => (status = latest));
  const pageOf = clusterPages(signal);
  return async (name) => {
    if (name === undefined) return fleetViewOf(status, clusters.length);
    const cluster = clusters.find((one) => one.name === name);
    if (!cluster) throw new Error("This dashboard has no cluster of that name.");
    const view = await pageOf(cluster);
    const { flags, setup } = accessTo(name, choice);
    return view && { ...forCluster(view, flags), setup };
  };
}

export function fleetViewOf({ clusters, causes }: FleetStatus, total: number): FleetView {
  return {
    live: true,
    takenAt: new Date().toISOString().replace(/\.\d+/, ""),
    pending: total - clusters.length,
    clusters: clusters.map((row) => ({ ...row, href: `?${new URLSearchParams({ cluster: row.name }).toString()}` })),
    causes,
  };
}
