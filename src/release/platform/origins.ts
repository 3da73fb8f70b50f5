import { countLines } from "../../yaml/split.ts";
import type { Problem, ReleaseFiles } from "../format/release.ts";
import type { PlatformSource } from "./layout.ts";
import { problemOf } from "./objects.ts";

/** Moves a problem from a file of the built release to the input that its object came from. */
export function originFinder(files: ReleaseFiles, sources: PlatformSource[]): (problem: Problem) => Problem {
  return (problem) => {
    const source = sources.find(({ name }) => problem.file === `release-manifests/${name}`);
    const bytes = files.get(problem.file);
    if (!source || !bytes) return problem;
    const text = Buffer.from(bytes).toString();
    const separators = [...text.matchAll(/^---$/gm)].filter(
      ({ index }) => countLines(text, index) < (problem.line ?? 0),
    );
    const object = source.objects[separators.length];
    return object ? problemOf(object, problem.message) : problem;
  };
}
