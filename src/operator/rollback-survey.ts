import type { KeptImage, ReleaseStateStatus, RollbackSurvey } from "../api/release-state.ts";
import { isStillKept } from "../desired/kept-image.ts";
import type { DesiredState } from "../desired/state.ts";
import type { WorkQueue } from "../kube/queue.ts";
import type { ReadEarlier } from "../rollout/prune/recover.ts";
import type { OperatorContext } from "./context.ts";
import type { StatusStore } from "./status/store.ts";
import { surveyQueue } from "./survey-queue.ts";

/** Before a rollback starts, puts on record what it has to undo. */
export class RollbackSurveyor {
  readonly #queue: WorkQueue;
  #found: RollbackSurvey | undefined;
  #keptImage: KeptImage | undefined;
  #isSaved = true;
  #wanted: DesiredState | undefined;

  constructor(context: OperatorContext, status: StatusStore, readEarlier: ReadEarlier) {
    const { client, enqueue, options } = context;
    this.#found = status.status.rollbackSurvey;
    this.#keptImage = status.status.keptImage;
    const run = async (): Promise<void> => {
      const desired = this.#wanted;
      if (!desired) return;
      const { withRollbackSurvey } = await import("../rollout/rollback-survey.ts");
      // This also collects the latest records of Jobs.
      await status.save();
      const sources = { client, status: status.status, readEarlier, namespace: options.namespace };
      const { rollback, settings } = await withRollbackSurvey(desired, sources);
      [this.#found, this.#keptImage, this.#isSaved] = [rollback?.survey, settings.keptImage, false];
      await status.save();
      this.#isSaved = true;
      enqueue("now");
    };
    this.#queue = surveyQueue(context, status, "what the rollback has to undo", run);
  }

  get saved(): Pick<ReleaseStateStatus, "rollbackSurvey" | "keptImage"> {
    return { rollbackSurvey: this.#found, keptImage: this.#keptImage };
  }

  /** Whether `desired` may be applied. If not, a reconcile follows when there is more to know. */
  allows(desired: DesiredState): boolean {
    const { rollback, mode, selected } = desired;
    if (!rollback) this.#found = undefined;
    // Not sooner: until an update has reached the Deployment, it is repaired to the earlier manifest.
    if (this.#keptImage && mode === "Reconciling" && !isStillKept(this.#keptImage, selected.manifests))
      this.#keptImage = undefined;
    if (!rollback || (rollback.survey && this.#isSaved)) {
      this.#wanted = undefined;
      return true;
    }
    if (this.#wanted?.rollback?.id !== rollback.id) {
      this.#wanted = desired;
      this.#queue.add("");
    }
    return false;
  }

  stop(): Promise<void> {
    return this.#queue.stop();
  }
}
