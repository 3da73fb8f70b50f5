import type { RolloutOptions } from "../rollout/rollout.ts";
import type { Inputs } from "./inputs.ts";

/** Keeps a rollout from acting on requests and pauses that may no longer hold. */
export class WriteGuard {
  readonly #inputs: Inputs;
  /** The `specs` from which the rollout has its plan and settings. */
  followed: string | undefined;

  constructor(inputs: Inputs) {
    this.#inputs = inputs;
  }

  /** Changes with each change of ClusterVersion's spec or ReleaseState's. */
  get specs(): string {
    const objects = this.#inputs.specWatches.flatMap((watch) => watch.list());
    return objects.map(({ metadata }) => `${metadata.uid}/${metadata.generation}`).join();
  }

  /**
   * A stale watch may have missed a pause, or a restore of etcd from before the release was accepted. Repair goes on
   * when the watch is not about to catch up.
   */
  get allowed(): ReturnType<RolloutOptions["mayWrite"]> {
    const stale = this.#inputs.specWatches.filter(({ isFresh }) => !isFresh);
    if (stale.some(({ isRefused }) => !isRefused)) return "Nothing";
    return stale.length === 0 && this.specs === this.followed ? "Everything" : "Repairs";
  }
}
