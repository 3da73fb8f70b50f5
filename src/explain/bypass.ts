// The commands that get a cluster past a webhook or an admission policy, and those that restore it afterwards.
import { intercepts, releaseStateUpdate, type Webhook } from "../api/admission.ts";
import { type JsonObject, valueAt } from "../api/json.ts";
import { type KubeObject, refOf } from "../api/object.ts";
import { shellWord } from "../api/text.ts";
import { managedLabel } from "../desired/stamp.ts";
import { exemptCommand } from "../rollout/remedies.ts";
import { kubectl } from "./kubectl.ts";

export type Bypass = { start: string[]; end: string[] };
/** Strategic merge patches that start a bypass, and that end it. */
type Patches = { on: JsonObject; off: JsonObject };

const conditionName = "keelson-bypass";

/** The webhook still decides whenever it answers. */
export function ignoreFailures(webhook: Webhook): Bypass {
  return webhookBypass(webhook, "failurePolicy", { on: { failurePolicy: "Ignore" }, off: { failurePolicy: "Fail" } });
}

/** With no namespaces, the webhook is skipped everywhere. */
export function skipWebhook(webhook: Webhook, namespaces: string[]): Bypass {
  const elsewhere = `!has(request.namespace) || !(request.namespace in ${JSON.stringify(namespaces)})`;
  const added = { name: conditionName, expression: namespaces.length > 0 ? elsewhere : "false" };
  const removed = { name: conditionName, $patch: "delete" };
  return webhookBypass(webhook, "matchConditions", {
    on: { matchConditions: [added] },
    off: { matchConditions: [removed] },
  });
}

export function onlyWarn(binding: KubeObject): Bypass {
  const validationActions = valueAt(binding, "spec", "validationActions");
  const on = { spec: { validationActions: ["Warn", "Audit"] } };
  const { start, end } = bypass(binding, "spec.validationActions", { on, off: { spec: { validationActions } } });
  // An API server reloads policies once a second. Pods that are tried sooner would be denied again.
  return { start: [...start, "sleep 2"], end };
}

function webhookBypass(webhook: Webhook, field: string, { on, off }: Patches): Bypass {
  const { name, configuration } = webhook;
  const patches = { on: { webhooks: [{ name, ...on }] }, off: { webhooks: [{ name, ...off }] } };
  return bypass(configuration, `webhooks[${name}].${field}`, patches, intercepts(webhook, releaseStateUpdate));
}

/** Keelson would undo the patch of an object that it manages, and it restores the field once that is no longer exempt. */
function bypass(object: KubeObject, field: string, patches: Patches, rejectsExemptions = false): Bypass {
  const ref = refOf(object);
  const patch = (body: JsonObject): string => kubectl("patch", ref, `--patch=${JSON.stringify(body)}`);
  const [on, off] = [patch(patches.on), patch(patches.off)];
  if (!object.metadata.labels?.[managedLabel]) return { start: [on], end: [off] };
  const exempt = exemptCommand(ref, [field]);
  // The loop ends because Keelson backs off from an object that keeps changing.
  const first = rejectsExemptions ? `until ${exempt}; do ${on}; done` : exempt;
  return { start: [first, on], end: [`${exempt} --remove`] };
}

/** A controller whose pods were refused waits up to 17 minutes to try again, unless its object changes. */
export function retryPodsCommands(namespace: string): string[] {
  const annotate = `kubectl annotate replicasets,daemonsets,statefulsets --all ${shellWord(`--namespace=${namespace}`)}`;
  return [`${annotate} keelson-retry=now`, `${annotate} keelson-retry-`];
}
