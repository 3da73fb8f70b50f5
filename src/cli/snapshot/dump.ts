import { codeOf, messageOf } from "../../api/text.ts";
import { parseWith } from "../../api/validation.ts";
import { parseYamlDocuments } from "../../yaml/parse.ts";
import { decodeText } from "../../yaml/decode.ts";
import { stateToExplain } from "../../explain/state.ts";
import { leaseRefOf } from "../../explain/lease.ts";
import { namespacesToRead } from "../../explain/evidence/namespaces.ts";
import { reportedFindings } from "../../explain/diagnose.ts";
import { webhookNamespaces } from "../../explain/evidence/blockages.ts";
import { mergeParts, type Snapshot } from "../../explain/snapshot.ts";
import { type DumpFile, openDump } from "./dump-files.ts";
import { isLoose, type Marker, markerName, markerSchema } from "./dump-layout.ts";
import { newestCopies, objectsIn } from "./dump-objects.ts";
import { estimateTime } from "./dump-time.ts";

/** Reads a must-gather, an Insights archive, the archive of `keelson gather`, or saved output of `kubectl get`. */
export function readDump(path: string): Promise<Snapshot> {
  return snapshotOf(path).catch((error: unknown) => {
    const problem = codeOf(error) === "ENOENT" ? "there is no such file or folder" : messageOf(error);
    throw new Error(`cannot read the dump ${path}: ${problem}`, { cause: error });
  });
}

async function snapshotOf(source: string): Promise<Snapshot> {
  const { files, gaps, unsupported } = await openDump(source);
  const known = files.filter((file) => file.role === "Objects");
  // An Insights archive has other things under `namespaces/`, and a must-gather may hold an older Insights archive.
  const isInsights = known.some(({ kind }) => kind) && known.every(({ kind, namespace }) => kind ?? namespace);
  const inLayout = known.filter(({ kind }) => Boolean(kind) === isInsights);
  const first = inLayout.length > 0 ? inLayout.filter(({ namespace }) => !namespace) : files.filter(isLoose);
  if (inLayout.length === 0 && unsupported.length > 0) gaps.push(unsupportedFilesGap(unsupported));
  const core = mergeParts([{ objects: [], gaps }, await objectsIn(first)]);

  // Read only the namespaces that the diagnosis needs: every pod and event of a large cluster would take minutes.
  const snapshot = { source, origin: "Gathered", takenAt: Date.now() } as const;
  const coreFacts = stateToExplain({ ...snapshot, objects: newestCopies(core.objects), gaps: core.gaps });
  const wanted = new Set([leaseRefOf(undefined).namespace, ...namespacesToRead(coreFacts)]);
  const readAll = !coreFacts.clusterVersion && coreFacts.operators.length === 0;
  const rest = await objectsIn(inLayout.filter(({ namespace }) => namespace && (readAll || wanted.has(namespace))));
  const facts = stateToExplain({ ...snapshot, objects: newestCopies([...core.objects, ...rest.objects]), gaps: [] });
  const backends = webhookNamespaces(facts, reportedFindings(facts)).filter((name) => !readAll && !wanted.has(name));
  const all = mergeParts([
    core,
    rest,
    await objectsIn(inLayout.filter(({ namespace = "" }) => backends.includes(namespace))),
  ]);
  const objects = newestCopies(all.objects);
  if (objects.length === 0)
    throw new Error(all.gaps[0] ?? "it holds no ClusterVersion, ClusterOperator, workload or pod");

  const marker = await markerIn(files);
  if (marker) {
    const { unread, outage } = marker;
    return {
      ...snapshot,
      takenAt: Date.parse(marker.takenAt),
      objects,
      gaps: [...all.gaps, ...marker.gaps],
      unread,
      outage,
    };
  }
  const takenAt = (await estimateTime(source, objects, files)) || Date.now();
  return { source, origin: "Saved", takenAt, objects, gaps: all.gaps };
}

function unsupportedFilesGap([path, ...others]: string[]): string {
  const more = others.length > 0 ? ` and ${others.length} more` : "";
  return `${path}${more}: the name does not end in .yaml, .yml, .json, .txt or .out`;
}

async function markerIn(files: DumpFile[]): Promise<Marker | undefined> {
  const [file, ...others] = files.filter(({ role }) => role === "Marker");
  if (others.length > 0) throw new Error(`it holds ${others.length + 1} dumps: give the path of one`);
  return file && parseWith(markerSchema, parseYamlDocuments(decodeText(await file.read()))[0]?.value, markerName);
}
