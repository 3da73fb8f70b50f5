// A release whose images were copied to a site runs those copies. Only the location of an image changes.
import * as z from "zod";
import { type Json, replaceInStrings } from "../../api/json.ts";
import { parseDocument } from "../../api/validation.ts";
import { digestPattern, formatImageReference, parseImageReference } from "../registry/reference.ts";
import { valueProblem } from "../values/parameters.ts";
import { repositoryOf, withoutPinnedTag } from "./image-words.ts";
import type { Release, ReleaseFiles } from "./release.ts";

/**
 * Says where the copies are. It is stored with the release, so that a restart or a rollback asks no registry. It is
 * outside the release's folders, which are all that is read of an image or a folder, so no release can bring its own.
 */
export const imagesFromFile = "cluster/images-from.json";

function isRepository(text: string): boolean {
  try {
    const { registry, repository } = parseImageReference(text);
    return formatImageReference({ registry, repository }) === text;
  } catch {
    return false;
  }
}

const fileSchema = z.object({
  format: z.literal(1, "this format needs a newer Keelson"),
  repository: z.string().refine(isRepository, "must be a registry and a repository, with no tag or digest"),
  architectures: z.array(z.string()).optional(),
});

/** The same release, with its images in `repository`. Without one, it is the release as it was published. */
export function withImagesFrom(
  files: ReleaseFiles,
  repository: string | undefined,
  architectures?: string[],
): ReleaseFiles {
  const result = new Map(files);
  if (repository) result.set(imagesFromFile, Buffer.from(JSON.stringify({ format: 1, repository, architectures })));
  else result.delete(imagesFromFile);
  return result;
}

export type Copies = { repository: string; architectures?: string[] };

export function readImagesFrom(files: ReleaseFiles): Copies | undefined {
  const bytes = files.get(imagesFromFile);
  return bytes && parseDocument(fileSchema, bytes, imagesFromFile);
}

/** Whether this is the name of a release that came from files. No registry can have such a name. */
export const isStandIn = (image: string): boolean => /^[^/]*\.invalid\//.test(image);

export const digestOfImage = (image: string): string | undefined =>
  image.split("@").find((part, index) => index === 1 && digestPattern.test(part));

/** The original of each image that was replaced, by the name that it has now. */
type Originals = Record<string, string>;

/** Replaces the location of each of `images` that has a digest, wherever it is a whole word, with or without a tag. */
export function relocator(
  images: readonly string[],
  repository: string,
): (text: string, originals?: Originals) => string {
  const pinned = new Set(images.filter(digestOfImage).map(withoutPinnedTag));
  const names = new Set([...pinned].map((image) => repositoryOf(image).replaceAll(/\W/g, "\\$&")));
  if (names.size === 0) return (text) => text;
  // The end of a longer name is another image, and so is what follows a parameter. A scheme such as `docker://` is no name,
  // nor is the `\n` of JSON inside a string.
  const start = String.raw`(?:(?<=\\[nrt])|(?<!\w[.-]?|[^/]/|\}))`;
  const pattern = new RegExp(String.raw`${start}(${[...names].join("|")})(:[\w.-]{1,128})?(@\w+:\w+)`, "g");
  return (text, originals = {}) => {
    if (!text.includes("@sha")) return text;
    return text.replaceAll(pattern, (word, name: string, tag: string | undefined, digest: string) => {
      if (!pinned.has(name + digest)) return word;
      const copy = `${repository}${tag ?? ""}${digest}`;
      originals[copy] = word;
      return copy;
    });
  };
}

/**
 * Changes the release's own lists in place, and returns what does the same to an object. The release's own image, which
 * `{{.ReleaseImage}}` names, is in the same repository, unless its name is a stand-in for files.
 */
export function relocateRelease(release: Release, { repository, architectures }: Copies): (body: Json) => Originals {
  const own = isStandIn(release.image) ? [] : [release.image];
  const relocate = relocator([...Object.values(release.images), ...own], repository);
  release.imagesFrom = repository;
  if (architectures) release.copiedArchitectures = architectures;
  replaceInStrings(release.images, relocate);
  for (const definition of Object.values(release.declarations?.definitions ?? {}))
    if ("of" in definition && typeof definition.of === "string") definition.of = relocate(definition.of);
  for (const parameter of Object.values(release.declarations?.parameters ?? {})) {
    const value = typeof parameter.default === "string" && relocate(parameter.default);
    if (value && !valueProblem(parameter, value)) parameter.default = value;
  }
  return (body) => {
    const originals: Originals = {};
    replaceInStrings(body, (text) => relocate(text, originals));
    return originals;
  };
}
