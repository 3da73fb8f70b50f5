// A parsed release, kept beside its files in a stored archive, so that reading it back needs no YAML parser and no worker.
import { type Json, numberAt, parseJson } from "../../api/json.ts";
import { gunzip } from "../archive/compression.ts";
import { layerLimit } from "../archive/overlay.ts";
import { readTar } from "../archive/tar.ts";
import { append, growingMemory } from "../chunks.ts";
import type { ParseOptions } from "../format/parse.ts";
import { defaultProfile, indexFormat, type Manifest, type Release, type ReleaseFiles } from "../format/release.ts";

const [headerFile, contentsFile] = ["cluster/index.json", "cluster/index.bin"];

/** A compressed content is in the other file, and its length stands in its place. */
type Entry = Omit<Manifest, "content"> & { content: string | number };
type Header = { format: number; options: string; release: Omit<Release, "manifests">; manifests: Entry[] };

/** Keelson wrote the index, and the archive's digest has been checked, so the format says what it holds. */
const isHeader = (value: Json): value is Json & Header => numberAt(value, "format") === indexFormat;

const keyOf = ({ image, profile, exclude, copies, bootstrapping }: ParseOptions): string =>
  JSON.stringify([image, profile || defaultProfile, exclude ?? "", copies, bootstrapping]);

/** The files to add to the archive of `release`, which was parsed with `options`. */
export function indexOf({ manifests, ...release }: Release, options: ParseOptions): ReleaseFiles {
  const contents = growingMemory();
  const entries = manifests.map(({ content, ...rest }): Entry => ({
    ...rest,
    content: typeof content === "string" ? content : append(contents, content).length,
  }));
  const header: Header = { format: indexFormat, options: keyOf(options), release, manifests: entries };
  return new Map<string, Uint8Array>([
    [headerFile, Buffer.from(JSON.stringify(header))],
    [contentsFile, new Uint8Array(contents, 0, contents.byteLength)],
  ]);
}

/** Undefined if the archive has no index, or one of another format or for other options. */
export async function readIndex(archive: Uint8Array, options: ParseOptions): Promise<Release | undefined> {
  const found = new Map<string, Buffer>();
  for await (const { path, read } of readTar(gunzip([archive]), layerLimit)) {
    // The index comes first, so the rest is not decompressed.
    if (path !== headerFile && path !== contentsFile) break;
    found.set(path, await read(growingMemory()));
  }
  const [header, contents] = [parseJson(found.get(headerFile)?.toString() ?? "null"), found.get(contentsFile)];
  if (!contents || !isHeader(header) || header.options !== keyOf(options)) return undefined;
  let end = 0;
  const manifests = header.manifests.map(({ content, ...rest }): Manifest => ({
    ...rest,
    content: typeof content === "string" ? content : contents.subarray(end, (end += content)),
  }));
  return { ...header.release, manifests };
}
