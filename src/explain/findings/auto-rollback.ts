import { retryCommand } from "../../updates/auto-rollback.ts";
import { autoRollbackView } from "../auto-rollback.ts";
import type { Finding } from "../diagnosis.ts";
import type { ClusterFacts } from "../state.ts";
import { clusterFinding } from "./cluster-finding.ts";

/** Only a note, because a failure that is still there has a finding of its own. */
export function autoRollbackFindings(cluster: ClusterFacts): Finding[] {
  const view = autoRollbackView(cluster);
  if (!view || !("timer" in view || "record" in view)) return [];
  const { failure, failingSince } = "timer" in view ? view.timer : view.record;
  const note = {
    severity: "Note",
    cause: "AutoRollback",
    title: view.text,
    seen: failure,
    since: failingSince,
  } as const;
  if ("record" in view) {
    const next = ["Request a release that mends the failure", `Or try this one again: ${retryCommand(view.record)}`];
    return [clusterFinding({ ...note, next })];
  }
  if (view.timer.refusal) {
    const [title, seen] = ["The update cannot roll back by itself", view.timer.refusal];
    return [
      clusterFinding({ ...note, title, seen, next: ["See what going back would take: keelson rollback --dry-run"] }),
    ];
  }
  const next = ["To go back now: keelson rollback", "To stop the timer: keelson pause --reason REASON"];
  return [clusterFinding({ ...note, next })];
}
