import type { ClusterVersionStatus } from "../../api/cluster-version.ts";
import { canonicalJson, type Json, parseJson } from "../../api/json.ts";
import type { KubeObject } from "../../api/object.ts";
import type { ReleaseStateStatus } from "../../api/release-state.ts";
import type { KubeClient } from "../../kube/client.ts";
import { isUnknownField } from "../../kube/errors.ts";
import { shortHash } from "../../api/hash.ts";
import type { Inputs } from "../inputs.ts";
import { ensureReleaseStateCrd } from "../required-crds.ts";

type Target = "state" | "clusterVersion";

const text = (value: Json | undefined): string => canonicalJson(value ?? null);

/** Writes the two statuses, each only when it has changed. */
export class StatusWriter {
  readonly #client: KubeClient;
  readonly #inputs: Inputs;
  readonly #create: () => Promise<KubeObject>;
  /** A schema may prune part of a status, which must not lead to writing it again and again. */
  readonly #last = new Map<Target, { sent: string; stored: string }>();
  /** Hashes of ReleaseState's last known status, and of those sent since, because a response may be lost. */
  #expected: Set<string>;
  #lastWriteAt = -Infinity;

  /** `create` creates ReleaseState if it is missing. */
  constructor(client: KubeClient, inputs: Inputs, create: () => Promise<KubeObject>) {
    this.#create = create;
    this.#client = client;
    this.#inputs = inputs;
    this.#expected = new Set([shortHash(text(inputs.get("state")?.["status"]))]);
  }

  /** The `performance.now()` of the last write. */
  get lastWriteAt(): number {
    return this.#lastWriteAt;
  }

  /** Whether ReleaseState has a status that this process did not write. Nobody else writes it, so etcd was restored. */
  hasForeignStatus({ status }: KubeObject): boolean {
    return status !== undefined && !this.#expected.has(shortHash(text(status)));
  }

  async writeReleaseState(status: ReleaseStateStatus): Promise<void> {
    const live = this.#inputs.get("state") ?? (await this.#create());
    try {
      await this.#write("state", live, status);
    } catch (error) {
      // No field is left out, since most are records that must not be lost. The caller tries again.
      if (isUnknownField(error)) await ensureReleaseStateCrd(this.#client);
      throw error;
    }
  }

  /** `live` is the object that the status was computed from, so the write conflicts if that has changed since. */
  writeClusterVersion(live: KubeObject, status: Partial<ClusterVersionStatus>): Promise<void> {
    return this.#write("clusterVersion", live, status);
  }

  async #write(target: Target, live: KubeObject, status: object): Promise<void> {
    const [sent, stored, last] = [canonicalJson(status), text(live["status"]), this.#last.get(target)];
    if (sent === stored || (last?.sent === sent && last.stored === stored)) return;
    // Strict, because just after an update of Keelson the old CRD would silently drop new fields, such as a Job's record.
    const options = { subresource: "status", strict: target === "state" };
    if (target === "state") this.#expected.add(shortHash(sent));
    const written = await this.#client.replace({ ...live, status: parseJson(sent) }, options);
    if (target === "state") this.#expected = new Set([shortHash(text(written["status"]))]);
    this.#last.set(target, { sent, stored: text(written["status"]) });
    this.#inputs.record(target, written);
    this.#lastWriteAt = performance.now();
  }
}
