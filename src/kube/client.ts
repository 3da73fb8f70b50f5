import { isJsonObject, type Json, type JsonObject, objectsAt, stringAt } from "../api/json.ts";
import { isKubeObject, type KindRef, type KubeObject, type ObjectRef, refOf } from "../api/object.ts";
import { type ClusterChoice, loadCredentials } from "./credentials.ts";
import { apiRoot, Discovery } from "./discovery.ts";
import { hasCode, notServed } from "./errors.ts";
import { Freshness } from "./freshness.ts";
import type { Credentials } from "./identity.ts";
import { type ClientOptions, type RequestOptions, Requests } from "./requests.ts";
import { RetryBudget } from "./retry-budget.ts";

export type CallOptions = Pick<RequestOptions, "signal" | "timeoutMs" | "onWarning"> & {
  /** Requests only the metadata, which is far cheaper for large objects. */
  metadataOnly?: boolean;
};

export type WriteOptions = CallOptions & {
  subresource?: string;
  fieldManager?: string;
  /** Rejects unknown fields, which the server otherwise drops with a warning. */
  strict?: boolean;
  dryRun?: boolean;
};

/** With `cached`, the server answers from its watch cache, which costs it far less and may lag a moment. */
type ReadOptions = CallOptions & { cached?: boolean };
export type ListOptions = ReadOptions & Pick<RequestOptions, "via">;

/** With `orphans`, the object's dependents are not deleted. With `foreground`, it stays until they have gone. */
type DeleteOptions = CallOptions & {
  uid?: string;
  resourceVersion?: string;
  orphans?: boolean;
  foreground?: boolean;
  gracePeriodSeconds?: number;
};

export type Selection = KindRef & { namespace?: string; name?: string; labelSelector?: string; fieldSelector?: string };

export type ObjectList = { items: KubeObject[]; resourceVersion: string };

/** A write that has been started, and the server's answer to it. */
export type Write = Pick<WriteOptions, "fieldManager" | "subresource"> & {
  verb: string;
  /** A create with `generateName` has no name. */
  ref: KindRef & Partial<ObjectRef>;
  response: Promise<Json>;
};

type Fence = { parent: KubeClient; beforeWrite: () => void; onWrite: (write: Write) => void };

/** `fence` is set by `fenced`. */
type KubeClientOptions = ClientOptions & { fence?: Fence };

const pageSize = "500";

export function acceptMetadata(kind: "PartialObjectMetadata" | "PartialObjectMetadataList"): string {
  return `application/json;as=${kind};g=meta.k8s.io;v=v1,application/json`;
}

/** Restores `apiVersion` and `kind`, which list items and metadata-only responses lack. */
export function objectOfKind({ apiVersion, kind }: KindRef, response: Json | undefined): KubeObject {
  const object = isJsonObject(response) ? { ...response, apiVersion, kind } : undefined;
  if (!isKubeObject(object)) throw new Error(`the API server sent something that is not a ${kind}`);
  return object;
}

export function selectorsOf({ name, labelSelector, fieldSelector }: Selection): Record<string, string | undefined> {
  const byName = name && `metadata.name=${name.replaceAll(/[\\,=]/g, "\\$&")}`;
  return { labelSelector, fieldSelector: [byName, fieldSelector].filter(Boolean).join(",") };
}

/** A dynamic client, which sends objects exactly as given. It does not retry, except as `ClientOptions` allows. */
export class KubeClient {
  readonly credentials: Credentials;
  readonly requests: Requests;
  readonly discovery: Discovery;
  readonly budget: RetryBudget;
  readonly freshness: Freshness;
  readonly fieldManager: string;
  readonly #beforeWrite: (() => void) | undefined;
  readonly #onWrite: Fence["onWrite"] | undefined;

  constructor(credentials: Credentials, fieldManager: string, { fence, ...clientOptions }: KubeClientOptions = {}) {
    this.credentials = credentials;
    this.fieldManager = fieldManager;
    this.requests = fence?.parent.requests ?? new Requests(credentials, fieldManager, clientOptions);
    this.discovery = fence?.parent.discovery ?? new Discovery(this.requests);
    this.budget = fence?.parent.budget ?? new RetryBudget();
    this.freshness = fence?.parent.freshness ?? new Freshness(this.requests.pool);
    this.#beforeWrite = fence?.beforeWrite;
    this.#onWrite = fence?.onWrite;
  }

  /** A client on the same connections that calls `beforeWrite` just before sending each write. Throwing cancels it. */
  fenced(beforeWrite: () => void): KubeClient {
    const checkBoth = (): void => {
      this.#beforeWrite?.();
      beforeWrite();
    };
    return this.#derived({ beforeWrite: checkBoth, onWrite: (write) => this.#onWrite?.(write) });
  }

  /** A client on the same connections that calls `onWrite` as each write starts, other than a dry run. */
  observed(onWrite: (write: Write) => void): KubeClient {
    const tellBoth = (write: Write): void => {
      this.#onWrite?.(write);
      onWrite(write);
    };
    return this.#derived({ beforeWrite: () => this.#beforeWrite?.(), onWrite: tellBoth });
  }

  /** As `get`, but throws a 404 if the object or its kind does not exist. */
  async getExisting(ref: ObjectRef, options: ReadOptions = {}): Promise<KubeObject> {
    const accept = options.metadataOnly ? acceptMetadata("PartialObjectMetadata") : undefined;
    const request = { ...options, accept, query: { resourceVersion: options.cached ? "0" : undefined } };
    return objectOfKind(ref, await this.requests.json("GET", await this.#objectPath(ref), request));
  }

  /** The object, or `undefined` when it, or its kind, does not exist. */
  async get(ref: ObjectRef, options: ReadOptions = {}): Promise<KubeObject | undefined> {
    try {
      return await this.getExisting(ref, options);
    } catch (error) {
      if (hasCode(error, 404)) return undefined;
      throw error;
    }
  }

  /** Lists all pages, at one resourceVersion. */
  async list(selection: Selection, options: ListOptions = {}): Promise<ObjectList> {
    return this.#listPages(selection, pageSize, options).catch((error: unknown) => {
      // The continue token has expired. Paging again could lose the same race, so list without a limit.
      if (hasCode(error, 410)) return this.#listPages(selection, undefined, options);
      throw error;
    });
  }

  async create(object: KubeObject, options: WriteOptions = {}): Promise<KubeObject> {
    const path = await this.collectionPath({ ...object, namespace: object.metadata.namespace ?? "default" });
    return this.#write("POST", path, refOf(object), options, { body: object });
  }

  /** Updates the object. If it has a `resourceVersion`, a concurrent change causes a 409. */
  async replace(object: KubeObject, options: WriteOptions = {}): Promise<KubeObject> {
    return this.#write("PUT", await this.#objectPath(refOf(object)), refOf(object), options, { body: object });
  }

  /** Forced server-side apply. */
  async apply(object: KubeObject, options: WriteOptions = {}): Promise<KubeObject> {
    // An apply rejects unknown fields anyway. Validation would only parse the body again, to find duplicate keys.
    const query = { force: "true", fieldValidation: "Ignore" };
    const request = { body: object, contentType: "application/apply-patch+yaml", query };
    return this.#write("PATCH", await this.#objectPath(refOf(object)), refOf(object), options, request);
  }

  /** A JSON merge patch. */
  async patch(ref: ObjectRef, patch: JsonObject, options: WriteOptions = {}): Promise<KubeObject> {
    const request = { body: patch, contentType: "application/merge-patch+json" };
    return this.#write("PATCH", await this.#objectPath(ref), ref, options, request);
  }

  async jsonPatch(ref: ObjectRef, operations: readonly JsonObject[], options: WriteOptions = {}): Promise<KubeObject> {
    const request = { body: [...operations], contentType: "application/json-patch+json" };
    return this.#write("PATCH", await this.#objectPath(ref), ref, options, request);
  }

  /** As `delete`, but throws a 404 if the object or its kind does not exist. */
  async deleteExisting(ref: ObjectRef, given: DeleteOptions = {}): Promise<void> {
    const { uid, resourceVersion, orphans, foreground, gracePeriodSeconds, ...options } = given;
    const cascade = foreground ? "Foreground" : "Background";
    const body = {
      propagationPolicy: orphans ? "Orphan" : cascade,
      preconditions: { uid, resourceVersion },
      gracePeriodSeconds,
    };
    const request = { ...options, body, beforeSend: this.#beforeWrite };
    const response = this.requests.json("DELETE", await this.#objectPath(ref), request);
    this.#onWrite?.({ verb: "DELETE", ref, response });
    await response;
  }

  /** Deletes the object and its dependents. Returns whether it existed. If a precondition fails, it throws a 409. */
  async delete(ref: ObjectRef, options: DeleteOptions = {}): Promise<boolean> {
    try {
      await this.deleteExisting(ref, options);
      return true;
    } catch (error) {
      if (hasCode(error, 404)) return false;
      throw error;
    }
  }

  async collectionPath(selection: KindRef & { namespace?: string }): Promise<string> {
    const resource = await this.discovery.resolve(selection);
    if (!resource) throw notServed(selection);
    const scope = resource.namespaced && selection.namespace ? `/namespaces/${pathSegment(selection.namespace)}` : "";
    return `${apiRoot(resource.apiVersion)}${scope}/${pathSegment(resource.plural)}`;
  }

  close(): void {
    this.requests.close();
  }

  #derived(hooks: Omit<Fence, "parent">): KubeClient {
    return new KubeClient(this.credentials, this.fieldManager, { fence: { parent: this, ...hooks } });
  }

  async #listPages(selection: Selection, limit: string | undefined, options: ListOptions): Promise<ObjectList> {
    const path = await this.collectionPath(selection);
    const accept = options.metadataOnly ? acceptMetadata("PartialObjectMetadataList") : undefined;
    const items: KubeObject[] = [];
    for (let next: string | undefined; ;) {
      const query = {
        ...selectorsOf(selection),
        limit,
        continue: next,
        resourceVersion: options.cached && !next ? "0" : undefined,
      };
      const page = await this.requests.json("GET", path, { ...options, accept, query });
      for (const item of objectsAt(page, "items")) items.push(objectOfKind(selection, item));
      next = stringAt(page, "metadata", "continue");
      if (!next) return { items, resourceVersion: stringAt(page, "metadata", "resourceVersion") ?? "" };
    }
  }

  async #objectPath(ref: ObjectRef): Promise<string> {
    return `${await this.collectionPath({ ...ref, namespace: ref.namespace || "default" })}/${pathSegment(ref.name)}`;
  }

  #write(verb: string, path: string, ref: ObjectRef, options: WriteOptions, sent: RequestOptions): Promise<KubeObject> {
    const { subresource, fieldManager = this.fieldManager, strict, dryRun, metadataOnly, ...call } = options;
    const flags = { ...(strict && { fieldValidation: "Strict" }), ...(dryRun && { dryRun: "All" }) };
    const query = { ...sent.query, fieldManager, ...flags };
    const accept = metadataOnly ? acceptMetadata("PartialObjectMetadata") : undefined;
    const request = { ...call, ...sent, query, accept, beforeSend: this.#beforeWrite };
    const target = subresource ? `${path}/${subresource}` : path;
    const response = this.requests.json(verb, target, request);
    if (!dryRun) this.#onWrite?.({ verb, ref, fieldManager, subresource, response });
    return response.then((answer) => objectOfKind(ref, answer));
  }
}

/** An empty name would address the whole collection, and dots its parent. */
function pathSegment(name: string): string {
  if (["", ".", ".."].includes(name)) throw new Error(`"${name}" cannot be the name of an object or namespace`);
  return encodeURIComponent(name);
}

export async function connect(
  choice: ClusterChoice = {},
  fieldManager = "keelson",
  clientOptions?: ClientOptions,
): Promise<KubeClient> {
  return new KubeClient(await loadCredentials(choice), fieldManager, clientOptions);
}
