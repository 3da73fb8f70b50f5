import type { KubeObject } from "../api/object.ts";
import type { ObjectSelection } from "./client.ts";

export interface WatchOptions extends ObjectSelection {
  /** Keeps only the metadata, which is far cheaper for large objects. */
  metadataOnly?: boolean;
  /** The kind need not be served. While it is not, the cache is empty and no condition reports it. */
  optional?: boolean;
}

/** A cache of the objects of one kind. Each read returns copies. The operator's own writes show here immediately. */
export interface Watch<T extends KubeObject = KubeObject> {
  /** By `namespace/name`, or by name alone when the kind is cluster-scoped or one namespace is watched. */
  get(key: string): T | undefined;
  list(): T[];
}
