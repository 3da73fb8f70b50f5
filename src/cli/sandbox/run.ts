import { shellWord } from "../../api/text.ts";
import { startSandbox } from "../../sandbox/index.ts";
import { printToStderr } from "../output.ts";

export async function runSandbox(options: { audit?: boolean; kubernetesVersion?: string }): Promise<void> {
  let end: (crash?: Error) => void = () => {};
  const ended = new Promise<Error | undefined>((done) => (end = done));
  const sandbox = await startSandbox({ ...options, onProgress: printToStderr, onCrash: end });
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => end());

  printToStderr(
    `Ready at ${sandbox.server}. It has no kubelet, so pods do not run. Ctrl-C stops it and removes its data.`,
  );
  if (sandbox.auditLog) printToStderr(`Audit log: ${sandbox.auditLog}`);
  console.log(`export KUBECONFIG=${shellWord(sandbox.kubeconfig)}`);

  const crash = await ended;
  await sandbox.stop();
  if (crash) throw crash;
}
