import { countLines } from "../../yaml/split.ts";
import type { Problem, ReleaseFiles } from "../format/release.ts";
import type { PlatformSource } from "./layout.ts";
import { problemOf, type ComponentObject } from "./objects.ts";

/** Finds the object that a problem is about, by its place in the built release or in the input, and names its component. */
export function originFinder(files: ReleaseFiles, sources: PlatformSource[]): (problem: Problem) => Problem {
  const inRelease = ({ file, line = 0 }: Problem): ComponentObject | undefined => {
    const text = Buffer.from(files.get(file) ?? []).toString();
    const before = [...text.matchAll(/^---$/gm)].filter(({ index }) => countLines(text, index) < line);
    return sources.find(({ name }) => file === `release-manifests/${name}`)?.objects[before.length];
  };
  const inInput = ({ file, line }: Problem): ComponentObject | undefined =>
    sources.flatMap(({ objects }) => objects).find((object) => object.file === file && object.line === line);
  return (problem) => {
    const object = inRelease(problem) ?? inInput(problem);
    return object ? problemOf(object, problem.message) : problem;
  };
}
