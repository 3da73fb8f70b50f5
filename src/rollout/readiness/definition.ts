// What a CRD says about the readiness of its objects.
import { isJsonObject, type Json, type JsonObject, objectsAt, stringAt, valueAt } from "../../api/json.ts";
import { groupOf, type KindRef, type KubeObject } from "../../api/object.ts";
import { bodyOf, type Manifest } from "../../release/format/release.ts";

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
const typesPath = "schema openAPIV3Schema properties status properties conditions items properties type enum".split(
  " ",
);

/** Whether the kind has a Ready condition, by a printer column or by the types that its schema allows. */
export function declaresReady(crd: KubeObject | undefined, { apiVersion }: KindRef): boolean {
  const version = objectsAt(crd, "spec", "versions").find(({ name }) => name === apiVersion.split("/")[1]);
  const types = valueAt(version, ...typesPath);
  const paths = objectsAt(version, "additionalPrinterColumns").map((column) => stringAt(column, "jsonPath") ?? "");
  return paths.some((path) => readyColumn.test(path)) || (Array.isArray(types) && types.includes("Ready"));
}

/** A CRD without its schemas, which are nearly all of its bytes, but for what `declaresReady` reads. */
export function trimDefinition(crd: KubeObject): KubeObject {
  const versions = objectsAt(crd, "spec", "versions").map((version): JsonObject => {
    const types = valueAt(version, ...typesPath);
    const schema = types && typesPath.slice(1).reduceRight((inner: Json, key) => ({ [key]: inner }), types);
    return { ...version, schema };
  });
  const spec = { ...(isJsonObject(crd["spec"]) && crd["spec"]), versions };
  return { ...crd, metadata: { ...crd.metadata, managedFields: undefined }, spec };
}

const trimmed = new WeakMap<Manifest, KubeObject>();

/** CRDs are large, so each is parsed once. */
export function definitionIn(manifest: Manifest): KubeObject {
  const crd = trimmed.get(manifest) ?? trimDefinition(bodyOf(manifest));
  trimmed.set(manifest, crd);
  return crd;
}
