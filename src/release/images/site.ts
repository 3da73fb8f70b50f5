import { withSourceInErrors } from "../open.ts";
import type { RegistryOptions } from "../registry/options.ts";
import { parseImageReference } from "../registry/reference.ts";
import { openRepository } from "../registry/repository.ts";
import { readCopiedImages } from "./copied.ts";

/** Whether the images of the release with this digest were copied to `repository`. An outage is an error. */
export async function hasCopiedImages(repository: string, digest: string, options: RegistryOptions): Promise<boolean> {
  const source = openRepository(parseImageReference(repository), "pull", options);
  return Boolean(await withSourceInErrors(repository, () => readCopiedImages(source, digest)));
}
