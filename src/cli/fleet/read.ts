// Reads each cluster of a fleet as `explain` does, and keeps only its row.
import { kinds } from "../../api/kinds.ts";
import type { KindRef } from "../../api/object.ts";
import { messageOf } from "../../api/text.ts";
import { diagnose } from "../../explain/diagnose.ts";
import { evidenceKinds } from "../../explain/evidence/namespaces.ts";
import { admissionKinds, serviceKinds } from "../../explain/evidence/webhooks.ts";
import { stateToExplain } from "../../explain/state.ts";
import type { FleetCluster } from "../../fleet/clusters.ts";
import { readLimit } from "../../fleet/limit.ts";
import type { FleetStatus } from "../../fleet/row.ts";
import { diagnosedReading, fleetStatus, type Reading, unreachableReading } from "../../fleet/status.ts";
import type { KubeClient } from "../../kube/client.ts";
import { startDeadline } from "../../kube/deadline.ts";
import type { Resource } from "../../kube/resources.ts";
import { ApiError } from "../../kube/errors.ts";
import { aborted } from "../../kube/signals.ts";
import { NotInstalledError } from "../cluster.ts";
import { firstLine } from "../explain/text.ts";
import { oneLine } from "../output.ts";
import { needsEvidence, readEvidence, takeSnapshot, withPart } from "../snapshot/live.ts";

/** `timeoutMs` is for each cluster, from when it has logged in. */
export type ReadOptions = { timeoutMs?: number };

const defaultTimeoutMs = 10_000;

const resources = (namespaced: boolean, ...all: KindRef[]): Resource[] =>
  all.map((kind) => ({ ...kind, plural: `${kind.kind.toLowerCase()}s`, namespaced }));
const wellKnown = [
  ...resources(false, kinds.clusterVersion, kinds.releaseState, kinds.clusterOperator, ...admissionKinds),
  ...resources(true, kinds.lease, kinds.secret, ...evidenceKinds, ...serviceKinds),
];

/** Never rejects: a cluster that cannot be read is a row. */
export async function readFleet(clusters: FleetCluster[], options: ReadOptions = {}): Promise<FleetStatus> {
  // Reads have a limit of their own, since every cluster that waited for one login is ready at the same moment.
  const [clusterLimit, limit] = [readLimit(), readLimit()];
  const read = async (cluster: FleetCluster): Promise<Reading> => {
    const done = new AbortController();
    try {
      const client = await openCluster(cluster, done.signal);
      return await limit(() => readRow(cluster.name, client, options));
    } catch (error) {
      return failedLogin(cluster.name, error);
    } finally {
      done.abort();
    }
  };
  return fleetStatus(await Promise.all(clusters.map((cluster) => clusterLimit(() => read(cluster)))));
}

/** A client that has logged in. It ends with `signal`. */
export async function openCluster(cluster: FleetCluster, signal: AbortSignal): Promise<KubeClient> {
  signal.throwIfAborted();
  const client = await cluster.connect({ oneConnection: true, signal });
  signal.throwIfAborted();
  client.discovery.assume(wellKnown);
  await client.requests.logIn();
  return client;
}

export const failedLogin = (name: string, error: unknown): Reading =>
  unreachableReading(name, oneLine(messageOf(error)));

export function silentReading(name: string, { credentials }: KubeClient, ms: number): Reading {
  const message = `cannot reach the API server at ${credentials.server.origin}: no answer in ${ms / 1000} s`;
  return unreachableReading(name, message, new ApiError(0, message));
}

/** Never rejects. After a timeout, requests go on until the client ends. `onAnswer` says that the cluster is there. */
export async function readRow(
  name: string,
  client: KubeClient,
  { timeoutMs = defaultTimeoutMs }: ReadOptions,
  onAnswer?: () => void,
): Promise<Reading> {
  const { signal, release } = startDeadline(timeoutMs, undefined);
  const timedOut = aborted(signal);
  try {
    // Decoding custom resources from etcd would be most of what a row costs the server.
    const snapshot = await Promise.race([takeSnapshot(client, { cached: true }), timedOut]);
    if (!snapshot) return silentReading(name, client, timeoutMs);
    onAnswer?.();
    let cluster = stateToExplain(snapshot);
    if (needsEvidence(cluster)) {
      const evidence = await Promise.race([readEvidence(client, snapshot), timedOut]);
      cluster = stateToExplain(withPart(snapshot, evidence ?? { objects: [], gaps: [messageOf(signal.reason)] }));
    }
    const diagnosis = diagnose(cluster);
    return diagnosedReading(name, cluster, diagnosis, firstLine(diagnosis));
  } catch (error) {
    const summary = oneLine(messageOf(error));
    if (!(error instanceof NotInstalledError)) return unreachableReading(name, summary, error);
    return { row: { name, state: "NotInstalled", summary }, key: "", shared: "there is no ClusterVersion" };
  } finally {
    release();
  }
}
