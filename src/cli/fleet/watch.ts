// Keeps the rows of a fleet current. Events only say when to read a cluster again, so no object is kept in memory.
import { stringAt } from "../../api/json.ts";
import { clusterVersionRef, kinds, releaseStateRef } from "../../api/kinds.ts";
import { maxSilenceMs } from "../../api/silence.ts";
import { messageOf } from "../../api/text.ts";
import type { Fleet, FleetCluster } from "../../fleet/clusters.ts";
import { type Limit, readLimit } from "../../fleet/limit.ts";
import type { FleetStatus } from "../../fleet/row.ts";
import { fleetStatus, type Reading } from "../../fleet/status.ts";
import { sleep } from "../../kube/backoff.ts";
import { acceptMetadata, type KubeClient, type Selection, selectorsOf } from "../../kube/client.ts";
import { oneLine } from "../output.ts";
import { failedLogin, openCluster, type ReadOptions, readRow, silentReading } from "./read.ts";

const watched: Selection[] = [clusterVersionRef, releaseStateRef, kinds.clusterOperator];
const watchMs = 3_600_000;
const loginRetryMs = 30_000;
const publishMs = 100;

/** A cluster is read at most every `minMs`. Without an event it is read every `maxMs`, for its lease and its pods. */
type Following = ReadOptions & { signal: AbortSignal; loginLimit: Limit; limit: Limit; minMs: number; maxMs: number };

/** `cluster` is as it was last listed, so that the next connection has the credentials of a new login. */
type Followed = { cluster: FleetCluster; stop: AbortController; reading?: Reading };

/** The pace falls as the fleet grows, so that the work a second stays bounded. */
const paceOf = ({ clusters }: Fleet): Pick<Following, "minMs" | "maxMs"> => ({
  minMs: Math.max(250, 2 * clusters.length),
  maxMs: Math.max(5_000, 30 * clusters.length),
});

/**
 * Calls `onStatus` on each change, from when every cluster has a row or, with `partial`, any. It refreshes `fleet` as it
 * goes, and resolves when `signal` aborts.
 */
export async function watchFleet(
  fleet: Fleet,
  { signal, timeoutMs, partial }: ReadOptions & { signal: AbortSignal; partial?: boolean },
  onStatus: (status: FleetStatus) => void,
): Promise<void> {
  const followed = new Map<string, Followed>();
  const shared = { timeoutMs, loginLimit: readLimit(), limit: readLimit() };
  let pending: NodeJS.Timeout | undefined;
  let published = "";
  let listError: string | undefined;
  const publish = (): void => {
    pending = undefined;
    const readings = fleet.clusters.flatMap(({ name }) => followed.get(name)?.reading ?? []);
    if (!partial && !published && readings.length < fleet.clusters.length) return;
    const status = { ...fleetStatus(readings), listError };
    const text = JSON.stringify(status);
    if (text !== published && !signal.aborted) onStatus(status);
    published = text;
  };
  const changed = (): void => void (pending ??= setTimeout(publish, publishMs));
  const start = (cluster: FleetCluster): Followed => {
    const one: Followed = { cluster, stop: new AbortController() };
    void follow(one, { ...shared, ...paceOf(fleet), signal: one.stop.signal }, (reading) => {
      if (JSON.stringify(reading) !== JSON.stringify(one.reading)) changed();
      one.reading = reading;
    });
    return one;
  };
  const followOnly = (clusters: FleetCluster[]): void => {
    const names = new Set(clusters.map(({ name }) => name));
    for (const [name, { stop }] of followed) if (!names.has(name) && followed.delete(name)) stop.abort();
    for (const cluster of clusters) {
      const known = followed.get(cluster.name);
      if (known) known.cluster = cluster;
      else followed.set(cluster.name, start(cluster));
    }
  };
  signal.addEventListener("abort", () => followOnly([]));
  while (!signal.aborted) {
    followOnly(fleet.clusters);
    changed();
    await sleep(paceOf(fleet).maxMs, signal);
    if (signal.aborted) return;
    listError = await fleet.refresh().then(
      () => undefined,
      (error: unknown) => oneLine(messageOf(error)),
    );
  }
}

async function follow(followed: Followed, following: Following, report: (reading: Reading) => void): Promise<void> {
  const { signal, maxMs } = following;
  while (!signal.aborted) {
    const { cluster } = followed;
    const connection = new AbortController();
    const end = (): void => connection.abort();
    signal.addEventListener("abort", end);
    const retryMs = await followUntilLost(cluster, { ...following, signal: connection.signal }, report).then(
      () => spread(maxMs),
      (error: unknown) => (report(failedLogin(cluster.name, error)), Math.max(maxMs, loginRetryMs)),
    );
    end();
    signal.removeEventListener("abort", end);
    await sleep(retryMs, signal);
  }
}

/** Rejects if the login fails. */
async function followUntilLost(
  cluster: FleetCluster,
  following: Following,
  report: (reading: Reading) => void,
): Promise<void> {
  const { signal, loginLimit, limit, minMs, maxMs } = following;
  const silenceMs = Math.max(maxSilenceMs, maxMs / 3);
  const client = await loginLimit(() => openCluster(cluster, signal));
  let wake = new AbortController();
  const onEvent = (): void => wake.abort();
  signal.addEventListener("abort", onEvent);
  const open = new Set<Selection>();
  const markSilent = (): void => report(silentReading(cluster.name, client, silenceMs));
  const read = (isFirst: boolean): Promise<Reading> => {
    signal.throwIfAborted();
    wake = new AbortController();
    // The last row must not stand while a read hangs.
    const silence = isFirst ? undefined : setTimeout(markSilent, silenceMs);
    const stop = (): void => clearTimeout(silence);
    return readRow(cluster.name, client, following, stop).finally(stop);
  };
  for (let isFirst = true; !signal.aborted; isFirst = false) {
    const reading = await limit(() => read(isFirst));
    report(reading);
    if (reading.row.state === "Unreachable" || signal.aborted) return;
    for (const selection of watched.filter((one) => !open.has(one))) {
      open.add(selection);
      void watch(client, selection, onEvent).finally(() => open.delete(selection));
    }
    await sleep(minMs, signal);
    await sleep(spread(maxMs - minMs), wake.signal);
  }
}

/**
 * Calls `onEvent` for the objects as they are, for each change, and when the watch ends. It stays quiet if the watch
 * is refused, so that the cluster is only polled.
 */
async function watch(client: KubeClient, selection: Selection, onEvent: () => void): Promise<void> {
  let hasWorked = false;
  const options = {
    query: { ...selectorsOf(selection), watch: "true", resourceVersion: "0" },
    accept: acceptMetadata("PartialObjectMetadata"),
    firstLineMs: watchMs,
    nextLineMs: watchMs,
    onOpen: () => {},
  };
  try {
    await client.requests.lines(await client.collectionPath(selection), options, (event) => {
      if (stringAt(event, "type") === "ERROR") return;
      hasWorked = true;
      onEvent();
    });
  } catch {
    // The next read says what is wrong.
  }
  if (hasWorked) onEvent();
}

/** So that the clusters do not all fall due together. */
const spread = (ms: number): number => ms * (1 - Math.random() / 2);
