import type { Copies } from "../format/relocate.ts";
import { withSourceInErrors } from "../open.ts";
import type { RegistryOptions } from "../registry/options.ts";
import { parseImageReference } from "../registry/reference.ts";
import { openRepository } from "../registry/repository.ts";
import { readCopiedImages } from "./copied.ts";

/** Undefined unless the images of the release with this digest were copied to `repository`. An outage is an error. */
export async function copiesAt(
  repository: string,
  digest: string,
  options: RegistryOptions,
): Promise<Copies | undefined> {
  const source = openRepository(parseImageReference(repository), "pull", options);
  const record = await withSourceInErrors(repository, () => readCopiedImages(source, digest));
  return record && { repository, architectures: record.architectures };
}
