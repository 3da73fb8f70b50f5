// What charts are told about the cluster. Changing these changes what the same platform file builds.

/** Helm's own default is the version of its Kubernetes client, which differs between binaries. */
export const defaultKubeVersion = "1.34.0";

const stableKinds = {
  v1: "ConfigMap Endpoints LimitRange Namespace PersistentVolume PersistentVolumeClaim Pod ResourceQuota Secret Service ServiceAccount",
  "admissionregistration.k8s.io/v1": "MutatingWebhookConfiguration ValidatingWebhookConfiguration",
  "apiextensions.k8s.io/v1": "CustomResourceDefinition",
  "apiregistration.k8s.io/v1": "APIService",
  "apps/v1": "DaemonSet Deployment ReplicaSet StatefulSet",
  "autoscaling/v1": "HorizontalPodAutoscaler",
  "autoscaling/v2": "HorizontalPodAutoscaler",
  "batch/v1": "CronJob Job",
  "certificates.k8s.io/v1": "CertificateSigningRequest",
  "coordination.k8s.io/v1": "Lease",
  "discovery.k8s.io/v1": "EndpointSlice",
  "flowcontrol.apiserver.k8s.io/v1": "FlowSchema PriorityLevelConfiguration",
  "networking.k8s.io/v1": "Ingress IngressClass NetworkPolicy",
  "node.k8s.io/v1": "RuntimeClass",
  "policy/v1": "PodDisruptionBudget",
  "rbac.authorization.k8s.io/v1": "ClusterRole ClusterRoleBinding Role RoleBinding",
  "scheduling.k8s.io/v1": "PriorityClass",
  "storage.k8s.io/v1": "CSIDriver CSIStorageCapacity StorageClass",
};

/**
 * What every cluster from 1.29 on serves. Without a cluster Helm knows no kinds, so a chart that asks for
 * `policy/v1/PodDisruptionBudget` would fall back to a version that no longer exists.
 */
export const defaultApiVersions = Object.entries(stableKinds).flatMap(([version, kinds]) => [
  version,
  ...kinds.split(" ").map((kind) => `${version}/${kind}`),
]);
