import { createHash } from "node:crypto";
import { type LazyFiles, sharedReader } from "../format/files.ts";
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

/** `compress` must finish with a chunk before it takes the next. `leading` are files that come first in the archive, and that `unpackRelease` leaves out. */
type PackOptions = { compress?: (chunks: AsyncIterable<Uint8Array>) => Promise<Buffer>; leading?: LazyFiles };

/**
 * The same files give the same bytes, in any order. Builds of Node compress differently, so across builds only
 * `contentDigest` is stable.
 */
export async function packRelease(
  files: LazyFiles,
  { compress = gzip, leading }: PackOptions = {},
): Promise<PackedRelease> {
  checkReadable(files);
  const read = sharedReader(files);
  // The markers hide a base image's own manifests, and let a reader skip the lower layers.
  const markers = releaseFolders.flatMap((folder) => [`${folder}/`, `${folder}/${opaqueMarker}`]);
  const entries = [...(leading?.keys() ?? []), ...markers, ...[...files.keys()].toSorted()].map((path): NewEntry => {
    const file = leading?.get(path) ?? files.get(path);
    return { path, size: file?.length ?? 0, content: () => (file?.length ? [read(file)] : []) };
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
function checkReadable(files: LazyFiles): void {
  const guard = sizeGuard(pathError);
  for (const [path, { length }] of files) {
    const plain = path.includes("/") && !path.split("/").some((part) => /^\.{0,2}$|^\.wh\.|\\/.test(part));
    if (!plain || !isStored(path)) throw pathError(path, "this cannot be the path of a release's file");
    guard(path, length);
  }
}
