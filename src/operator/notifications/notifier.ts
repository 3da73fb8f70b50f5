import { readFile } from "node:fs/promises";
import { timestamp } from "../../api/conditions.ts";
import { shortHash } from "../../api/hash.ts";
import { sameJson, stringAt } from "../../api/json.ts";
import {
  clusterNameAnnotation,
  type Notification,
  testAnnotation,
  webhookSecretRef,
  type WebhookStatus,
} from "../../api/notifications.ts";
import type { KubeObject } from "../../api/object.ts";
import { messageOf } from "../../api/text.ts";
import { waitAtMost } from "../../kube/backoff.ts";
import { ObjectCache } from "../../kube/cache.ts";
import { WorkQueue } from "../../kube/queue.ts";
import { configRef } from "../../release/sources/config.ts";
import { caBundleRefs, networkOf } from "../../release/sources/locations.ts";
import type { OperatorContext } from "../context.ts";
import { bodyOf, type DeliveryFailure, post, urlIn } from "./webhook.ts";

const maxPending = 50;
const maxBackoffMs = 5 * 60_000;
const maxRetryAfterMs = 3_600_000;
/** A body that the receiver keeps rejecting must not hold up the others for ever. */
const maxRejectedMs = 3_600_000;
/** People change a Secret by deleting and creating it, which must not lose what is waiting. */
const replacementMs = 5 * 60_000;

/** Delivers notifications to the webhook in the background, in order, and at least once. */
export class Notifier {
  readonly #context: OperatorContext;
  readonly #save: () => Promise<void>;
  readonly #stopping = new AbortController();
  readonly #secret: ObjectCache;
  readonly #queue: WorkQueue;
  #status: WebhookStatus;
  #failures = 0;
  /** These two are `performance.now()` times. */
  #retryAt = 0;
  #deletedAt = -Infinity;

  /** `save` writes ReleaseState's status, with `saved` in it. */
  constructor(context: OperatorContext, saved: WebhookStatus | undefined, save: () => Promise<void>) {
    const { client, log, options } = context;
    this.#context = context;
    this.#status = saved ?? {};
    this.#save = save;
    this.#queue = new WorkQueue({
      run: () => this.#run(),
      budget: client.budget,
      onFailure: (_key, { error }) => log.debug({ error: messageOf(error) }, "cannot prepare a notification; retrying"),
    });
    const onChange = (secret: KubeObject | undefined): void => {
      if (!secret) this.#deletedAt = performance.now();
      this.#failures = this.#retryAt = 0;
      this.#queue.add("");
    };
    const onState = (): void => this.#queue.add("");
    const { signal } = this.#stopping;
    this.#secret = new ObjectCache(client, webhookSecretRef(options.namespace), { log, signal, onChange, onState });
  }

  get saved(): { webhook: WebhookStatus | undefined } {
    return { webhook: Object.values(this.#status).some(Boolean) ? this.#status : undefined };
  }

  add(notifications: readonly Notification[]): void {
    if (notifications.length === 0 || this.#untilOff() <= 0) return;
    const { pending = [], dropped = 0 } = this.#status;
    const all = [...pending, ...notifications];
    const excess = Math.max(0, all.length - maxPending);
    if (excess > 0) this.#context.log.warn({ count: excess }, "dropped the oldest notifications");
    this.#update({ pending: all.slice(excess), dropped: dropped + excess || undefined });
    this.#queue.add("");
  }

  /** A request under way gets a moment to end, so that the next process need not repeat it. */
  async stop(): Promise<void> {
    const stopped = this.#queue.stop();
    await waitAtMost(2_000, stopped);
    this.#stopping.abort();
    await stopped;
  }

  /** How long until the webhook counts as removed. */
  #untilOff(): number {
    const isAbsent = this.#secret.synced && this.#secret.list().length === 0;
    return isAbsent ? this.#deletedAt + replacementMs - performance.now() : Infinity;
  }

  async #run(): Promise<void> {
    const [secret] = this.#secret.list();
    const { resourceVersion } = secret?.metadata ?? {};
    if (this.#secret.synced && resourceVersion !== this.#status.failure?.secretVersion)
      this.#update({ failure: undefined });
    if (!secret) return this.#withoutSecret();
    const url = urlIn(secret);
    const test = secret.metadata.annotations?.[testAnnotation];
    const [next] = this.#status.pending ?? [];
    if (!(url instanceof URL)) return this.#record(secret, url, { tested: test });
    if (test !== undefined && test !== this.#status.tested)
      return this.#record(secret, await this.#send(url, secret, testNotification(test), 0), { tested: test });
    if (!next) return;
    if (performance.now() < this.#retryAt) return this.#queue.addAfter("", this.#retryAt - performance.now());
    // On record first, or after a kill it would be sent again with other content.
    await this.#save();
    const { dropped: reported = 0 } = this.#status;
    const failure = await this.#send(url, secret, next, reported);
    if (failure && !(failure.isRejected && Date.now() - Date.parse(next.time) > maxRejectedMs))
      return this.#record(secret, failure, {});
    const { pending = [], dropped = 0 } = this.#status;
    const rest = pending.filter(({ id }) => id !== next.id);
    const left = failure ? dropped + 1 : dropped - reported;
    await this.#record(secret, failure, { pending: rest.length > 0 ? rest : undefined, dropped: left || undefined });
  }

  #withoutSecret(): void {
    const { pending } = this.#status;
    const waitMs = this.#untilOff();
    if (waitMs === Infinity || !this.saved.webhook) return;
    if (pending && waitMs > 0) return this.#queue.addAfter("", waitMs);
    if (pending) this.#context.log.info({ count: pending.length }, "no webhook is set; dropped its notifications");
    this.#status = {};
    this.#context.enqueue("throttled");
  }

  async #send(
    url: URL,
    secret: KubeObject,
    notification: Notification,
    dropped: number,
  ): Promise<DeliveryFailure | undefined> {
    const { client, inputs, options } = this.#context;
    const [config, ...caBundles] = await Promise.all(
      [configRef(options.namespace), ...caBundleRefs].map((ref) => client.get(ref)),
    );
    const givenCa = options.registryCa && (await readFile(options.registryCa, "utf8"));
    const network = networkOf({ proxy: inputs.get("proxy"), config, caBundles }, givenCa);
    const cluster = {
      id: stringAt(inputs.get("clusterVersion"), "spec", "clusterID") ?? "",
      name: secret.metadata.annotations?.[clusterNameAnnotation],
    };
    const { signal } = this.#stopping;
    const failure = await post(url, bodyOf(notification, cluster, dropped), { ...network, signal });
    if (failure) signal.throwIfAborted();
    // A wait that an old URL asked for does not hold for a new one.
    if (failure && this.#secret.list()[0] === secret) {
      const backoffMs = Math.min(maxBackoffMs, 1000 * 2 ** this.#failures++);
      this.#retryAt = performance.now() + Math.max(backoffMs, Math.min(failure.waitMs ?? 0, maxRetryAfterMs));
    } else this.#failures = 0;
    this.#queue.add("");
    return failure;
  }

  async #record(secret: KubeObject, outcome: DeliveryFailure | undefined, fields: WebhookStatus): Promise<void> {
    const before = this.#status;
    const failure = outcome && {
      message: outcome.message,
      since: before.failure?.since ?? timestamp(Date.now()),
      secretVersion: secret.metadata.resourceVersion,
    };
    if (failure && failure.message !== before.failure?.message)
      this.#context.log.warn({ error: failure.message }, "cannot deliver notifications");
    if (this.#update({ ...fields, failure })) await this.#save();
  }

  /** Returns whether anything has changed. The reconcile that this asks for writes it, should `save` fail. */
  #update(fields: WebhookStatus): boolean {
    const next = { ...this.#status, ...fields };
    if (sameJson(next, this.#status)) return false;
    this.#status = next;
    this.#context.enqueue("throttled");
    return true;
  }
}

function testNotification(test: string): Notification {
  const message = "This is a test of Keelson's notifications.";
  return { id: shortHash(test), event: "Test", severity: "Normal", time: timestamp(Date.now()), message };
}
