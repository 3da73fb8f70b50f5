import { randomBytes } from "node:crypto";
import { gzipSync } from "node:zlib";
import { digestOfBytes } from "../../src/release/registry/digests.ts";
import { createIndex, createManifest, describeManifest, jsonBytes } from "../../src/release/registry/oci.ts";
import { mediaTypes, putBytes } from "../../src/release/registry/oci.ts";
import { repositoryAt, tar } from "./layers.ts";
import { namespace, writeRelease } from "./releases.ts";

export async function randomLayer(size = 1000) {
  const content = await tar({ data: randomBytes(size) });
  const bytes = gzipSync(content, { level: 0 });
  return { bytes, digest: digestOfBytes(bytes), diffId: digestOfBytes(content) };
}
export type Layer = Awaited<ReturnType<typeof randomLayer>>;

/** Pushes a valid image, and returns its name by digest. Layers by architecture give an index. */
export async function vendorImage(name: string, content: Layer[] | Record<string, Layer[]>) {
  const repository = repositoryAt(name);
  async function push(architecture: string, given: Layer[]) {
    const layers = [];
    for (const { bytes } of given) layers.push(await putBytes(repository, mediaTypes.layer, bytes));
    const platform = { os: "linux", architecture };
    const config = jsonBytes({ ...platform, rootfs: { type: "layers", diff_ids: given.map(({ diffId }) => diffId) } });
    const manifest = createManifest({ config: await putBytes(repository, mediaTypes.config, config), layers });
    await repository.putManifest(manifest);
    return { ...describeManifest(manifest), platform };
  }
  if (Array.isArray(content)) return `${name}@${(await push("amd64", content)).digest}`;
  const entries = [];
  for (const [architecture, layers] of Object.entries(content)) entries.push(await push(architecture, layers));
  const index = createIndex(entries);
  await repository.putManifest(index);
  return `${name}@${index.digest}`;
}

/** The folder of a release that lists these images. */
export function releaseWith(version: string, ...images: string[]) {
  const named = Object.fromEntries(images.map((image, index) => [`image-${index}`, image]));
  return writeRelease({ version, files: { "0000_10_a_namespace.yaml": [namespace("a")] }, images: named });
}
