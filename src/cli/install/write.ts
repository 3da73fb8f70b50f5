import { isJsonObject, valueAt } from "../../api/json.ts";
import { clusterVersionRef, isKind, kinds } from "../../api/kinds.ts";
import { type KubeObject, objectKey, refOf } from "../../api/object.ts";
import { messageOf } from "../../api/text.ts";
import { parseClusterVersion } from "../../api/cluster-version.ts";
import type { KubeClient } from "../../kube/client.ts";
import { isOverridden } from "../../release/format/select.ts";
import { managedLabel } from "../../desired/stamp.ts";
import { whenServed } from "../cluster.ts";
import { despiteOutage, writeDespiteOutage } from "../outage.ts";
import { say } from "../output.ts";

/** Writes the objects in order. Skips those that the release manages, and keeps the config's existing entries. */
export async function writeObjects(client: KubeClient, objects: KubeObject[], timeoutMs?: number): Promise<void> {
  const existing = await despiteOutage(() => client.get(clusterVersionRef), say);
  const overrides = existing && parseClusterVersion(existing).spec.overrides;
  for (const object of objects) {
    const ref = refOf(object);
    const put = async (): Promise<string> => {
      const live = await client.get(ref);
      const isManaged = live?.metadata.labels?.[managedLabel] && !isOverridden(ref, overrides);
      if (isManaged && !isKind(ref, kinds.clusterVersion)) return "left to the release";
      const written = await write(client, object, live);
      if (!live) return "created";
      return written.metadata.resourceVersion === live.metadata.resourceVersion ? "unchanged" : "changed";
    };
    const attempt = (): Promise<string> => whenServed(put);
    // Writing the Deployment starts the install, so this command must not give up while that write may have been stored.
    const writing = isKind(ref, kinds.deployment)
      ? writeDespiteOutage(attempt, say, timeoutMs)
      : despiteOutage(attempt, say);
    const outcome = await writing.catch((error: unknown) => {
      throw new Error(`cannot write ${objectKey(ref)}: ${messageOf(error)}`);
    });
    say(`  ${objectKey(ref)} ${outcome}`);
  }
}

async function write(client: KubeClient, object: KubeObject, live: KubeObject | undefined): Promise<KubeObject> {
  if (!live) return client.apply(object);
  // An existing CRD is left alone: someone else may own it, and the operator updates its own.
  if (isKind(object, kinds.crd)) return live;
  if (isKind(object, kinds.namespace) && !object.metadata.labels) return live;
  if (isKind(object, kinds.configMap)) return client.patch(refOf(object), { data: object["data"] });
  const spec = valueAt(object, "spec");
  if (isKind(object, kinds.clusterVersion) && isJsonObject(spec))
    return client.patch(refOf(object), { spec: { ...spec, clusterID: undefined } });
  return client.apply(object);
}
