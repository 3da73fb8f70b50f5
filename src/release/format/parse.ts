import { objectsAt } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import { objectKey, refOf } from "../../api/object.ts";
import { messageOf } from "../../api/text.ts";
import { declarationsFile, readDeclarations } from "../values/declarations.ts";
import { annotationKeys, fitsMajorVersion, neverIncludedBecause, profilePrefix } from "./annotations.ts";
import { builtIndexFile, checkingIndex, usingIndex } from "./built-index.ts";
import { fileParser, type ParseFile, readObjects, reasonToIgnore, type ParsedFile } from "./documents.ts";
import { bytesIn, type FileContent, type LazyFiles, sharedReader } from "./files.ts";
import { sizeGuard } from "./limits.ts";
import { annotationsOf, applyProblems, compareNames, toManifest } from "./manifest.ts";
import { readMetadata } from "./metadata.ts";
import {
  defaultProfile,
  imageReferencesFile,
  maxProblems,
  metadataFile,
  ReleaseError,
  releaseFolders,
  type Manifest,
  type Problem,
  type Release,
} from "./release.ts";
import { type Copies, imagesFromFile, readImagesFrom, relocateRelease } from "./relocate.ts";
import { enabledGates } from "./select.ts";
import { renderTemplate, TemplateError, TemplateLimitError, type TemplateValues } from "./template.ts";

export type ParseOptions = {
  /** The release's own pull spec, for `{{.ReleaseImage}}`. */
  image: string;
  profile?: string;
  /** The `<id>` of `exclude.release.openshift.io/<id>`. */
  exclude?: string;
  /** Also reads `bootstrap/`. A template that cannot be rendered is then an error, since no newer operator will retry it. */
  bootstrapping?: boolean;
  /** For a preview: where a cluster has the images, in place of what the files say. False for the originals. */
  copies?: Copies | false;
  /** For the operator: reads a built index in place of the YAML. Otherwise the index is only checked against that. */
  trustsIndex?: boolean;
};

const descriptionFiles = [metadataFile, imageReferencesFile, declarationsFile, imagesFromFile, builtIndexFile];

type FileEntry = [path: string, content: FileContent];

/** The manifest files in upstream's order: folder by folder, and in each by the bytes of the name. */
function manifestFiles(files: LazyFiles, folders: readonly string[], warnings: Problem[]): FileEntry[] {
  return folders.flatMap((folder) =>
    [...files]
      .filter(([file]) => file.startsWith(`${folder}/`) && !descriptionFiles.includes(file))
      .toSorted(([a], [b]) => compareNames(a, b))
      .filter(([file, bytes]) => {
        const name = file.slice(folder.length + 1);
        const message = name.includes("/") ? "ignored: the file is in a subfolder" : reasonToIgnore(name, bytes);
        if (message) warnings.push({ file, message, harmless: true });
        return !message;
      }),
  );
}

/** Renders and parses one file at a time. A file whose template upstream cannot render either goes to `skipped`. */
function* parseManifests(
  files: FileEntry[],
  parse: ParseFile,
  values: TemplateValues,
  skipped: Problem[],
): Generator<ParsedFile> {
  const read = sharedReader(new Map(files));
  const usage = { actions: 0, added: 0 };
  const render = (text: string): string => renderTemplate(text, values, usage);
  for (const [file, content] of files) {
    try {
      yield parse(file, read(content), file.startsWith("release-manifests/") ? undefined : render);
    } catch (error) {
      if (!(error instanceof TemplateError)) throw error;
      const problem = { file, line: error.line, message: `the file cannot be used: ${error.message}` };
      if (error instanceof TemplateLimitError) throw new ReleaseError([problem]);
      // A newer release may use template fields that only its own operator knows.
      if (error.skippable) skipped.push(problem);
      else yield { file, text: "", documents: [], problems: [problem] };
    }
  }
}

/**
 * Reads a release for one cluster profile. Throws a {@link ReleaseError} that lists every problem. `keep` gives the form in
 * which each manifest is kept.
 */
export function parseRelease(
  files: LazyFiles,
  options: ParseOptions,
  keep?: (manifest: Manifest) => Manifest,
): Release {
  const guard = sizeGuard();
  for (const [file, { length }] of files) guard(file, length);
  const descriptions = [...files].filter(([file]) => descriptionFiles.includes(file));
  const described = new Map(descriptions.map(([file, content]) => [file, bytesIn(content)]));
  const { image, profile, exclude, bootstrapping, copies = readImagesFrom(described) } = options;
  const problems: Problem[] = [];
  const warnings: Problem[] = [];
  const release: Release = {
    ...readMetadata(described, problems),
    image,
    gatesByFeatureSet: {},
    manifests: [],
    warnings,
  };
  const values = { image, profile: profile || defaultProfile, images: release.images };
  const declared = described.get(declarationsFile);
  try {
    const declarations = declared && readDeclarations(declared, values.profile);
    // A profile with no values keeps `${keelson.…}` as text, whatever other profiles generate.
    if (declarations && Object.keys({ ...declarations.parameters, ...declarations.definitions }).length > 0)
      release.declarations = declarations;
  } catch (error) {
    problems.push({ file: declarationsFile, message: messageOf(error) });
  }
  const relocate = copies ? relocateRelease(release, copies) : undefined;
  const folders = bootstrapping ? [...releaseFolders, "bootstrap"] : releaseFolders;
  const sources = manifestFiles(files, folders, warnings);
  const index = described.get(builtIndexFile);
  const parse = index ? (options.trustsIndex ? usingIndex : checkingIndex)(fileParser(), index) : fileParser();
  for (const parsed of parseManifests(sources, parse, values, bootstrapping ? problems : warnings)) {
    if (problems.length >= maxProblems) break;
    const { file } = parsed;
    for (const object of readObjects(parsed, problems)) {
      const { body, line } = object;
      const originalImages = relocate?.(body);
      const annotations = annotationsOf(body);
      const mistake = neverIncludedBecause(body, annotations);
      if (mistake) warnings.push({ file, line, message: `${objectKey(refOf(body))} is never included: ${mistake}` });
      const inProfile = annotations[profilePrefix + values.profile];
      if (mistake || !inProfile || !fitsMajorVersion(annotations, Number.parseInt(release.version))) continue;
      const [gates] = isKind(body, kinds.featureGate) ? objectsAt(body, "status", "featureGates") : [];
      for (const name of annotations[annotationKeys.featureSet]?.split(",") ?? ["Default"]) {
        if (gates) release.gatesByFeatureSet[name] = enabledGates(gates);
      }
      if (inProfile !== "true" || annotations[`exclude.release.openshift.io/${exclude ?? ""}`] === "true") continue;
      problems.push(...applyProblems(body, annotations).map((message) => ({ file, line, message })));
      const manifest = toManifest(file, object);
      if (Object.keys(originalImages ?? {}).length > 0) manifest.originalImages = originalImages;
      release.manifests.push(keep ? keep(manifest) : manifest);
    }
  }
  if (problems.length > 0) throw new ReleaseError(problems);
  return release;
}
