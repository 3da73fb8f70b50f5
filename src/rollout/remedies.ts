// Commands for an administrator to paste. Names come from a release or a cluster, so each is quoted.
import { policyBindingKind, type Refusal, refusalIn, webhookConfigurationKinds, webhooksOf } from "../api/admission.ts";
import { stringAt } from "../api/json.ts";
import { isKind } from "../api/kinds.ts";
import { groupKind, groupOf, type ObjectRef, qualifiedName } from "../api/object.ts";
import { restartName } from "../api/restarts.ts";
import { shellWord } from "../api/text.ts";
import { bodyOf, type Manifest } from "../release/format/release.ts";

const command = (...words: string[]): string => words.map(shellWord).join(" ");

export function exemptCommand(ref: ObjectRef, fields: readonly string[]): string {
  return command("keelson", "exempt", groupKind(ref), qualifiedName(ref), ...fields);
}

export function allowRestartCommand(ref: ObjectRef): string {
  return command("keelson", "allow-restart", restartName(ref));
}

export function retryCommand(ref: ObjectRef): string {
  return command("keelson", "retry", qualifiedName(ref));
}

/** A JSON patch can append only to a list that exists, and must not replace one that does. */
export function overrideCommand(ref: ObjectRef, hasOverrides: boolean): string {
  const { kind, namespace = "", name } = ref;
  const override = { group: groupOf(ref), kind, namespace, name, unmanaged: true };
  const [path, value] = hasOverrides ? ["/spec/overrides/-", override] : ["/spec/overrides", [override]];
  const patch = JSON.stringify([{ op: "add", path, value }]);
  return command("kubectl", "patch", "clusterversion", "version", "--type=json", "--patch", patch);
}

/** What to add to a message in which a webhook or an admission policy refuses a request. Empty for any other. */
export function admissionAdvice(message: string, steps: readonly { manifest: Manifest }[]): string {
  const refusal = refusalIn(message);
  if (!refusal) return "";
  const owners = steps.filter(({ manifest }) => configures(manifest, refusal)).map(({ manifest }) => manifest.ref);
  const names = [...new Set(owners.map(({ kind, name }) => `${kind} ${name}`))].join(" and ");
  const purpose = refusal.type === "WebhookFailed" ? "set its failurePolicy to Ignore for now" : "get past it";
  const source = names ? `is in ${names}` : "is not part of this release";
  return `. This admission check ${source}. For the commands that ${purpose}, run "keelson explain"`;
}

function configures(manifest: Manifest, { type, name, binding = manifest.ref.name }: Refusal): boolean {
  const { ref } = manifest;
  if (type === "PolicyDenied")
    return (
      isKind(ref, policyBindingKind) &&
      ref.name === binding &&
      stringAt(bodyOf(manifest), "spec", "policyName") === name
    );
  return isKind(ref, ...webhookConfigurationKinds) && webhooksOf(bodyOf(manifest)).some((one) => one.name === name);
}
