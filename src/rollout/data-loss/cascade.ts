import { stringAt } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import { groupOf, type KubeObject, objectKey, type ObjectRef, refOf } from "../../api/object.ts";
import type { KubeClient } from "../../kube/client.ts";
import { crdName } from "../../kube/resources.ts";

/** `orphans` is set if the object's dependents are left in place. */
export type Deletion = { live: KubeObject; orphans: boolean };

/** Finds what else is deleted along with some objects, by following each object up to its owners and containers. */
export class Cascade<Root extends Deletion> {
  readonly #client: KubeClient;
  readonly #roots: Map<string | undefined, Root>;
  readonly #objects: Map<string, Promise<KubeObject | undefined>>;

  /** `known` objects need not be read again. */
  constructor(client: KubeClient, roots: readonly Root[], known: readonly KubeObject[] = []) {
    this.#client = client;
    this.#roots = new Map(roots.map((root) => [root.live.metadata.uid, root]));
    this.#objects = new Map(known.map((object) => [objectKey(refOf(object)), Promise.resolve(object)]));
  }

  /** The deletion that would remove the object, if any. `visited` guards against cycles of owners. */
  async causeOf(object: KubeObject, visited: readonly unknown[] = []): Promise<Root | undefined> {
    const { uid } = object.metadata;
    if (this.#roots.has(uid) || visited.includes(uid)) return this.#roots.get(uid);
    for (const ref of await this.#containersOf(object)) {
      const container = await this.#find(ref);
      const cause = container && (await this.causeOf(container, [...visited, uid]));
      if (cause) return cause;
    }
    return this.#throughOwners(object, [...visited, uid]);
  }

  /** The UIDs of everything that owns one of the objects, directly or through other owners. */
  async ownersOf(objects: readonly KubeObject[]): Promise<Set<string>> {
    const uids = new Set<string>();
    const owned = [...objects];
    // The loop also visits the owners that it adds.
    for (const { metadata } of owned) {
      for (const { apiVersion, kind, name, uid } of metadata.ownerReferences ?? []) {
        if (uids.has(uid)) continue;
        uids.add(uid);
        const owner = await this.#findOwner({ apiVersion, kind, name }, metadata.namespace);
        if (owner?.metadata.uid === uid) owned.push(owner);
      }
    }
    return uids;
  }

  /** The garbage collector deletes an object when the last of its owners has gone. */
  async #throughOwners({ metadata }: KubeObject, visited: readonly unknown[]): Promise<Root | undefined> {
    let cause: Root | undefined;
    for (const { apiVersion, kind, name, uid } of metadata.ownerReferences ?? []) {
      const root = this.#roots.get(uid);
      const owner = root?.live ?? (await this.#findOwner({ apiVersion, kind, name }, metadata.namespace));
      if (owner?.metadata.uid !== uid) continue;
      cause = root?.orphans ? undefined : await this.causeOf(owner, visited);
      if (!cause) return undefined;
    }
    return cause;
  }

  async #findOwner(ref: ObjectRef, namespace: string | undefined): Promise<KubeObject | undefined> {
    const resource = await this.#client.discovery.resolve(ref);
    return resource && this.#find({ ...ref, namespace: resource.namespaced ? namespace : undefined });
  }

  /** The objects whose deletion removes this one without an owner reference. A volume must come with its spec. */
  async #containersOf(object: KubeObject): Promise<ObjectRef[]> {
    const { namespace, name, annotations } = object.metadata;
    const resource = groupOf(object).includes(".") ? await this.#client.discovery.resolve(object) : undefined;
    const account = isKind(object, kinds.secret) && annotations?.["kubernetes.io/service-account.name"];
    const [claimNamespace, claim] = ["namespace", "name"].map((key) => stringAt(object, "spec", "claimRef", key));
    const isReclaimed =
      isKind(object, kinds.volume) && stringAt(object, "spec", "persistentVolumeReclaimPolicy") === "Delete";
    return [
      namespace && { ...kinds.namespace, name: namespace },
      resource && { ...kinds.crd, name: crdName(resource) },
      account && { apiVersion: "v1", kind: "ServiceAccount", namespace, name: account },
      isKind(object, { apiVersion: "v1", kind: "Endpoints" }) && { ...kinds.service, namespace, name },
      isReclaimed && claim && { ...kinds.claim, namespace: claimNamespace, name: claim },
    ].flatMap((ref) => ref || []);
  }

  #find(ref: ObjectRef): Promise<KubeObject | undefined> {
    const found = this.#objects.get(objectKey(ref)) ?? this.#client.get(ref, { metadataOnly: true });
    this.#objects.set(objectKey(ref), found);
    return found;
  }
}
