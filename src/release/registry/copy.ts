import { addSignatureLayers, listReferrer } from "./attachments.ts";
import { algorithmOf } from "./digests.ts";
import { type Image, referrersTag, type Repository } from "./oci.ts";
import { inParallel, transferBlobs, type TransferOptions } from "./transfer.ts";
import { blobsOf, type ImageTree, readTree, type SourceBlob } from "./tree.ts";

/**
 * Copies an image byte for byte, with its signatures and other referrers. The tag is written last, so that it never
 * names an incomplete or unsigned image. The target's own signatures are kept.
 */
export async function copyImage(image: Image, target: Repository, tag?: string): Promise<void> {
  const tree = await readTree(image);
  await putBlobs(blobsOf([tree]), target);
  await putManifests([tree], target);
  if (tag) await target.putManifest(image.manifest, tag);
}

export function putBlobs(blobs: SourceBlob[], target: Repository, options?: TransferOptions): Promise<void> {
  return transferBlobs(blobs, (blob, content) => target.putBlob(blob, content, blob.source.location), options);
}

/**
 * Call it once the blobs are in `target`. With `keep`, each manifest gets a tag: the garbage collection of
 * docker-registry 2 deletes one that has none, even if a tagged index lists it.
 */
export async function putManifests(trees: ImageTree[], target: Repository, { keep = false } = {}): Promise<void> {
  const started = new Map<string, Promise<void>>();
  // Two indexes may list the same image, and a registry may mix up two writes of one manifest.
  function putOnce(tree: ImageTree): Promise<void> {
    const done = started.get(tree.manifest.digest) ?? put(tree);
    started.set(tree.manifest.digest, done);
    return done;
  }
  async function put({ manifest, children, signatures }: ImageTree): Promise<void> {
    for (const child of children) await putOnce(child);
    // A registry files what is pushed by tag under its SHA-256.
    if (!keep || algorithmOf(manifest.digest) !== "sha256") await target.putManifest(manifest);
    if (keep) await target.putManifest(manifest, `${referrersTag(manifest.digest)}.keep`);
    if (signatures.length > 0) await addSignatureLayers(target, manifest.digest, signatures);
  }
  // Apart from `put`, because a referrer may be an index that lists its own subject.
  async function attach({ manifest, children, referrers }: ImageTree): Promise<void> {
    for (const child of children) await attach(child);
    for (const referrer of referrers) {
      await putOnce(referrer);
      await attach(referrer);
      await listReferrer(target, manifest.digest, referrer.manifest);
    }
  }
  await inParallel(trees, putOnce);
  for (const tree of trees) await attach(tree);
}
