import { releaseStateRef } from "../api/kinds.ts";
import { connect, type KubeClient } from "../kube/client.ts";
import type { ClusterChoice } from "../kube/credentials.ts";
import type { OutputFormat } from "./output.ts";

/** The options of a command that reads a cluster and has `-o`. */
export type ClusterOptions = ClusterChoice & { output?: OutputFormat };

/** Runs `work` with a client of the chosen cluster, and closes it afterwards, or the process would not end. */
export async function withClient<Result>(
  choice: ClusterChoice,
  work: (client: KubeClient) => Promise<Result>,
  fieldManager?: string,
): Promise<Result> {
  const client = await connect(choice, fieldManager, { likeKubectl: true });
  // A credential plugin may ask questions, so it runs before the command draws anything.
  await client.requests.logIn();
  return work(client).finally(() => client.close());
}

/** The same, for a cluster that must have the ReleaseState API. */
export function withKeelson(choice: ClusterChoice, work: (client: KubeClient) => Promise<void>): Promise<void> {
  return withClient(choice, async (client) => {
    if (!(await client.discovery.resolve(releaseStateRef)))
      throw new Error(`${client.credentials.server.origin} has no ReleaseState API: Keelson has never run there`);
    await work(client);
  });
}

/** Names the cluster, for a command to print before it changes anything. */
export function describeCluster({ credentials: { context, server } }: KubeClient): string {
  return `${context ? `context "${context}"` : "the cluster"} at ${server.origin}`;
}

export function notInstalled(cluster: string): Error {
  return new Error(`${cluster} has no ClusterVersion: "keelson install" sets one up`);
}
