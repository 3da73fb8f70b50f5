import { sameJson } from "../api/json.ts";
import type { Suspension } from "../api/release-state.ts";
import { suspensionOf } from "../api/suspensions.ts";

/**
 * Every write to a release's object goes through `unlessSuspended`. Work that has begun is not cut short, since half of
 * it may be a deletion without the create that follows. A suspension is confirmed once that work has ended.
 */
export class SuspensionGuard {
  readonly #onConfirmed: () => void;
  readonly #running = new Set<{ component: string | undefined }>();
  #active: readonly Suspension[] = [];

  constructor(onConfirmed: () => void) {
    this.#onConfirmed = onConfirmed;
  }

  get active(): readonly Suspension[] {
    return this.#active;
  }

  get confirmed(): Suspension[] {
    const running = [...this.#running];
    return this.#active.filter((one) => !running.some(({ component }) => suspensionOf([one], component)));
  }

  /** Returns whether they have changed. */
  set(active: readonly Suspension[]): boolean {
    const hasChanged = !sameJson(active, this.#active);
    this.#active = active;
    return hasChanged;
  }

  covers(component: string | undefined): boolean {
    return suspensionOf(this.#active, component) !== undefined;
  }

  async unlessSuspended<Result>(
    component: string | undefined,
    write: () => Promise<Result>,
  ): Promise<Result | "Suspended"> {
    if (this.covers(component)) return "Suspended";
    const work = { component };
    this.#running.add(work);
    try {
      return await write();
    } finally {
      this.#running.delete(work);
      if (this.covers(component)) this.#onConfirmed();
    }
  }
}
