// A CRD without its schemas, which are nearly all of its bytes.
import { isJsonObject, type Json, type JsonObject, objectsAt, valueAt } from "../../api/json.ts";
import type { KubeObject } from "../../api/object.ts";

/** From a version of a CRD to the types of condition that its schema allows. */
export const conditionTypesPath =
  "schema openAPIV3Schema properties status properties conditions items properties type enum".split(" ");

/** Of the schemas it keeps only the types of condition, which readiness reads. */
export function outlineOf(crd: KubeObject): KubeObject {
  const versions = objectsAt(crd, "spec", "versions").map((version): JsonObject => {
    const types = valueAt(version, ...conditionTypesPath);
    const schema = types && conditionTypesPath.slice(1).reduceRight((inner: Json, key) => ({ [key]: inner }), types);
    return { ...version, schema };
  });
  const spec = { ...(isJsonObject(crd["spec"]) && crd["spec"]), versions };
  return { ...crd, metadata: { ...crd.metadata, managedFields: undefined }, spec };
}
