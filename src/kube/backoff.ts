import { setTimeout as delay } from "node:timers/promises";
import { ApiError, hasCode } from "./errors.ts";

const firstDelayMs = 50;
const longestDelayMs = 30_000;
/** A server that is away or busy is tried again sooner than one that has said no. */
const longestOutageDelayMs = 3_000;

export function isOutage(error: unknown): boolean {
  return hasCode(error, 0, 408, 409, 429, 500, 502, 503, 504);
}

/** The one retry policy: doubling, with jitter, and never sooner than the server asked. */
export function retryDelay(failures: number, error?: unknown): number {
  const longest = isOutage(error) ? longestOutageDelayMs : longestDelayMs;
  const jittered = Math.min(longest, firstDelayMs * 2 ** (failures - 1)) * (0.75 + Math.random() / 2);
  return Math.max(jittered, error instanceof ApiError ? error.retryAfterMs : 0);
}

/** Resolves after the delay, or as soon as `signal` aborts. */
export async function sleep(milliseconds: number, signal?: AbortSignal): Promise<void> {
  await delay(milliseconds, undefined, { signal }).catch(() => {});
}

/** Tries `attempt` until it succeeds. Rejects only when `signal` aborts, or `onFailure` throws. */
export async function retry<T>(
  attempt: () => Promise<T>,
  signal: AbortSignal,
  onFailure: (error: unknown) => void,
): Promise<T> {
  for (let failures = 1; ; failures++) {
    signal.throwIfAborted();
    try {
      return await attempt();
    } catch (error) {
      signal.throwIfAborted();
      onFailure(error);
      await sleep(retryDelay(failures, error), signal);
    }
  }
}
