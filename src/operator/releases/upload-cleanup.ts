import { type ClusterVersion, parseClusterVersion } from "../../api/cluster-version.ts";
import { clusterVersionRef } from "../../api/kinds.ts";
import type { KubeObject } from "../../api/object.ts";
import type { StoredRelease } from "../../api/release-state.ts";
import { messageOf } from "../../api/text.ts";
import { ObjectCache } from "../../kube/cache.ts";
import type { KubeClient } from "../../kube/client.ts";
import type { Logger } from "../../kube/log.ts";
import { WorkQueue } from "../../kube/queue.ts";
import { deleteUploadPart, isPending, isUploadOf, selectUploads } from "../../release/store/uploads.ts";
import { neededUploads } from "../../updates/uploads.ts";

type Options = {
  client: KubeClient;
  namespace: string;
  log: Logger;
  /** Called when an upload is written or removed. */
  onChange: () => void;
  /** How long a pending upload may stay unchanged, before its command is taken to have been interrupted. */
  abandonedAfterMs?: number;
};

const key = "uploads";
const versionOf = ({ metadata }: KubeObject): string => `${metadata.uid}:${metadata.resourceVersion}`;

/** Watches the uploaded files, and removes those that are no longer needed. */
export class UploadCleanup {
  readonly #options: Options;
  readonly #queue: WorkQueue;
  readonly #watching = new AbortController();
  #watch: ObjectCache | undefined;
  #stored: readonly StoredRelease[] = [];
  /** By `versionOf`, when each pending part counts as abandoned. Only this process's clock is used. */
  #abandonedAt = new Map<string, number>();

  constructor(options: Options) {
    const { client, log } = options;
    this.#options = options;
    this.#queue = new WorkQueue({
      budget: client.budget,
      run: () => this.#remove(),
      onFailure: (_key, { error }) => log.warn({ error: messageOf(error) }, "cannot remove an upload; retrying"),
    });
  }

  /** `stored` are the releases whose Secrets are intact. */
  retain(clusterVersion: ClusterVersion, stored: readonly StoredRelease[]): void {
    const { client, namespace, log, onChange } = this.#options;
    const options = { log, onChange, metadataOnly: true, signal: this.#watching.signal };
    this.#watch ??= new ObjectCache(client, selectUploads(namespace), options);
    this.#stored = stored;
    if (this.#removable(this.#watch.list(), clusterVersion).length > 0) this.#queue.add(key);
  }

  stop(): Promise<void> {
    this.#watching.abort();
    return this.#queue.stop();
  }

  /** Also schedules a run for when the next of the other parts will count as abandoned. */
  #removable(parts: KubeObject[], clusterVersion: ClusterVersion): KubeObject[] {
    const { abandonedAfterMs = 60 * 60_000 } = this.#options;
    const now = performance.now();
    const pending = parts.filter(isPending).map(versionOf);
    this.#abandonedAt = new Map(pending.map((one) => [one, this.#abandonedAt.get(one) ?? now + abandonedAfterMs]));
    const ahead = [...this.#abandonedAt.values()].filter((time) => time > now);
    if (ahead.length > 0) this.#queue.addAfter(key, Math.min(...ahead) - now);
    const needed = neededUploads(clusterVersion, this.#stored);
    return parts.filter(
      (part) =>
        (this.#abandonedAt.get(versionOf(part)) ?? now) <= now && !needed.some((image) => isUploadOf(part, image)),
    );
  }

  async #remove(): Promise<void> {
    const { client } = this.#options;
    const parts = this.#watch?.list() ?? [];
    // An upload stops being pending after its request is written. So this later read shows that request, which a watch may not yet.
    const live = await client.get(clusterVersionRef);
    if (!live) return;
    for (const part of this.#removable(parts, parseClusterVersion(live))) await deleteUploadPart(client, part);
  }
}
