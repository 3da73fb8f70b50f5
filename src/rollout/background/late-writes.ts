import { groupKind, type KubeObject } from "../../api/object.ts";
import { isKept } from "../../desired/settings.ts";
import { stampOf } from "../../desired/stamp.ts";
import type { WorkQueue } from "../../kube/queue.ts";
import { hookKeys } from "../../release/format/hooks.ts";
import type { Manifest } from "../../release/format/release.ts";
import { wasCreatedByKeelson } from "../apply/fields/managers.ts";
import type { ActionContext } from "../apply/context.ts";
import { deleteUnlessLossy } from "../apply/delete.ts";
import { DataLossError } from "../data-loss/loss.ts";
import { hasFinalizer, removeFinalizer } from "../jobs/finalizers.ts";
import type { Plan, Step } from "../plan/plan.ts";
import { type BackgroundTask, taskQueue } from "./task.ts";

/** A create that timed out can still reach the server after a later step has deleted that object. This deletes it again. */
export class LateWrites implements BackgroundTask {
  readonly queue: WorkQueue;
  readonly #context: ActionContext;
  /** By key, the hooks and the manifests that are marked for deletion, each with the step that deletes it. */
  #deletable = new Map<string, { manifest: Manifest; step?: Step }>();
  #plan: Plan | undefined;

  constructor(context: ActionContext) {
    this.#context = context;
    this.queue = taskQueue(context, "cannot delete", { run: (key) => this.#deleteAgain(key) });
  }

  planChanged(plan: Plan): void {
    this.#plan = plan;
    const hooks = plan.omitted.filter(({ annotations }) => hookKeys.phases in annotations);
    this.#deletable = new Map(hooks.map((manifest) => [manifest.key, { manifest }]));
    for (const step of plan.steps) {
      if (step.manifest.delete || step.hook?.cleansUp) this.#deletable.set(step.key, { manifest: step.manifest, step });
      else this.#deletable.delete(step.key);
    }
    for (const step of plan.steps)
      if (!this.#deletable.has(step.key)) this.#context.records.jobs.setDeleted(step, false);
    for (const key of this.#deletable.keys()) this.queue.add(key);
  }

  suspensionsChanged(): void {
    for (const key of this.#deletable.keys()) this.queue.add(key);
  }

  /** Records whether the step has deleted its object. */
  stepDecided(step: Step): void {
    if (this.#deletable.get(step.key)?.step !== step) return;
    const { observer, records, settings } = this.#context;
    const { manifest } = step;
    if (isKept(settings(), manifest.ref) || !(manifest.delete || records.isFinished(step)))
      return records.jobs.setDeleted(step, false);
    if (manifest.delete && !this.#plan?.policy.deletesMarked) return;
    // The update may end before a watch has shown the deletion.
    if (manifest.delete && records.isFinished(step)) return records.jobs.setDeleted(step, true);
    const { known, live } = manifest.delete ? observer.getUnmanaged(manifest.ref) : observer.get(manifest.ref);
    if (known && (!live || live.metadata.deletionTimestamp)) records.jobs.setDeleted(step, true);
  }

  objectChanged(object: KubeObject): void {
    for (const [key, { manifest }] of this.#deletable)
      if (manifest.ref.name === object.metadata.name && groupKind(manifest.ref) === groupKind(object))
        this.queue.add(key);
  }

  async #deleteAgain(key: string): Promise<void> {
    const { client, observer, records, settings, log } = this.#context;
    const { manifest, step } = this.#deletable.get(key) ?? {};
    if (!manifest || !records.jobs.wasDeleted(key)) return;
    // A step that is still to come will delete the object itself.
    if (step && this.#plan?.policy.inProgress && !records.isFinished(step)) return;
    // A hook that is not due has no step, so its kind may not be watched yet.
    observer.open({ type: "Managed", ref: manifest.ref });
    const { live } = observer.get(manifest.ref);
    if (!live || !stampOf(live) || !wasCreatedByKeelson(live) || isKept(settings(), manifest.ref)) return;
    if (!this.#context.mayAdvance()) throw new Error("the overrides and exemptions are not known to be current");
    try {
      await this.#context.suspensions.unlessSuspended(manifest.component, async () => {
        if (!live.metadata.deletionTimestamp)
          await deleteUnlessLossy(
            this.#context,
            { manifest, live, orphans: false, immutable: [] },
            { waivable: false },
          );
        if (hasFinalizer(live)) await removeFinalizer(client, live);
      });
    } catch (error) {
      if (!(error instanceof DataLossError)) throw error;
      log.warn({ object: key, error: error.message }, "a late write brought it back, and deleting it would lose data");
    }
  }
}
