import { isKind, kinds } from "../../api/kinds.ts";
import { constGauge, type PromMetric } from "../../kube/metrics.ts";
import type { Rollout } from "../../rollout/rollout.ts";

export function suspensionMetrics({ suspensions, plan, verdicts }: Rollout): PromMetric[] {
  const components = new Set(suspensions.active.map(({ component }) => component || "*"));
  const operators = (plan?.steps ?? [])
    .filter(({ manifest }) => isKind(manifest.ref, kinds.clusterOperator) && suspensions.covers(manifest.component))
    .map(({ manifest }) => manifest.ref.name);
  const drifted = [...verdicts.values()].filter(({ drift }) => drift);
  return [
    constGauge(
      "keelson_suspended",
      "1 for each suspended component, or for * if everything is suspended.",
      [...components].map((component) => ({ labels: { component }, value: 1 })),
    ),
    constGauge(
      "keelson_suspended_operator",
      "1 for each ClusterOperator of a suspended component.",
      [...new Set(operators)].map((name) => ({ labels: { name }, value: 1 })),
    ),
    constGauge(
      "keelson_suspended_drift",
      "Objects that have drifted, and wait for a suspension to end.",
      drifted.length,
    ),
  ];
}
