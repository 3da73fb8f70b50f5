// Admission webhooks and policies: which one an error names, and which requests a webhook gets.
import { type Json, type JsonObject, objectsAt, stringAt, valueAt } from "./json.ts";
import { kinds } from "./kinds.ts";
import type { KubeObject, ObjectRef } from "./object.ts";
import { labelsMatch } from "./pods.ts";

export const webhookConfigurationKinds = [kinds.mutatingWebhooks, kinds.validatingWebhooks];
export const policyBindingKind = { ...kinds.validatingWebhooks, kind: "ValidatingAdmissionPolicyBinding" };

/** `name` is that of the webhook or the ValidatingAdmissionPolicy. */
export type Refusal = { type: "WebhookFailed" | "WebhookDenied" | "PolicyDenied"; name: string; binding?: string };

/** The API server's words, and what is left of them in the error for a Secret. */
const refusalPatterns: [Refusal["type"], RegExp][] = [
  ["WebhookFailed", /failed calling webhook "([\w.-]+)"/],
  ["WebhookDenied", /admission webhook "([\w.-]+)"(?: denied|\))/],
  ["PolicyDenied", /ValidatingAdmissionPolicy '([\w.-]+)'(?: with binding '([\w.-]+)')?(?: denied|\))/],
];

export function refusalIn(message: string): Refusal | undefined {
  for (const [type, pattern] of refusalPatterns) {
    const [, name, binding] = pattern.exec(message) ?? [];
    if (name) return { type, name, binding };
  }
  return undefined;
}

export type Webhook = { name: string; configuration: KubeObject; spec: JsonObject };

export function webhooksOf(configuration: KubeObject): Webhook[] {
  return objectsAt(configuration, "webhooks").map((spec) => ({
    name: stringAt(spec, "name") ?? "",
    configuration,
    spec,
  }));
}

/** `Fail` is the default. */
export const failsClosed = ({ spec }: Webhook): boolean => spec["failurePolicy"] !== "Ignore";

/** Undefined for a webhook that has a URL. */
export function serviceOf({ spec }: Webhook): (ObjectRef & { namespace: string }) | undefined {
  const [namespace, name] = ["namespace", "name"].map((key) => stringAt(spec, "clientConfig", "service", key));
  return namespace && name ? { ...kinds.service, namespace, name } : undefined;
}

/** A write to an object with these `labels`. A cluster-scoped object has no `namespace`. */
export type AdmissionRequest = {
  operation: "CREATE" | "UPDATE";
  group: string;
  resource: string;
  namespace?: { name: string; labels?: Json };
  labels?: Json;
};

export const releaseStateUpdate: AdmissionRequest = {
  operation: "UPDATE",
  group: "keelson.dev",
  resource: "releasestates",
};

export function leaseRenewal(namespace: AdmissionRequest["namespace"]): AdmissionRequest {
  return { operation: "UPDATE", group: "coordination.k8s.io", resource: "leases", namespace };
}

/** Whether the webhook is sure to get the request. CEL is not evaluated, so one with `matchConditions` is not. */
export function intercepts({ spec }: Webhook, request: AdmissionRequest): boolean {
  const { operation, group, resource, namespace, labels } = request;
  const lists = (list: Json | undefined, ...values: string[]): boolean =>
    Array.isArray(list) && [...values, "*"].some((value) => list.includes(value));
  const matchesRule = (rule: JsonObject): boolean =>
    lists(rule["operations"], operation) &&
    lists(rule["apiGroups"], group) &&
    lists(rule["resources"], resource, `${resource}/*`, "*/*") &&
    rule["scope"] !== (namespace ? "Cluster" : "Namespaced");
  const namespaceLabels = Object.assign({ "kubernetes.io/metadata.name": namespace?.name }, namespace?.labels);
  return (
    objectsAt(spec, "rules").some(matchesRule) &&
    objectsAt(spec, "matchConditions").length === 0 &&
    labelsMatch(valueAt(spec, "objectSelector"), labels) &&
    (!namespace || labelsMatch(valueAt(spec, "namespaceSelector"), namespaceLabels))
  );
}
