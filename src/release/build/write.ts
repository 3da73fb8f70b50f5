import type { Json } from "../../api/json.ts";
import { toYaml } from "../../yaml/parse.ts";
import { countLines } from "../../yaml/split.ts";
import { fileSizeProblem, sizeGuard } from "../format/limits.ts";
import { ReleaseError, type ReleaseFiles } from "../format/release.ts";
import type { Source } from "./sources.ts";

const maxWriteBytes = 256 * 2 ** 20;

/** Estimates the memory that js-yaml takes to write a value: it keeps a copy of the indented text at every level. */
function bytesToWrite(value: Json | undefined, depth: number): number {
  if (typeof value === "string") return (value.length + depth * (1 + countLines(value))) * depth;
  let bytes = depth * depth;
  if (typeof value === "object") for (const item of Object.values(value ?? {})) bytes += bytesToWrite(item, depth + 1);
  return bytes;
}

/** The manifests as YAML files, or as JSON where the name says so. Indentation can make small input huge, so the limits are checked while writing. */
export function writeManifests(sources: Source[]): ReleaseFiles {
  const files: ReleaseFiles = new Map();
  const guard = sizeGuard();
  for (const { file, name, objects } of sources) {
    let size = 0;
    const documents = objects.map((object, index) => {
      const { body, ...place } = { file, ...object };
      const refuse = (message: string): ReleaseError =>
        new ReleaseError([{ file: place.file, line: place.line, message }]);
      if (bytesToWrite(body, 0) > maxWriteBytes) throw refuse("the object is too large for how deeply it nests");
      const text = name.endsWith(".json") ? `${JSON.stringify(body, undefined, 1)}\n` : toYaml(body);
      const bytes = Buffer.from((index > 0 ? "---\n" : "") + text);
      const message = fileSizeProblem((size += bytes.length));
      if (message) throw refuse(`once written as YAML, ${message}`);
      return bytes;
    });
    guard(file, size);
    files.set(`release-manifests/${name}`, Buffer.concat(documents));
  }
  return files;
}
