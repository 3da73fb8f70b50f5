// The commands that get a cluster past a webhook or an admission policy, and those that restore it afterwards.
import { intercepts, releaseStateUpdate, type Webhook } from "../api/admission.ts";
import { groupBy } from "../api/group-by.ts";
import { type JsonObject, valueAt } from "../api/json.ts";
import { type KubeObject, objectKey, refOf } from "../api/object.ts";
import { shellWord } from "../api/text.ts";
import { managedLabel } from "../desired/stamp.ts";
import { exemptCommand } from "../rollout/remedies.ts";
import { kubectl } from "./kubectl.ts";

export type Bypass = { start: string[]; end: string[] };
/** Strategic merge patches that start a bypass, and that end it. */
type Patches = { on: JsonObject; off: JsonObject };
type Change = Patches & { object: KubeObject; fields: string[]; rejectsExemptions?: boolean };

const conditionName = "keelson-bypass";

/** A webhook still decides whenever it answers. */
export function ignoreFailures(webhooks: Webhook[]): Bypass {
  return webhookBypass(webhooks, "failurePolicy", { on: { failurePolicy: "Ignore" }, off: { failurePolicy: "Fail" } });
}

/** With no namespaces, the webhook is skipped everywhere. */
export function skipWebhook(webhook: Webhook, namespaces: string[]): Bypass {
  const elsewhere = `!has(request.namespace) || !(request.namespace in ${JSON.stringify(namespaces)})`;
  const added = { name: conditionName, expression: namespaces.length > 0 ? elsewhere : "false" };
  const removed = { name: conditionName, $patch: "delete" };
  return webhookBypass([webhook], "matchConditions", {
    on: { matchConditions: [added] },
    off: { matchConditions: [removed] },
  });
}

export function onlyWarn(binding: KubeObject): Bypass {
  const validationActions = valueAt(binding, "spec", "validationActions");
  const on = { spec: { validationActions: ["Warn", "Audit"] } };
  const { start, end } = bypass([
    { object: binding, fields: ["spec.validationActions"], on, off: { spec: { validationActions } } },
  ]);
  // An API server reloads policies once a second. Pods that are tried sooner would be denied again.
  return { start: [...start, "sleep 2"], end };
}

function webhookBypass(webhooks: Webhook[], field: string, { on, off }: Patches): Bypass {
  const changes = groupBy(webhooks, ({ configuration }) => objectKey(refOf(configuration))).map((group) => ({
    object: group[0].configuration,
    fields: group.map(({ name }) => `webhooks[${name}].${field}`),
    on: { webhooks: group.map(({ name }) => ({ name, ...on })) },
    off: { webhooks: group.map(({ name }) => ({ name, ...off })) },
    rejectsExemptions: group.some((webhook) => intercepts(webhook, releaseStateUpdate)),
  }));
  return bypass(changes);
}

const patch = (object: KubeObject, body: JsonObject): string =>
  kubectl("patch", refOf(object), `--patch=${JSON.stringify(body)}`);

/** Keelson would undo the patch of an object that it manages, and it restores the field once that is no longer exempt. */
function bypass(changes: Change[]): Bypass {
  // No exemption can be stored until every webhook that rejects it is patched.
  const unblock = changes.filter((one) => one.rejectsExemptions).map(({ object, on }) => patch(object, on));
  const each = changes.map(({ object, fields, on, off }): Bypass => {
    if (!object.metadata.labels?.[managedLabel]) return { start: [patch(object, on)], end: [patch(object, off)] };
    const exempt = exemptCommand(refOf(object), fields);
    // The loop ends because Keelson backs off from an object that keeps changing.
    const first = unblock.length > 0 ? `until ${exempt}; do ${unblock.join("; ")}; done` : exempt;
    return { start: [first, patch(object, on)], end: [`${exempt} --remove`] };
  });
  return { start: each.flatMap(({ start }) => start), end: each.flatMap(({ end }) => end) };
}

/** A controller whose pods were refused waits up to 17 minutes to try again, unless its object changes. */
export function retryPodsCommands(namespace: string): string[] {
  const annotate = `kubectl annotate replicasets,daemonsets,statefulsets --all ${shellWord(`--namespace=${namespace}`)}`;
  return [`${annotate} keelson-retry=now`, `${annotate} keelson-retry-`];
}
