// Finds fail-closed webhooks that, once they are down, would also reject the update that mends them.
import {
  type AdmissionRequest,
  failsClosed,
  intercepts,
  serviceOf,
  type Webhook,
  leaseRenewal,
  releaseStateUpdate,
  webhookConfigurationKinds,
  webhooksOf,
} from "../../api/admission.ts";
import { type Json, valueAt } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import { type KubeObject, objectKey, type ObjectRef, refOf } from "../../api/object.ts";
import { defaultNamespace, deploymentName } from "../../api/operator-refs.ts";
import { labelsMatch } from "../../api/pods.ts";
import { isWorkload } from "../../api/readiness.ts";

/** What is wrong with the webhooks of `configuration`, if it has any. Each fault follows its name. */
export function webhookFaults(configuration: KubeObject, release: KubeObject[]): string[] {
  if (!isKind(configuration, ...webhookConfigurationKinds)) return [];
  return webhooksOf(configuration)
    .filter(failsClosed)
    .flatMap((webhook) => {
      const covered = [...keelsonWrites(release), ...ownPods(webhook, release)].filter(([, request]) =>
        intercepts(webhook, request),
      );
      if (covered.length === 0) return [];
      const what = [...new Set(covered.map(([name]) => name))].join(", ");
      const namespaces = [...new Set(covered.flatMap(([, { namespace }]) => namespace?.name ?? []))];
      const ways = [
        namespaces.length > 0 && `leave ${namespaces.join(" and ")} out of its namespaceSelector`,
        covered.some(([, { namespace }]) => !namespace) && "narrow its rules",
      ];
      const advice = ways.filter(Boolean).join(", and ");
      return `has the fail-closed webhook ${webhook.name}, which covers ${what}. If it goes down, it can block the update that mends it: ${advice}`;
    });
}

type NamedRequest = [name: string, request: AdmissionRequest];

const find = (release: KubeObject[], ref: ObjectRef): KubeObject | undefined =>
  release.find((object) => object.metadata.name === ref.name && objectKey(refOf(object)) === objectKey(ref));
const podLabels = (workload: KubeObject | undefined): Json | undefined =>
  valueAt(workload, "spec", "template", "metadata", "labels");

function namespaceIn(release: KubeObject[], name: string): AdmissionRequest["namespace"] {
  return { name, labels: find(release, { ...kinds.namespace, name })?.metadata.labels };
}

function keelsonWrites(release: KubeObject[]): NamedRequest[] {
  const namespace = namespaceIn(release, defaultNamespace);
  const labels = podLabels(find(release, { ...kinds.deployment, namespace: defaultNamespace, name: deploymentName }));
  return [
    ["Keelson's pods", { operation: "CREATE", group: "", resource: "pods", namespace, labels }],
    ["Keelson's Secrets", { operation: "CREATE", group: "", resource: "secrets", namespace }],
    ["Keelson's lease", leaseRenewal(namespace)],
    ["ClusterVersion", { operation: "UPDATE", group: "config.openshift.io", resource: "clusterversions" }],
    ["ReleaseState", releaseStateUpdate],
  ];
}

/** The pods behind the webhook's Service, where the release has both. */
function ownPods(webhook: Webhook, release: KubeObject[]): NamedRequest[] {
  const service = serviceOf(webhook);
  const matchLabels = service && valueAt(find(release, service), "spec", "selector");
  if (!service || !matchLabels) return [];
  const namespace = namespaceIn(release, service.namespace);
  return release
    .filter((object) => isWorkload(object) && object.metadata.namespace === service.namespace)
    .map(podLabels)
    .filter((labels) => labelsMatch({ matchLabels }, labels))
    .map((labels) => ["its own pods", { operation: "CREATE", group: "", resource: "pods", namespace, labels }]);
}
