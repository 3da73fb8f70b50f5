import { gzipSync } from "node:zlib";
import { buffer } from "node:stream/consumers";
import { pack } from "tar-stream";
import { createManifest, jsonBytes, mediaTypes, putBytes } from "../../src/release/registry/oci.ts";
import { parseImageReference } from "../../src/release/registry/reference.ts";
import { openRepository } from "../../src/release/registry/repository.ts";

export const references = "release-manifests/image-references";
export type Entries = Record<string, string | Uint8Array | { type: string; linkname?: string }>;

export function tar(entries: Entries): Promise<Buffer> {
  const archive = pack();
  for (const [name, value] of Object.entries(entries)) {
    if (typeof value === "string" || value instanceof Uint8Array) archive.entry({ name }, value);
    else archive.entry({ name, ...value } as any);
  }
  archive.finalize();
  return buffer(archive as any);
}

/** The header of a file that claims a size, with none of its content. */
export function tarHeader(name: string, size: number): Promise<Buffer> {
  const archive = pack();
  archive.entry({ name, size });
  return new Promise((resolve) => archive.once("data", resolve as any));
}

export function repositoryAt(reference: string) {
  return openRepository(parseImageReference(reference), "pull,push", {});
}

/** Pushes an image of these layers, the lowest first. */
export async function pushLayers(reference: string, contents: Entries[], config: object = {}) {
  const repository = repositoryAt(reference);
  const layers = [];
  for (const entries of contents) {
    layers.push(await putBytes(repository, mediaTypes.layer, gzipSync(await tar(entries), { level: 0 })));
  }
  const manifest = createManifest({ config: await putBytes(repository, mediaTypes.config, jsonBytes(config)), layers });
  await repository.putManifest(manifest, parseImageReference(reference).tag);
  return manifest;
}

/** Pushes an image of one layer, which is compressed already. */
export async function pushLayer(reference: string, mediaType: string, bytes: Uint8Array) {
  const repository = repositoryAt(reference);
  const config = await putBytes(repository, mediaTypes.config, jsonBytes({ rootfs: {} }));
  const manifest = createManifest({ config, layers: [await putBytes(repository, mediaType, bytes)] });
  await repository.putManifest(manifest, parseImageReference(reference).tag);
  return manifest;
}

export function asText(files: Map<string, Uint8Array>): Record<string, string> {
  return Object.fromEntries([...files].map(([path, bytes]) => [path, Buffer.from(bytes).toString()]));
}
