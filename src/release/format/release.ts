import { brotliDecompressSync } from "node:zlib";
import { parseJson } from "../../api/json.ts";
import { isKubeObject, type KubeObject, type ObjectRef } from "../../api/object.ts";
import type { Declarations } from "../values/declarations.ts";
import type { Policy } from "./policy.ts";

/** A release's files by path, such as `manifests/x.yaml` and `release-manifests/release-metadata`. */
export type ReleaseFiles = Map<string, Uint8Array>;

export const releaseFolders = ["manifests", "release-manifests"] as const;
export const metadataFile = "release-manifests/release-metadata";
export const imageReferencesFile = "release-manifests/image-references";
export const defaultProfile = "self-managed-high-availability";

/** Of a stored or a built index. Raise it whenever the same files parse to something else: other formats are ignored. */
export const indexFormat = 1;

/** Reading stops after this many problems. */
export const maxProblems = 1000;

export type Problem = {
  file: string;
  line?: number;
  message: string;
  /** Set on a warning about something that is probably intended, such as a README that is ignored. */
  harmless?: boolean;
};
export type Findings = { problems: Problem[]; warnings: Problem[] };

/** One object of a release. */
export type Manifest = {
  /** The path in the release, with its folder. */
  file: string;
  line: number;
  ref: ObjectRef;
  /** `objectKey(ref)`. */
  key: string;
  /** Both are undefined where the file name is not `0000_<level>_<component>_…`. */
  runLevel: string | undefined;
  component: string | undefined;
  annotations: Record<string, string>;
  createOnly: boolean;
  delete: boolean;
  /** The object as JSON with sorted keys, or that in Brotli. Either takes a fraction of the memory; see {@link bodyOf}. */
  content: string | Uint8Array;
  /** Of a CRD, its JSON without the schemas. */
  outline?: string;
  /** A short hash of the content, whatever its key order and formatting. */
  digest: string;
  /** Set if it names copies of images: the original of each. */
  originalImages?: Record<string, string>;
  /** Set once a cluster's values have been filled in: its JSON from before that. */
  template?: string;
  /** Set if one of them is a certificate that the cluster renews. */
  isRenewed?: boolean;
  /** The keys of a Secret, as `data.KEY`, that hold a secret parameter which the administrator gave. */
  givenKeys?: string[];
  /** Set if one of them is secret. `salt` must go into any hash of the content, and `texts` out of any message. */
  secret?: { salt: string; texts: string[] };
  /** Every secret value that it holds, even in a Secret's data. Whatever reads the object may quote them. */
  secretValues?: string[];
};

/** Plain data, so it can cross to and from a worker thread. */
export type Release = {
  version: string;
  image: string;
  url?: string;
  channels?: string[];
  architecture?: string;
  /** The build time, if the release records one. */
  created?: string;
  /** The versions that can update to this one. */
  previous: string[];
  policy: Policy;
  /** Undefined if the release declares no values. `${keelson.…}` is then plain text. */
  declarations?: Declarations;
  /** Pull specs by tag. */
  images: Record<string, string>;
  /** The repository that holds copies of the pinned images, if the release names those in place of the originals. */
  imagesFrom?: string;
  /** Set if only some architectures were copied there. */
  copiedArchitectures?: string[];
  /** The gates that each feature set enables, where the release lists them. A cluster's own FeatureGate overrides this. */
  gatesByFeatureSet: Record<string, string[]>;
  /** In upstream's order, with the variants for every feature set, gate and capability; see `selectManifests`. */
  manifests: Manifest[];
  warnings: Problem[];
  /** Set if it was read from a folder: the `digestOfFiles` of what was there. */
  filesDigest?: string;
};

export function jsonOf({ content }: Manifest): string {
  return typeof content === "string" ? content : brotliDecompressSync(content).toString();
}

/** For what reads no schema: they are nearly all of a large CRD, and slow to parse. */
export function outlined(manifest: Manifest): Manifest {
  return manifest.outline ? { ...manifest, content: manifest.outline } : manifest;
}

/** A fresh copy of the object, which the caller may change. */
export function bodyOf(manifest: Manifest): KubeObject {
  const body = parseJson(jsonOf(manifest));
  if (!isKubeObject(body)) throw new Error(`${manifest.file} does not hold ${manifest.key}`);
  return body;
}

export function describeProblem({ file, line, message }: Problem): string {
  return `${file}${line === undefined ? "" : `:${line}`}: ${message}`;
}

export class ReleaseError extends Error {
  readonly problems: Problem[];

  constructor(problems: Problem[]) {
    const count = problems.length === 1 ? "a problem" : `${problems.length} problems`;
    const heading = `the release has ${problems.length < maxProblems ? count : `${maxProblems} problems or more`}:`;
    super([heading, ...problems.slice(0, maxProblems).map(describeProblem)].join("\n  "));
    this.problems = problems;
  }
}

export const fileError = (file: string, message: string): Error => new ReleaseError([{ file, message }]);
