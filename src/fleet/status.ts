// From what was read of each cluster to the rows and causes of a fleet.
import { groupBy } from "../api/group-by.ts";
import { stateText } from "../explain/diagnose.ts";
import type { Diagnosis } from "../explain/diagnosis.ts";
import type { ClusterFacts } from "../explain/state.ts";
import { hasCode } from "../kube/errors.ts";
import { connectionLost } from "../kube/resend.ts";
import { isCompleted } from "../updates/history.ts";
import { type FleetRow, fleetStates, type FleetStatus } from "./row.ts";

/** Rows with an equal state and `key` have an equal cause. `shared` describes it, where a row's summary does not. */
export type Reading = { row: FleetRow; key: string; shared?: string };

type HasState = Pick<FleetRow, "state">;
export const worstFirst = (a: HasState, b: HasState): number =>
  fleetStates.indexOf(a.state) - fleetStates.indexOf(b.state);

/** The end of a pause or of a suspension differs between clusters that one loop has paused. */
const time = /\d{4}-\d\d-\d\dT[\d:.]+Z/g;

export function diagnosedReading(name: string, cluster: ClusterFacts, diagnosis: Diagnosis, summary: string): Reading {
  const { history, clusterVersion } = cluster;
  const { state, caveat, findings } = diagnosis;
  const [first] = findings;
  const row: FleetRow = {
    name,
    version: history.find(isCompleted)?.version || undefined,
    target: isCompleted(history[0]) ? undefined : cluster.version,
    channel: clusterVersion?.spec.channel || undefined,
    clusterID: clusterVersion?.spec.clusterID || undefined,
    state,
    summary,
  };
  if (first) return { row, key: JSON.stringify([first.severity, first.cause, first.title.replaceAll(time, "")]) };
  // The summary has this cluster's own version and count of objects.
  const shared = [row.target && `On the way to ${row.target}`, caveat ?? stateText[state]].filter(Boolean).join(": ");
  return { row, key: shared, shared };
}

const networkFaults: Record<string, string | undefined> = {
  "": "the API server does not answer",
  [connectionLost]: "the connection to the API server is cut",
  ECONNREFUSED: "the API server refuses connections",
  ENOTFOUND: "the API server's name is not found",
};

/** An API server's errors name its address or the user, so they are grouped by their codes. */
export function unreachableReading(name: string, summary: string, error?: unknown): Reading {
  const shared = sharedText(error);
  return { row: { name, state: "Unreachable", summary }, key: shared ?? summary, shared };
}

function sharedText(error: unknown): string | undefined {
  if (hasCode(error, 0)) return networkFaults[error.reason] ?? `cannot reach the API server: ${error.reason}`;
  if (hasCode(error, 401)) return "the API server does not accept the credentials";
  if (hasCode(error, 403)) return "the user may not read ClusterVersion";
  return hasCode(error, 429, 500, 502, 503, 504) ? `the API server answers ${error.code}` : undefined;
}

export function fleetStatus(readings: Reading[]): FleetStatus {
  const firstWithId = new Map<string, string>();
  const clusters = readings.map(({ row }) => {
    const sameAs = firstWithId.get(row.clusterID ?? "");
    if (row.clusterID && !sameAs) firstWithId.set(row.clusterID, row.name);
    return sameAs ? { ...row, sameAs } : row;
  });
  const unwell = readings.filter(({ row }) => row.state !== "Healthy");
  const causes = groupBy(unwell, ({ row, key }) => `${row.state} ${key}`).map((group) => {
    const [{ row, shared = row.summary }] = group;
    const isUniform = group.every((other) => other.row.summary === row.summary);
    return { state: row.state, summary: isUniform ? row.summary : shared, clusters: group.map((one) => one.row.name) };
  });
  return {
    format: 1,
    clusters,
    causes: causes.toSorted((a, b) => worstFirst(a, b) || b.clusters.length - a.clusters.length),
  };
}
