import { diagnose } from "../../explain/diagnose.ts";
import { stateToExplain } from "../../explain/state.ts";
import { objectListOf } from "../../explain/objects/list.ts";
import { overviewOf } from "../../explain/overview/overview.ts";
import { namespacesToRead } from "../../explain/evidence/namespaces.ts";
import type { Snapshot, SnapshotPart } from "../../explain/snapshot.ts";
import type { KubeClient } from "../../kube/client.ts";
import { type Dashboard, serveDashboard, type ViewSource } from "../../web/server.ts";
import type { View } from "../../web/view.ts";
import { readEvidence, withPart } from "../snapshot/live.ts";
import { watchSnapshots } from "../snapshot/watch.ts";
import { forCluster } from "./commands-in-text.ts";

/** Pods and events are not watched: they are read only while a page is open and something is wrong. */
const evidenceMaxAgeMs = 5_000;
/** A namespace takes six requests, so many are read less often. */
const evidenceMsPerNamespace = 300;

export function viewOf(snapshot: Snapshot): View {
  const cluster = stateToExplain(snapshot);
  const diagnosis = diagnose(cluster);
  return {
    live: snapshot.origin === "Live",
    overview: overviewOf(cluster, diagnosis.findings),
    diagnosis,
    list: objectListOf(cluster),
  };
}

/** Watches a cluster until `signal` aborts. The returned function gives the view of this instant. */
export function watchView(client: KubeClient, signal: AbortSignal): () => Promise<View> {
  let onFirst: (snapshot: Snapshot) => void;
  const first = new Promise<Snapshot>((resolve) => (onFirst = resolve));
  const current = watchSnapshots(client, signal, (snapshot) => onFirst(snapshot));
  let evidence: SnapshotPart = { objects: [], gaps: [] };
  let lastRead = { scope: "", at: 0 };
  let isReading = false;

  async function refresh(snapshot: Snapshot): Promise<void> {
    const namespaces = namespacesToRead(stateToExplain(snapshot));
    const scope = [snapshot.outage?.until, ...namespaces].join();
    const maxAgeMs = Math.max(evidenceMaxAgeMs, namespaces.length * evidenceMsPerNamespace);
    if (isReading || (scope === lastRead.scope && performance.now() - lastRead.at < maxAgeMs)) return;
    isReading = true;
    const read = await readEvidence(client, snapshot);
    // What an outage has cut short must not replace what was known.
    if (!current()?.stale) evidence = read;
    [lastRead, isReading] = [{ scope, at: performance.now() }, false];
  }

  return async () => {
    const snapshot = current() ?? (await first);
    // A slow server must not hold up the rest of the page.
    if (!snapshot.stale) void refresh(snapshot);
    return viewOf(withPart(snapshot, evidence));
  };
}

/** Serves the views that `watch` gives, and aborts its signal when the dashboard closes. */
export async function serveWatched(watch: (signal: AbortSignal) => ViewSource, port: number): Promise<Dashboard> {
  const stop = new AbortController();
  const dashboard = await serveDashboard(watch(stop.signal), port).catch((error: unknown) => {
    stop.abort();
    throw error;
  });
  return { url: dashboard.url, close: () => dashboard.close().finally(() => stop.abort()) };
}

/** Serves the dashboard of a live cluster on loopback. Closing it leaves the client open. Its commands get `flags`. */
export function startDashboard(client: KubeClient, port = 0, flags = ""): Promise<Dashboard> {
  return serveWatched((signal) => {
    const view = watchView(client, signal);
    return flags ? async () => forCluster(await view(), flags) : view;
  }, port);
}
