// Reads one cluster of a fleet's update, and writes its request.
import type { ClusterVersion } from "../../../api/cluster-version.ts";
import { messageOf } from "../../../api/text.ts";
import { diagnose } from "../../../explain/diagnose.ts";
import { stateToExplain } from "../../../explain/state.ts";
import type { FleetCluster } from "../../../fleet/clusters.ts";
import { createLimit, type Limit } from "../../../fleet/limit.ts";
import type { Goal } from "../../../fleet/update/goal.ts";
import type { Member } from "../../../fleet/update/schedule.ts";
import type { Reading, Standing } from "../../../fleet/update/standing.ts";
import { ClusterTracker, type Limits } from "../../../fleet/update/tracker.ts";
import { isOutage } from "../../../kube/backoff.ts";
import type { KubeClient } from "../../../kube/client.ts";
import { startDeadline } from "../../../kube/deadline.ts";
import { ApiError } from "../../../kube/errors.ts";
import { aborted } from "../../../kube/signals.ts";
import type { ReleaseFile } from "../../../release/file.ts";
import { requestUpdateToFile } from "../../../updates/client/file.ts";
import { requestUpdate } from "../../../updates/client/request.ts";
import { takeSnapshot } from "../../snapshot/live.ts";
import { rejectionText } from "../../update/text.ts";
import { openCluster, readRow } from "../read.ts";

/** Without `staysConnected`, only a cluster that is updating keeps its connection between reads. */
export type Run = {
  goal: Goal;
  file?: ReleaseFile;
  limits: Limits;
  limit: Limit;
  staysConnected: boolean;
  signal: AbortSignal;
};

const readTimeoutMs = 15_000;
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
      // A manifest or a backup can give two clusters one `clusterID`.
      this.id = clusterVersion.metadata.uid;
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
    const attempt = async (client: KubeClient): Promise<void> => {
      const { goal, file } = this.#run;
      const how = { ifUnchanged: true, timeoutMs: writeTimeoutMs };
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
        const isRefused = error instanceof ApiError && !isOutage(error);
        if (isRefused || ++this.#attempts >= maxAttempts) this.#tracker.gaveUp(messageOf(error));
      }),
    );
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

/** Rejects unless all of it could be read: a ReleaseState that is missed would pass for one with no window or pause. */
async function readCluster(client: KubeClient): Promise<Reading> {
  const { signal, release } = startDeadline(readTimeoutMs, undefined, "no answer in");
  const snapshot = await Promise.race([takeSnapshot(client), aborted(signal)]).finally(release);
  if (!snapshot) throw new Error(messageOf(signal.reason));
  const facts = stateToExplain(snapshot);
  const { clusterVersion, releaseState: state } = facts;
  const [gap] = snapshot.gaps;
  if (gap || !clusterVersion || !state)
    throw new Error(gap ?? facts.gaps[0] ?? `it has no ${clusterVersion ? "ReleaseState" : "ClusterVersion"}`);
  return { clusterVersion, state, diagnosis: diagnose(facts), now: snapshot.takenAt };
}
