import { numberAt, stringAt, valueAt } from "../api/json.ts";
import { groupKind, type KubeObject } from "../api/object.ts";
import { messageOf } from "../api/text.ts";
import { retryDelay, sleep } from "./backoff.ts";
import { acceptMetadata, type KubeClient, objectOfKind, type Selection, selectorsOf } from "./client.ts";
import { errorFromStatus, hasCode, isNotServed, notServed } from "./errors.ts";
import type { Logger } from "./log.ts";
import { aborted } from "./signals.ts";

export interface ReflectorHandlers {
  /** Lists and stores all objects, and returns the resourceVersion to watch from. */
  list(signal: AbortSignal): Promise<string>;
  opened(): void;
  changed(object: KubeObject, deleted: boolean): void;
  notServed(): void;
  /** Changes may be missed from now on. `error` is undefined if the watch was cut or has expired. */
  disconnected(error: unknown): void;
}

export type ReflectorOptions = {
  metadataOnly?: boolean;
  log: Logger;
  signal: AbortSignal;
  /** Set if a kind that is not served is expected, and so is no warning: the longest wait before asking again. */
  notServedPollMs?: number;
};

const openTimeoutMs = 15_000;
/** After its first event, a watch gets a bookmark each minute. A longer silence means that it is dead. */
const idleTimeoutMs = 150_000;
/** A watch is restarted after one to two times this, which bounds any fault that is not detected otherwise. */
const minWatchSeconds = 20 * 60;
const healthyStreamMs = 5_000;
const maxReconnectDelayMs = 1_000;
const failuresBeforeWarning = 4;

/**
 * Lists and watches until `signal` aborts, through disconnects, stalls and kinds that come and go. Unlike client-go's,
 * it always relists: after an etcd restore, a server would resume from any resourceVersion without an error.
 */
export class Reflector {
  readonly done: Promise<void>;
  readonly #client: KubeClient;
  readonly #selection: Selection;
  readonly #options: ReflectorOptions;
  readonly #handlers: ReflectorHandlers;
  #attempt = new AbortController();
  /** The resourceVersion of the last list, until a watch has opened from it. */
  #listVersion: string | undefined;

  constructor(client: KubeClient, selection: Selection, options: ReflectorOptions, handlers: ReflectorHandlers) {
    this.#client = client;
    this.#selection = selection;
    this.#options = options;
    this.#handlers = handlers;
    this.done = this.#run();
  }

  restart(): void {
    this.#listVersion = undefined;
    this.#attempt.abort();
  }

  async #run(): Promise<void> {
    const { signal, log, notServedPollMs } = this.#options;
    const { discovery, budget } = this.#client;
    const restart = (): void => this.restart();
    signal.addEventListener("abort", restart);
    const unsubscribe = discovery.subscribe(this.#selection, restart);
    for (let failures = 0, wasUnreachable = false; !signal.aborted; await budget.take(signal)) {
      const [startedAt, watchSeconds] = [performance.now(), Math.round(minWatchSeconds * (1 + Math.random()))];
      const error = await this.#listAndWatch(watchSeconds).catch((failure: unknown) => failure);
      const elapsedMs = performance.now() - startedAt;
      if (this.#attempt.signal.aborted || (!error && elapsedMs > watchSeconds * 1000)) {
        [failures, this.#attempt] = [0, new AbortController()];
        continue;
      }
      // "Not served" is a valid observation, not a stale watch. With no CRD watch to report the kind, it is polled.
      if (isNotServed(error)) this.#handlers.notServed();
      else this.#handlers.disconnected(hasCode(error, 410) ? undefined : error);
      if (!hasCode(error, 429)) this.#listVersion = undefined;
      if (hasCode(error, 404) && discovery.lookup(this.#selection))
        await discovery.refresh(this.#selection.apiVersion).catch(() => {});
      // Reset the backoff after a long watch, and when an unreachable server responds again.
      const isUnreachable = hasCode(error, 0);
      failures = elapsedMs > healthyStreamMs || (wasUnreachable && !isUnreachable) ? 1 : failures + 1;
      wasUnreachable = isUnreachable;
      const pollMs = isNotServed(error) ? notServedPollMs : undefined;
      const level = failures === failuresBeforeWarning + 1 && !pollMs ? "warn" : "debug";
      if (error) log[level]({ kind: groupKind(this.#selection), error: messageOf(error) }, "watch failed; retrying");
      const maxDelayMs = isUnreachable ? maxReconnectDelayMs : (pollMs ?? Infinity);
      await sleep(Math.min(retryDelay(failures, error), maxDelayMs), this.#attempt.signal);
      if (this.#attempt.signal.aborted) [failures, this.#attempt] = [0, new AbortController()];
    }
    unsubscribe();
    signal.removeEventListener("abort", restart);
  }

  async #listAndWatch(watchSeconds: number): Promise<void> {
    const [client, selection, handlers] = [this.#client, this.#selection, this.#handlers];
    const served = await client.discovery.resolve(selection);
    if (this.#options.signal.aborted) return undefined;
    // Learning whether the kind is served may have aborted the attempt.
    const { signal } = (this.#attempt = new AbortController());
    if (!served) {
      if (!client.discovery.crdWatch) throw notServed(selection);
      handlers.notServed();
      return aborted(signal);
    }
    const resourceVersion = this.#listVersion ?? (await handlers.list(signal));
    signal.throwIfAborted();
    this.#listVersion = resourceVersion;
    const watchQuery = { timeoutSeconds: String(watchSeconds), allowWatchBookmarks: "true" };
    const options = {
      query: { ...selectorsOf(selection), ...watchQuery, watch: "true", resourceVersion },
      accept: this.#options.metadataOnly ? acceptMetadata("PartialObjectMetadata") : undefined,
      timeoutMs: openTimeoutMs,
      firstLineMs: watchSeconds * 1000 + idleTimeoutMs,
      nextLineMs: idleTimeoutMs,
      signal,
      onOpen: () => {
        this.#listVersion = undefined;
        client.budget.succeeded();
        handlers.opened();
      },
    };
    return client.requests.lines(await client.collectionPath(selection), options, (event) => {
      const [type, object] = [stringAt(event, "type"), valueAt(event, "object")];
      if (type === "ERROR") throw errorFromStatus(numberAt(object, "code") ?? 500, object);
      if (type !== "BOOKMARK") handlers.changed(objectOfKind(selection, object), type === "DELETED");
    });
  }
}
