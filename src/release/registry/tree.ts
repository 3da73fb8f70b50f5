import type { Chunks } from "../chunks.ts";
import { cosignTag } from "./attachments.ts";
import { type Descriptor, type Image, type ImageSource, isManifest, type Manifest } from "./oci.ts";
import { readSmallBlob, requireManifest } from "./oci.ts";

/** The manifests of an image and of what is attached to it. Reading them first tells what a copy will take. */
export interface ImageTree extends Image {
  children: ImageTree[];
  /** The entries of an index that are for other architectures, with their manifests where the source has them. */
  omitted: { entry: Descriptor; bytes?: Buffer }[];
  /** The layers under cosign's `.sig` and `.att` tags. */
  signatures: Descriptor[];
  attestations: Descriptor[];
  /** What is under cosign's `.sbom` tag. It may be signed itself, so it keeps its digest. */
  sbom?: ImageTree;
  referrers: ImageTree[];
}

export type SourceBlob = Descriptor & { source: ImageSource; content: () => Chunks };

const maxDepth = 4;
/** On the entry of an attestation, which builders list as `unknown/unknown`: the image that it describes. */
const attestedImage = "vnd.docker.reference.digest";

/** Without `architectures`, it takes them all. */
export async function readTree(image: Image, architectures?: readonly string[], depth = 0): Promise<ImageTree> {
  if (depth > maxDepth) throw new Error("the image's indexes and attachments are nested too deeply");
  const { source, manifest } = image;
  const tree: ImageTree = {
    source,
    manifest,
    children: [],
    omitted: [],
    signatures: [],
    attestations: [],
    referrers: [],
  };
  const chosen = chosenEntries(manifest, architectures);
  for (const entry of manifest.manifests.filter(isManifest)) {
    if (chosen.includes(entry)) {
      const child = await requireManifest(source, entry.digest);
      tree.children.push(await readTree({ source, manifest: child }, architectures, depth + 1));
    } else {
      // An earlier copy stored it as a blob.
      const found = await source.manifest(entry.digest);
      tree.omitted.push({ entry, bytes: found?.bytes ?? (await readSmallBlob(source, entry).catch(() => undefined)) });
    }
  }
  const [signed, attested, sbom] = await Promise.all(
    (["sig", "att", "sbom"] as const).map((kind) => source.manifest(cosignTag(manifest.digest, kind))),
  );
  tree.signatures = signed?.layers ?? [];
  tree.attestations = attested?.layers ?? [];
  if (sbom) tree.sbom = await readTree({ source, manifest: sbom }, undefined, depth + 1);
  for (const { digest } of await source.referrers(manifest.digest)) {
    // A referrers tag may still list a manifest that has been deleted.
    const referrer = await source.manifest(digest);
    if (referrer) tree.referrers.push(await readTree({ source, manifest: referrer }, undefined, depth + 1));
  }
  return tree;
}

/** The digests of an image's layers, without what is attached to it. */
export async function readLayers(image: Image, architectures?: readonly string[], depth = 0): Promise<string[]> {
  if (depth > maxDepth) throw new Error("the image's indexes are nested too deeply");
  const { source, manifest } = image;
  const layers = manifest.layers.map(({ digest }) => digest);
  for (const { digest } of chosenEntries(manifest, architectures)) {
    const child = { source, manifest: await requireManifest(source, digest) };
    layers.push(...(await readLayers(child, architectures, depth + 1)));
  }
  return layers;
}

function chosenEntries(index: Manifest, architectures?: readonly string[]): Descriptor[] {
  const entries = index.manifests.filter(isManifest);
  return entries.filter((entry) => {
    const { platform } = entries.find(({ digest }) => digest === entry.annotations?.[attestedImage]) ?? entry;
    return !architectures || !platform || [...architectures, "unknown"].includes(platform.architecture);
  });
}

export function nodesOf(tree: ImageTree): ImageTree[] {
  return [tree, ...[...tree.children, ...tree.referrers, ...(tree.sbom ? [tree.sbom] : [])].flatMap(nodesOf)];
}

/** Such a layer may not be passed on, and its registry need not have it. A node gets it from its URLs. */
export function isForeign({ mediaType, urls }: Descriptor): boolean {
  return /\.(?:foreign|nondistributable)\./.test(mediaType) && Array.isArray(urls) && urls.length > 0;
}

/**
 * The manifests of omitted architectures, as blobs. docker-registry 2 refuses an index whose entries it lacks, and
 * looks for them among a repository's blobs too. As manifests, they would be refused without their layers.
 */
export function omittedManifests({ source, omitted }: ImageTree): SourceBlob[] {
  return omitted.flatMap(({ entry, bytes }) => (bytes ? [{ ...entry, source, content: () => [bytes] }] : []));
}

/** Every blob that a copy of the trees needs, once. */
export function blobsOf(trees: ImageTree[]): SourceBlob[] {
  const blobs = trees.flatMap(nodesOf).flatMap((node) => {
    const { source, manifest, signatures, attestations } = node;
    const listed = manifest.manifests.filter((entry) => !isManifest(entry));
    const own = manifest.config ? [manifest.config, ...manifest.layers.filter((layer) => !isForeign(layer))] : listed;
    const read = [...own, ...signatures, ...attestations].map((blob) => ({
      ...blob,
      source,
      content: () => source.blob(blob),
    }));
    return [...read, ...omittedManifests(node)];
  });
  return [...new Map(blobs.map((blob) => [blob.digest, blob])).values()];
}
