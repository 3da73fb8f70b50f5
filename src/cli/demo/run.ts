import { tmpdir } from "node:os";
import { join } from "node:path";
import { shellWord } from "../../api/text.ts";
import { connect, type KubeClient } from "../../kube/client.ts";
import { aborted, shutdownSignal } from "../../kube/signals.ts";
import { type Sandbox, startSandbox } from "../../sandbox/index.ts";
import { type ChildProgram, createWorkspace, type Workspace } from "../../sandbox/workspace.ts";
import { startDashboard } from "../dashboard/start.ts";
import { paint, say } from "../output.ts";
import { prepareSandbox } from "../sandbox/prepare.ts";
import { followProgress } from "../status/follow.ts";
import { buildExample, distFolder, exampleFile, exampleOperators } from "./example.ts";
import { runDeploymentsLocally, type RunNode } from "./local-pods.ts";
import { showRepair } from "./repair.ts";
import { changeDomain, showSite } from "./values.ts";

type Demo = { sandbox: Sandbox; workspace: Workspace; client: KubeClient; stop: AbortController };

const interrupted = new Error("interrupted");

const heading = (text: string): void => console.log(`\n${paint("bold", text)}`);
const secondsSince = (began: number): string => `${((performance.now() - began) / 1000).toFixed(1)} s`;

export async function runDemo({ keep }: { keep?: boolean }): Promise<void> {
  const stop = new AbortController();
  heading("Starting a local Kubernetes API server");
  const sandbox = await startSandbox({
    playWorkloads: true,
    playOperators: false,
    onProgress: say,
    onCrash: (error) => stop.abort(error),
  });
  const workspace = createWorkspace(join(tmpdir(), "keelson-demo-"));
  const client = await connect({ kubeconfig: sandbox.kubeconfig }, "demo");
  void aborted(shutdownSignal()).then(() => stop.abort(interrupted));
  try {
    await runSteps({ sandbox, workspace, client, stop });
    if (keep) await keepRunning(sandbox, client, stop.signal);
    else console.log("\nDone. Run it with --keep to look around afterwards.");
  } finally {
    stop.abort();
    client.close();
    await workspace.close();
    await sandbox.stop();
  }
}

async function runSteps({ sandbox, workspace, client, stop }: Demo): Promise<void> {
  const { signal } = stop;
  const run: RunNode = (args, env) => {
    const child = workspace.run(process.execPath, args, { KUBECONFIG: sandbox.kubeconfigFor("operator"), ...env });
    void child.ended.then(({ ok, how }) => ok || stop.abort(new Error(`${args[0]} ${how}:\n${child.tail()}`)));
    return child;
  };
  const startKeelson = async (version: string): Promise<ChildProgram> => {
    const args = [join(distFolder, "keelson.js"), "start", `--release-image=localhost/example:${version}`, "--listen="];
    return run(args, { PAYLOAD_OVERRIDE: await buildExample(workspace.dir, version) });
  };
  const follow = async (version: string, what: string): Promise<void> => {
    const began = performance.now();
    await followProgress(client, { version, signal });
    signal.throwIfAborted();
    console.log(paint("green", `${what} in ${secondsSince(began)}.`));
  };

  heading("Installing release 1.0.0");
  say(`It is built from ${exampleFile}, and holds three operators: ${exampleOperators.join(", ")}.`);
  console.log("The sandbox has no kubelet, so they run as local processes, and a database's pod is only played.");
  console.log("This cluster sets the release's parameter domain to one.example.");
  await prepareSandbox(client, { values: { domain: "one.example" } }, signal);
  runDeploymentsLocally(client, run, signal);
  const first = await startKeelson("1.0.0");
  await follow("1.0.0", "Installed");
  await showSite(client);

  heading("Updating to 1.1.0");
  console.log("Keelson restarts from the new release, as its pod would. Each run level waits for the one before.");
  await first.kill("SIGTERM");
  await startKeelson("1.1.0");
  await follow("1.1.0", "Updated");

  heading("Changing a value");
  await changeDomain(client, "two.example", signal);
  await showSite(client);

  heading("Breaking something");
  await showRepair(client, signal);
}

async function keepRunning({ kubeconfig }: Sandbox, client: KubeClient, signal: AbortSignal): Promise<void> {
  const dashboard = await startDashboard(client);
  heading("Still running. Ctrl-C stops everything and removes its data.");
  console.log(`Dashboard: ${dashboard.url}`);
  console.log(`export KUBECONFIG=${shellWord(kubeconfig)}`);
  await aborted(signal);
  await dashboard.close();
  const reason: unknown = signal.reason;
  if (reason instanceof Error && reason !== interrupted) throw reason;
}
