import type { ClusterVersion } from "../../api/cluster-version.ts";
import { messageOf } from "../../api/text.ts";
import { WorkQueue } from "../../kube/queue.ts";
import type { Release } from "../../release/release.ts";
import { buildPlan } from "../../rollout/plan.ts";
import type { Settings } from "../../rollout/settings.ts";
import type { DirectorParts } from "../director.ts";
import { type Selected, Selector } from "../selection.ts";

export type Rehearsal = {
  target: Release;
  running: Selected;
  clusterVersion: ClusterVersion;
  settings: Settings;
  finishedJobs: ReadonlyMap<string, string>;
};

/** `gaps` are what could not be checked. */
export type Findings = { blockers: string[]; gaps: string[] };

/** No event tells that a dry run would now end otherwise. */
const repeatMs = 10 * 60_000;

/** Tries an update against the cluster with dry runs, in the background. */
export class Rehearser {
  readonly #parts: DirectorParts;
  readonly #queue: WorkQueue;
  #task: { rehearsal: Rehearsal; cancel: AbortController; findings?: Findings } | undefined;

  constructor(parts: DirectorParts) {
    this.#parts = parts;
    this.#queue = new WorkQueue({
      run: () => this.#run(),
      onFailure: (_key, { error }) => parts.log.warn({ error: messageOf(error) }, "cannot run the preflight; retrying"),
    });
  }

  /** Undefined until they are known. */
  findingsOf(rehearsal: Rehearsal): Findings | undefined {
    const before = this.#task?.rehearsal;
    const isSame =
      before?.target === rehearsal.target &&
      before.running === rehearsal.running &&
      before.clusterVersion.metadata.generation === rehearsal.clusterVersion.metadata.generation;
    if (isSame) return this.#task?.findings;
    this.forget();
    this.#task = { rehearsal, cancel: new AbortController() };
    this.#queue.add("");
    return undefined;
  }

  forget(): void {
    this.#task?.cancel.abort();
    this.#task = undefined;
  }

  stop(): Promise<void> {
    this.forget();
    return this.#queue.stop();
  }

  async #run(): Promise<void> {
    const [task, { client, options, wake }] = [this.#task, this.#parts];
    if (!task) return;
    const { target, running, clusterVersion, ...rest } = task.rehearsal;
    const { previewPlan } = await import("../../rollout/preview/preview.ts");
    const { manifests } = new Selector().select({
      release: target,
      previous: running.release,
      features: running.features,
      spec: clusterVersion.spec.capabilities,
      previouslyEnabled: running.capabilities.enabled,
      alwaysEnabled: options.alwaysEnabledCapabilities,
    });
    const { signal } = task.cancel;
    try {
      const plan = buildPlan(manifests, "Updating", clusterVersion.spec.overrides);
      const { blockers, gaps } = await previewPlan(client, plan, { ...rest, signal });
      task.findings = { blockers: blockers.map(({ message }) => message), gaps };
    } catch (error) {
      if (!signal.aborted) throw error;
    }
    this.#queue.addAfter("", repeatMs);
    wake("now");
  }
}
