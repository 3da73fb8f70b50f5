import type { ReleaseFile } from "../../release/file.ts";
import { copyCommand } from "../../updates/uploads.ts";

/** For a file that `release push --with-images` wrote. */
export function unusedImagesNote(path: string): string {
  const push = copyCommand(path, "REGISTRY/REPOSITORY");
  return `The images in ${path} are not used, since nodes cannot pull from a file. To run them, use the image that "${push}" prints in place of the file`;
}

/** What to say once a file is requested. `site` is the repository whose copies the cluster runs. */
export function fileNotes(
  { path, signatures, hasImages }: ReleaseFile,
  site: string | undefined,
  force = false,
): string[] {
  const isUnsigned = signatures.length === 0 && !force;
  return [
    isUnsigned &&
      `Warning: ${path} holds no signature, so the operator needs one from a ConfigMap or a signature store`,
    site && `The cluster runs the copies in ${site}. Unless you have done so, run: ${copyCommand(path, site)}`,
    !site && hasImages && `Warning: ${unusedImagesNote(path)}`,
  ].flatMap((line) => line || []);
}
