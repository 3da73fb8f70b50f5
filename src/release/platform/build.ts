// Builds a release from a platform file.
import { checkVersions } from "../build/build.ts";
import { platformRemedies } from "../build/image-report.ts";
import { pinImages, type ImageOptions } from "../build/images.ts";
import { versionSetter } from "../build/sources.ts";
import { writeManifests } from "../build/write.ts";
import { compareNames } from "../format/manifest.ts";
import { writeBuiltIndex } from "../format/built-index.ts";
import { writeMetadata, type MetadataOptions } from "../format/metadata.ts";
import { parseRelease } from "../format/parse.ts";
import { ReleaseError, type Problem, type Release, type ReleaseFiles } from "../format/release.ts";
import { declarationsFile, writeDeclarations } from "../values/declarations.ts";
import { ChartCache, type ChartOptions } from "./chart-cache.ts";
import { renderComponent, type OperatorObjects, type RenderedComponent } from "./component.ts";
import type { Platform } from "./file.ts";
import { idleReferences } from "./idle-references.ts";
import { filePrefix, layOut } from "./layout.ts";
import { lockFileOf } from "./lock.ts";
import { keyOf, problemOf, type BuildContext } from "./objects.ts";
import { originFinder } from "./origins.ts";
import { allOrProblems, distinct, throwIfAny } from "./problems.ts";
import { assembleProfile, isInProfile, type ProfileContent } from "./profile.ts";
import { readinessProblems, unusedReadiness } from "./readiness.ts";
import { Tools } from "./tools.ts";

export interface PlatformOptions extends Omit<MetadataOptions, "prunes">, ImageOptions, ChartOptions {
  operatorObjects: OperatorObjects;
  /** Finds more warnings in each profile of the built release. */
  lint?: (release: Release) => Problem[];
}

/** `lockFile` is set if the build has written it. */
export type BuiltPlatform = { files: ReleaseFiles; warnings: Problem[]; lockFile?: string };

/** In the order of the release. */
async function renderComponents(context: BuildContext, options: PlatformOptions): Promise<RenderedComponent[]> {
  try {
    const components = await allOrProblems(
      context.platform.spec.components.map((spec, index) =>
        renderComponent(context, spec, ["components", index], options.operatorObjects),
      ),
    );
    return components.toSorted((a, b) => compareNames(filePrefix(a.spec), filePrefix(b.spec)));
  } finally {
    await context.tools.close();
  }
}

function inNoProfile({ profiles }: Platform, { spec, byProfile }: RenderedComponent): Problem[] {
  return [...byProfile.values()]
    .flatMap(({ objects }) => objects)
    .filter(({ body }) => !profiles.some((profile) => isInProfile(body, profile)))
    .map((object) =>
      problemOf({ ...object, component: spec.name }, `${keyOf(object)} is left out: it names none of the profiles`),
    );
}

/** Without this file, `${keelson.…}` in a release is plain text. */
function declareValues(files: ReleaseFiles, { spec }: Platform, profiles: ProfileContent[]): void {
  const parameters = spec.parameters ?? {};
  const definitions = Object.fromEntries(profiles.map((one) => [one.profile, one.definitions]));
  if ([parameters, ...Object.values(definitions)].some((names) => Object.keys(names).length > 0))
    files.set(declarationsFile, writeDeclarations(parameters, definitions));
}

function imageOptions({ platform, setVersion }: BuildContext, options: ImageOptions): ImageOptions {
  const { include, ignore } = platform.spec.images ?? {};
  return {
    ...options,
    allowsReferences: true,
    notesJobs: true,
    remedies: platformRemedies,
    includedImages: include?.map((image, index) => {
      const { file, line } = platform.problemAt(["images", "include", index], "");
      return { file, line, image: setVersion(image) };
    }),
    ignoredImages: [...(ignore ?? []).map(setVersion), ...(options.ignoredImages ?? [])],
  };
}

/** The same input gives the same bytes. Throws a {@link ReleaseError} with the problems of all components. */
export async function buildPlatform(platform: Platform, options: PlatformOptions): Promise<BuiltPlatform> {
  checkVersions(options);
  throwIfAny(readinessProblems(platform));
  const charts = new ChartCache(lockFileOf(platform.file), options);
  const warnings: Problem[] = [];
  const context = { platform, charts, warnings, tools: new Tools(), setVersion: versionSetter(options.version) };
  const components = await renderComponents(context, options);
  // Renders end in any order.
  warnings.sort((a, b) => compareNames(a.file, b.file) || (a.line ?? 0) - (b.line ?? 0));
  warnings.push(...components.flatMap((component) => inNoProfile(platform, component)));
  warnings.push(...components.flatMap((component) => idleReferences(platform, component)));

  const problems: Problem[] = [];
  const profiles = platform.profiles.map((profile) => assembleProfile(platform, components, profile, problems));
  if (profiles.every(({ objects }) => objects.length === 0))
    problems.push(platform.problemAt(["components"], "none is enabled"));
  throwIfAny(problems);
  const sources = components.flatMap(({ spec }) => layOut(spec, profiles));
  const stored = sources.flatMap(({ objects }) => objects);
  warnings.push(...unusedReadiness(platform, stored));

  const files: ReleaseFiles = new Map();
  const atOrigin = originFinder(files, sources);
  try {
    const declared = components.flatMap(({ byProfile }) => [...byProfile.values()][0]?.images ?? []);
    const { images, warnings: unpinned } = await pinImages(sources, declared, imageOptions(context, options));
    warnings.push(...unpinned.map(atOrigin));
    for (const [name, bytes] of writeManifests(sources)) files.set(name, bytes);
    writeMetadata(files, { ...options, prunes: true }, images);
    declareValues(files, platform, profiles);
    for (const profile of platform.profiles) {
      // Fail now on anything that the operator would refuse.
      const release = parseRelease(files, { image: "", profile });
      warnings.push(...(options.lint?.(release) ?? []).map(atOrigin));
    }
  } catch (error) {
    throw error instanceof ReleaseError ? new ReleaseError(error.problems.map(atOrigin)) : error;
  }
  writeBuiltIndex(files);
  return { files, warnings: distinct(warnings), lockFile: await charts.saveLock() };
}
