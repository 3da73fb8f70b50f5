import { messageOf } from "../../api/text.ts";
import { isOutage, retry } from "../../kube/backoff.ts";
import { hasCode } from "../../kube/errors.ts";

/** Long enough for an API server to restart, and short enough for a user who named the wrong one. */
const defaultTimeoutMs = 30_000;

type OnRetry = (error: unknown) => void;

/** Retries an idempotent request while the API server is unavailable. `onRetry` gets the first error only. */
export function retryRequest<T>(attempt: () => Promise<T>, onRetry: OnRetry, timeoutMs = defaultTimeoutMs): Promise<T> {
  const began = performance.now();
  let failed = false;
  return retry(attempt, new AbortController().signal, (error) => {
    // A server that has just restarted may not have loaded its roles and CRDs yet.
    const isUnavailable = isOutage(error) || (failed && hasCode(error, 401, 403, 404));
    if (!isUnavailable || performance.now() - began > timeoutMs) throw error;
    if (!failed) onRetry(error);
    failed = true;
  });
}

/** For the write that starts an install or update. It may be stored without an answer, so it has no default timeout. */
export async function retryWrite<T>(write: () => Promise<T>, onRetry: OnRetry, timeoutMs = Infinity): Promise<T> {
  return retryRequest(write, onRetry, timeoutMs).catch((error: unknown) => {
    throw isOutage(error)
      ? new Error(`timed out; the change may have been stored: ${messageOf(error)}`, { cause: error })
      : error;
  });
}
