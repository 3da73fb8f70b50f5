import { parseClusterVersion } from "../../api/cluster-version.ts";
import { findCondition } from "../../api/conditions.ts";
import { stringAt } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import type { WebhookStatus } from "../../api/notifications.ts";
import type { KubeObject } from "../../api/object.ts";
import type { DriftRecord } from "../../api/rollout-report.ts";
import { ObjectCache } from "../../kube/cache.ts";
import type { KubeClient } from "../../kube/client.ts";
import type { Logger } from "../../kube/log.ts";
import { constGauge, type Labels, newCounter, newGauge, newHistogram, type PromMetric } from "../../kube/metrics.ts";
import type { Meter } from "../../rollout/rollout.ts";
import type { ClusterVersionReconciler } from "../reconciler.ts";
import type { Inputs } from "../inputs.ts";
import type { Controller } from "../controller.ts";
import type { OperatorOptions } from "../options.ts";
import { versionMetrics } from "./cluster-version.ts";
import { conditionsOf, operatorMetrics } from "./operators.ts";
import { suspensionMetrics } from "./suspensions.ts";

export type MonitoringContext = {
  options: OperatorOptions;
  client: KubeClient;
  inputs: Inputs;
  log: Logger;
  /** Ends the watches. */
  signal: AbortSignal;
  controller: () => Controller | undefined;
};

/** The ConfigMaps that OpenShift's installers leave behind, each with its `type` label. */
const installers = { "openshift-install": "openshift-install", "openshift-install-manifests": "other" };
const latencyBuckets = [0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 300];

/** Counts events between scrapes. All other metrics are computed from the operator's state at each scrape. */
export class Collector implements Meter {
  readonly #context: MonitoringContext;
  readonly #installers: [type: string, cache: ObjectCache][];
  /** It only rises, but upstream exports it as a gauge. */
  readonly #transitions = newGauge("cluster_operator_condition_transitions", "How often a condition has changed.", [
    "name",
    "condition",
  ]);
  readonly #errors = newCounter("cluster_operator_payload_errors", "Writes that failed and were reported.", [
    "version",
  ]);
  readonly #repairs = newCounter("keelson_repairs_total", "Repairs, by what had happened to the object.", ["change"]);
  readonly #latency = newHistogram(
    "keelson_repair_duration_seconds",
    "The time from noticing drift to having repaired it.",
    latencyBuckets,
  );

  constructor(context: MonitoringContext) {
    const { client, inputs, log, signal } = context;
    this.#context = context;
    this.#installers = Object.entries(installers).map(([name, type]) => [
      type,
      new ObjectCache(client, { ...kinds.configMap, namespace: "openshift-config", name }, { log, signal }),
    ]);
    for (const change of ["Deleted", "Edited"]) this.#repairs.inc({ change }, 0);
    inputs.subscribe((object, previous) => {
      if (object && previous && isKind(object, kinds.clusterOperator)) this.#countTransitions(object, previous);
    });
  }

  repaired({ change, repairMilliseconds }: DriftRecord): void {
    this.#repairs.inc({ change });
    this.#latency.observe(repairMilliseconds / 1000);
  }

  writeFailed(): void {
    this.#errors.inc({ version: this.#context.controller()?.reconciler?.release?.version ?? "" });
  }

  /** A standby exports only `keelson_leader`, so that nothing is counted twice. */
  collect(): PromMetric[] {
    const { client, inputs, options } = this.#context;
    const controller = this.#context.controller();
    const leaderGauge = constGauge("keelson_leader", "1 while this process leads.", Number(controller !== undefined));
    const reconciler = controller?.reconciler;
    if (!reconciler) return [leaderGauge];
    const object = inputs.get("clusterVersion");
    const clusterVersion = object && parseClusterVersion(object);
    const versionInputs = {
      created: object?.metadata.creationTimestamp,
      releaseCreated: reconciler.release?.created,
      updateService: options.updateService,
      retrievedAt: reconciler.parts.updates.retrievedAt,
    };
    return [
      leaderGauge,
      ...(clusterVersion ? versionMetrics({ ...versionInputs, clusterVersion }) : []),
      ...operatorMetrics(inputs.operators.list(), clusterVersion),
      this.#transitions,
      constGauge("cluster_installer", "What installed the cluster.", [{ labels: this.#installer(), value: 1 }]),
      ...rolloutMetrics(reconciler),
      ...webhookMetrics(reconciler.parts.notifier.saved.webhook),
      ...suspensionMetrics(reconciler.parts.rollout),
      constGauge("keelson_stale_watches", "Watches that may have missed changes.", client.freshness.stale.length),
      this.#errors,
      this.#repairs,
      this.#latency,
    ];
  }

  #countTransitions(operator: KubeObject, previous: KubeObject): void {
    const [before, after] = [conditionsOf(previous), conditionsOf(operator)];
    for (const condition of new Set([...before, ...after].map(({ type }) => type)))
      if (findCondition(before, condition)?.status !== findCondition(after, condition)?.status)
        this.#transitions.inc({ name: operator.metadata.name, condition });
  }

  #installer(): Labels {
    for (const [type, cache] of this.#installers) {
      const [configMap] = cache.list();
      const entry = (key: string): string => stringAt(configMap, "data", key) ?? "<missing>";
      if (configMap) return { type, version: entry("version"), invoker: entry("invoker") };
    }
    return { type: "", version: "", invoker: "" };
  }
}

function webhookMetrics({ failure, pending = [] }: WebhookStatus = {}): PromMetric[] {
  return [
    constGauge("keelson_webhook_failing", "1 while notifications cannot be delivered.", failure ? 1 : 0),
    constGauge("keelson_webhook_pending", "Notifications that have not been delivered yet.", pending.length),
  ];
}

function rolloutMetrics({ parts: { rollout }, release }: ClusterVersionReconciler): PromMetric[] {
  const snapshot = rollout.snapshot();
  const { done = 0, total = 0, verdicts = [] } = snapshot?.progress ?? {};
  const progress = Object.entries(snapshot ? { applied: done, pending: total - done } : {});
  const contested = verdicts.filter(({ reason }) => reason === "ResourceContested");
  const isPaused = snapshot?.paused !== undefined;
  return [
    constGauge(
      "cluster_version_payload",
      "How many of the release's manifests are applied, and how many are not.",
      progress.map(([type, value]) => ({ labels: { version: release?.version ?? "", type }, value })),
    ),
    constGauge("keelson_queue_depth", "Objects that need a write and have no worker yet.", rollout.queue.depth),
    constGauge("keelson_contested_objects", "Objects that another controller keeps changing back.", contested.length),
    constGauge("keelson_paused", "1 while a pause holds an update at a barrier.", Number(isPaused)),
  ];
}
