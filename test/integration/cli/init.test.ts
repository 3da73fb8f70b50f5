import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { keelson } from "../../support/cli.ts";
import { scratchFolder, writeFiles } from "../../support/releases.ts";

const build = (source: string) => ["release", "build", source, "--version=1.0.0", "--output-dir=release"];

test("what init writes builds with no other program, and is never overwritten", async () => {
  const options = { cwd: scratchFolder(), env: { PATH: "" } };
  const read = (name: string) => readFileSync(join(options.cwd, name), "utf8");
  expect(await keelson(["init"], options)).toMatchObject({ code: 0 });
  expect(await keelson(build("keelson.yaml"), options)).toMatchObject({ code: 0, stderr: "" });
  expect(Object.keys(JSON.parse(read("release/release-manifests/release-values.json")).parameters)).toEqual(["domain"]);
  expect(JSON.parse(read(/\$schema=(.*)/.exec(read("keelson.yaml"))![1])).title).toBe("Keelson platform");
  expect(await keelson(["init"], options)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("already exists"),
  });
  expect((await keelson(build("."), options)).stderr).toContain("keelson.yaml is a platform file: name it");
});

test("a missing helm or kustomize is named, with where to get it", async () => {
  const components = "[{ name: a, runLevel: 1, chart: a }, { name: b, runLevel: 1, kustomize: a }]";
  const cwd = writeFiles(scratchFolder(), [
    ["keelson.yaml", `apiVersion: keelson.dev/v1\nkind: Platform\ncomponents: ${components}\n`],
    ["a/Chart.yaml", "name: a\n"],
  ]);
  const { stderr } = await keelson(build("keelson.yaml"), { cwd, env: { PATH: "" } });
  expect(stderr).toMatch(/component a: chart: helm is not on the PATH. To get it, see https:/);
  expect(stderr).toMatch(/component b: kustomize: kustomize is not on the PATH. To get it, see https:/);
});
