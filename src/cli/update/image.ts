import { messageOf } from "../../api/text.ts";
import { resolveDigest } from "../../release/registry/locate.ts";
import { formatImageReference, parseImageReference } from "../../release/registry/reference.ts";
import { type RegistryFlags, registryOptions } from "../options/registry.ts";
import type { Print } from "../output.ts";

/**
 * Names an image by digest, since a tag can move after it was checked. A digest needs no registry. With `force`, a tag
 * that this machine cannot resolve is left to the operator, which may have a login or a route that this machine lacks.
 */
export async function pinImage(
  image: string,
  flags: RegistryFlags & { force?: boolean },
  print: Print,
): Promise<string> {
  const { tag, digest, ...repository } = parseImageReference(image);
  if (digest || !tag) return image;
  const options = await registryOptions(flags);
  try {
    const resolved = await resolveDigest(image, options);
    print(`${image} is ${resolved}`);
    return formatImageReference({ ...repository, digest: resolved });
  } catch (error) {
    if (!flags.force)
      throw new Error(
        `${messageOf(error)}\nNothing was requested. With a digest (NAME@sha256:…), this machine needs no registry.`,
        { cause: error },
      );
    print(`Warning: ${messageOf(error)}; the operator will resolve the tag`);
    return image;
  }
}
