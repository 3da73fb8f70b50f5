// A release's images are copied into the release's own repository, and a record beside the release says so.
// The record is not signed, and need not be: it names no location, and the release fixes every digest.
import * as z from "zod";
import { parseDocument } from "../../api/validation.ts";
import { RetryLaterError } from "../http/rate-limits.ts";
import { createManifest, type ImageSource, jsonBytes, putBytes, readSmallBlob } from "../registry/oci.ts";
import type { Manifest, Repository } from "../registry/oci.ts";

const recordType = "application/vnd.keelson.copied-images.v1+json";
const recordSchema = z.object({
  /** The architectures that were copied. Absent if all were. */
  architectures: z.array(z.string()).optional(),
  /** Only in a file: the versions of the releases whose layers it leaves out. */
  since: z.array(z.string()).optional(),
});

export type CopiedImages = z.infer<typeof recordSchema>;

/** Like the tag of a signature, it starts with the digest of its subject. */
export const copiedImagesTag = (releaseDigest: string): string =>
  `${releaseDigest.replace(":", "-").slice(0, 71)}.images`;

/** Undefined if the release's images were not copied to `source`. An outage is an error. */
export async function readCopiedImages(source: ImageSource, releaseDigest: string): Promise<CopiedImages | undefined> {
  const tag = copiedImagesTag(releaseDigest);
  const manifest = await findRecord(source, releaseDigest);
  if (!manifest) return undefined;
  if (manifest.config?.mediaType !== recordType)
    throw new Error(`the tag ${tag} is not a record of copied images that this Keelson can read`);
  return parseDocument(recordSchema, await readSmallBlob(source, manifest.config), `the tag ${tag}`);
}

/**
 * Not every registry answers 404 for a tag that it lacks: some answer 400, 401 or 403, and a mirror without its upstream
 * 5xx. That is told from an outage or a lost login by asking twice, and for the release itself after each.
 */
async function findRecord(source: ImageSource, releaseDigest: string): Promise<Manifest | undefined> {
  const ask = (): Promise<Manifest | undefined> => source.manifest(copiedImagesTag(releaseDigest));
  const unlessOutage = async (error: unknown): Promise<undefined> => {
    if (error instanceof RetryLaterError || !(await source.resolve?.(releaseDigest))) throw error;
    return undefined;
  };
  return ask().catch((error: unknown) => unlessOutage(error).then(() => ask().catch(unlessOutage)));
}

/** Call it after the last image is in `target`, and before the release is, so that no cluster sees one without the other. */
export async function writeCopiedImages(
  target: Repository,
  releaseDigest: string,
  record: CopiedImages,
): Promise<void> {
  // Read as late as possible: another push may be adding its architectures, and a registry has no locks.
  const earlier = await readCopiedImages(target, releaseDigest);
  const [had, added] = [earlier ? earlier.architectures : [], record.architectures];
  const architectures = had && added && [...new Set([...had, ...added])].toSorted();
  const config = await putBytes(target, recordType, jsonBytes({ ...record, architectures }));
  await target.putManifest(createManifest({ config, layers: [config] }), copiedImagesTag(releaseDigest));
}
