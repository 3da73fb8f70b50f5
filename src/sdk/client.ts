import type { JsonObject } from "../api/json.ts";
import type { KindRef, KubeObject, ObjectRef } from "../api/object.ts";
import { connect as connectTo, type KubeClient } from "../kube/client.ts";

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
  get(ref: ObjectRef, options?: CallOptions): Promise<KubeObject | undefined>;
  /** Lists all matching objects, across all pages. */
  list(selection: ObjectSelection, options?: CallOptions): Promise<{ items: KubeObject[] }>;
  create(object: KubeObject, options?: WriteOptions): Promise<KubeObject>;
  /** Updates the object. If it has a `resourceVersion`, a concurrent change causes a 409. */
  replace(object: KubeObject, options?: WriteOptions): Promise<KubeObject>;
  /** Server-side apply, forced. */
  apply(object: KubeObject, options?: WriteOptions): Promise<KubeObject>;
  /** A JSON merge patch. */
  patch(ref: ObjectRef, patch: JsonObject, options?: WriteOptions): Promise<KubeObject>;
  /** Deletes the object and its dependents. Returns whether it existed. If `uid` does not match, it throws a 409. */
  delete(ref: ObjectRef, options?: Omit<CallOptions, "metadataOnly"> & { uid?: string }): Promise<boolean>;
}

/**
 * Creates a client without leader election, for tests and scripts.
 *
 * @example
 * const client = await connect({ kubeconfig: sandbox.kubeconfig });
 * await client.apply(clusterOperatorCrd());
 * client.close();
 */
export async function connect(options: ConnectOptions = {}): Promise<Client & { close(): void }> {
  const client = await connectTo(options, "keelson-sdk", { likeKubectl: true });
  return { ...publicClient(client), close: () => client.close() };
}

type Hooks = {
  /** Called with the result of each write, so that caches never lag behind the operator's own writes. */
  onStored?: (object: KubeObject) => void;
  timeoutMs?: () => number;
};

export function publicClient(client: KubeClient, { onStored, timeoutMs }: Hooks = {}): Client {
  const withTimeout = <T extends CallOptions>(options?: T): Partial<T> & CallOptions =>
    Object.assign({}, options, { timeoutMs: options?.timeoutMs ?? timeoutMs?.() });
  const record = async (response: Promise<KubeObject>, options: WriteOptions = {}): Promise<KubeObject> => {
    const object = await response;
    const isWholeObject = !options.metadataOnly && (options.subresource ?? "status") === "status";
    if (isWholeObject && !options.dryRun) onStored?.(object);
    return object;
  };
  return {
    get: (ref, options) => client.get(ref, withTimeout(options)),
    list: async (selection, options) => ({ items: (await client.list(selection, withTimeout(options))).items }),
    create: (object, options) => record(client.create(object, withTimeout(options)), options),
    replace: (object, options) => record(client.replace(object, withTimeout(options)), options),
    apply: (object, options) => record(client.apply(object, withTimeout(options)), options),
    patch: (ref, patch, options) => record(client.patch(ref, patch, withTimeout(options)), options),
    delete: (ref, options) => client.delete(ref, withTimeout(options)),
  };
}
