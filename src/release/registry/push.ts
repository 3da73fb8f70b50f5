import { readLayout, writeLayout } from "../archive/layout.ts";
import { ownArchitecture } from "../architecture.ts";
import { withoutStaleEntries } from "../format/built-index.ts";
import { readReleaseFolder } from "../format/folder.ts";
import { isReference, kindOfSource, withSourceInErrors } from "../open.ts";
import { parseRelease } from "../format/parse.ts";
import type { ReleaseFiles } from "../format/release.ts";
import { collectImages, type CollectOptions, type ImageList, layersOf } from "../images/collect.ts";
import { type CopiedImages, readCopiedImages, writeCopiedImages } from "../images/copied.ts";
import { checkLeftOut, checkSparseIndexes, isLeftOut } from "../images/target.ts";
import { assembleImage } from "./assemble.ts";
import { putBlobs, putManifests } from "./copy.ts";
import { DigestMismatchError } from "./digests.ts";
import { withImage } from "./locate.ts";
import type { Image, Repository } from "./oci.ts";
import type { RegistryOptions } from "./options.ts";
import { readReleaseFiles } from "./pull.ts";
import { formatImageReference, parseImageReference } from "./reference.ts";
import { openRepository, type RemoteRepository } from "./repository.ts";
import { createMemoryRepository } from "./memory.ts";
import type { TransferOptions } from "./transfer.ts";
import { blobsOf, type ImageTree, readTree } from "./tree.ts";

export interface PushOptions extends CollectOptions, TransferOptions {
  /** An image, in a registry or a file, to use as the base of the release's layer. */
  base?: string;
  /** Whether to copy the images of `image-references` too. By default, if the source has copies or `since` is given. */
  withImages?: boolean;
  /** Releases that the site has, with their images. A file leaves out their layers. */
  since?: string[];
}

export interface PushedRelease {
  version: string;
  digest: string;
  /** The reference by digest, or the file. */
  image: string;
  /** Set if images were copied. */
  images?: { count: number; architectures?: string[]; leftOutBytes: number };
}

type Source = ImageList & { files: ReleaseFiles; original?: Image };
/** `images` is undefined for a copy of the release alone. */
type Copy = { from: Source; older: Source[]; release: ImageTree; images?: ImageTree[]; tag?: string };

/**
 * Publishes a folder, a file or an image to a registry, or to a file whose name ends in `.tar`. An image keeps its
 * digest and signatures, unless it is given a new base. The tag defaults to the release's version.
 */
export async function pushRelease(source: string, target: string, given: PushOptions = {}): Promise<PushedRelease> {
  if (!isReference(target) && !target.endsWith(".tar")) {
    throw new Error(`${target} is neither a file ending in .tar nor an image with its registry`);
  }
  const location = isReference(target) ? parseImageReference(target) : undefined;
  const chosen = given.architectures;
  const architecture = given.architecture ?? (chosen?.includes(ownArchitecture()) ? undefined : chosen?.[0]);
  const from = await openSource(source, { ...given, architecture });
  const options = { ...given, architecture, architectures: chosen ?? from.copies?.architectures };
  const { version, files, original } = from;
  const base = options.base ? await openImage(options.base, options) : undefined;
  const release = await readTree(original && !base ? original : await assembleImage(files, version, base));
  const { digest } = release.manifest;
  if (location?.digest && location.digest !== digest) {
    throw new Error(`the release's digest is ${digest}, so it cannot be pushed as ${location.digest}`);
  }

  const older = await Promise.all((options.since ?? []).map((name) => openSource(name, options)));
  const withImages = options.withImages ?? (from.copies !== undefined || older.length > 0);
  const images = withImages ? await collectImages(from, older, options) : undefined;
  const tag = location?.tag ?? (location?.digest ? undefined : version.replaceAll("+", "_"));
  const copy = { from, older, release, images, tag };
  let leftOutBytes = 0;
  try {
    if (location) await copyToRegistry(copy, openRepository(location, "pull,push", options), options);
    else leftOutBytes = await copyToFile(copy, target, options);
  } catch (error) {
    throw damagedSource(error, copy) ?? error;
  }
  const image = location ? formatImageReference({ ...location, tag: undefined, digest }) : target;
  const { architectures } = options;
  const count = new Set(images?.map(({ manifest }) => manifest.digest)).size;
  return { version, digest, image, ...(images && { images: { count, architectures, leftOutBytes } }) };
}

/** A blob is checked while it is written, so the error names the target, although the source is at fault. */
function damagedSource(error: unknown, copy: Copy): Error | undefined {
  if (!(error instanceof DigestMismatchError))
    return error instanceof Error ? damagedSource(error.cause, copy) : undefined;
  const { from, older, release, images = [] } = copy;
  const source = blobsOf([...images, release]).find(({ digest }) => digest === error.digest)?.source;
  const name = source?.location
    ? formatImageReference(source.location)
    : [from, ...older].find(({ original }) => original && original.source === source)?.name;
  return name ? new Error(`cannot read ${name}: ${error.message}`, { cause: error }) : undefined;
}

/** A registry says itself what it has, so `since` leaves nothing out. */
async function copyToRegistry(copy: Copy, target: RemoteRepository, options: PushOptions): Promise<void> {
  const { from, release, images } = copy;
  const blobs = blobsOf([...(images ?? []), release]);
  await checkLeftOut(blobs, target, from);
  await checkSparseIndexes(images ?? [], target);
  await putBlobs(blobs, target, options);
  await finish(copy, target, { architectures: options.architectures });
}

/** Returns the size of what was left out. Manifests never are, so the file can be the `since` of the next one. */
async function copyToFile(copy: Copy, path: string, options: PushOptions): Promise<number> {
  const { from, older, release, images = [] } = copy;
  const known = new Set<string>();
  for (const old of older) for (const digest of await layersOf(old, options)) known.add(digest);
  const inherited = from.copies?.since ?? [];
  const blobs = blobsOf(images);
  const leftOut = new Set(blobs.filter((blob) => known.has(blob.digest) || (inherited.length > 0 && isLeftOut(blob))));
  const since = leftOut.size > 0 ? [...new Set([...inherited, ...older.map(({ version }) => version)])] : undefined;

  // The repository only notes where each blob is. `writeLayout` reads them.
  const repository = createMemoryRepository();
  const included = [...blobsOf([release]), ...blobs.filter((blob) => !leftOut.has(blob))];
  for (const blob of included) await repository.putBlob(blob, blob.content);
  await finish(copy, repository, { architectures: options.architectures, since });
  await writeLayout(path, repository, { ...options, keepPartial: images.length > 0 });
  return [...leftOut].reduce((sum, { size }) => sum + size, 0);
}

/** In this order, so that whoever finds the release finds the record, and whoever finds that finds the images. */
async function finish({ release, images, tag }: Copy, target: Repository, record: CopiedImages): Promise<void> {
  if (images) {
    await putManifests(images, target, { keep: true });
    await writeCopiedImages(target, release.manifest.digest, record);
  }
  await putManifests([release], target, { keep: images !== undefined });
  if (tag) await target.putManifest(release.manifest, tag);
}

async function openSource(name: string, options: RegistryOptions): Promise<Source> {
  const original = (await kindOfSource(name)) === "folder" ? undefined : await openImage(name, options);
  const files = original
    ? await withSourceInErrors(name, () => readReleaseFiles(original, options.architecture))
    : withoutStaleEntries(await readReleaseFolder(name));
  // Parsing also refuses a release that a cluster could not load.
  const { version, images } = parseRelease(files, { image: name });
  const record =
    original && (await withSourceInErrors(name, () => readCopiedImages(original.source, original.manifest.digest)));
  const copies = record && { ...record, source: original.source };
  return { name, version, references: Object.values(images), copies, files, original };
}

async function openImage(source: string, options: RegistryOptions): Promise<Image> {
  const kind = await kindOfSource(source);
  if (kind === "folder") throw new Error(`${source} is a folder, not an image`);
  if (kind === "file") return withSourceInErrors(source, () => readLayout(source));
  return withImage(source, options, (image) => image);
}
