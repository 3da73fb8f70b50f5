import { constGauge, constMetric, newCounter, renderMetrics, type Sample } from "../kube/metrics.ts";
import type { Metric } from "./operator.ts";

export type OperatorSnapshot = {
  name: string;
  version: string;
  queueDepths: Sample[];
  /** The objects of each reconciler, by state. */
  objects: Sample[];
  loopingKeys: Sample[];
  /** What the author added with `operator.metrics()`. */
  custom: Metric[];
};

/** The metrics that every operator exports. This module is loaded only if they are served. */
export class OperatorMetrics {
  readonly syncs = newCounter("operator_syncs_total", "Runs of a controller, by result.", ["controller", "result"]);
  readonly syncSeconds = newCounter("operator_sync_seconds_total", "Time spent in a controller.", ["controller"]);
  readonly statusWriteFailures = newCounter("operator_status_write_failures_total", "Failed tries to deliver status.", [
    "kind",
  ]);

  render(snapshot: OperatorSnapshot, isLeader: boolean): Promise<string> {
    const { name, version, queueDepths, loopingKeys, objects, custom } = snapshot;
    return renderMetrics([
      constGauge("operator_leader", "1 while this process leads.", Number(isLeader)),
      constGauge("operator_info", "The operator's name and version.", [{ labels: { name, version }, value: 1 }]),
      constGauge("operator_queue_depth", "Keys that wait for a controller.", queueDepths),
      ...(objects.length > 0 ? [constGauge("operator_objects", "Objects of a reconciler, by state.", objects)] : []),
      constGauge(
        "operator_self_triggering_keys",
        "Keys that are slowed because their writes keep running them.",
        loopingKeys,
      ),
      this.syncs,
      this.syncSeconds,
      this.statusWriteFailures,
      ...custom.map((metric) => constMetric(metric.type, metric.name, metric.help, metric.samples)),
    ]);
  }
}
