import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { expect, test } from "vitest";
import { readLayout } from "../../../src/release/archive/layout.ts";
import { readReleaseFolder } from "../../../src/release/format/folder.ts";
import { openRelease } from "../../../src/release/open.ts";
import { createIndex, describeManifest } from "../../../src/release/registry/oci.ts";
import { pushRelease } from "../../../src/release/registry/push.ts";
import { parseTrustedKey } from "../../../src/release/signatures/trust.ts";
import { verifyRelease } from "../../../src/release/signatures/verify.ts";
import { asText, pushLayers, repositoryAt, tar, type Entries } from "../../support/layers.ts";
import { keelson } from "../../support/cli.ts";
import { serveRegistry } from "../../support/registry.ts";
import { namespace, scratchFolder, writeRelease } from "../../support/releases.ts";
import { cosignKey } from "../../support/signing.ts";

const folder = writeRelease({ version: "1.0.0+a", files: { "a.yaml": [namespace("a")] } });
const original = asText(await readReleaseFolder(folder));
const scratch = (name: string) => join(scratchFolder(), name);
const trusting = async ({ publicKey }: { publicKey: string }) => ({
  trusted: [{ keys: [await parseTrustedKey(publicKey)] }],
});

test("a signature made on a file still verifies after a push to a registry", async () => {
  const [{ host }, key, file, out] = [await serveRegistry(), cosignKey(), scratch("r.tar"), scratch("out")];
  expect(await keelson(["release", "push", folder, file])).toMatchObject({ code: 0 });
  const { digest } = await openRelease(file);
  const env = { KEY: readFileSync(key.keyFile, "utf8") };
  expect((await keelson(["release", "sign", file, "--key", "env://KEY"], { env })).stdout).toBe(`Signed ${digest}\n`);
  const { stdout } = await keelson(["release", "push", file, `${host}/release`]);
  expect(stdout).toBe(`${host}/release@${digest}\n`);
  expect(await verifyRelease(stdout.trim(), await trusting(key))).toMatchObject({ digest });

  const extract = ["release", "extract", `${host}/release:1.0.0_a`, out];
  expect(await keelson(extract)).toMatchObject({ code: 0 });
  expect(asText(await readReleaseFolder(out))).toEqual(original);
  expect(await keelson(extract)).toMatchObject({ code: 1, stderr: `error: ${out} is not empty\n` });
});

test("an image's digest is the same on every machine", async () => {
  const metadata = '{"kind":"cincinnati-metadata-v0","version":"1.0.0"}';
  const stream = '{"kind":"ImageStream","apiVersion":"image.openshift.io/v1","metadata":{"name":"1.0.0"}}';
  const fixed = writeRelease({ version: "1.0.0", files: { "release-metadata": metadata, "image-references": stream } });
  expect((await pushRelease(fixed, scratch("r.tar"))).digest).toMatchInlineSnapshot(
    `"sha256:75ae8b1b250046cca22b742aaa73a05738e70d1b7c52cdc1844c7e30ad977cc5"`,
  );
});

test("the same release gives the same file", async () => {
  const [first, second] = [scratch("a.tar"), scratch("b.tar")];
  await pushRelease(folder, first);
  await pushRelease(first, second);
  expect(readFileSync(second).equals(readFileSync(first))).toBe(true);
});

test("signing a file again changes nothing", async () => {
  const [first, key] = [scratch("a.tar"), cosignKey()];
  await pushRelease(folder, first);
  await key.sign(first);
  const signed = readFileSync(first);
  await key.sign(first);
  expect(readFileSync(first).equals(signed)).toBe(true);
});

test("a layout that lists a signature beside its image, with no tags, keeps it", async () => {
  const [{ host }, file, key] = [await serveRegistry(), scratch("r.tar"), cosignKey()];
  const { digest } = await pushRelease(folder, file);
  await key.sign(file);
  const { source, manifest } = await readLayout(file);
  const entries: Entries = {
    "index.json": createIndex([describeManifest(manifest), ...(await source.referrers(digest))]).bytes,
  };
  for (const [name, { content }] of source.blobs)
    entries[`blobs/${name.replace(":", "/")}`] = await buffer(content() as any);
  writeFileSync(file, await tar(entries));
  await cosignKey().sign(file);
  const { image } = await pushRelease(file, `${host}/release`);
  expect(await verifyRelease(image, await trusting(key))).toMatchObject({ digest });
});

test("a copy adds its signatures to those that the target has", async () => {
  const [{ host, content }, file, ours, theirs] = [await serveRegistry(), scratch("r.tar"), cosignKey(), cosignKey()];
  const { image, digest } = await pushRelease(folder, `${host}/release`);
  await theirs.sign(image);
  await pushRelease(folder, file);
  await ours.sign(file);
  await pushRelease(file, `${host}/release`);
  const tag = digest.replace(":", "-");
  expect(JSON.parse(String(content.get(tag))).manifests).toHaveLength(2);
  expect(JSON.parse(String(content.get(`${tag}.sig`))).layers).toHaveLength(2);
});

test("a release on a base image keeps all of the base but its manifests", async () => {
  const { host, content, requests } = await serveRegistry();
  const images = [];
  for (const architecture of ["amd64", "arm64"]) {
    const config = { architecture, config: { Entrypoint: ["/run"] }, rootfs: { diff_ids: ["base"] } };
    const manifest = await pushLayers(`${host}/base`, [{ "manifests/old.yaml": "" }], config);
    images.push({ ...describeManifest(manifest), platform: { os: "linux", architecture } });
  }
  await repositoryAt(`${host}/base`).putManifest(createIndex(images), "1");
  const { image, digest } = await pushRelease(folder, `${host}/release`, { base: `${host}/base:1` });
  requests.length = 0;
  expect(asText((await openRelease(image, { architecture: "arm64" })).files)).toEqual(original);
  expect(requests.filter((line) => line.includes("/blobs/"))).toHaveLength(1);
  const read = (name: string) => JSON.parse(String(content.get(name)));
  expect(read(read(read(digest).manifests[1].digest).config.digest)).toMatchObject({
    architecture: "arm64",
    config: { Entrypoint: ["/run"], Labels: { "io.openshift.release": "1.0.0+a" } },
    rootfs: { diff_ids: ["base", expect.stringMatching(/^sha256:/)] },
  });
});

test("a copy that fails leaves no file and no tag", async () => {
  const [source, target, dir] = [await serveRegistry(), await serveRegistry(), scratchFolder()];
  const { image, digest } = await pushRelease(folder, `${source.host}/release`);
  const config = JSON.parse(String(source.content.get(digest))).config.digest;
  source.content.get(config)!.fill(0, 0, 1);
  await expect(pushRelease(image, join(dir, "r.tar"))).rejects.toThrow(/altered or damaged/);
  await expect(pushRelease(image, `${target.host}/release:1`)).rejects.toThrow(/altered or damaged/);
  expect([readdirSync(dir), target.requests.filter((line) => /^PUT .*manifests/.test(line))]).toEqual([[], []]);
});

test("a release that would not load is not published", async () => {
  const [broken, file] = [writeRelease({ version: "1.0.0", files: { "a.yaml": "kind: [" } }), scratch("r.tar")];
  await expect(pushRelease(broken, file)).rejects.toThrow(/a\.yaml/);
  expect(existsSync(file)).toBe(false);
});

test("a file that is cut short, altered or something else is refused", async () => {
  const file = scratch("r.tar");
  await pushRelease(folder, file);
  const bytes = readFileSync(file);
  const open = (content: Buffer | string) => (writeFileSync(file, content), openRelease(file));
  await expect(open(bytes.subarray(0, -2000))).rejects.toThrow(`cannot read ${file}: the archive is truncated`);
  const altered = Buffer.from(bytes);
  altered[bytes.indexOf(Buffer.from([0x1f, 0x8b, 8])) + 4] = 1;
  await expect(open(altered)).rejects.toThrow(/altered or damaged/);
  await expect(open("text\n".repeat(500))).rejects.toThrow(/not a tar archive/);
  await expect(open(await tar({ a: "" }))).rejects.toThrow(/no index.json/);
  await expect(open(await tar({ "index.json": { type: "symlink", linkname: "../a" } }))).rejects.toThrow(/is a link/);
});

test.each(["missing", "out/missing", "./missing", "v1.0/missing.tar"])("%s is not mistaken for an image", (path) =>
  expect(openRelease(path)).rejects.toThrow(/is not a folder, a file, or an image/),
);
