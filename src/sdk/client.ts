import type { JsonObject } from "../api/json.ts";
import type { KindRef, KubeObject, ObjectRef } from "../api/object.ts";
import { connect as connectTo, type KubeClient } from "../kube/client.ts";

// These types are written out, so that a change to Keelson's own client cannot change what is promised.

export interface ConnectOptions {
  /** By default, wherever kubectl looks, and then the pod's service account. */
  kubeconfig?: string;
  /** The kubeconfig's current context by default. */
  context?: string;
}

/** The objects of one kind that meet every field given. With no `namespace`, those of all namespaces. */
export interface ObjectSelection extends KindRef {
  namespace?: string;
  name?: string;
  labelSelector?: string;
  fieldSelector?: string;
}

export interface CallOptions {
  signal?: AbortSignal;
  timeoutMs?: number;
  /** Asks for the metadata alone, which is far cheaper for large objects. */
  metadataOnly?: boolean;
}

export interface WriteOptions extends CallOptions {
  /** Such as `status`. */
  subresource?: string;
  /** The operator's name by default. */
  fieldManager?: string;
  /** Refuses unknown fields, which the server otherwise drops. */
  strict?: boolean;
  dryRun?: boolean;
}

/**
 * Reads and writes objects of any kind. An operator's refuses writes while it does not lead. No call is retried, and
 * one that the server refuses or does not answer throws an `ApiError`.
 *
 * @example
 * const stored = await client.apply({ ...kinds.configMap, metadata: { namespace: "web", name: "pages" }, data });
 * await client.delete(refOf(stored), { uid: stored.metadata.uid });
 */
export interface Client {
  /** The object, or `undefined` when it, or its kind, does not exist. */
  get(ref: ObjectRef, options?: CallOptions): Promise<KubeObject | undefined>;
  /** Every page of the list. */
  list(selection: ObjectSelection, options?: CallOptions): Promise<{ items: KubeObject[] }>;
  create(object: KubeObject, options?: WriteOptions): Promise<KubeObject>;
  /** With a `resourceVersion` in the object, a change by someone else meanwhile is a 409. */
  replace(object: KubeObject, options?: WriteOptions): Promise<KubeObject>;
  /** Server-side apply, forced. */
  apply(object: KubeObject, options?: WriteOptions): Promise<KubeObject>;
  /** A JSON merge patch. */
  patch(ref: ObjectRef, patch: JsonObject, options?: WriteOptions): Promise<KubeObject>;
  /** Asks for deletion, of dependants too, and tells whether the object was there. With `uid`, another object is a 409. */
  delete(ref: ObjectRef, options?: Omit<CallOptions, "metadataOnly"> & { uid?: string }): Promise<boolean>;
}

/**
 * A client that needs no lease, for tests and scripts.
 *
 * @example
 * const client = await connect({ kubeconfig: sandbox.kubeconfig });
 * await client.apply(clusterOperatorCrd());
 * client.close();
 */
export async function connect(options: ConnectOptions = {}): Promise<Client & { close(): void }> {
  const client = await connectTo(options, "keelson-sdk", { patient: true });
  return { ...publicClient(client), close: () => client.close() };
}

type Hooks = {
  /** Is handed each object that a write has stored, so that caches are never behind the operator's own writes. */
  onStored?: (object: KubeObject) => void;
  timeoutMs?: () => number;
};

export function publicClient(client: KubeClient, { onStored, timeoutMs }: Hooks = {}): Client {
  const bounded = <T extends CallOptions>(options?: T): Partial<T> & CallOptions =>
    Object.assign({}, options, { timeoutMs: options?.timeoutMs ?? timeoutMs?.() });
  const record = async (answer: Promise<KubeObject>, options: WriteOptions = {}): Promise<KubeObject> => {
    const object = await answer;
    const whole = !options.metadataOnly && (options.subresource ?? "status") === "status";
    if (whole && !options.dryRun) onStored?.(object);
    return object;
  };
  return {
    get: (ref, options) => client.get(ref, bounded(options)),
    list: async (selection, options) => ({ items: (await client.list(selection, bounded(options))).items }),
    create: (object, options) => record(client.create(object, bounded(options)), options),
    replace: (object, options) => record(client.replace(object, bounded(options)), options),
    apply: (object, options) => record(client.apply(object, bounded(options)), options),
    patch: (ref, patch, options) => record(client.patch(ref, patch, bounded(options)), options),
    delete: (ref, options) => client.delete(ref, bounded(options)),
  };
}
