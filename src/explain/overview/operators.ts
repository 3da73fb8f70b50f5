import { type ClusterOperatorStatus, operatorVersion } from "../../api/cluster-operator.ts";
import { type Condition, conditionIs, findCondition } from "../../api/conditions.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import { objectKey } from "../../api/object.ts";
import { truncate } from "../../api/text.ts";
import type { ClusterFacts } from "../state.ts";
import type { Operator } from "../parse-snapshot.ts";
import { healthVerdict, type OperatorTrouble, operatorTrouble } from "../operator-health.ts";

export type OperatorView = {
  name: string;
  version?: string;
  state: OperatorTrouble | "Ready";
  message?: string;
  /** It is not ready, as is usual at this point of a rollout. */
  routine: boolean;
};

export function operatorView(
  { name, status }: Operator,
  cluster: ClusterFacts,
  waits: { object: string; routine: boolean }[],
): OperatorView {
  const { verdicts, history, isUpdating, version: wanted } = cluster;
  const verdict = verdicts.find(({ object }) => object.name === name && isKind(object, kinds.clusterOperator));
  const version = operatorVersion(status);
  const isOld = isUpdating && version !== wanted && history.some((entry) => entry.version === version);
  // A verdict lags behind its operator by a moment.
  const isUpToDate = version !== undefined && status.versions?.every((operand) => operand.version === wanted);
  const state =
    operatorTrouble(healthVerdict(name, status).reason, status) ??
    (isUpToDate ? undefined : operatorTrouble(verdict?.reason ?? "", status)) ??
    (isOld ? "OldVersion" : "Ready");
  const condition = relevantCondition(state, status);
  const wait = waits.find(({ object }) => object === objectKey({ ...kinds.clusterOperator, name }));
  const isQueued = state === "OldVersion" || (state === "NeverReported" && cluster.isInstalling);
  const routine = state !== "Ready" && (wait?.routine ?? isQueued);
  return {
    name,
    version,
    state,
    routine,
    message: condition && truncate(condition.message ?? condition.reason ?? "", 500),
  };
}

function relevantCondition(state: OperatorView["state"], { conditions }: ClusterOperatorStatus): Condition | undefined {
  if (state === "Unavailable") return findCondition(conditions, "Available");
  if (state === "Degraded") return findCondition(conditions, "Degraded");
  return conditionIs(conditions, "Progressing", "True") ? findCondition(conditions, "Progressing") : undefined;
}
