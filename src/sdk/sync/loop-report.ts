import type { NewCondition } from "../../api/conditions.ts";
import { truncate } from "../../api/text.ts";
import type { Logger } from "../../kube/log.ts";
import { Problems } from "./problems.ts";

const maxPathsShown = 5;

/** Reports the keys of one controller that the operator's own writes keep running. */
export class LoopReport {
  /** Not Degraded, which would let one object hold back the platform's update. */
  readonly type: string;
  readonly #keys = new Problems();
  readonly #log: Logger;
  readonly #onChange: () => void;

  constructor(controller: string, log: Logger, onChange: () => void) {
    this.type = `${controller}LoopEvaluationConditionsDetected`;
    this.#log = log;
    this.#onChange = onChange;
  }

  get size(): number {
    return this.#keys.size;
  }

  add(key: string, changes: Map<string, string[]>): void {
    const objects = [...changes].map(([object, paths]) => `${object} (${paths.slice(0, maxPathsShown).join(", ")})`);
    const changed = truncate(objects.join(" and "), 1024);
    const message = `sync is slowed, because its own writes keep running it: it changes ${changed} each time; write only when something differs`;
    this.#log.warn({ key }, message);
    this.#keys.set(key, { reason: "SelfTriggered", message });
    this.#onChange();
  }

  delete(key: string): void {
    this.#log.info({ key }, "sync is no longer slowed");
    this.#keys.delete(key);
    this.#onChange();
  }

  condition(unnamedKey: string | undefined): NewCondition | undefined {
    const summary = Problems.summary([this.#keys], unnamedKey);
    return summary && { type: this.type, status: "True", ...summary };
  }
}
