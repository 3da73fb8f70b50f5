// Puts the player and the helpers for tests on a running API server.
import { randomUUID } from "node:crypto";
import { stringAt } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import type { KubeObject, ObjectRef } from "../../api/object.ts";
import { connect, type KubeClient } from "../../kube/client.ts";
import { startPlayer } from "../player/player.ts";
import { install } from "./install.ts";
import { readManifests } from "./manifests.ts";
import { startNodes } from "./nodes.ts";
import { endRollout, hasRollout } from "./rollouts.ts";
import type { PlayedNodes, TestHelpers, WaitOptions } from "./types.ts";

export type Cluster = {
  kubeconfig: string;
  /** Returns the path of the file. */
  writeKubeconfig(name: string, token: string, namespace: string): string;
};
type PlayOptions = { playWorkloads?: boolean | "stepwise"; playOperators?: boolean };
export type RunningHelpers = TestHelpers & { stop(): Promise<void> };

const tokenSeconds = 7 * 86_400;

export async function startHelpers(cluster: Cluster, options: PlayOptions): Promise<RunningHelpers> {
  const { playWorkloads, playOperators = true } = options;
  const { kubeconfig } = cluster;
  const stopping = new AbortController();
  const { signal } = stopping;
  const playedNodes = new Set<string>();
  const nodeGroups: PlayedNodes[] = [];
  const isLeftToTest = (object: KubeObject): boolean =>
    isKind(object, kinds.pod)
      ? playedNodes.has(stringAt(object, "spec", "nodeName") ?? "")
      : playWorkloads === "stepwise" && hasRollout(object);
  const player = playWorkloads ? await startPlayer(kubeconfig, { skips: isLeftToTest }) : undefined;
  player?.collectAllKinds();
  if (playWorkloads === true && playOperators) player?.followReleaseState();

  /** A client for each call, whose discovery knows nothing of CRDs that the test has deleted since. */
  const open = (): Promise<KubeClient> => connect({ kubeconfig }, "keelson-sandbox");
  async function withClient<T>(work: (client: KubeClient) => Promise<T>): Promise<T> {
    const client = await open();
    return work(client).finally(() => client.close());
  }

  const rollout = (outcome: "finish" | "fail") => async (ref: ObjectRef, given?: WaitOptions) => {
    if (playWorkloads === true)
      throw new Error(`with playWorkloads: true, every rollout finishes by itself; use "stepwise" to ${outcome} one`);
    await withClient((client) => endRollout(client, ref, outcome, { ...given, signal }));
  };

  return {
    installCrds: (sources) => withClient(async (client) => install(client, readManifests(sources, "CRDs"), signal)),
    applyManifests: (sources) => withClient(async (client) => install(client, readManifests(sources), signal)),
    async kubeconfigForServiceAccount(namespace, name) {
      const token = await withClient((client) => requestToken(client, namespace, name));
      return cluster.writeKubeconfig(`account-${randomUUID()}`, token, namespace);
    },
    finishRollout: rollout("finish"),
    failRollout: rollout("fail"),
    async playNodes(names, given = {}) {
      const nodes = await startNodes(await open(), playedNodes, given);
      nodeGroups.push(nodes);
      for (const name of names) await nodes.add(name);
      return nodes;
    },
    async stop() {
      stopping.abort();
      await Promise.all([player?.stop(), ...nodeGroups.map((nodes) => nodes.stop())]);
    },
  };
}

async function requestToken(client: KubeClient, namespace: string, name: string): Promise<string> {
  if (!(await client.get({ ...kinds.serviceAccount, namespace, name })))
    throw new Error(`the ServiceAccount ${namespace}/${name} does not exist: apply your manifests first`);
  const path = `${await client.collectionPath({ ...kinds.serviceAccount, namespace })}/${name}/token`;
  const spec = { expirationSeconds: tokenSeconds };
  const body = { apiVersion: "authentication.k8s.io/v1", kind: "TokenRequest", spec };
  return stringAt(await client.requests.json("POST", path, { body }), "status", "token") ?? "";
}
