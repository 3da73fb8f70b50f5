import { join } from "node:path";
import { canonicalJson, objectsAt, replaceInStrings, stringAt, type JsonObject } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import type { KubeObject } from "../../api/object.ts";
import { messageOf } from "../../api/text.ts";
import { annotationKeys } from "../format/annotations.ts";
import { containersOf } from "../format/containers.ts";
import { readDocuments } from "../format/documents.ts";
import { imagesIn } from "../format/metadata.ts";
import { digestPattern, formatImageReference, parseImageReference } from "../registry/reference.ts";
import { ReleaseError, type Problem } from "../format/release.ts";
import { mayHaveReferences } from "../values/references.ts";
import { imageList, type ParsedComponent, type Source } from "./sources.ts";

export type ImageOptions = {
  /** Pull specs to use instead, by the image's name in the release or by its repository. */
  images?: Record<string, string>;
  /** Gives the digest of a tagged image. Without it, images are left as they are written. */
  resolveDigest?: (image: string) => Promise<string>;
  /** Whether Jobs too say which tags were pinned. One that an earlier build left without that would run again. */
  notesJobs?: boolean;
  /** Whether `${keelson.…}` in an image is a reference. */
  allowsReferences?: boolean;
};

type Use = { name?: string; file: string; line?: number };
export type DeclaredImage = { name: string; placeholder: string; file: string };
type Images = Map<string, string>;

const concurrentLookups = 8;

/** The images that a component names in its own `image-references`. */
export function declaredImages(
  { parsed, origin }: Pick<ParsedComponent, "parsed" | "origin">,
  problems: Problem[],
): DeclaredImage[] {
  const list = parsed.get(imageList);
  const images = imagesIn(list && readDocuments(list, problems)[0]?.value);
  return Object.entries(images).map(([name, placeholder]) => ({ name, placeholder, file: join(origin, imageList) }));
}

/** The fields that hold an image: a container's own, and by the convention of operators its `RELATED_IMAGE_*`. */
function imageFields(body: KubeObject): { holder: JsonObject; key: string; image: string }[] {
  return containersOf(body).flatMap((container) => {
    const related = objectsAt(container, "env").filter((item) => stringAt(item, "name")?.startsWith("RELATED_IMAGE_"));
    const fields = [{ holder: container, key: "image" }, ...related.map((holder) => ({ holder, key: "value" }))];
    return fields.map((one) => ({ ...one, image: stringAt(one.holder, one.key) ?? "" })).filter(({ image }) => image);
  });
}

const repositoryOf = (image: string): string => image.replace(/@.*/, "").replace(/:[^/:]*$/, "");
const shortName = (image: string): string => repositoryOf(image).replace(/.*\//, "");

async function pinned(image: string, { resolveDigest, allowsReferences }: ImageOptions): Promise<string> {
  if (allowsReferences && mayHaveReferences(image)) {
    // A digest that is written out fixes the content, wherever a cluster pulls it from.
    if (!resolveDigest || digestPattern.test(image.split("@").at(-1) ?? "")) return image;
    const cause = `the image ${image} depends on a cluster's value, so the build cannot pin it`;
    throw new Error(`${cause}. End it with @sha256:DIGEST, or build with --no-pin`);
  }
  const { registry, repository, digest } = parseImageReference(image);
  if (!resolveDigest) return image;
  return formatImageReference({ registry, repository, digest: digest ?? (await resolveDigest(image)) });
}

/** Maps each image as written to its final pull spec. `pinnedOnly` leaves out those that were replaced by another. */
async function resolveAll(
  uses: Map<string, Use>,
  options: ImageOptions,
): Promise<{ targets: Images; pinnedOnly: Images }> {
  const problems: Problem[] = [];
  const replacements = new Map(Object.entries(options.images ?? {}));
  const unused = new Set(replacements.keys());
  const targets = new Map<string, string>();
  const replaced = new Set<string>();
  const queue = uses.entries();
  const work = async (): Promise<void> => {
    for (const [image, { name = shortName(image), ...place }] of queue) {
      const key = [image, repositoryOf(image), name].find((candidate) => replacements.has(candidate)) ?? "";
      unused.delete(key);
      if (replacements.has(key)) replaced.add(image);
      try {
        targets.set(image, await pinned(replacements.get(key) ?? image, options));
      } catch (error) {
        problems.push({ ...place, message: messageOf(error) });
      }
    }
  };
  await Promise.all(Array.from({ length: concurrentLookups }, work));
  for (const name of unused) problems.push({ file: "--image", message: `no manifest uses an image named ${name}` });
  if (problems.length > 0) throw new ReleaseError(problems);
  return { targets, pinnedOnly: new Map([...targets].filter(([image]) => !replaced.has(image))) };
}

/** A pinned image has no tag, so only this shows that pods which Helm started already run it. */
function notePins(body: KubeObject, pinnedOnly: Images): void {
  const images = imageFields(body).map(({ image }) => image);
  const pins = [...pinnedOnly].filter(([image, target]) => images.includes(image) && target !== image);
  if (pins.length === 0) return;
  const note = canonicalJson(Object.fromEntries(pins));
  body.metadata.annotations = { ...body.metadata.annotations, [annotationKeys.pinnedImages]: note };
}

/** Pins the images in `sources`, in place. Returns them by their name in the release. */
export async function pinImages(sources: Source[], declared: DeclaredImage[], options: ImageOptions): Promise<Images> {
  const objects = sources.flatMap(({ file, objects }) => objects.map((object) => ({ file, ...object })));
  const fields = objects.flatMap(({ body, file, line }) =>
    imageFields(body).map((field) => ({ ...field, place: { file, line } })),
  );
  const uses = new Map<string, Use>(declared.map(({ placeholder, ...use }) => [placeholder, use]));
  for (const { image, place } of fields) if (!uses.has(image)) uses.set(image, place);
  const { targets, pinnedOnly } = await resolveAll(uses, options);

  // A declared image is replaced wherever it appears as a whole word, including in arguments and embedded configuration.
  const placeholders = new Set(declared.map(({ placeholder }) => placeholder));
  const replace = (text: string): string =>
    text.replaceAll(/\w(?:[\w./:@-]*\w)?/g, (word) => (placeholders.has(word) && targets.get(word)) || word);
  if (placeholders.size > 0) for (const { body } of objects) replaceInStrings(body, replace);
  for (const { body } of objects) if (options.notesJobs || !isKind(body, kinds.job)) notePins(body, pinnedOnly);
  for (const { holder, key, image } of fields) holder[key] = targets.get(image) ?? image;

  const named = new Map<string, string>();
  const undeclared = fields.map(({ image }) => image).filter((image) => !placeholders.has(image));
  const wanted = [...declared, ...undeclared.map((image) => ({ name: shortName(image), placeholder: image }))];
  for (const { name, placeholder } of wanted) {
    const target = targets.get(placeholder) ?? placeholder;
    // `image-references` lists what can be pulled, and this differs between clusters.
    if (mayHaveReferences(target)) continue;
    let unique = name;
    for (let count = 2; (named.get(unique) ?? target) !== target; count++) unique = `${name}-${count}`;
    named.set(unique, target);
  }
  return named;
}
