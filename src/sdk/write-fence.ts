import { sleep } from "../kube/backoff.ts";
import type { KubeClient, Write } from "../kube/client.ts";
import { ApiError } from "../kube/errors.ts";
import { inFlightWritesMs } from "../kube/lease.ts";

/** Ends the writes of the author's code, so that none lands after the lease has been handed over. */
export class WriteFence {
  readonly client: KubeClient;
  readonly #inFlight = new Set<Promise<unknown>>();
  #lastUnansweredAt = -Infinity;
  #isClosed = false;

  constructor(kube: KubeClient) {
    const refuseIfClosed = (): void => {
      if (this.#isClosed) throw new ApiError(0, "the operator has stopped, and may not write", { reason: "NotLeader" });
    };
    this.client = kube.fenced(refuseIfClosed).observed((write) => this.#track(write));
  }

  /** Refuses further writes. Resolves when those that were sent can no longer land. */
  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all(this.#inFlight);
    const remainingMs = this.#lastUnansweredAt + inFlightWritesMs - performance.now();
    if (remainingMs > 0) await sleep(remainingMs);
  }

  #track({ response }: Write): void {
    const ended: Promise<unknown> = response
      .catch((error: unknown) => {
        // The server may still commit a write that was cancelled or timed out.
        if (error instanceof ApiError && [0, 504].includes(error.code) && error.reason !== "NotLeader")
          this.#lastUnansweredAt = performance.now();
      })
      .then(() => this.#inFlight.delete(ended));
    this.#inFlight.add(ended);
  }
}
