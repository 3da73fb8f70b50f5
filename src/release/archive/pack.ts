import { createHash } from "node:crypto";
import { sizeGuard } from "../format/limits.ts";
import { DigestMismatchError, digestOfBytes } from "../registry/digests.ts";
import { releaseFolders, type ReleaseFiles } from "../format/release.ts";
import { imagesFromFile } from "../format/relocate.ts";
import { gunzip, gzip } from "./compression.ts";
import { isInRelease, opaqueMarker, Overlay, pathError } from "./overlay.ts";
import { writeTar, type NewEntry } from "./tar.ts";

export interface PackedRelease {
  /** A gzipped tar archive, which is also a valid image layer. */
  bytes: Buffer;
  /** Of `bytes`. */
  digest: string;
  /** Of the archive before compression. */
  contentDigest: string;
}

const isStored = (path: string): boolean => isInRelease(path) || path === imagesFromFile;

/**
 * The same files give the same bytes, in any order. Builds of Node compress differently, so across builds only
 * `contentDigest` is stable.
 */
export async function packRelease(files: ReleaseFiles, compress = gzip): Promise<PackedRelease> {
  checkReadable(files);
  // The markers hide a base image's own manifests, and let a reader skip the lower layers.
  const markers = releaseFolders.flatMap((folder) => [`${folder}/`, `${folder}/${opaqueMarker}`]);
  const entries = [...markers, ...[...files.keys()].toSorted()].map((path): NewEntry => {
    const content = files.get(path);
    return { path, size: content?.length ?? 0, content: () => (content?.length ? [content] : []) };
  });
  const hash = createHash("sha256");
  async function* hashed(): AsyncGenerator<Uint8Array> {
    for await (const chunk of writeTar(entries)) {
      hash.update(chunk);
      yield chunk;
    }
  }
  const bytes = await compress(hashed());
  return { bytes, digest: digestOfBytes(bytes), contentDigest: `sha256:${hash.digest("hex")}` };
}

export async function unpackRelease(bytes: Uint8Array, digest: string): Promise<ReleaseFiles> {
  const actual = digestOfBytes(bytes);
  if (actual !== digest) throw new DigestMismatchError(digest, actual);
  const overlay = new Overlay(isStored);
  await overlay.addLowerLayer(gunzip([bytes]));
  return overlay.files();
}

/** Refuses files that unpacking would refuse or leave out. */
function checkReadable(files: ReleaseFiles): void {
  const guard = sizeGuard(pathError);
  for (const [path, { length }] of files) {
    const plain = path.includes("/") && !path.split("/").some((part) => /^\.{0,2}$|^\.wh\.|\\/.test(part));
    if (!plain || !isStored(path)) throw pathError(path, "this cannot be the path of a release's file");
    guard(path, length);
  }
}
