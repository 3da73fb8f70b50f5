import { openReleaseFile, type ReleaseFile } from "../../release/file.ts";
import type { ReleaseFiles } from "../../release/format/release.ts";
import { withImagesFrom } from "../../release/format/relocate.ts";
import { filesIn } from "../../release/store/upload-archive.ts";
import { parseInWorker } from "../../release/store/worker.ts";
import { openSource } from "../release/source.ts";

export const directLoader = {
  open: openSource,
  openFile: openReleaseFile,
  /** The files for an operator of this architecture, with their images in the repository `site`. */
  filesOf: async (file: ReleaseFile, architecture?: string, site?: string): Promise<ReleaseFiles> =>
    withImagesFrom(await filesIn(file, architecture), site),
  parse: parseInWorker,
};

/** Reads the release to preview. A fleet has one that does so once for all of its clusters. */
export type Loader = typeof directLoader;
