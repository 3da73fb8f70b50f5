// What the reconciler knows of a cluster's values, and what it asks for.
import type { KubeObject } from "../../api/object.ts";
import type { AcceptedValues } from "../../desired/values/accepted.ts";
import type { RequestedValues, SecretKeyRef } from "../../desired/values/requested.ts";
import type { PreflightResult } from "../acceptance/preflight.ts";
import type { Generation, GenerationRequest } from "./generator.ts";

/** With neither, the Secret does not exist. */
export type SecretRead = { secret?: KubeObject; error?: string };

export type ValuesSnapshot = {
  namespace: string;
  /** What the cluster has on record. Undefined until it has been read, or if it cannot be. */
  accepted: AcceptedValues | undefined;
  /** Why the record cannot be read. */
  error: string | undefined;
  /** Undefined until it has been read. `generation` is ClusterVersion's, as of the last read from etcd. */
  requested:
    | ({ version?: string; generation?: number } & ({ values: RequestedValues } | { error: string }))
    | undefined;
  /** The Secrets that values refer to, by `namespace/name`. One that has not been read yet is absent. */
  secrets: ReadonlyMap<string, SecretRead>;
  generations: readonly Generation[];
  /** The check for data loss of a change of values. */
  check: PreflightResult | undefined;
};

/** What one release needs. Any of these also starts the watches of the two Secrets of values. */
export type ValuesNeeds = {
  refs?: SecretKeyRef[];
  generate?: GenerationRequest;
  /** `next` is to replace `base`. */
  store?: { base: AcceptedValues; next: AcceptedValues };
};
