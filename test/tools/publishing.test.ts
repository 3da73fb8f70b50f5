import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { load } from "js-yaml";
import { afterAll, expect, test } from "vitest";
import { openRelease } from "../../src/release/open.ts";
import { parseRelease } from "../../src/release/format/parse.ts";
import { parseTrustedKey } from "../../src/release/signatures/trust.ts";
import { verifyRelease } from "../../src/release/signatures/verify.ts";
import { asText } from "../support/layers.ts";
import { keelson } from "../support/cli.ts";
import { startRegistry } from "../support/registry.ts";
import { configMap, namespace, releaseFiles, scratchFolder, writeRelease } from "../support/releases.ts";
import { outsideTools } from "./outside.ts";

const registry = await startRegistry({ secure: true });
afterAll(registry.stop);
const { host, caFile, authFile } = registry;
const access = { ca: registry.ca, authFile };
const { env, run, craneImage } = outsideTools(registry);

async function release(args: string[], more = {}) {
  const result = await keelson(["release", ...args, "--registry-ca", caFile], { env: { ...env, ...more } });
  if (result.code !== 0) throw new Error(result.stderr);
  return result.stdout.trim();
}

const spec = (version: string) => ({ version, files: { "0000_10_a_namespace.yaml": [namespace("a")] } });
const push = (version: string, ...more: string[]) =>
  release(["push", writeRelease(spec(version)), `${host}/release`, ...more]);

async function cosignKeys() {
  const prefix = join(scratchFolder(), "cosign");
  await run("cosign", "generate-key-pair", "--output-key-prefix", prefix);
  const trusted = [{ keys: [await parseTrustedKey(readFileSync(`${prefix}.pub`, "utf8"))] }];
  return { key: `${prefix}.key`, pub: `${prefix}.pub`, trusted };
}
const cosignVerify = (pub: string, ...more: string[]) =>
  run("cosign", "verify", "--key", pub, "--insecure-ignore-tlog", ...more);

test("the registry's CA and login are both needed", async () => {
  const image = await push("1.0.0");
  await expect(openRelease(image, { authFile })).rejects.toThrow(/certificate is not trusted/);
  await expect(openRelease(image, { ca: registry.ca })).rejects.toThrow(/needs a login/);
  expect(asText((await openRelease(image, access)).files)).toEqual(asText(releaseFiles(spec("1.0.0"))));
});

test("crane finds our images valid, with a base and without", async () => {
  const base = await craneImage("base", { "bin/run": "program" }, "--entrypoint=/bin/run");
  const [plain, runnable] = [await push("1.1.0"), await push("1.1.1", "--base", base)];
  for (const image of [plain, runnable]) expect(await run("crane", "validate", "--remote", image)).toMatch(/^PASS/);
  expect(await run("crane", "digest", `${host}/release:1.1.0`)).toBe(plain.split("@")[1]);
  expect(JSON.parse(await run("crane", "config", runnable)).config.Entrypoint).toEqual(["/bin/run"]);
});

test("our files and crane's OCI layouts are interchangeable", async () => {
  const [file, layout] = [join(scratchFolder(), "release.tar"), scratchFolder()];
  await release(["push", writeRelease(spec("1.2.0")), file]);
  const { digest } = await openRelease(file);
  await run("tar", "-xf", file, "-C", layout);
  expect(await run("crane", "push", layout, `${host}/carried:1`)).toBe(`${host}/carried@${digest}`);
  await run("crane", "pull", "--format=oci", `${host}/carried:1`, "pulled");
  await run("tar", "-cf", file, "-C", "pulled", ".");
  expect(await openRelease(file)).toMatchObject({ digest });
});

test("oc adm release info and extract read ours", async () => {
  const images = { app: await craneImage("app", { a: "" }) };
  const folder = writeRelease({ ...spec("1.3.0"), images });
  const image = await release(["push", folder, `${host}/release`]);
  const oc = (...args: string[]) => run("oc", "adm", "release", ...args, image, "-a", authFile);
  expect(JSON.parse(await oc("info", "-o", "json"))).toMatchObject({ metadata: { version: "1.3.0" } });
  expect(await oc("info", "--image-for=app")).toBe(images.app);
  const [out, expected] = [scratchFolder(), join(folder, "release-manifests")];
  await oc("extract", "--to", out);
  const read = (dir: string) => readdirSync(dir).map((name) => [name, load(readFileSync(join(dir, name), "utf8"))]);
  expect(read(out)).toEqual(read(expected));
});

test("we read a release that oc adm release new made", async () => {
  const yaml = (object: object) => releaseFiles({ version: "", files: { a: [object] } }).get("release-manifests/a")!;
  const base = await craneImage("operator", { "manifests/0000_00_own_namespace.yaml": yaml(namespace("own")) });
  const entries = { "manifests/01_map.yaml": yaml(configMap("own", "map", { version: "0.0.1-snapshot" })) };
  const component = await craneImage("component", entries, "--label=io.openshift.release.operator=true");
  const flags = ["--name=1.4.0", `--to-image-base=${base}`, `--to-image=${host}/made:1`, "-a", authFile];
  await run("oc", "adm", "release", "new", ...flags, `part=${component}`);
  const { files, image } = await openRelease(`${host}/made:1`, access);
  const { version, manifests } = parseRelease(files, { image });
  expect([version, ...manifests.map(({ file }) => file)]).toEqual([
    "1.4.0",
    "manifests/0000_00_own_namespace.yaml",
    "release-manifests/0000_50_part_01_map.yaml",
  ]);
  expect(manifests[1]!.content).toContain("1.4.0");
});

test.each([
  ["its default bundle", "2.0.0", []],
  ["a classic signature", "2.0.1", ["--new-bundle-format=false"]],
])("what cosign signs with %s verifies, also after a trip through a file", async (_, version, flags) => {
  const [image, { key, pub, trusted }, stranger] = [await push(version), await cosignKeys(), await cosignKeys()];
  await expect(verifyRelease(image, { ...access, trusted })).rejects.toThrow(/no signature was found/);
  await run("cosign", "sign", "-y", "--key", key, "--use-signing-config=false", "--tlog-upload=false", ...flags, image);
  expect((await verifyRelease(image, { ...access, trusted })).signatures).toHaveLength(1);
  await expect(verifyRelease(image, { ...access, trusted: stranger.trusted })).rejects.toThrow(/another key/);

  const file = join(scratchFolder(), "release.tar");
  await release(["push", image, file]);
  const copy = await release(["push", file, `${host}/air-gapped`]);
  expect((await verifyRelease(copy, { ...access, trusted })).signatures).toHaveLength(1);
  expect(await cosignVerify(pub, ...flags, copy)).toContain(image.split("@")[1]);
});

test("cosign verifies, in both formats, what we sign with its encrypted key", async () => {
  const [image, { key, pub }, stranger] = [await push("2.1.0"), await cosignKeys(), await cosignKeys()];
  const sign = (COSIGN_PASSWORD: string) => release(["sign", image, "--key", key], { COSIGN_PASSWORD });
  await expect(sign("")).rejects.toThrow(/set COSIGN_PASSWORD/);
  await expect(sign("wrong")).rejects.toThrow(/does not decrypt/);
  await sign(env.COSIGN_PASSWORD);
  expect(await cosignVerify(pub, image)).toContain("https://sigstore.dev/cosign/sign/v1");
  expect(await cosignVerify(pub, "--new-bundle-format=false", image)).toContain("cosign container image signature");
  await expect(cosignVerify(stranger.pub, image)).rejects.toThrow(/no matching/);
});
