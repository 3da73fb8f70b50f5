// Parses releases in a worker thread. That takes most of a second and leaves much garbage: in a worker it delays no repair,
// and the memory is freed when the worker exits. This module is also the worker's entry point.
import { once } from "node:events";
import { isMainThread, parentPort, Worker, workerData } from "node:worker_threads";
import { codeOf, messageOf } from "../../api/text.ts";
import { retry } from "../../kube/backoff.ts";
import type { LazyFiles } from "../format/files.ts";
import type { ParseOptions } from "../format/parse.ts";
import type { Release, ReleaseFiles } from "../format/release.ts";

export type Packed = { bytes: Uint8Array; digest: string };
/** A folder, the files themselves, or what `packRelease` made of them. */
export type ReleaseSource = string | ReleaseFiles | Packed;

type Task = { releaseSource: ReleaseSource; options: ParseOptions };
type Outcome = { release?: Release; error?: string; isContent?: boolean };

/** The release's content is invalid, so a retry cannot help. */
export class ContentError extends Error {}

/** Callers with a work queue keep retrying after these. */
const maxAttempts = 3;

let lastWorker = Promise.resolve();

/** Aborting `signal` ends the worker. */
export function parseInWorker(
  releaseSource: ReleaseSource,
  options: ParseOptions,
  signal?: AbortSignal,
): Promise<Release> {
  const attempt = async (): Promise<Release> => {
    const { release, error, isContent } = await runWorker({ releaseSource, options }, signal).catch(
      (failure: unknown): Outcome => ({ error: messageOf(failure) }),
    );
    if (release) return release;
    throw isContent ? new ContentError(error) : new Error(`the worker that reads releases failed: ${error}`);
  };
  let tries = 0;
  return retry(attempt, new AbortController().signal, (error) => {
    if (error instanceof ContentError || signal?.aborted || ++tries === maxAttempts) throw error;
  });
}

/** One worker runs at a time, because malloc permanently keeps about 10 MiB for each concurrent thread. */
function runWorker(task: Task, signal: AbortSignal | undefined): Promise<Outcome> {
  return new Promise((resolve, reject) => {
    const work = async (): Promise<void> => {
      signal?.throwIfAborted();
      const worker = new Worker(new URL(import.meta.url), { workerData: task });
      signal?.addEventListener("abort", () => void worker.terminate());
      await once(worker.once("message", resolve).once("messageerror", reject), "exit");
      // Messages are delivered before the exit is.
      throw new Error("it ended without an answer");
    };
    lastWorker = lastWorker.then(work).catch(reject);
  });
}

async function filesOf(source: ReleaseSource): Promise<LazyFiles> {
  if (source instanceof Map) return source;
  if (typeof source === "string") return (await import("../format/folder.ts")).listReleaseFolder(source);
  return (await import("../archive/pack.ts")).unpackRelease(source.bytes, source.digest);
}

/** System errors have a code, and V8 throws RangeError or TypeError, as when allocation fails. The rest are Keelson's checks. */
function isContentError(error: unknown): boolean {
  return error instanceof Error && !codeOf(error) && !(error instanceof RangeError || error instanceof TypeError);
}

async function perform({ releaseSource, options }: Task): Promise<Outcome> {
  const [files, { parseRelease }, { manifestCompressor }, { digestOfFiles }] = await Promise.all([
    filesOf(releaseSource),
    import("../format/parse.ts"),
    import("./compress.ts"),
    import("../format/files.ts"),
  ]);
  // First, so that a file that is edited meanwhile no longer matches.
  const fromFolder = typeof releaseSource === "string" && { filesDigest: digestOfFiles(files) };
  return { release: { ...parseRelease(files, options, manifestCompressor()), ...fromFolder } };
}

function isTask(value: unknown): value is Task {
  return typeof value === "object" && value !== null && "releaseSource" in value;
}

if (!isMainThread && isTask(workerData)) {
  void perform(workerData)
    .catch((error: unknown): Outcome => ({ error: messageOf(error), isContent: isContentError(error) }))
    .then((outcome) => parentPort?.postMessage(outcome));
}
