import { clusterVersionRef, kinds, releaseStateRef } from "../../api/kinds.ts";
import { qualifiedName } from "../../api/object.ts";
import { maxSilenceMs, startTimer } from "../../api/silence.ts";
import { messageOf } from "../../api/text.ts";
import { leaseRefOf } from "../../explain/lease.ts";
import { mergeParts, type Snapshot, type SnapshotPart, unreadPart } from "../../explain/snapshot.ts";
import { ObjectCache } from "../../kube/cache.ts";
import type { KubeClient, Selection } from "../../kube/client.ts";
import { hasCode } from "../../kube/errors.ts";
import { createLogger } from "../../kube/log.ts";
import { lastRestart } from "./restart.ts";

/** Changes come in bursts. */
const debounceMs = 50;
const tickMs = 500;
const probeIntervalMs = 1_000;
const probeTimeoutMs = 10_000;
/** For this long, missing kinds are looked up at every tick, since an install may be about to create them. */
const fastDiscoveryMs = 60_000;
/** Outages this close count as one, since the operator may not have renewed its lease between them. */
const sameOutageMs = 60_000;

type Listener = (snapshot: Snapshot) => void;

/**
 * Calls `onSnapshot` with what `takeSnapshot` would return, on each change and each tick, until `signal` aborts. It
 * waits for kinds that are not served yet. While the server is silent, it repeats the last snapshot, marked as stale.
 * The returned function gives the snapshot of this instant, once there is one.
 */
export function watchSnapshots(
  client: KubeClient,
  signal: AbortSignal,
  onSnapshot: Listener,
): () => Snapshot | undefined {
  const watcher = new SnapshotWatcher(client, signal, onSnapshot);
  return () => watcher.current();
}

/** Undefined while a watch is catching up. A server that has just started refuses for a moment, so a refusal must last. */
function partOf(cache: ObjectCache): SnapshotPart | undefined {
  const { isFresh, isRefused, synced, error, selection } = cache;
  if (isFresh) return { objects: cache.list(), gaps: [] };
  if (!synced && hasCode(error, 404)) return mergeParts([]);
  return isRefused || (!synced && hasCode(error, 403)) ? unreadPart(selection, messageOf(error)) : undefined;
}

class SnapshotWatcher {
  readonly #client: KubeClient;
  readonly #signal: AbortSignal;
  readonly #onSnapshot: Listener;
  readonly #state: ObjectCache;
  readonly #fixed: ObjectCache[];
  readonly #leases = new Map<string, ObjectCache>();
  /** What was true when the server was last heard from. */
  #confirmed: (SnapshotPart & { takenAt: number }) | undefined;
  #silenceMs = startTimer();
  #hasHeard = false;
  #probeError: unknown;
  #knowsRestart = false;
  #outage: Snapshot["outage"];
  #pending: NodeJS.Timeout | undefined;

  constructor(client: KubeClient, signal: AbortSignal, onSnapshot: Listener) {
    this.#client = client;
    this.#signal = signal;
    this.#onSnapshot = onSnapshot;
    const version = this.#watch(clusterVersionRef);
    this.#state = this.#watch(releaseStateRef);
    this.#fixed = [version, this.#state, this.#watch(kinds.clusterOperator)];
    void lastRestart(client).then((outage) => {
      [this.#outage, this.#knowsRestart] = [outage, true];
      return this.#probe();
    });

    const startedAt = performance.now();
    const tick = (): void => {
      // If discovery finds the kind, its watch restarts at once.
      for (const { selection, error } of performance.now() - startedAt < fastDiscoveryMs ? this.#fixed : [])
        if (hasCode(error, 404)) client.discovery.resolve(selection).catch(() => {});
      this.#schedule();
    };
    // A probe does not wait for the one before, so a slow server still answers once a second.
    const timers = [setInterval(tick, tickMs), setInterval(() => void this.#probe(), probeIntervalMs)];
    const stop = (): void => timers.forEach(clearInterval);
    if (signal.aborted) stop();
    signal.addEventListener("abort", stop);
  }

  current(): Snapshot | undefined {
    const { credentials, requests } = this.#client;
    const base = { source: credentials.server.origin, origin: "Live", outage: this.#outage } as const;
    const now = { takenAt: requests.serverTime() };
    if (this.#silenceMs() < maxSilenceMs) return this.#confirmed && { ...base, ...this.#confirmed, ...now };
    const behind = this.#caches().find((cache) => !partOf(cache));
    const error = this.#probeError ?? behind?.error;
    const stale = error ? messageOf(error) : `the API server at ${base.source} does not answer`;
    this.#confirmed ??= { ...now, ...mergeParts(this.#fixed.map(({ selection }) => unreadPart(selection, stale))) };
    return { ...base, ...this.#confirmed, stale };
  }

  #watch(selection: Selection): ObjectCache {
    const [onChange, onState] = [(): void => this.#heard(), (): void => void (cache.isFresh && this.#probe())];
    const options = { log: createLogger("silent"), signal: this.#signal, onChange, onState };
    const cache: ObjectCache = new ObjectCache(this.#client, selection, options);
    return cache;
  }

  #caches(): ObjectCache[] {
    const ref = leaseRefOf(this.#state.get(releaseStateRef));
    const lease = this.#leases.get(qualifiedName(ref)) ?? this.#watch(ref);
    this.#leases.set(qualifiedName(ref), lease);
    return [...this.#fixed, lease];
  }

  /** A quiet watch looks the same as a dead one, so this reads one object over each connection that carries watches. */
  async #probe(): Promise<void> {
    const connections = this.#client.requests.pool.connections.filter(
      ({ purpose, streams }) => purpose === "watches" && streams > 0,
    );
    if (connections.length === 0 || this.#signal.aborted) return;
    const selection =
      this.#caches().find(({ isFresh, canCheck }) => isFresh && canCheck)?.selection ?? clusterVersionRef;
    const options = { metadataOnly: true, timeoutMs: probeTimeoutMs, signal: this.#signal };
    try {
      await Promise.all(connections.map((via) => this.#client.list(selection, { ...options, via })));
    } catch (error) {
      // A server that refuses, or is too busy, has still answered, and its watches go on.
      if (!hasCode(error, 403, 404, 429)) return void (this.#probeError = error);
    }
    this.#probeError = undefined;
    this.#heard();
  }

  #heard(): void {
    this.#hasHeard = true;
    this.#schedule();
  }

  #schedule(): void {
    if (this.#pending) return;
    this.#pending = setTimeout(() => {
      this.#pending = undefined;
      if (this.#signal.aborted) return;
      if (this.#hasHeard && this.#knowsRestart) this.#confirm();
      this.#hasHeard = false;
      const snapshot = this.current();
      if (snapshot) this.#onSnapshot(snapshot);
    }, debounceMs);
  }

  #confirm(): void {
    const parts = this.#caches().map(partOf);
    if (!parts.every((part) => part !== undefined)) return;
    const [takenAt, from, earlier] = [this.#client.requests.serverTime(), this.#confirmed?.takenAt, this.#outage];
    if (from !== undefined && this.#silenceMs() >= maxSilenceMs)
      this.#outage = { from: earlier && from - earlier.until < sameOutageMs ? earlier.from : from, until: takenAt };
    this.#confirmed = { ...mergeParts(parts), takenAt };
    this.#silenceMs = startTimer();
  }
}
