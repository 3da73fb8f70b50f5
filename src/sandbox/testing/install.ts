// Installs CRDs so that a test can use their kinds at once, and applies other manifests after them.
import { conditionOf, messageOrReason, timestamp } from "../../api/conditions.ts";
import { clusterOperatorCrd } from "../../api/crds.ts";
import { objectsAt, sameJson, stringAt, valueAt } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import { type KindRef, type KubeObject, objectKey, refOf } from "../../api/object.ts";
import { messageOf } from "../../api/text.ts";
import type { KubeClient } from "../../kube/client.ts";
import { patchStatus } from "../player/writes.ts";
import { kindsOf, watchableKinds } from "../served.ts";
import { isCrd } from "./manifests.ts";
import { type Waiting, waitUntil } from "./wait.ts";

/** The server holds each create for 2 s while a CRD is this new, for the sake of other API servers. Here are none. */
const newCrdMs = 5_000;

export async function install(client: KubeClient, objects: KubeObject[], signal: AbortSignal): Promise<void> {
  const operatorCrd = clusterOperatorCrd();
  const implied = (await client.get(refOf(operatorCrd), { metadataOnly: true })) ? [] : [operatorCrd];
  const byName = new Map([...implied, ...objects.filter(isCrd)].map((crd) => [crd.metadata.name, crd]));
  const crds: KubeObject[] = [];
  // One at a time, so that of two with the same names the later is refused.
  for (const crd of byName.values()) crds.push(await apply(client, crd));
  const waiting = { signal, timeoutMs: 60_000 };
  for (const crd of crds) await establish(client, crd, waiting);
  for (const kind of crds.flatMap(kindsOf))
    await waitUntil(`use ${kind.kind} in ${kind.apiVersion}`, waiting, () => whyUnusable(client, kind));

  const others = objects.filter((object) => !isCrd(object));
  const rank = (object: KubeObject): number => (isKind(object, kinds.namespace) ? 0 : 1);
  for (const object of others.toSorted((a, b) => rank(a) - rank(b))) await apply(client, object);
}

async function apply(client: KubeClient, object: KubeObject): Promise<KubeObject> {
  // A file that was saved from a cluster has these.
  const metadata = { ...object.metadata, uid: undefined, resourceVersion: undefined, managedFields: undefined };
  return client.apply({ ...object, metadata }, { strict: true }).catch((error: unknown) => {
    throw new Error(`cannot apply ${objectKey(refOf(object))}: ${messageOf(error)}`, { cause: error });
  });
}

async function establish(client: KubeClient, applied: KubeObject, waiting: Waiting): Promise<void> {
  const ref = refOf(applied);
  const what = `install the CRD ${ref.name}`;
  await waitUntil(what, waiting, async () => {
    const crd = await client.get(ref);
    if (!crd || crd.metadata.deletionTimestamp) throw new Error(`cannot ${what}: it is being deleted`);
    const established = conditionOf(crd, "Established", "True");
    if (!established || !sameJson(valueAt(crd, "spec", "names"), valueAt(crd, "status", "acceptedNames"))) {
      const conflict = conditionOf(crd, "NamesAccepted", "False");
      if (!conflict) return "it is not established";
      // Its condition would otherwise be taken for that of a corrected CRD.
      if (!established) await remove(client, crd, waiting);
      throw new Error(`cannot ${what}: its names conflict with another CRD's: ${messageOrReason(conflict)}`);
    }
    const lastTransitionTime = timestamp(Date.now() - newCrdMs);
    if ((stringAt(established, "lastTransitionTime") ?? "") <= lastTransitionTime) return undefined;
    const conditions = objectsAt(crd, "status", "conditions").map((condition) =>
      condition === established ? { ...condition, lastTransitionTime } : condition,
    );
    await patchStatus(client, crd, { conditions });
    return undefined;
  });
}

async function remove(client: KubeClient, crd: KubeObject, waiting: Waiting): Promise<void> {
  await client.delete(refOf(crd));
  const whyLeft = async (): Promise<string | undefined> => (await client.get(refOf(crd))) && "it is still there";
  await waitUntil(`remove the CRD ${crd.metadata.name}`, waiting, whyLeft);
}

/** The first list starts the kind's watch cache, which answers watches with 429 until it is full. */
async function whyUnusable(client: KubeClient, kind: KindRef): Promise<string | undefined> {
  const isListed = (await watchableKinds(client)).some((listed) => sameJson(listed, kind));
  if (!isListed || !(await client.discovery.resolve(kind))) return "it is not in discovery";
  const { resourceVersion } = await client.list(kind, { metadataOnly: true });
  const opened = new AbortController();
  const query = { watch: "true", resourceVersion };
  const options = { query, signal: opened.signal, firstLineMs: 5000, nextLineMs: 5000, onOpen: () => opened.abort() };
  await client.requests
    .lines(await client.collectionPath(kind), options, () => {})
    .catch((error: unknown) => {
      if (!opened.signal.aborted) throw error;
    });
  return undefined;
}
