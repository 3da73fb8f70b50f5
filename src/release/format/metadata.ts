import { objectsAt, stringAt, valueAt, type Json } from "../../api/json.ts";
import { parseVersion } from "../../api/versions.ts";
import { channelsKey, releaseDetails } from "./details.ts";
import { fileParser, readDocuments } from "./documents.ts";
import { checkFileSize, releaseLimits } from "./limits.ts";
import { parsePolicy, policyMetadata } from "./policy.ts";
import { imageReferencesFile, metadataFile, type Problem, type Release, type ReleaseFiles } from "./release.ts";

export type ReleaseMetadata = Omit<Release, "image" | "gatesByFeatureSet" | "manifests" | "warnings">;

export type MetadataOptions = {
  version: string;
  previous?: readonly string[];
  channels?: readonly string[];
  url?: string;
  /** Installs every run level at once. */
  flatInstall?: boolean;
  /** An update to the release deletes the objects that it lacks. */
  prunes?: boolean;
};

export const metadataKind = "cincinnati-metadata-v0";

function readSingle(files: ReleaseFiles, file: string, kind: string, problems: Problem[]): Json | undefined {
  const bytes = files.get(file);
  // These two files are parsed outside the manifests' YAML budget, so they have a lower size limit.
  checkFileSize(file, bytes?.length ?? 0, releaseLimits.descriptionBytes);
  const before = problems.length;
  const documents = bytes ? readDocuments(fileParser()(file, bytes), problems) : [];
  if (problems.length > before) return undefined;
  const value = documents[0]?.value;
  if (documents.length === 1 && stringAt(value, "kind") === kind) return value;
  problems.push({ file, message: bytes ? `this must hold one object of kind ${kind}` : "this file is missing" });
  return undefined;
}

/** The pull specs in an ImageStream, by tag. */
export function imagesIn(references: Json | undefined): Record<string, string> {
  const images = objectsAt(references, "spec", "tags").flatMap((tag): [string, string][] => {
    const [name, image] = [stringAt(tag, "name"), stringAt(tag, "from", "name")];
    return name && image && stringAt(tag, "from", "kind") === "DockerImage" ? [[name, image]] : [];
  });
  return Object.fromEntries(images);
}

/** Reads `release-metadata` and `image-references`, and adds their errors to `problems`. */
export function readMetadata(files: ReleaseFiles, problems: Problem[]): ReleaseMetadata {
  const metadata = readSingle(files, metadataFile, metadataKind, problems);
  const references = readSingle(files, imageReferencesFile, "ImageStream", problems);
  const version = stringAt(metadata, "version") ?? "";
  if (metadata && !parseVersion(version)) {
    problems.push({ file: metadataFile, message: `version "${version}" is not a semantic version such as 1.2.3` });
  } else if (metadata && references && stringAt(references, "metadata", "name") !== version) {
    problems.push({ file: imageReferencesFile, message: `metadata.name must be the release's version, ${version}` });
  }
  const created = stringAt(references, "metadata", "creationTimestamp");
  const previous = valueAt(metadata, "previous");
  return {
    version,
    ...releaseDetails(valueAt(metadata, "metadata")),
    ...(created && { created }),
    previous: Array.isArray(previous) ? previous.filter((item) => typeof item === "string") : [],
    policy: parsePolicy(valueAt(metadata, "metadata")),
    images: imagesIn(references),
  };
}

/** Adds `release-metadata` and `image-references` to `files`. */
export function writeMetadata(files: ReleaseFiles, options: MetadataOptions, images: Map<string, string>): void {
  const { version, previous = [], channels, url, flatInstall = false, prunes = false } = options;
  const details = { url, [channelsKey]: channels?.join(","), ...policyMetadata(flatInstall, prunes) };
  const names = [...images.keys()].toSorted();
  const tags = names.map((name) => ({ name, from: { kind: "DockerImage", name: images.get(name) } }));
  const imageStream = { kind: "ImageStream", apiVersion: "image.openshift.io/v1" };
  // `oc adm release extract` reads these only as JSON.
  const toJson = (value: unknown): Buffer => Buffer.from(`${JSON.stringify(value, undefined, 2)}\n`);
  files.set(imageReferencesFile, toJson({ ...imageStream, metadata: { name: version }, spec: { tags } }));
  files.set(metadataFile, toJson({ kind: metadataKind, version, previous, metadata: details }));
}
