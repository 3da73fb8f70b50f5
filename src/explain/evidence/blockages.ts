// Which findings a webhook or an admission policy has caused.
import {
  failsClosed,
  intercepts,
  leaseRenewal,
  type Refusal,
  refusalIn,
  serviceOf,
  type Webhook,
} from "../../api/admission.ts";
import type { Finding } from "../diagnosis.ts";
import { leaseRefIn } from "../lease.ts";
import type { ClusterFacts } from "../state.ts";
import { serviceStateOf, webhooksIn } from "./webhooks.ts";

export type Blockage = {
  refusal: Refusal;
  finding: Finding;
  /** Those of the refused objects. `undefined` stands for one that is cluster-scoped, or not known. */
  namespaces: (string | undefined)[];
  /** The request was a controller's, and not Keelson's. */
  refusesPods: boolean;
  message?: string;
};

export function blockagesOf(cluster: ClusterFacts, findings: Finding[]): Blockage[] {
  return findings.flatMap((finding) => [...namedIn(cluster, finding), ...ofLease(cluster, finding)]);
}

/** Whether the webhooks and policies are worth reading. */
export function mayBeRefused(cluster: ClusterFacts, findings: Finding[]): boolean {
  return cluster.notRunning !== undefined || blockagesOf(cluster, findings).length > 0;
}

/** The namespaces of the Services of the webhooks that may be in the way. */
export function webhookNamespaces(cluster: ClusterFacts, findings: Finding[]): string[] {
  const names = blockagesOf(cluster, findings).map(({ refusal }) => refusal.name);
  const named = webhooksIn(cluster.snapshot).filter(({ name }) => names.includes(name));
  return [...new Set([...named, ...leaseWebhooks(cluster)].flatMap((webhook) => serviceOf(webhook)?.namespace ?? []))];
}

const namespaceIn = (key: string): string | undefined => /^\S+ ([^/\s]+)\//.exec(key)?.[1];
const isAboutPods = (text: string): boolean => text.includes("cannot create pods");

function namedIn({ snapshot }: ClusterFacts, finding: Finding): Blockage[] {
  const { cause, objects, seen, under } = finding;
  const isAboutStore = cause === "Keelson" && /Secret|ConfigMap/.test(seen);
  let namespaces = isAboutStore ? [leaseRefIn(snapshot).namespace] : objects.map(namespaceIn);
  const lines = [{ message: seen, namespaces, refusesPods: isAboutPods(seen) }];
  for (const { object, text, symptom } of under) {
    // An event is about the object above it.
    if (namespaceIn(object)) namespaces = [namespaceIn(object)];
    if (!symptom && (object === "Event FailedCreate:" || isAboutPods(text)))
      lines.push({ message: text, namespaces, refusesPods: true });
  }
  // An operator's message does not say what was denied, so it is no reason to skip a policy.
  const isFromOperator = ["Unavailable", "Degraded", "OldVersion"].includes(cause);
  return lines.flatMap((line) => {
    const refusal = refusalIn(line.message);
    const counts = refusal && (refusal.type === "WebhookFailed" || line.refusesPods || !isFromOperator);
    return counts ? [{ ...line, refusal, finding }] : [];
  });
}

/** An operator that cannot write its lease cannot report why. */
function ofLease(cluster: ClusterFacts, finding: Finding): Blockage[] {
  return (finding.cause === "NotRunning" ? leaseWebhooks(cluster) : [])
    .filter((webhook) => serviceStateOf(cluster.snapshot, webhook)?.isDown)
    .map(({ name }) => ({ refusal: { type: "WebhookFailed", name }, finding, namespaces: [], refusesPods: false }));
}

function leaseWebhooks({ snapshot, notRunning }: ClusterFacts): Webhook[] {
  const name = notRunning?.lease.namespace;
  if (!name) return [];
  return webhooksIn(snapshot).filter((webhook) => failsClosed(webhook) && intercepts(webhook, leaseRenewal({ name })));
}
