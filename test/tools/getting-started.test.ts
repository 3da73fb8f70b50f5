import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { codeBlocks } from "../support/markdown.ts";
import { startRegistry } from "../support/registry.ts";
import { followGuide } from "../support/terminal.ts";

const guide = fileURLToPath(new URL("../../docs/getting-started.md", import.meta.url));

test("the first guide works as it is written", async () => {
  for (const tool of ["kubectl", "cosign", "helm"])
    if (spawnSync(tool, ["--help"]).error) throw new Error(`${tool} is not on the PATH`);
  const registry = await startRegistry();
  onTestFinished(registry.stop);
  const [startSandbox, ...steps] = codeBlocks(guide, "sh");
  const script = steps.join("").replace("registry=127.0.0.1:5000", `registry=${registry.host}`);
  const screen = await followGuide(startSandbox, script);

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
  expect(screen).toMatch(new RegExp(inOrder.join("[^]*")));
});
