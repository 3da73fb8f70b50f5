import { buffer } from "node:stream/consumers";
import { gzipSync } from "fflate";
import * as z from "zod";
import { parseDocument } from "../../api/validation.ts";
import { packRelease, type PackedRelease } from "../archive/pack.ts";
import type { ReleaseFiles } from "../format/release.ts";
import { createIndex, createManifest, describeManifest, jsonBytes, mediaTypes } from "./oci.ts";
import { putBytes, readSmallBlob, requireManifest } from "./oci.ts";
import type { Descriptor, Image, Manifest, Repository } from "./oci.ts";
import { linuxImages } from "./pull.ts";
import { createMemoryRepository } from "./memory.ts";

const configSchema = z.looseObject({
  config: z.looseObject({ Labels: z.record(z.string(), z.string()).nullish() }).nullish(),
  rootfs: z.looseObject({ diff_ids: z.array(z.string()).nullish() }),
  history: z.array(z.unknown()).nullish(),
});
// The platform is fixed, so that every machine builds the same digest. The image holds no program.
const emptyConfig: z.infer<typeof configSchema> = { architecture: "amd64", os: "linux", rootfs: { type: "layers" } };

const dockerLayerType = /^.*\.diff\.tar\.(gzip|zstd)$/;

type ReleaseLayer = { packed: PackedRelease; version: string };

/** A release image: the files as one layer, on top of `base` if there is one. An index as the base gives an index. */
export async function assembleImage(files: ReleaseFiles, version: string, base?: Image): Promise<Image> {
  const repository = createMemoryRepository();
  const layer = { packed: await packRelease(files, { compress: portableGzip }), version };
  if (!base || base.manifest.config) return { source: repository, manifest: await addLayer(repository, layer, base) };

  const images: Descriptor[] = [];
  for (const { digest, platform } of linuxImages(base.manifest)) {
    const manifest = await requireManifest(base.source, digest);
    if (!manifest.config) throw new Error("the base image is an index of indexes: name one of them by its digest");
    images.push({ ...describeManifest(await addLayer(repository, layer, { ...base, manifest })), platform });
  }
  if (images.length === 0) throw new Error("the base image's index has no image for Linux");
  return { source: repository, manifest: createIndex(images) };
}

/** Slower than Node's zlib, and blocking, but its output, and so the image's digest, is the same on every machine. */
async function portableGzip(chunks: AsyncIterable<Uint8Array>): Promise<Buffer> {
  return Buffer.from(gzipSync(await buffer(chunks), { mtime: 0 }));
}

async function addLayer(repository: Repository, { packed, version }: ReleaseLayer, base?: Image): Promise<Manifest> {
  let inherited = emptyConfig;
  const layers: Descriptor[] = [];
  if (base?.manifest.config) {
    const bytes = await readSmallBlob(base.source, base.manifest.config);
    inherited = parseDocument(configSchema, bytes, "the base image's configuration");
    for (const layer of base.manifest.layers) {
      await repository.putBlob(layer, () => base.source.blob(layer));
      // An OCI manifest must use OCI's media type for a layer, not Docker's.
      const mediaType = layer.mediaType.replace(dockerLayerType, "application/vnd.oci.image.layer.v1.tar+$1");
      layers.push({ ...layer, mediaType });
    }
  }
  layers.push(await putBytes(repository, mediaTypes.layer, packed.bytes));

  const Labels = {
    ...inherited.config?.Labels,
    "io.openshift.release": version,
    ...(base && { "io.openshift.release.base-image-digest": base.manifest.digest }),
  };
  const config = {
    ...inherited,
    config: { ...inherited.config, Labels },
    rootfs: { ...inherited.rootfs, diff_ids: [...(inherited.rootfs.diff_ids ?? []), packed.contentDigest] },
    history: inherited.history?.length ? [...inherited.history, { comment: `Release ${version}` }] : undefined,
  };
  const manifest = createManifest({ config: await putBytes(repository, mediaTypes.config, jsonBytes(config)), layers });
  await repository.putManifest(manifest);
  return manifest;
}
