import { spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import type { TestContext } from "vitest";
import type { Sandbox } from "../../src/sandbox/index.ts";

const fromRoot = (path: string) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

/** Applies an example's manifests, and returns a kubeconfig with the rights that they give and no more. */
export async function installExample(
  { sandbox }: { sandbox: Sandbox },
  name: string,
  examples = fromRoot("examples"),
): Promise<string> {
  await sandbox.applyManifests([`${examples}/${name}/manifests`]);
  return sandbox.kubeconfigForServiceAccount(`example-${name}`, "operator");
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
