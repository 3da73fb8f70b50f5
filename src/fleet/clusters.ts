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

export type Fleet = {
  /** Sorted by name. */
  clusters: FleetCluster[];
  /** The management cluster's context. */
  context?: string;
  /** Chooses `clusters` again, and may leave none. If it rejects, they stay as they were. */
  refresh: () => Promise<void>;
};

/** `*` stands for any text, and `?` for one character. */
export function matchesPattern(name: string, pattern: string): boolean {
  const source = pattern
    .replaceAll(/[\\^$.+()[\]{}|]/g, "\\$&")
    .replaceAll(/\*+/g, ".*")
    .replaceAll("?", ".");
  return new RegExp(`^${source}$`, "su").test(name);
}

export async function findClusters(choice: FleetChoice, loginTimeoutMs?: number): Promise<FleetCluster[]> {
  return (await findFleet(choice, loginTimeoutMs)).clusters;
}

/** No cluster is contacted but a management cluster. It is an error if none is chosen. */
export async function findFleet(choice: FleetChoice, loginTimeoutMs = 30_000): Promise<Fleet> {
  const { kubeconfig, clusterApi, context, namespace } = choice;
  if (!clusterApi && (context ?? namespace) !== undefined)
    throw new Error("--context and --namespace go with --cluster-api; choose contexts with --cluster");
  // An empty value is more often an unset variable than a wish for every cluster.
  if (namespace === "") throw new Error("--namespace is empty");
  const invalid = choice.selector?.find((selector) => !isLabelSelector(selector));
  if (invalid !== undefined)
    throw new Error(`"${invalid}" is not a label selector, such as "env=prod" or "region in (eu, us),!canary"`);
  const management = clusterApi ? await loadCredentials({ kubeconfig, context }) : undefined;
  const list = management ? clusterApiClusters(management, namespace) : contextClusters(kubeconfig, loginTimeoutMs);
  const all = await list();
  const fleet: Fleet = {
    clusters: choose(all, choice),
    context: management?.context,
    refresh: async () => void (fleet.clusters = choose(await list(), choice)),
  };
  checkChoice(all, fleet.clusters, choice);
  return fleet;
}

function choose(all: Candidate[], { cluster: patterns, selector = [] }: FleetChoice): FleetCluster[] {
  return all
    .filter(({ name }) => patterns?.some((pattern) => matchesPattern(name, pattern)) ?? true)
    .map((candidate): FleetCluster => ({
      name: candidate.name,
      labels: labelsOf(candidate, selector.length > 0),
      connect: async (options) =>
        new KubeClient(await candidate.credentials(), "keelson", { likeKubectl: true, ...options }),
    }))
    .filter(({ labels }) => selector.every((one) => matchesLabels(one, labels)))
    .toSorted((a, b) => (a.name < b.name ? -1 : 1));
}

function checkChoice(all: Candidate[], chosen: FleetCluster[], choice: FleetChoice): void {
  const { cluster: patterns, selector = [], clusterApi } = choice;
  const noun = clusterApi ? "Cluster" : "context";
  const [example] = all;
  if (!example) throw new Error(`there is no ${noun} to work on`);
  // A misspelt pattern would otherwise leave its clusters out, unnoticed.
  const unused = patterns?.find((pattern) => !all.some(({ name }) => matchesPattern(name, pattern)));
  if (unused !== undefined)
    throw new Error(`no ${noun} matches "${unused}"; a pattern must match a whole name, such as "${example.name}"`);
  if (chosen.length === 0)
    throw new Error(`no ${patterns ? "matching " : ""}${noun} has the labels ${selector.join(",")}`);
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
