// What a command that looks at releases knows of its cluster.
import { operatorNamespace } from "../api/operator-refs.ts";
import type { KubeClient } from "../kube/client.ts";
import { type ClusterState, readClusterState } from "../updates/cluster-state.ts";
import type { Loader } from "./diff/loader.ts";
import type { RegistryFlags } from "./options/registry.ts";

export type ReleaseFlags = RegistryFlags & { trustedKey?: string[]; profile?: string; exclude?: string };

/** `namespace` is the operator's. The profile and exclusion in `flags` default to the operator's too. */
export type Context = {
  client: KubeClient;
  cluster: ClusterState;
  namespace: string;
  flags: ReleaseFlags;
  loader?: Loader;
  /** A file that is yet to be signed is then previewed as a folder is: that it cannot be requested so is only a warning. */
  allowsUnsignedFile?: boolean;
};

export async function readContext(client: KubeClient, given: ReleaseFlags): Promise<Context> {
  const cluster = await readClusterState(client);
  const { operator } = cluster.status;
  const flags = { ...given, profile: given.profile ?? operator?.profile, exclude: given.exclude ?? operator?.exclude };
  return { client, cluster, namespace: operatorNamespace(cluster.status), flags };
}
