import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { loadAll } from "js-yaml";
import { type TestContext, vi } from "vitest";
import type { KubeClient } from "../../src/kube/client.ts";
import type { Sandbox } from "../../src/sandbox/index.ts";

type Cluster = { admin: KubeClient; sandbox: Sandbox };

const fromRoot = (path: string) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

/** A kubeconfig that logs in as a service account. */
export async function kubeconfigAs({ admin, sandbox }: Cluster, namespace: string, name: string): Promise<string> {
  const body = { apiVersion: "authentication.k8s.io/v1", kind: "TokenRequest", spec: {} };
  const path = `/api/v1/namespaces/${namespace}/serviceaccounts/${name}/token`;
  const { status } = await admin.requests.json("POST", path, { body });
  const config = JSON.parse(readFileSync(sandbox.kubeconfig, "utf8"));
  config.users[0].user = { token: status.token };
  const file = `${sandbox.kubeconfig}.${namespace}.${name}`;
  writeFileSync(file, JSON.stringify(config));
  return file;
}

/** Applies an example's manifests, and returns a kubeconfig with the rights that they give and no more. */
export async function installExample(cluster: Cluster, name: string, examples = fromRoot("examples")): Promise<string> {
  const folder = `${examples}/${name}/manifests`;
  for (const file of readdirSync(folder).toSorted())
    for (const object of loadAll(readFileSync(`${folder}/${file}`, "utf8")))
      await vi.waitFor(() => cluster.admin.apply(object, { strict: true }), 30_000);
  return kubeconfigAs(cluster, `example-${name}`, "operator");
}

/** Runs a built example as a process, until the test ends. */
export function runExample(name: string, env: NodeJS.ProcessEnv, context: Pick<TestContext, "onTestFinished">) {
  return runNode([fromRoot(`dist/examples/${name}.js`)], env, context);
}

export function runNode(args: string[], env: NodeJS.ProcessEnv, context: Pick<TestContext, "onTestFinished">) {
  const child = spawn(process.execPath, args, {
    cwd: fromRoot(""),
    env: { RELEASE_VERSION: "1.0.0", HEALTH_ADDRESS: "off", ...env },
  });
  let output = "";
  child.stderr.on("data", (chunk) => (output += chunk));
  const exited = once(child, "close").then(([code]) => code);
  context.onTestFinished(async () => {
    child.kill("SIGKILL");
    await exited;
  });
  return { child, exited, output: () => output };
}
