import { objectsAt, stringAt } from "../../api/json.ts";
import { kinds } from "../../api/kinds.ts";
import { groupKind, type KindRef, type KubeObject, objectKey, type ObjectRef, refOf } from "../../api/object.ts";
import type { KubeClient } from "../../kube/client.ts";
import { type Definition, definitionName } from "../../kube/definitions.ts";
import type { Resource } from "../../kube/discovery.ts";
import { hasCode } from "../../kube/errors.ts";
import { managedLabel, stampOf } from "../content/stamp.ts";
import { askEach, refusalOf } from "./asking.ts";

/** The metadata of what Keelson has written, at one list for each kind. */
export class Survey {
  /** What could not be read, each with the reason. */
  readonly gaps: string[] = [];
  readonly #client: KubeClient;
  readonly #signal: AbortSignal | undefined;
  readonly #managed = new Map<string, KubeObject>();
  readonly #definitions = new Map<string, Definition>();
  readonly #namespaces = new Set<string>();
  readonly #discovered = new Set<string>();
  readonly #unreadable = new Set<string>();
  readonly #listed = new Set([kinds.crd, kinds.namespace].map(groupKind));

  private constructor(client: KubeClient, signal: AbortSignal | undefined) {
    this.#client = client;
    this.#signal = signal;
  }

  /** Begins with every CRD and namespace, whoever made them, since other objects need those. */
  static async begin(client: KubeClient, signal?: AbortSignal): Promise<Survey> {
    const survey = new Survey(client, signal);
    const [crds = [], namespaces = []] = await askEach(
      [kinds.crd, kinds.namespace],
      signal,
      async (kind) => (await client.list(kind, { metadataOnly: true, signal })).items,
    );
    for (const { metadata } of crds) survey.#definitions.set(metadata.name, { generation: metadata.generation ?? 0 });
    for (const { metadata } of namespaces) survey.#namespaces.add(metadata.name);
    survey.#note([...crds, ...namespaces]);
    return survey;
  }

  /** Lists those of the kinds that are served, and have not been listed at some version already. */
  async cover(wanted: readonly KindRef[]): Promise<void> {
    await this.#discover(wanted.map(({ apiVersion }) => apiVersion));
    const fresh = wanted.filter(
      (kind) =>
        this.#client.discovery.lookup(kind) && !this.#listed.has(groupKind(kind)) && this.#listed.add(groupKind(kind)),
    );
    await askEach(fresh, this.#signal, async ({ apiVersion, kind }) => {
      try {
        const selection = { apiVersion, kind, labelSelector: `${managedLabel}=true` };
        this.#note((await this.#client.list(selection, { metadataOnly: true, signal: this.#signal })).items);
      } catch (error) {
        // Reviews and bindings are kinds that nothing stores.
        if (!hasCode(error, 404, 405))
          this.gaps.push(`${groupKind({ apiVersion, kind })} cannot be listed: ${refusalOf(error).message}`);
      }
    });
  }

  async coverEveryKind(): Promise<void> {
    const groups = await this.#client.requests.json("GET", "/apis", { signal: this.#signal });
    const versions = objectsAt(groups, "groups").flatMap((group) =>
      objectsAt(group, "versions").flatMap((version) => stringAt(version, "groupVersion") ?? []),
    );
    await this.#discover(["v1", ...versions]);
    const served = ["v1", ...versions].flatMap((apiVersion) => this.#client.discovery.resourcesOf(apiVersion));
    // There are many of these, and no release holds one.
    await this.cover(served.filter(({ kind }) => kind !== kinds.event.kind));
  }

  /** Whether the kind is served; undefined when the server would not say. */
  serves(kind: KindRef): boolean | undefined {
    return this.#unreadable.has(kind.apiVersion) ? undefined : this.#client.discovery.lookup(kind) !== undefined;
  }

  hasNamespace(name: string): boolean {
    return this.#namespaces.has(name);
  }

  /** The CRD behind a resource, if it has one. */
  of(resource: Resource): Definition | undefined {
    return this.#definitions.get(definitionName(resource));
  }

  /** The reference as the server has it: manifests give cluster-scoped objects a namespace, and omit `default`. */
  scoped(ref: ObjectRef): ObjectRef {
    const namespaced = this.#client.discovery.lookup(ref)?.namespaced;
    return namespaced === undefined ? ref : { ...ref, namespace: namespaced ? ref.namespace || "default" : undefined };
  }

  managed(ref: ObjectRef): KubeObject | undefined {
    return this.#managed.get(objectKey(this.scoped(ref)));
  }

  everyManaged(): KubeObject[] {
    return [...this.#managed.values()];
  }

  /** Controllers copy labels, as from a Service to its Endpoints, so the stamp must be there too. */
  #note(objects: KubeObject[]): void {
    for (const object of objects)
      if (object.metadata.labels?.[managedLabel] === "true" && stampOf(object))
        this.#managed.set(objectKey(refOf(object)), object);
  }

  async #discover(apiVersions: string[]): Promise<void> {
    const fresh = [...new Set(apiVersions)].filter((apiVersion) => !this.#discovered.has(apiVersion));
    await askEach(fresh, this.#signal, async (apiVersion) => {
      await this.#client.discovery.refresh(apiVersion).catch((error: unknown) => {
        this.gaps.push(`the kinds of ${apiVersion} cannot be read: ${refusalOf(error).message}`);
        this.#unreadable.add(apiVersion);
      });
      this.#discovered.add(apiVersion);
    });
  }
}
