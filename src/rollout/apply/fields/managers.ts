// Sorts the entries of `managedFields` into Keelson, tools that people run, and controllers.
import type { JsonObject } from "../../../api/json.ts";
import type { KubeObject, ManagedFieldsEntry } from "../../../api/object.ts";
import { contains, type Member, membersOf, toFieldSet } from "../../../kube/fields.ts";
import { fieldManager, managedLabel, stampOf } from "../../../desired/stamp.ts";

/** The manager for values that Keelson only carries over for others. It counts as a controller, so they are kept. */
export const preservingManager = "keelson-preserved";
/** On an apply to an object with no `managedFields`, the server gives the existing fields to this manager. */
export const unknownManager = "before-first-apply";

/**
 * The tools that people edit or deploy with. What a deployment tool set beyond the manifest is left over from an older
 * manifest. Browsers are all "Mozilla". An unknown name counts as a controller, so that a wrong guess removes nothing.
 */
const toolManagers =
  /^(?:kubectl|(?:oc|k9s|Mozilla|console|openshift-console|dashboard|headlamp|lens|freelens|curl|helm|kapp|terraform|pulumi|argocd|kustomize-controller|cluster-version-operator|keelson-install|before-first-apply)(?:$|[-./]))/i;

export type ManagerKind = "Keelson" | "Tool" | "Controller";
/** The combined field set of each kind of manager, or undefined if it owns nothing. */
export type FieldSets = Record<ManagerKind, JsonObject | undefined>;

export function managerKind({ manager = "", subresource }: ManagedFieldsEntry): ManagerKind {
  if (manager === fieldManager && !subresource) return "Keelson";
  return toolManagers.test(manager) ? "Tool" : "Controller";
}

/** The entries of `managedFields`, without those of the status subresource. */
export function nonStatusEntries(live: KubeObject): ManagedFieldsEntry[] {
  return (live.metadata.managedFields ?? []).filter(({ subresource }) => subresource !== "status");
}

export function membersIn(entries: ManagedFieldsEntry[], kind?: ManagerKind): Member[] {
  return entries.filter((entry) => !kind || managerKind(entry) === kind).flatMap(({ fieldsV1 }) => membersOf(fieldsV1));
}

/** Whether `managedFields` were wiped after Keelson wrote the object, which leaves Keelson's label with no manager. */
export function hasWipedManagedFields(live: KubeObject): boolean {
  const ownsLabel = ({ manager, fieldsV1 = {} }: ManagedFieldsEntry): boolean =>
    manager !== unknownManager && contains(fieldsV1, ["f:metadata", "f:labels", `f:${managedLabel}`]);
  return !!stampOf(live) && !!live.metadata.labels?.[managedLabel] && !nonStatusEntries(live).some(ownsLabel);
}

/** Whether Keelson created the object. It compares times, because a restore from a backup may bring our entry along. */
export function wasCreatedByKeelson(live: KubeObject, operation?: "Apply"): boolean {
  const createdAt = Date.parse(live.metadata.creationTimestamp ?? "");
  return nonStatusEntries(live).some(
    (entry) =>
      [fieldManager, preservingManager].includes(entry.manager ?? "") &&
      (operation ?? entry.operation) === entry.operation &&
      // A create sets both times in one request, each rounded to whole seconds.
      Math.abs(createdAt - Date.parse(entry.time ?? "")) <= 1000,
  );
}

/** `autoscaling/v1` shows the spec fields that it lacks as annotations. The field's manager owns the annotation. */
function autoscalerAnnotationFor({ path: [top, field = ""] }: Member): Member[] {
  const path = ["f:metadata", "f:annotations", `f:autoscaling.alpha.kubernetes.io/${field.slice(2)}`];
  return top === "f:spec" && ["f:behavior", "f:metrics"].includes(field) ? [{ path, isLeaf: true }] : [];
}

export function fieldSetsOf(live: KubeObject): FieldSets {
  // On a stamped object, `before-first-apply` is left from a wipe, and may hold fields that controllers had set.
  const known = nonStatusEntries(live).filter(({ manager }) => manager !== unknownManager || !stampOf(live));
  const setFor = (kind: ManagerKind): JsonObject | undefined => {
    const members = membersIn(known, kind);
    const annotations = live.apiVersion === "autoscaling/v1" ? members.flatMap(autoscalerAnnotationFor) : [];
    return members.length > 0 ? toFieldSet([...members, ...annotations]) : undefined;
  };
  return { Keelson: setFor("Keelson"), Tool: setFor("Tool"), Controller: setFor("Controller") };
}
