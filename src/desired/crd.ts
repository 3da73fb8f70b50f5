// What a rollback leaves in a CRD. The server drops the data of any field that a schema lacks, at the next write.
import { shortHash } from "../api/hash.ts";
import {
  canonicalJson,
  isJsonObject,
  type Json,
  type JsonObject,
  objectsAt,
  sameJson,
  stringAt,
  valueAt,
} from "../api/json.ts";
import { isKind, kinds } from "../api/kinds.ts";
import type { KubeObject } from "../api/object.ts";
import type { DesiredObject } from "./object.ts";
import { fieldManager, stampOf } from "./stamp.ts";

/** On a CRD that has more than its manifest. The value is a format, a colon, and a hash of that manifest's versions. */
export const retainedAnnotation = "keelson.dev/retained";
const markFormat = "1:";

const preservesUnknown = "x-kubernetes-preserve-unknown-fields";

/** Whether a write must start from the whole object. Its metadata is enough to tell. */
export function mayRetain({ stamp }: DesiredObject, live: KubeObject, isRollback: boolean): boolean {
  const isMarked = live.metadata.annotations?.[retainedAnnotation] !== undefined;
  return isKind(live, kinds.crd) && (isRollback || isMarked || stampOf(live)?.digest === stamp.digest);
}

/**
 * Adds the stored versions and the fields that `live`, the whole object, has and the manifest lacks. A rollback begins
 * that, and it lasts while the manifest's versions stay the same. Later ones decide the fields, but cannot drop a stored version.
 */
export function withRetained(desired: DesiredObject, live: KubeObject, isRollback: boolean): DesiredObject {
  const { body, stamp } = desired;
  if (!mayRetain(desired, live, isRollback) || !isJsonObject(body["spec"])) return desired;
  const mark = markFormat + shortHash(canonicalJson(objectsAt(body, "spec", "versions")));
  const found = live.metadata.annotations?.[retainedAnnotation];
  const isMarked = found !== undefined && (found === mark || !found.startsWith(markFormat));
  // Someone may have removed the annotation. The versions are then still as Keelson wrote them for this manifest.
  const keepsFields = isMarked || (stampOf(live)?.digest === stamp.digest ? ownsVersions(live) : isRollback);
  if (!keepsFields && found === undefined) return desired;

  const [stated, present] = [objectsAt(body, "spec", "versions"), objectsAt(live, "spec", "versions")];
  const stored = [valueAt(live, "status", "storedVersions")].flat();
  const extra = present.filter(({ name }) => stored.includes(name) && !stated.some((one) => one["name"] === name));
  const fields: string[] = [];
  const merged = stated.map((version) => {
    const other = keepsFields ? present.find(({ name }) => name === version["name"]) : undefined;
    const [own, theirs] = [version, other].map((one) => valueAt(one, "schema", "openAPIV3Schema"));
    if (!isJsonObject(own) || !isJsonObject(theirs)) return version;
    return { ...version, schema: { openAPIV3Schema: withFieldsOf(theirs, own, nameOf(version), fields) } };
  });
  if (extra.length === 0 && fields.length === 0) return desired;

  // Objects stay in the version that they are stored in, since another may lack their fields.
  const all = [...merged, ...extra];
  const storage = (keepsFields ? present : stated).find((version) => version["storage"] === true);
  const versions = all.map((version) => ({ ...version, storage: nameOf(version) === storage?.["name"] }));
  // Without its webhook, the server would only rename a version, and then drop the fields that differ.
  const conversion = extra.length > 0 && hasConversionWebhook(live) && !hasConversionWebhook(body);
  const spec = { ...body["spec"], versions, ...(conversion && { conversion: valueAt(live, "spec", "conversion") }) };
  const metadata = {
    ...body.metadata,
    annotations: { ...body.metadata.annotations, [retainedAnnotation]: mark },
  };
  return {
    ...desired,
    body: { ...body, metadata, spec },
    retained: { versions: extra.map(nameOf), fields, conversion },
  };
}

const nameOf = (version: JsonObject): string => stringAt(version, "name") ?? "";

/** The list is atomic, so whoever changes any of it takes all of it. */
function ownsVersions(crd: KubeObject): boolean {
  return objectsAt(crd, "metadata", "managedFields").some(
    (entry) => entry["manager"] === fieldManager && valueAt(entry, "fieldsV1", "f:spec", "f:versions"),
  );
}

function hasConversionWebhook(crd: KubeObject): boolean {
  return stringAt(crd, "spec", "conversion", "strategy") === "Webhook";
}

/** The schema `stated`, with every field that `live` stores. The paths of what it adds go into `added`. */
function withFieldsOf(live: JsonObject, stated: JsonObject, path: string, added: string[]): JsonObject {
  const keep = (at: string, schema: JsonObject): JsonObject => {
    added.push(at);
    return schema;
  };
  const shapeOf = (schema: JsonObject): Json[] => [schema["type"] ?? "", isJsonObject(schema["additionalProperties"])];
  const storesFields = (schema: JsonObject): boolean =>
    schema["type"] === "object" || schema[preservesUnknown] === true || isJsonObject(schema["items"]);
  if (stated[preservesUnknown] === true && !stated["properties"] && !stated["items"]) return stated;
  // One schema cannot be both a map and a struct, or have two types.
  if (live["type"] !== undefined && !sameJson(shapeOf(live), shapeOf(stated)))
    return storesFields(live) ? keep(path, live) : stated;

  const result = { ...stated };
  const isOpen = live[preservesUnknown] === true;
  const anything = { [preservesUnknown]: true };
  if (isOpen && stated["type"] === "object" && stated[preservesUnknown] !== true && !stated["additionalProperties"])
    Object.assign(result, keep(`${path}.*`, anything));
  for (const key of ["items", "additionalProperties"]) {
    const [theirs = isOpen ? anything : undefined, own] = [live[key], stated[key]];
    if (isJsonObject(theirs) && isJsonObject(own)) result[key] = withFieldsOf(theirs, own, `${path}[*]`, added);
  }
  const [theirs = {}, own = {}] = [live["properties"], stated["properties"]].map((one) =>
    isJsonObject(one) ? one : {},
  );
  const properties = Object.keys({ ...own, ...theirs }).map((name): [string, Json | undefined] => {
    const [at, mine, other = isOpen ? anything : undefined] = [
      `${path}.${name}`,
      valueAt(own, name),
      valueAt(theirs, name),
    ];
    // The server stores an object's metadata whatever the schema says, and allows little to be said.
    if (!isJsonObject(other) || (name === "metadata" && !path.includes("."))) return [name, mine];
    return [name, isJsonObject(mine) ? withFieldsOf(other, mine, at, added) : keep(at, other)];
  });
  const defined = properties.filter(([, schema]) => schema !== undefined);
  return defined.length > 0 ? { ...result, properties: Object.fromEntries(defined) } : result;
}
