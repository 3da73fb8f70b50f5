// What a CRD says about the readiness of its objects.
import { objectsAt, stringAt, valueAt } from "../../api/json.ts";
import { groupOf, type KindRef, type KubeObject } from "../../api/object.ts";
import { conditionTypesPath } from "../../release/format/outline.ts";
import { bodyOf, type Manifest, outlined } from "../../release/format/release.ts";

/** Kubernetes' own groups under `k8s.io`. Others there, such as the Gateway API's, come from CRDs. */
const builtInGroups =
  "admissionregistration apiextensions apiregistration authentication authorization certificates coordination discovery events flowcontrol.apiserver internal.apiserver networking node rbac.authorization resource scheduling storage storagemigration"
    .split(" ")
    .map((name) => `${name}.k8s.io`);

/** The group of a CRD must have a dot. */
export function isCustomKind(kind: KindRef): boolean {
  return groupOf(kind).includes(".") && !builtInGroups.includes(groupOf(kind));
}

/** A column's name proves nothing: one called Ready often shows a number of replicas. */
const readyColumn = /^\.status\.conditions\[\?\(\s*@\.type\s*==\s*(["'])Ready\1\s*\)\]/;

/** Whether the kind has a Ready condition, by a printer column or by the types that its schema allows. */
export function declaresReady(crd: KubeObject | undefined, { apiVersion }: KindRef): boolean {
  const version = objectsAt(crd, "spec", "versions").find(({ name }) => name === apiVersion.split("/")[1]);
  const types = valueAt(version, ...conditionTypesPath);
  const paths = objectsAt(version, "additionalPrinterColumns").map((column) => stringAt(column, "jsonPath") ?? "");
  return paths.some((path) => readyColumn.test(path)) || (Array.isArray(types) && types.includes("Ready"));
}

const outlines = new WeakMap<Manifest, KubeObject>();

/** Each of the CRD's objects asks for this at every event, so it is parsed once. */
export function definitionIn(manifest: Manifest): KubeObject {
  const crd = outlines.get(manifest) ?? bodyOf(outlined(manifest));
  outlines.set(manifest, crd);
  return crd;
}
