import { isKind, kinds } from "../../api/kinds.ts";
import type { KindRef, KubeObject } from "../../api/object.ts";

export type Annotations = Record<string, string>;

export const profilePrefix = "include.release.openshift.io/";
export const annotationKeys = {
  capability: "capability.openshift.io/name",
  createOnly: "release.openshift.io/create-only",
  delete: "release.openshift.io/delete",
  featureGate: "release.openshift.io/feature-gate",
  featureSet: "release.openshift.io/feature-set",
  /** On a Secret or CA bundle that came from a chart, whose values may be new random ones in each release. */
  fromHelm: "keelson.dev/from-helm",
  /** On a Secret that holds a value which was generated in the cluster. */
  generated: "keelson.dev/generated",
  ignoreFields: "keelson.dev/ignore-fields",
  majorVersion: "release.openshift.io/major-version",
  /** JSON: for each image as the manifest had it, the pull spec that the build pinned it to. */
  pinnedImages: "keelson.dev/pinned-images",
  /** Why a rollback is refused once this manifest may have been applied. */
  pointOfNoReturn: "keelson.dev/point-of-no-return",
  /** `"false"`: the object stays when it leaves the release. */
  prune: "keelson.dev/prune",
  /** `"true"`: when a release changes an immutable field, the object is deleted and recreated. */
  recreate: "keelson.dev/recreate",
} as const;

export const featureSets = ["Default", "TechPreviewNoUpgrade", "DevPreviewNoUpgrade", "CustomNoUpgrade", "OKD"];

/** Splits a list such as `A, -B` into the entries without a minus and those with one. */
export function parseSignedList(text = ""): { required: string[]; refused: string[] } {
  const entries = text.split(",").map((entry) => entry.trim());
  return {
    required: entries.filter((entry) => entry !== "" && !entry.startsWith("-")),
    refused: entries.filter((entry) => entry.startsWith("-")).map((entry) => entry.slice(1)),
  };
}

export function capabilitiesOf(annotations: Annotations): string[] {
  const names = annotations[annotationKeys.capability];
  return names ? names.split("+") : [];
}

/** Paths are separated by commas or lines. A comma within brackets belongs to the name of an item. */
export function ignoredFields(annotations: Annotations): string[] {
  const paths = annotations[annotationKeys.ignoreFields]?.match(/(?:\[[^\]\n]*\]|[^,\n])+/g) ?? [];
  return paths.map((path) => path.trim()).filter(Boolean);
}

/** Whether the object has one of the labels that Helm charts set. */
export function hasHelmLabels({ metadata: { labels } }: KubeObject): boolean {
  const managers = [labels?.["app.kubernetes.io/managed-by"], labels?.["heritage"]];
  return Boolean(labels?.["helm.sh/chart"]) || managers.includes("Helm");
}

export function fitsMajorVersion(annotations: Annotations, major: number): boolean {
  const { required, refused } = parseSignedList(annotations[annotationKeys.majorVersion]);
  return !refused.map(Number).includes(major) && (required.length === 0 || required.map(Number).includes(major));
}

function majorVersionProblem(ref: KindRef, text: string): string | undefined {
  const { required, refused } = parseSignedList(text);
  if (!isKind(ref, kinds.crd, kinds.featureGate)) return "is valid only on CRDs and FeatureGates";
  if ([...required, ...refused].some((entry) => !/^\d+$/.test(entry))) return "must list whole numbers";
  const overlaps = required.some((entry) => refused.map(Number).includes(Number(entry)));
  return overlaps ? "both requires and refuses a version" : undefined;
}

/** Why no cluster would include the object, if that looks like a mistake. Upstream skips such objects silently. */
export function neverIncludedBecause(ref: KindRef, annotations: Annotations): string | undefined {
  const profiles = Object.entries(annotations).filter(([key]) => key.startsWith(profilePrefix));
  // A value that starts with "false" is a deliberate way to ship an object that is never applied.
  if (!profiles.some(([, value]) => value === "true" || value.startsWith("false"))) {
    return `no ${profilePrefix}<profile> annotation is "true"`;
  }
  const sets = annotations[annotationKeys.featureSet];
  if (sets !== undefined && annotationKeys.featureGate in annotations) {
    return "it names both a feature set and a feature gate";
  }
  const unknown = sets?.split(",").find((name) => !featureSets.includes(name));
  if (unknown !== undefined) return `feature set "${unknown}" is not one of ${featureSets.join(", ")}`;
  const majors = annotations[annotationKeys.majorVersion];
  const problem = majors === undefined ? undefined : majorVersionProblem(ref, majors);
  return problem && `${annotationKeys.majorVersion} ${problem}`;
}
