import { groupBy } from "../../api/group-by.ts";
import { addCosignLayers, cosignTag, listReferrer } from "./attachments.ts";
import { algorithmOf } from "./digests.ts";
import { type Image, referrersTag, type Repository } from "./oci.ts";
import { inParallel, transferBlobs, type TransferOptions } from "./transfer.ts";
import { blobsOf, type ImageTree, nodesOf, readTree, type SourceBlob } from "./tree.ts";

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
  async function put({ manifest, children }: ImageTree): Promise<void> {
    for (const child of children) await putOnce(child);
    // A registry files what is pushed by tag under its SHA-256.
    if (!keep || algorithmOf(manifest.digest) !== "sha256") await target.putManifest(manifest);
    if (keep) await target.putManifest(manifest, `${referrersTag(manifest.digest)}.keep`);
  }
  // Apart from `put`, because a referrer may be an index that lists its own subject.
  async function attach(tree: ImageTree): Promise<void> {
    const { manifest, signatures, attestations, sbom, referrers } = tree;
    await putOnce(tree);
    await addCosignLayers(target, cosignTag(manifest.digest, "sig"), signatures);
    await addCosignLayers(target, cosignTag(manifest.digest, "att"), attestations);
    // The tag holds only one SBOM, so the target's own stays.
    const sbomTag = cosignTag(manifest.digest, "sbom");
    if (sbom && !(await target.manifest(sbomTag))) {
      await putOnce(sbom);
      await target.putManifest(sbom.manifest, sbomTag);
    }
    for (const referrer of referrers) {
      await putOnce(referrer);
      await listReferrer(target, manifest.digest, referrer.manifest);
    }
  }
  await inParallel(trees, putOnce);
  // Each repository that has an image has its own attachments. They share tags here, so they are added in turn.
  const byDigest = groupBy(trees.flatMap(nodesOf), ({ manifest }) => manifest.digest);
  await inParallel(byDigest, async (same) => {
    for (const tree of same) await attach(tree);
  });
}
