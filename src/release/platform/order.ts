// The order of a component's objects, which are written one after another.
import { objectsAt, stringAt } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import { groupOf, type KubeObject } from "../../api/object.ts";
import { annotationKeys } from "../format/annotations.ts";

/** A file of the component. The numbers are in file names, and so stay the same from release to release. */
export type Place = { rank: number; label: string };

/** Helm's order, but Jobs and webhooks are placed below. */
const orderedKinds =
  "PriorityClass RuntimeClass Namespace NetworkPolicy ResourceQuota LimitRange PodDisruptionBudget ServiceAccount Secret ConfigMap StorageClass PersistentVolume PersistentVolumeClaim CustomResourceDefinition ClusterRole ClusterRoleBinding Role RoleBinding Service DaemonSet Pod ReplicationController ReplicaSet Deployment HorizontalPodAutoscaler StatefulSet CronJob IngressClass Ingress APIService".split(
    " ",
  );

const isWebhook = (body: KubeObject): boolean => isKind(body, kinds.mutatingWebhooks, kinds.validatingWebhooks);
const isBuiltInGroup = (group: string): boolean => !group.includes(".") || group.endsWith(".k8s.io");

/** The API groups that the component defines, or names in a webhook. */
function ownGroups(bodies: KubeObject[]): Set<unknown> {
  const defined = bodies.filter((body) => isKind(body, kinds.crd)).map((crd) => stringAt(crd, "spec", "group"));
  const rules = bodies
    .filter(isWebhook)
    .flatMap((body) => objectsAt(body, "webhooks"))
    .flatMap((webhook) => objectsAt(webhook, "rules"));
  return new Set([...defined, ...rules.flatMap(({ apiGroups }) => apiGroups)]);
}

/**
 * A workload does not hold up its component, but a refused write or a Job does. So what can be refused until the
 * component's pods run comes after all that those pods need, such as another component's Certificate.
 */
export function placesIn(bodies: KubeObject[]): (body: KubeObject) => Place {
  const own = ownGroups(bodies);
  const placeOf = (body: KubeObject): Place => {
    const group = groupOf(body);
    const index = isBuiltInGroup(group) ? orderedKinds.indexOf(body.kind) : -1;
    if (index >= 0) return { rank: index + 1, label: body.kind.toLowerCase() };
    if (isKind(body, kinds.job)) return { rank: 44, label: "job" };
    if (isKind(body, kinds.clusterOperator)) return { rank: 45, label: "clusteroperator" };
    if (isWebhook(body)) return { rank: 41, label: "webhooks" };
    return own.has(group) ? { rank: 42, label: "own-resources" } : { rank: 40, label: "resources" };
  };
  return (body) => {
    const { rank, label } = placeOf(body);
    // Deletions come last and in reverse, so that a resource goes while its controller still runs.
    return body.metadata.annotations?.[annotationKeys.delete]
      ? { rank: 99 - rank, label: `delete-${label}` }
      : { rank, label };
  };
}
