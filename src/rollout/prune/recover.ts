// What may be pruned. A record can begin late: after a release that does not prune, an older Keelson, or the loss of ReleaseState.
import { groupKind, objectKey, refOf } from "../../api/object.ts";
import { managedLabel } from "../../desired/stamp.ts";
import type { KubeClient } from "../../kube/client.ts";
import type { Manifest } from "../../release/format/release.ts";
import { refusalOf } from "../apply/failures.ts";
import { scopedRef } from "../observer.ts";
import { mapParallel } from "../parallel.ts";
import type { Plan } from "../plan/plan.ts";
import { servedKind } from "./find.ts";
import { hasMark, wasWrittenByKeelson } from "./reasons.ts";
import { droppedBy, type Entry, entryOf, inDeletionOrder, keyOf, type WrittenRecord } from "./record.ts";

/** Gives the manifests of each stored release since the last completed one, oldest first. */
export type ReadEarlier = () => AsyncIterable<readonly Manifest[]>;

/**
 * The entries that the plan may prune, in the order of deleting, and the record to keep. A rollback of a release that
 * does not prune takes only the objects of the abandoned releases. It begins no record, since later updates would prune by it.
 */
export async function prunable(
  client: KubeClient,
  plan: Plan,
  begun: WrittenRecord | undefined,
  read: ReadEarlier,
): Promise<{ record: WrittenRecord | undefined; entries: Entry[] }> {
  if (begun && plan.policy.prunes) {
    const record = await completed(client, begun, read);
    return { record, entries: droppedBy(plan, record) };
  }
  const recorded = new Map(begun?.entries.map((entry) => [keyOf(entry), entry]));
  const added = new Map<string, Entry>();
  for await (const manifests of plan.policy.removesAbandoned ? read() : [])
    for (const one of manifests) if (!one.delete) added.set(one.key, recorded.get(one.key) ?? entryOf(one));
  return { record: begun, entries: inDeletionOrder(plan, [...added.values()]) };
}

/**
 * Adds the objects of the stored releases, which may be pruned. Any other object of Keelson's that has one of the
 * recorded kinds becomes a leftover, because nothing says whether someone has come to rely on it.
 */
async function completed(client: KubeClient, record: WrittenRecord, read: ReadEarlier): Promise<WrittenRecord> {
  if (record.isComplete) return record;
  const byKey = new Map<string, Entry>();
  const add = (entries: readonly Entry[]): void => {
    for (const entry of entries) byKey.delete(keyOf(entry));
    for (const entry of entries) byKey.set(keyOf(entry), entry);
  };
  for await (const manifests of read()) add(manifests.map(entryOf));
  add(record.entries);
  const entries = [...byKey.values()];
  return { ...record, isComplete: true, entries: [...(await unrecorded(client, entries)), ...entries] };
}

async function unrecorded(client: KubeClient, entries: readonly Entry[]): Promise<Entry[]> {
  const kinds = new Map(entries.map(({ ref }) => [groupKind(ref), ref]));
  const lists = await mapParallel([...kinds.values()], undefined, async (recorded) => {
    try {
      const kind = await servedKind(client, recorded);
      const labelSelector = `${managedLabel}=true`;
      // These are older than the rollout, so the server's cache has them. From etcd, it would decode every CRD's schemas.
      return kind ? (await client.list({ ...kind, labelSelector }, { metadataOnly: true, cached: true })).items : [];
    } catch (error) {
      // These would only be counted, which is not worth holding up an update.
      refusalOf(error);
      return [];
    }
  });
  const known = new Set(entries.flatMap(({ ref }) => [ref, scopedRef(client.discovery, ref)].map(objectKey)));
  return lists
    .flat()
    .filter((live) => hasMark(live) && wasWrittenByKeelson(live) && !known.has(objectKey(refOf(live))))
    .map((live) => ({ ref: refOf(live), leftover: "Unrecorded" }));
}
