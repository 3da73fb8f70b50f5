// Where to look beneath a verdict.
import { isKind, kinds } from "../api/kinds.ts";
import type { KindRef, KubeObject } from "../api/object.ts";
import type { ReportedVerdict } from "../api/release-state.ts";
import { isWorkload, workloadKinds } from "../api/readiness.ts";
import type { Facts } from "./facts.ts";
import { findObject, objectsOf } from "./snapshot.ts";

/** What is read in each namespace of {@link namespacesToRead}. */
export const kindsBeneath: KindRef[] = [...workloadKinds, kinds.job, kinds.pod, kinds.event];

export function namespacesToRead(facts: Facts): string[] {
  const pressing = facts.verdicts.toSorted((a, b) => Number(a.holds === "Nothing") - Number(b.holds === "Nothing"));
  const namespaces = pressing.flatMap((verdict) => {
    const { object, workloads = [] } = verdict;
    if (isKind(object, kinds.clusterOperator))
      return [
        ...workloads.map(({ namespace }) => namespace),
        ...operatorNamespaces(facts, object.name, workloads.length === 0),
      ];
    return isWorkload(object) || isKind(object, kinds.job) ? [object.namespace] : [];
  });
  return [...new Set([facts.absence?.lease.namespace, ...namespaces].flatMap((name) => name || []))];
}

/** The workloads of the operator's component, and then those in the namespaces that it calls its own. */
export function operatorWorkloads(facts: Facts, { object, workloads = [] }: ReportedVerdict): KubeObject[] {
  const own = workloads.flatMap((ref) => findObject(facts.snapshot, ref) ?? []);
  const nearby = operatorNamespaces(facts, object.name, workloads.length === 0).flatMap((name) =>
    workloadsIn(facts, name),
  );
  const isNamesake = ({ metadata }: KubeObject): number => Number(metadata.name.includes(`${object.name}-operator`));
  // A saved file holds whatever namespaces its author chose.
  const namesakes =
    own.length + nearby.length > 0 || facts.snapshot.origin !== "Saved"
      ? []
      : objectsOf(facts.snapshot, ...workloadKinds).filter(isNamesake);
  return [...new Set([...own, ...namesakes, ...nearby.toSorted((a, b) => isNamesake(b) - isNamesake(a))])];
}

export function workloadsIn({ snapshot }: Facts, namespace: string | undefined): KubeObject[] {
  return objectsOf(snapshot, ...workloadKinds).filter(({ metadata }) => metadata.namespace === namespace);
}

/** An operator that has never reported may list nothing, which leaves OpenShift's habits in naming to go by. */
export function operatorNamespaces({ operators }: Facts, name: string, guess: boolean): string[] {
  const related = operators.find((operator) => operator.name === name)?.status.relatedObjects ?? [];
  const listed = related.flatMap(({ resource, ...ref }) => {
    if (resource === "namespaces") return ref.name || [];
    return /^(deployments|daemonsets|statefulsets)$/.test(resource) ? ref.namespace || [] : [];
  });
  const stem = `openshift-${name.replace(/^openshift-/, "")}`;
  const guessed = [`${stem}-operator`, `openshift-cluster-${name}-operator`, stem, name];
  return [...new Set(listed.length === 0 && guess ? guessed : listed)];
}
