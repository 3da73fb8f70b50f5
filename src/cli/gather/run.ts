import { writeFile } from "node:fs/promises";
import { timestamp } from "../../api/conditions.ts";
import { kinds } from "../../api/kinds.ts";
import { codeOf, messageOf, shellWord } from "../../api/text.ts";
import { toYaml } from "../../yaml/parse.ts";
import { stateToExplain } from "../../explain/state.ts";
import { leaseRefIn } from "../../explain/lease.ts";
import { evidenceKinds, namespacesToRead, operatorNamespaces } from "../../explain/evidence/namespaces.ts";
import { mergeParts, type Snapshot, unreadPart } from "../../explain/snapshot.ts";
import { groupBy } from "../../api/group-by.ts";
import type { KubeClient } from "../../kube/client.ts";
import type { ClusterChoice } from "../../kube/credentials.ts";
import { gzip } from "../../release/archive/compression.ts";
import { writeTar } from "../../release/archive/tar.ts";
import { managedLabel } from "../../desired/stamp.ts";
import { withholdIn } from "../../release/values/withhold.ts";
import { withClient } from "../cluster.ts";
import { printToStderr, say } from "../output.ts";
import { markerName, pathOf } from "../snapshot/dump-layout.ts";
import { readAdmission, readNamespaces, readSelection, takeSnapshot, withPart } from "../snapshot/live.ts";
import { readMachines } from "../snapshot/live-machines.ts";
import { readWithheld } from "../snapshot/withheld.ts";
import { scrubbed, withoutExtension } from "./scrub.ts";

export async function runGather(file: string | undefined, choice: ClusterChoice): Promise<void> {
  if (file === "-" && process.stdout.isTTY)
    throw new Error("an archive is not for a terminal: redirect it, or name a file");
  const snapshot = await withClient(choice, gather);
  const folder = `keelson-gather-${timestamp(snapshot.takenAt).replaceAll(/[-:]/g, "")}`;
  const archive = await pack(snapshot, folder);
  for (const gap of snapshot.gaps) printToStderr(`warning: not read: ${gap}`);
  if (file === "-") return void process.stdout.write(archive);
  const path = file ?? `${folder}.tar.gz`;
  await writeFile(path, archive, { flag: "wx", mode: 0o600 }).catch((error: unknown) => {
    throw new Error(`cannot write ${path}: ${codeOf(error) === "EEXIST" ? "it exists already" : messageOf(error)}`);
  });
  say(`Wrote ${snapshot.objects.length} objects. Read them with: keelson explain --from ${shellWord(path)}`);
}

/** Reads every namespace of the release and its operators, healthy or not. */
async function gather(client: KubeClient): Promise<Snapshot> {
  const snapshot = await takeSnapshot(client);
  const cluster = stateToExplain(snapshot);
  const managed = await readSelection(client, { ...kinds.namespace, labelSelector: managedLabel });
  let withheld: string[];
  try {
    withheld = await readWithheld(client, snapshot);
  } catch (error) {
    const gap = `workloads, pods and events, since the secret values to mask in them are not known: ${messageOf(error)}`;
    return withPart(
      { ...snapshot, objects: snapshot.objects.map(withoutExtension) },
      mergeParts(evidenceKinds.map((kind) => unreadPart(kind, gap))),
    );
  }
  const namespaces = new Set([
    leaseRefIn(snapshot).namespace ?? "default",
    ...namespacesToRead(cluster),
    ...cluster.operators.flatMap(({ name }) => operatorNamespaces(cluster, name, false)),
    ...managed.objects.map(({ metadata }) => metadata.name),
  ]);
  const machines = await readMachines((selection) => readSelection(client, selection), cluster);
  const all = withPart(snapshot, mergeParts([managed, machines, await readNamespaces(client, [...namespaces])]));
  const { objects, ...rest } = withPart(all, await readAdmission(client, all, [...namespaces]));
  return { ...rest, objects: withholdIn(objects, withheld) };
}

function pack({ source, takenAt, objects, gaps, unread, outage }: Snapshot, folder: string): Promise<Buffer> {
  const marker = { format: 1, source, takenAt: new Date(takenAt).toISOString(), gaps, unread, outage };
  const entry = (path: string, text: string) => ({
    path: `${folder}/${path}`,
    size: Buffer.byteLength(text),
    content: () => [Buffer.from(text)],
  });
  const lists = groupBy(objects, pathOf).map((items) =>
    entry(pathOf(items[0]), toYaml({ apiVersion: "v1", items: items.map((item) => scrubbed(item)), kind: "List" })),
  );
  return gzip(writeTar([entry(markerName, JSON.stringify(marker, undefined, 2)), ...lists]));
}
