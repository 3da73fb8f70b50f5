// Waits that an administrator has asked for.
import { findCondition } from "../api/conditions.ts";
import type { Facts } from "./facts.ts";

/** `reached` says that the rollout has come to the barrier where it stops. */
export type PauseView = { reason?: string; until?: string; beforeRunLevel?: string; reached: boolean };

export function pauseOf({ state, report, snapshot }: Facts): PauseView | undefined {
  const pause = state?.spec.pause;
  if (!pause || Date.parse(pause.until ?? "") <= snapshot.takenAt) return undefined;
  return { ...pause, ...report?.paused, reached: report?.paused !== undefined };
}

/** Why a request for an update waits, if it is for a maintenance window. */
export function windowWaitOf({ clusterVersion }: Facts): string | undefined {
  const accepted = findCondition(clusterVersion?.status.conditions, "ReleaseAccepted");
  return accepted?.reason === "OutsideMaintenanceWindow" ? (accepted.message ?? accepted.reason) : undefined;
}
