import { sameJson } from "../api/json.ts";
import type { HelmComponent } from "../api/release-state.ts";
import { unsurveyedManifests } from "../desired/helm.ts";
import type { DesiredState } from "../desired/state.ts";
import type { WorkQueue } from "../kube/queue.ts";
import type { OperatorContext } from "./context.ts";
import type { StatusStore } from "./status/store.ts";
import { surveyQueue } from "./survey-queue.ts";

const isSameRollout = (a: DesiredState, b: DesiredState): boolean =>
  a.rolloutId === b.rolloutId && a.selected === b.selected;

/** Before a rollout with new components starts, puts on record which of them Helm has installed. */
export class HelmSurvey {
  readonly #queue: WorkQueue;
  #found: readonly HelmComponent[];
  #wanted: DesiredState | undefined;
  #surveyed: DesiredState | undefined;

  constructor(context: OperatorContext, saved: readonly HelmComponent[], status: StatusStore) {
    const { client, log, enqueue } = context;
    this.#found = saved;
    const run = async (): Promise<void> => {
      const desired = this.#wanted;
      if (!desired) return;
      const { surveyHelm } = await import("../rollout/helm/survey.ts");
      const before = this.#found;
      this.#found = await surveyHelm(client, { ...desired, fromHelm: before });
      for (const { component, release, hooks } of this.#found.filter((one) => !before.includes(one)))
        log.info({ component, helmRelease: release, hooks }, "taking over from Helm");
      if (this.#found.length > 0) await status.save();
      this.#surveyed = desired;
      enqueue("now");
    };
    this.#queue = surveyQueue(context, status, "what Helm has installed", run);
  }

  get saved(): { fromHelm: HelmComponent[] | undefined } {
    return { fromHelm: this.#found.length > 0 ? [...this.#found] : undefined };
  }

  /** Whether `desired` may be applied. If not, a reconcile follows when there is more to know. */
  allows(desired: DesiredState): boolean {
    const isWanted = this.#wanted !== undefined && isSameRollout(this.#wanted, desired);
    if (!isWanted && unsurveyedManifests(desired).length === 0) {
      // These hold a release in memory.
      this.#wanted = this.#surveyed = undefined;
      return true;
    }
    if (isWanted) return this.#surveyed === this.#wanted && sameJson(desired.fromHelm, this.#found);
    this.#wanted = desired;
    this.#queue.add("");
    return false;
  }

  stop(): Promise<void> {
    return this.#queue.stop();
  }
}
