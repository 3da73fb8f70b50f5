// Which clusters a fleet command works on.
import { connect, type KubeClient } from "../kube/client.ts";
import { kubeconfigFiles } from "../kube/credentials.ts";
import { contextNames } from "../kube/kubeconfig-files.ts";

export type FleetChoice = { kubeconfig?: string; cluster?: string[] };

export type FleetCluster = {
  /** Unique in the fleet. */
  name: string;
  labels: Record<string, string>;
  /** A new client, which the caller closes. */
  connect: () => Promise<KubeClient>;
};

/** `*` stands for any text, and `?` for one character. */
export function matchesPattern(name: string, pattern: string): boolean {
  const source = pattern
    .replaceAll(/[\\^$.+()[\]{}|]/g, "\\$&")
    .replaceAll(/\*+/g, ".*")
    .replaceAll("?", ".");
  return new RegExp(`^${source}$`, "su").test(name);
}

/** Sorted by name. No cluster is contacted but a management cluster. It is an error if none is chosen. */
export async function findClusters({ kubeconfig, cluster: patterns = ["*"] }: FleetChoice): Promise<FleetCluster[]> {
  const names = await contextNames(kubeconfigFiles(kubeconfig));
  const chosen = names.filter((name) => patterns.some((pattern) => matchesPattern(name, pattern))).toSorted();
  if (chosen.length === 0) throw new Error(`no context matches ${patterns.join(" or ")}`);
  return chosen.map((context) => ({
    name: context,
    labels: {},
    connect: () => connect({ kubeconfig, context }, undefined, { likeKubectl: true }),
  }));
}
