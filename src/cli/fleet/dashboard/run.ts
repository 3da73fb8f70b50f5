import { setMaxListeners } from "node:events";
import { findFleet, type Fleet, type FleetChoice } from "../../../fleet/clusters.ts";
import type { FleetStatus } from "../../../fleet/row.ts";
import type { ViewSource } from "../../../web/server.ts";
import type { FleetView } from "../../../web/view.ts";
import { forCluster } from "../../dashboard/commands-in-text.ts";
import { untilStopped } from "../../dashboard/run.ts";
import { serveWatched } from "../../dashboard/start.ts";
import { accessFromAnyShell } from "../access.ts";
import { watchFleet } from "../watch.ts";
import { clusterPages } from "./pages.ts";

export async function runFleetDashboard({ port = 0, ...choice }: FleetChoice & { port?: number }): Promise<void> {
  const fleet = await findFleet(choice);
  return untilStopped(await serveWatched((signal) => watchViews(fleet, choice, signal), port));
}

function watchViews(fleet: Fleet, choice: FleetChoice, signal: AbortSignal): ViewSource {
  setMaxListeners(0, signal);
  let status: FleetStatus = { format: 1, clusters: [], causes: [] };
  void watchFleet(fleet, { signal, partial: true }, (latest) => (status = latest));
  const pageOf = clusterPages(signal);
  return async (name) => {
    if (name === undefined) return fleetViewOf(status, fleet.clusters.length);
    const cluster = fleet.clusters.find((one) => one.name === name);
    if (!cluster) throw new Error("This dashboard has no cluster of that name.");
    const view = await pageOf(cluster);
    const { flags, setup } = accessFromAnyShell(name, { ...choice, context: fleet.context });
    return view && { ...forCluster(view, flags), setup };
  };
}

export function fleetViewOf({ clusters, causes, listError }: FleetStatus, total: number): FleetView {
  return {
    live: true,
    takenAt: new Date().toISOString().replace(/\.\d+/, ""),
    pending: Math.max(0, total - clusters.length),
    clusters: clusters.map((row) => ({ ...row, href: `?${new URLSearchParams({ cluster: row.name }).toString()}` })),
    causes,
    listError,
  };
}
