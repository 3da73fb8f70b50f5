import { isKind, kinds } from "../../api/kinds.ts";
import { type KubeObject, objectKey, refOf } from "../../api/object.ts";
import type { WorkQueue } from "../../kube/queue.ts";
import type { ActionContext } from "../apply/context.ts";
import { hasFinalizer, listFinalized, removeFinalizer } from "../jobs/finalizers.ts";
import { attemptOf } from "../jobs/marks.ts";
import type { Plan, Step } from "../plan/plan.ts";
import { type BackgroundTask, taskQueue } from "./task.ts";

const queueKey = "finalizers";

/** Removes Keelson's finalizer from Jobs and hook pods whose outcome is recorded or no longer needed. */
export class FinalizerRemover implements BackgroundTask {
  readonly queue: WorkQueue;
  readonly #context: ActionContext;
  /** By UID. */
  readonly #pending = new Map<string | undefined, KubeObject>();
  #plan: Plan | undefined;
  /** The plan for which Jobs were last listed. */
  #listedFor: Plan | undefined;
  /** A cluster has many pods, so they are listed only if a hook has started one. */
  #listsPods = false;

  constructor(context: ActionContext) {
    this.#context = context;
    this.queue = taskQueue(context, "cannot remove finalizers", { run: () => this.#removeFinalizers() });
  }

  /** Lists Jobs once for each plan, because no step watches a Job that has left it. */
  planChanged(plan: Plan): void {
    this.#plan = plan;
    this.#listsPods ||= this.#context.records.jobs.hasPods;
    this.queue.add(queueKey);
  }

  stepDecided({ manifest: { ref } }: Step): void {
    const live = isKind(ref, kinds.job, kinds.pod) ? this.#context.observer.get(ref).live : undefined;
    if (!live || !hasFinalizer(live) || this.#awaited().has(attemptOf(live))) return;
    this.#pending.set(live.metadata.uid, live);
    this.queue.add(queueKey);
  }

  suspensionsChanged(): void {
    this.queue.add(queueKey);
  }

  #awaited(): Set<string> {
    return this.#plan ? this.#context.records.jobs.awaitedIn(this.#plan) : new Set();
  }

  async #removeFinalizers(): Promise<void> {
    const { client, save, suspensions } = this.#context;
    const plan = this.#plan;
    const jobKinds = this.#listsPods ? [kinds.job, kinds.pod] : [kinds.job];
    const listed = this.#listedFor === plan ? [] : await listFinalized(client, jobKinds);
    const awaited = this.#awaited();
    const due = [...listed, ...this.#pending.values()].filter((job) => !awaited.has(attemptOf(job)));
    // Save after choosing, so that the outcome of every chosen Job is in what is saved.
    if (due.length > 0) await save();
    for (const job of due) {
      const remove = (): Promise<void> => removeFinalizer(client, job);
      const component = plan?.steps.find(({ key }) => key === objectKey(refOf(job)))?.manifest.component;
      // A suspension must not keep an administrator from deleting a Job.
      const result = await (job.metadata.deletionTimestamp ? remove() : suspensions.unlessSuspended(component, remove));
      if (result !== "Suspended") this.#pending.delete(job.metadata.uid);
      else if (!this.#pending.has(job.metadata.uid)) this.#pending.set(job.metadata.uid, job);
    }
    this.#listedFor = plan;
  }
}
