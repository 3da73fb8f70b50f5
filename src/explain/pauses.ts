// Waits that an administrator has asked for.
import { findCondition } from "../api/conditions.ts";
import type { ClusterFacts } from "./state.ts";

/** `reached` is true once the rollout has stopped at its barrier. */
export type PauseView = {
  reason?: string;
  until?: string;
  beforeRunLevel?: string;
  beforePruning?: boolean;
  reached: boolean;
};

export function pauseOf({ releaseState, report, snapshot }: ClusterFacts): PauseView | undefined {
  const pause = releaseState?.spec.pause;
  if (!pause || Date.parse(pause.until ?? "") <= snapshot.takenAt) return undefined;
  return { ...pause, ...report?.paused, reached: report?.paused !== undefined };
}

/** The message of ReleaseAccepted, if a request waits for a maintenance window. */
export function windowWaitOf({ clusterVersion }: ClusterFacts): string | undefined {
  const accepted = findCondition(clusterVersion?.status.conditions, "ReleaseAccepted");
  return accepted?.reason === "OutsideMaintenanceWindow" ? (accepted.message ?? accepted.reason) : undefined;
}
