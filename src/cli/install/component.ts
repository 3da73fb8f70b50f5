import type { JsonObject } from "../../api/json.ts";
import { kinds } from "../../api/kinds.ts";
import type { KubeObject, ObjectRef } from "../../api/object.ts";
import { defaultNamespace as namespace, deploymentName as name } from "../../api/operator-refs.ts";
import type { KeelsonSettings } from "../../release/platform/schema.ts";
import { pullSecretRef } from "../../release/sources/config.ts";
import type { InstallOptions } from "./options.ts";

const port = 9099;
/** Each pod has its own /dev/shm, which is writable even when the root file system is not. */
const probeSocket = "/dev/shm/keelson.sock";
const rbac = "rbac.authorization.k8s.io";

export const deploymentRef: ObjectRef = { ...kinds.deployment, namespace, name };
export const bindingRef: ObjectRef = { apiVersion: `${rbac}/v1`, kind: "ClusterRoleBinding", name };
const nameLabel = "app.kubernetes.io/name";
export const operatorPods = { ...kinds.pod, namespace, labelSelector: `${nameLabel}=${name}` };

type OperatorSettings = Pick<InstallOptions, "hostNetwork" | "profile" | "enableAutoUpdate"> & {
  pullSecret?: string | boolean;
};

const loginsOf = ({ pullSecret }: OperatorSettings): JsonObject[] | undefined =>
  pullSecret ? [{ name: pullSecretRef(namespace).name }] : undefined;

/** The objects by which a platform's release updates the operator. */
export function ownComponent({ image, ...settings }: KeelsonSettings, profile: string | undefined): KubeObject[] {
  return operatorObjects(image, ["--resume"], { ...settings, profile });
}

/** The objects that run the operator. `args` are added to `keelson start`. */
export function operatorObjects(image: string, args: string[], options: OperatorSettings): KubeObject[] {
  const security = { "pod-security.kubernetes.io/enforce": "privileged" };
  return [
    { ...kinds.namespace, metadata: { name: namespace, labels: options.hostNetwork ? security : undefined } },
    // A release whose own Deployment names no login then still starts at a site that needs one.
    { apiVersion: "v1", kind: "ServiceAccount", metadata: { namespace, name }, imagePullSecrets: loginsOf(options) },
    {
      apiVersion: `${rbac}/v1`,
      kind: "ClusterRoleBinding",
      metadata: { name },
      // A release may contain any object, including roles, and RBAC lets nobody grant more than they have.
      roleRef: { apiGroup: rbac, kind: "ClusterRole", name: "cluster-admin" },
      subjects: [{ kind: "ServiceAccount", namespace, name }],
    },
    deployment(image, args, options),
  ];
}

function deployment(image: string, args: string[], options: OperatorSettings): KubeObject {
  const { hostNetwork, profile, enableAutoUpdate } = options;
  const labels = { [nameLabel]: name };
  const container = {
    name,
    image,
    command: ["keelson", "start"],
    args: [
      ...args,
      `--listen=${hostNetwork ? "$(POD_IP)" : ""}:${port}`,
      ...(hostNetwork ? [`--probe-socket=${probeSocket}`] : []),
      ...(enableAutoUpdate ? ["--enable-auto-update"] : []),
    ],
    env: [
      { name: "POD_IP", valueFrom: { fieldRef: { fieldPath: "status.podIP" } } },
      ...(profile ? [{ name: "CLUSTER_PROFILE", value: profile }] : []),
    ],
    ...(hostNetwork ? socketProbes() : portProbes()),
    resources: { requests: { cpu: "20m", memory: "128Mi" } },
    securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: ["ALL"] } },
    terminationMessagePolicy: "FallbackToLogsOnError",
  };
  const pod = {
    serviceAccountName: name,
    priorityClassName: "system-cluster-critical",
    hostNetwork,
    imagePullSecrets: loginsOf(options),
    securityContext: { runAsNonRoot: true, runAsUser: 65_532, seccompProfile: { type: "RuntimeDefault" } },
    nodeSelector: { "kubernetes.io/os": "linux" },
    tolerations: [
      ...["control-plane", "master"].map((role) => `node-role.kubernetes.io/${role}`),
      // The release may be what installs the pod network.
      ...(hostNetwork ? ["not-ready", "network-unavailable"].map((state) => `node.kubernetes.io/${state}`) : []),
    ].map((key) => ({ key, operator: "Exists", effect: "NoSchedule" })),
    containers: [container],
  };
  return {
    ...kinds.deployment,
    metadata: { namespace, name, labels },
    spec: {
      replicas: 1,
      // The old pod keeps repairing until the new is ready, so an image that cannot start causes no outage.
      strategy: { type: "RollingUpdate", rollingUpdate: { maxSurge: 1, maxUnavailable: 0 } },
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: pod },
    },
  };
}

function portProbes(): JsonObject {
  const probe = (path: string) => ({ httpGet: { path, port: "health" }, timeoutSeconds: 5 });
  return {
    ports: [{ name: "health", containerPort: port }],
    startupProbe: { ...probe("/healthz"), periodSeconds: 1, failureThreshold: 180 },
    livenessProbe: { ...probe("/healthz"), periodSeconds: 10, failureThreshold: 6 },
    readinessProbe: { ...probe("/readyz"), periodSeconds: 2 },
  };
}

/**
 * On the host network, the old and the new pod may be on one node. A declared port would keep the new pod from being
 * scheduled there, and the old pod would answer a probe of that port. Each probe starts a process, so they are rarer.
 */
function socketProbes(): JsonObject {
  const script = [
    "const [socketPath, path] = process.argv.slice(1);",
    "http.get({ socketPath, path }, (r) => { process.exitCode = r.statusCode === 200 ? 0 : 1; r.pipe(process.stdout); })",
    '.on("error", (error) => { process.exitCode = 1; console.log(error.message); });',
  ].join("\n");
  const probe = (path: string) => ({
    exec: { command: ["node", "-e", script, probeSocket, path] },
    timeoutSeconds: 10,
  });
  return {
    startupProbe: { ...probe("/healthz"), periodSeconds: 2, failureThreshold: 90 },
    livenessProbe: { ...probe("/healthz"), periodSeconds: 30, failureThreshold: 3 },
    readinessProbe: { ...probe("/readyz"), periodSeconds: 10 },
  };
}
