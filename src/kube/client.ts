import { isJsonObject, type Json, type JsonObject, objectsAt, stringAt } from "../api/json.ts";
import { isKubeObject, type KindRef, type KubeObject, type ObjectRef, refOf } from "../api/object.ts";
import { type ClusterChoice, type Credentials, loadCredentials } from "./credentials.ts";
import { apiRoot, Discovery } from "./discovery.ts";
import { hasCode, notServed } from "./errors.ts";
import { Freshness } from "./freshness.ts";
import { type Manner, type RequestOptions, Requests } from "./requests.ts";
import { RetryBudget } from "./retry-budget.ts";

export type CallOptions = Pick<RequestOptions, "signal" | "timeoutMs" | "onWarning"> & {
  /** Asks for the metadata alone, which for large objects is far cheaper on both sides. */
  metadataOnly?: boolean;
};

export type WriteOptions = CallOptions & {
  subresource?: string;
  fieldManager?: string;
  /** Refuses unknown fields, which the server otherwise drops with a warning. */
  strict?: boolean;
  dryRun?: boolean;
};

export type ListOptions = CallOptions & Pick<RequestOptions, "via">;

/** With `orphans`, the object's dependants stay. */
type DeleteOptions = CallOptions & { uid?: string; orphans?: boolean };

export type Selection = KindRef & { namespace?: string; name?: string; labelSelector?: string; fieldSelector?: string };

type Fence = { from: KubeClient; beforeWrite: () => void };
export type Listing = { items: KubeObject[]; resourceVersion: string };

const pageSize = "500";

export function acceptMetadata(kind: "PartialObjectMetadata" | "PartialObjectMetadataList"): string {
  return `application/json;as=${kind};g=meta.k8s.io;v=v1,application/json`;
}

/** Lists and metadata-only answers do not name the object's own kind, so it is put back. */
export function objectOfKind({ apiVersion, kind }: KindRef, answer: Json | undefined): KubeObject {
  const object = isJsonObject(answer) ? { ...answer, apiVersion, kind } : undefined;
  if (!isKubeObject(object)) throw new Error(`the API server sent something that is not a ${kind}`);
  return object;
}

export function selectorsOf({ name, labelSelector, fieldSelector }: Selection): Record<string, string | undefined> {
  const byName = name && `metadata.name=${name.replaceAll(/[\\,=]/g, "\\$&")}`;
  return { labelSelector, fieldSelector: [byName, fieldSelector].filter(Boolean).join(",") };
}

/** Reads and writes objects of any kind, exactly as given. No call is retried, but see `Manner`. */
export class KubeClient {
  readonly credentials: Credentials;
  readonly requests: Requests;
  readonly discovery: Discovery;
  readonly budget: RetryBudget;
  readonly freshness: Freshness;
  readonly fieldManager: string;
  readonly #beforeWrite: (() => void) | undefined;

  constructor(credentials: Credentials, fieldManager: string, { shared, ...manner }: Manner & { shared?: Fence } = {}) {
    this.credentials = credentials;
    this.fieldManager = fieldManager;
    this.requests = shared?.from.requests ?? new Requests(credentials, fieldManager, manner);
    this.discovery = shared?.from.discovery ?? new Discovery(this.requests);
    this.budget = shared?.from.budget ?? new RetryBudget();
    this.freshness = shared?.from.freshness ?? new Freshness(this.requests.pool);
    this.#beforeWrite = shared?.beforeWrite;
  }

  /** A client on the same connections that calls `beforeWrite`, which may throw, just before each write leaves. */
  fenced(beforeWrite: () => void): KubeClient {
    const both = (): void => {
      this.#beforeWrite?.();
      beforeWrite();
    };
    return new KubeClient(this.credentials, this.fieldManager, { shared: { from: this, beforeWrite: both } });
  }

  /** The object, or `undefined` when it, or its kind, does not exist. */
  async get(ref: ObjectRef, options: CallOptions = {}): Promise<KubeObject | undefined> {
    try {
      const accept = options.metadataOnly ? acceptMetadata("PartialObjectMetadata") : undefined;
      return objectOfKind(ref, await this.requests.json("GET", await this.#objectPath(ref), { ...options, accept }));
    } catch (error) {
      if (hasCode(error, 404)) return undefined;
      throw error;
    }
  }

  /** Every object, as of one version. */
  async list(selection: Selection, options: ListOptions = {}): Promise<Listing> {
    return this.#listPages(selection, pageSize, options).catch((error: unknown) => {
      // The version of the first page has been compacted away. Paging again could lose the same race.
      if (hasCode(error, 410)) return this.#listPages(selection, undefined, options);
      throw error;
    });
  }

  async create(object: KubeObject, options: WriteOptions = {}): Promise<KubeObject> {
    const path = await this.collectionPath({ ...object, namespace: object.metadata.namespace ?? "default" });
    return objectOfKind(object, await this.#write("POST", path, options, { body: object }));
  }

  /** Replaces the object. With a `resourceVersion` in it, a change by someone else meanwhile is a 409. */
  async replace(object: KubeObject, options: WriteOptions = {}): Promise<KubeObject> {
    return objectOfKind(
      object,
      await this.#write("PUT", await this.#objectPath(refOf(object)), options, { body: object }),
    );
  }

  /** Forced server-side apply. */
  async apply(object: KubeObject, options: WriteOptions = {}): Promise<KubeObject> {
    // An apply refuses unknown fields anyway. Validation would only parse the body again, to look for repeated keys.
    const query = { force: "true", fieldValidation: "Ignore" };
    const request = { body: object, contentType: "application/apply-patch+yaml", query };
    return objectOfKind(object, await this.#write("PATCH", await this.#objectPath(refOf(object)), options, request));
  }

  /** A JSON merge patch. */
  async patch(ref: ObjectRef, patch: JsonObject, options: WriteOptions = {}): Promise<KubeObject> {
    const request = { body: patch, contentType: "application/merge-patch+json" };
    return objectOfKind(ref, await this.#write("PATCH", await this.#objectPath(ref), options, request));
  }

  /** Asks for deletion, of dependants too, and tells whether the object was there. With `uid`, another object is a 409. */
  async delete(ref: ObjectRef, { uid, orphans, ...options }: DeleteOptions = {}): Promise<boolean> {
    try {
      const body = { propagationPolicy: orphans ? "Orphan" : "Background", preconditions: { uid } };
      await this.requests.json("DELETE", await this.#objectPath(ref), {
        ...options,
        body,
        beforeSend: this.#beforeWrite,
      });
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

  async #listPages(selection: Selection, limit: string | undefined, options: ListOptions): Promise<Listing> {
    const path = await this.collectionPath(selection);
    const accept = options.metadataOnly ? acceptMetadata("PartialObjectMetadataList") : undefined;
    const items: KubeObject[] = [];
    for (let next: string | undefined; ;) {
      const query = { ...selectorsOf(selection), limit, continue: next };
      const page = await this.requests.json("GET", path, { ...options, accept, query });
      for (const item of objectsAt(page, "items")) items.push(objectOfKind(selection, item));
      next = stringAt(page, "metadata", "continue");
      if (!next) return { items, resourceVersion: stringAt(page, "metadata", "resourceVersion") ?? "" };
    }
  }

  async #objectPath(ref: ObjectRef): Promise<string> {
    return `${await this.collectionPath({ ...ref, namespace: ref.namespace || "default" })}/${pathSegment(ref.name)}`;
  }

  #write(method: string, path: string, options: WriteOptions, request: RequestOptions): Promise<Json> {
    const { subresource, fieldManager = this.fieldManager, strict, dryRun, metadataOnly, ...call } = options;
    return this.requests.json(method, subresource ? `${path}/${subresource}` : path, {
      ...call,
      ...request,
      query: {
        ...request.query,
        fieldManager,
        ...(strict && { fieldValidation: "Strict" }),
        dryRun: dryRun ? "All" : undefined,
      },
      accept: metadataOnly ? acceptMetadata("PartialObjectMetadata") : undefined,
      beforeSend: this.#beforeWrite,
    });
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
  manner?: Manner,
): Promise<KubeClient> {
  return new KubeClient(await loadCredentials(choice), fieldManager, manner);
}
