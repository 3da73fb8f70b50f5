import { isKind, kinds } from "../../api/kinds.ts";
import { objectKey, refOf } from "../../api/object.ts";
import { labelSelectorOf, stuckPodsOf } from "../../api/pods.ts";
import { rolloutOf } from "../../api/readiness.ts";
import { isKept } from "../../desired/settings.ts";
import { stampOf } from "../../desired/stamp.ts";
import type { WorkQueue } from "../../kube/queue.ts";
import type { ActionContext } from "../apply/context.ts";
import type { Plan, Step } from "../plan/plan.ts";
import { type BackgroundTask, taskQueue } from "./task.ts";

const intervalMs = 5_000;

/** In a rollback, deletes the unready pods that would keep a StatefulSet from returning to its old template. */
export class StuckPods implements BackgroundTask {
  readonly queue: WorkQueue;
  readonly #context: ActionContext;
  /** Each goes only once: the controller may make it again from the abandoned template, and it then needs time to start. */
  readonly #deleted = new Set<string>();
  #plan: Plan | undefined;

  constructor(context: ActionContext) {
    this.#context = context;
    this.queue = taskQueue(context, "cannot delete stuck pods", { run: (id) => this.#deleteStuck(id) });
  }

  planChanged(plan: Plan): void {
    this.#plan = plan;
    this.#deleted.clear();
  }

  stepDecided(step: Step): void {
    if (this.#isRollingBack(step)) this.queue.add(step.id);
  }

  #isRollingBack(step: Step): boolean {
    const [plan, { ref }] = [this.#plan, step.manifest];
    if (!plan?.policy.isRollback || !isKind(ref, kinds.statefulSet)) return false;
    if (plan.stepsById.get(step.id) !== step || plan.unchanged.has(step)) return false;
    const { live } = this.#context.observer.get(ref);
    return live !== undefined && stampOf(live)?.digest === step.digest && !rolloutOf(live).done;
  }

  async #deleteStuck(id: string): Promise<void> {
    const { client, suspensions, settings, mayAdvance, log } = this.#context;
    const step = this.#plan?.stepsById.get(id);
    if (!step || !this.#isRollingBack(step)) return;
    // Pods are not watched.
    this.queue.addAfter(id, intervalMs);
    const live = await client.get(step.manifest.ref);
    if (!live) return;
    const selection = { ...kinds.pod, namespace: live.metadata.namespace, labelSelector: labelSelectorOf(live) };
    for (const pod of stuckPodsOf(live, (await client.list(selection)).items)) {
      const [ref, { uid, resourceVersion }] = [refOf(pod), pod.metadata];
      const key = objectKey(ref);
      if (this.#deleted.has(key) || isKept(settings(), ref) || !mayAdvance() || !this.#isRollingBack(step)) continue;
      // With the version, a pod that has just become ready is left to its controller.
      const remove = (): Promise<boolean> => client.delete(ref, { uid, resourceVersion });
      if ((await suspensions.unlessSuspended(step.manifest.component, remove)) !== true) continue;
      this.#deleted.add(key);
      log.info({ object: key }, "deleted, as its StatefulSet would not replace it");
    }
  }
}
