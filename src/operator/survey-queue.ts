import { notObservedReason } from "../api/release-state.ts";
import { messageOf } from "../api/text.ts";
import { maxQuietFailures, WorkQueue } from "../kube/queue.ts";
import type { OperatorContext } from "./context.ts";
import type { StatusStore } from "./status/store.ts";

/** Runs a read of the cluster that a rollout must wait for. `subject` follows "it is known". */
export function surveyQueue(
  { client, inputs, log }: OperatorContext,
  status: StatusStore,
  subject: string,
  run: () => Promise<void>,
): WorkQueue {
  return new WorkQueue({
    run,
    budget: client.budget,
    onFailure: (_key, { error, failures }) => {
      log.warn({ error: messageOf(error) }, `cannot read ${subject}; retrying`);
      if (failures <= maxQuietFailures) return;
      // No other status is written until the rollout has its plan.
      const message = `The rollout cannot start until it is known ${subject}: ${messageOf(error)}`;
      status.markNotObserved(inputs.objects.clusterVersion, { reason: notObservedReason, message }).catch(() => {});
    },
  });
}
