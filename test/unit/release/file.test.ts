import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { expect, test } from "vitest";
import { writeLayout } from "../../../src/release/archive/layout.ts";
import { openReleaseFile } from "../../../src/release/file.ts";
import { assembleImage } from "../../../src/release/registry/assemble.ts";
import { copyImage } from "../../../src/release/registry/copy.ts";
import { createMemoryRepository } from "../../../src/release/registry/memory.ts";
import * as oci from "../../../src/release/registry/oci.ts";
import { checkPresence } from "../../../src/release/registry/presence.ts";
import { filesIn } from "../../../src/release/store/upload-archive.ts";
import { uploadImage } from "../../../src/release/store/uploads.ts";
import { asText } from "../../support/layers.ts";
import { namespace, releaseFiles, scratchFolder } from "../../support/releases.ts";
import { cosignKey } from "../../support/signing.ts";

const files = releaseFiles({ version: "1.0.0", files: { "0000_50_shop_00.yaml": [namespace("shop")] } });

/** On a base of two architectures, neither of which runs these tests. */
async function writeFile(): Promise<string> {
  const [source, target, path] = [createMemoryRepository(), createMemoryRepository(), join(scratchFolder(), "a.tar")];
  const images: oci.Descriptor[] = [];
  for (const architecture of ["s390x", "ppc64le"]) {
    const config = await oci.putBytes(source, oci.mediaTypes.config, oci.jsonBytes({ architecture, rootfs: {} }));
    const layers = [await oci.putBytes(source, oci.mediaTypes.layer, randomBytes(100_000))];
    const manifest = oci.createManifest({ config, layers });
    await source.putManifest(manifest);
    images.push({ ...oci.describeManifest(manifest), platform: { os: "linux", architecture } });
  }
  await copyImage(await assembleImage(files, "1.0.0", { source, manifest: oci.createIndex(images) }), target, "1.0.0");
  await writeLayout(path, target);
  await cosignKey().sign(path, { architecture: "s390x" });
  return path;
}

test("a file gives the release for each of its architectures, with its signatures and without its base", async () => {
  const file = await openReleaseFile(await writeFile());
  expect(file).toMatchObject({ version: "1.0.0", hasImages: false });
  expect(file.signatures).not.toEqual([]);
  // The index, two manifests, and the layer that they share.
  expect([...file.blobs.values()].map(({ length }) => length < 10_000)).toEqual([true, true, true, true]);
  for (const architecture of ["s390x", "ppc64le"])
    expect(asText(await filesIn(file, architecture))).toEqual(asText(files));
  await expect(filesIn(file, "arm64")).rejects.toThrow("no image for linux/arm64 (it has: s390x, ppc64le)");
});

test("a change to any blob is noticed", async () => {
  const file = await openReleaseFile(await writeFile());
  for (const [digest, bytes] of file.blobs) {
    const altered = Buffer.from(bytes);
    altered[4]! ^= 1;
    const content = { ...file, blobs: new Map(file.blobs).set(digest, altered) };
    const reading = Promise.all([filesIn(content, "s390x"), filesIn(content, "ppc64le")]);
    await expect(reading).rejects.toThrow(`the content of ${digest} was altered or damaged`);
  }
});

test("a workload cannot run the image of a release that came from a file", async () => {
  const image = uploadImage(`sha256:${"a".repeat(64)}`);
  expect(await checkPresence(image, [image, "127.0.0.1:1/web:1"], {})).toEqual({
    absent: [image],
    unchecked: [{ image: "127.0.0.1:1/web:1", cause: "127.0.0.1:1 does not hold the release" }],
  });
});
