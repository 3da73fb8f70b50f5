// Why an object that has left the release is not pruned. Pure.
import type { Override } from "../../api/cluster-version.ts";
import { isJsonObject, objectsAt, stringAt, valueAt } from "../../api/json.ts";
import { isKind, kinds, releaseStateCrdRef } from "../../api/kinds.ts";
import { groupOf, type KindRef, type KubeObject, type ObjectRef, refOf } from "../../api/object.ts";
import { defaultNamespace, deploymentName } from "../../api/operator-refs.ts";
import { isKept, type Settings } from "../../desired/settings.ts";
import { fieldManager, managedLabel, stampOf } from "../../desired/stamp.ts";
import { annotationKeys, type Annotations, hasHelmLabels } from "../../release/format/annotations.ts";
import { isOverridden } from "../../release/format/select.ts";
import { preservingManager } from "../apply/fields/managers.ts";
import { outcomeFinalizer } from "../jobs/marks.ts";

/** These are stored, and `-o json` prints them. */
export const leftoverReasons = [
  "Namespace",
  "CustomResourceDefinition",
  "Storage",
  "GeneratedSecret",
  "Finalizer",
  "OwnsData",
  "Annotated",
  "Exempt",
  "Unmanaged",
  "Helm",
  "Keelson",
  "Unrecorded",
] as const;
export type LeftoverReason = (typeof leftoverReasons)[number];

export const reasonText: Record<LeftoverReason, string> = {
  Namespace: "it is a namespace",
  CustomResourceDefinition: "it is a CRD",
  Storage: "it is a claim or a volume",
  GeneratedSecret: "it holds generated values",
  Finalizer: "it has a finalizer",
  OwnsData: "it owns a claim, or something else that must stay",
  Annotated: "it is annotated to be kept",
  Exempt: "it is exempt from deletion",
  Unmanaged: "an override makes it unmanaged",
  Helm: "a Helm release has it",
  Keelson: "Keelson itself needs it",
  Unrecorded: "no record shows that a release created it",
};

/** What the cluster says about pruning. `namespace` is the operator's. */
export type PruneRules = { settings: Settings; overrides: readonly Override[] | undefined; namespace: string };

export function hasMark(live: KubeObject): boolean {
  return live.metadata.labels?.[managedLabel] === "true" && stampOf(live) !== undefined;
}

/** A copy that a person or a controller made has the mark too, but another field manager. */
export function wasWrittenByKeelson({ metadata: { managedFields = [] } }: KubeObject): boolean {
  return managedFields.some(({ manager }) => manager === fieldManager || manager === preservingManager);
}

/** For the annotations of a manifest, or of a live object. A misspelt value keeps the object. */
export function annotatedReason(kind: KindRef, annotations: Annotations = {}): LeftoverReason | undefined {
  const isGenerated = [annotationKeys.generated, annotationKeys.fromHelm].some(
    (key) => (annotations[key] ?? "false") !== "false",
  );
  if (isKind(kind, kinds.secret) && isGenerated) return "GeneratedSecret";
  const isHelmKept = annotations["helm.sh/resource-policy"]?.trim().toLowerCase() === "keep";
  return isHelmKept || (annotations[annotationKeys.prune] ?? "true") !== "true" ? "Annotated" : undefined;
}

/** The reasons that hold even if the object cannot be read. */
export function reasonByName(
  ref: ObjectRef,
  { settings, overrides, namespace }: PruneRules,
): LeftoverReason | undefined {
  if (isKeelsons(ref, namespace)) return "Keelson";
  if (isKept(settings, ref)) return "Exempt";
  if (isOverridden(ref, overrides)) return "Unmanaged";
  if (isKind(ref, kinds.namespace)) return "Namespace";
  if (isKind(ref, kinds.crd)) return "CustomResourceDefinition";
  return isKind(ref, kinds.claim, kinds.volume) ? "Storage" : undefined;
}

/** The reasons that the object itself shows. */
export function reasonByContent(live: KubeObject, rules: PruneRules): LeftoverReason | undefined {
  const { annotations = {}, finalizers = [] } = live.metadata;
  const reason = reasonByName(refOf(live), rules) ?? annotatedReason(live, annotations);
  if (reason) return reason;
  if (bindsKeelson(live, rules.namespace)) return "Keelson";
  if (!wasWrittenByKeelson(live)) return "Unrecorded";
  const isChartSecret = isKind(live, kinds.secret) && !(annotationKeys.fromHelm in annotations) && hasHelmLabels(live);
  if (isChartSecret || isFilledByOthers(live)) return "GeneratedSecret";
  if (finalizers.some((name) => name !== outcomeFinalizer)) return "Finalizer";
  const makesClaims = isKind(live, kinds.statefulSet) && objectsAt(live, "spec", "volumeClaimTemplates").length > 0;
  return makesClaims ? "OwnsData" : undefined;
}

/** A rollback removes only what the abandoned updates added. What is older than they are, they have only adopted. */
export function reasonByAge(live: KubeObject, abandonedSince: string | undefined): LeftoverReason | undefined {
  return Date.parse(live.metadata.creationTimestamp ?? "") < Date.parse(abandonedSince ?? "")
    ? "Unrecorded"
    : undefined;
}

/** Many programs keep the keys that they generate in a Secret that their chart leaves empty. A token must be revoked. */
function isFilledByOthers(live: KubeObject): boolean {
  if (!isKind(live, kinds.secret) || live["type"] === "kubernetes.io/service-account-token") return false;
  const own = objectsAt(live, "metadata", "managedFields").filter(({ manager }) => manager === fieldManager);
  return Object.entries(isJsonObject(live["data"]) ? live["data"] : {}).some(
    ([key, value]) => value !== "" && !own.some((entry) => valueAt(entry, "fieldsV1", "f:data", `f:${key}`)),
  );
}

/** Whether the object is a binding that gives the operator a role. */
export function bindsKeelson(live: KubeObject, namespace: string): boolean {
  const isOperator = (subject: Parameters<typeof stringAt>[0]): boolean =>
    stringAt(subject, "kind") === "ServiceAccount" &&
    isInKeelsonsNamespace(
      { name: stringAt(subject, "name") ?? "", namespace: stringAt(subject, "namespace") ?? live.metadata.namespace },
      namespace,
    );
  return groupOf(live) === groupOf(kinds.clusterRoleBinding) && objectsAt(live, "subjects").some(isOperator);
}

function isKeelsons(ref: ObjectRef, namespace: string): boolean {
  const stateCrds = [releaseStateCrdRef.name, "clusterversions.config.openshift.io"];
  if (isKind(ref, kinds.crd)) return stateCrds.includes(ref.name);
  if (isKind(ref, kinds.namespace)) return ref.name === namespace;
  return isKind(ref, kinds.clusterVersion, kinds.releaseState) || isInKeelsonsNamespace(ref, namespace);
}

/** Any namespace but the default one may be shared with others. */
function isInKeelsonsNamespace(ref: Pick<ObjectRef, "name" | "namespace">, namespace: string): boolean {
  return ref.namespace === namespace && (namespace === defaultNamespace || ref.name.startsWith(deploymentName));
}
