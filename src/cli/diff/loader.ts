import { openReleaseFile } from "../../release/file.ts";
import { filesIn } from "../../release/store/upload-archive.ts";
import { parseInWorker } from "../../release/store/worker.ts";
import { openSource } from "../release/source.ts";

export const directLoader = { open: openSource, openFile: openReleaseFile, filesOf: filesIn, parse: parseInWorker };

/** Reads the release to preview. A fleet has one that does so once for all of its clusters. */
export type Loader = typeof directLoader;
