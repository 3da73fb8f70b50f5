import type { ObjectRef } from "../api/object.ts";
import type { KubeClient } from "../kube/client.ts";
import type { Logger } from "../kube/log.ts";
import { explainError } from "./permissions.ts";

/** Its value is `<format>:<count>`. */
const annotation = "keelson.dev/unfinished-starts";
const call = { timeoutMs: 2_000 };

/**
 * Counts the leaders in a row that have not got through their first pass. One that is killed cannot say so, hence each
 * is counted beforehand. The count is on the Lease, so that a healthy restart writes nothing else.
 */
export class FirstPassCounter {
  readonly #client: KubeClient;
  readonly #lease: ObjectRef;
  readonly #log: Logger;
  #writing: Promise<unknown> | undefined;
  #counted = false;

  constructor(client: KubeClient, lease: ObjectRef, log: Logger) {
    this.#client = client;
    this.#lease = lease;
    this.#log = log;
  }

  /** Counts this process, and gives the number before it. A failure does not keep the operator from working. */
  async begin(): Promise<number> {
    let count = 0;
    await this.#write(async () => {
      const lease = await this.#client.get(this.#lease, call);
      count = Number(/^1:(\d{1,9})$/.exec(lease?.metadata.annotations?.[annotation] ?? "")?.[1] ?? 0);
      await this.#annotate(`1:${count + 1}`);
    });
    this.#counted = true;
    return count;
  }

  /** If it fails, the next call tries again. */
  end(): void {
    if (!this.#counted || this.#writing) return;
    void this.#write(async () => {
      await this.#annotate(null);
      this.#counted = false;
    });
  }

  /** A write that is under way would conflict with the release of the lease. */
  async idle(): Promise<void> {
    await this.#writing;
  }

  #annotate(value: string | null): Promise<unknown> {
    return this.#client.patch(this.#lease, { metadata: { annotations: { [annotation]: value } } }, call);
  }

  #write(work: () => Promise<void>): Promise<unknown> {
    return (this.#writing = work()
      .catch((error: unknown) => this.#log.warn({ error: explainError(error) }, "cannot count starts on the lease"))
      .finally(() => (this.#writing = undefined)));
  }
}
