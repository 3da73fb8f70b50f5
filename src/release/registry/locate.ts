import { messageOf } from "../../api/text.ts";
import { requireManifest, type Image } from "./oci.ts";
import type { MirrorRule, RegistryOptions } from "./options.ts";
import { formatImageReference, parseImageReference, type ImageReference } from "./reference.ts";
import { openRepository, type RemoteRepository } from "./repository.ts";
import { LoginError } from "./session.ts";

/** Every location has answered that it lacks the image, or hides it as Docker Hub hides what does not exist. */
export class NoSuchImageError extends Error {}

/** Where to look for an image, in order: the mirrors of the most specific rules, then the image's own registry. */
export function locationsOf(image: ImageReference, rules: readonly MirrorRule[] = []): ImageReference[] {
  const name = `${image.registry}/${image.repository}`;
  const matching = rules.flatMap((rule) => {
    if (rule.digestsOnly && !image.digest) return [];
    // What the star in `*.example.com` would stand for in this host.
    const subdomain = image.registry.slice(0, 1 - rule.source.length);
    const source = rule.source.replace(/\/$/, "").replace(/^\*(?=\.)/, subdomain);
    return `${name}/`.startsWith(`${source}/`) ? [{ ...rule, rest: name.slice(source.length) }] : [];
  });
  const best = matching.filter(({ rest }) => matching.every((other) => rest.length <= other.rest.length));
  const mirrors = best.flatMap(({ mirrors, rest }) => mirrors.map((mirror) => mirror.replace(/\/$/, "") + rest));
  const locations = [...new Set(mirrors)].map((mirror) => ({ ...image, ...parseImageReference(mirror) }));
  return locations.length > 0 && best.some((rule) => rule.neverContactSource) ? locations : [...locations, image];
}

/** Runs `use` on the repository at each location until it succeeds. The error lists every location's failure. */
async function atAnyLocation<T>(
  reference: string,
  options: RegistryOptions,
  use: (source: RemoteRepository, name: string, repository: string) => Promise<T>,
): Promise<T> {
  const wanted = parseImageReference(reference);
  const problems: string[] = [];
  let isAbsent = true;
  for (const location of locationsOf(wanted, options.mirrors)) {
    const repository = formatImageReference({ registry: location.registry, repository: location.repository });
    try {
      return await use(openRepository(location, "pull", options), wanted.digest ?? wanted.tag ?? "latest", repository);
    } catch (error) {
      problems.push(location === wanted ? messageOf(error) : `mirror ${repository}: ${messageOf(error)}`);
      isAbsent &&= error instanceof NoSuchImageError || error instanceof LoginError;
      if (options.signal?.aborted) break;
    }
  }
  throw new (isAbsent ? NoSuchImageError : Error)(`cannot read ${reference}: ${problems.join("; ")}`);
}

/** Runs `use` on the image at each location until it succeeds. */
export function withImage<T>(
  reference: string,
  options: RegistryOptions,
  use: (image: Image, repository: string) => T | Promise<T>,
): Promise<T> {
  return atAnyLocation(reference, options, async (source, name, repository) =>
    use({ source, manifest: await requireManifest(source, name) }, repository),
  );
}

/** Resolves a tag to its digest: the index's, if the image has one. A reference with a digest needs no request. */
export async function resolveDigest(reference: string, options: RegistryOptions = {}): Promise<string> {
  const resolve = async (source: RemoteRepository, tag: string): Promise<string> => {
    const digest = await source.resolve(tag);
    if (!digest) throw new NoSuchImageError(`the manifest ${tag} was not found`);
    return digest;
  };
  return parseImageReference(reference).digest ?? atAnyLocation(reference, options, resolve);
}
