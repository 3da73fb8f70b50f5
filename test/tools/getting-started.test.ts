import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { keelsonPath } from "../support/cli.ts";
import { codeBlocks } from "../support/markdown.ts";
import { startRegistry } from "../support/registry.ts";
import { scratchFolder } from "../support/releases.ts";

const guide = fileURLToPath(new URL("../../docs/getting-started.md", import.meta.url));

/** Runs a script in an empty folder, with the built command on the path and no kubeconfig or login of the user's. */
function terminal(script: string) {
  const home = scratchFolder();
  symlinkSync(keelsonPath, join(home, "keelson"));
  const { KUBEBUILDER_ASSETS, XDG_CACHE_HOME = join(process.env["HOME"]!, ".cache"), PATH } = process.env;
  const env = { KUBEBUILDER_ASSETS, XDG_CACHE_HOME, HOME: home, PATH: `${home}:${PATH}` };
  const shell = spawn("bash", ["-c", `exec 2>&1\n${script}`], { cwd: scratchFolder(), env, detached: true });
  const screen = { text: "", closed: once(shell, "close") };
  shell.stdout.on("data", (chunk) => (screen.text += chunk));
  let open = true;
  shell.once("close", () => (open = false));
  onTestFinished(async () => {
    if (open) process.kill(-shell.pid!, "SIGTERM");
    await screen.closed;
  });
  return screen;
}

test("the first guide works as it is written", async () => {
  for (const tool of ["kubectl", "cosign", "helm"])
    if (spawnSync(tool, ["--help"]).error) throw new Error(`${tool} is not on the PATH`);
  const registry = await startRegistry();
  onTestFinished(registry.stop);
  const [startSandbox, ...steps] = codeBlocks(guide, "sh");
  const sandbox = terminal(startSandbox);
  await expect.poll(() => sandbox.text).toMatch(/^export KUBECONFIG=.*\n/m);

  const script = steps
    .join("")
    .replace("registry=127.0.0.1:5000", `registry=${registry.host}`)
    .replaceAll(/^(.*?) +# fails.*/gm, "if $1; then echo 'This should have failed'; exit 1; fi");
  const user = terminal(`set -e\n${/^export .*/m.exec(sandbox.text)![0]}\n${script}`);
  expect(await user.closed, user.text).toEqual([0, null]);

  const inOrder = [
    "It is signed by",
    "Cluster version is 1.0.0",
    "configmap/site condition met",
    "www.two.example",
    "domain +string +two.example",
    "password: (\\S{28})\n",
    "0 errors, 0 warnings",
    "ServiceAccount shop/web",
    "is not signed by",
    "The update is blocked",
    "the release was refused",
    "Cluster version is 1.0.1",
    "url: https://www.two.example/",
    "password: \\1\n",
    "Cluster version is 1.0.0",
  ];
  expect(user.text).toMatch(new RegExp(inOrder.join("[^]*")));
});
