// A watch cannot tell a quiet cluster from a server that has lost its storage, or whose storage has gone back in time.
// So each connection that carries watches is asked, again and again, for a list that only storage can answer.
import { groupKind, type KindRef } from "../api/object.ts";
import type { Connection, ConnectionPool } from "./connections.ts";
import { hasCode } from "./errors.ts";

/** A cache, as far as its freshness goes. Times are those of `performance.now()`. */
export interface Watched {
  readonly selection: KindRef;
  /** Since when changes may have gone unseen. Undefined while the watch is fresh. */
  readonly staleSince: number | undefined;
  readonly error: unknown;
  /** The server is there, and keeps refusing this watch. */
  readonly isRefused: boolean;
  /** Since when the stream has been silent, though it owes the event of a write that is known to have happened. */
  readonly missingEventSince: number | undefined;
  readonly canCheck: boolean;
  /** Lists the objects beside the stream, and takes them in. */
  check(options: { via: Connection; timeoutMs: number }): Promise<void>;
  relist(error: unknown): void;
  /** Lists again, and trusts nothing that it knew. */
  reset(): void;
}

type Listener = { onRestore?: () => void; onUnobserved?: () => void };

const tickMs = 1_000;
const checkIntervalMs = 10_000;
/** With many connections each is checked less often, so that an idle program makes eight such requests a minute at most. */
const checkSpacingMs = 7_500;
const checkTimeoutMs = 8_000;
const longestMissingEventMs = 20_000;
/** A watch is reported when it has been stale for this long. Most are back sooner. */
const routineStaleMs = 10_000;

/** Knows which of a client's watches are fresh, and makes those that only seem so list again. */
export class Freshness {
  /** How often the storage has been found restored from a backup. */
  restores = 0;
  readonly #pool: ConnectionPool;
  readonly #watches = new Set<Watched>();
  readonly #listeners = new Set<Listener>();
  readonly #checkedAt = new WeakMap<Connection, number>();
  #unobserved: Watched[] = [];
  #ticker: NodeJS.Timeout | undefined;

  constructor(pool: ConnectionPool) {
    this.#pool = pool;
  }

  /** The watches that have stayed stale although the server can be reached. */
  get unobserved(): Watched[] {
    return this.#unobserved.filter((watch) => watch.staleSince !== undefined && this.#watches.has(watch));
  }

  /** The watches that have been stale for longer than is routine, whatever the cause. */
  get stale(): Watched[] {
    const limit = performance.now() - routineStaleMs;
    return [...this.#watches].filter(({ staleSince = Infinity, isRefused }) => isRefused || staleSince < limit);
  }

  /** The first watch that can check the connections does, so the one whose object is written most should come first. */
  add(watch: Watched, signal: AbortSignal): void {
    if (signal.aborted) return;
    this.#watches.add(watch);
    this.#ticker ??= setInterval(() => this.#tick(), tickMs).unref();
    signal.addEventListener("abort", () => {
      this.#watches.delete(watch);
      if (this.#watches.size > 0) return;
      clearInterval(this.#ticker);
      this.#ticker = undefined;
    });
  }

  subscribe(listener: Listener, signal: AbortSignal): void {
    this.#listeners.add(listener);
    signal.addEventListener("abort", () => this.#listeners.delete(listener));
  }

  /** Resolves when each connection that carries watches has shown that it still reaches the storage. */
  async confirm(): Promise<void> {
    await Promise.all(this.#watchConnections().map((connection) => this.#check(connection)));
  }

  /** Listeners hear of it first, so that they can stop acting on what they knew. */
  noteRestore(): void {
    this.restores++;
    for (const { onRestore } of this.#listeners) onRestore?.();
    for (const watch of this.#watches) watch.reset();
  }

  #watchConnections(): Connection[] {
    return this.#pool.connections.filter(({ lane, streams }) => lane === "watches" && streams > 0);
  }

  #tick(): void {
    const now = performance.now();
    const [{ connections }, watching] = [this.#pool, this.#watchConnections()];
    const behind = [...this.#watches].find(({ missingEventSince = now }) => {
      return now - missingEventSince > longestMissingEventMs;
    });
    if (behind) {
      const error = new Error(`the watch of ${groupKind(behind.selection)} has missed a change`);
      behind.relist(error);
      for (const connection of watching) this.#pool.drop(connection, error);
    }
    const intervalMs = Math.max(checkIntervalMs, watching.length * checkSpacingMs);
    for (const connection of connections) {
      const isDue = now - (this.#checkedAt.get(connection) ?? -Infinity) >= intervalMs;
      if (isDue && (connection.streams > 0 || connection.failing)) this.#check(connection).catch(() => {});
    }
    // Just after an outage every watch has long been stale, and is about to be fresh.
    const isReachable = connections.some(({ openedAt }) => now - openedAt > routineStaleMs);
    const before = this.#unobserved;
    this.#unobserved = this.stale.filter((watch) => isReachable || watch.isRefused || before.includes(watch));
    if (before.length !== this.#unobserved.length || before.some((watch, index) => watch !== this.#unobserved[index]))
      for (const { onUnobserved } of this.#listeners) onUnobserved?.();
  }

  async #check(via: Connection): Promise<void> {
    const watch = [...this.#watches].find(({ canCheck }) => canCheck);
    this.#checkedAt.set(via, performance.now());
    await watch?.check({ via, timeoutMs: checkTimeoutMs }).catch((error: unknown) => {
      // Behind a balancer, a new connection may lead to another server.
      if (hasCode(error, 0, 500, 502, 503, 504)) this.#pool.drop(via, new Error("it has stopped serving reads"));
      else if (via.lane === "watches") watch.relist(error);
      throw error;
    });
  }
}
