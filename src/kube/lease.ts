import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { numberAt, stringAt } from "../api/json.ts";
import { kinds } from "../api/kinds.ts";
import { formatProblem, lockAnnotation, problemAnnotation, renewalAnnotation } from "../api/lease.ts";
import { type KubeObject, type ObjectRef, refOf } from "../api/object.ts";
import { messageOf } from "../api/text.ts";
import { sleep } from "./backoff.ts";
import { ObjectCache } from "./cache.ts";
import type { CallOptions, KubeClient } from "./client.ts";
import { ApiError } from "./errors.ts";
import type { Logger } from "./log.ts";
import { isLocalLock, isLockFree, takeLock } from "./process-lock.ts";
import { WorkQueue } from "./queue.ts";

export type LeaseTimings = {
  /** How long others wait after the last renewal that they saw. */
  durationMs: number;
  /** How long the holder goes on writing without a renewal. */
  renewDeadlineMs: number;
  /** How often the holder renews. */
  retryPeriodMs: number;
};

/** Upstream's timings: the holder survives an API server outage of 78 s. */
export const defaultLeaseTimings: LeaseTimings = {
  durationMs: 137_000,
  renewDeadlineMs: 107_000,
  retryPeriodMs: 26_000,
};

const lockPollMs = 500;
/** The server cancels a dead holder's requests. This wait covers those that it was already committing. */
export const inFlightWritesMs = 3_000;

/** Another process that holds the lease. `freeAt` is set once that process is known to have exited. */
type OtherHolder = { holder: string; version?: string; expires: number; freeAt?: number };

export type LeaseOptions = {
  namespace: string;
  name: string;
  timings?: LeaseTimings;
  log: Logger;
  /** Creates the namespace if it is missing. */
  createNamespace?: boolean;
  /** Called after each attempt to acquire or renew the lease, with its error or `undefined`. */
  onTry?: (error: unknown) => void;
};

export function checkLeaseTimings({ durationMs, renewDeadlineMs, retryPeriodMs }: LeaseTimings): void {
  if (!(retryPeriodMs > 0 && retryPeriodMs < renewDeadlineMs && renewDeadlineMs < durationMs))
    throw new Error(
      "the lease's retry period must be shorter than its renew deadline, and that shorter than its duration",
    );
}

/**
 * Leader election. A standby watches the Lease, so it takes over as soon as the holder releases it. A standby in the
 * holder's pod, or on its machine, also takes over when the holder's process lock shows that it has died.
 */
export class Lease {
  readonly identity = `${hostname()}_${randomUUID()}`;
  /** Resolves when this process leads. */
  readonly acquired: Promise<void>;
  /** A client whose writes are refused whenever this process does not lead. */
  readonly client: KubeClient;
  readonly #unfenced: KubeClient;
  readonly #lock = takeLock(this.identity);
  readonly #ref: ObjectRef;
  readonly #timings: LeaseTimings;
  readonly #createNamespace: boolean;
  readonly #log: Logger;
  readonly #queue: WorkQueue;
  readonly #cache: ObjectCache;
  readonly #stop = new AbortController();
  readonly #lost = new AbortController();
  /** Aborts when leadership is lost. It is never regained: the process should exit. */
  readonly lost: AbortSignal = this.#lost.signal;
  #onAcquired = (): void => {};
  /** When the last successful renewal was sent. All times are monotonic and our own, so clock skew cannot matter. */
  #renewedAt: number | undefined;
  #expiry: NodeJS.Timeout | undefined;
  #otherHolder: OtherHolder | undefined;
  #problem: string | undefined;

  constructor(client: KubeClient, options: LeaseOptions) {
    const { namespace, name, timings = defaultLeaseTimings, log, onTry } = options;
    checkLeaseTimings(timings);
    this.#unfenced = client;
    this.#ref = { ...kinds.lease, namespace, name };
    this.#timings = timings;
    this.#createNamespace = options.createNamespace ?? false;
    this.#log = log.child({ lease: `${namespace}/${name}` });
    this.acquired = new Promise((resolve) => (this.#onAcquired = resolve));
    this.client = client.fenced(() => {
      if (!this.isHeld()) throw new ApiError(0, "this process does not hold the lease", { reason: "NotLeader" });
    });
    this.#queue = new WorkQueue({
      run: () => this.#tryAcquireOrRenew().then(() => onTry?.(undefined)),
      onFailure: (_key, { error }) => {
        this.#log.warn({ error: messageOf(error) }, "cannot take or renew the lease; retrying");
        this.#queue.addAfter("", timings.retryPeriodMs);
        onTry?.(error);
      },
    });
    const onChange = (lease: KubeObject | undefined): void => {
      if (holderOf(lease) !== this.identity) this.#queue.add("");
    };
    this.#cache = new ObjectCache(client, this.#ref, { log, signal: this.#stop.signal, onChange });
    this.#queue.add("");
  }

  isHeld(): boolean {
    const fresh = this.#renewedAt !== undefined && performance.now() - this.#renewedAt < this.#timings.renewDeadlineMs;
    return fresh && !this.lost.aborted && !this.#stop.signal.aborted;
  }

  /** Sets or clears the Lease annotation that says what is wrong with its holder. */
  setProblem(message: string | undefined): void {
    if (message === this.#problem) return;
    this.#problem = message;
    this.#queue.add("");
  }

  /** Leaves the election. A lease that this process holds stays its own until it expires, or until `release`. */
  async leave(): Promise<void> {
    this.#stop.abort();
    clearTimeout(this.#expiry);
    await this.#queue.stop();
  }

  /** Leaves the election, and releases the lease if this process holds it. Call it after the last write has ended. */
  async release(): Promise<void> {
    await this.leave();
    try {
      const options = { timeoutMs: 3_000 };
      const lease = await this.#unfenced.get(this.#ref, options);
      if (!lease || holderOf(lease) !== this.identity) return;
      const metadata = { resourceVersion: lease.metadata.resourceVersion };
      const patch = { metadata, spec: { holderIdentity: "", leaseDurationSeconds: 1 } };
      await this.#unfenced.patch(this.#ref, patch, options);
      this.#log.info({}, "released the lease");
    } catch (error) {
      this.#log.warn({ error: messageOf(error) }, "cannot release the lease; it will expire");
    } finally {
      (await this.#lock)?.release();
    }
  }

  async #tryAcquireOrRenew(): Promise<void> {
    if (this.lost.aborted) return;
    const lock = await this.#lock;
    const options = { timeoutMs: Math.min(10_000, this.#timings.renewDeadlineMs / 2) };
    const lease = await this.#unfenced.get(this.#ref, { ...options, signal: this.#stop.signal });
    const holder = holderOf(lease);
    const leading = this.#renewedAt !== undefined;
    if (leading && holder && holder !== this.identity) return this.#lose(`${holder} holds it`);
    if (leading && !this.isHeld()) return this.#lose("it was not renewed in time");
    const wait = leading ? 0 : this.#timeUntilFree(lease);
    if (wait > 0) return this.#queue.addAfter("", Math.min(wait, this.#timings.retryPeriodMs));

    const sentAt = performance.now();
    const desired = this.#desiredLease(lease, lock?.name);
    // The cache now expects this write's event, which tests the watch connection for free.
    this.#cache.record(await (lease ? this.#unfenced.replace(desired, options) : this.#create(desired, options)));
    if (this.#stop.signal.aborted) return;
    this.#renewedAt = sentAt;
    clearTimeout(this.#expiry);
    const remainingMs = sentAt + this.#timings.renewDeadlineMs - performance.now();
    this.#expiry = setTimeout(() => this.#lose("it was not renewed in time"), remainingMs);
    this.#queue.addAfter("", this.#timings.retryPeriodMs);
    if (!leading) this.#log.info({ identity: this.identity }, "took the lease");
    this.#onAcquired();
  }

  async #create(desired: KubeObject, options: CallOptions): Promise<KubeObject> {
    const namespace = { ...kinds.namespace, metadata: { name: this.#ref.namespace ?? "" } };
    if (this.#createNamespace && !(await this.#unfenced.get(refOf(namespace), options)))
      await this.#unfenced.create(namespace, options);
    return this.#unfenced.create(desired, options);
  }

  /** Deleting the Lease does not shorten the wait, since its holder may still be writing. */
  #timeUntilFree(lease: KubeObject | undefined): number {
    const holder = holderOf(lease);
    if (lease && (!holder || holder === this.identity)) return 0;
    if (lease && holder && this.#otherHolder?.version !== lease.metadata.resourceVersion) {
      const durationMs = (numberAt(lease, "spec", "leaseDurationSeconds") ?? 0) * 1000 || this.#timings.durationMs;
      const term = { version: lease.metadata.resourceVersion, expires: performance.now() + durationMs };
      if (this.#otherHolder?.holder === holder) Object.assign(this.#otherHolder, term);
      else {
        this.#log.info({ holder, seconds: durationMs / 1000 }, "waiting until the lease is released or expires");
        this.#otherHolder = { holder, ...term };
        void this.#watchLock(this.#otherHolder, lease.metadata.annotations?.[lockAnnotation]);
      }
    }
    return Math.min(this.#otherHolder?.expires ?? 0, this.#otherHolder?.freeAt ?? Infinity) - performance.now();
  }

  async #watchLock(other: OtherHolder, lock: string | undefined): Promise<void> {
    if (!isLocalLock(lock, other.holder)) return;
    const { signal } = this.#stop;
    while (this.#otherHolder === other && this.#renewedAt === undefined && !signal.aborted) {
      if (await isLockFree(lock)) {
        this.#log.info({ holder: other.holder }, "the holder of the lease has ended; taking over");
        other.freeAt = performance.now() + inFlightWritesMs;
        return this.#queue.add("");
      }
      await sleep(lockPollMs, signal);
    }
  }

  #desiredLease(lease: KubeObject | undefined, lock: string | undefined): KubeObject {
    const now = new Date().toISOString().replace("Z", "000Z");
    const renewing = holderOf(lease) === this.identity;
    const metadata = lease?.metadata ?? { name: this.#ref.name, namespace: this.#ref.namespace };
    const { [problemAnnotation]: _previous, ...others } = metadata.annotations ?? {};
    const annotations = {
      ...others,
      ...(this.#problem && { [problemAnnotation]: formatProblem(this.identity, this.#problem) }),
      [renewalAnnotation]: String(this.#timings.retryPeriodMs / 1000),
      [lockAnnotation]: lock ?? "",
    };
    return {
      ...kinds.lease,
      metadata: { ...metadata, annotations },
      spec: {
        holderIdentity: this.identity,
        leaseDurationSeconds: Math.ceil(this.#timings.durationMs / 1000),
        acquireTime: renewing ? stringAt(lease, "spec", "acquireTime") : now,
        renewTime: now,
        leaseTransitions: (numberAt(lease, "spec", "leaseTransitions") ?? 0) + (lease && !renewing ? 1 : 0),
      },
    };
  }

  #lose(reason: string): void {
    this.#lost.abort(new Error(`lost the lease: ${reason}`));
  }
}

function holderOf(lease: KubeObject | undefined): string | undefined {
  return stringAt(lease, "spec", "holderIdentity");
}
