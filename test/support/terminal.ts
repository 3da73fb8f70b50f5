import { spawn } from "node:child_process";
import { once } from "node:events";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFailed, onTestFinished } from "vitest";
import { keelsonPath } from "./cli.ts";
import { scratchFolder } from "./releases.ts";

/** Runs a script with the built command on the path and no kubeconfig or login of the user's. */
export function terminal(script: string, cwd = scratchFolder()) {
  const home = scratchFolder();
  symlinkSync(keelsonPath, join(home, "keelson"));
  const { KUBEBUILDER_ASSETS, XDG_CACHE_HOME = join(process.env["HOME"]!, ".cache"), PATH } = process.env;
  const env = { KUBEBUILDER_ASSETS, XDG_CACHE_HOME, HOME: home, PATH: `${home}:${PATH}` };
  const shell = spawn("bash", ["-c", `exec 2>&1\n${script}`], { cwd, env, detached: true });
  const screen = { text: "", closed: once(shell, "close") };
  shell.stdout.on("data", (chunk) => (screen.text += chunk));
  let open = true;
  shell.once("close", () => (open = false));
  // A timeout would otherwise not show where the script stopped.
  onTestFailed(() => console.error(screen.text));
  onTestFinished(async () => {
    if (open) process.kill(-shell.pid!, "SIGTERM");
    await screen.closed;
  });
  return screen;
}

/** Follows a guide that starts a sandbox in one terminal, and goes on in another. Returns what that one shows. */
export async function followGuide(startSandbox: string, steps: string, cwd?: string): Promise<string> {
  const sandbox = terminal(startSandbox);
  await expect.poll(() => sandbox.text).toMatch(/^export KUBECONFIG=.*\n/m);
  const script = steps.replaceAll(/^(.*?) +# fails.*/gm, "if $1; then echo 'This should have failed'; exit 1; fi");
  const user = terminal(`set -e\n${/^export .*/m.exec(sandbox.text)![0]}\n${script}`, cwd);
  expect(await user.closed, user.text).toEqual([0, null]);
  return user.text;
}
