import { type KubeObject, objectKey, type ObjectRef } from "../../api/object.ts";
import { isOutage, waitAtMost } from "../../kube/backoff.ts";
import type { KubeClient } from "../../kube/client.ts";
import type { Logger } from "../../kube/log.ts";
import { WorkQueue } from "../../kube/queue.ts";
import { batchDelayMs } from "../batched.ts";
import type { OperatorMetrics } from "../metrics.ts";
import type { OperatorOptions } from "../options.ts";
import { explainError } from "../permissions.ts";
import type { CachedWatch } from "../cached-watch.ts";

export type WriterEnvironment = {
  options: OperatorOptions & { namespace: string; version: string };
  kube: KubeClient;
  log: Logger;
  metrics: OperatorMetrics | undefined;
};

export type WriteCall = { timeoutMs: number };
/** `size` is the number of keys that the status is merged from. */
type Target = { ref: ObjectRef; watch: CachedWatch; size: () => number };
/** Updates the object's status if it differs. The write must carry the object's `resourceVersion`. */
type Write = (live: KubeObject | undefined, call: WriteCall) => Promise<void>;

const maxRequestMs = 30_000;
const finalWriteTimeoutMs = 2_000;

/** Keeps one object's status written. It runs when the desired status or the object changes, and retries failures. */
export class StatusWriter {
  readonly #options: WriterEnvironment & Target & { write: Write; deadlineMs: number };
  readonly #queue: WorkQueue;
  #started = false;
  /** Read from the server: the cache may lack the previous leader's last write, or a failed write that took effect. */
  #bypassCache = true;
  /** The current run of consecutive failures that were not caused by an outage. */
  #failing: { since: number; until: number; message: string } | undefined;

  constructor(environment: WriterEnvironment, { ref, watch, size }: Target, write: Write) {
    const { options, kube, log, metrics } = environment;
    this.#options = { ...environment, ref, watch, size, write, deadlineMs: options.deliveryDeadlineMs ?? 120_000 };
    this.#queue = new WorkQueue({
      run: () => this.#write(),
      budget: kube.budget,
      onFailure: (_key, { error, failures }) => {
        metrics?.statusWriteFailures.inc({ kind: ref.kind });
        log.warn({ object: objectKey(ref), failures, error: explainError(error) }, "cannot write status; retrying");
      },
    });
    metrics?.statusWriteFailures.inc({ kind: ref.kind }, 0);
    watch.subscribe(() => this.request());
  }

  start(): void {
    this.#started = true;
    this.request();
  }

  request(afterMs = batchDelayMs(this.#options.size())): void {
    if (!this.#started || afterMs === Infinity) return;
    if (afterMs === undefined) this.#queue.add("");
    else this.#queue.addAfter("", afterMs);
  }

  overdue(): string[] {
    const { ref, deadlineMs } = this.#options;
    if (!this.#failing || this.#failing.until - this.#failing.since <= deadlineMs) return [];
    const seconds = Math.round((performance.now() - this.#failing.since) / 1000);
    return [
      `the status of ${objectKey(ref)} has been undelivered for ${seconds} s, although the API server answers: ${this.#failing.message}`,
    ];
  }

  /** Makes one last, short attempt. */
  async stop(): Promise<void> {
    const { ref, log } = this.#options;
    const lastTry = this.#queue.stop().then(() => (this.#started ? this.#write() : undefined));
    await waitAtMost(finalWriteTimeoutMs, lastTry).catch((error: unknown) =>
      log.warn({ object: objectKey(ref), error: explainError(error) }, "cannot write the last status"),
    );
  }

  async #write(): Promise<void> {
    const { ref, watch, kube, write, deadlineMs } = this.#options;
    // Short enough for several attempts to fit before the deadline.
    const call = { timeoutMs: Math.min(maxRequestMs, Math.max(2_000, deadlineMs / 8)) };
    let readSucceeded = false;
    try {
      const live = this.#bypassCache || !watch.live ? await kube.get(ref, call) : watch.peek(ref.name);
      readSucceeded = true;
      await write(live, call);
      this.#bypassCache = false;
      this.#failing = undefined;
    } catch (error) {
      const now = performance.now();
      this.#bypassCache = true;
      this.#failing =
        readSucceeded || !isOutage(error)
          ? { since: this.#failing?.since ?? now, until: now, message: explainError(error) }
          : undefined;
      throw error;
    }
  }
}
