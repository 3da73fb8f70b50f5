import { shellWord } from "../../api/text.ts";
import { type SandboxOptions, startSandbox } from "../../sandbox/index.ts";
import { printToStderr } from "../output.ts";

export async function runSandbox(
  options: Pick<SandboxOptions, "audit" | "kubernetesVersion" | "playWorkloads" | "playOperators">,
): Promise<void> {
  let end: (crash?: Error) => void = () => {};
  const ended = new Promise<Error | undefined>((done) => (end = done));
  const sandbox = await startSandbox({ ...options, onProgress: printToStderr, onCrash: end });
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => end());

  const pods = options.playWorkloads
    ? "Workloads are played, and no container runs"
    : "It has no kubelet, so pods do not run";
  printToStderr(`Ready at ${sandbox.server}. ${pods}. Ctrl-C stops it and removes its data.`);
  if (sandbox.auditLog) printToStderr(`Audit log: ${sandbox.auditLog}`);
  console.log(`export KUBECONFIG=${shellWord(sandbox.kubeconfig)}`);

  const crash = await ended;
  await sandbox.stop();
  if (crash) throw crash;
}
