import { numberAt, valueAt } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import type { KubeObject } from "../../api/object.ts";
import type { Manifest } from "../../release/format/release.ts";
import type { DesiredObject } from "../../desired/object.ts";
import { supersedes } from "../../desired/values/pem.ts";
import { fieldAt, replicasPath } from "../../desired/field.ts";
import { replacementOf } from "./fields/replacement.ts";
import { holdsOtherManifest } from "../../desired/stamp.ts";
import { hasGeneratedValues, isClusterValue, replacedValues, valuesOf } from "../data-loss/check.ts";

/** A certificate that the cluster is renewing is not lost. If it became exempt, it would never be renewed. */
function lostValues(manifest: Manifest, desired: DesiredObject, live: KubeObject): string[] {
  const replacement = replacementOf(desired, live);
  const textAt = (object: KubeObject, path: string): string => {
    const value = valuesOf(object).get(path);
    return typeof value === "string" ? Buffer.from(value, "base64").toString() : "";
  };
  const isRenewed = (path: string): boolean =>
    isClusterValue(manifest, path) && supersedes(textAt(replacement, path), textAt(live, path), Date.now());
  return replacedValues(live, replacement).filter((path) => !isRenewed(path));
}

/** The fields to exempt when ReleaseState has been lost: a value that differs from the manifest may have been exempt. */
export function keptWithoutRecords(manifest: Manifest, desired: DesiredObject, live: KubeObject): string[] {
  const isSame = isKind(live, kinds.secret) && !holdsOtherManifest(live, desired.stamp.digest);
  return isSame || hasGeneratedValues(manifest) ? lostValues(manifest, desired, live) : [];
}

/** The fields that must become exempt before an object that someone else created is adopted, or adoption would change them. */
export function keptOnAdoption(manifest: Manifest, desired: DesiredObject, live: KubeObject): string[] {
  // A password that the administrator gave must take effect, here as in every other object that holds it.
  if (isKind(live, kinds.secret) || hasGeneratedValues(manifest))
    return lostValues(manifest, desired, live).filter((path) => !manifest.givenKeys?.includes(path));
  const omitsReplicas = desired.ruleFor(fieldAt(desired.body, replicasPath)) === "replicas";
  if (!omitsReplicas || numberAt(live, "spec", "replicas") !== 0) return [];
  return valueAt(replacementOf(desired, live), "spec", "replicas") === 0 ? [] : ["spec.replicas"];
}
