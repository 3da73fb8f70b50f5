import { stringAt } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import { groupKind, type KindRef, type KubeObject } from "../../api/object.ts";

/** The namespaced kinds of Kubernetes that people write, by API group. */
const namespacedKinds = {
  "": "ConfigMap Endpoints LimitRange PersistentVolumeClaim Pod PodTemplate ReplicationController ResourceQuota Secret Service ServiceAccount",
  apps: "DaemonSet Deployment ReplicaSet StatefulSet",
  autoscaling: "HorizontalPodAutoscaler",
  batch: "CronJob Job",
  "coordination.k8s.io": "Lease",
  "discovery.k8s.io": "EndpointSlice",
  "networking.k8s.io": "Ingress NetworkPolicy",
  policy: "PodDisruptionBudget",
  "rbac.authorization.k8s.io": "Role RoleBinding",
  "resource.k8s.io": "ResourceClaim ResourceClaimTemplate",
};

const clusterKinds = {
  "": "Namespace Node PersistentVolume",
  "admissionregistration.k8s.io":
    "MutatingAdmissionPolicy MutatingAdmissionPolicyBinding MutatingWebhookConfiguration ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration",
  "apiextensions.k8s.io": "CustomResourceDefinition",
  "apiregistration.k8s.io": "APIService",
  "certificates.k8s.io": "CertificateSigningRequest ClusterTrustBundle",
  "config.openshift.io": "ClusterOperator",
  "flowcontrol.apiserver.k8s.io": "FlowSchema PriorityLevelConfiguration",
  "networking.k8s.io": "IngressClass IPAddress ServiceCIDR",
  "node.k8s.io": "RuntimeClass",
  "rbac.authorization.k8s.io": "ClusterRole ClusterRoleBinding",
  "resource.k8s.io": "DeviceClass",
  "scheduling.k8s.io": "PriorityClass",
  "storage.k8s.io": "CSIDriver StorageClass VolumeAttributesClass",
};

/** Finds a kind's scope, `Namespaced` or `Cluster`, with no cluster. It knows the built-in kinds and the CRDs in `objects`. */
export function scopeCheck(objects: KubeObject[]): (ref: KindRef) => string | undefined {
  const scopes = new Map<string, string | undefined>();
  for (const [scope, groups] of Object.entries({ Namespaced: namespacedKinds, Cluster: clusterKinds }))
    for (const [group, names] of Object.entries(groups))
      for (const kind of names.split(" ")) scopes.set(group ? `${kind}.${group}` : kind, scope);
  for (const { spec } of objects.filter((object) => isKind(object, kinds.crd)))
    scopes.set(`${stringAt(spec, "names", "kind")}.${stringAt(spec, "group")}`, stringAt(spec, "scope"));
  return (ref) => scopes.get(groupKind(ref));
}

export function namespacedKindCheck(objects: KubeObject[]): (ref: KindRef) => boolean {
  const scopeOf = scopeCheck(objects);
  return (ref) => scopeOf(ref) === "Namespaced";
}
