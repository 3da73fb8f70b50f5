import { stringAt } from "../../api/json.ts";
import { kinds } from "../../api/kinds.ts";
import type { KubeObject } from "../../api/object.ts";
import { messageOf } from "../../api/text.ts";
import { ObjectCache } from "../../kube/cache.ts";
import type { KubeClient } from "../../kube/client.ts";
import { createLogger } from "../../kube/log.ts";
import { maxQuietFailures, WorkQueue } from "../../kube/queue.ts";
import { trueConditions } from "../player/statuses.ts";
import { Kubelet } from "./kubelet.ts";
import type { PlayedNodes, PlayNodesOptions } from "./types.ts";
import { waitUntil } from "./wait.ts";

/** Starts with no node, and takes over the client. While a node is played, its name is in `played`. */
export async function startNodes(
  client: KubeClient,
  played: Set<string>,
  { labels = { "node-role.kubernetes.io/control-plane": "" } }: PlayNodesOptions,
): Promise<PlayedNodes> {
  const stopping = new AbortController();
  const { signal } = stopping;
  const kubelets = new Map<string, Kubelet>();
  const unreadyRevisions = new Set<number>();
  const log = createLogger("warn");
  const queue = new WorkQueue({
    concurrency: 4,
    run: async (node) => kubelets.get(node)?.sync(),
    // A mirror pod that admission refuses would otherwise show only as a rollout that does not end.
    onFailure: (node, { error, failures }) => {
      if (failures === maxQuietFailures + 1) log.warn({ node, error: messageOf(error) }, "a played kubelet is failing");
    },
  });
  const onChange = (pod?: KubeObject, previous?: KubeObject): void =>
    queue.add(stringAt(pod ?? previous, "spec", "nodeName") ?? "");
  await new ObjectCache(client, kinds.pod, { log: createLogger("silent"), signal, onChange }).ready;

  function kubeletOf(node: string): Kubelet {
    const kubelet = kubelets.get(node);
    if (!kubelet) throw new Error(`${node} is not one of these nodes: ${[...kubelets.keys()].join(", ")}`);
    return kubelet;
  }

  return {
    async add(name) {
      played.add(name);
      const metadata = { name, labels: { "kubernetes.io/hostname": name, ...labels } };
      const node = await client.create({ ...kinds.node, metadata, status: { conditions: trueConditions(["Ready"]) } });
      kubelets.set(name, new Kubelet(client, node, unreadyRevisions));
      queue.add(name);
    },
    hold: (node) => void (kubeletOf(node).held = true),
    release(node) {
      kubeletOf(node).held = false;
      queue.add(node);
    },
    failInstall: (node, message = "the test made it fail") => void kubeletOf(node).failures.push(message),
    neverReady(revision) {
      unreadyRevisions.add(revision);
      for (const node of kubelets.keys()) queue.add(node);
    },
    async fallBack(node, options) {
      await waitUntil(`fall back on node ${node}`, { ...options, signal }, async () => kubeletOf(node).fallBack());
      queue.add(node);
    },
    async stop() {
      stopping.abort();
      await queue.stop();
      client.close();
      for (const node of kubelets.keys()) played.delete(node);
    },
  };
}
