// Which clusters a fleet command works on.
import { KubeClient } from "../kube/client.ts";
import { loadCredentials } from "../kube/credentials.ts";
import type { ClientOptions } from "../kube/requests.ts";
import { isLabelSelector, matchesLabels } from "../sdk/label-selector.ts";
import { clusterApiClusters } from "./cluster-api.ts";
import { contextClusters } from "./contexts.ts";
import type { Candidate, Labels } from "./source.ts";

/** `context` and `namespace` say where Cluster API's objects are. */
export type FleetChoice = {
  kubeconfig?: string;
  cluster?: string[];
  selector?: string[];
  clusterApi?: boolean;
  context?: string;
  namespace?: string;
};

export type FleetCluster = {
  /** Unique in the fleet. */
  name: string;
  labels: Labels;
  /** A new client, which the caller closes. It rejects if this cluster's kubeconfig cannot be used. */
  connect: (options?: ClientOptions) => Promise<KubeClient>;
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
export async function findClusters(choice: FleetChoice, loginTimeoutMs = 30_000): Promise<FleetCluster[]> {
  const { kubeconfig, clusterApi, context, namespace } = choice;
  if (!clusterApi && (context ?? namespace) !== undefined)
    throw new Error("--context and --namespace go with --cluster-api; choose contexts with --cluster");
  // An empty value is more often an unset variable than a wish for every cluster.
  if (namespace === "") throw new Error("--namespace is empty");
  const invalid = choice.selector?.find((selector) => !isLabelSelector(selector));
  if (invalid !== undefined)
    throw new Error(`"${invalid}" is not a label selector, such as "env=prod" or "region in (eu, us),!canary"`);
  const candidates = clusterApi
    ? await clusterApiClusters(await loadCredentials({ kubeconfig, context }), namespace)
    : await contextClusters(kubeconfig, loginTimeoutMs);
  return choose(candidates, choice, clusterApi ? "Cluster" : "context").map(({ name, labels, credentials }) => ({
    name,
    labels,
    connect: async (options) => new KubeClient(await credentials(), "keelson", { likeKubectl: true, ...options }),
  }));
}

type Chosen = Omit<Candidate, "labels"> & { labels: Labels };

function choose(all: Candidate[], { cluster: patterns, selector = [] }: FleetChoice, noun: string): Chosen[] {
  const [example] = all;
  if (!example) throw new Error(`there is no ${noun} to work on`);
  // A misspelt pattern would otherwise leave its clusters out, unnoticed.
  const unused = patterns?.find((pattern) => !all.some(({ name }) => matchesPattern(name, pattern)));
  if (unused !== undefined)
    throw new Error(`no ${noun} matches "${unused}"; a pattern must match a whole name, such as "${example.name}"`);
  const chosen = all
    .filter(({ name }) => patterns?.some((pattern) => matchesPattern(name, pattern)) ?? true)
    .map((candidate) => ({ ...candidate, labels: labelsOf(candidate, selector.length > 0) }))
    .filter(({ labels }) => selector.every((one) => matchesLabels(one, labels)));
  if (chosen.length === 0)
    throw new Error(`no ${patterns ? "matching " : ""}${noun} has the labels ${selector.join(",")}`);
  return chosen.toSorted((a, b) => (a.name < b.name ? -1 : 1));
}

/** Labels that cannot be read fail the command only if they decide what it works on. */
function labelsOf({ labels }: Candidate, areNeeded: boolean): Labels {
  try {
    return labels();
  } catch (error) {
    if (areNeeded) throw error;
    return {};
  }
}
