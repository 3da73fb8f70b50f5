import { objectsAt, stringAt } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import { groupKind, type KindRef, type KubeObject, objectKey, type ObjectRef, refOf } from "../../api/object.ts";
import type { KubeClient, Selection } from "../../kube/client.ts";
import type { CrdState } from "../../kube/crd-watch.ts";
import { crdName, type Resource } from "../../kube/resources.ts";
import { hasCode } from "../../kube/errors.ts";
import { trimForCache } from "../apply/fields/trim.ts";
import { managedLabel, stampOf } from "../../desired/stamp.ts";
import { refusalOf } from "../apply/failures.ts";
import { scopedRef } from "../observer.ts";
import { mapParallel } from "../parallel.ts";

/** The objects that Keelson manages, as its watches would show them, read with one list for each kind. */
export class ClusterListing {
  /** What could not be read, each with the reason. */
  readonly gaps: string[] = [];
  readonly #client: KubeClient;
  readonly #signal: AbortSignal | undefined;
  readonly #managed = new Map<string, KubeObject>();
  readonly #definitions = new Map<string, CrdState>();
  readonly #namespaces = new Set<string>();
  readonly #discovered = new Set<string>();
  readonly #unreadable = new Set<string>();
  #everyKind: Resource[] = [];
  readonly #listed = new Set([groupKind(kinds.crd)]);

  private constructor(client: KubeClient, signal: AbortSignal | undefined) {
    this.#client = client;
    this.#signal = signal;
  }

  /** Lists every CRD and namespace, whoever created them, since other objects need those. CRDs cost the server most. */
  static async create(client: KubeClient, signal?: AbortSignal, { withCrds = true } = {}): Promise<ClusterListing> {
    const listing = new ClusterListing(client, signal);
    const list = async (kind: KindRef) => (await client.list(kind, { metadataOnly: true, signal })).items;
    const [namespaces, crds] = await Promise.all([list(kinds.namespace), withCrds ? list(kinds.crd) : []]);
    for (const { metadata } of crds) listing.#definitions.set(metadata.name, { generation: metadata.generation ?? 0 });
    for (const { metadata } of namespaces) listing.#namespaces.add(metadata.name);
    listing.#addManaged(crds);
    return listing;
  }

  /** Lists those of the kinds that are served, and have not been listed at some version already. */
  async listKinds(wanted: readonly KindRef[]): Promise<void> {
    await this.#discover(wanted.map(({ apiVersion }) => apiVersion));
    const fresh = wanted.filter(
      (kind) =>
        this.#client.discovery.lookup(kind) && !this.#listed.has(groupKind(kind)) && this.#listed.add(groupKind(kind)),
    );
    await mapParallel(fresh, this.#signal, async ({ apiVersion, kind }) =>
      this.#addManaged(await this.#list({ apiVersion, kind, labelSelector: `${managedLabel}=true` }, false)),
    );
  }

  async listAllKinds(): Promise<void> {
    const groups = await this.#client.requests.json("GET", "/apis", { signal: this.#signal });
    const versions = objectsAt(groups, "groups").flatMap((group) =>
      objectsAt(group, "versions").flatMap((version) => stringAt(version, "groupVersion") ?? []),
    );
    await this.#discover(["v1", ...versions]);
    const served = ["v1", ...versions].flatMap((apiVersion) => this.#client.discovery.resourcesOf(apiVersion));
    // There are many of these, and no release holds one.
    this.#everyKind = served.filter(({ kind }) => kind !== kinds.event.kind);
    await this.listKinds(this.#everyKind);
  }

  /** The objects of every kind, in some namespaces or, for `undefined`, everywhere. All but volumes are metadata only. */
  async listEverything(namespaces: readonly (string | undefined)[]): Promise<KubeObject[]> {
    const once = new Map(this.#everyKind.toReversed().map((resource) => [groupKind(resource), resource]));
    const selections = [...once.values()].flatMap(({ apiVersion, kind, namespaced }): Selection[] => {
      if (namespaced) return namespaces.map((namespace) => ({ apiVersion, kind, namespace }));
      return namespaces.includes(undefined) || kind === kinds.volume.kind ? [{ apiVersion, kind }] : [];
    });
    const lists = await mapParallel(selections, this.#signal, (selection) =>
      this.#list(selection, !isKind(selection, kinds.volume)).then((items) =>
        items.map((item) => ({ ...item, metadata: { ...item.metadata, managedFields: undefined } })),
      ),
    );
    // Some servers show one object under two kinds, and virtual objects such as metrics have no UID.
    const byUid = new Map(lists.flat().map((object) => [object.metadata.uid, object]));
    return [...byUid.values()].filter(({ metadata }) => metadata.uid);
  }

  /** Whether the kind is served; undefined when the server would not say. */
  serves(kind: KindRef): boolean | undefined {
    return this.#unreadable.has(kind.apiVersion) ? undefined : this.#client.discovery.lookup(kind) !== undefined;
  }

  /** The name of the CRD that would define the kind, if it is served. */
  definitionFor(kind: KindRef): string | undefined {
    const resource = this.#client.discovery.lookup(kind);
    return resource && crdName(resource);
  }

  hasNamespace(name: string): boolean {
    return this.#namespaces.has(name);
  }

  /** The CRD behind a resource, if it has one. */
  of(resource: Resource): CrdState | undefined {
    return this.#definitions.get(crdName(resource));
  }

  scoped(ref: ObjectRef): ObjectRef {
    return scopedRef(this.#client.discovery, ref);
  }

  managed(ref: ObjectRef): KubeObject | undefined {
    return this.#managed.get(objectKey(this.scoped(ref)));
  }

  everyManaged(): KubeObject[] {
    return [...this.#managed.values()];
  }

  async #list(selection: Selection, metadataOnly: boolean): Promise<KubeObject[]> {
    try {
      return (await this.#client.list(selection, { metadataOnly, signal: this.#signal })).items;
    } catch (error) {
      // Some kinds, such as reviews and bindings, cannot be listed at all.
      if (hasCode(error, 404, 405)) return [];
      const gap = `${groupKind(selection)} cannot be listed: ${refusalOf(error).message}`;
      if (!this.gaps.includes(gap)) this.gaps.push(gap);
      return [];
    }
  }

  /** Controllers copy labels, as from a Service to its Endpoints, so the stamp must be there too. */
  #addManaged(objects: KubeObject[]): void {
    for (const object of objects)
      if (object.metadata.labels?.[managedLabel] === "true" && stampOf(object))
        this.#managed.set(objectKey(refOf(object)), trimForCache(object));
  }

  async #discover(apiVersions: string[]): Promise<void> {
    const fresh = [...new Set(apiVersions)].filter((apiVersion) => !this.#discovered.has(apiVersion));
    await mapParallel(fresh, this.#signal, async (apiVersion) => {
      await this.#client.discovery.refresh(apiVersion).catch((error: unknown) => {
        this.gaps.push(`the kinds of ${apiVersion} cannot be read: ${refusalOf(error).message}`);
        this.#unreadable.add(apiVersion);
      });
      this.#discovered.add(apiVersion);
    });
  }
}
