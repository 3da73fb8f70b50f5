import { numberAt, stringAt, valueAt } from "../api/json.ts";
import { groupKind, type KubeObject } from "../api/object.ts";
import { messageOf } from "../api/text.ts";
import { retryDelay, sleep } from "./backoff.ts";
import { acceptMetadata, type KubeClient, objectOfKind, type Selection, selectorsOf } from "./client.ts";
import { errorFromStatus, hasCode, isNotServed, notServed } from "./errors.ts";
import type { Logger } from "./log.ts";
import { aborted } from "./signals.ts";

export interface WatchSink {
  /** Takes in everything that exists, and gives the version to watch from. */
  list(signal: AbortSignal): Promise<string>;
  opened(): void;
  changed(object: KubeObject, deleted: boolean): void;
  notServed(): void;
  /** Changes may go unseen from now on. A stream that is cut, or has expired, gives no error. */
  broken(error: unknown): void;
}

export type WatchSettings = { metadataOnly?: boolean; log: Logger; signal: AbortSignal };

const openTimeoutMs = 15_000;
/** After its first event, a stream gets a bookmark each minute. This catches one that has nothing behind it. */
const longestSilenceMs = 150_000;
/** A stream lasts for one to two times this, which limits a fault that nothing else shows. */
const shortestLifeSeconds = 20 * 60;
const healthyStreamMs = 5_000;
const longestReconnectMs = 1_000;
const quietFailures = 4;

/**
 * Lists, then watches, until `signal` aborts: through cuts, stalls and kinds that come and go. Each stream begins with
 * a list, because a server whose storage was restored from a backup would go on from any version, and tell nothing.
 */
export class ListWatch {
  readonly done: Promise<void>;
  readonly #client: KubeClient;
  readonly #selection: Selection;
  readonly #settings: WatchSettings;
  readonly #sink: WatchSink;
  #attempt = new AbortController();
  /** The version of a list that has had no stream yet. */
  #listed: string | undefined;

  constructor(client: KubeClient, selection: Selection, settings: WatchSettings, sink: WatchSink) {
    this.#client = client;
    this.#selection = selection;
    this.#settings = settings;
    this.#sink = sink;
    this.done = this.#run();
  }

  restart(): void {
    this.#listed = undefined;
    this.#attempt.abort();
  }

  async #run(): Promise<void> {
    const { signal, log } = this.#settings;
    const { discovery, budget } = this.#client;
    const restart = (): void => this.restart();
    signal.addEventListener("abort", restart);
    const unsubscribe = discovery.subscribe(this.#selection, restart);
    for (let failures = 0, wasAway = false; !signal.aborted; await budget.take(signal)) {
      const [began, lifeSeconds] = [performance.now(), Math.round(shortestLifeSeconds * (1 + Math.random()))];
      const error = await this.#listAndWatch(lifeSeconds).catch((failure: unknown) => failure);
      const lasted = performance.now() - began;
      if (this.#attempt.signal.aborted || (!error && lasted > lifeSeconds * 1000)) {
        [failures, this.#attempt] = [0, new AbortController()];
        continue;
      }
      // That a kind is not served has been seen. With nothing to tell when it comes, it is asked for again.
      if (isNotServed(error)) this.#sink.notServed();
      else this.#sink.broken(hasCode(error, 410) ? undefined : error);
      if (!hasCode(error, 429)) this.#listed = undefined;
      if (hasCode(error, 404) && discovery.lookup(this.#selection))
        await discovery.refresh(this.#selection.apiVersion).catch(() => {});
      // The failures of a server that was away say nothing of the one that now answers.
      const isAway = hasCode(error, 0);
      failures = lasted > healthyStreamMs || (wasAway && !isAway) ? 1 : failures + 1;
      wasAway = isAway;
      if (error)
        log[failures === quietFailures + 1 ? "warn" : "debug"](
          { kind: groupKind(this.#selection), error: messageOf(error) },
          "watch failed; retrying",
        );
      await sleep(Math.min(retryDelay(failures, error), isAway ? longestReconnectMs : Infinity), this.#attempt.signal);
      if (this.#attempt.signal.aborted) [failures, this.#attempt] = [0, new AbortController()];
    }
    unsubscribe();
    signal.removeEventListener("abort", restart);
  }

  async #listAndWatch(lifeSeconds: number): Promise<void> {
    const [client, selection, sink] = [this.#client, this.#selection, this.#sink];
    const served = await client.discovery.resolve(selection);
    if (this.#settings.signal.aborted) return undefined;
    // Learning whether the kind is served may have aborted the attempt.
    const { signal } = (this.#attempt = new AbortController());
    if (!served) {
      if (!client.discovery.follower) throw notServed(selection);
      sink.notServed();
      return aborted(signal);
    }
    const resourceVersion = this.#listed ?? (await sink.list(signal));
    signal.throwIfAborted();
    this.#listed = resourceVersion;
    const life = { timeoutSeconds: String(lifeSeconds), allowWatchBookmarks: "true" };
    const options = {
      query: { ...selectorsOf(selection), ...life, watch: "true", resourceVersion },
      accept: this.#settings.metadataOnly ? acceptMetadata("PartialObjectMetadata") : undefined,
      timeoutMs: openTimeoutMs,
      firstLineMs: lifeSeconds * 1000 + longestSilenceMs,
      nextLineMs: longestSilenceMs,
      signal,
      onOpen: () => {
        this.#listed = undefined;
        client.budget.succeeded();
        sink.opened();
      },
    };
    return client.requests.lines(await client.collectionPath(selection), options, (event) => {
      const [type, object] = [stringAt(event, "type"), valueAt(event, "object")];
      if (type === "ERROR") throw errorFromStatus(numberAt(object, "code") ?? 500, object);
      if (type !== "BOOKMARK") sink.changed(objectOfKind(selection, object), type === "DELETED");
    });
  }
}
