// The pages of single clusters. A cluster is watched in full only while somebody looks at its page.
import type { FleetCluster } from "../../../fleet/clusters.ts";
import { sleep } from "../../../kube/backoff.ts";
import { type Deadline, startDeadline } from "../../../kube/deadline.ts";
import { aborted } from "../../../kube/signals.ts";
import type { View } from "../../../web/view.ts";
import { watchView } from "../../dashboard/start.ts";

/** A browser lets a tab in the background ask only once a minute. */
const defaultIdleMs = 90_000;
/** Shorter than the silence after which the page takes this process for dead. */
const maxWaitMs = 1_500;

type Page = { idle: Deadline; view: Promise<() => Promise<View>> };

/** The returned function gives a cluster's view, or undefined if the cluster has yet to answer. */
export function clusterPages(
  signal: AbortSignal,
  idleMs = defaultIdleMs,
): (cluster: FleetCluster) => Promise<View | undefined> {
  const pages = new Map<string, Page>();

  function open(cluster: FleetCluster): Page {
    const idle = startDeadline(idleMs, signal);
    const view = cluster.connect({ signal: idle.signal }).then((client) => watchView(client, idle.signal));
    // The next request tries again.
    view.catch(idle.abort);
    void aborted(idle.signal).then(() => pages.delete(cluster.name));
    pages.set(cluster.name, { idle, view });
    return { idle, view };
  }

  return async (cluster) => {
    const { idle, view } = pages.get(cluster.name) ?? open(cluster);
    if (!idle.signal.aborted) idle.extend();
    const found = await Promise.race([view.then((current) => current()), sleep(maxWaitMs, signal)]);
    return found ?? undefined;
  };
}
