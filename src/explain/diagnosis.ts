import type { OperatorTrouble } from "./operator-health.ts";

export type Cause =
  | OperatorTrouble
  | "NotRunning"
  | "NoClusterVersion"
  | "Keelson"
  | "InvalidSpec"
  | "ReleaseRefused"
  | "ValuesRefused"
  | "RequestWaiting"
  | "Paused"
  | "Suspended"
  | "MissingKind"
  | "MissingNamespace"
  | "WriteFailed"
  | "WebhookFailed"
  | "AdmissionDenied"
  | "AdmissionExempt"
  | "Terminating"
  | "Contested"
  | "DataLoss"
  | "Pruning"
  | "Leftovers"
  | "Workload"
  | "Resource"
  | "Job"
  | "Pod"
  | "Other";

export type Symptom = "ImagePull" | "CrashLoop" | "Unschedulable" | "CannotStart" | "Exited" | "NotReady";

/** A line of evidence. Workloads are at depth 0, their pods at 1, and events one deeper than their object. */
export type Evidence = { depth: number; object: string; text: string; symptom?: Symptom };

export type Finding = {
  /** `Blocked` is a wait that stops the rollout. A `Note` is neither a failure nor in the way. */
  severity: "Failing" | "Blocked" | "Note";
  cause: Cause;
  title: string;
  objects: string[];
  /** The manifest's file. */
  file?: string;
  expected?: string;
  seen: string;
  since?: string;
  under: Evidence[];
  /** The work that it blocks. */
  behind: string[];
  /** What the user can try. */
  next: string[];
};

/** What `keelson explain -o json` prints. */
export type Diagnosis = {
  format: 1;
  source: string;
  takenAt: string;
  /** `Unknown` when nothing is wrong in what could be read, and something could not be. */
  state: "Failing" | "Blocked" | "Progressing" | "Healthy" | "Suspended" | "Unknown";
  summary: string;
  /** The root cause first. */
  findings: Finding[];
  gaps: string[];
};
