import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parseYamlDocuments, toYaml } from "../../../src/yaml/parse.ts";
import { keelson, keelsonPath } from "../../support/cli.ts";
import {
  annotated,
  configMap,
  deployment,
  namespace,
  scratchFolder,
  writeFiles,
  writeRelease,
} from "../../support/releases.ts";

const preview = annotated(namespace("preview"), { "release.openshift.io/feature-set": "TechPreviewNoUpgrade" });
const billing = annotated(namespace("billing"), { "capability.openshift.io/name": "Billing" });
const release = writeRelease({
  version: "1.0.0",
  files: { "0000_10_base_1.yaml": [namespace("shop"), preview, billing] },
  images: { web: "registry.example/web:1" },
});
const info = async (...args) => JSON.parse((await keelson(["release", "info", ...args, "-o", "json"])).stdout);
const names = ({ manifests }) => manifests.map(({ name }) => name);

test("info lists what a cluster would get", async () => {
  expect(await info(release)).toMatchObject({
    version: "1.0.0",
    manifests: [{ kind: "Namespace", name: "shop", runLevel: "10", line: 1 }, { name: "billing" }],
  });
});

test("info selects by feature set and capabilities", async () => {
  const chosen = await info(release, "--feature-set=TechPreviewNoUpgrade", "--capabilities=None");
  expect(names(chosen)).toEqual(["shop", "preview"]);
});

test("info prints a table of the run levels", async () => {
  const text = await keelson(["release", "info", release]);
  expect(text.stdout).toMatch(/Version: +1.0.0\n.*LEVEL +COMPONENT +MANIFESTS\n10 +base +2\n$/s);
});

test("info refuses an unknown capability", async () => {
  const typo = await keelson(["release", "info", release, "--capabilities=billing"]);
  expect(typo).toMatchObject({ code: 1, stderr: expect.stringContaining("billing is neither a capability") });
});

const broken = writeRelease({ version: "1.0.0", files: { "a.yaml": "a: 1\n b: 2", "b.yaml": "\n- a" } });

test("info fails with every problem of a broken release", async () => {
  const shown = await keelson(["release", "info", broken]);
  expect(shown).toMatchObject({ code: 1, stdout: "", stderr: expect.stringMatching(/a.yaml:2: .*\n.*b.yaml:2: /) });
});

test("lint fails with every problem of a broken release", async () => {
  const linted = await keelson(["release", "lint", broken, "-o", "json"]);
  expect(linted.code).toBe(1);
  expect(JSON.parse(linted.stdout).findings).toMatchObject([
    { severity: "error", line: 2 },
    { severity: "error", line: 2 },
  ]);
});

test.for([["/absent"], ["--no-such-flag", "."]])("lint %j exits with 2, which no finding does", async (args) => {
  expect(await keelson(["release", "lint", ...args])).toMatchObject({ code: 2, stdout: "" });
});

test("a release built from a folder and a pipe passes lint, as a file too", async () => {
  const dir = writeFiles(scratchFolder(), [["10-base/a.yaml", toYaml(namespace("shop"))]]);
  const args = [
    "release",
    "build",
    "10-base",
    "20-web=-",
    "--version",
    "2.0.0",
    "--output-dir=out",
    "--no-pin",
    "--namespace=shop",
  ];
  execFileSync(process.execPath, [keelsonPath, ...args], { cwd: dir, input: toYaml(deployment("", "web")) });
  await keelson(["release", "push", "out", "out.tar"], { cwd: dir });
  const [shown, linted, overlapping, occupied] = await Promise.all([
    info(join(dir, "out.tar")),
    keelson(["release", "lint", join(dir, "out.tar")]),
    keelson(["release", "build", "out/release-manifests", "--version=2.0.1", "--output-dir=out", "--force"], {
      cwd: dir,
    }),
    keelson(["release", "build", "never-read", "--version=2.0.1", "--output-dir=out"], { cwd: dir }),
  ]);
  expect(occupied.stderr).toBe("error: out is not empty; name another folder, or replace a release with --force\n");
  expect(shown).toMatchObject({
    version: "2.0.0",
    images: { web: "registry.example/web:1" },
    manifests: [{ runLevel: "10" }, { runLevel: "20", namespace: "shop" }],
  });
  expect(linted).toMatchObject({ code: 0, stdout: "0 errors, 0 warnings\n" });
  expect(overlapping).toMatchObject({ code: 1, stderr: expect.stringContaining("must be apart from the source") });
});

test("render writes what bootstrapping needs, less what is overridden", async () => {
  const config = { apiVersion: "config.openshift.io/v1", metadata: { name: "a" } };
  const overrides = [{ group: "", kind: "Namespace", namespace: "", name: "mine", unmanaged: true }];
  const dir = writeRelease({
    version: "1.0.0",
    files: {
      "manifests/own.yaml": [namespace("mine"), preview, billing],
      "manifests/0000_90_cluster-version-operator_02_servicemonitor.yaml": [namespace("monitoring")],
      "policy.yaml": [{ ...config, kind: "ClusterImagePolicy" }, namespace("later")],
      "bootstrap/pod.yaml": [configMap("a", "pod", { image: "{{.ReleaseImage}}" })],
      "./version.yaml": [{ ...config, kind: "ClusterVersion", spec: { overrides } }],
      "./gate.yaml": [{ ...config, kind: "FeatureGate", spec: { featureSet: "TechPreviewNoUpgrade" } }],
    },
  });
  const args = [
    "render",
    "--output-dir=out",
    "--release-image=the-image",
    "--cluster-version-manifest-path=version.yaml",
    "--feature-gate-manifest-path=gate.yaml",
  ];
  const render = () => keelson(args, { cwd: dir, env: { PAYLOAD_OVERRIDE: dir } });
  const read = (file) => parseYamlDocuments(readFileSync(join(dir, "out", file), "utf8")).map(({ value }) => value);
  expect((await render()).code).toBe(0);
  expect(readdirSync(join(dir, "out/manifests"))).toEqual(["own.yaml", "policy.yaml"]);
  expect(read("manifests/own.yaml")).toMatchObject([preview, billing]);
  expect(read("manifests/policy.yaml")).toMatchObject([{ kind: "ClusterImagePolicy" }]);
  expect(read("bootstrap/pod.yaml")).toMatchObject([{ data: { image: "the-image" } }]);

  writeFiles(dir, [["manifests/new.yaml", "{{.Future}}"]]);
  expect(await render()).toMatchObject({ code: 1, stderr: expect.stringContaining("manifests/new.yaml:1") });
});

const image = (name) => keelson(["image", name, "--release-dir", release]);

test("image prints the pull spec of an image", async () => {
  expect((await image("web")).stdout).toBe("registry.example/web:1");
});

test("image fails for a name that the release lacks", async () => {
  expect(await image("db")).toMatchObject({ code: 1, stderr: "error: release 1.0.0 has no image named db\n" });
});

test("version prints only the version", async () => {
  expect((await keelson(["version"])).stdout).toMatch(/^\d+\.\d+\.\d+\n$/);
});
