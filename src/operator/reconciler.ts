import { changesBetween } from "../desired/state.ts";
import type { Release } from "../release/format/release.ts";
import type { OperatorContext } from "./context.ts";
import { decide, type Decision } from "./decide.ts";
import { createParts, type Parts } from "./parts.ts";
import { type Carried, readSnapshot } from "./read-snapshot.ts";
import type { Snapshot } from "./snapshot.ts";
import { writeStatus } from "./write-status.ts";

/** `requeueAt` is when to reconcile again if no event comes first. */
export type ReconcileResult = { requeueAt: number };

/** Reconciles ClusterVersion. Calls must not overlap. */
export class ClusterVersionReconciler {
  readonly parts: Parts;
  readonly #context: OperatorContext;
  readonly #unsubscribe: () => void;
  #carried: Carried = {};
  #release: Release | undefined;
  #isStopped = false;

  constructor(context: OperatorContext) {
    this.#context = context;
    this.parts = createParts(context);
    // A watch that has caught up may allow writes that the guard had postponed.
    this.#unsubscribe = context.inputs.subscribe(() => this.parts.rollout.resume());
  }

  /** The release that is being applied. */
  get release(): Release | undefined {
    return this.#release;
  }

  async reconcile(): Promise<ReconcileResult> {
    const expiresAt = this.parts.suspensions.update(this.parts.spec.current, Date.now());
    const [snapshot, carried] = readSnapshot(this.#context, this.parts, this.#carried);
    this.#carried = carried;
    const decision = decide(snapshot);
    try {
      const requeueAt = await writeStatus({ ...this.#context, ...this.parts }, snapshot, decision);
      return { requeueAt: Math.min(requeueAt, expiresAt, decision.requeueAt ?? Infinity) };
    } finally {
      // Also when the write has failed, since repair must not depend on the status.
      if (!this.#isStopped) await this.#handOver(snapshot, decision);
    }
  }

  async stop(): Promise<void> {
    this.#isStopped = true;
    this.#unsubscribe();
    await Promise.all(Object.values(this.parts).flatMap((part) => ("stop" in part ? [part.stop()] : [])));
    // Save finished Jobs and stored releases: they cannot be recomputed.
    if (this.#context.inputs.get("state")) await this.parts.status.save();
  }

  async #handOver(
    snapshot: Snapshot,
    { desired, releases, check, images, values, pods, updateQuery }: Decision,
  ): Promise<void> {
    const { parts } = this;
    const isSurveyed = desired && parts.surveyor.allows(desired);
    // The abandoned update must get no further than the survey finds it.
    if (isSurveyed === false) parts.guard.setHandedOver(undefined);
    if (desired && isSurveyed && parts.helm.allows(desired)) {
      if (changesBetween(snapshot.rollout?.desired, desired).plan) parts.events.planned(desired);
      this.#release = desired.selected.release;
      // First, because `setDesired` resumes the writes that the guard then allows.
      parts.guard.setHandedOver(snapshot.specs.current);
      parts.rollout.setDesired(desired, parts.status.status.rollout);
    }
    if (releases) {
      parts.releases.retain(releases);
      parts.preflight.setRequest(check);
      parts.images.setRequest(images);
    }
    if (values) parts.values.retain(values);
    if (pods) parts.pods.retain(pods);
    if (updateQuery) await parts.updates.setQuery(updateQuery);
  }
}
