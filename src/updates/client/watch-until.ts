import { messageOf } from "../../api/text.ts";
import { sleep } from "../../kube/backoff.ts";
import { ObjectCache } from "../../kube/cache.ts";
import type { KubeClient, Selection } from "../../kube/client.ts";
import { hasCode } from "../../kube/errors.ts";
import { createLogger } from "../../kube/log.ts";

/** An `optional` watch may be denied or stale without holding up the wait, so its reader must check `isFresh`. */
export type Watch = (selection: Selection, options?: { optional?: boolean }) => ObjectCache;
/** The watches are down. `throttled` means that the server answers 429. */
export type Disconnected = { progress: "Disconnected"; throttled: boolean; message: string };
type Options = { timeoutMs?: number; signal?: AbortSignal; onDisconnected: (state: Disconnected) => void };

const tickMs = 100;
/** Shorter outages are not reported: a healthy server also fails a watch while it fills its cache of a new kind. */
const minOutageMs = 5_000;
/** A server that has just restarted may not have loaded its roles and CRDs yet. */
const denialTimeoutMs = 10_000;

const isDenial = (error: unknown): boolean => hasCode(error, 403, 404);

/**
 * Waits for a condition, through any outage. `start` opens the watches and returns the condition, which is polled only
 * while every watch is fresh. Rejects if the condition throws, or if a watch keeps getting 403 or 404.
 */
export async function watchUntil(
  client: KubeClient,
  { timeoutMs, signal, onDisconnected }: Options,
  start: (watch: Watch) => () => boolean,
): Promise<"Met" | "TimedOut"> {
  const stop = new AbortController();
  const caches: ObjectCache[] = [];
  const watching = { log: createLogger("silent"), signal: stop.signal };
  const isMet = start((selection, { optional } = {}) => {
    if (optional) return new ObjectCache(client, selection, watching);
    let deniedAt: number | undefined;
    // Checked on each answer and not on a timer, because a watch may back off for long before it asks again.
    const onState = (): void => {
      deniedAt = isDenial(cache.error) ? (deniedAt ?? performance.now()) : undefined;
      if (performance.now() - (deniedAt ?? Infinity) > denialTimeoutMs) stop.abort(cache.error);
    };
    const cache = new ObjectCache(client, selection, { ...watching, onState });
    caches.push(cache);
    return cache;
  });
  const began = performance.now();
  let freshAt = began;
  try {
    for (; ; await sleep(tickMs)) {
      signal?.throwIfAborted();
      stop.signal.throwIfAborted();
      const error = caches.find((cache) => cache.error)?.error;
      if (caches.every(({ isFresh }) => isFresh)) {
        freshAt = performance.now();
        if (isMet()) return "Met";
      } else if (performance.now() - freshAt >= minOutageMs && !isDenial(error)) {
        const message = messageOf(error ?? "no answer yet");
        onDisconnected({ progress: "Disconnected", throttled: hasCode(error, 429), message });
      }
      if (timeoutMs && performance.now() - began > timeoutMs) return "TimedOut";
    }
  } finally {
    stop.abort();
  }
}
