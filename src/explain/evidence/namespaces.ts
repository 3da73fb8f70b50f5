// Which namespaces and workloads to search for the cause of a verdict.
import { isKind, kinds } from "../../api/kinds.ts";
import type { KindRef, KubeObject } from "../../api/object.ts";
import { hasEnded } from "../../api/pods.ts";
import type { ReportedVerdict } from "../../api/rollout-report.ts";
import { isWorkload, workloadKinds } from "../../api/readiness.ts";
import type { ClusterFacts } from "../state.ts";
import { findObject, objectsOf } from "../snapshot.ts";
import { unawaitedOperators } from "../unawaited.ts";

/** What is read in each namespace of {@link namespacesToRead}. */
export const evidenceKinds: KindRef[] = [...workloadKinds, kinds.job, kinds.pod, kinds.event];

export function namespacesToRead(cluster: ClusterFacts): string[] {
  const rank = ({ holds }: ReportedVerdict): number => (holds === "Nothing" ? 1 : 0);
  const blockingFirst = cluster.verdicts.toSorted((a, b) => rank(a) - rank(b));
  const namespaces = [...blockingFirst, ...unawaitedOperators(cluster)].flatMap((one) => namespacesOf(cluster, one));
  return [...new Set([cluster.notRunning?.lease.namespace, ...namespaces].flatMap((name) => name || []))];
}

export function namespacesOf(
  cluster: ClusterFacts,
  { object, workloads = [] }: ReportedVerdict,
): (string | undefined)[] {
  if (isWorkload(object) || isKind(object, kinds.job)) return [object.namespace];
  if (!isKind(object, kinds.clusterOperator)) return [];
  const related = operatorNamespaces(cluster, object.name, workloads.length === 0);
  return [...workloads.map(({ namespace }) => namespace), ...related];
}

/** The workloads of the operator's component, and then those in the namespaces of its relatedObjects. */
export function operatorWorkloads(cluster: ClusterFacts, { object, workloads = [] }: ReportedVerdict): KubeObject[] {
  const own = workloads.flatMap((ref) => findObject(cluster.snapshot, ref) ?? []);
  const nearby = operatorNamespaces(cluster, object.name, workloads.length === 0).flatMap((name) =>
    workloadsIn(cluster, name),
  );
  const nameMatches = ({ metadata }: KubeObject): number => Number(metadata.name.includes(`${object.name}-operator`));
  // Another tool's dump may hold any namespaces, so as a last resort all of them are searched by name.
  const matchedByName =
    own.length + nearby.length > 0 || cluster.snapshot.origin !== "Saved"
      ? []
      : objectsOf(cluster.snapshot, ...workloadKinds).filter(nameMatches);
  return [...new Set([...own, ...matchedByName, ...nearby.toSorted((a, b) => nameMatches(b) - nameMatches(a))])];
}

/** The pods in an operator's namespaces. Installers and Jobs leave failed ones behind for days. */
export function operatorPods(cluster: ClusterFacts, name: string): KubeObject[] {
  const namespaces = operatorNamespaces(cluster, name, true);
  return objectsOf(cluster.snapshot, kinds.pod).filter(
    (pod) => namespaces.includes(pod.metadata.namespace ?? "") && !hasEnded(pod),
  );
}

export function workloadsIn({ snapshot }: ClusterFacts, namespace: string | undefined): KubeObject[] {
  return objectsOf(snapshot, ...workloadKinds).filter(({ metadata }) => metadata.namespace === namespace);
}

/** The namespaces in an operator's relatedObjects. With `guess`, OpenShift's usual names are used if it lists none. */
export function operatorNamespaces({ operators }: ClusterFacts, name: string, guess: boolean): string[] {
  const related = operators.find((operator) => operator.name === name)?.status.relatedObjects ?? [];
  const listed = related.flatMap(({ resource, ...ref }) => {
    if (resource === "namespaces") return ref.name || [];
    return /^(deployments|daemonsets|statefulsets)$/.test(resource) ? ref.namespace || [] : [];
  });
  const stem = `openshift-${name.replace(/^openshift-/, "")}`;
  const guessed = [`${stem}-operator`, `openshift-cluster-${name}-operator`, stem, name];
  return [...new Set(listed.length === 0 && guess ? guessed : listed)];
}
