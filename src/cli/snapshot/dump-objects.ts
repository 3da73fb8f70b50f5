import { isJsonObject, type Json, numberAt, objectsAt, stringAt } from "../../api/json.ts";
import { clusterVersionRef, isKind, kinds, releaseStateRef } from "../../api/kinds.ts";
import { isKubeObject, type KindRef, type KubeObject, objectKey, refOf } from "../../api/object.ts";
import { messageOf } from "../../api/text.ts";
import { evidenceKinds } from "../../explain/evidence/namespaces.ts";
import { poolKind } from "../../explain/evidence/machines.ts";
import { admissionKinds, serviceKinds } from "../../explain/evidence/webhooks.ts";
import { mergeParts, type SnapshotPart } from "../../explain/snapshot.ts";
import type { DumpFile } from "./dump-files.ts";
import { looksLikeOutput, readOutput } from "./dump-output.ts";

const usefulKinds = [
  kinds.clusterVersion,
  kinds.clusterOperator,
  kinds.releaseState,
  kinds.lease,
  kinds.node,
  poolKind,
  ...evidenceKinds,
  ...admissionKinds,
  ...serviceKinds,
];

/** Reads the objects that a diagnosis can use. A damaged document is reported as a gap, and the others are still read. */
export async function objectsIn(files: DumpFile[]): Promise<SnapshotPart> {
  const parts: SnapshotPart[] = [];
  for (const file of files) {
    const { path, role, read } = file;
    try {
      const bytes = await read();
      if (role === "MaybeOutput" && !looksLikeOutput(bytes)) continue;
      const { documents, errors } = readOutput(bytes);
      // Drop the last item of a truncated list, or it would look like an object with no status.
      const items = documents.flatMap(({ value }) => itemsOf(value).slice(0, isTruncated(value) ? -1 : undefined));
      const kind = file.role === "Objects" ? file.kind : undefined;
      const objects = items.map((item, index) => withIdentity(item, kind, `${path}#${index + 1}`)).filter(isKubeObject);
      const problems = errors.slice(0, 1).map(messageOf);
      if (documents.some(({ value }) => isTruncated(value))) problems.push("the list is cut short");
      else if (objects.length < items.length && (role === "Objects" || objects.length > 0))
        problems.push("it holds something that is not a Kubernetes object");
      if (role === "Objects" && documents.length + errors.length === 0) problems.push("it is empty");
      const useful = objects.filter((object) => isKind(object, ...usefulKinds));
      if (role === "Objects" && useful.length < objects.length)
        problems.push("it holds an object of a kind that does not belong there");
      parts.push({ objects: useful, gaps: problems.map((problem) => `${path}: ${problem}`) });
    } catch (error) {
      parts.push({ objects: [], gaps: [`${path}: ${messageOf(error)}`] });
    }
  }
  return mergeParts(parts);
}

/** A truncated list can still be valid YAML, but it lacks `kind`, which kubectl prints after `items`. */
function isTruncated(value: Json): boolean {
  return isJsonObject(value) && Boolean(value["items"]) && !value["kind"];
}

/** Supplies what identifies an object, where that is missing or damaged. `place` stands in for a lost name. */
function withIdentity(item: Json, ofFile: KindRef | undefined, place: string): Json {
  // With neither of these, it is more likely the stump of a file that was cut short.
  if (!isJsonObject(item) || !(isKubeObject(item) || item["status"] || item["spec"] || item["webhooks"])) return item;
  const kind = stringAt(item, "kind") || ofFile?.kind;
  const apiVersion = stringAt(item, "apiVersion") || usefulKinds.find((one) => one.kind === kind)?.apiVersion;
  const metadata = isJsonObject(item["metadata"]) ? item["metadata"] : {};
  const text = (key: string): string | undefined => stringAt(metadata, key) || numberAt(metadata, key)?.toString();
  const name = text("name") ?? [clusterVersionRef, releaseStateRef].find((ref) => ref.kind === kind)?.name ?? place;
  return { ...item, apiVersion, kind, metadata: { ...metadata, name, namespace: text("namespace") } };
}

/** The items of a typed list, such as a PodList, do not name their kind. */
function itemsOf(value: Json): Json[] {
  if (Array.isArray(value)) return value.flatMap(itemsOf);
  if (!isJsonObject(value) || !("items" in value)) return [value];
  const kind = stringAt(value, "kind")?.replace(/List$/, "") || undefined;
  return objectsAt(value, "items").flatMap((item) => itemsOf({ apiVersion: value["apiVersion"], kind, ...item }));
}

/** Keeps the newest copy of each object: a must-gather has some twice. Throws if they are from several clusters. */
export function newestCopies(objects: KubeObject[]): KubeObject[] {
  const versions = objects.filter((one) => isKind(one, kinds.clusterVersion));
  // An ID that is not a UUID has been redacted, perhaps in one copy only.
  const ids = versions.map((one) => stringAt(one, "spec", "clusterID") ?? "");
  const clusters = new Set(ids.filter((id) => /^[\da-f]{8}-[\da-f-]{27}$/i.test(id) && !/^[0-]+$/.test(id)));
  if (clusters.size > 1) throw new Error(`it holds dumps of ${clusters.size} clusters: give the path of one`);
  const newest = new Map<string, KubeObject>();
  for (const object of objects) {
    const key = objectKey(refOf(object));
    if (!(Number(newest.get(key)?.metadata.resourceVersion) > Number(object.metadata.resourceVersion)))
      newest.set(key, object);
  }
  return [...newest.values()];
}
