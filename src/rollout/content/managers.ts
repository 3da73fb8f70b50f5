import type { JsonObject } from "../../api/json.ts";
import type { KubeObject, ManagedFieldsEntry } from "../../api/object.ts";
import { type Member, membersOf, setOf } from "../../kube/fields.ts";

export const fieldManager = "keelson";
/** Writes the values that Keelson only carries over for others. It counts as a controller, so they stay. */
export const preservingManager = "keelson-preserved";

/**
 * What people edit with, and what they deploy with. A deploying tool fills nothing in: what it set beyond the manifest
 * is left from an older one. Browsers are all "Mozilla". Any other name is a controller's, so that a doubt loses nothing.
 */
const tools =
  /^(?:kubectl|(?:oc|k9s|Mozilla|console|openshift-console|dashboard|headlamp|lens|freelens|curl|helm|kapp|terraform|pulumi|argocd|kustomize-controller|cluster-version-operator|keelson-install|before-first-apply)(?:$|[-./]))/i;

export type ManagerKind = "Keelson" | "Tool" | "Controller";
/** The field sets of each kind of manager. Undefined where it has nothing. */
export type Owners = Record<ManagerKind, JsonObject | undefined>;

export function managerKind({ manager = "", subresource }: ManagedFieldsEntry): ManagerKind {
  if (manager === fieldManager && !subresource) return "Keelson";
  return tools.test(manager) ? "Tool" : "Controller";
}

export function contentEntries(live: KubeObject): ManagedFieldsEntry[] {
  return (live.metadata.managedFields ?? []).filter(({ subresource }) => subresource !== "status");
}

/** The `autoscaling/v1` API shows the spec fields that it lacks as annotations. */
function autoscalerAnnotation({ path: [top, field = ""] }: Member): Member[] {
  const path = ["f:metadata", "f:annotations", `f:autoscaling.alpha.kubernetes.io/${field.slice(2)}`];
  return top === "f:spec" && ["f:behavior", "f:metrics"].includes(field) ? [{ path, isLeaf: true }] : [];
}

export function ownersOf(live: KubeObject): Owners {
  const setFor = (kind: ManagerKind): JsonObject | undefined => {
    const entries = contentEntries(live).filter((entry) => managerKind(entry) === kind);
    const members = entries.flatMap(({ fieldsV1 }) => membersOf(fieldsV1));
    const annotations = live.apiVersion === "autoscaling/v1" ? members.flatMap(autoscalerAnnotation) : [];
    return members.length > 0 ? setOf([...members, ...annotations]) : undefined;
  };
  return { Keelson: setFor("Keelson"), Tool: setFor("Tool"), Controller: setFor("Controller") };
}
