import { objectKey, refOf } from "../../api/object.ts";
import { parseVersion } from "../../api/versions.ts";
import { profilePrefix } from "../format/annotations.ts";
import { writeBuiltIndex } from "../format/built-index.ts";
import { expressionProblems } from "../format/expressions.ts";
import { compareNames } from "../format/manifest.ts";
import { writeMetadata, type MetadataOptions } from "../format/metadata.ts";
import { parseRelease } from "../format/parse.ts";
import { defaultProfile, ReleaseError, type Findings, type Problem, type ReleaseFiles } from "../format/release.ts";
import { namespacedKindCheck } from "../format/scopes.ts";
import { readComponents } from "./components.ts";
import { declaredImages, pinImages, type ImageOptions } from "./images.ts";
import { readSources, parseComponents, type Source } from "./sources.ts";
import { writeManifests } from "./write.ts";

export interface BuildOptions extends MetadataOptions, ImageOptions {
  /** See {@link readComponents}. */
  sources: readonly string[];
  /** For objects that name no profile. */
  profiles?: readonly string[];
  /** For namespaced objects that name no namespace, by component. The key `""` is the default for other components. */
  namespaces?: Record<string, string>;
}

function fillInMetadata(sources: Source[], { profiles, namespaces = {} }: BuildOptions, problems: Problem[]): void {
  const isNamespaced = namespacedKindCheck(sources.flatMap(({ objects }) => objects.map(({ body }) => body)));
  const included = Object.fromEntries((profiles ?? [defaultProfile]).map((name) => [profilePrefix + name, "true"]));
  const defaults = new Map(Object.entries(namespaces));
  for (const { component, file, objects } of sources) {
    for (const { body, line } of objects) {
      const { metadata } = body;
      if (!Object.keys(metadata.annotations ?? {}).some((key) => key.startsWith(profilePrefix))) {
        metadata.annotations = { ...metadata.annotations, ...included };
      }
      if (metadata.namespace || !isNamespaced(body)) continue;
      metadata.namespace = defaults.get(component) ?? defaults.get("");
      const message = `${objectKey(refOf(body))} has no namespace; give it one, or use --namespace`;
      if (!metadata.namespace) problems.push({ file, line, message });
    }
  }
}

export function checkVersions({ version, previous = [] }: MetadataOptions): void {
  const invalid = [version, ...previous].find((text) => !parseVersion(text));
  if (invalid !== undefined) throw new Error(`"${invalid}" is not a semantic version such as 1.2.3`);
}

/** The same components give the same bytes. Throws a {@link ReleaseError} with every problem. */
export async function buildRelease(options: BuildOptions): Promise<{ files: ReleaseFiles; warnings: Problem[] }> {
  checkVersions(options);
  const findings: Findings = { problems: [], warnings: [] };
  const { problems, warnings } = findings;
  const components = parseComponents(await readComponents(options.sources), options.version);
  const sources = components
    .flatMap((component) => readSources(component, findings))
    .toSorted((a, b) => compareNames(a.name, b.name));
  const declared = components
    .toSorted((a, b) => (a.runLevel + a.name < b.runLevel + b.name ? -1 : 1))
    .flatMap((component) => declaredImages(component, problems));
  sources.forEach(({ file, name }, index) => {
    const before = sources[index - 1];
    if (before?.name === name) problems.push({ file, message: `this and ${before.file} would both become ${name}` });
  });
  for (const name of Object.keys(options.namespaces ?? {})) {
    if (name === "" || components.some((component) => component.name === name)) continue;
    problems.push({ file: "--namespace", message: `no component is named ${name}` });
  }
  fillInMetadata(sources, options, problems);
  for (const { file, objects } of sources)
    for (const { body, line } of objects)
      problems.push(...expressionProblems(body.metadata).map((message) => ({ file, line, message })));
  if (problems.length > 0) throw new ReleaseError(problems);

  const { images, warnings: unpinned } = await pinImages(sources, declared, options);
  const files = writeManifests(sources);
  writeMetadata(files, options, images);
  // Fail now on anything that the operator would refuse.
  parseRelease(files, { image: "", profile: options.profiles?.[0] });
  writeBuiltIndex(files);
  return { files, warnings: [...warnings, ...unpinned] };
}
