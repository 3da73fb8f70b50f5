import { type Json, type JsonObject, sameJson } from "../api/json.ts";
import { type KindRef, type KubeObject, type ObjectRef, refOf } from "../api/object.ts";
import { messageOf, printable } from "../api/text.ts";
import { connect as connectTo, type KubeClient } from "../kube/client.ts";
import { hasCode, isNotServed, isUnknownPath } from "../kube/errors.ts";
import type {
  CallOptions,
  Client,
  ConnectOptions,
  JsonPatchOperation,
  ObjectSelection,
  WriteOptions,
} from "./client.ts";
import { typed } from "./types/typed.ts";
import { UsageError } from "./usage-error.ts";
import { hasRenamedField, requireFields, requireRef } from "./writes/input.ts";
import { fieldsChangedBy, sendJsonPatch } from "./writes/json-patch.ts";
import {
  explainNotFound,
  isWithin,
  refuseIgnoredFields,
  reportIgnoredFields,
  wasRead,
  type Write,
} from "./writes/status-subresource.ts";

/**
 * Creates a client without leader election, for tests and scripts.
 *
 * @example
 * const client = await connect({ kubeconfig: sandbox.kubeconfig });
 * await client.apply(clusterOperatorCrd());
 * client.close();
 */
export async function connect(options: ConnectOptions = {}): Promise<Client & { close(): void }> {
  const onNewWarning = (warning: string): void => process.emitWarning(printable(warning));
  const client = await connectTo(options, "keelson-sdk", { likeKubectl: true, onNewWarning });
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

  async function send(write: Write, body: unknown, request: (options: WriteOptions) => Promise<KubeObject>) {
    const { options } = write;
    await refuseIgnoredFields(client, write);
    const strict = options.strict || hasRenamedField(body);
    const response = ofServedKind(client, write.ref, () => request(withTimeout({ ...options, strict })));
    const stored = await response.catch((error: unknown) => explainNotFound(client, write, error));
    const isWholeObject = !options.metadataOnly && (options.subresource ?? "status") === "status";
    if (isWholeObject && !options.dryRun) onStored?.(stored);
    await reportIgnoredFields(client, write, stored);
    return stored;
  }

  const writer =
    (verb: "create" | "replace" | "apply") =>
    async (object: KubeObject, options: WriteOptions = {}): Promise<KubeObject> => {
      const { apiVersion, kind, metadata, status, ...rest }: Partial<KubeObject> = { ...object };
      const generateName = verb === "create" && metadata && "generateName" in metadata && metadata.generateName;
      requireFields(verb, { apiVersion, kind, "metadata.name": metadata?.name || generateName });
      const hasContent = Object.values(rest).some((value) => value !== undefined);
      const isOnlyStatus = verb === "apply" && !wasRead(object) && !hasContent && !isWithin(status, {});
      const write = { verb, ref: refOf(object), body: object, fields: isOnlyStatus ? ["status"] : [], options };
      // The server refuses an apply with `managedFields`. `resourceVersion` and `uid` stay, as its preconditions.
      const sent =
        verb === "apply" ? { ...object, metadata: { ...object.metadata, managedFields: undefined } } : object;
      return send(write, sent, (given) => client[verb](sent, given));
    };

  return typed<Client>({
    async get(ref: ObjectRef, options?: CallOptions) {
      requireRef("get", ref);
      try {
        return await ofServedKind(client, ref, () => client.getExisting(ref, withTimeout(options)));
      } catch (error) {
        if (!hasCode(error, 404)) throw error;
        // A misspelt kind would otherwise pass for an object that has gone.
        if (isNotServed(error)) client.requests.warn(`get finds nothing, as ${messageOf(error)}`);
        return undefined;
      }
    },
    async list(selection: ObjectSelection, options?: CallOptions) {
      requireFields("list", { apiVersion: selection.apiVersion, kind: selection.kind });
      return {
        items: (await ofServedKind(client, selection, () => client.list(selection, withTimeout(options)))).items,
      };
    },
    create: writer("create"),
    replace: writer("replace"),
    apply: writer("apply"),
    async patch(ref: ObjectRef, body: JsonObject, options: WriteOptions = {}) {
      requireRef("patch", ref);
      if (Array.isArray(body))
        throw new UsageError("patch takes a merge patch: pass a list of operations to jsonPatch");
      const fields = wasRead(body) ? [] : ["spec", "status"].filter((field) => isChange(body[field]));
      return send({ verb: "patch", ref, body, fields, options }, body, (given) => client.patch(ref, body, given));
    },
    async jsonPatch(ref: ObjectRef, operations: readonly JsonPatchOperation[], options: WriteOptions = {}) {
      requireRef("jsonPatch", ref);
      if (!Array.isArray(operations))
        throw new UsageError("jsonPatch takes a list of operations: pass a merge patch to patch");
      const write = { verb: "jsonPatch", ref, body: {}, fields: fieldsChangedBy(operations), options };
      return send(write, operations, (given) => sendJsonPatch(client, ref, operations, given));
    },
    async delete(ref: ObjectRef, options?: CallOptions) {
      requireRef("delete", ref);
      try {
        await ofServedKind(client, ref, () => client.deleteExisting(ref, withTimeout(options)));
        return true;
      } catch (error) {
        if (hasCode(error, 404) && !isNotServed(error) && !isUnknownPath(error)) return false;
        throw error;
      }
    },
  });
}

/** In a merge patch, `null` removes the field. */
function isChange(value: Json | undefined): boolean {
  return value !== undefined && !sameJson(value, {});
}

/**
 * If the request fails because the kind is not served, the error names the nearest kind that is. If the kind has moved
 * to another path, the request is sent there.
 */
async function ofServedKind<T>({ discovery }: KubeClient, kind: KindRef, request: () => Promise<T>): Promise<T> {
  const before = discovery.lookup(kind);
  try {
    return await request();
  } catch (error) {
    if (isNotServed(error)) throw await discovery.notServedError(kind);
    if (!isUnknownPath(error)) throw error;
    // Since discovery was read, the CRD may have been deleted, or made again with another plural or scope.
    await discovery.refresh(kind.apiVersion);
    const now = discovery.lookup(kind);
    if (!now) throw await discovery.notServedError(kind);
    if (before && (now.plural !== before.plural || now.namespaced !== before.namespaced)) return request();
    throw error;
  }
}
