// What the set-up function is given.
import type { RelatedObject } from "../api/cluster-operator.ts";
import type { ConditionStatus } from "../api/conditions.ts";
import type { KubeObject } from "../api/object.ts";
import type { Events } from "../kube/events.ts";
import type { Logger } from "../kube/log.ts";
import type { Client } from "./client.ts";
import type { OperatorConfig } from "./config.ts";
import type { Controller, ControllerOptions } from "./controller.ts";
import type { ReconcilerOptions } from "./reconciler/options.ts";
import type { OfKind, Stored } from "./types/objects.ts";
import type { Watch, WatchOptions } from "./watch.ts";

/** A metric of your own, with its current values. See `Operator.metrics`. */
export type Metric = { name: string; help: string; type: "counter" | "gauge"; samples: Sample[] };
type Sample = { labels?: Record<string, string>; value: number };

/** The argument of the set-up function. Watches, controllers and operands can only be declared during set-up. */
export interface Operator {
  readonly name: string;
  readonly namespace: string;
  readonly version: string;
  readonly client: Client;
  readonly status: Status;
  readonly events: Events;
  readonly log: Logger;
  /** Aborts when the operator stops. */
  readonly signal: AbortSignal;
  /** The config resource, if the option `config` names one. */
  readonly config: OperatorConfig | undefined;
  /**
   * Starts a cached watch. Controllers start once every watch has synced. A kind that is not served has no objects,
   * and is reported in `OperatorWatchesDegraded` unless the watch is `optional`.
   *
   * @example
   * const secrets = operator.watch({ ...kinds.secret, labelSelector: "app=web" });
   */
  readonly watch: {
    (options: WatchOptions & { metadataOnly: true }): Watch;
    <V extends string, K extends string, D = undefined>(
      options: WatchOptions & OfKind<V, K, D>,
    ): Watch<Stored<V, K, D>>;
  };
  /**
   * Declares a controller. Its `sync` runs on the leader, for each key that a change in its watches affects.
   *
   * @example
   * operator.controller({ name: "Renew", for: secrets, sync: (key) => renew(secrets.get(key)) });
   */
  readonly controller: <Watched extends KubeObject[] = KubeObject[]>(options: ControllerOptions<Watched>) => Controller;
  /**
   * Declares a controller for the objects of a kind, which keeps their status, children and finalizer.
   *
   * @example
   * operator.reconciler({
   *   name: "Web",
   *   for: operator.watch(Web),
   *   reconcile: (web, { setStatus }) => setStatus({ url: `https://${web.spec.host}` }),
   * });
   */
  readonly reconciler: <T extends KubeObject, Watched extends KubeObject[] = KubeObject[]>(
    options: ReconcilerOptions<T, Watched>,
  ) => Controller;
  /**
   * Declares an operand, which is listed in `status.versions`. Its version is the operator's by default.
   *
   * @example
   * const web = operator.operand("web");
   * web.track(await operator.client.apply(deployment)); // in a sync
   */
  readonly operand: (name: string, version?: string) => Operand;
  /**
   * Adds metrics of your own to `/metrics`. `collect` is called at each scrape.
   *
   * @example
   * operator.metrics(() => [{ name: "tokens", help: "Tokens in use.", type: "gauge", samples: [{ value: count }] }]);
   */
  readonly metrics: (collect: () => Metric[]) => void;
}

/** Declares the operator's watches, controllers and operands. It also runs on a standby, so it must not write. */
export type Setup = (operator: Operator) => Promise<void> | void;

/**
 * Sets the operator's status. Calls return immediately, and the latest status is written in the background. A call in a
 * sync applies to that key only, and a condition is bad while any key reports it as bad.
 */
export interface Status {
  /**
   * Sets a named condition. It feeds the ClusterOperator condition that its type ends with, such as Degraded.
   *
   * @example
   * status.set("DatabaseDegraded", true, { reason: "NoQuorum", message: "1 of 3 members is up" });
   */
  set(type: string, status: boolean | ConditionStatus, detail?: { reason?: string; message?: string }): void;
  /**
   * Removes a condition, including one that an earlier version left on the config resource.
   *
   * @example
   * status.remove("LegacyDatabaseDegraded");
   */
  remove(type: string): void;
  /**
   * Sets the related objects that change at run time. They are published along with the fixed ones.
   *
   * @example
   * status.setRelatedObjects([{ group: "", resource: "secrets", namespace: "web", name: "tls" }]);
   */
  setRelatedObjects(objects: RelatedObject[]): void;
}

/** Something that the operator runs. Its version and the operator's are not updated until it is rolled out. */
export interface Operand {
  /**
   * Tracks the rollout of Deployments, DaemonSets and StatefulSets, as returned by `client.apply`. It also sets the
   * conditions `<Name>WorkloadAvailable`, `<Name>WorkloadProgressing` and `<Name>WorkloadDegraded`. The last is True
   * when a workload has failed, or has made no progress for its `progressDeadlineSeconds` (ten minutes by default).
   * Workloads tracked in a sync belong to its key, and are replaced by that key's next successful sync. The operand
   * covers the workloads of all keys.
   *
   * @example
   * web.track(await client.apply(deployment), await client.apply(daemonSet));
   */
  readonly track: (workload: KubeObject, ...more: KubeObject[]) => void;
  /**
   * Sets the rollout state directly, for an operand that is not a workload. In a sync, it applies to that key only.
   *
   * @example
   * database.setRolledOut(schemaVersion === wanted);
   */
  readonly setRolledOut: (rolledOut: boolean) => void;
}
