// What the argument of `keelson update`, or its `--to-image`, names: an image, a file or a folder.
import { existsSync } from "node:fs";
import { shellWord } from "../../api/text.ts";
import { parseVersion } from "../../api/versions.ts";
import type { ReleaseFile } from "../../release/file.ts";
import { kindOfSource } from "../../release/open.ts";

/** Undefined for an image. `isImageFlag` allows one without its registry, which is otherwise taken for a mistyped path. */
export async function openIfLocal(
  source: string,
  { force, isImageFlag }: { force?: boolean; isImageFlag: boolean },
): Promise<ReleaseFile | undefined> {
  if (!existsSync(source)) {
    if (isImageFlag && !/^[./]|\.tar$/.test(source)) return undefined;
    if (parseVersion(source)) throw new Error(`${source} is not a file. For a version, use --to ${source}`);
  }
  const kind = await kindOfSource(source);
  if (kind === "registry") return undefined;
  const { openFolderAsFile, openReleaseFile } = await import("../../release/file.ts");
  if (kind === "file") return openReleaseFile(source);
  if (force) return openFolderAsFile(source);
  const push = `keelson release push ${shellWord(source)} release.tar`;
  throw new Error(
    `${source} is a folder, and so has no signature. Sign the file that "${push}" writes, or use "keelson update --force"`,
  );
}
