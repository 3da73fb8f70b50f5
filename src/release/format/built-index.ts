// The documents of a built release's YAML files as JSON, which is read five times as fast.
import { createHash } from "node:crypto";
import { stringAt } from "../../api/json.ts";
import { yamlLimits } from "../../yaml/limits.ts";
import type { YamlDocument } from "../../yaml/parse.ts";
import { fileParser, type ParseFile } from "./documents.ts";
import { releaseLimits } from "./limits.ts";
import { indexFormat, type ReleaseFiles } from "./release.ts";

/** The name has no extension, so that upstream does not take it for a manifest. */
export const builtIndexFile = "release-manifests/release-index";
const heading = `keelson.dev/index ${indexFormat}\n`;

/** The line on which each document starts, and its JSON, all separated by tabs. */
const textOf = (documents: YamlDocument[]): string =>
  documents.map(({ line, value }) => `${line}\t${JSON.stringify(value)}`).join("\t");

/** An entry counts only while neither it nor its file has been edited. */
const digestOf = (file: Uint8Array, entry: Uint8Array | string): string =>
  createHash("sha256").update(`${file.length}:`).update(file).update(entry).digest("hex");

const lineOf = (file: string, bytes: Uint8Array, entry: string): Buffer =>
  Buffer.from(`${JSON.stringify(file)}\t${digestOf(bytes, entry)}\t${entry}\n`);

function setIndex(files: ReleaseFiles, lines: Buffer[]): void {
  if (lines.length > 0) files.set(builtIndexFile, Buffer.concat([Buffer.from(heading), ...lines]));
  else files.delete(builtIndexFile);
}

/**
 * Adds the index to `files`: a line for each YAML file, for as long as it fits the limits. A file with a Secret has none,
 * since whoever encrypts or deletes that file expects to leave no copy.
 */
export function writeBuiltIndex(files: ReleaseFiles): void {
  const used = [...files.values()].reduce((sum, { length }) => sum + length, 0);
  let room = Math.min(releaseLimits.fileBytes, releaseLimits.totalBytes - used) - heading.length;
  const parse = fileParser();
  const lines = [...files].flatMap(([file, bytes]) => {
    const documents = file.endsWith(".yaml") ? parse(file, bytes).documents : [];
    if (documents.length === 0 || documents.some(({ value }) => stringAt(value, "kind") === "Secret")) return [];
    const line = lineOf(file, bytes, textOf(documents));
    return (room -= line.length) >= 0 ? [line] : [];
  });
  if (files.size < releaseLimits.files) setIndex(files, lines);
}

/** For publishing a folder: the index must not bring along what was taken out of a file. */
export function withoutStaleEntries(files: ReleaseFiles): ReleaseFiles {
  const [result, entryOf] = [new Map(files), entryFinder(files.get(builtIndexFile) ?? new Uint8Array())];
  const lines = [...files].flatMap(([file, bytes]) => {
    const entry = entryOf(file, bytes);
    return entry === undefined ? [] : [lineOf(file, bytes, entry)];
  });
  setIndex(result, lines);
  return result;
}

/** Returns the function that gives a file's entry, if it has one that counts. Another format has none. */
function entryFinder({
  buffer,
  byteOffset,
  length,
}: Uint8Array): (file: string, bytes: Uint8Array) => string | undefined {
  const index = Buffer.from(buffer, byteOffset, length);
  const lines = new Map<string, [start: number, end: number]>();
  let start = index.toString("latin1", 0, heading.length) === heading ? heading.length : length;
  for (let end; (end = index.indexOf("\n", start)) > start && lines.size < releaseLimits.files; start = end + 1) {
    const tab = start + index.subarray(start, end).indexOf("\t");
    lines.set(index.toString("utf8", start, tab), [tab + 1, end]);
  }
  return (file, bytes) => {
    const line = index.subarray(...(lines.get(JSON.stringify(file)) ?? [0, 0]));
    const [digest, entry] = [line.toString("latin1", 0, 64), line.subarray(65)];
    return digest && digest === digestOf(bytes, entry) ? entry.toString() : undefined;
  };
}

/** Reads each file that has an entry from that. The JSON is checked like any other file, and shares its limits. */
export function usingIndex(parse: ParseFile, index: Uint8Array): ParseFile {
  const entryOf = entryFinder(index);
  return (file, bytes, preprocess) => {
    const fields = preprocess ? undefined : entryOf(file, bytes)?.split("\t", 2 * yamlLimits.documents + 2);
    if (!fields) return parse(file, bytes, preprocess);
    const parsed = parse(file, Buffer.from(fields.filter((_, at) => at % 2 === 1).join("\n")));
    const documents = parsed.documents.map(({ value }, at) => ({ value, line: Number(fields[2 * at]) || 1 }));
    return { ...parsed, documents };
  };
}

/** Parses each file itself, and reports an entry that says something else. The operator would apply the entry. */
export function checkingIndex(parse: ParseFile, index: Uint8Array): ParseFile {
  const entryOf = entryFinder(index);
  return (file, bytes, preprocess) => {
    const [parsed, entry] = [parse(file, bytes, preprocess), preprocess ? undefined : entryOf(file, bytes)];
    if (entry === undefined || entry === textOf(parsed.documents)) return parsed;
    const message = `${builtIndexFile} gives other objects for this file; build the release again, or delete the index`;
    return { ...parsed, problems: [...parsed.problems, { file, message }] };
  };
}
