// Plays the garbage collector, the namespace controller, and the controllers that protect storage.
import { objectsAt, stringAt, valueAt } from "../../api/json.ts";
import { type KubeObject, refOf } from "../../api/object.ts";
import type { KubeClient } from "../../kube/client.ts";
import { unlessRefused } from "../../rollout/apply/failures.ts";
import { mapParallel } from "../../rollout/parallel.ts";
import { patchMetadata } from "./writes.ts";

const builtInFinalizers = [
  "orphan",
  "foregroundDeletion",
  "kubernetes.io/pvc-protection",
  "kubernetes.io/pv-protection",
];

export const isOwnedBy = (object: KubeObject, owner: KubeObject): boolean =>
  object.metadata.ownerReferences?.some(({ uid }) => uid === owner.metadata.uid) ?? false;

/** Removes the finalizers that `isPlayed` picks, and returns whether there were any. */
export async function removeFinalizers(
  client: KubeClient,
  object: KubeObject,
  isPlayed: (finalizer: string) => boolean,
): Promise<boolean> {
  const { finalizers = [] } = object.metadata;
  if (!finalizers.some(isPlayed)) return false;
  await patchMetadata(client, object, { finalizers: finalizers.filter((name) => !isPlayed(name)) });
  return true;
}

/** For a terminating object. Dependents that it does not orphan are collected once it has gone. */
export async function finalize(client: KubeClient, object: KubeObject, dependents: KubeObject[]): Promise<boolean> {
  for (const dependent of object.metadata.finalizers?.includes("orphan") ? dependents : []) {
    const ownerReferences = dependent.metadata.ownerReferences?.filter(({ uid }) => uid !== object.metadata.uid);
    await patchMetadata(client, dependent, { ownerReferences });
  }
  return removeFinalizers(client, object, (name) => builtInFinalizers.includes(name));
}

/** Deletes an object whose owners have all gone, and returns whether it did. */
export async function collectIfOwnerless(client: KubeClient, object: KubeObject): Promise<boolean> {
  const { ownerReferences = [], namespace, uid } = object.metadata;
  if (ownerReferences.length === 0) return false;
  for (const owner of ownerReferences) {
    // Like the real collector, it leaves an object whose owner is of an unknown kind.
    if (!(await client.discovery.resolve(owner))) return false;
    const live = await client.get({ ...owner, namespace }, { metadataOnly: true });
    if (live?.metadata.uid === owner.uid) return false;
  }
  // The cached object may be from before it was orphaned.
  const current = await client.get(refOf(object), { metadataOnly: true });
  return current?.metadata.resourceVersion === object.metadata.resourceVersion && client.delete(refOf(object), { uid });
}

/** Empties a terminating namespace, and lets it go once nothing is left. Returns whether it wrote. */
export async function finalizeNamespace(client: KubeClient, namespace: KubeObject): Promise<boolean> {
  const { name } = namespace.metadata;
  if (!valueAt(namespace, "spec", "finalizers")) return false;
  const groups = objectsAt(await client.requests.json("GET", "/apis"), "groups");
  const apiVersions = ["v1", ...groups.flatMap((group) => stringAt(group, "preferredVersion", "groupVersion") ?? [])];
  // An aggregated API has no server here, and so has no objects.
  await Promise.allSettled(apiVersions.map((apiVersion) => client.discovery.refresh(apiVersion)));
  const resources = apiVersions.flatMap((one) => client.discovery.resourcesOf(one)).filter((one) => one.namespaced);
  const lists = await mapParallel(resources, undefined, ({ apiVersion, kind }) =>
    unlessRefused(client.list({ apiVersion, kind, namespace: name }, { metadataOnly: true }), [404, 405]),
  );
  const content = lists.flatMap((list) => list?.items ?? []);
  const undeleted = content.filter(({ metadata }) => !metadata.deletionTimestamp);
  await mapParallel(undeleted, undefined, (object) => client.delete(refOf(object)));
  if (content.length === 0) await client.replace({ ...namespace, spec: {} }, { subresource: "finalize" });
  return content.length === 0 || undeleted.length > 0;
}
