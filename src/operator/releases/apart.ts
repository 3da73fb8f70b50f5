// Reading, unpacking and parsing a release take the better part of a second, and leave much garbage. In a worker they
// delay no repair, and the garbage goes with the worker. This module is also the worker's program.
import { once } from "node:events";
import { isMainThread, parentPort, Worker, workerData } from "node:worker_threads";
import { messageOf } from "../../api/text.ts";
import type { ParseOptions } from "../../release/parse.ts";
import type { Manifest, Release, ReleaseFiles } from "../../release/release.ts";

export type Packed = { bytes: Uint8Array; digest: string };
/** A folder, the files themselves, or what `packRelease` made of them. */
export type ReleaseSource = string | ReleaseFiles | Packed;

/** Without `parse`, the release is packed. */
type Task = { releaseSource: ReleaseSource; parse?: ParseOptions };
/** The JSON of all manifests crosses as one block of UTF-8, which is handed over and not copied. */
type Parsed = { release: Release; text: Uint8Array<ArrayBuffer>; ends: number[] };
type Outcome = { parsed?: Parsed; packed?: Packed; error?: string };

/** A packed release whose bytes are not what its digest says. */
export class DamageError extends Error {}
const damaged = "damaged: ";

export async function parseApart(releaseSource: ReleaseSource, parse: ParseOptions): Promise<Release> {
  const { release, text, ends } = await run({ releaseSource, parse }, ({ parsed }) => parsed);
  const block = Buffer.from(text.buffer, text.byteOffset, text.length);
  // As a string, a CRD with one curly quote in it would take two bytes a character for as long as the release is held.
  const manifests = release.manifests.map((manifest, index): Manifest => ({
    ...manifest,
    get json() {
      return block.toString("utf8", ends[index - 1] ?? 0, ends[index]);
    },
  }));
  return { ...release, manifests };
}

export function packApart(releaseSource: ReleaseSource): Promise<Packed> {
  return run({ releaseSource }, ({ packed }) => packed);
}

let lastWorker = Promise.resolve();

/** Workers take turns. For each that runs beside another, the C allocator keeps some 10 MiB for good. */
function run<T>(task: Task, pick: (outcome: Outcome) => T | undefined): Promise<T> {
  return new Promise((resolve, reject) => {
    const answer = (outcome: Outcome): void => {
      const [result, { error = "" }] = [pick(outcome), outcome];
      if (result) resolve(result);
      else reject(error.startsWith(damaged) ? new DamageError(error.slice(damaged.length)) : new Error(error));
    };
    const work = async (): Promise<void> => {
      await once(new Worker(new URL(import.meta.url), { workerData: task }).once("message", answer), "exit");
    };
    lastWorker = lastWorker.then(work).catch(reject);
  });
}

async function filesOf(source: ReleaseSource): Promise<ReleaseFiles> {
  if (source instanceof Map) return source;
  if (typeof source === "string") return (await import("../../release/folder.ts")).readReleaseFolder(source);
  const { unpackRelease } = await import("../../release/archive/pack.ts");
  return unpackRelease(source.bytes, source.digest).catch((error: unknown) => {
    throw new Error(damaged + messageOf(error));
  });
}

async function perform({ releaseSource, parse }: Task): Promise<Outcome> {
  const files = await filesOf(releaseSource);
  if (!parse) return { packed: await (await import("../../release/archive/pack.ts")).packRelease(files) };
  const release = (await import("../../release/parse.ts")).parseRelease(files, parse);
  const text = Buffer.allocUnsafeSlow(release.manifests.reduce((sum, { json }) => sum + Buffer.byteLength(json), 0));
  let end = 0;
  const ends = release.manifests.map(({ json }) => (end += text.write(json, end)));
  return {
    parsed: {
      release: { ...release, manifests: release.manifests.map((manifest) => ({ ...manifest, json: "" })) },
      text,
      ends,
    },
  };
}

function isTask(value: unknown): value is Task {
  return typeof value === "object" && value !== null && "releaseSource" in value;
}

if (!isMainThread && isTask(workerData)) {
  void perform(workerData)
    .catch((error: unknown): Outcome => ({ error: messageOf(error) }))
    .then((outcome) => parentPort?.postMessage(outcome, outcome.parsed ? [outcome.parsed.text.buffer] : []));
}
