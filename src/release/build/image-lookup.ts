// Gives each image of a build its final pull spec.
import { messageOf } from "../../api/text.ts";
import { repositoryOf } from "../format/image-words.ts";
import { ReleaseError, type Problem } from "../format/release.ts";
import { NoSuchImageError } from "../registry/locate.ts";
import { digestPattern, formatImageReference, parseImageReference } from "../registry/reference.ts";
import { mayHaveReferences } from "../values/references.ts";

export type LookupOptions = {
  /** Pull specs to use instead, by the image's name in the release or by its repository. */
  images?: Record<string, string>;
  /** Gives the digest of a tagged image. Without it, images are left as they are written. */
  resolveDigest?: (image: string) => Promise<string>;
  /** Whether `${keelson.…}` in an image is a reference. */
  allowsReferences?: boolean;
};

/** `explain` is for an image that only the rules found: its registry may lack it, and other errors must say where it is. */
export type Use = { name: string; file: string; line?: number; explain?: (error: string) => string };

/** `plain` has no tag once it is pinned, and `tagged` keeps it. */
export type Target = { plain: string; tagged: string; isReplaced: boolean };

const concurrentLookups = 8;

async function pinned(image: string, options: LookupOptions): Promise<Omit<Target, "isReplaced">> {
  const { resolveDigest, allowsReferences } = options;
  const asWritten = { plain: image, tagged: image };
  if (allowsReferences && mayHaveReferences(image)) {
    // A digest that is written out fixes the content, wherever a cluster pulls it from.
    if (!resolveDigest || digestPattern.test(image.split("@").at(-1) ?? "")) return asWritten;
    const cause = `the image ${image} depends on a cluster's value, so the build cannot pin it`;
    throw new Error(`${cause}. End it with @sha256:DIGEST, or build with --no-pin`);
  }
  const parsed = parseImageReference(image);
  if (!resolveDigest) return asWritten;
  const whole = { ...parsed, digest: parsed.digest ?? (await resolveDigest(image)) };
  return { plain: formatImageReference({ ...whole, tag: undefined }), tagged: formatImageReference(whole) };
}

/** Both maps are by the image as it is written. `absent` has the answers of the registries. */
export async function lookUpImages(
  uses: Map<string, Use>,
  options: LookupOptions,
): Promise<{ targets: Map<string, Target>; absent: Map<string, string> }> {
  const problems: Problem[] = [];
  const replacements = new Map(Object.entries(options.images ?? {}));
  const unused = new Set(replacements.keys());
  const [targets, absent] = [new Map<string, Target>(), new Map<string, string>()];
  const taken = new Set([...uses.values()].filter(({ explain }) => !explain).map(({ name }) => name));
  const queue = uses.entries();
  const work = async (): Promise<void> => {
    for (const [image, { name, explain, ...place }] of queue) {
      // A name means the container's image, and not another that only ends in the same word.
      const keys = [image, repositoryOf(image), ...(explain && taken.has(name) ? [] : [name])];
      const key = keys.find((candidate) => replacements.has(candidate)) ?? "";
      unused.delete(key);
      const isReplaced = replacements.has(key);
      try {
        targets.set(image, { ...(await pinned(replacements.get(key) ?? image, options)), isReplaced });
      } catch (error) {
        const message = messageOf(error);
        if (!explain || isReplaced) problems.push({ ...place, message });
        else if (error instanceof NoSuchImageError) absent.set(image, message);
        // An outage must not give another release.
        else problems.push({ ...place, message: explain(message) });
      }
    }
  };
  await Promise.all(Array.from({ length: concurrentLookups }, work));
  for (const name of unused) problems.push({ file: "--image", message: `no manifest uses an image named ${name}` });
  if (problems.length > 0) throw new ReleaseError(problems);
  return { targets, absent };
}
