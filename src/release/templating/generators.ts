// Kustomize's generators encode and hash their content at build time, when it still holds references.
import { isUtf8 } from "node:buffer";
import { isJsonObject, type JsonObject, valueAt } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import { type KubeObject, objectKey, refOf } from "../../api/object.ts";
import { type Declarations, sourcesOf } from "../values/declarations.ts";
import type { Definitions } from "../values/definitions.ts";
import { mayHaveReferences, namesIn, referenceTo } from "../values/references.ts";
import { contentOf, namesUsed } from "./checksums.ts";
import { derive, sha256 } from "./names.ts";

export const hasHashSuffix = ({ metadata }: KubeObject): boolean => /-[245-9bcdfghkmt]{10}$/.test(metadata.name);
const checksumKey = "keelson.dev/values-checksum";

/** Brings out the references in base64 data. Left there, a reference's own text would be each cluster's password. */
export function decodeReferences(body: KubeObject, definitions: Definitions): void {
  if (!isKind(body, kinds.secret, kinds.configMap)) return;
  const data = body[isKind(body, kinds.secret) ? "data" : "binaryData"];
  if (!isJsonObject(data)) return;
  for (const [key, encoded] of Object.entries(data)) {
    if (typeof encoded !== "string" || mayHaveReferences(encoded)) continue;
    const bytes = Buffer.from(encoded, "base64");
    if (isUtf8(bytes) && namesIn(String(bytes)).length > 0) data[key] = derive(definitions, "base64", String(bytes));
  }
}

export function mapAt(parent: JsonObject, key: string): JsonObject {
  const found = parent[key];
  return (parent[key] = isJsonObject(found) ? found : {});
}

/** The hash in a generated name restarts pods when the content changes. It misses a change of values, so a checksum is added. */
export function sumGenerated(bodies: KubeObject[], declarations: Declarations): void {
  const sourcesIn = (body: KubeObject): string[] => sourcesOf(declarations, contentOf({ body }));
  const generated = bodies.filter(
    (body) => isKind(body, kinds.secret, kinds.configMap) && hasHashSuffix(body) && sourcesIn(body).length > 0,
  );
  if (generated.length === 0) return;
  for (const body of bodies.filter((one) => isKind(one, kinds.deployment, kinds.statefulSet, kinds.daemonSet))) {
    const template = valueAt(body, "spec", "template");
    const used = new Set(namesUsed(template));
    const summed = generated.filter(
      ({ metadata }) => metadata.namespace === body.metadata.namespace && used.has(metadata.name),
    );
    if (summed.length === 0 || !isJsonObject(template)) continue;
    const name = `checksum.${sha256(objectKey(refOf(body))).slice(0, 16)}`;
    declarations.definitions[name] = {
      type: "checksum",
      base: "",
      of: [...new Set(summed.flatMap(sourcesIn))].toSorted(),
      objects: summed.map((one) => objectKey(refOf(one))).toSorted(),
    };
    mapAt(mapAt(template, "metadata"), "annotations")[checksumKey] = referenceTo(name);
  }
}
