import { type Json, numberAt, stringAt, valueAt } from "../api/json.ts";
import { groupKind, type KubeObject } from "../api/object.ts";
import { messageOf } from "../api/text.ts";
import { retryDelay, sleep } from "./backoff.ts";
import { acceptMetadata, type KubeClient, objectOfKind, type Selection, selectorsOf } from "./client.ts";
import { errorFromStatus, hasCode, notServed } from "./errors.ts";
import type { Logger } from "./log.ts";
import { aborted } from "./signals.ts";

export interface WatchSink {
  /** Everything that exists as of `resourceVersion`. */
  listed(items: KubeObject[], resourceVersion: string): void;
  changed(object: KubeObject, deleted: boolean): void;
  notServed(): void;
  /** The latest failure, or `undefined` once the server answers again. */
  failed(error: unknown): void;
}

export type WatchSettings = { metadataOnly?: boolean; log: Logger; signal: AbortSignal };

/** The server sends a bookmark each minute. This catches a stream that a proxy keeps open with nothing behind it. */
const longestSilenceMs = 150_000;
/** A kind with no watch cache, or one whose cache has seen no change since the list, gets none: silence is normal then. */
const longestSilenceWithoutBookmarksMs = 20 * 60_000;
const timerSlackMs = 1_000;
const healthyStreamMs = 5_000;
const quietFailures = 4;

/** Lists, then watches, until `signal` aborts: through cuts, stalls, expired versions and kinds that come and go. */
export async function runWatch(
  client: KubeClient,
  selection: Selection,
  settings: WatchSettings,
  sink: WatchSink,
): Promise<void> {
  const { metadataOnly, log, signal } = settings;
  let attempt = new AbortController();
  let resourceVersion: string | undefined;
  let failures = 0;
  let silenceMs = longestSilenceMs;
  let heardAt = 0;
  const restart = (): void => attempt.abort();
  signal.addEventListener("abort", restart);
  const unsubscribe = client.discovery.subscribe(selection, restart);

  const onEvent = (event: Json): void => {
    const [type, object] = [stringAt(event, "type"), valueAt(event, "object")];
    heardAt = performance.now();
    if (type === "ERROR") throw errorFromStatus(numberAt(object, "code") ?? 500, object);
    if (type === "BOOKMARK") silenceMs = longestSilenceMs;
    else sink.changed(objectOfKind(selection, object), type === "DELETED");
    resourceVersion = stringAt(object, "metadata", "resourceVersion") ?? resourceVersion;
  };

  const listAndWatch = async (): Promise<void> => {
    if (!(await client.discovery.resolve(selection))) {
      resourceVersion = undefined;
      sink.notServed();
      if (!client.discovery.follower) throw notServed(selection);
      return aborted(attempt.signal);
    }
    if (signal.aborted) return undefined;
    // Learning that the kind is served has aborted the attempt.
    attempt = new AbortController();
    if (resourceVersion === undefined) {
      const list = await client.list(selection, { metadataOnly, signal: attempt.signal });
      resourceVersion = list.resourceVersion;
      sink.listed(list.items, resourceVersion);
    }
    const query = { ...selectorsOf(selection), watch: "true", allowWatchBookmarks: "true", resourceVersion };
    const accept = metadataOnly ? acceptMetadata("PartialObjectMetadata") : undefined;
    const onOpen = (): void => sink.failed(undefined);
    const options = { query, accept, timeoutMs: silenceMs, signal: attempt.signal, onOpen };
    return client.requests.lines(await client.collectionPath(selection), options, onEvent);
  };

  while (!signal.aborted) {
    const began = performance.now();
    const error = await listAndWatch().catch((failure: unknown) => failure);
    const lasted = performance.now() - began;
    if (error && performance.now() - Math.max(began, heardAt) > silenceMs - timerSlackMs) {
      silenceMs = longestSilenceWithoutBookmarksMs;
      // A server restored from a backup is silent too, until it reaches the version that was asked for.
      resourceVersion = undefined;
    }
    // A stream that is cut ends with no error, so a short one counts as a failure too.
    failures = lasted > healthyStreamMs ? 1 : failures + 1;
    if (error && !attempt.signal.aborted) {
      // Any refusal but "not now" may mean that the server cannot continue from this version.
      if (!hasCode(error, 0, 429)) resourceVersion = undefined;
      if (hasCode(error, 404) && client.discovery.lookup(selection))
        await client.discovery.refresh(selection.apiVersion).catch(() => {});
      if (!hasCode(error, 410)) sink.failed(error);
      log[failures === quietFailures + 1 ? "warn" : "debug"](
        { kind: groupKind(selection), error: messageOf(error) },
        "watch failed; retrying",
      );
    }
    await sleep(retryDelay(failures, error), attempt.signal);
    if (attempt.signal.aborted) failures = 0;
    attempt = new AbortController();
  }
  unsubscribe();
  signal.removeEventListener("abort", restart);
}
