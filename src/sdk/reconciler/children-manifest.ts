import { isJsonObject, type Json, type JsonObject, parseJson } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import { type KindRef, type KubeObject, type ObjectMeta, objectKey, type ObjectRef } from "../../api/object.ts";
import { isBuiltIn } from "./children-defaults.ts";
import { controllerReference } from "./children-owner.ts";

/** Its value is the operator's name. Only objects that have it are watched. */
export const childLabel = "keelson.dev/child-of";

export type ChildInput = KindRef & JsonObject & { metadata?: Partial<ObjectMeta> | null };

/** The object to apply: as the server will read it, with the label and the owner reference. */
export function childManifest(input: ChildInput, ref: ObjectRef, owner: KubeObject, operator: string): KubeObject {
  // The other metadata is the server's. It is there if the author changed an object that was read.
  const { labels, annotations, finalizers, ownerReferences } = input.metadata ?? {};
  const others = ownerReferences?.filter(({ uid }) => uid !== owner.metadata.uid) ?? [];
  const builtIn = isBuiltIn(ref);
  const metadata = {
    name: ref.name,
    ...(ref.namespace && { namespace: ref.namespace }),
    labels: { ...stringsOf(labels), [childLabel]: operator },
    ...(annotations && { annotations: stringsOf(annotations) }),
    ...(finalizers && { finalizers }),
    ownerReferences: [...others, controllerReference(owner)],
  };
  const withoutNull = (_key: string, value: unknown): unknown => value ?? undefined;
  const content = parseJson(JSON.stringify({ ...input, metadata: undefined }, builtIn ? withoutNull : undefined));
  const manifest = { ...(isJsonObject(content) && content), apiVersion: ref.apiVersion, kind: ref.kind, metadata };
  return isKind(ref, kinds.secret) ? withoutStringData(manifest, ref) : manifest;
}

function stringsOf(map: Record<string, string | null | undefined> | undefined): Record<string, string> {
  return Object.fromEntries(
    Object.entries(map ?? {}).flatMap(([key, value]) => (value === undefined || value === null ? [] : [[key, value]])),
  );
}

/** The server does not store `stringData`, so an apply would neither own its keys nor remove one that was dropped. */
function withoutStringData(secret: KubeObject, ref: ObjectRef): KubeObject {
  const { stringData, data, ...rest } = secret;
  if (!isJsonObject(stringData)) return secret;
  const encoded = Object.entries(stringData).map(([key, value]): [string, Json] => {
    if (typeof value === "string") return [key, Buffer.from(value).toString("base64")];
    throw new Error(`stringData.${key} of ${objectKey(ref)} is of type ${typeof value}: give a string`);
  });
  return { ...rest, data: { ...(isJsonObject(data) && data), ...Object.fromEntries(encoded) } };
}
