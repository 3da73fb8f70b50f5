import type { KindRef, KubeObject, ObjectRef } from "../api/object.ts";

/** What the watches say about one object. */
export type Observation = {
  /** False until the watch is open and has listed, and while a broken one catches up. `error` may say why. */
  known: boolean;
  error?: unknown;
  /** The server has kept refusing the watch since it listed, for the reason in `error`. */
  stale?: boolean;
  served: boolean;
  live?: KubeObject;
};

/** The cluster, as the open watches show it. Reading opens no watch and changes nothing. */
export interface ClusterView {
  /** An object that has Keelson's label, or that is already watched by name. Needs a `Managed` watch. */
  get(ref: ObjectRef): Observation;
  /** An object, whoever created it. Needs an `Unmanaged` watch. */
  getUnmanaged(ref: ObjectRef): Observation;
  /** The CRD that the object is or belongs to, without its schemas. Needs a `Definition` watch. */
  getDefinition(ref: ObjectRef): Observation;
  /** Whether the server serves the kind. Undefined until it has been asked, which any watch of the kind does. */
  serves(kind: KindRef): boolean | undefined;
  /** The namespace in which the server stores the object, if any. */
  namespaceOf(ref: ObjectRef): string | undefined;
}

/** Asks for what one of the reads of `ClusterView` needs. */
export type WatchRequest =
  | { type: "Managed" | "Unmanaged" | "Definition"; ref: ObjectRef }
  | { type: "Discovery"; ref: KindRef };
