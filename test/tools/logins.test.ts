// Each kubeconfig must work for kubectl and for Keelson alike.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import * as net from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { promisify } from "node:util";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { createAuthority } from "../../src/sandbox/authority.ts";
import { certificateChain } from "../support/certificates.ts";
import { keelson, keelsonPath } from "../support/cli.ts";
import { useCluster } from "../support/cluster.ts";
import { useOidcProvider } from "../support/oidc.ts";
import { configMap, scratchFolder, writeFiles, writeRelease } from "../support/releases.ts";
import { kubeconfigOf, scratchFolder as testFolder } from "../unit/kube/fixtures.ts";
import { serve } from "../support/http.ts";

const run = promisify(execFile);
const provider = await useOidcProvider();
const chain = await certificateChain("api.test");
const dir = writeFiles(scratchFolder(), Object.entries({ cert: chain.cert, key: chain.key, root: chain.root }));
const sni = `--tls-sni-cert-key=${join(dir, "cert")},${join(dir, "key")}:api.test`;
const cluster = useCluster({ apiServerArgs: [...provider.apiServerArgs, sni] });
const release = writeRelease({ version: "1.0.0", files: { "0000_10_a_a.yaml": [configMap("default", "new")] } });

beforeAll(async () => {
  const apiGroup = "rbac.authorization.k8s.io";
  const [roleRef, subjects] = [
    { apiGroup, kind: "ClusterRole", name: "cluster-admin" },
    [{ kind: "User", name: "ada" }],
  ];
  const binding = { apiVersion: `${apiGroup}/v1`, kind: "ClusterRoleBinding", metadata: { name: "ada" } };
  await cluster.admin.create({ ...binding, roleRef, subjects });
});

function kubeconfig(settings: object, user: object = { token: cluster.sandbox.token }) {
  const { server, ca } = cluster.sandbox;
  return testFolder().write(
    "config",
    kubeconfigOf({ server, "certificate-authority-data": btoa(ca), ...settings }, user),
  );
}

async function expectKubectlWorks(KUBECONFIG: string, env = {}) {
  const options = { env: { ...process.env, HOME: scratchFolder(), KUBECONFIG, ...env } };
  expect((await run("kubectl", ["get", "namespace", "default", "-o", "name"], options)).stdout).toBe(
    "namespace/default\n",
  );
}

async function expectKeelsonWorks(KUBECONFIG: string, env = {}) {
  const result = await keelson(["diff", release], { env: { KUBECONFIG, ...env } });
  expect(result).toEqual({ code: 0, stderr: "", stdout: expect.stringContaining("ConfigMap") });
}

test("a CA that is an intermediate", async () => {
  const file = kubeconfig({ "tls-server-name": "api.test", "certificate-authority-data": btoa(chain.intermediate) });
  await expectKubectlWorks(file);
  await expectKeelsonWorks(file);
});

test("a CA in SSL_CERT_FILE", async () => {
  const file = kubeconfig({ "tls-server-name": "api.test", "certificate-authority-data": undefined });
  const env = { SSL_CERT_FILE: join(dir, "root") };
  await expectKubectlWorks(file, env);
  await expectKeelsonWorks(file, env);
});

test("an OIDC session that the two renew in turn", async () => {
  const file = kubeconfig({}, { "auth-provider": { name: "oidc", config: await provider.logIn("ada") } });
  // The server fetches the provider's keys in the background.
  await expect.poll(() => expectKubectlWorks(file)).toBeUndefined();
  const before = provider.refreshes();
  for (const works of [expectKeelsonWorks, expectKubectlWorks, expectKeelsonWorks, expectKubectlWorks]) {
    writeFileSync(file, readFileSync(file, "utf8").replace(/^ *id-token:.*\n/m, ""));
    await works(file);
  }
  expect(provider.refreshes()).toBe(before + 4);
});

test("a credential plugin that asks a question on the terminal", async () => {
  const script = `#!/bin/sh
    case $KUBERNETES_EXEC_INFO in *'"interactive":true'*) ;; *) exit 1;; esac
    test -t 0 && test -t 2 && printf 'Token? ' >&2 && read -r token &&
      printf '{"apiVersion":"%s","kind":"ExecCredential","status":{"token":"%s"}}' "$1" "$token"`;
  const apiVersion = "client.authentication.k8s.io/v1";
  const exec = {
    apiVersion,
    command: testFolder().write("ask", script),
    args: [apiVersion],
    interactiveMode: "Always",
  };
  const env = { ...process.env, HOME: scratchFolder(), KUBECONFIG: kubeconfig({}, { exec }) };
  for (const [command, expected] of [
    ["kubectl get --raw /api", "APIVersions"],
    [`${keelsonPath} diff ${release}`, "ConfigMap"],
  ]) {
    const terminal = spawn("script", ["--quiet", "--command", command, "/dev/null"], { env });
    onTestFinished(() => void terminal.kill());
    let screen = "";
    terminal.stdout.on("data", (text) => (screen += text));
    await expect.poll(() => screen).toBe("Token? ");
    terminal.stdin.write(`${cluster.sandbox.token}\n`);
    await expect.poll(() => screen).toContain(expected);
  }
});

async function onIpv6(port: number): Promise<string> {
  const relay = net.createServer((socket) => pipeline(socket, net.connect(port, "127.0.0.1"), socket, () => {}));
  await once(relay.listen(0, "::1"), "listening");
  onTestFinished(() => void relay.close());
  return `[::1]:${relay.address().port}`;
}

test("an IPv6 address, even with a build of Node.js that does not match one", async () => {
  const node = process.env["NODE_WITH_IPV6_BUG"];
  if (!node) throw new Error("set NODE_WITH_IPV6_BUG to the path of Node.js 22.23.0, 24.17.0 or 26.5.0");
  const bug = 'tls.checkServerIdentity("::1", { subject: {}, subjectaltname: "IP Address:::1" })?.code';
  expect((await run(node, ["--print", bug])).stdout).toBe("ERR_TLS_CERT_ALTNAME_INVALID\n");
  const output = (...args: string[]) => run(node, [keelsonPath, ...args]).catch((failure) => failure);

  const server = `https://${await onIpv6(Number(new URL(cluster.sandbox.server).port))}`;
  await expectKubectlWorks(kubeconfig({ server }));
  expect(await output("diff", release, "--kubeconfig", kubeconfig({ server }))).toEqual({
    stdout: expect.stringContaining("ConfigMap"),
    stderr: "",
  });

  const authority = await createAuthority("registry-ca");
  const ask = async (identity, ca) => {
    const { port } = await serve((_, response) => response.writeHead(404).end(), identity);
    const image = `${await onIpv6(port)}/release:1`;
    return (await output("release", "info", image, "--registry-ca", testFolder().write("ca", ca))).stderr;
  };
  expect(await ask(await authority.issue("registry"), authority.cert)).toMatch(/not found|404/);
  expect(await ask(chain, chain.root)).toContain("does not match");
});
