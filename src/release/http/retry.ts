import { timestamp } from "../../api/conditions.ts";
import { retryAfterMs } from "../../api/http.ts";
import { retryDelay, sleep } from "../../kube/backoff.ts";
import { RetryLaterError } from "./rate-limits.ts";
import type { HttpResponse } from "./request.ts";

const maxAttempts = 4;
/** A longer `Retry-After` means that a quota has run out, which is reported rather than waited for. */
const maxSleepMs = 30_000;
/** One wrong header must not stop updates for days. */
const maxRetryAfterMs = 3_600_000;
/** For a 429 that names no time. */
const defaultRetryAfterMs = 60_000;

/** Whether the server is busy or failing, so that the status says nothing about the resource. 501 means "no such API". */
export function isTransient({ status }: HttpResponse): boolean {
  return status === 408 || status === 429 || (status >= 500 && status !== 501);
}

/**
 * Retries a few times on a transient status, honouring `Retry-After`, and returns the last response.
 * Throws {@link RetryLaterError} if that response still asks for a wait.
 */
export async function retryTransient(
  request: () => Promise<HttpResponse>,
  signal: AbortSignal | undefined,
): Promise<HttpResponse> {
  for (let attempt = 1; ; attempt++) {
    const response = await request();
    if (!isTransient(response)) return response;
    const waitMs = retryAfterMs(response.headers["retry-after"]);
    const isLast = attempt === maxAttempts || waitMs > maxSleepMs;
    if (isLast && waitMs === 0 && response.status !== 429) return response;
    response.discard();
    if (isLast) throw retryLater(response, waitMs || defaultRetryAfterMs);
    await sleep(Math.max(waitMs, retryDelay(attempt + 1)), signal);
  }
}

function retryLater({ url, status }: HttpResponse, waitMs: number): RetryLaterError {
  const retryAt = Date.now() + Math.min(waitMs, maxRetryAfterMs);
  const meaning = status === 429 ? "too many requests" : "unavailable";
  const message = `${url.host} answered ${status} (${meaning}), so the next try must wait until ${timestamp(retryAt)}`;
  return new RetryLaterError(message, retryAt);
}
