import type { Override } from "../../api/cluster-version.ts";
import { objectsAt, stringAt, type JsonObject } from "../../api/json.ts";
import { releaseStateCrdRef } from "../../api/kinds.ts";
import { groupOf, type KubeObject, objectKey, type ObjectRef } from "../../api/object.ts";
import { annotationKeys, capabilitiesOf, parseSignedList } from "./annotations.ts";
import type { Manifest, Release } from "./release.ts";

/** The default feature set may be spelled `""`, as in a FeatureGate, or `"Default"`. */
export type Features = { featureSet: string; featureGates: ReadonlySet<string> };
export type Selection = Features & { capabilities: ReadonlySet<string> };

/** This CRD comes from the operator that is running, whose status a release's copy may not fit. */
export const releaseStateCrdKey = objectKey(releaseStateCrdRef);

export function fitsFeatures({ annotations }: Manifest, { featureSet, featureGates }: Features): boolean {
  const sets = annotations[annotationKeys.featureSet];
  if (sets !== undefined) return sets.split(",").includes(featureSet || "Default");
  const { required, refused } = parseSignedList(annotations[annotationKeys.featureGate]);
  return required.every((gate) => featureGates.has(gate)) && !refused.some((gate) => featureGates.has(gate));
}

/** The manifests that a cluster gets, in the release's order. Overrides are left to {@link isOverridden}. */
export function selectManifests(release: Pick<Release, "manifests">, selection: Selection): Manifest[] {
  const isEnabled = ({ annotations }: Manifest): boolean =>
    capabilitiesOf(annotations).every((name) => selection.capabilities.has(name));
  return release.manifests.filter(
    (manifest) => manifest.key !== releaseStateCrdKey && fitsFeatures(manifest, selection) && isEnabled(manifest),
  );
}

/** The first override that names the object decides. */
export function isOverridden(ref: ObjectRef, overrides: readonly Override[] | undefined): boolean {
  const namesObject = ({ group, kind, namespace, name }: Override): boolean =>
    name === ref.name && kind === ref.kind && group === groupOf(ref) && (!ref.namespace || namespace === ref.namespace);
  return overrides?.find(namesObject)?.unmanaged ?? false;
}

/** The enabled names in one entry of a FeatureGate's `status.featureGates`. */
export function enabledGates(entry: JsonObject | undefined): string[] {
  return objectsAt(entry, "enabled").flatMap((gate) => stringAt(gate, "name") ?? []);
}

/** What FeatureGate `cluster` selects for one version. Without the object, that is the default set and no gates. */
export function featureSelection(featureGate: KubeObject | undefined, version: string): Features {
  const entry = objectsAt(featureGate, "status", "featureGates").find((item) => item["version"] === version);
  return { featureSet: stringAt(featureGate, "spec", "featureSet") ?? "", featureGates: new Set(enabledGates(entry)) };
}
