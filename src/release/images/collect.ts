import * as z from "zod";
import { messageOf } from "../../api/text.ts";
import { parseDocument } from "../../api/validation.ts";
import { withoutPinnedTag } from "../format/image-words.ts";
import { withImage } from "../registry/locate.ts";
import { type Image, type ImageSource, readSmallBlob, requireManifest } from "../registry/oci.ts";
import type { RegistryOptions } from "../registry/options.ts";
import { parseImageReference } from "../registry/reference.ts";
import { inParallel } from "../registry/transfer.ts";
import { type ImageTree, isForeign, nodesOf, readLayers, readTree } from "../registry/tree.ts";
import type { CopiedImages } from "./copied.ts";

/** A release, as far as its images are concerned. */
export interface ImageList {
  /** The folder, file or image, as the user gave it. */
  name: string;
  version: string;
  /** The pull specs in `image-references`. */
  references: string[];
  /** Set if the images were copied to where the release is. */
  copies?: CopiedImages & { source: ImageSource };
}

export interface CollectOptions extends RegistryOptions {
  /** By default all, or all that the source's own copies have. */
  architectures?: string[];
  onWarning?: (message: string) => void;
}

const platformSchema = z.object({ architecture: z.string().nullish() });
const digestOf = (reference: string): string | undefined => parseImageReference(reference).digest;
const listed = (heading: string, lines: string[]): string => [heading, ...lines].join("\n  ");

/** Reads from the release's own copies if it has them: a site may not be able to reach the vendor. */
async function readImage<T>(
  { name, copies }: ImageList,
  reference: string,
  options: RegistryOptions,
  use: (image: Image) => Promise<T>,
): Promise<T> {
  if (!copies) return withImage(reference, options, use);
  try {
    return await use({
      source: copies.source,
      manifest: await requireManifest(copies.source, digestOf(reference) ?? ""),
    });
  } catch (error) {
    throw new Error(`cannot read the copy of ${reference} in ${name}: ${messageOf(error)}`, { cause: error });
  }
}

function hasCopies({ copies }: ImageList, architectures: string[] | undefined): boolean {
  const held = copies?.architectures;
  return held ? (architectures?.every((name) => held.includes(name)) ?? false) : copies !== undefined;
}

/** Reads the manifests of every image, and refuses what cannot be copied. An `older` release may have what is gone. */
export async function collectImages(
  release: ImageList,
  older: ImageList[],
  options: CollectOptions,
): Promise<ImageTree[]> {
  const { architectures, onWarning } = options;
  const unpinned = release.references.filter((reference) => !digestOf(reference));
  if (unpinned.length > 0) {
    const heading =
      "an image can be copied only if the release pins its digest. Build it without --no-pin. Not pinned:";
    throw new Error(listed(heading, unpinned));
  }
  if (release.copies && !hasCopies(release, architectures)) {
    const held = release.copies.architectures?.join(", ");
    throw new Error(
      `${release.name} has images only for ${held}. Copy other architectures from where it was published`,
    );
  }

  const read = (image: Image): Promise<ImageTree> => readTree(image, architectures);
  const problems: string[] = [];
  // An image with two names is read under both, since each may have its own signatures. Its copies are in one place.
  const keyOf = release.copies ? digestOf : withoutPinnedTag;
  const references = [...new Map(release.references.map((reference) => [keyOf(reference), reference])).values()];
  const found = await inParallel(references, async (reference) => {
    const isSame = (other: string): boolean => digestOf(other) === digestOf(reference);
    const spare = older.find((old) => hasCopies(old, architectures) && old.references.some(isSame));
    try {
      const tree = await readImage(release, reference, options, read).catch((error: unknown) => {
        if (!spare) throw error;
        return readImage(spare, reference, options, read);
      });
      return [{ reference, tree, offered: architectures ? await architecturesOf(tree) : [] }];
    } catch (error) {
      problems.push(messageOf(error));
      return [];
    }
  });
  if (problems.length > 0) throw new Error(listed("nothing was copied, because of these images:", problems.toSorted()));

  const images = found.flat();
  const all = [...new Set(images.flatMap(({ offered }) => offered))].toSorted();
  const unknown = architectures?.filter((name) => !all.includes(name)) ?? [];
  if (all.length > 0 && unknown.length > 0)
    throw new Error(`no image of the release is for ${unknown.join(" or ")}. They are for: ${all.join(", ")}`);
  for (const { reference, tree, offered } of images) {
    if (offered.length > 0 && !offered.some((name) => architectures?.includes(name)))
      onWarning?.(`${reference} is not for ${architectures?.join(" or ")}, only for ${offered.join(", ")}`);
    if (nodesOf(tree).some(({ manifest }) => manifest.layers.some(isForeign)))
      onWarning?.(`${reference} has non-distributable layers, which are not copied: nodes get them from their URLs`);
  }
  return images.map(({ tree }) => tree);
}

/** Empty for an artifact, which has no architecture. */
async function architecturesOf({ source, manifest, children }: ImageTree): Promise<string[]> {
  const { config, manifests } = manifest;
  const names = manifests.map(({ platform }) => platform?.architecture);
  if (config && /image\.(?:config\.)?v1\+json$/.test(config.mediaType)) {
    const bytes = await readSmallBlob(source, config);
    names.push(parseDocument(platformSchema, bytes, `the configuration ${config.digest}`).architecture ?? undefined);
  }
  if (names.includes(undefined)) for (const child of children) names.push(...(await architecturesOf(child)));
  return [...new Set(names.flatMap((name) => (name && name !== "unknown" ? [name] : [])))];
}

/**
 * The layers that a site got with `old`. If `old` does not say for which architectures, they are taken to be the same
 * as now. An image that can no longer be read counts for nothing, which makes the copy larger but never incomplete.
 */
export async function layersOf(old: ImageList, options: CollectOptions): Promise<string[]> {
  const held = old.copies?.architectures;
  const architectures = held?.filter((name) => options.architectures?.includes(name) ?? true) ?? options.architectures;
  const layers = await inParallel([...new Set(old.references.filter(digestOf))], (reference) =>
    readImage(old, reference, options, (image) => readLayers(image, architectures)).catch((error: unknown) => {
      options.onWarning?.(`nothing is left out for an image of ${old.version}: ${messageOf(error)}`);
      return [];
    }),
  );
  return layers.flat();
}
