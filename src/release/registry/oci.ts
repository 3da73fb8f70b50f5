import { buffer } from "node:stream/consumers";
import * as z from "zod";
import { parseDocument } from "../../api/validation.ts";
import type { Chunks } from "../chunks.ts";
import { algorithmOf, DigestMismatchError, digestOfBytes } from "./digests.ts";
import { digestPattern, type ImageReference } from "./reference.ts";

export const mediaTypes = {
  manifest: "application/vnd.oci.image.manifest.v1+json",
  index: "application/vnd.oci.image.index.v1+json",
  config: "application/vnd.oci.image.config.v1+json",
  layer: "application/vnd.oci.image.layer.v1.tar+gzip",
};

export const manifestTypes = [
  mediaTypes.manifest,
  mediaTypes.index,
  "application/vnd.docker.distribution.manifest.v2+json",
  "application/vnd.docker.distribution.manifest.list.v2+json",
];

/** An index may also list blobs and unknown media types. */
export function isManifest({ mediaType }: Descriptor): boolean {
  return manifestTypes.includes(mediaType);
}

/** For manifests, configurations and signatures, which are held in memory. */
export const maxDocumentBytes = 4 * 2 ** 20;

/** Of an index, and layers of an image. */
export const maxEntries = 256;

export const descriptorSchema = z.looseObject({
  mediaType: z.string(),
  digest: z.string().regex(digestPattern),
  size: z.int().nonnegative(),
  artifactType: z.string().optional(),
  annotations: z.record(z.string(), z.string()).optional(),
  platform: z.looseObject({ os: z.string(), architecture: z.string() }).optional(),
});
export type Descriptor = z.infer<typeof descriptorSchema>;

// One shape for OCI's and Docker's formats: an index has `manifests`, an image `config` and `layers`.
const descriptors = z
  .array(descriptorSchema)
  .max(maxEntries)
  .nullish()
  .transform((list) => list ?? []);
const manifestSchema = z.object({
  schemaVersion: z.literal(2),
  mediaType: z.string().optional(),
  artifactType: z.string().optional(),
  config: descriptorSchema.optional(),
  subject: descriptorSchema.optional(),
  layers: descriptors,
  manifests: descriptors,
  annotations: z.record(z.string(), z.string()).optional(),
});
type ManifestFields = z.infer<typeof manifestSchema>;

/** An image's manifest or an index, with the exact bytes that its digest covers. */
export type Manifest = ManifestFields & { mediaType: string; digest: string; bytes: Buffer };

/** A place to read images from. All that it returns has been verified against its digest. */
export interface ImageSource {
  /** By tag or digest; undefined when there is none. */
  manifest: (name: string) => Promise<Manifest | undefined>;
  /** Fails before its last chunk if the content does not match. */
  blob: (descriptor: Descriptor) => AsyncIterable<Uint8Array>;
  /** The manifests that declare `digest` as their subject. */
  referrers: (digest: string) => Promise<Descriptor[]>;
  /** Set for a registry, whose other repositories can mount its blobs. */
  location?: ImageReference;
  /** Set for a registry. Unlike `manifest`, it always asks. */
  resolve?: (name: string) => Promise<string | undefined>;
  /** Set for a file, which may list layers that it does not hold. */
  lacksBlob?: (digest: string) => boolean;
}

/** An image source that can also be written to. */
export interface Repository extends ImageSource {
  /** Calls `content` only if the blob is missing, and may do so after it has returned. `from` has the blob too. */
  putBlob: (descriptor: Descriptor, content: () => Chunks, from?: ImageReference) => Promise<void>;
  putManifest: (manifest: Manifest, tag?: string) => Promise<void>;
}

export interface Image {
  source: ImageSource;
  manifest: Manifest;
}

export async function putBytes(target: Repository, mediaType: string, bytes: Uint8Array): Promise<Descriptor> {
  const descriptor = { mediaType, digest: digestOfBytes(bytes), size: bytes.length };
  await target.putBlob(descriptor, () => [bytes]);
  return descriptor;
}

export function jsonBytes(value: unknown): Buffer {
  return Buffer.from(JSON.stringify(value));
}

export function createManifest(fields: Partial<ManifestFields> & { config: Descriptor }): Manifest {
  return parseManifest(jsonBytes({ schemaVersion: 2, mediaType: mediaTypes.manifest, ...fields }));
}

export function createIndex(manifests: Descriptor[]): Manifest {
  return parseManifest(jsonBytes({ schemaVersion: 2, mediaType: mediaTypes.index, manifests }));
}

export function describeManifest({ mediaType, digest, bytes }: Manifest): Descriptor {
  return { mediaType, digest, size: bytes.length };
}

/** `name` is the requested tag or digest. If it is a digest, the bytes must match it. */
export function parseManifest(bytes: Buffer, name = ""): Manifest {
  const pinned = digestPattern.test(name);
  const digest = digestOfBytes(bytes, pinned ? algorithmOf(name) : undefined);
  if (pinned && digest !== name) throw new DigestMismatchError(name, digest);
  const parsed = parseDocument(manifestSchema, bytes, `the manifest ${name || digest}`);
  if (parsed.config && parsed.manifests.length > 0) throw new Error(`${digest} claims to be both image and index`);
  const mediaType = parsed.mediaType ?? (parsed.config ? mediaTypes.manifest : mediaTypes.index);
  return { ...parsed, mediaType, digest, bytes };
}

export async function requireManifest(source: ImageSource, name: string): Promise<Manifest> {
  const manifest = await source.manifest(name);
  if (!manifest) throw new Error(`the manifest ${name} was not found`);
  return manifest;
}

export async function readSmallBlob(source: ImageSource, descriptor: Descriptor): Promise<Buffer> {
  if (descriptor.size > maxDocumentBytes) {
    throw new Error(`${descriptor.digest} is larger than the limit of ${maxDocumentBytes} bytes`);
  }
  return buffer(source.blob(descriptor));
}

/** The tag under which a registry without the referrers API lists a digest's referrers. */
export function referrersTag(digest: string): string {
  return digest.replace(":", "-").slice(0, 71);
}
