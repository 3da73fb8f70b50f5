import { isJsonObject, type JsonObject } from "./json.ts";

export type ManagedFieldsEntry = {
  manager?: string;
  operation?: string;
  apiVersion?: string;
  time?: string;
  subresource?: string;
  fieldsType?: string;
  fieldsV1?: JsonObject;
};

export type OwnerReference = {
  apiVersion: string;
  kind: string;
  name: string;
  uid: string;
  controller?: boolean;
};

export type ObjectMeta = {
  name: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: string | null;
  deletionTimestamp?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  finalizers?: string[];
  ownerReferences?: OwnerReference[];
  managedFields?: ManagedFieldsEntry[];
};

/** Any Kubernetes object. Read the rest of it with a schema, or with `valueAt` and similar functions. */
export interface KubeObject extends JsonObject {
  apiVersion: string;
  kind: string;
  metadata: ObjectMeta;
}

export type KindRef = { apiVersion: string; kind: string };
export type ObjectRef = KindRef & { name: string; namespace?: string };

/** Checks only apiVersion, kind and name. The API server or the release parser has checked the other metadata. */
export function isKubeObject(value: unknown): value is KubeObject {
  return (
    isJsonObject(value) &&
    typeof value["apiVersion"] === "string" &&
    typeof value["kind"] === "string" &&
    isJsonObject(value["metadata"]) &&
    typeof value["metadata"]["name"] === "string"
  );
}

export function refOf({ apiVersion, kind, metadata: { name, namespace } }: KubeObject): ObjectRef {
  return namespace ? { apiVersion, kind, name, namespace } : { apiVersion, kind, name };
}

/** The API group; empty for the core group. */
export function groupOf({ apiVersion }: Pick<KindRef, "apiVersion">): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf("/")));
}

/** `Deployment.apps`, or `ConfigMap` in the core group. */
export function groupKind(ref: KindRef): string {
  const group = groupOf(ref);
  return group ? `${ref.kind}.${group}` : ref.kind;
}

/** `namespace/name`, or the name alone. */
export function qualifiedName({ namespace, name }: Pick<ObjectRef, "namespace" | "name">): string {
  return namespace ? `${namespace}/${name}` : name;
}

/** Identifies an object, in maps and in messages: `Deployment.apps shop/web`. It leaves out the API version. */
export function objectKey(ref: ObjectRef): string {
  return `${groupKind(ref)} ${qualifiedName(ref)}`;
}
