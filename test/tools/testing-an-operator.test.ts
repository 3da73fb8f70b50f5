import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { codeBlocks, filesOf } from "../support/markdown.ts";
import { scratchFolder, writeFiles } from "../support/releases.ts";
import { followGuide, terminal } from "../support/terminal.ts";

const root = fileURLToPath(new URL("../..", import.meta.url));
const guide = join(root, "docs/testing-an-operator.md");
const [runTests, startSandbox, ...update] = codeBlocks(guide, "sh");

/** The page's files, in a project whose `keelson` is the built package. */
function project(): string {
  const folder = scratchFolder();
  writeFiles(folder, [["package.json", '{ "type": "module" }'], ...filesOf(guide)]);
  mkdirSync(join(folder, "node_modules"));
  symlinkSync(root, join(folder, "node_modules/keelson"));
  for (const name of ["zod", "vitest", "tsx", ".bin"])
    symlinkSync(join(root, "node_modules", name), join(folder, "node_modules", name));
  return folder;
}

test("the page's tests pass as they are written", async () => {
  const user = terminal(`export NO_COLOR=1 npm_config_update_notifier=false\n${runTests}`, project());
  expect(await user.closed, user.text).toEqual([0, null]);
  expect(user.text).toContain("Tests  4 passed (4)");
});

test("the page's update waits for the operator at the new version", async () => {
  // A reader takes a moment before asking for the status.
  const waiting = "operator is at 1.0.0, expected 1.1.0";
  const pause = `until keelson status | grep -q "${waiting}"; do sleep 0.5; done\n`;
  const screen = await followGuide(startSandbox, update.join("").replace("keelson status\n", `${pause}$&`), project());
  const inOrder = ["Cluster version is 1.0.0", "Requested 1.1.0", waiting, "Cluster version is 1.1.0"];
  expect(screen).toMatch(new RegExp(inOrder.join("[^]*")));
});
