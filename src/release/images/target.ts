// What a registry must have or accept to take a release's images. It is checked before any layer is copied.
import { putBlobs } from "../registry/copy.ts";
import { createIndex, maxEntries } from "../registry/oci.ts";
import type { RemoteRepository } from "../registry/repository.ts";
import { StatusError } from "../registry/status-error.ts";
import { inParallel } from "../registry/transfer.ts";
import { type ImageTree, nodesOf, omittedManifests, type SourceBlob } from "../registry/tree.ts";
import type { ImageList } from "./collect.ts";

export const isLeftOut = ({ source, digest }: SourceBlob): boolean => source.lacksBlob?.(digest) ?? false;

/** The layers that `--since` left out of a file must be in the registry already. */
export async function checkLeftOut(blobs: SourceBlob[], target: RemoteRepository, from: ImageList): Promise<void> {
  const leftOut = blobs.filter(isLeftOut);
  const present = await inParallel(leftOut, ({ digest }) => target.hasBlob(digest));
  const missing = leftOut.filter((_, index) => !present[index]);
  if (missing.length === 0) return;
  const { since = [], architectures } = from.copies ?? {};
  const what = `${missing[0]?.digest}${missing.length > 1 ? ` and ${missing.length - 1} more` : ""}`;
  if (since.length === 0) throw new Error(`neither ${from.name} nor ${target.name} has ${what}`);
  throw new Error(
    `${from.name} leaves out layers that ${target.name} does not have (${what}). ` +
      `First push ${since.join(" and ")} there, with images for ${architectures?.join(", ") ?? "every architecture"}, ` +
      "or make the file without --since",
  );
}

/** An index keeps its digest, so it still lists the omitted architectures. A small index of only those is the test. */
export async function checkSparseIndexes(images: ImageTree[], target: RemoteRepository): Promise<void> {
  const nodes = images.flatMap(nodesOf);
  const entries = nodes.flatMap(({ omitted }) => omitted.map(({ entry }) => entry));
  if (entries.length === 0) return;
  await putBlobs([...new Map(nodes.flatMap(omittedManifests).map((blob) => [blob.digest, blob])).values()], target);
  await target.putManifest(createIndex(entries.slice(0, maxEntries))).catch((error: unknown) => {
    if (!(error instanceof StatusError) || ![400, 404].includes(error.status)) throw error;
    throw new Error(
      `${target.name} refuses an index without all of its architectures, and an image must keep its digest. ` +
        "Copy every architecture (no --arch), or let the registry accept sparse indexes: " +
        `in distribution 3, set validation.manifests.indexes.platforms to none. ${error.message}`,
      { cause: error },
    );
  });
}
