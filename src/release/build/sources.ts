import { join, posix } from "node:path";
import { fileParser, readObjects, reasonToIgnore, type ParsedFile, type SourceObject } from "../format/documents.ts";
import { compareNames, parseFileName } from "../format/manifest.ts";
import type { Findings } from "../format/release.ts";
import type { Component } from "./components.ts";
import { annotateFromHelm, chartFiles, isChartJob, isUnsupportedHook, unsupportedHookWarning } from "./helm.ts";

/** One input file, and the name it gets in the release. */
export type Source = { component: string; file: string; name: string; objects: SourceObject[] };

/** Both maps are by path within the component, and `ignored` gives the reason. */
export type ParsedComponent = Omit<Component, "files"> & {
  parsed: Map<string, ParsedFile>;
  ignored: Map<string, string>;
};

export const imageList = "image-references";
const otherTools = [
  { name: /^(kustomization\.ya?ml|Kustomization)$/, command: "kustomize build", field: "kustomize" },
  { name: /^Chart\.yaml$/, command: "helm template", field: "chart" },
];

/** The tool that these files are input for, and its field in a platform file. */
export function otherToolFor(paths: string[]): { command: string; field: string } | undefined {
  return otherTools.find(({ name }) => paths.some((path) => name.test(posix.basename(path))));
}

export function versionSetter(version: string): (text: string) => string {
  return (text) => text.replaceAll("0.0.1-snapshot", version);
}

/** A file name that already has a run level is kept, as in `oc adm release new`. */
function nameInRelease({ name, runLevel }: ParsedComponent, path: string): string {
  const fileName = parseFileName(path).runLevel
    ? posix.basename(path)
    : `0000_${runLevel}_${name}_${path.replaceAll("/", "_")}`;
  // macOS spells accents in file names differently from Linux.
  return fileName.normalize().replace(/\.\w+$/, ".yaml");
}

/** Replaces the version placeholder and parses the files. All components share the YAML limits. */
export function parseComponents(components: Component[], version: string): ParsedComponent[] {
  const parse = fileParser();
  const setVersion = versionSetter(version);
  return components.map(({ files, ...component }) => {
    const [parsed, ignored] = [new Map<string, ParsedFile>(), new Map<string, string>()];
    for (const [path, bytes] of files) {
      const reason = reasonToIgnore(posix.basename(path), bytes);
      if (reason && path !== imageList) ignored.set(path, reason);
      else parsed.set(path, parse(join(component.origin, path), bytes, setVersion));
    }
    return { ...component, parsed, ignored };
  });
}

export function readSources(component: ParsedComponent, { problems, warnings }: Findings): Source[] {
  const tool = otherToolFor([...component.parsed.keys(), ...component.ignored.keys()]);
  if (tool) {
    problems.push({
      file: component.origin,
      message: `this is input for \`${tool.command}\`; pass that command's output, or use a platform file`,
    });
    return [];
  }
  const before = problems.length;
  for (const [path, message] of component.ignored) warnings.push({ file: join(component.origin, path), message });
  const jobs = new Set<SourceObject>();
  const sources = [...component.parsed].flatMap(([path, parsed]): Source[] => {
    if (path === imageList) return [];
    const { file } = parsed;
    const all = readObjects(parsed, problems);
    for (const object of all.filter(isUnsupportedHook)) warnings.push(unsupportedHookWarning(file, object));
    const objects = all.filter((object) => !isUnsupportedHook(object));
    const chartFileAt = chartFiles(parsed);
    for (const object of objects) {
      annotateFromHelm(object, chartFileAt(object.line));
      if (isChartJob(object, chartFileAt(object.line))) jobs.add(object);
    }
    const name = nameInRelease(component, path);
    return objects.length > 0 ? [{ component: component.name, file, name, objects }] : [];
  });
  // An empty component is an error, because a failed `helm template` in a pipe produces one.
  if (sources.length === 0 && problems.length === before) {
    problems.push({ file: component.origin, message: `component ${component.name} has no manifests` });
  }
  return moveToEnd(sources, jobs);
}

/** Moves the objects in `last` to the end of their component, into files whose names sort after all its others. */
function moveToEnd(sources: Source[], last: ReadonlySet<SourceObject>): Source[] {
  const names = sources.map(({ name }) => name).toSorted(compareNames);
  const part = (source: Source, isLast: boolean): Source[] => {
    const objects = source.objects.filter((object) => last.has(object) === isLast);
    const place = String(names.indexOf(source.name)).padStart(3, "0");
    const name = isLast ? (names.at(-1) ?? "").replace(/\.yaml$/, `_jobs-${place}.yaml`) : source.name;
    return objects.length > 0 ? [{ ...source, name, objects }] : [];
  };
  return sources.flatMap((source) => [...part(source, false), ...part(source, true)]);
}
