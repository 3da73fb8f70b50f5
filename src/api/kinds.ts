import { groupKind, type KindRef, type ObjectRef } from "./object.ts";

const admission = "admissionregistration.k8s.io/v1";
const config = "config.openshift.io/v1";
const rbac = "rbac.authorization.k8s.io/v1";

/** The kinds that Keelson itself reads or writes. */
export const kinds = {
  apiServer: { apiVersion: config, kind: "APIServer" },
  apiService: { apiVersion: "apiregistration.k8s.io/v1", kind: "APIService" },
  autoscaler: { apiVersion: "autoscaling/v2", kind: "HorizontalPodAutoscaler" },
  claim: { apiVersion: "v1", kind: "PersistentVolumeClaim" },
  clusterOperator: { apiVersion: config, kind: "ClusterOperator" },
  clusterRole: { apiVersion: rbac, kind: "ClusterRole" },
  clusterRoleBinding: { apiVersion: rbac, kind: "ClusterRoleBinding" },
  clusterVersion: { apiVersion: config, kind: "ClusterVersion" },
  configMap: { apiVersion: "v1", kind: "ConfigMap" },
  crd: { apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition" },
  daemonSet: { apiVersion: "apps/v1", kind: "DaemonSet" },
  deployment: { apiVersion: "apps/v1", kind: "Deployment" },
  event: { apiVersion: "v1", kind: "Event" },
  featureGate: { apiVersion: config, kind: "FeatureGate" },
  infrastructure: { apiVersion: config, kind: "Infrastructure" },
  job: { apiVersion: "batch/v1", kind: "Job" },
  lease: { apiVersion: "coordination.k8s.io/v1", kind: "Lease" },
  mutatingWebhooks: { apiVersion: admission, kind: "MutatingWebhookConfiguration" },
  namespace: { apiVersion: "v1", kind: "Namespace" },
  node: { apiVersion: "v1", kind: "Node" },
  pod: { apiVersion: "v1", kind: "Pod" },
  proxy: { apiVersion: config, kind: "Proxy" },
  releaseState: { apiVersion: "keelson.dev/v1", kind: "ReleaseState" },
  secret: { apiVersion: "v1", kind: "Secret" },
  service: { apiVersion: "v1", kind: "Service" },
  serviceAccount: { apiVersion: "v1", kind: "ServiceAccount" },
  statefulSet: { apiVersion: "apps/v1", kind: "StatefulSet" },
  storageClass: { apiVersion: "storage.k8s.io/v1", kind: "StorageClass" },
  validatingWebhooks: { apiVersion: admission, kind: "ValidatingWebhookConfiguration" },
  volume: { apiVersion: "v1", kind: "PersistentVolume" },
} as const satisfies Record<string, KindRef>;

export const clusterVersionRef: ObjectRef = { ...kinds.clusterVersion, name: "version" };
export const releaseStateCrdRef: ObjectRef = { ...kinds.crd, name: "releasestates.keelson.dev" };
export const releaseStateRef: ObjectRef = { ...kinds.releaseState, name: "version" };

/** Whether `ref` is of one of the kinds, at any API version. */
export function isKind(ref: KindRef, ...candidates: KindRef[]): boolean {
  return candidates.some((candidate) => ref.kind === candidate.kind && groupKind(ref) === groupKind(candidate));
}
