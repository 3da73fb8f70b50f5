import type { Json } from "../api/json.ts";
import type { KindRef, KubeObject, ObjectRef } from "../api/object.ts";
import type { Manifest, MergePatch, ObjectOf, OfKind, Stored, Unchecked } from "./types/objects.ts";

// These types repeat those of `kube/`, so that a change there cannot change the public API.

export interface ConnectOptions {
  /** By default, wherever kubectl looks, and then the pod's service account. */
  kubeconfig?: string;
  /** The kubeconfig's current context by default. */
  context?: string;
}

/** Selects the objects of one kind that match every given field. Without `namespace`, it covers all namespaces. */
export interface ObjectSelection extends KindRef {
  namespace?: string;
  name?: string;
  labelSelector?: string;
  fieldSelector?: string;
}

export interface CallOptions {
  signal?: AbortSignal;
  timeoutMs?: number;
  /** Requests only the metadata, which is far cheaper for large objects. */
  metadataOnly?: boolean;
}

export interface WriteOptions extends CallOptions {
  /** Such as `status`. */
  subresource?: string;
  /** The operator's name by default. */
  fieldManager?: string;
  /** Rejects unknown fields, which the server otherwise drops. */
  strict?: boolean;
  dryRun?: boolean;
}

/** A step of a JSON patch (RFC 6902). In a path, write `~1` for a `/` within a key, and `~0` for a `~`. */
export type JsonPatchOperation =
  | { op: "add" | "replace" | "test"; path: string; value: Json }
  | { op: "remove"; path: string }
  | { op: "move" | "copy"; from: string; path: string };

type MetadataOnly = CallOptions & { metadataOnly: true };

/** A call that writes an object, and returns it as stored. The object's kind decides which fields it may have. */
export interface Writer<Options = WriteOptions> {
  <T extends KindRef>(object: Unchecked<T>, options?: Options): Promise<ObjectOf<T>>;
  <V extends string, K extends string, D = undefined>(
    object: Manifest<V, K, D>,
    options?: Options,
  ): Promise<Stored<V, K, D>>;
}

/**
 * Reads and writes objects of any kind. An operator's client rejects writes unless the operator is the leader. Calls
 * are not retried: an error response or a timeout throws an `ApiError`.
 *
 * @example
 * const stored = await client.apply({ ...kinds.configMap, metadata: { namespace: "web", name: "pages" }, data });
 * await client.delete(refOf(stored), { uid: stored.metadata.uid });
 */
export interface Client {
  /** The object, or `undefined` when it, or its kind, does not exist. */
  get(ref: ObjectRef, options: MetadataOnly): Promise<KubeObject | undefined>;
  get<V extends string, K extends string, D = undefined>(
    ref: ObjectRef & OfKind<V, K, D>,
    options?: CallOptions,
  ): Promise<Stored<V, K, D> | undefined>;
  /** Lists all matching objects, across all pages. */
  list(selection: ObjectSelection, options: MetadataOnly): Promise<{ items: KubeObject[] }>;
  list<V extends string, K extends string, D = undefined>(
    selection: ObjectSelection & OfKind<V, K, D>,
    options?: CallOptions,
  ): Promise<{ items: Stored<V, K, D>[] }>;
  readonly create: Writer;
  /** Updates the object. If it has a `resourceVersion`, a concurrent change causes a 409. */
  readonly replace: Writer;
  /** Server-side apply, forced. An object that was read can be applied, which takes ownership of all its fields. */
  readonly apply: Writer;
  /** A JSON merge patch. */
  patch<V extends string, K extends string, D = undefined>(
    ref: ObjectRef & OfKind<V, K, D>,
    patch: MergePatch<NoInfer<D>>,
    options?: WriteOptions,
  ): Promise<Stored<V, K, D>>;
  /**
   * A JSON patch: all of the operations, or none. A failed `test` throws a 409 with the reason `TestFailed`.
   *
   * @example
   * const path = "/metadata/finalizers/0";
   * await client.jsonPatch(ref, [{ op: "test", path, value: "example.com/unlist" }, { op: "remove", path }]);
   */
  jsonPatch<V extends string, K extends string, D = undefined>(
    ref: ObjectRef & OfKind<V, K, D>,
    operations: readonly JsonPatchOperation[],
    options?: WriteOptions,
  ): Promise<Stored<V, K, D>>;
  /**
   * Deletes the object and its dependents. Returns whether it existed. If `uid` does not match, it throws a 409. If the
   * kind is not served, it throws a 404 with the reason `KindNotServed`.
   */
  delete(ref: ObjectRef, options?: Omit<CallOptions, "metadataOnly"> & { uid?: string }): Promise<boolean>;
}
