import { clusterVersionRef, kinds, releaseStateRef } from "../../api/kinds.ts";
import type { KindRef, KubeObject } from "../../api/object.ts";
import { messageOf } from "../../api/text.ts";
import { type ClusterFacts, stateToExplain } from "../../explain/state.ts";
import { checkLease, leaseRefOf } from "../../explain/lease.ts";
import { machineOperator } from "../../explain/evidence/machines.ts";
import { evidenceKinds, namespacesToRead } from "../../explain/evidence/namespaces.ts";
import { admissionKinds, serviceKinds } from "../../explain/evidence/webhooks.ts";
import { reportedFindings } from "../../explain/diagnose.ts";
import { mayBeRefused, webhookNamespaces } from "../../explain/evidence/blockages.ts";
import { mergeParts, type Snapshot, type SnapshotPart, unreadPart } from "../../explain/snapshot.ts";
import type { KubeClient, Selection } from "../../kube/client.ts";
import { ApiError, hasCode } from "../../kube/errors.ts";
import { withholdIn } from "../../release/values/withhold.ts";
import { notInstalled } from "../cluster.ts";
import { readMachines } from "./live-machines.ts";
import { lastRestart } from "./restart.ts";
import { readWithheld } from "./withheld.ts";

/** Short, because someone is waiting at a terminal. */
const timeoutMs = 15_000;
const concurrentNamespaces = 6;

/** Never throws: an error becomes a gap. A kind that is not served has no objects. */
export async function readSelection(client: KubeClient, selection: Selection, cached = false): Promise<SnapshotPart> {
  try {
    return { objects: await fetchSelection(client, selection, cached), gaps: [] };
  } catch (error) {
    return hasCode(error, 404) ? mergeParts([]) : unreadPart(selection, messageOf(error));
  }
}

async function fetchSelection(client: KubeClient, selection: Selection, cached = false): Promise<KubeObject[]> {
  const { name } = selection;
  if (name === undefined) return (await client.list(selection, { timeoutMs, cached })).items;
  const object = await client.get({ ...selection, name }, { timeoutMs, cached });
  return object ? [object] : [];
}

/**
 * ClusterVersion, ReleaseState, the ClusterOperators and the lease. With `cached`, only ClusterVersion and the lease are
 * read from etcd. They are small, and show a failure even if the server's cache is behind.
 */
export async function takeSnapshot(client: KubeClient, { cached = false } = {}): Promise<Snapshot> {
  const source = client.credentials.server.origin;
  const stateAndLease = async (): Promise<SnapshotPart> => {
    const state = await readSelection(client, releaseStateRef, cached);
    return mergeParts([state, await readSelection(client, leaseRefOf(state.objects[0]))]);
  };
  // Any other failure to read ClusterVersion means that the cluster cannot be read at all.
  const readVersion = fetchSelection(client, clusterVersionRef).then(
    (objects): SnapshotPart => ({ objects, gaps: [] }),
    (error: unknown) => {
      if (hasCode(error, 403)) return unreadPart(clusterVersionRef, messageOf(error));
      throw error;
    },
  );
  const [version, state, operators] = await Promise.all([
    readVersion,
    stateAndLease(),
    readSelection(client, kinds.clusterOperator, cached),
  ]);
  const all = mergeParts([version, state, operators]);
  const [refusal] = version.gaps;
  if (refusal && all.objects.length === 0) throw new ApiError(403, refusal);
  if (!refusal && version.objects.length + state.objects.length === 0) throw notInstalled(source);
  const snapshot: Snapshot = { source, origin: "Live", takenAt: client.requests.serverTime(), ...all };
  return checkLease(snapshot) ? { ...snapshot, outage: await lastRestart(client) } : snapshot;
}

export function withPart(snapshot: Snapshot, part: SnapshotPart): Snapshot {
  return { ...snapshot, ...mergeParts([snapshot, part]) };
}

/** Whether `readEvidence` would find anything to read. For most healthy clusters it would not. */
export function needsEvidence(cluster: ClusterFacts): boolean {
  const { verdicts, operators } = cluster;
  if (verdicts.length > 0 || operators.some(({ name }) => name === machineOperator)) return true;
  return namespacesToRead(cluster).length > 0 || mayBeRefused(cluster, reportedFindings(cluster));
}

/** The workloads, pods, warning events, webhooks, pools and nodes that a diagnosis of `snapshot` can use. */
export async function readEvidence(client: KubeClient, snapshot: Snapshot): Promise<SnapshotPart> {
  const cluster = stateToExplain(snapshot);
  const namespaces = namespacesToRead(cluster);
  const workloads = await readNamespaces(client, namespaces);
  const { objects, ...rest } = mergeParts([
    workloads,
    await readAdmission(client, withPart(snapshot, workloads), namespaces),
    await readMachines((selection) => readSelection(client, selection), cluster),
  ]);
  // Whoever may not read Secrets still gets a diagnosis, since it quotes only objects that they can read themselves.
  const isQuoted = objects.length > 0 || cluster.verdicts.length > 0;
  const withheld = isQuoted ? await readWithheld(client, snapshot).catch(() => []) : undefined;
  return { ...rest, objects: withholdIn(objects, withheld ?? []), withheld };
}

/** Reads nothing unless a webhook or policy may be in the way. `snapshot` has the workloads of `namespaces` already. */
export async function readAdmission(
  client: KubeClient,
  snapshot: Snapshot,
  namespaces: string[],
): Promise<SnapshotPart> {
  const cluster = stateToExplain(snapshot);
  const findings = reportedFindings(cluster);
  if (!mayBeRefused(cluster, findings)) return mergeParts([]);
  const rules = mergeParts(await Promise.all(admissionKinds.map((kind) => readSelection(client, kind))));
  const backends = webhookNamespaces({ ...cluster, snapshot: withPart(snapshot, rules) }, findings);
  const unread = backends.filter((namespace) => !namespaces.includes(namespace));
  return mergeParts([
    rules,
    await readNamespaces(client, backends, serviceKinds),
    await readNamespaces(client, unread),
  ]);
}

export async function readNamespaces(
  client: KubeClient,
  namespaces: string[],
  wanted = evidenceKinds,
): Promise<SnapshotPart> {
  const parts: SnapshotPart[] = [];
  const queue = namespaces.entries();
  const work = async (): Promise<void> => {
    for (const [index, namespace] of queue) {
      const read = (kind: KindRef): Promise<SnapshotPart> =>
        readSelection(client, { ...kind, namespace, fieldSelector: kind === kinds.event ? "type=Warning" : undefined });
      parts[index] = mergeParts(await Promise.all(wanted.map(read)));
    }
  };
  await Promise.all(Array.from({ length: concurrentNamespaces }, work));
  return mergeParts(parts);
}
