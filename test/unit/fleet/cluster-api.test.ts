import { expect, test } from "vitest";
import { secretCredentials } from "../../../src/fleet/cluster-api.ts";

const secret = (text: string) => ({
  apiVersion: "v1",
  kind: "Secret",
  metadata: { name: "a" },
  data: { value: btoa(text) },
});
const config = (user: object, cluster = {}) =>
  JSON.stringify({
    clusters: [{ name: "a", cluster: { server: "https://127.0.0.1:1", ...cluster } }],
    users: [{ name: "a", user }],
    contexts: [{ name: "a-admin@a", context: { cluster: "a", user: "a" } }],
  });

test("the only context needs no current-context", async () => {
  const identity = await secretCredentials(secret(config({ token: "t" }))).identify(false);
  expect(identity.headers).toEqual({ authorization: "Bearer t" });
});

test.for([
  ["exec", config({ exec: { apiVersion: "v1", command: "true" } })],
  ["auth-provider", config({ "auth-provider": { name: "oidc", config: {} } })],
  ["tokenFile", config({ token: "t", tokenFile: "token" })],
  ["client-certificate", config({ "client-certificate": "cert" })],
  ["client-key", config({ "client-key": "key" })],
  ["certificate-authority", config({}, { "certificate-authority": "ca" })],
])("a kubeconfig with %s is refused", ([field, text]) => {
  expect(() => secretCredentials(secret(text))).toThrow(`has ${field}, and may not run a plugin or read a local file`);
});

test.for(["users: *hunter2", "current-context: hunter2", "hunter2"])("the error for %j quotes nothing", (text) => {
  expect(() => secretCredentials(secret(text))).toThrow(
    new Error("its kubeconfig Secret does not hold a valid kubeconfig with a current context"),
  );
});
