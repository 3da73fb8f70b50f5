import type { JsonObject } from "../../api/json.ts";
import { type KubeObject, type ObjectMeta, refOf } from "../../api/object.ts";
import type { KubeClient } from "../../kube/client.ts";
import { hasCode } from "../../kube/errors.ts";

/** Fails with a 409 if the object has changed since it was read, as do the other patches here. */
export function patchStatus(client: KubeClient, object: KubeObject, status: JsonObject): Promise<KubeObject> {
  const metadata = { resourceVersion: object.metadata.resourceVersion };
  return client.patch(refOf(object), { metadata, status }, { subresource: "status" });
}

export function patchMetadata(
  client: KubeClient,
  object: KubeObject,
  change: Partial<ObjectMeta>,
): Promise<KubeObject> {
  return client.patch(refOf(object), { metadata: { ...change, resourceVersion: object.metadata.resourceVersion } });
}

export async function createIfMissing(client: KubeClient, object: KubeObject): Promise<KubeObject | undefined> {
  return client.create(object).catch((error: unknown) => {
    if (hasCode(error, 409)) return client.get(refOf(object));
    throw error;
  });
}
