import { messageOf } from "../../api/text.ts";
import { startDeadline } from "../../kube/deadline.ts";
import { ownArchitecture } from "../architecture.ts";
import { decompress } from "../archive/compression.ts";
import { layerLimit, Overlay } from "../archive/overlay.ts";
import { checkLimit } from "../archive/tar.ts";
import { imageReferencesFile, type ReleaseFiles } from "../format/release.ts";
import { type Copies, withImagesFrom } from "../format/relocate.ts";
import { readCopiedImages } from "../images/copied.ts";
import { withImage } from "./locate.ts";
import { type Descriptor, type Image, type ImageSource, isManifest, type Manifest, requireManifest } from "./oci.ts";
import type { RegistryOptions } from "./options.ts";
import { formatImageReference, parseImageReference } from "./reference.ts";

export interface PullOptions extends RegistryOptions {
  /** For the whole pull, with all mirrors: 10 minutes by default. */
  timeoutMs?: number;
}

export interface PulledRelease {
  /** If the images were copied to where the release was found, one more file says so. */
  files: ReleaseFiles;
  /** What a signature covers: the index, where there is one. */
  digest: string;
  /** The reference as given if it has a digest, and otherwise with the digest in place of its tag. */
  image: string;
}

/** Layers with programs or an operating system are larger than this. Layers with only manifests are far smaller. */
const largeLayerBytes = 8 * 2 ** 20;

/** Reads a release's files from a registry, checking every digest. It does not verify signatures. */
export async function pullRelease(reference: string, options: PullOptions = {}): Promise<PulledRelease> {
  const { signal, release } = startDeadline(options.timeoutMs ?? 600_000, options.signal);
  let mayHaveCopies: string | undefined;
  const read = async (found: Image, repository: string): Promise<PulledRelease> => {
    const { digest } = found.manifest;
    const copied = await readCopiedImages(found.source, digest).catch((error: unknown) => {
      mayHaveCopies = repository;
      throw new Error(`cannot tell whether it has the release's images: ${messageOf(error)}`, { cause: error });
    });
    // Otherwise an outage of a mirror would decide which images a cluster runs.
    if (copied) mayHaveCopies = repository;
    else if (mayHaveCopies)
      throw new Error(`it has no copies of the release's images, and ${mayHaveCopies} may have them`);
    const files = await readReleaseFiles(found, options.architecture);
    const parsed = parseImageReference(reference);
    const image = parsed.digest ? reference : formatImageReference({ ...parsed, tag: undefined, digest });
    return { files: withImagesFrom(files, copied && repository, copied?.architectures), digest, image };
  };
  return withImage(reference, { ...options, signal }, read).finally(release);
}

/** Where a pull would now find copies of the release's images, if anywhere. It downloads no layer. */
export function findCopies(reference: string, options: RegistryOptions): Promise<Copies | undefined> {
  return withImage(reference, options, async ({ source, manifest }, repository) => {
    const copied = await readCopiedImages(source, manifest.digest);
    return copied && { ...copied, repository };
  });
}

/**
 * Reads layers from the top down, without downloading the base system. An image that Keelson built has opaque markers
 * that say where to stop. In other images, small layers may be patches, and are always read. Large layers are read until
 * `manifests/` has been found: in the layer with image-references, or in or above a large layer below that.
 */
export async function readReleaseFiles(image: Image, architecture = ownArchitecture()): Promise<ReleaseFiles> {
  const { layers } = await imageFor(image, architecture);
  const overlay = new Overlay();
  let [hasReferences, hasManifests, skipLarge] = [false, false, false];
  for (const layer of layers.toReversed()) {
    if (overlay.isOpaque()) break;
    const large = layer.size > largeLayerBytes;
    if (large && skipLarge) continue;
    const paths = await overlay.addLowerLayer(uncompressed(image.source, layer)).catch((error: unknown) => {
      throw new Error(`layer ${layer.digest}: ${messageOf(error)}`, { cause: error });
    });
    const addsManifests = paths.some((path) => path.startsWith("manifests/"));
    if (paths.includes(imageReferencesFile)) {
      [hasReferences, hasManifests, skipLarge] = [true, addsManifests, addsManifests];
    } else if (hasReferences) {
      hasManifests ||= addsManifests;
      skipLarge ||= large && hasManifests;
    }
  }
  const files = overlay.files();
  if (!files.has(imageReferencesFile)) throw new Error(`the image is not a release: it has no /${imageReferencesFile}`);
  return files;
}

async function* uncompressed(source: ImageSource, layer: Descriptor): AsyncGenerator<Uint8Array> {
  checkLimit(layerLimit, layer.size);
  if (!/(?:gzip|zstd|\.tar)$/.test(layer.mediaType))
    throw new Error(`it is ${layer.mediaType}, and only tar layers can be read: plain, gzip or zstd`);
  yield* decompress(source.blob(layer));
}

async function imageFor({ source, manifest }: Image, architecture: string, depth = 0): Promise<Manifest> {
  if (manifest.config) return manifest;
  if (depth > 2) throw new Error("the image's indexes are nested too deeply");
  const candidates = linuxImages(manifest);
  const chosen =
    candidates.find(({ platform }) => platform?.architecture === architecture) ??
    candidates.find(({ platform }) => !platform);
  if (!chosen) {
    const offered = candidates.map(({ platform }) => platform?.architecture).join(", ") || "none";
    throw new Error(`the index has no image for linux/${architecture} (it has: ${offered})`);
  }
  return imageFor({ source, manifest: await requireManifest(source, chosen.digest) }, architecture, depth + 1);
}

/** Leaves out other systems, artifacts, and the attestations that builders list as `unknown/unknown`. */
export function linuxImages(index: Manifest): Descriptor[] {
  return index.manifests
    .filter(isManifest)
    .filter(({ platform, artifactType }) => (platform ? platform.os === "linux" : !artifactType));
}
