// A manifest can mark the point of an update after which the earlier release no longer works.
import { shortHash } from "../../api/hash.ts";
import type { PointOfNoReturn } from "../../api/release-state.ts";
import { truncate } from "../../api/text.ts";
import { type Annotations, annotationKeys } from "./annotations.ts";
import { jsonOf, type Manifest } from "./release.ts";

const key = annotationKeys.pointOfNoReturn;
const maxReasonLength = 300;

export const isPointOfNoReturn = ({ annotations }: Manifest): boolean => key in annotations;

/** Changes with the manifest's content, and not with a cluster's values. */
export const pointId = (manifest: Manifest): string => shortHash(manifest.template ?? jsonOf(manifest));

/** The manifests must be as the release has them, without values, which may be secret. */
export function pointsIn(manifests: readonly Manifest[]): PointOfNoReturn[] {
  return manifests.filter(isPointOfNoReturn).map((manifest) => ({
    id: pointId(manifest),
    object: manifest.key,
    reason: truncate((manifest.annotations[key] ?? "").trim().replaceAll(/\s+/g, " "), maxReasonLength),
  }));
}

/** `"false"` would read as switching the mark off, and `"true"` tells an administrator nothing. */
export function pointProblems(annotations: Annotations): string[] {
  const isNoReason = /^\s*(?:true|false)?\s*$/i.test(annotations[key] ?? "absent");
  return isNoReason ? [`${key} must say why there is no way back, or be absent`] : [];
}
