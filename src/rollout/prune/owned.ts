// Finds the objects that must not go with an owner. It lists only kinds that it has a reason to.
import { indexBy } from "../../api/group-by.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import { groupKind, type KubeObject, objectKey, type ObjectRef, refOf } from "../../api/object.ts";
import type { Settings } from "../../desired/settings.ts";
import { managedLabel } from "../../desired/stamp.ts";
import type { KubeClient } from "../../kube/client.ts";
import { scopedRef } from "../observer.ts";
import { mapParallel } from "../parallel.ts";
import { servedKind } from "./find.ts";
import { annotatedReason } from "./reasons.ts";

const metadataOnly = { metadataOnly: true };
const annotatedKinds = [kinds.secret, kinds.configMap];

/** The release's objects of the kinds that are served, by namespace. With no namespace, it gives them all. */
export async function indexByNamespace(
  client: KubeClient,
  refs: readonly ObjectRef[],
): Promise<Map<string | undefined, ObjectRef[]>> {
  const byKind = new Map(refs.map((ref) => [groupKind(ref), ref]));
  // Whether a kind is namespaced is known only once it has been resolved.
  await mapParallel([...byKind.values()], undefined, (ref) => client.discovery.resolve(ref));
  const served = refs.filter((ref) => client.discovery.lookup(ref)).map((ref) => scopedRef(client.discovery, ref));
  return new Map([...indexBy(served, ({ namespace }) => namespace), [undefined, served]]);
}

/**
 * Those that an object in `namespace` could own. A cluster-scoped one, with no namespace, could own any. `current` is
 * what {@link indexByNamespace} has for that namespace.
 */
export async function listProtected(
  client: KubeClient,
  namespace: string | undefined,
  current: readonly ObjectRef[],
  settings: Settings,
): Promise<KubeObject[]> {
  const dataKinds = namespace ? [kinds.claim] : [kinds.claim, kinds.volume, kinds.namespace, kinds.crd];
  const lists = await Promise.all([
    ...[...dataKinds, ...annotatedKinds].map(async (kind) => {
      const { items } = await client.list({ ...kind, namespace }, metadataOnly);
      return isKind(kind, ...annotatedKinds)
        ? items.filter((one) => annotatedReason(one, one.metadata.annotations))
        : items;
    }),
    listCurrent(client, namespace, current),
    readExempt(client, namespace, settings),
  ]);
  return lists.flat();
}

/** A repair would bring these back, but without what others had put into them. */
async function listCurrent(
  client: KubeClient,
  namespace: string | undefined,
  current: readonly ObjectRef[],
): Promise<KubeObject[]> {
  const keys = new Set(current.map(objectKey));
  const selections = new Map(current.map((ref) => [groupKind(ref), { apiVersion: ref.apiVersion, kind: ref.kind }]));
  const lists = await mapParallel([...selections.values()], undefined, (kind) =>
    client.list({ ...kind, namespace, labelSelector: `${managedLabel}=true` }, metadataOnly),
  );
  return lists.flatMap(({ items }) => items).filter((live) => keys.has(objectKey(refOf(live))));
}

async function readExempt(
  client: KubeClient,
  namespace: string | undefined,
  { exemptions }: Settings,
): Promise<KubeObject[]> {
  const kept = exemptions.filter((one) => one.keep && (!namespace || one.namespace === namespace));
  const found = await mapParallel(kept, undefined, async ({ group, kind, namespace: space, name }) => {
    // An exemption has no version, so this is only the first to try.
    const served = await servedKind(client, { apiVersion: group ? `${group}/v1` : "v1", kind });
    return served && client.get({ ...served, namespace: space, name }, metadataOnly);
  });
  return found.flatMap((live) => live ?? []);
}
