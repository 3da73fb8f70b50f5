import type { ConditionStatus } from "../../api/conditions.ts";
import type { KindRef, KubeObject } from "../../api/object.ts";
import type { Writer } from "../client.ts";
import type { ControllerOptions, SyncContext } from "../controller.ts";
import type { OfKind, Stored } from "../types/objects.ts";
import type { Watch } from "../watch.ts";

/** An `optional` kind need not be served, as for a watch. */
export type OwnedKind = KindRef & { optional?: boolean };

type ChildRef<V, K, D> = KindRef & OfKind<V, K, D> & { name?: string; namespace?: string };

/**
 * The objects that one object owns. A child's name and namespace are by default its owner's. No call reads or changes
 * an object that someone else owns, or that nobody does.
 */
export interface Children {
  /** Server-side apply, with the owner reference. Nothing is sent if the child already matches. */
  readonly apply: Writer<never>;
  /** Creates the child if it is missing, and otherwise returns it unchanged: for a generated password, or a Job. */
  readonly ensure: Writer<never>;
  get<V extends string, K extends string, D = undefined>(ref: ChildRef<V, K, D>): Promise<Stored<V, K, D> | undefined>;
  /** The owner's children of one kind, from the cache and sorted by name. */
  list<V extends string, K extends string, D = undefined>(kind: KindRef & OfKind<V, K, D>): Stored<V, K, D>[];
  /** Returns whether the child existed. */
  delete(ref: ChildRef<string, string, unknown>): Promise<boolean>;
}

type OwnStatus<T extends KubeObject> = Omit<NonNullable<T["status"]>, "conditions" | "observedGeneration">;

/** The second argument of `reconcile` and `cleanup`. */
export interface ReconcileContext<T extends KubeObject = KubeObject> extends SyncContext {
  children: Children;
  /** Sets fields of the object's status. They are written when the function ends. `undefined` removes one. */
  setStatus: (fields: Partial<OwnStatus<T>>) => void;
  /** Sets a condition of the object, with its transition time and `observedGeneration`. */
  setCondition: (
    type: string,
    status: boolean | ConditionStatus,
    detail?: { reason?: string; message?: string },
  ) => void;
  /** Removes a condition. One that a run does not mention is kept, except for Stalled and Reconciling. */
  removeCondition: (type: string) => void;
}

export type Reconcile<T extends KubeObject> = (object: T, context: ReconcileContext<T>) => Promise<void> | void;

/** See `Operator.reconciler`. */
export interface ReconcilerOptions<
  T extends KubeObject = KubeObject,
  Watched extends KubeObject[] = KubeObject[],
> extends Omit<ControllerOptions<Watched>, "for" | "sync"> {
  for: Watch<T>;
  /** The kinds of the children. A change in a child runs its owner. */
  owns?: OwnedKind[];
  /** If it throws, the error goes to the object's Ready condition, and the object is retried with backoff. */
  reconcile: Reconcile<T>;
  /** Whether this reconciler writes the objects' status. By default, only for a kind from `defineKind`. */
  ownsStatus?: boolean;
  /** How many objects may run at once. 64 by default. */
  concurrency?: number;
  /** The object is deleted only after `cleanup` has returned without calling `requeueAfter`. It may run more than once. */
  finalizer?: { name: string; cleanup: Reconcile<T> };
}
