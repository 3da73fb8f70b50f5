import type { KubeObject } from "../api/object.ts";
import type { ObjectSelection } from "./client.ts";

export interface WatchOptions extends ObjectSelection {
  /** Keeps only the metadata, which is far cheaper for large objects. */
  metadataOnly?: boolean;
  /** The kind need not be served. While it is not, the cache is empty and no condition reports it. */
  optional?: boolean;
}

/** Finds the objects of a watch by value, without reading them all. It is as current as the watch. */
export interface Index<T extends KubeObject = KubeObject> {
  /** Copies of the objects that have this value. */
  get(value: string): T[];
  /** Their keys, as a controller for the watch has them: `namespace/name`, or the name of a cluster-scoped object. */
  keys(value: string): string[];
}

/** A cache of the objects of one kind. Each read returns copies. The operator's own writes show here immediately. */
export interface Watch<T extends KubeObject = KubeObject> {
  /** By `namespace/name`, or by name alone when the kind is cluster-scoped or one namespace is watched. */
  get(key: string): T | undefined;
  list(): T[];
  /**
   * Indexes the objects by the values that the function gives for each. Declare an index once, during set-up.
   *
   * @example
   * const bySecret = databases.index((database) => [`${database.metadata.namespace}/${database.spec.secretName}`]);
   */
  index(values: (object: T) => readonly string[]): Index<T>;
  /**
   * A view of the same cache, whose updates run keys only if `filter` passes. Creations, deletions, changes of
   * finalizers and changes of an object that is being deleted always do.
   *
   * @example
   * operator.controller({ name: "Web", for: webs.when(generationChanged), sync });
   */
  when(filter: (object: T, previous: T) => boolean): Watch<T>;
}
