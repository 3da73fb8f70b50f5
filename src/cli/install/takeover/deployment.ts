// Keelson's Deployment on OpenShift. It runs where upstream's does, and reaches the API server in the same way.
import { isJsonObject, type Json, type JsonObject, objectsAt, stringAt, valueAt } from "../../../api/json.ts";
import { kinds } from "../../../api/kinds.ts";
import type { KubeObject } from "../../../api/object.ts";
import { defaultNamespace } from "../../../api/operator-refs.ts";
import { operatorObjects } from "../component.ts";
import type { InstallOptions } from "../options.ts";
import { containerOf, flagOf, serviceLabel } from "./upstream.ts";

/** OpenShift issues this certificate for upstream's Service, whose name Prometheus checks. */
export const servingCertRef = {
  ...kinds.secret,
  namespace: defaultNamespace,
  name: "cluster-version-operator-serving-cert",
};
const certVolume = "serving-cert";
const certFolder = "/etc/tls/serving-cert";
const inheritedFlags = ["always-enable-capabilities", "update-service"];
const inheritedVariables = /^(KUBERNETES_SERVICE_(HOST|PORT)|CLUSTER_PROFILE|EXCLUDE_MANIFESTS|(HTTPS?|NO)_PROXY)$/;

export type TakeoverObjects = {
  /** The service account and its binding. The namespace belongs to the release. */
  access: KubeObject[];
  /** Declares no port, so it can be scheduled beside the running operator, even on a cluster of one node. */
  standby: KubeObject;
  /** Has the label and the port by which upstream's Service finds a pod. */
  deployment: KubeObject;
};

export function takeoverObjects(image: string, upstream: KubeObject, options: InstallOptions): TakeoverObjects {
  const args = [
    "--resume",
    "--takeover",
    `--serving-cert-file=${certFolder}/tls.crt`,
    `--serving-key-file=${certFolder}/tls.key`,
    ...inheritedFlags.flatMap((name) => (flagOf(upstream, name) ? `--${name}=${flagOf(upstream, name)}` : [])),
  ];
  // The namespace's default-deny NetworkPolicy does not apply to the host network.
  const objects = operatorObjects(image, args, { ...options, hostNetwork: true });
  const plain = objects.find(({ kind }) => kind === kinds.deployment.kind);
  if (!plain) throw new Error("Keelson's own objects include no Deployment");
  return {
    access: objects.filter(({ kind }) => kind !== kinds.namespace.kind && kind !== plain.kind),
    standby: forOpenShift(plain, upstream, false),
    deployment: forOpenShift(plain, upstream, true),
  };
}

export function isTakeoverDeployment(deployment: KubeObject | undefined): boolean {
  return objectsAt(deployment, "spec", "template", "spec", "volumes").some(
    (one) => stringAt(one, "name") === certVolume,
  );
}

function objectAt(value: Json | undefined, ...path: string[]): JsonObject {
  const found = valueAt(value, ...path);
  return isJsonObject(found) ? found : {};
}

/** The selector stays Keelson's own. Upstream's matches these pods too, but it adopts none that has a controller. */
function forOpenShift(plain: KubeObject, upstream: KubeObject, isScraped: boolean): KubeObject {
  const [ours, theirs] = [objectAt(plain, "spec", "template"), objectAt(upstream, "spec", "template", "spec")];
  const [container] = objectsAt(ours, "spec", "containers");
  const variables = objectsAt(containerOf(upstream), "env");
  const metadata = {
    labels: { ...objectAt(ours, "metadata", "labels"), ...(isScraped && serviceLabel) },
    annotations: {
      "openshift.io/required-scc": "hostnetwork-v2",
      "target.workload.openshift.io/management": '{"effect": "PreferredDuringScheduling"}',
    },
  };
  const spec = {
    ...objectAt(ours, "spec"),
    // That SCC assigns a user from the namespace's range, and refuses any other.
    securityContext: { ...objectAt(ours, "spec", "securityContext"), runAsUser: undefined },
    dnsPolicy: theirs["dnsPolicy"],
    nodeSelector: theirs["nodeSelector"],
    tolerations: theirs["tolerations"],
    containers: [
      {
        ...container,
        env: [
          ...objectsAt(container, "env"),
          ...variables.filter((one) => inheritedVariables.test(stringAt(one, "name") ?? "")),
        ],
        ports: isScraped ? [{ name: "metrics", containerPort: 9099 }] : undefined,
        volumeMounts: [
          ...objectsAt(container, "volumeMounts"),
          { name: certVolume, mountPath: certFolder, readOnly: true },
          { name: "service-ca", mountPath: "/etc/tls/service-ca", readOnly: true },
        ],
      },
    ],
    volumes: [
      ...objectsAt(ours, "spec", "volumes"),
      { name: certVolume, secret: { secretName: servingCertRef.name } },
      // For the Prometheus that evaluates update risks.
      { name: "service-ca", configMap: { name: "openshift-service-ca.crt", optional: true } },
    ],
  };
  return { ...plain, spec: { ...objectAt(plain, "spec"), template: { metadata, spec } } };
}
