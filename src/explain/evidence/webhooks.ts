// The webhooks in a snapshot, and whether their Services can answer.
import {
  policyBindingKind,
  serviceOf,
  type Webhook,
  webhookConfigurationKinds,
  webhooksOf,
} from "../../api/admission.ts";
import { objectsAt, stringAt, valueAt } from "../../api/json.ts";
import { kinds } from "../../api/kinds.ts";
import { type KindRef, type KubeObject, qualifiedName } from "../../api/object.ts";
import { labelsMatch } from "../../api/pods.ts";
import { workloadKinds } from "../../api/readiness.ts";
import { findObject, objectsOf, type Snapshot } from "../snapshot.ts";
import { counted } from "../text.ts";

export const admissionKinds: KindRef[] = [...webhookConfigurationKinds, policyBindingKind];
const endpointSlices: KindRef = { apiVersion: "discovery.k8s.io/v1", kind: "EndpointSlice" };
/** What is read in the namespace of a webhook's Service, besides the workloads. */
export const serviceKinds: KindRef[] = [kinds.service, endpointSlices];

export function webhooksIn(snapshot: Snapshot): Webhook[] {
  return objectsOf(snapshot, ...webhookConfigurationKinds).flatMap(webhooksOf);
}

/** The webhooks that an error with this name may be about. */
export function failingWebhooks(snapshot: Snapshot, name: string): Webhook[] {
  const named = webhooksIn(snapshot).filter((webhook) => webhook.name === name);
  // Several configurations may use one name. Do not open a webhook that works because its namesake is down.
  const down = named.filter((webhook) => serviceStateOf(snapshot, webhook)?.isDown);
  return down.length > 0 ? down : named;
}

/** Equal for webhooks that share a Service, or the host and port of a URL. */
export function serverOf(webhook: Webhook): string {
  const service = serviceOf(webhook);
  if (service) return `Service ${qualifiedName(service)}`;
  return URL.parse(stringAt(webhook.spec, "clientConfig", "url") ?? "")?.origin ?? webhook.name;
}

/** Whether an object that was looked for, and is not in the snapshot, does not exist. */
export const isComplete = ({ origin, gaps }: Snapshot): boolean => origin === "Live" && gaps.length === 0;

export type ServiceState = { isDown: boolean; text: string; workloads: KubeObject[] };

/** Undefined if the webhook has a URL, or the snapshot does not show its endpoints. */
export function serviceStateOf(snapshot: Snapshot, webhook: Webhook): ServiceState | undefined {
  const ref = serviceOf(webhook);
  if (!ref) return undefined;
  const subject = `its Service ${qualifiedName(ref)}`;
  const service = findObject(snapshot, ref);
  if (!service)
    return isComplete(snapshot) ? { isDown: true, text: `${subject} does not exist`, workloads: [] } : undefined;
  const inNamespace = (...wanted: KindRef[]): KubeObject[] =>
    objectsOf(snapshot, ...wanted).filter(({ metadata }) => metadata.namespace === ref.namespace);
  const slices = inNamespace(endpointSlices).filter(
    ({ metadata }) => metadata.labels?.["kubernetes.io/service-name"] === ref.name,
  );
  if (valueAt(service, "spec", "type") === "ExternalName" || (slices.length === 0 && !isComplete(snapshot)))
    return undefined;
  const ready = slices
    .flatMap((slice) => objectsAt(slice, "endpoints"))
    .filter((endpoint) => valueAt(endpoint, "conditions", "ready") !== false).length;
  const matchLabels = valueAt(service, "spec", "selector");
  const workloads = inNamespace(...workloadKinds).filter(
    (workload) =>
      matchLabels && labelsMatch({ matchLabels }, valueAt(workload, "spec", "template", "metadata", "labels")),
  );
  const text = `${subject} has ${ready > 0 ? counted(ready, "ready endpoint") : "no ready endpoints"}`;
  return { isDown: ready === 0, text, workloads };
}
