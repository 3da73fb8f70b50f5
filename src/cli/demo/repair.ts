import { kinds } from "../../api/kinds.ts";
import { type ObjectRef, qualifiedName } from "../../api/object.ts";
import { sleep } from "../../kube/backoff.ts";
import type { KubeClient } from "../../kube/client.ts";

const sessions = { namespace: "example-site", name: "sessions" };
const database = { apiVersion: "examples.keelson.dev/v1", kind: "Database", ...sessions };

/** Deletes some objects, and prints how long each takes to come back, as a polling client sees it. */
export async function showRepair(client: KubeClient, signal: AbortSignal): Promise<void> {
  async function deleteAndWait(ref: ObjectRef, restorer: string): Promise<void> {
    const uid = async (): Promise<string | undefined> => (await client.get(ref))?.metadata.uid;
    const old = await uid();
    const began = performance.now();
    await client.delete(ref);
    while ([old, undefined].includes(await uid())) {
      signal.throwIfAborted();
      await sleep(10);
    }
    const seconds = ((performance.now() - began) / 1000).toFixed(2);
    console.log(`Deleted the ${ref.kind} ${qualifiedName(ref)}. ${restorer} had it back after ${seconds} s.`);
  }
  await deleteAndWait({ ...kinds.crd, name: "imports.examples.keelson.dev" }, "Keelson");
  await deleteAndWait({ ...kinds.statefulSet, ...sessions }, "Its operator");
  await deleteAndWait(database, "Keelson");
}
