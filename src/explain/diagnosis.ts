import type { OperatorTrouble } from "./operator-health.ts";
import type { Unread } from "./snapshot.ts";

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
  | "AutoRollback"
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
  | "UnawaitedOperator"
  | "Recovered"
  | "Workload"
  | "Resource"
  | "Job"
  | "Pod"
  | "MachinePool"
  | "Other";

export type Symptom = "ImagePull" | "CrashLoop" | "Unschedulable" | "CannotStart" | "Exited" | "NotReady";

/** A line of evidence. Workloads are at depth 0, their pods at 1, and events one deeper than their object. */
export type Evidence = { depth: number; object: string; text: string; symptom?: Symptom };

/** `Progressing` is a wait that every rollout has, and `Blocked` an unusual one. A `Note` needs no action now. */
export type Severity = "Failing" | "Blocked" | "Progressing" | "Note";

export type Finding = {
  severity: Severity;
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
  /** Set when the release is `Healthy` or `Progressing`, but not all is well, or not all could be seen. */
  caveat?: string;
  /** The root cause first. */
  findings: Finding[];
  gaps: string[];
  /** The kinds that could not be read, or that a dump leaves out. */
  unread: Unread[];
};
