import type { Credentials } from "../kube/identity.ts";

export type Labels = Record<string, string>;

/** A cluster that a kubeconfig or Cluster API lists. The functions throw for a fault of that cluster alone. */
export type Candidate = { name: string; labels: () => Labels; credentials: () => Promise<Credentials> };

/** Lists the clusters as they are now. */
export type Source = () => Promise<Candidate[]>;
