import type { ReportedVerdict } from "../../api/rollout-report.ts";

/** What a step blocks: the rest of its component and later run levels, only later run levels, or nothing. */
export type Hold = ReportedVerdict["holds"];

export type Verdict = Pick<
  ReportedVerdict,
  "need" | "needProblem" | "needProvider" | "awaitedVersions" | "remedy" | "drift"
> & {
  /** `Queued` waits for earlier steps, and `Working` for a worker or a watch. Neither says anything about the object. */
  state: "Done" | "Queued" | "Working" | "Waiting" | "Failed";
  reason: string;
  /** A sentence that names the object. */
  message: string;
  holds: Hold;
  /** A failure that is reported, and that does not keep the release from being complete. */
  tolerated?: boolean;
  /** How long a wait lasts before it is reported as a failure. */
  graceMs?: number;
  retryAt?: number;
};

export const done: Verdict = { state: "Done", reason: "", message: "", holds: "Nothing" };
export const queued: Verdict = { ...done, state: "Queued", holds: "Component" };
export const working: Verdict = { ...queued, state: "Working" };

/** For waits that normally end soon: for a kind, a namespace, or a deletion. */
export const shortGraceMs = 2 * 60_000;

export function waiting(reason: string, message: string, holds: Hold, graceMs?: number): Verdict {
  return { state: "Waiting", reason, message, holds, graceMs };
}

export function failed(reason: string, message: string, holds: Hold): Verdict {
  return { state: "Failed", reason, message, holds };
}

export function tolerated(reason: string, message: string): Verdict {
  return { ...failed(reason, message, "Nothing"), tolerated: true };
}

export function isSettled(verdict: Verdict): boolean {
  return verdict.state === "Done" || verdict.tolerated === true;
}

export function isFailing({ state, failsAt }: ReportedVerdict, now: number): boolean {
  return state === "Failed" || (failsAt !== undefined && Date.parse(failsAt) <= now);
}
