// Reads objects of earlier releases, whose API versions may no longer be served.
import { objectsAt, stringAt } from "../../api/json.ts";
import { groupOf, type KindRef, type KubeObject, type ObjectRef } from "../../api/object.ts";
import type { KubeClient } from "../../kube/client.ts";
import { apiRoot } from "../../kube/discovery.ts";
import { unlessRefused } from "../apply/failures.ts";
import { hasMark } from "./reasons.ts";

/** The kind at a version that is served, if there is one. Only its own group is asked. */
export async function servedKind(client: KubeClient, { apiVersion, kind }: KindRef): Promise<KindRef | undefined> {
  if (await client.discovery.resolve({ apiVersion, kind })) return { apiVersion, kind };
  const group = groupOf({ apiVersion });
  if (!group) return undefined;
  const path = apiRoot(apiVersion).replace(/\/[^/]*$/, "");
  for (const version of objectsAt(await unlessRefused(client.requests.json("GET", path), [404]), "versions")) {
    const other = { apiVersion: stringAt(version, "groupVersion") ?? apiVersion, kind };
    await client.discovery.refresh(other.apiVersion);
    if (client.discovery.lookup(other)) return other;
  }
  return undefined;
}

/** The whole object, if it exists and still has Keelson's mark. */
export async function findMarked(client: KubeClient, ref: ObjectRef): Promise<KubeObject | undefined> {
  let live = await client.get(ref);
  if (!live) {
    // A 404 may also mean that the version has gone since discovery was read.
    await client.discovery.refresh(ref.apiVersion);
    const kind = await servedKind(client, ref);
    if (kind && kind.apiVersion !== ref.apiVersion) live = await client.get({ ...ref, ...kind });
  }
  return live && hasMark(live) ? live : undefined;
}

/** Whether one of `refs` names the object. It goes by UID, since a server may show one object in two API groups. */
export async function isNamedBy(client: KubeClient, live: KubeObject, refs: readonly ObjectRef[]): Promise<boolean> {
  const { name, namespace, uid } = live.metadata;
  for (const ref of refs) {
    if (ref.name !== name || (namespace && (ref.namespace || "default") !== namespace)) continue;
    const other = await client.get(ref, { metadataOnly: true });
    if (other && other.metadata.uid === uid) return true;
  }
  return false;
}
