import type { WorkQueue } from "./queue.ts";

/** One sentence for each key that has been running for longer than the deadline. `what` names the queue. */
export function stuckWork(queue: Pick<WorkQueue, "running">, what: string, deadlineMs: number): string[] {
  const now = performance.now();
  return queue
    .running()
    .filter(({ since }) => now - since > deadlineMs)
    .map(
      ({ key, since }) =>
        `${what} has been stuck on "${key}" for ${Math.round((now - since) / 1000)} s, past its deadline of ${deadlineMs / 1000} s`,
    );
}
