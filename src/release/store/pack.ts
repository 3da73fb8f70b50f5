import { packRelease } from "../archive/pack.ts";
import { listReleaseFolder } from "../format/folder.ts";
import type { ParseOptions } from "../format/parse.ts";
import type { Release, ReleaseFiles } from "../format/release.ts";
import { indexOf } from "./release-index.ts";
import type { Packed } from "./worker.ts";

/** Packs a release's folder or files, with the index of `release`. A folder is read one file at a time. */
export async function packForStore(
  source: string | ReleaseFiles,
  release: Release,
  options: ParseOptions,
): Promise<Packed> {
  const files = typeof source === "string" ? listReleaseFolder(source) : source;
  const { bytes, digest } = await packRelease(files, { leading: indexOf(release, options) });
  return { bytes, digest };
}
