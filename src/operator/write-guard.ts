import type { RolloutOptions } from "../rollout/rollout.ts";
import type { Inputs } from "./inputs.ts";

/** Stops the rollout from advancing on a spec that may be out of date. */
export class WriteGuard {
  readonly #inputs: Inputs;
  #handedOver: string | undefined;

  constructor(inputs: Inputs) {
    this.#inputs = inputs;
  }

  /** Changes whenever the spec of ClusterVersion or ReleaseState does. */
  get currentSpecs(): string {
    const objects = this.#inputs.specWatches.flatMap((watch) => watch.list());
    return objects.map(({ metadata }) => `${metadata.uid}/${metadata.generation}`).join();
  }

  /** The `currentSpecs` from which the rollout's desired state was decided. */
  get handedOver(): string | undefined {
    return this.#handedOver;
  }

  /**
   * A stale watch may have missed a pause, or a restore of etcd to before the release was accepted, so all writes wait
   * for it. A watch that the server refuses will not catch up soon, so repairs continue.
   */
  get allowed(): ReturnType<RolloutOptions["mayWrite"]> {
    const stale = this.#inputs.specWatches.filter(({ isFresh }) => !isFresh);
    if (stale.some(({ isRefused }) => !isRefused)) return "Nothing";
    return stale.length === 0 && this.currentSpecs === this.#handedOver ? "Everything" : "Repairs";
  }

  setHandedOver(specs: string | undefined): void {
    this.#handedOver = specs;
  }
}
