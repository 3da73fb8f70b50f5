// One finding for each webhook server that fails, and each webhook or policy that denies, with the commands that get past it.
import { failsClosed, policyBindingKind, type Webhook } from "../../api/admission.ts";
import { groupBy } from "../../api/group-by.ts";
import { stringAt, valueAt } from "../../api/json.ts";
import { type KubeObject, objectKey, refOf } from "../../api/object.ts";
import { type Bypass, ignoreFailures, onlyWarn, retryPodsCommands, skipWebhook } from "../bypass.ts";
import type { Finding } from "../diagnosis.ts";
import { type Blockage, blockagesOf } from "../evidence/blockages.ts";
import { failingWebhooks, isComplete, serverOf, serviceStateOf, webhooksIn } from "../evidence/webhooks.ts";
import { inspectWorkloads } from "../evidence/workloads.ts";
import { isAlarm, worstOf } from "../severity.ts";
import { objectsOf, type Snapshot } from "../snapshot.ts";
import type { ClusterFacts } from "../state.ts";
import { listed } from "../text.ts";

type Group = [Blockage, ...Blockage[]];
type Description = Pick<Finding, "cause" | "title" | "objects" | "seen" | "under" | "next">;

export function admissionFindings(cluster: ClusterFacts, found: Finding[]): Finding[] {
  return groupBy(blockagesOf(cluster, found), (blockage) => causeKey(cluster.snapshot, blockage)).map((group) => {
    const findings = [...new Set(group.map(({ finding }) => finding))];
    const severity = worstOf(findings.map((each) => each.severity));
    const describe = group[0].refusal.type === "WebhookFailed" ? describeFailing : describeDenial;
    return {
      severity: isAlarm(severity) ? severity : "Note",
      ...describe(cluster.snapshot, group),
      behind: findings.map(({ title }) => title),
    };
  });
}

function causeKey(snapshot: Snapshot, { refusal: { type, name } }: Blockage): string {
  const servers = type === "WebhookFailed" ? failingWebhooks(snapshot, name).map(serverOf) : [];
  return `${type} ${[...new Set(servers)].join() || name}`;
}

function describeFailing(snapshot: Snapshot, group: Group): Description {
  const reported = [...new Set(group.map(({ refusal }) => refusal.name))];
  const named = reported.flatMap((name) => failingWebhooks(snapshot, name));
  // An error names only the first webhook that failed. The others on its server would each reject the request in turn.
  const servers = new Set(named.map(serverOf));
  const closed = webhooksIn(snapshot).filter((webhook) => failsClosed(webhook) && servers.has(serverOf(webhook)));
  const webhooks = closed.length > 0 ? closed : named;
  const states = webhooks.flatMap((webhook) => serviceStateOf(snapshot, webhook) ?? []);
  const workloads = [...new Set(states.flatMap((state) => state.workloads))];
  const backend = inspectWorkloads(snapshot, workloads);
  const configurations = configurationsOf(webhooks);
  const names = closed.length > 0 ? [...new Set(closed.map(({ name }) => name))] : reported;
  const isOne = names.length === 1;
  const subject = `${isOne ? "Webhook" : "Webhooks"} ${listed(names, 3)}${namesOf(configurations)}`;
  const reasons = [...new Set(states.map(({ text }) => text)), ...callErrors(group).slice(0, 1)];
  const shared = {
    cause: "WebhookFailed",
    objects: configurations.map((one) => objectKey(refOf(one))),
    seen: reasons.join("\n") || "the API server cannot call it",
    under: backend.under,
  } as const;
  const retry = retryCommands(group);
  if (closed.length === 0 && (webhooks.length > 0 || isComplete(snapshot))) {
    const next =
      retry.length > 0
        ? section("Have the controllers try their pods again:", retry)
        : ["Keelson tries again by itself"];
    const outcome = isOne ? "was failing, and no longer rejects" : "were failing, and no longer reject";
    return { ...shared, title: `${subject} ${outcome} requests`, next };
  }
  const retryOwn = workloads.flatMap(({ metadata }) => retryPodsCommands(metadata.namespace ?? ""));
  const offer = "If it blocks its own fix, let requests pass unchecked while it is down:";
  const next = [
    ...(backend.under.some(({ symptom }) => symptom) ? backend.next : []),
    ...(states.some(({ isDown }) => isDown)
      ? []
      : section("If it has recovered, have the controllers try their pods again:", retry)),
    ...steps(offer, closed.length > 0 ? [ignoreFailures(closed)] : [], [...new Set([...retry, ...retryOwn])]),
  ];
  return { ...shared, title: `${subject} ${isOne ? "is" : "are"} failing`, next };
}

function describeDenial(snapshot: Snapshot, group: Group): Description {
  const [{ refusal, message = "" }] = group;
  const isPolicy = refusal.type === "PolicyDenied";
  const namespaces = group.flatMap((blockage) => blockage.namespaces);
  const skipped = namespaces.includes(undefined) ? [] : [...new Set(namespaces.flatMap((name) => name ?? []))];
  const webhooks = isPolicy ? [] : webhooksIn(snapshot).filter(({ name }) => name === refusal.name);
  const bindings = isPolicy ? denyingBindings(snapshot, group) : [];
  const objects = [...configurationsOf(webhooks), ...bindings];
  const bypasses = [...webhooks.map((webhook) => skipWebhook(webhook, skipped)), ...bindings.map(onlyWarn)];
  const way = isPolicy
    ? "have it only warn"
    : `skip it ${skipped.length > 0 ? `in ${skipped.join(", ")}` : "everywhere"}`;
  return {
    cause: "AdmissionDenied",
    title: `${isPolicy ? "ValidatingAdmissionPolicy" : "Webhook"} ${refusal.name}${namesOf(objects)} denies requests`,
    objects: objects.map((one) => objectKey(refOf(one))),
    seen: message,
    under: [],
    next: [
      "If it is right to deny them, correct the manifests in a new release",
      ...steps(`If it is wrong, and blocks its own fix, ${way}:`, bypasses, retryCommands(group)),
    ],
  };
}

function denyingBindings(snapshot: Snapshot, group: Group): KubeObject[] {
  const named = group.flatMap(({ refusal }) => refusal.binding ?? []);
  return objectsOf(snapshot, policyBindingKind).filter((binding) => {
    const actions = valueAt(binding, "spec", "validationActions");
    const denies = Array.isArray(actions) && actions.includes("Deny");
    const isNamed = named.length === 0 || named.includes(binding.metadata.name);
    return denies && isNamed && stringAt(binding, "spec", "policyName") === group[0].refusal.name;
  });
}

const configurationsOf = (webhooks: Webhook[]): KubeObject[] => [
  ...new Set(webhooks.map(({ configuration }) => configuration)),
];

const namesOf = (objects: KubeObject[]): string =>
  objects.length > 0 ? ` (${objects.map(({ kind, metadata }) => `${kind} ${metadata.name}`).join(", ")})` : "";

/** Why the API server's calls failed. The error for a Secret does not say. */
const callErrors = (group: Group): string[] =>
  group.flatMap(({ message = "" }) => /failed calling webhook "[^"]*": (.*)/.exec(message)?.[1] ?? []);

function retryCommands(group: Group): string[] {
  const namespaces = group.flatMap((blockage) => (blockage.refusesPods ? blockage.namespaces : []));
  return [...new Set(namespaces)].flatMap((namespace) => (namespace ? retryPodsCommands(namespace) : []));
}

const section = (heading: string, commands: string[]): string[] =>
  commands.length > 0 ? [heading, ...commands.map((command) => `  ${command}`)] : [];

function steps(offer: string, bypasses: Bypass[], retry: string[]): string[] {
  if (bypasses.length === 0) return ['To get past it, see "A webhook that blocks its own fix" in docs/operating.md'];
  return [
    ...section(offer, [...bypasses.flatMap(({ start }) => start), ...retry]),
    ...section(
      "Once the release that mends it is applied, restore it:",
      bypasses.flatMap(({ end }) => end),
    ),
  ];
}
