import * as https from "node:https";
import { expect, onTestFinished } from "vitest";
import { kinds } from "../../src/api/kinds.ts";
import { refOf } from "../../src/api/object.ts";
import type { KubeClient } from "../../src/kube/client.ts";
import { createAuthority } from "../../src/sandbox/authority.ts";
import { listen } from "./fault-proxy.ts";
import { configMap } from "./releases.ts";

export type Review = { object: any; operation: "CREATE" | "UPDATE"; userInfo: { username: string } };

/** A mutating webhook on loopback, for the rest of the test. `mutate` may edit the spec of each Deployment, or the data of each Secret. */
export async function serveWebhook(
  admin: KubeClient,
  mutate: (review: Review) => void,
  of: "deployments" | "secrets" = "deployments",
): Promise<void> {
  const authority = await createAuthority("webhook-ca");
  let wasCalled = false;
  async function answer(body: Buffer[]): Promise<string> {
    const { apiVersion, kind, request } = JSON.parse(Buffer.concat(body).toString());
    wasCalled = true;
    const response = { uid: request.uid, allowed: true };
    const field = of === "secrets" ? "data" : "spec";
    if (request.object[field]) {
      mutate(request);
      const patch = btoa(JSON.stringify([{ op: "replace", path: `/${field}`, value: request.object[field] }]));
      Object.assign(response, { patch, patchType: "JSONPatch" });
    }
    return JSON.stringify({ apiVersion, kind, response });
  }
  const server = https.createServer(await authority.issue("webhook"), (request, response) => {
    response.setHeader("content-type", "application/json");
    void request.toArray().then(async (body) => response.end(await answer(body)));
  });
  const rule = { apiGroups: ["*"], apiVersions: ["v1"], operations: ["CREATE", "UPDATE"] };
  const webhook = {
    name: "mutate.example.com",
    sideEffects: "None",
    admissionReviewVersions: ["v1"],
    clientConfig: { url: `https://127.0.0.1:${await listen(server)}/`, caBundle: btoa(authority.cert) },
    rules: [{ ...rule, resources: [of, "configmaps"] }],
  };
  const created = await admin.create({ ...kinds.mutatingWebhooks, metadata: { name: "mutate" }, webhooks: [webhook] });
  const isCalled = async () => {
    wasCalled = false;
    await admin.create(configMap("default", "webhook-probe"), { dryRun: true });
    return wasCalled;
  };
  onTestFinished(async () => {
    await admin.delete(refOf(created));
    await expect.poll(isCalled).toBe(false);
    server.closeAllConnections();
    server.close();
  });
  await expect.poll(isCalled).toBe(true);
}
