import { isOutage, sleep } from "../../kube/backoff.ts";
import { messageOf } from "../../api/text.ts";
import type { WaitOptions } from "./types.ts";

export type Waiting = WaitOptions & { signal: AbortSignal };

const pollMs = 25;

/** Calls `attempt` until it returns nothing. What it returns otherwise is the reason to wait, for the error. */
export async function waitUntil(
  what: string,
  { signal, timeoutMs = 30_000 }: Waiting,
  attempt: () => Promise<string | undefined>,
): Promise<void> {
  const deadline = performance.now() + timeoutMs;
  while (!signal.aborted) {
    const reason = await attempt().catch((error: unknown) => {
      if (isOutage(error)) return messageOf(error);
      throw error;
    });
    if (reason === undefined) return;
    if (performance.now() > deadline) throw new Error(`cannot ${what} within ${timeoutMs / 1000} s: ${reason}`);
    await sleep(pollMs, signal);
  }
  throw new Error(`cannot ${what}: the sandbox has stopped`);
}
