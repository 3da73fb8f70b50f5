import {
  type ClusterOperatorStatus,
  clusterOperatorStatusSchema,
  operatorVersion,
  type RelatedObject,
} from "../../api/cluster-operator.ts";
import { conditionIs, findCondition, timestamp } from "../../api/conditions.ts";
import { numberAt, sameJson, stringAt, valueAt } from "../../api/json.ts";
import { kinds } from "../../api/kinds.ts";
import { groupOf, type KubeObject } from "../../api/object.ts";
import type { KubeClient } from "../../kube/client.ts";
import type { Events } from "../../kube/events.ts";
import type { Logger } from "../../kube/log.ts";
import { Counter } from "../../kube/metrics.ts";
import type { ConfigResource } from "../config.ts";
import type { OperatorOptions } from "../options.ts";
import type { CachedWatch } from "../watch.ts";
import { statusChanges } from "./changes.ts";
import { type Composed, composeStatus, type Facts } from "./compose.ts";
import { storedInputs, surfacedInputs } from "./named-conditions.ts";
import { Delivery } from "./delivery.ts";
import { StatedFacts } from "./stated.ts";
import { type TimedCondition, nextChange } from "./union.ts";

export type PublisherEnvironment = {
  options: OperatorOptions & { namespace: string; version: string };
  client: KubeClient;
  log: Logger;
  events: Events;
  clusterOperator: CachedWatch;
  config: ConfigResource | undefined;
  progress: () => Pick<Facts, "tried" | "awaited">;
};

type Call = { timeoutMs: number };

/** A status that cannot be read counts as none, and is written over. */
function statusOf(clusterOperator: KubeObject | undefined): ClusterOperatorStatus {
  return clusterOperatorStatusSchema.safeParse(clusterOperator?.["status"]).data ?? {};
}

/** Writes the ClusterOperator, and the config resource's conditions. Neither waits for the other. */
export class StatusPublisher {
  readonly stated: StatedFacts;
  readonly failures = new Counter("operator_status_write_failures_total", "Failed tries to deliver status.");
  readonly #environment: PublisherEnvironment;
  readonly #operator: Delivery;
  readonly #deliveries: Delivery[];
  #last: Composed | undefined;
  /** What the ClusterOperator named as Degraded before this process first wrote it. */
  #surfaced: TimedCondition[] | undefined;
  #warned = false;

  constructor(environment: PublisherEnvironment) {
    const { options, client, log, clusterOperator, config } = environment;
    const shared = { client, log, failures: this.failures, deadlineMs: options.deliveryDeadlineMs ?? 120_000 };
    const ref = { ...kinds.clusterOperator, name: options.name };
    this.#environment = environment;
    this.stated = new StatedFacts(config !== undefined, () => this.request());
    this.#operator = new Delivery({ ...shared, ref, watch: clusterOperator, write: this.#writeOperator.bind(this) });
    this.#deliveries = [this.#operator];
    if (config)
      this.#deliveries.push(
        new Delivery({ ...shared, ref: config.ref, watch: config.watch, write: this.#writeConfig.bind(this) }),
      );
  }

  start(): void {
    for (const delivery of this.#deliveries) delivery.start();
  }

  request(): void {
    for (const delivery of this.#deliveries) delivery.request();
  }

  overdue(): string[] {
    return this.#deliveries.flatMap((delivery) => delivery.overdue());
  }

  async stop(): Promise<void> {
    await Promise.all(this.#deliveries.map((delivery) => delivery.stop()));
  }

  /** Whether a named condition is True in the cluster, asked before this process has set it. */
  wasTrue(type: string): boolean {
    const { options, config, clusterOperator } = this.#environment;
    const surfaced = this.#surfaced ?? surfacedInputs(statusOf(clusterOperator.get(options.name)).conditions);
    return conditionIs(config ? storedInputs(config.get()) : surfaced, type, "True");
  }

  #inputs(config: KubeObject | undefined): TimedCondition[] {
    const stored = storedInputs(config);
    const earlier = this.#environment.config ? config && stored : this.#surfaced;
    if (earlier) this.stated.conditions.inherit(earlier);
    return this.stated.conditions.over(stored);
  }

  #related(): RelatedObject[] {
    const { options, client, config } = this.#environment;
    const resource = config && client.discovery.lookup(config.ref)?.plural;
    return [
      { group: "", resource: "namespaces", name: options.namespace },
      ...(resource ? [{ ...config.ref, group: groupOf(config.ref), resource }] : []),
      ...(options.relatedObjects ?? []),
      ...(this.stated.related ?? []),
    ];
  }

  #facts(): Facts {
    const { options, config, progress } = this.#environment;
    const { tried, awaited } = progress();
    return {
      tried,
      awaited,
      inputs: this.#inputs(config?.get()),
      inertia: options.inertia ?? [],
      unmanaged: config?.managementState() === "Unmanaged",
      version: options.version,
      operands: this.stated.operands,
      removeStaleVersions: options.removeStaleVersions ?? false,
      related: this.#related(),
      relatedKnown: this.stated.related !== undefined || awaited.length === 0,
    };
  }

  async #writeOperator(found: KubeObject | undefined, call: Call): Promise<void> {
    const { options, client, log, events, clusterOperator, config } = this.#environment;
    const before = statusOf(found);
    this.#surfaced ??= surfacedInputs(before.conditions);
    this.#last ??= { status: before, inherited: before.conditions ?? [] };
    // The state may be Unmanaged, which must not be talked over while the first list is on its way.
    if (config && !config.watch.synced && !config.watch.failure && before.conditions) return;
    const live =
      found ?? (await client.create({ ...kinds.clusterOperator, metadata: { name: options.name }, spec: {} }, call));

    const [facts, now] = [this.#facts(), Date.now()];
    const { status } = (this.#last = composeStatus(facts, this.#last, before, now));
    this.#operator.request(nextChange(facts.inputs, facts.inertia, now) - now);
    if (facts.awaited.length === 0 && findCondition(status.conditions, "Available")?.reason === "NoData")
      this.#warnOfNoAvailable();
    const next = { ...status, extension: valueAt(live, "status", "extension") };
    if (sameJson(next, live["status"])) return;

    clusterOperator.offer(await client.replace({ ...live, status: next }, { ...call, subresource: "status" }));
    for (const { reason, message } of statusChanges(before, status)) {
      log.info({ reason }, message);
      events.normal(reason, message);
    }
    if (operatorVersion(before) !== operatorVersion(status)) this.request();
  }

  #warnOfNoAvailable(): void {
    if (this.#warned) return;
    this.#warned = true;
    this.#environment.log.warn(
      {},
      'no condition ends with "Available", so a release will wait for this operator; set one, or the option availableAfterFirstPass',
    );
  }

  async #writeConfig(live: KubeObject | undefined, call: Call): Promise<void> {
    const { client, config, progress } = this.#environment;
    if (!live || !config) return;
    const conditions = this.#inputs(live).map(({ since, ...condition }) => ({
      ...condition,
      lastTransitionTime: timestamp(since),
    }));
    const observed = progress().awaited.length === 0 && live.metadata.generation === config.get()?.metadata.generation;
    const fields = {
      conditions,
      observedGeneration: observed ? live.metadata.generation : numberAt(live, "status", "observedGeneration"),
      version: operatorVersion(this.#last?.status ?? {}) ?? stringAt(live, "status", "version"),
    };
    if (Object.entries(fields).every(([key, value]) => sameJson(value, valueAt(live, "status", key)))) return;
    const patch = { metadata: { resourceVersion: live.metadata.resourceVersion }, status: fields };
    // Strict, because a field that the CRD dropped would otherwise be written again for ever.
    config.watch.offer(await client.patch(config.ref, patch, { ...call, subresource: "status", strict: true }));
  }
}
