import type { KubeObject } from "../../api/object.ts";
import type { KubeClient, Selection } from "../../kube/client.ts";

/** Empty on a cluster that does not have the kind. */
export async function listIfServed(client: KubeClient, selection: Selection): Promise<KubeObject[]> {
  return (await client.discovery.resolve(selection)) ? (await client.list(selection)).items : [];
}
