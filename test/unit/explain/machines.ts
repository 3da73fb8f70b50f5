import { kinds } from "../../../src/api/kinds.ts";
import { poolKind } from "../../../src/explain/evidence/machines.ts";
import { ago, condition } from "./fixtures.ts";

/** A pool of three nodes. */
export const pool = (name: string, pending: number, spec = {}, conditions: object[] = []) => ({
  ...poolKind,
  metadata: { name },
  spec: { nodeSelector: { matchLabels: { [name]: "" } }, ...spec },
  status: { machineCount: 3, updatedMachineCount: 3 - pending, readyMachineCount: 3 - pending, conditions },
});

export const draining = {
  state: "Working",
  desiredConfig: "b",
  desiredDrain: "drain-b",
  lastAppliedDrain: "uncordon-a",
};
export const failedDrain = { ...draining, state: "Degraded", reason: "gave up after an hour" };

/** `cordoned` and `notReady` are in minutes. */
export function node(name: string, changes = {}, { roles = ["worker"], cordoned = 0, notReady = 0 } = {}) {
  const all = Object.entries({ state: "Done", currentConfig: "a", desiredConfig: "a", ...changes });
  const annotations = Object.fromEntries(
    all.map(([key, value]) => [`machineconfiguration.openshift.io/${key}`, value]),
  );
  const taint = { key: "node.kubernetes.io/unschedulable", effect: "NoSchedule", timeAdded: ago(cordoned) };
  return {
    ...kinds.node,
    metadata: { name, annotations, labels: Object.fromEntries(roles.map((role) => [role, ""])) },
    spec: cordoned ? { unschedulable: true, taints: [taint] } : {},
    status: {
      conditions: [notReady ? condition("Ready", "Unknown", "it is silent", notReady) : condition("Ready", "True")],
    },
  };
}
