import type { AutoRollbackRecord, RollbackTimer } from "../api/auto-rollback.ts";
import { isHeld, isOfEntry, latestAutoRollback, rollbackAfterMs, updateUnderWay } from "../updates/auto-rollback.ts";
import type { ClusterFacts } from "./state.ts";
import { duration } from "./time.ts";

/** What automatic rollback will do, or has done. `text` is a sentence for `status` and the dashboard. */
export type AutoRollbackView = { text: string } & (
  | { state: "Armed" | "Held" }
  | { state: "Counting" | "Refused"; timer: RollbackTimer }
  | { state: "RolledBack"; record: AutoRollbackRecord }
);

export function autoRollbackView({ releaseState, history, snapshot }: ClusterFacts): AutoRollbackView | undefined {
  if (!releaseState) return undefined;
  const [{ spec, status }, now] = [releaseState, snapshot.takenAt];
  const record = latestAutoRollback(history, status.autoRollbacks);
  if (record) {
    const text = `The update to ${record.version} failed and was rolled back automatically. It is not tried again unasked`;
    return { state: "RolledBack", record, text };
  }
  const entry = updateUnderWay(history);
  const afterMs = entry && rollbackAfterMs(spec.autoRollback, entry.image);
  if (!afterMs) return undefined;
  if (isHeld(spec, now)) return { state: "Held", text: "No automatic rollback during a pause or a suspension" };
  const timer = status.rollbackTimer;
  if (!timer || !isOfEntry(timer, entry))
    return { state: "Armed", text: `The update rolls back by itself if it fails for ${duration(afterMs)}` };
  if (timer.refusal)
    return { state: "Refused", timer, text: `The update cannot roll back by itself: ${timer.refusal}` };
  const leftMs = Date.parse(timer.dueAt) - now;
  const when = leftMs > 0 ? `at ${timer.dueAt}, in ${duration(Math.ceil(leftMs / 1000) * 1000)}` : "now";
  return { state: "Counting", timer, text: `Unless it recovers, the update rolls back by itself ${when}` };
}
