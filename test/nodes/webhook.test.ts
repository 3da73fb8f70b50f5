// Fail-closed webhooks on all pods and Secrets, served by one pod that the release installs. These tests run in order.
import { expect, test } from "vitest";
import { kinds, releaseStateRef } from "../../src/api/kinds.ts";
import { refOf } from "../../src/api/object.ts";
import { startCommand } from "../integration/cli/running.ts";
import { commandsOf, explained, runUntil } from "../support/bypass.ts";
import { certificateChain } from "../support/certificates.ts";
import { keelson } from "../support/cli.ts";
import { pushKeelsonImage } from "../support/image.ts";
import { codeBlocks } from "../support/markdown.ts";
import { useNodes } from "../support/nodes.ts";
import { keelsonComponent, publish, run, trustFlags } from "../support/publishing.ts";
import { deployment, namespace } from "../support/releases.ts";
import { inShell } from "../support/shell.ts";

const cluster = useNodes();
const { root, cert, key } = await certificateChain("guard.guard.svc");
const slowly = { timeout: 120_000, interval: 500 };
let nextImage = "";
const metadata = { namespace: "guard", name: "guard" };
const program = `process.on("SIGTERM", () => process.exit());
  require("https").createServer({ cert: process.env.cert, key: process.env.key }, async (call, reply) => {
    const { apiVersion, kind, request } = JSON.parse(Buffer.concat(await call.toArray()));
    const response = { uid: request.uid, allowed: call.url.startsWith("/mutate") || request.name !== "forbidden" };
    reply.setHeader("content-type", "application/json").end(JSON.stringify({ apiVersion, kind, response }));
  }).listen(process.env.port);`;
const webhook = (name: string, path: string, ...resources: string[]) => ({
  name,
  sideEffects: "None",
  admissionReviewVersions: ["v1"],
  timeoutSeconds: 5,
  clientConfig: { service: { ...metadata, path }, caBundle: btoa(root) },
  rules: [{ apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources }],
});
const configuration = {
  ...kinds.validatingWebhooks,
  metadata: { name: "guard" },
  webhooks: [webhook("guard.example.com", "/validate", "pods", "secrets")],
};
const mutating = {
  ...kinds.mutatingWebhooks,
  metadata: { name: "guard" },
  webhooks: [webhook("mpod.example.com", "/mutate", "pods"), webhook("msecret.example.com", "/mutate", "secrets")],
};

/** With another `port`, the pod is ready, and nothing listens where the Service sends requests. */
async function release(version: string, keelsonImage: string, { port = 8443, more = {} } = {}) {
  const server = deployment("guard", "guard", {
    image: `${cluster.registry}/node:1`,
    command: ["node", "-e", program],
    env: [{ name: "port", value: String(port) }],
    envFrom: [{ secretRef: { name: "guard" } }],
    readinessProbe: { tcpSocket: { port }, periodSeconds: 1 },
  });
  const service = {
    ...kinds.service,
    metadata,
    spec: { selector: { app: "guard" }, ports: [{ port: 443, targetPort: 8443 }] },
  };
  return publish(cluster.registry, version, {
    "00-keelson": await keelsonComponent(keelsonImage),
    "10-guard": [namespace("guard"), { ...kinds.secret, metadata, stringData: { cert, key } }, service, server],
    "20-rules": [configuration, mutating],
    ...more,
  });
}

const tryCreating = (object: any) =>
  cluster.admin.create(object, { dryRun: true }).then(
    () => "allowed",
    (error) => error.message,
  );
const createSecret = (name: string) => tryCreating({ ...kinds.secret, metadata: { namespace: "default", name } });
const expectEnforced = () =>
  expect.poll(() => createSecret("forbidden")).toContain('admission webhook "guard.example.com"');
const webhooks = async (object = configuration) => (await cluster.admin.get(refOf(object)))!["webhooks"];
const lines = (script: string) => script.trim().split("\n");

async function expectNothingLeft() {
  await expect.poll(async () => (await keelson(["explain"])).stdout, slowly).toContain("all is well");
  expect((await cluster.admin.get(releaseStateRef))!["spec"]).toEqual({});
}

test("a release installs mutating and validating webhooks behind one Service", async () => {
  await run("install", await release("1.0.0", cluster.image), ...trustFlags, "--timeout=4m");
  await expectEnforced();
  expect(await createSecret("other")).toBe("allowed");
});

test("the manual's commands get a release past the broken webhooks that it mends, and leave nothing behind", async () => {
  nextImage = await pushKeelsonImage(cluster.registry, "# next");
  const [breaking, mending] = await Promise.all([
    release("1.0.1", cluster.image, { port: 8444 }),
    release("1.0.2", nextImage),
  ]);
  const allWebhooks = () => Promise.all([webhooks(), webhooks(mutating)]);
  const before = await allWebhooks();
  await run("update", `--to-image=${breaking}`, "--timeout=4m");
  await expect.poll(() => createSecret("other")).toContain("failed calling webhook");

  const update = startCommand("update", `--to-image=${mending}`, "--timeout=4m");
  await update.expectWaiting(
    'keelson cannot create pods: Internal error occurred: failed calling webhook "mpod.example.com"',
  );
  await update.expectWaiting("is in MutatingWebhookConfiguration guard");
  const finding = await explained("WebhookFailed", "mpod.example.com");
  expect(finding).toMatchObject({
    title: expect.stringContaining("Webhooks mpod.example.com, msecret.example.com, guard.example.com ("),
    seen: expect.stringContaining("its Service guard/guard has 1 ready endpoint"),
  });
  const [open, restore] = codeBlocks("docs/operating.md", "sh").filter((block) => block.includes("guard.example.com"));
  const offered = finding.next.filter((line) => line.startsWith("  ")).map((line) => line.trim());
  expect(offered).toEqual(expect.arrayContaining([...lines(open), ...lines(restore)]));

  // With only the mutating webhooks open, the Deployment's condition still names the first of them.
  const openMutating = offered.filter((line) => /mutating/i.test(line) && !line.endsWith("--remove"));
  const retry = lines(open).filter((line) => line.includes("keelson-retry"));
  const findings = async () => JSON.parse((await keelson(["explain", "--output=json"])).stdout).findings;
  const ofCause = (all: any[], wanted: string) => all.filter(({ cause }) => cause === wanted);
  let halfway: any[] = [];
  await runUntil([...openMutating, ...retry].join("\n"), async () => {
    halfway = await findings();
    return ofCause(halfway, "Workload").some(({ seen }) => seen.includes('webhook "guard.example.com"'));
  });
  expect(ofCause(halfway, "WebhookFailed")).toMatchObject([
    { title: "Webhook guard.example.com (ValidatingWebhookConfiguration guard) is failing" },
  ]);

  await runUntil(open, async () => (await webhooks())[0].failurePolicy === "Ignore");
  expect(await update.ended).toEqual({ code: 0, output: expect.stringContaining("Cluster version is 1.0.2") });
  await expect
    .poll(() => keelson(["explain"]), slowly)
    .toMatchObject({ code: 0, stdout: expect.stringContaining("but an admission check may be bypassed") });
  const removals = ofCause(await findings(), "AdmissionExempt").map(({ next }) => next.at(-1).trim());
  expect(removals).toEqual(offered.filter((line) => line.endsWith("--remove")));
  await inShell("sh", ["-ec", removals.join("\n")]);
  await expect.poll(allWebhooks).toEqual(before);
  await expectEnforced();
  await expectNothingLeft();
  const stored = async () => ((await cluster.admin.get(releaseStateRef)) as any).status.stored;
  await expect.poll(stored).toContainEqual(expect.objectContaining({ version: "1.0.2" }));
  const replicaSets = await cluster.admin.list({ apiVersion: "apps/v1", kind: "ReplicaSet" });
  expect(JSON.stringify(replicaSets)).not.toContain("keelson-retry");
});

test("explain's commands get past a webhook that denies a write, and a policy that denies a DaemonSet's pods", async () => {
  const rule = { apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["pods"] };
  const admission = (kind: string, spec: object) => ({
    ...kinds.validatingWebhooks,
    kind,
    metadata: { name: "no-agents" },
    spec,
  });
  const policy = admission("ValidatingAdmissionPolicy", {
    matchConstraints: { resourceRules: [rule] },
    validations: [{ expression: "!object.metadata.name.startsWith('agent')" }],
  });
  const binding = admission("ValidatingAdmissionPolicyBinding", {
    policyName: "no-agents",
    validationActions: ["Deny"],
  });
  const secret = { ...kinds.secret, metadata: { namespace: "guard", name: "forbidden" } };
  const agent: any = deployment("guard", "agent", { image: `${cluster.registry}/node:1`, command: ["sleep", "600"] });
  agent.spec.template.spec.terminationGracePeriodSeconds = 0;
  const more = {
    "30-policy": [policy, binding],
    "40-secret": [secret],
    "50-agent": [{ ...agent, ...kinds.daemonSet }],
  };
  const actions = async () => ((await cluster.admin.get(refOf(binding))) as any).spec.validationActions;
  const before = await webhooks();
  const update = startCommand("update", `--to-image=${await release("1.0.3", nextImage, { more })}`, "--timeout=4m");

  const [skip, unskip] = commandsOf(await explained("AdmissionDenied", "guard.example.com"));
  // An API server takes a moment to enforce a new policy.
  const pod = { ...kinds.pod, metadata: { namespace: "default", name: "agent" }, spec: agent.spec.template.spec };
  await expect.poll(() => tryCreating(pod)).toContain("no-agents");
  await runUntil(skip, async () => "matchConditions" in (await webhooks())[0]);
  await expectEnforced();
  const [warn, deny] = commandsOf(await explained("AdmissionDenied", "no-agents"));
  await runUntil(warn, async () => !(await actions()).includes("Deny"));
  expect(await update.ended).toMatchObject({ code: 0 });

  await inShell("sh", ["-ec", `${unskip}\n${deny}`]);
  await expect.poll(() => Promise.all([webhooks(), actions()])).toEqual([before, ["Deny"]]);
  await expectNothingLeft();
});
