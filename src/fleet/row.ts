import type { Diagnosis } from "../explain/diagnosis.ts";

export type FleetRow = {
  name: string;
  /** The last release that completed. */
  version?: string;
  /** The release that is being installed, or updated to. */
  target?: string;
  channel?: string;
  /** ClusterVersion's `spec.clusterID`. */
  clusterID?: string;
  /** The first row with the same cluster ID, if that is another. */
  sameAs?: string;
  /** `Unreachable` also covers a login that fails. */
  state: Diagnosis["state"] | "Unreachable" | "NotInstalled";
  /** The first line of `explain`, or why the cluster could not be read. */
  summary: string;
};

/** What `keelson fleet status -o json` prints. */
export type FleetStatus = {
  format: 1;
  clusters: FleetRow[];
  /** Clusters with equal causes, the worst first. Healthy ones are in no group. */
  causes: { state: FleetRow["state"]; summary: string; clusters: string[] }[];
  /** Why a watch could not choose its clusters again. It goes on with those that it had. */
  listError?: string;
};

/** The worst first. */
export const fleetStates: FleetRow["state"][] = [
  "Failing",
  "Blocked",
  "Unreachable",
  "Unknown",
  "NotInstalled",
  "Suspended",
  "Progressing",
  "Healthy",
];
