import { clusterVersionRef, kinds, releaseStateRef } from "../../api/kinds.ts";
import { qualifiedName } from "../../api/object.ts";
import { messageOf } from "../../api/text.ts";
import { leaseRefOf } from "../../explain/leader.ts";
import type { Snapshot } from "../../explain/snapshot.ts";
import { ObjectCache } from "../../kube/cache.ts";
import type { KubeClient, Selection } from "../../kube/client.ts";
import { hasCode } from "../../kube/errors.ts";
import { createLogger } from "../../kube/log.ts";

/** Changes come in bursts. */
const settleMs = 50;
const tickMs = 500;
/** For so long, kinds are looked for at every tick, as an install is about to bring them. Then watches back off. */
const eagerMs = 60_000;

/**
 * Passes on what `takeSnapshot` would give, at each change and as time passes, until `signal` aborts.
 * It outlasts an outage, which shows as a gap, and waits for kinds that are not served yet.
 */
export function watchSnapshots(
  client: KubeClient,
  signal: AbortSignal,
  onSnapshot: (snapshot: Snapshot) => void,
): void {
  let pending: NodeJS.Timeout | undefined;
  const soon = (): void => void (pending ??= setTimeout(tell, settleMs));
  const log = createLogger("silent");
  const watch = (selection: Selection): ObjectCache =>
    new ObjectCache(client, selection, { log, signal, onChange: soon, onState: soon });
  const state = watch(releaseStateRef);
  const always = [watch(clusterVersionRef), state, watch(kinds.clusterOperator)];
  const leases = new Map<string, ObjectCache>();

  function tell(): void {
    pending = undefined;
    if (signal.aborted) return;
    const ref = leaseRefOf(state.get(releaseStateRef));
    const lease = leases.get(qualifiedName(ref)) ?? watch(ref);
    leases.set(qualifiedName(ref), lease);
    const caches = [...always, lease];
    // A kind that is not served has no objects, and a new CRD answers 429 for a moment.
    const { stale } = client.freshness;
    const errors = caches.map((cache) => {
      if (!stale.includes(cache)) return hasCode(cache.error, 404, 429) ? undefined : cache.error;
      return hasCode(cache.error, 404) ? undefined : (cache.error ?? new Error("the API server does not answer"));
    });
    if (!caches.every(({ synced }, index) => synced || errors[index])) return;
    onSnapshot({
      source: client.credentials.server.origin,
      origin: "Live",
      takenAt: client.requests.serverTime(),
      // A lease that cannot be read seems to age, which would be blamed on its holder.
      objects: (errors.at(-1) ? always : caches).flatMap((cache) => cache.list()),
      gaps: [...new Set(errors.filter(Boolean).map(messageOf))],
    });
  }

  const began = performance.now();
  const ticker = setInterval(() => {
    // Finding a kind served restarts its watch at once.
    for (const { selection, error } of performance.now() - began < eagerMs ? always : [])
      if (hasCode(error, 404)) client.discovery.resolve(selection).catch(() => {});
    soon();
  }, tickMs);
  const stop = (): void => clearInterval(ticker);
  if (signal.aborted) stop();
  signal.addEventListener("abort", stop);
}
