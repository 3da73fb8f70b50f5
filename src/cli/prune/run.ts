import { groupKind, objectKey, qualifiedName, refOf } from "../../api/object.ts";
import type { KubeClient } from "../../kube/client.ts";
import { refusalOf } from "../../rollout/apply/failures.ts";
import { mapParallel } from "../../rollout/parallel.ts";
import { findMarked } from "../../rollout/prune/find.ts";
import { reasonText } from "../../rollout/prune/reasons.ts";
import { decodeRecord, keyOf, leftoversIn, type WrittenRecord } from "../../rollout/prune/record.ts";
import { readClusterState } from "../../updates/cluster-state.ts";
import { type ClusterOptions, describeCluster, withKeelson } from "../cluster.ts";
import { printResult, printToStderr, say, table } from "../output.ts";
import { type NamedDeletion, planDeletions } from "./named.ts";

type Flags = ClusterOptions & { dryRun?: boolean; cascade?: boolean };

export async function runPrune(kind: string | undefined, names: string[], flags: Flags): Promise<void> {
  if (kind === undefined ? flags.cascade : names.length === 0)
    throw new Error("name the leftovers to delete, as in: keelson prune PersistentVolumeClaim shop/data");
  await withKeelson(flags, async (client) => {
    const cluster = await readClusterState(client);
    if (kind === undefined) return list(client, decodeRecord(cluster.status.written), flags);
    const { deletions, gaps } = await planDeletions(client, cluster, { kind, names, ...flags });
    for (const gap of gaps) printToStderr(`Warning: more may go with it, since ${gap}`);
    await remove(client, deletions, flags);
  });
}

async function list(client: KubeClient, record: WrittenRecord | undefined, { output }: Flags): Promise<void> {
  const recorded = leftoversIn(record).toSorted((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
  const found = await mapParallel(recorded, undefined, async ({ ref, component, leftover: reason = "Unrecorded" }) => {
    // One that cannot be read is taken to exist.
    const live = await findMarked(client, ref).catch((error: unknown) => refusalOf(error) && ("Unreadable" as const));
    const terminating = typeof live === "object" && live.metadata.deletionTimestamp !== undefined;
    return live ? [{ ...ref, component, reason, message: reasonText[reason], terminating }] : [];
  });
  const leftovers = found.flat();
  const rows = leftovers.map((one) => [
    groupKind(one),
    qualifiedName(one),
    one.component ?? "-",
    one.message + (one.terminating ? " (terminating)" : ""),
  ]);
  await printResult(output, { format: 1, leftovers }, () =>
    rows.length > 0
      ? `${table(["kind", "name", "component", "not pruned because"], rows)}\n\nTo delete one: keelson prune KIND NAME`
      : "There are no leftovers.",
  );
}

async function remove(client: KubeClient, deletions: NamedDeletion[], { dryRun, output }: Flags): Promise<void> {
  const report = output ? () => {} : say;
  report(`${dryRun ? "This would delete" : "Deleting"} from ${describeCluster(client)}:`);
  const deleted = [];
  for (const { live, takesWithIt } of deletions) {
    const [object, { uid }] = [refOf(live), live.metadata];
    report(`  ${objectKey(object)}`);
    for (const other of takesWithIt) report(`    and with it ${objectKey(other)}`);
    if (!dryRun) await client.delete(object, { uid });
    const after = dryRun ? undefined : await client.get(object, { metadataOnly: true });
    const terminating = after !== undefined && after.metadata.uid === uid;
    if (terminating) report("    is terminating, and counts as a leftover until it has gone");
    deleted.push({ object, takesWithIt, terminating });
  }
  if (output) await printResult(output, { format: 1, dryRun: dryRun === true, deleted }, () => "");
}
