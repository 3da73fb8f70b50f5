// Pins the images of a build, and lists them for `image-references`.
import { join } from "node:path";
import { canonicalJson, replaceInStrings } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import type { KubeObject } from "../../api/object.ts";
import { annotationKeys } from "../format/annotations.ts";
import { readDocuments } from "../format/documents.ts";
import { replaceWords, repositoryOf } from "../format/image-words.ts";
import { imagesIn } from "../format/metadata.ts";
import type { Problem } from "../format/release.ts";
import { mayHaveReferences } from "../values/references.ts";
import { extendChecksums } from "./image-checksums.ts";
import { lookUpImages, type LookupOptions, type Target, type Use } from "./image-lookup.ts";
import { componentRemedies, describeField, describeFind, type Remedies } from "./image-report.ts";
import { fullForm, tryParseImage } from "./image-rules.ts";
import { containerImagesOf, searchObject, type Field, type Find } from "./image-search.ts";
import { imageList, type ParsedComponent, type Source } from "./sources.ts";

type Place = Omit<Problem, "message">;

export type ImageOptions = LookupOptions & {
  /** Whether Jobs too say which tags were pinned. One that an earlier build left without that would run again. */
  notesJobs?: boolean;
  /** Images that the user has named, each with its place in the platform file. */
  includedImages?: (Place & { image: string })[];
  /** Texts and repositories that are no images, outside a container's own. */
  ignoredImages?: string[];
  remedies?: Remedies;
};

export type DeclaredImage = { name: string; placeholder: string; file: string };

/** `fields` are the containers' own images, and `finds` are all the others. */
type Searched = { body: KubeObject; place: Place; fields: Field[]; finds: Find[] };

/** The images that a component names in its own `image-references`. */
export function declaredImages(
  { parsed, origin }: Pick<ParsedComponent, "parsed" | "origin">,
  problems: Problem[],
): DeclaredImage[] {
  const list = parsed.get(imageList);
  const images = imagesIn(list && readDocuments(list, problems)[0]?.value);
  return Object.entries(images).map(([name, placeholder]) => ({ name, placeholder, file: join(origin, imageList) }));
}

const shortName = (image: string): string => repositoryOf(image).replace(/.*\//, "");
const isSure = ({ verdict }: Find): boolean => verdict === "Sure";

function search(sources: Source[], placeholders: ReadonlySet<string>, options: ImageOptions): Searched[] {
  const objects = sources
    .flatMap(({ file, objects }) => objects.map((object) => ({ file, ...object })))
    .map(({ body, file, line }) => ({ body, place: { file, line }, fields: containerImagesOf(body) }));
  const run = objects.flatMap(({ fields }) => fields.map(({ text }) => text));
  const context = {
    images: new Set(run.map(fullForm)),
    registries: new Set(run.flatMap((image) => tryParseImage(image)?.registry ?? [])),
    included: new Set(options.includedImages?.map(({ image }) => fullForm(image))),
  };
  const ignored = new Set(options.ignoredImages?.map(fullForm));
  const isSettled = ({ image, verdict }: Find): boolean => {
    if (context.included.has(fullForm(image))) return verdict === "Split";
    if (placeholders.has(image)) return verdict !== "Base64";
    return ignored.has(fullForm(image)) || ignored.has(fullForm(repositoryOf(image)));
  };
  return objects.map((one) => ({ ...one, finds: searchObject(one.body, context).filter((find) => !isSettled(find)) }));
}

/** By the image as it is written. Containers come before the other finds, so that those never take their names. */
function usesOf(objects: Searched[], declared: DeclaredImage[], options: ImageOptions): Map<string, Use> {
  const { includedImages = [], remedies = componentRemedies } = options;
  const uses = new Map<string, Use>(declared.map(({ placeholder, ...use }) => [placeholder, use]));
  const add = (image: string, use: Omit<Use, "name">): void => {
    if (!uses.has(image)) uses.set(image, { name: shortName(image), ...use });
  };
  for (const { fields, place } of objects) for (const { text } of fields) add(text, place);
  const included = new Map(includedImages.map(({ image, ...place }) => [fullForm(image), place]));
  for (const { body, finds, place } of objects)
    for (const { image, field } of finds.filter(isSure)) {
      const explain = (error: string): string =>
        `${describeField(body, field)}: ${error}. To leave it as it is, ${remedies.ignore}`;
      add(image, included.get(fullForm(image)) ?? { ...place, explain });
    }
  const mentioned = new Set([...uses.keys()].map(fullForm));
  for (const { image, ...place } of includedImages) if (!mentioned.has(fullForm(image))) add(image, place);
  return uses;
}

const write = ({ holder, key }: Field, text: string): void => void Object.assign(holder, { [key]: text });

/** Returns what each image became, except those that were replaced by another. */
function pinObject({ fields, finds }: Searched, targets: Map<string, Target>): Map<string, string> {
  const sure = finds.filter(isSure);
  const pins = new Map<string, string>();
  const pin = (image: string, hasScheme = false): string => {
    const target = targets.get(image);
    // Operators parse the tag of an image that they are given, and some compare that image with their container's.
    // The tools that take `docker://` refuse a tag together with a digest.
    const keepsTag = !hasScheme && sure.some((find) => find.image === image);
    const result = (keepsTag ? target?.tagged : target?.plain) ?? image;
    if (result !== image && !target?.isReplaced) pins.set(image, result);
    return result;
  };
  for (const field of fields) write(field, pin(field.text));
  const texts = new Map<Field, string>();
  for (const { field, index, image, hasScheme } of sure.toReversed()) {
    const text = texts.get(field) ?? field.text;
    texts.set(field, text.slice(0, index) + pin(image, hasScheme) + text.slice(index + image.length));
  }
  for (const [field, text] of texts) write(field, text);
  return pins;
}

function listImages(uses: Iterable<[string, { name: string }]>, targets: Map<string, Target>): Map<string, string> {
  const named = new Map<string, string>();
  for (const [image, { name }] of uses) {
    const target = targets.get(image)?.plain;
    // `image-references` lists what can be pulled, and an image with a reference differs between clusters.
    if (!target || mayHaveReferences(target)) continue;
    let unique = name;
    for (let count = 2; (named.get(unique) ?? target) !== target; count++) unique = `${name}-${count}`;
    named.set(unique, target);
  }
  return named;
}

function warningsOf(objects: Searched[], absent: Map<string, string>, options: ImageOptions): Problem[] {
  const { includedImages = [], remedies = componentRemedies } = options;
  const unpinned = objects.flatMap(({ body, place, finds }) => {
    const messages = finds
      .filter((find) => !isSure(find) || absent.has(find.image))
      .map((find) => `${describeField(body, find.field)}: ${describeFind(find, remedies, absent.get(find.image))}`);
    return [...new Set(messages)].map((message) => ({ ...place, message }));
  });
  const pinned = objects.flatMap(({ fields, finds }) => [
    ...fields.map(({ text }) => fullForm(text)),
    ...finds.filter(isSure).map(({ image }) => fullForm(image)),
  ]);
  const unmentioned = includedImages
    .filter(({ image }) => !pinned.includes(fullForm(image)))
    .map(({ image, ...place }) => ({
      ...place,
      message: `no manifest has the text ${image}. It is listed and will be copied, but Keelson cannot point a cluster at the copy`,
    }));
  return [...unpinned, ...unmentioned];
}

/** Pins the images in `sources`, in place. Returns them by their name in the release. */
export async function pinImages(
  sources: Source[],
  declared: DeclaredImage[],
  options: ImageOptions,
): Promise<{ images: Map<string, string>; warnings: Problem[] }> {
  const placeholders = new Set(declared.map(({ placeholder }) => placeholder));
  const objects = search(sources, placeholders, options);
  const uses = usesOf(objects, declared, options);
  const { targets, absent } = await lookUpImages(uses, options);

  // A declared image is replaced wherever it appears as a whole word.
  const replaceDeclared = (text: string): string =>
    replaceWords(text, (word) => (placeholders.has(word) ? targets.get(word)?.plain : undefined));
  for (const object of objects) {
    const { body } = object;
    const pins = [...pinObject(object, targets)].filter(([image]) => !placeholders.has(image));
    if (placeholders.size > 0) replaceInStrings(body, replaceDeclared);
    if (pins.length === 0 || (!options.notesJobs && isKind(body, kinds.job))) continue;
    // Only this shows that pods which Helm started already run the pinned images.
    const note = canonicalJson(Object.fromEntries(pins));
    body.metadata.annotations = { ...body.metadata.annotations, [annotationKeys.pinnedImages]: note };
  }
  const changedIn = ({ finds }: Searched): string[] =>
    finds.filter(isSure).flatMap(({ image }) => {
      const result = targets.get(image)?.tagged ?? image;
      return result === image ? [] : [result];
    });
  extendChecksums(objects.map((object) => ({ body: object.body, images: changedIn(object) })));
  const names = declared.map((one): [string, DeclaredImage] => [one.placeholder, one]);
  return { images: listImages([...names, ...uses], targets), warnings: warningsOf(objects, absent, options) };
}
