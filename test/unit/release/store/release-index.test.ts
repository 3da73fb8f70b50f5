import { expect, test } from "vitest";
import { shortHash } from "../../../../src/api/hash.ts";
import { packRelease, unpackRelease } from "../../../../src/release/archive/pack.ts";
import { readReleaseFolder } from "../../../../src/release/format/folder.ts";
import { parseRelease } from "../../../../src/release/format/parse.ts";
import { indexFormat, jsonOf } from "../../../../src/release/format/release.ts";
import { manifestCompressor } from "../../../../src/release/store/compress.ts";
import { packForStore } from "../../../../src/release/store/pack.ts";
import { readIndex } from "../../../../src/release/store/release-index.ts";
import { configMap, crd, profileAnnotation, writeRelease } from "../../../support/releases.ts";

const typed = `apiVersion: v1
kind: Typed
metadata: {name: "{{.ClusterProfile}}", annotations: ${JSON.stringify(profileAnnotation)}}
spec: {mode: 0644, on: yes, day: 2001-01-02, base: &base {a: 1}, merged: {a: 2, <<: *base}}
`;
const folder = () =>
  writeRelease({
    version: "1.0.0",
    images: { web: "registry.example/web:1" },
    files: {
      "manifests/0000_00_typed.yaml": typed,
      "0000_10_crds.yaml": [crd("shop.test", "Cart")],
      "0000_50_maps.yaml": ["é", "b"].map((letter, at) => configMap("shop", `m${at}`, { long: letter.repeat(9000) })),
      "README.md": "",
    },
  });
const options = { image: "registry.example/release:1" };
const asText = (release) => ({
  ...release,
  manifests: release.manifests.map((one) => ({ ...one, content: jsonOf(one) })),
});

async function stored() {
  const dir = folder();
  const files = await readReleaseFolder(dir);
  const release = parseRelease(files, options, manifestCompressor());
  return { files, release, packed: await packForStore(dir, release, options) };
}

test("the index gives the release that parsing gives, and the archive still gives its files", async () => {
  const { files, release, packed } = await stored();
  expect(release.manifests.map(({ content }) => typeof content)).toEqual(["string", "string", "object", "object"]);
  expect(asText(await readIndex(packed.bytes, options))).toEqual(parseRelease(files, options));
  expect(await unpackRelease(packed.bytes, packed.digest)).toEqual(files);
});

test.for([{ image: "other" }, { profile: "other" }, { exclude: "other" }, { copies: false as const }])(
  "the index is not used with %j",
  async (other) => {
    expect(await readIndex((await stored()).packed.bytes, { ...options, ...other })).toBeUndefined();
  },
);

test("an archive may have no index, or one in another format", async () => {
  const files = await readReleaseFolder(folder());
  const leading = new Map([
    ["cluster/index.json", Buffer.from('{"format":999}')],
    ["cluster/index.bin", Buffer.from("")],
  ]);
  for (const { bytes } of [await packRelease(files), await packRelease(files, { leading })])
    expect(await readIndex(bytes, options)).toBeUndefined();
});

test("the format is raised when files parse to something else", async () => {
  const release = parseRelease(await readReleaseFolder(folder()), options);
  // Add a line, and leave the old ones: clusters hold indexes in those formats.
  const parsedByFormat = { 1: "eab8e8cfe685e1b9" };
  expect(shortHash(release)).toBe(parsedByFormat[indexFormat]);
});
