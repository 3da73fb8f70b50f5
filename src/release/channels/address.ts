import { parseHttpUrl } from "../../api/http.ts";
import { namesRegistry, parseImageReference, reservedRegistry } from "../registry/reference.ts";

/** An image's repository, with its registry. Undefined if it names none, or the reserved one of a release from a file. */
export function repositoryOf(image: string): string | undefined {
  try {
    const { registry, repository } = parseImageReference(image);
    return namesRegistry(image) && registry !== reservedRegistry ? `${registry}/${repository}` : undefined;
  } catch {
    return undefined;
  }
}

/** The repository in `oci://REGISTRY/REPOSITORY`, which has no tag or digest. */
export function parseOciUrl(text: string): string | undefined {
  const name = /^oci:\/\/([^/@]+\/[^:@]+?)\/?$/.exec(text)?.[1];
  return name && repositoryOf(name);
}

export const graphAddressForms = "an http or https URL, or oci://REGISTRY/REPOSITORY with no tag";

export function isGraphAddress(text: string): boolean {
  return Boolean(parseHttpUrl(text) ?? parseOciUrl(text));
}
