import { messageOf } from "../api/text.ts";
import { sleep } from "../kube/backoff.ts";
import { ObjectCache } from "../kube/cache.ts";
import type { KubeClient, Selection } from "../kube/client.ts";
import { hasCode } from "../kube/errors.ts";
import { createLogger } from "../kube/log.ts";

/** `lines` say how things stand. Each is told once, until it has stopped being true. */
export type Progress = { done: boolean; lines: string[] };
export type Watch = (selection: Selection) => ObjectCache;
export type Following = { tell: (line: string) => void; timeoutMs?: number };

const tickMs = 100;
/** A healthy server fails a watch for a moment too, as when it fills its cache of a new kind. */
const quietMs = 5_000;
/** A server that has just started may not know its roles and CRDs yet. */
const longestDenialMs = 10_000;

const isDenial = (error: unknown): boolean => hasCode(error, 403, 404);

/**
 * Waits until what `start` watches is done, through any outage. The function that `start` returns is asked only while
 * every watch is fresh, and throws to give up.
 */
export async function follow(
  client: KubeClient,
  { tell, timeoutMs }: Following,
  start: (watch: Watch) => () => Progress,
): Promise<void> {
  const stop = new AbortController();
  const caches: ObjectCache[] = [];
  const progress = start((selection) => {
    let deniedAt: number | undefined;
    // Only a new answer counts, as a watch may wait long before it asks again.
    const onState = (): void => {
      deniedAt = isDenial(cache.error) ? (deniedAt ?? performance.now()) : undefined;
      if (performance.now() - (deniedAt ?? Infinity) > longestDenialMs) stop.abort(cache.error);
    };
    const cache = new ObjectCache(client, selection, { log: createLogger("silent"), signal: stop.signal, onState });
    caches.push(cache);
    return cache;
  });
  const began = performance.now();
  let seenAt = began;
  let told: string[] = [];

  const look = (now: number): Progress => {
    stop.signal.throwIfAborted();
    const error = caches.find((cache) => cache.error)?.error;
    if (caches.every(({ isFresh }) => isFresh)) {
      seenAt = now;
      return progress();
    }
    if (now - seenAt < quietMs || isDenial(error)) return { done: false, lines: told };
    const what = hasCode(error, 429) ? "Waiting for a busy API server" : "Lost the cluster, and still trying";
    return { done: false, lines: [`${what}: ${messageOf(error ?? "no answer yet")}`] };
  };
  try {
    for (; ; await sleep(tickMs)) {
      const { done, lines } = look(performance.now());
      for (const line of lines) if (!told.includes(line)) tell(line);
      told = lines;
      if (done) return;
      if (timeoutMs && performance.now() - began > timeoutMs)
        throw new Error(["timed out waiting; the request still stands", ...told].join("\n"));
    }
  } finally {
    stop.abort();
  }
}
