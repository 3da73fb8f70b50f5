// Reads one cluster of a fleet's update, and writes its request.
import type { ClusterVersion } from "../../../api/cluster-version.ts";
import { messageOf } from "../../../api/text.ts";
import type { FleetCluster } from "../../../fleet/clusters.ts";
import { createLimit, type Limit } from "../../../fleet/limit.ts";
import type { Goal } from "../../../fleet/update/goal.ts";
import type { Member } from "../../../fleet/update/schedule.ts";
import type { Standing } from "../../../fleet/update/standing.ts";
import { ClusterTracker, type Limits } from "../../../fleet/update/tracker.ts";
import { isOutage } from "../../../kube/backoff.ts";
import type { KubeClient } from "../../../kube/client.ts";
import type { ReleaseFile } from "../../../release/file.ts";
import { requestUpdateToFile } from "../../../updates/client/file.ts";
import { requestUpdate, SpecChangedError } from "../../../updates/client/request.ts";
import { rejectionText } from "../../update/text.ts";
import { openCluster, readRow } from "../read.ts";
import { readCluster } from "./reading.ts";

/** Without `staysConnected`, only a cluster that is updating keeps its connection between reads. */
export type Run = {
  goal: Goal;
  file?: ReleaseFile;
  /** Checks the values for one cluster, and returns the function that writes them. */
  prepare?: (client: KubeClient, image: string) => Promise<() => Promise<unknown>>;
  limits: Limits;
  limit: Limit;
  staysConnected: boolean;
  signal: AbortSignal;
};

const writeTimeoutMs = 30_000;
const maxAttempts = 5;

export class UpdatingCluster implements Member {
  readonly name: string;
  readonly wave: number;
  id: string | undefined;
  version: string | undefined;
  /** On the monotonic clock: when the last read ended, and when the wait that it showed will. */
  readAt = 0;
  waitEndsAt = Infinity;
  readonly #cluster: FleetCluster;
  readonly #run: Run;
  readonly #tracker: ClusterTracker;
  /** So that a read from before the request cannot arrive after it. */
  readonly #inTurn = createLimit(1);
  #connection: { client: Promise<KubeClient>; end: () => void } | undefined;
  #whenReady: ClusterVersion | undefined;
  #attempts = 0;
  #firstAskedAt: number | undefined;

  constructor(cluster: FleetCluster, wave: number, run: Run) {
    [this.name, this.wave, this.#cluster, this.#run] = [cluster.name, wave, cluster, run];
    this.#tracker = new ClusterTracker(run.limits);
  }

  get standing(): Standing {
    return this.#tracker.standing;
  }

  get isUpdating(): boolean {
    return this.#tracker.isUpdating;
  }

  /** Never rejects. With `toAsk`, it keeps what `ask` needs. */
  async read({ toAsk = false } = {}): Promise<void> {
    const attempt = async (client: KubeClient): Promise<void> => {
      const reading = await readCluster(client);
      const { clusterVersion, now } = reading;
      this.#tracker.saw(reading, this.#run.goal, performance.now());
      // A manifest can give two clusters one `clusterID`, and a snapshot of etcd one UID.
      this.id = `${client.credentials.server.href} ${clusterVersion.metadata.uid}`;
      this.version = clusterVersion.status.history?.[0]?.version;
      this.waitEndsAt = performance.now() + (this.standing.until ?? Infinity) - now;
      if (toAsk) this.#whenReady = clusterVersion;
    };
    await this.#inTurn(() =>
      this.#run
        .limit(() => this.#use(attempt))
        .catch((error: unknown) => {
          this.#tracker.missed(messageOf(error), performance.now());
          this.waitEndsAt = Infinity;
        }),
    );
    this.readAt = performance.now();
  }

  /** Requests the release, unless the spec has changed since the last read with `toAsk`. Never rejects. */
  async ask(): Promise<void> {
    const [before, { image }] = [this.#whenReady, this.standing];
    if (!before || !image) return;
    this.#whenReady = undefined;
    const deadline = (this.#firstAskedAt ??= performance.now()) + this.#run.limits.timeoutMs;
    const attempt = async (client: KubeClient): Promise<void> => {
      const { goal, file, prepare } = this.#run;
      const how = { ifUnchanged: true, timeoutMs: writeTimeoutMs, prepare: prepare?.bind(undefined, client) };
      const result = file
        ? await requestUpdateToFile(client, before, goal, file, how)
        : await requestUpdate(client, before, { ...goal, toImage: image }, how);
      if ("rejected" in result) this.#tracker.gaveUp(rejectionText(result));
      else this.#tracker.asked(image, performance.now());
    };
    await this.#inTurn(() =>
      this.#use(attempt).catch((error: unknown) => {
        // The write may have been stored, so the cluster keeps its place until it has been read.
        this.#tracker.missed(messageOf(error), performance.now());
        const mayPass =
          isOutage(error) || error instanceof SpecChangedError || (error instanceof Error && isOutage(error.cause));
        const isOver = ++this.#attempts >= maxAttempts || performance.now() > deadline;
        if (!mayPass || isOver) this.#tracker.gaveUp(messageOf(error));
      }),
    );
  }

  awaited(): void {
    this.#tracker.awaited(performance.now());
  }

  /** The first line of `explain`, if the cluster answers. */
  async explain(): Promise<string | undefined> {
    const read = (): ReturnType<typeof readRow> => this.#use((client) => readRow(this.name, client, {}));
    const reading = await this.#inTurn(() => this.#run.limit(read)).catch(() => undefined);
    return reading?.row.state === "Unreachable" ? undefined : reading?.row.summary;
  }

  async #use<T>(work: (client: KubeClient) => Promise<T>): Promise<T> {
    const { signal, staysConnected } = this.#run;
    signal.throwIfAborted();
    const { client, end } = (this.#connection ??= connect(this.#cluster, signal));
    let stays = false;
    try {
      const result = await work(await client);
      stays = staysConnected || this.isUpdating;
      return result;
    } finally {
      if (!stays) end();
      if (!stays) this.#connection = undefined;
    }
  }
}

function connect(cluster: FleetCluster, signal: AbortSignal): { client: Promise<KubeClient>; end: () => void } {
  const connection = new AbortController();
  const end = (): void => connection.abort();
  signal.addEventListener("abort", end, { signal: connection.signal });
  return { client: openCluster(cluster, connection.signal), end };
}
