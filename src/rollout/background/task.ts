import { messageOf } from "../../api/text.ts";
import { type QueueOptions, WorkQueue } from "../../kube/queue.ts";
import type { ActionContext } from "../apply/context.ts";
import type { Plan, Step } from "../plan/plan.ts";

/** Work that follows the plan, and that no step waits for. */
export interface BackgroundTask {
  readonly queue: Pick<WorkQueue, "stop">;
  planChanged(plan: Plan): void;
  stepDecided(step: Step): void;
  /** For a task that writes, to go on with what a suspension had held back. */
  suspensionsChanged?(): void;
}

type TaskOptions = Pick<QueueOptions, "run" | "concurrency">;

/** A queue that logs `failure` each time that it retries a key, as a warning if that key keeps failing. */
export function taskQueue({ client, log }: ActionContext, failure: string, options: TaskOptions): WorkQueue {
  return new WorkQueue({
    ...options,
    budget: client.budget,
    onFailure: (key, { error, failures }) =>
      log[failures > 3 ? "warn" : "debug"]({ object: key, error: messageOf(error) }, `${failure}; retrying`),
  });
}
