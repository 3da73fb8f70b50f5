import * as z from "zod";
import { conditionSchema, type NewCondition } from "../api/conditions.ts";
import { type JsonObject, sameJson, stringAt, valueAt } from "../api/json.ts";
import { type KindRef, type KubeObject, objectKey, type ObjectRef } from "../api/object.ts";
import type { Logger } from "../kube/log.ts";
import type { Client } from "./client.ts";
import type { Clock } from "./clock.ts";
import type { CachedWatch } from "./cached-watch.ts";
import type { Watch } from "./watch.ts";

const managementStateSchema = z.enum(["Managed", "Unmanaged", "Force", "Removed"]);
const logLevelSchema = z.enum(["", "Normal", "Debug", "Trace", "TraceAll"]);

/**
 * The fields of a config resource's spec that the SDK reads. Extend it with your own to generate the CRD.
 *
 * @example
 * const spec = operatorSpecSchema.extend({ replicas: z.int().default(2) });
 */
export const operatorSpecSchema = z.object({
  managementState: managementStateSchema.optional(),
  logLevel: logLevelSchema.optional(),
  operatorLogLevel: logLevelSchema.optional(),
});

/** The fields of a config resource's status that the SDK writes. */
export const operatorStatusSchema = z.object({
  observedGeneration: z.int().optional(),
  version: z.string().optional(),
  /** A map list, so that another controller can apply its own condition without replacing the rest. */
  conditions: z
    .array(conditionSchema)
    .optional()
    .meta({ "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"] }),
});

export type ManagementState = z.infer<typeof managementStateSchema>;

export interface ConfigOptions extends KindRef {
  /** `cluster` by default. */
  name?: string;
  namespace?: string;
  /** If `false`, the operator keeps running in the state Unmanaged, and reports that state as Degraded. */
  allowUnmanaged?: boolean;
}

/** The operator's config resource. It may be deleted and recreated at any time, which changes its `uid`. */
export interface OperatorConfig {
  readonly ref: ObjectRef;
  /** A spec change runs every controller. Add this to a controller's `watches` to run it on status changes too. */
  readonly watch: Watch;
  /** A copy of the resource, or `undefined` while it does not exist. */
  get(): KubeObject | undefined;
  /** `undefined` while the resource does not exist. */
  managementState(): ManagementState | undefined;
  /**
   * Merge-patches the status. `seen` is the object that the fields were computed from: if it has changed since, this
   * throws a 409. `null` removes a field, and a list is replaced whole. Nothing is written if the status already
   * matches.
   *
   * @example
   * const seen = config.get();
   * if (seen) await config.patchStatus(seen, { copies: 3 });
   */
  patchStatus(seen: KubeObject, fields: JsonObject): Promise<KubeObject>;
}

const logLevels = new Map(Object.entries({ Debug: "debug", Trace: "trace", TraceAll: "trace" }));

export function configRef({ apiVersion, kind, name = "cluster", namespace }: ConfigOptions): ObjectRef {
  return { apiVersion, kind, name, ...(namespace && { namespace }) };
}

export class ConfigResource implements OperatorConfig {
  readonly ref: ObjectRef;
  readonly watch: CachedWatch;
  /** Converts the timestamps in its status. */
  readonly clock: Clock;
  readonly #client: Client;
  readonly #allowUnmanaged: boolean;

  constructor(options: ConfigOptions, watch: CachedWatch, client: Client, log: Logger, clock: Clock) {
    this.ref = configRef(options);
    this.watch = watch;
    this.clock = clock;
    this.#client = client;
    this.#allowUnmanaged = options.allowUnmanaged ?? true;
    const normal = log.level;
    watch.subscribe((object) => {
      log.level = logLevels.get(stringAt(object, "spec", "operatorLogLevel") ?? "") ?? normal;
    });
  }

  get(): KubeObject | undefined {
    return this.watch.get(this.ref.name);
  }

  /** The cached object itself. Do not change it, or hand it to the author's code. */
  peek(): KubeObject | undefined {
    return this.watch.peek(this.ref.name);
  }

  managementState(): ManagementState | undefined {
    const state = this.#requestedState();
    return state === "Unmanaged" && !this.#allowUnmanaged ? "Managed" : state;
  }

  /** Changes with each spec change, deletion and creation. */
  get revision(): string {
    const { uid, generation } = this.peek()?.metadata ?? {};
    return `${uid}/${generation}`;
  }

  async patchStatus(seen: KubeObject, fields: JsonObject): Promise<KubeObject> {
    const same = ([key, value]: [string, unknown]): boolean =>
      value === undefined || sameJson(valueAt(seen, "status", key) ?? null, value);
    if (Object.entries(fields).every(same)) return seen;
    const patch = { metadata: { resourceVersion: seen.metadata.resourceVersion }, status: fields };
    return this.#client.patch(this.ref, patch, { subresource: "status", strict: true });
  }

  /** Reports a missing resource or an unsupported state. `removable` means that a controller handles Removed. */
  condition(removable: boolean): NewCondition {
    const type = "OperatorConfigDegraded";
    const state = this.#requestedState();
    const advice = this.watch.notServed ? "create its CRD first" : "create it";
    if (!state && this.watch.synced)
      return { type, status: "True", reason: "NotFound", message: `${objectKey(this.ref)} does not exist; ${advice}` };
    if (state !== this.managementState() || (state === "Removed" && !removable))
      return { type, status: "True", reason: state, message: `this operator does not support the state ${state}` };
    return { type, status: "False" };
  }

  #requestedState(): ManagementState | undefined {
    const object = this.peek();
    return object && (managementStateSchema.safeParse(valueAt(object, "spec", "managementState")).data ?? "Managed");
  }
}
