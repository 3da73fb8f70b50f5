import { releaseStateRef } from "../api/kinds.ts";
import { retry } from "../kube/backoff.ts";
import { connect, type KubeClient } from "../kube/client.ts";
import type { ClusterChoice } from "../kube/credentials.ts";
import { startDeadline } from "../kube/deadline.ts";
import { hasCode } from "../kube/errors.ts";
import type { OutputFormat } from "./output.ts";

const maxCrdWaitMs = 60_000;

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
    await requireKeelson(client);
    await work(client);
  });
}

export async function requireKeelson(client: KubeClient): Promise<void> {
  if (!(await client.discovery.resolve(releaseStateRef)))
    throw new Error(`${client.credentials.server.origin} has no ReleaseState API: Keelson has never run there`);
}

/** A new CRD takes a moment to be served. */
export async function whenServed<T>(attempt: () => Promise<T>): Promise<T> {
  const { signal, release } = startDeadline(maxCrdWaitMs, undefined);
  return retry(attempt, signal, (error) => {
    if (!hasCode(error, 404)) throw error;
  }).finally(release);
}

/** Names the cluster, for a command to print before it changes anything. */
export function describeCluster({ credentials: { context, server } }: KubeClient): string {
  return `${context ? `context "${context}"` : "the cluster"} at ${server.origin}`;
}

export class NotInstalledError extends Error {}

export function notInstalled(cluster: string): Error {
  return new NotInstalledError(`${cluster} has no ClusterVersion: "keelson install" sets one up`);
}
