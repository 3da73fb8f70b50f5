// Where evidence could not be read, so that its absence is not taken for health.
import { groupBy } from "../../api/group-by.ts";
import { kinds } from "../../api/kinds.ts";
import { objectKey } from "../../api/object.ts";
import type { Evidence, Finding } from "../diagnosis.ts";
import { objectsOf, type Unread } from "../snapshot.ts";
import type { ClusterFacts } from "../state.ts";
import { unawaitedOperators } from "../unawaited.ts";
import { notInDump, unreadOf } from "../unread.ts";
import { evidenceKinds, namespacesOf, namespacesToRead } from "./namespaces.ts";

/** Adds a line to a finding for each of its namespaces that could not be read in full. */
export function withUnreadEvidence(cluster: ClusterFacts, findings: Finding[]): Finding[] {
  const unread = cluster.snapshot.unread?.filter(({ kind }) => evidenceKinds.some((one) => one.kind === kind)) ?? [];
  if (unread.length === 0) return findings;
  const verdicts = [...cluster.verdicts, ...unawaitedOperators(cluster)];
  return findings.map((finding) => {
    const own = verdicts.filter(({ object }) => finding.objects.includes(objectKey(object)));
    const namespaces = own.flatMap((verdict) => namespacesOf(cluster, verdict));
    if (finding.cause === "NotRunning") namespaces.push(cluster.notRunning?.lease.namespace);
    const missed = unread.filter(({ namespace }) =>
      namespace ? namespaces.includes(namespace) : namespaces.length > 0,
    );
    const lines = groupBy(missed, ({ namespace }) => namespace).map((group): Evidence => {
      const object = group[0].namespace ? `Namespace ${group[0].namespace}:` : "Every namespace:";
      return { depth: 0, object, text: `cannot read ${[...new Set(group.map(({ kind }) => kind))].join(", ")}` };
    });
    return { ...finding, under: [...finding.under, ...lines] };
  });
}

/** What a diagnosis lacks. A dump of a cluster that upstream runs rightly has no ReleaseState. */
export function unreadForDiagnosis(cluster: ClusterFacts): Unread[] {
  const { snapshot } = cluster;
  const lacksPods =
    snapshot.origin === "Saved" && objectsOf(snapshot, kinds.pod).length === 0 && namespacesToRead(cluster).length > 0;
  const unread = unreadOf(cluster).filter(
    ({ kind, reason }) => kind !== kinds.releaseState.kind || reason !== notInDump,
  );
  return lacksPods ? [...unread, { kind: kinds.pod.kind, reason: notInDump }] : unread;
}
