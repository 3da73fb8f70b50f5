// What counts as losing data. The preview checks before an update is accepted, and the rollout again just before it acts.
import { isJsonObject, type Json, parseJson, stringAt } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import { isKubeObject, type KubeObject, objectKey, refOf } from "../../api/object.ts";
import type { KubeClient } from "../../kube/client.ts";
import { annotationKeys, hasHelmLabels } from "../../release/format/annotations.ts";
import { hookOf } from "../../release/format/hooks.ts";
import { bodyOf, type Manifest } from "../../release/format/release.ts";
import { mayHaveReferences } from "../../release/values/references.ts";
import { caBundlesOf, hasCaBundles } from "../apply/ca-bundles.ts";
import { type ObjectUpdate, withManagedFieldsRestored } from "../apply/fields/restore-managed-fields.ts";
import { replacementOf } from "../apply/fields/replacement.ts";
import { holdsOtherManifest } from "../../desired/stamp.ts";
import { runsToEnd } from "../plan/hook-order.ts";
import { exemptCommand } from "../remedies.ts";
import { Cascade, type Deletion } from "./cascade.ts";
import { isBound, type Loss } from "./loss.ts";
import { lossesOfScaling } from "./scaling.ts";

/** `immutable` are the fields that force the object to be recreated. If there are none, it is only deleted. */
export type PlannedDeletion = Deletion & { manifest: Manifest; immutable: string[] };

export function mayLoseData(manifest: Manifest): boolean {
  const { annotations, ref } = manifest;
  const mayDelete = annotations[annotationKeys.recreate] === "true" || (hookOf(annotations) && !runsToEnd(ref));
  return manifest.delete || mayDelete === true || writeMayLoseData(manifest);
}

/** Such a write needs the whole object to be read first. Others may have set a StatefulSet's retention policy. */
export function writeMayLoseData(manifest: Manifest): boolean {
  return isKind(manifest.ref, kinds.statefulSet) || hasGeneratedValues(manifest);
}

/** Whether a chart may have generated its values: those of a Secret, or the CA bundle that goes with a Secret's certificate. */
export function hasGeneratedValues(manifest: Manifest): boolean {
  const marked = manifest.annotations[annotationKeys.fromHelm];
  if (!isKind(manifest.ref, kinds.secret)) return marked === "true" && hasCaBundles(manifest.ref);
  return marked === undefined ? hasHelmLabels(bodyOf(manifest)) : marked !== "false";
}

/** By path, the values that a chart may generate: a Secret's data, or another object's CA bundles. */
export function valuesOf(object: KubeObject): Map<string, Json | undefined> {
  if (!isKind(object, kinds.secret)) return caBundlesOf(object);
  const data = isJsonObject(object["data"]) ? object["data"] : {};
  return new Map(Object.entries(data).map(([key, value]) => [`data.${key}`, value]));
}

/** The keys of a Secret, or else the CA bundles, that have a value in `before`, and another or none in `after`. */
export function replacedValues(before: KubeObject, after: KubeObject): string[] {
  const bytes = (value: Json | undefined): Buffer => Buffer.from(typeof value === "string" ? value : "", "base64");
  const later = valuesOf(after);
  return [...valuesOf(before)]
    .filter(([path]) => later.has(path) || isKind(before, kinds.secret))
    .filter(([path, value]) => bytes(value).length > 0 && !bytes(value).equals(bytes(later.get(path))))
    .map(([path]) => path);
}

/** Such a value is not made up by a render: it changes only when an administrator or a renewal changes it. */
export function isClusterValue({ template = "{}" }: Manifest, path: string): boolean {
  const body = parseJson(template);
  if (!isKubeObject(body)) return false;
  const text = stringAt(body, "stringData", path.slice("data.".length)) ?? valuesOf(body).get(path);
  return typeof text === "string" && mayHaveReferences(text);
}

export async function lossesOfWrite(manifest: Manifest, update: ObjectUpdate): Promise<Loss[]> {
  const { client, desired } = update;
  if (!writeMayLoseData(manifest)) return [];
  const live = await withManagedFieldsRestored(update);
  // A policy with no manager came from admission, and stays.
  if (isKind(live, kinds.statefulSet))
    return lossesOfScaling(client, manifest, { before: live, after: replacementOf(desired, live, "All") });
  // Putting back the value of the same manifest is a repair.
  const replaced = holdsOtherManifest(live, desired.stamp.digest)
    ? replacedValues(live, replacementOf(desired, live))
    : [];
  const keys = replaced.filter((path) => !isClusterValue(manifest, path));
  if (keys.length === 0) return [];
  const message = `${manifest.key} would lose its value of ${keys.join(", ")}: a chart may make up a new one each time that it is rendered`;
  return [{ object: refOf(live), message, keep: exemptCommand(manifest.ref, keys) }];
}

export async function lossesOfDeletions(client: KubeClient, planned: readonly PlannedDeletion[]): Promise<Loss[]> {
  // Storage that a hook's Job or pod owns is scratch space.
  const deletions = planned.filter(({ manifest, live }) => !runsToEnd(live) || !hookOf(manifest.annotations));
  const keepOf = ({ manifest: { ref }, immutable }: PlannedDeletion): string =>
    exemptCommand(ref, immutable.length > 0 ? immutable : ["--keep"]);
  const losses = deletions
    .filter(({ live, immutable }) => immutable.length > 0 && isKind(live, kinds.crd, kinds.namespace))
    .map((deletion) => ({
      object: refOf(deletion.live),
      message: `${deletion.manifest.key} would be deleted and made again, and all its objects would go`,
      keep: keepOf(deletion),
    }));
  const cascade = new Cascade(client, deletions);
  for (const object of (await storageAtRisk(client, deletions)).filter(isBound)) {
    const cause = await cascade.causeOf(object);
    if (!cause) continue;
    const how = cause.live.metadata.uid === object.metadata.uid ? "" : ` with ${cause.manifest.key}`;
    const message = `${objectKey(refOf(object))} is bound, and would be deleted${how}`;
    losses.push({ object: refOf(object), message, keep: keepOf(cause) });
  }
  return losses;
}

/** Only deleting a cluster-scoped object can remove a volume, or a claim in another namespace. */
async function storageAtRisk(client: KubeClient, deletions: readonly Deletion[]): Promise<KubeObject[]> {
  const namespaces = new Set(deletions.map(({ live }) => live.metadata.namespace));
  const selections = namespaces.has(undefined)
    ? [kinds.claim, kinds.volume]
    : [...namespaces].map((namespace) => ({ ...kinds.claim, namespace }));
  return (await Promise.all(selections.map((selection) => client.list(selection)))).flatMap(({ items }) => items);
}
