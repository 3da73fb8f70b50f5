// The commands that `keelson explain` prints for a webhook, run with kubectl. test/nodes/ has those that need pods.
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { kinds, releaseStateRef } from "../../src/api/kinds.ts";
import { refOf } from "../../src/api/object.ts";
import { commandsOf, explained, runUntil } from "../support/bypass.ts";
import { certificateChain } from "../support/certificates.ts";
import { serve } from "../support/http.ts";
import { usePlatform } from "../support/operator.ts";
import { configMap, writeRelease } from "../support/releases.ts";
import { inShell } from "../support/shell.ts";

const platform = usePlatform();
const { cluster } = platform;
beforeAll(() => void vi.stubEnv("KUBECONFIG", cluster.sandbox.kubeconfig));
afterAll(() => void vi.unstubAllEnvs());

function configuration(apiGroup: string, resource: string, clientConfig: object) {
  const rules = [
    { apiGroups: [apiGroup], apiVersions: ["*"], operations: ["CREATE", "UPDATE"], resources: [resource] },
  ];
  const webhook = { name: "guard.example.com", sideEffects: "None", admissionReviewVersions: ["v1"] };
  const webhooks = [{ ...webhook, failurePolicy: "Fail", rules, clientConfig }];
  const object = { ...kinds.mutatingWebhooks, metadata: { name: "guard" }, webhooks };
  onTestFinished(() => cluster.admin.delete(refOf(object)));
  return object;
}
const webhook = async () => (await platform.get({ ...kinds.mutatingWebhooks, name: "guard" })).webhooks[0];
const releaseOf = (version: string, object: object) =>
  writeRelease({ version, files: { "0000_10_a_00.yaml": [object] } });

test("they get past a release's webhook that also rejects Keelson's status and the exemption", async () => {
  const missing = { service: { namespace: "default", name: "missing" } };
  const touchState = ["label", "releasestate/version", "a=b", "--dry-run=server"];
  const drift = JSON.stringify({ webhooks: [{ name: "guard.example.com", sideEffects: "NoneOnDryRun" }] });
  await platform.createClusterVersion();
  platform.start(releaseOf("1.0.0", configuration("keelson.dev", "*/*", missing)));
  await expect.poll(webhook).toBeDefined();
  await vi.waitFor(() => expect(inShell("kubectl", touchState)).rejects.toThrow("guard.example.com"), 60_000);
  // A repair gives Keelson something to report.
  await inShell("kubectl", ["patch", "mutatingwebhookconfiguration/guard", `--patch=${drift}`]);
  const finding = await explained("WebhookFailed", "guard.example.com");
  expect(finding.seen).toContain("its Service default/missing does not exist");
  const [open, restore] = commandsOf(finding);
  await runUntil(open, async () => (await webhook()).failurePolicy === "Ignore");
  await platform.expectCompleted("1.0.0");

  await platform.restartFrom(releaseOf("1.0.1", configuration("example.com", "*", missing)));
  await platform.expectCompleted("1.0.1");
  await inShell("sh", ["-ec", restore]);
  await expect.poll(webhook).toMatchObject({ failurePolicy: "Fail", rules: [{ apiGroups: ["example.com"] }] });
  expect((await platform.get(releaseStateRef)).spec).toEqual({});
});

test("they skip someone else's webhook in one namespace, and restore it exactly", async () => {
  const tls = await certificateChain();
  async function review(call, reply) {
    const { apiVersion, kind, request } = JSON.parse(Buffer.concat(await call.toArray()).toString());
    const response = { uid: request.uid, allowed: request.name !== "denied" };
    reply.setHeader("content-type", "application/json").end(JSON.stringify({ apiVersion, kind, response }));
  }
  const { url } = await serve((call, reply) => void review(call, reply), tls);
  await cluster.admin.create(configuration("", "configmaps", { url, caBundle: btoa(tls.root) }));
  const before = await webhook();
  const isDeniedElsewhere = () =>
    expect(cluster.admin.create(configMap("kube-public", "denied"), { dryRun: true })).rejects.toThrow(
      "guard.example.com",
    );
  await vi.waitFor(isDeniedElsewhere, 60_000);
  await platform.createClusterVersion();
  platform.start(releaseOf("2.0.0", configMap("default", "denied")));

  const [skip, restore] = commandsOf(await explained("AdmissionDenied", "guard.example.com"));
  await inShell("sh", ["-ec", skip]);
  await platform.expectCompleted("2.0.0");
  await isDeniedElsewhere();
  await inShell("sh", ["-ec", restore]);
  expect(await webhook()).toEqual(before);
});
