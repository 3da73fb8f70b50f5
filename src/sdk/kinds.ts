import { kinds as all } from "../api/kinds.ts";

const networking = "networking.k8s.io/v1";
const rbac = "rbac.authorization.k8s.io/v1";

/**
 * The kinds that most operators use. Write any other as `{ apiVersion, kind }`.
 *
 * @example
 * await client.get({ ...kinds.configMap, namespace: "web", name: "pages" });
 */
export const kinds = {
  clusterOperator: all.clusterOperator,
  clusterRole: all.clusterRole,
  clusterRoleBinding: all.clusterRoleBinding,
  configMap: all.configMap,
  cronJob: { apiVersion: "batch/v1", kind: "CronJob" },
  daemonSet: all.daemonSet,
  deployment: all.deployment,
  event: all.event,
  horizontalPodAutoscaler: all.autoscaler,
  ingress: { apiVersion: networking, kind: "Ingress" },
  job: all.job,
  lease: all.lease,
  limitRange: { apiVersion: "v1", kind: "LimitRange" },
  namespace: all.namespace,
  networkPolicy: { apiVersion: networking, kind: "NetworkPolicy" },
  node: all.node,
  persistentVolumeClaim: all.claim,
  pod: all.pod,
  podDisruptionBudget: { apiVersion: "policy/v1", kind: "PodDisruptionBudget" },
  resourceQuota: { apiVersion: "v1", kind: "ResourceQuota" },
  role: { apiVersion: rbac, kind: "Role" },
  roleBinding: { apiVersion: rbac, kind: "RoleBinding" },
  secret: all.secret,
  service: all.service,
  serviceAccount: { apiVersion: "v1", kind: "ServiceAccount" },
  statefulSet: all.statefulSet,
} as const;
