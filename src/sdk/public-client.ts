import type { JsonObject } from "../api/json.ts";
import type { KubeObject, ObjectRef } from "../api/object.ts";
import { connect as connectTo, type KubeClient } from "../kube/client.ts";
import type { CallOptions, Client, ConnectOptions, ObjectSelection, WriteOptions } from "./client.ts";
import { typed } from "./types/typed.ts";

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
  return typed<Client>({
    get: (ref: ObjectRef, options?: CallOptions) => client.get(ref, withTimeout(options)),
    list: async (selection: ObjectSelection, options?: CallOptions) => ({
      items: (await client.list(selection, withTimeout(options))).items,
    }),
    create: (object: KubeObject, options?: WriteOptions) =>
      record(client.create(object, withTimeout(options)), options),
    replace: (object: KubeObject, options?: WriteOptions) =>
      record(client.replace(object, withTimeout(options)), options),
    apply: (object: KubeObject, options?: WriteOptions) => record(client.apply(object, withTimeout(options)), options),
    patch: (ref: ObjectRef, patch: JsonObject, options?: WriteOptions) =>
      record(client.patch(ref, patch, withTimeout(options)), options),
    delete: (ref: ObjectRef, options?: CallOptions) => client.delete(ref, withTimeout(options)),
  });
}
