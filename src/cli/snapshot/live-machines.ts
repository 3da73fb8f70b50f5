import { kinds } from "../../api/kinds.ts";
import { countOf, machineOperator, poolKind, slimNode } from "../../explain/evidence/machines.ts";
import { mergeParts, type SnapshotPart } from "../../explain/snapshot.ts";
import type { ClusterFacts } from "../../explain/state.ts";
import type { Selection } from "../../kube/client.ts";

/** A Node is tens of kilobytes, and the dashboard reads them every few seconds. */
const maxNodes = 250;

/** MachineConfigPools and their Nodes. A cluster without the machine-config operator gets no request. */
export async function readMachines(
  read: (selection: Selection) => Promise<SnapshotPart>,
  { operators, verdicts }: ClusterFacts,
): Promise<SnapshotPart> {
  if (!operators.some(({ name }) => name === machineOperator)) return mergeParts([]);
  const pools = await read(poolKind);
  const sum = (field: string): number => pools.objects.reduce((total, pool) => total + countOf(pool, field), 0);
  const isAtRest = sum("readyMachineCount") === sum("machineCount") && sum("degradedMachineCount") === 0;
  // A node is cordoned from the start of its drain to the end of its update.
  const fieldSelector = sum("machineCount") > maxNodes ? "spec.unschedulable=true" : undefined;
  const nodes = isAtRest ? mergeParts([]) : await read({ ...kinds.node, fieldSelector });
  const all = mergeParts([pools, { ...nodes, objects: nodes.objects.map(slimNode) }]);
  // These permissions are optional. Their lack matters only when the operator is waited for, or in trouble.
  return verdicts.some(({ object }) => object.name === machineOperator) ? all : { objects: all.objects, gaps: [] };
}
