import { isKind, kinds } from "../api/kinds.ts";
import type { KindRef, KubeObject } from "../api/object.ts";
import { messageOf, truncate } from "../api/text.ts";
import { ApiError, hasCode, isUnknownField } from "../kube/errors.ts";
import { WorkQueue } from "../kube/queue.ts";
import { providesKind } from "../rollout/plan/plan.ts";
import { logOperatorChange } from "./cluster-operator-log.ts";
import type { OperatorContext } from "./context.ts";
import { ClusterVersionReconciler } from "./reconciler.ts";
import { ensureRequiredCrds } from "./required-crds.ts";

/** Progress alone is written at most this often. A large release's reports are large, and would slow its rollout. */
const throttleMs = { small: 1_000, large: 3_000 };
const largePlan = 500;
/** Lets a burst of events become one reconcile. */
const minDelayMs = 50;
const reportFailureAfterMs = 10_000;
/** Deadlines are wall clock times, and the clock may be set while a timer runs. */
const maxRequeueMs = 60_000;

/** Runs the reconciler on every event, while this process holds the lease. */
export class Controller {
  readonly queue: WorkQueue;
  readonly #context: OperatorContext;
  readonly #onProblem: () => void;
  readonly #stopping = new AbortController();
  #reconciler: ClusterVersionReconciler | undefined;
  #problem: string | undefined;
  #failingSince: number | undefined;

  /** `onProblem` is called when `problem` may have changed. */
  constructor(context: Omit<OperatorContext, "enqueue">, onProblem: () => void) {
    const { client, inputs, log } = context;
    const { signal } = this.#stopping;
    const enqueueNow = (): void => this.#enqueue("now");
    this.#context = { ...context, enqueue: (when) => this.#enqueue(when) };
    this.#onProblem = onProblem;
    this.queue = new WorkQueue({
      run: () => this.#run(),
      budget: client.budget,
      onFailure: (_key, { error, failures }) => {
        const isRoutine = (hasCode(error, 404, 409) || isUnknownField(error)) && failures < 5;
        log[isRoutine ? "debug" : "warn"]({ error: messageOf(error) }, "cannot update the status; retrying");
      },
    });
    inputs.subscribe((object, previous) => this.#onInput(object, previous));
    client.freshness.subscribe({ onUnobserved: enqueueNow, onRestore: () => this.#restart() }, signal);
    ensureRequiredCrds(client, log, signal, (kind) => this.#releaseProvides(kind));
    signal.addEventListener("abort", client.discovery.subscribe(kinds.releaseState, enqueueNow));
    enqueueNow();
  }

  /** Undefined until the inputs have been read, and again after a restore of etcd. */
  get reconciler(): ClusterVersionReconciler | undefined {
    return this.#reconciler;
  }

  /** Why the status is out of date, once reconciles have been failing for a while. */
  get problem(): string | undefined {
    return this.#problem;
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await this.queue.stop();
    await this.#reconciler?.stop();
  }

  #enqueue(when: "now" | "throttled"): void {
    if (when === "now") return this.queue.add("");
    const { rollout, writer } = this.#reconciler?.parts ?? {};
    const intervalMs = (rollout?.plan?.steps.length ?? 0) > largePlan ? throttleMs.large : throttleMs.small;
    this.queue.addAfter("", Math.max(minDelayMs, (writer?.lastWriteAt ?? -Infinity) + intervalMs - performance.now()));
  }

  #onInput(object: KubeObject | undefined, previous: KubeObject | undefined): void {
    const subject = object ?? previous;
    const hasSpec = subject !== undefined && isKind(subject, kinds.clusterVersion, kinds.releaseState);
    const isSpecChange = hasSpec && object?.metadata.generation !== previous?.metadata.generation;
    this.#enqueue(isSpecChange || !this.#reconciler ? "now" : "throttled");
    if (object && isKind(object, kinds.releaseState)) this.#detectRestore(object);
    if (subject && isKind(subject, kinds.clusterOperator)) logOperatorChange(this.#context.log, object, previous);
  }

  #releaseProvides(kind: KindRef): boolean {
    const plan = this.#reconciler?.parts.rollout.plan;
    return plan !== undefined && providesKind(plan, kind);
  }

  /** If ReleaseState's spec is edited after a restore, its resourceVersion does not go backwards, but its status does. */
  #detectRestore(state: KubeObject): void {
    const reconciler = this.#reconciler;
    if (!reconciler?.parts.writer.hasForeignStatus(state)) return;
    // Deferred, because the cache is in the middle of processing a list.
    queueMicrotask(() => reconciler === this.#reconciler && this.#context.client.freshness.reportRestore());
  }

  /** After a restore of etcd, the state in memory is newer than the cluster's, and none of it may be written. */
  #restart(): void {
    const { log } = this.#context;
    log.warn({}, "the cluster's state went backwards, as after a restore of etcd; reading everything again");
    this.#reconciler?.stop().catch(() => {});
    this.#reconciler = undefined;
  }

  async #run(): Promise<void> {
    try {
      await this.#reconcile();
    } catch (error) {
      await this.#reportFailure(error);
      throw error;
    }
    this.#problem = this.#failingSince = undefined;
    this.#onProblem();
  }

  async #reconcile(): Promise<void> {
    const { inputs } = this.#context;
    if (!this.#reconciler) await this.#startReconciler();
    // A refused watch shows no new resourceVersion, so every status write would conflict.
    if (this.#reconciler && inputs.specWatches.some(({ isRefused }) => isRefused))
      await inputs.reread("state", "clusterVersion").catch(() => {});
    const { requeueAt = Infinity } = (await this.#reconciler?.reconcile()) ?? {};
    if (requeueAt <= Date.now()) this.queue.add("");
    else if (requeueAt < Infinity) this.queue.addAfter("", Math.min(requeueAt - Date.now(), maxRequeueMs));
  }

  /** Does nothing while it is too early. An event follows when that changes. */
  async #startReconciler(): Promise<void> {
    const { client, inputs } = this.#context;
    const { restores, unobserved } = client.freshness;
    // It starts with unread inputs in order to report them, unless the cached status is from before a restore.
    const isCacheOutdated = restores > 0 && inputs.specWatches.some(({ synced }) => !synced);
    const mustWait = inputs.unread().length > 0 && (unobserved.length === 0 || isCacheOutdated);
    if (mustWait || !client.discovery.lookup(kinds.releaseState)) return;
    // The watches may lag behind the previous leader's last writes.
    await inputs.reread("state", "clusterVersion");
    if (client.freshness.restores !== restores) return;
    const fenced = client.fenced(() => {
      if (client.freshness.restores !== restores) throw new ApiError(409, "etcd has been restored meanwhile");
    });
    this.#reconciler = new ClusterVersionReconciler({ ...this.#context, client: fenced });
  }

  /** A server that gives no answer would not accept the report either, so that does not count. */
  async #reportFailure(error: unknown): Promise<void> {
    const now = performance.now();
    const status = this.#reconciler?.parts.status;
    this.#failingSince = hasCode(error, 0) ? undefined : Math.max(this.#failingSince ?? now, status?.publishedAt ?? 0);
    if (now - (this.#failingSince ?? now) < reportFailureAfterMs) return;
    this.#problem ??= `The status cannot be kept current: ${truncate(messageOf(error), 500)}`;
    this.#onProblem();
    await status?.markFailingUnknown(this.#context.inputs.get("clusterVersion"), this.#problem).catch(() => {});
  }
}
