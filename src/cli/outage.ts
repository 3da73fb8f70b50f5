import { messageOf } from "../api/text.ts";
import { isOutage, retry } from "../kube/backoff.ts";
import { hasCode } from "../kube/errors.ts";

/** Long enough for an API server to restart, and short enough for someone who has named the wrong one. */
const restartMs = 30_000;

/** Repeats a request that does no harm when it is sent twice, for as long as the API server is away, up to `limitMs`. */
export async function despiteOutage<T>(
  attempt: () => Promise<T>,
  tell: (line: string) => void,
  limitMs = restartMs,
): Promise<T> {
  const began = performance.now();
  let failed = false;
  return retry(attempt, new AbortController().signal, (error) => {
    // A server that has just started may not know its roles and CRDs yet.
    const isAway = isOutage(error) || (failed && hasCode(error, 401, 403, 404));
    if (!isAway || performance.now() - began > limitMs) throw error;
    if (!failed) tell(`A request failed, and is being tried again: ${messageOf(error)}`);
    failed = true;
  });
}

/** For the write that starts the work. It may have been stored with no answer, so only the user's timeout ends the tries. */
export async function writeDespiteOutage<T>(
  write: () => Promise<T>,
  tell: (line: string) => void,
  timeoutMs = Infinity,
): Promise<T> {
  return despiteOutage(write, tell, timeoutMs).catch((error: unknown) => {
    throw isOutage(error) ? new Error(`timed out; the change may have been stored: ${messageOf(error)}`) : error;
  });
}
