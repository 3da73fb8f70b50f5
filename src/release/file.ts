// A release file, read once for any number of clusters.
import { buffer } from "node:stream/consumers";
import { readLayout } from "./archive/layout.ts";
import { readReleaseFolder } from "./format/folder.ts";
import { readMetadata } from "./format/metadata.ts";
import { readCopiedImages } from "./images/copied.ts";
import { withSourceInErrors } from "./open.ts";
import type { Descriptor, Image, ImageSource } from "./registry/oci.ts";
import { linuxImages, readReleaseFiles } from "./registry/pull.ts";
import { attachedSignatures } from "./signatures/cosign.ts";
import { type UploadContent, uploadLimit } from "./store/upload-archive.ts";

/** `hasImages` says that `release push --with-images` wrote it. Those are not in `blobs`. */
export type ReleaseFile = UploadContent & { path: string; version: string; hasImages: boolean };

export function openReleaseFile(path: string): Promise<ReleaseFile> {
  return withSourceInErrors(path, async () => readImage(path, await readLayout(path)));
}

/** The unsigned file that `release push` would write for a folder. */
export async function openFolderAsFile(path: string): Promise<ReleaseFile> {
  const { assembleImage } = await import("./registry/assemble.ts");
  const files = await readReleaseFolder(path);
  return readImage(path, await assembleImage(files, readMetadata(files, []).version));
}

/** Keeps what a pull would fetch, for every architecture, since an operator's need not be this machine's. */
async function readImage(path: string, { source, manifest }: Image): Promise<ReleaseFile> {
  const { digest } = manifest;
  const blobs = new Map([[digest, manifest.bytes]]);
  const image = { source: recording(source, blobs), manifest };
  const architectures = manifest.config ? [] : linuxImages(manifest).map(({ platform }) => platform?.architecture);
  const { version } = readMetadata(await readReleaseFiles(image, architectures[0]), []);
  for (const architecture of architectures.slice(1)) await readReleaseFiles(image, architecture);
  const signatures = await attachedSignatures(source, digest);
  return { path, version, digest, blobs, signatures, hasImages: Boolean(await readCopiedImages(source, digest)) };
}

function recording(source: ImageSource, blobs: Map<string, Buffer>): ImageSource {
  async function read(descriptor: Descriptor): Promise<Buffer> {
    if ([...blobs.values()].reduce((sum, { length }) => sum + length, descriptor.size) > uploadLimit.bytes)
      throw new Error(
        `the layers with the release's files are larger than the ${uploadLimit.bytes / 2 ** 20} MiB that a cluster takes from a file: push it to a registry`,
      );
    const bytes = await buffer(source.blob(descriptor));
    blobs.set(descriptor.digest, bytes);
    return bytes;
  }
  return {
    referrers: source.referrers,
    async manifest(name) {
      const found = await source.manifest(name);
      if (found) blobs.set(found.digest, found.bytes);
      return found;
    },
    async *blob(descriptor) {
      yield blobs.get(descriptor.digest) ?? (await read(descriptor));
    },
  };
}
