import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, vi } from "vitest";
import { kinds } from "../../src/api/kinds.ts";
import { refOf } from "../../src/api/object.ts";
import { ObjectCache } from "../../src/kube/cache.ts";
import { podStatus } from "../../src/sandbox/player/statuses.ts";
import { createWorkspace } from "../../src/sandbox/workspace.ts";
import type { useCluster } from "./cluster.ts";

export type PodOutcome = "Running" | "Succeeded" | "Failed" | "Pending";

/** A real kube-controller-manager, from the PATH, and a stand-in for the kubelet that sets the status of pods. */
export function useControllers(cluster: ReturnType<typeof useCluster>) {
  const stopping = new AbortController();
  const outcomes = new Map<string, PodOutcome>();
  const seen = new Map<string, any>();
  let workspace: ReturnType<typeof createWorkspace> | undefined;
  let pods: ObjectCache;

  const ownerOf = ({ metadata }: any): string => metadata.labels?.["job-name"] ?? metadata.labels?.app ?? metadata.name;
  function updateStatus(pod: any) {
    if (!pod) return;
    seen.set(pod.metadata.uid, pod);
    const phase = outcomes.get(ownerOf(pod)) ?? (pod.spec.restartPolicy === "Always" ? "Running" : "Succeeded");
    if (phase === "Pending" || ["Succeeded", "Failed", phase].includes(pod.status.phase)) return;
    const patch = { metadata: { uid: pod.metadata.uid }, status: podStatus(phase, "2026-01-01T00:00:00Z") };
    cluster.admin.patch(refOf(pod), patch, { subresource: "status" }).catch(() => {});
  }

  beforeAll(async () => {
    const { admin, sandbox, log } = cluster;
    workspace = createWorkspace(join(tmpdir(), "keelson-controllers-"));
    const flags = [
      `--kubeconfig=${sandbox.kubeconfig}`,
      "--leader-elect=false",
      "--secure-port=0",
      "--kube-api-qps=500",
      "--kube-api-burst=500",
      "--pvclaimbinder-sync-period=1s",
      `--flex-volume-plugin-dir=${workspace.dir}`,
      // No kubelet reports for the one node.
      "--controllers=*,-node-lifecycle-controller,-pod-garbage-collector-controller",
    ];
    const manager = workspace.run("kube-controller-manager", flags, { PATH: process.env.PATH });
    const ended = manager.ended.then(({ how }) => {
      if (!stopping.signal.aborted) throw new Error(`kube-controller-manager ${how}; is it on the PATH?`);
    });
    await admin.create({ ...kinds.node, metadata: { name: "node", labels: { "kubernetes.io/os": "linux" } } });
    await admin.patch({ ...kinds.node, name: "node" }, { spec: { taints: null } });
    pods = new ObjectCache(admin, kinds.pod, { log, signal: stopping.signal, onChange: updateStatus });
    const account = { apiVersion: "v1", kind: "ServiceAccount", namespace: "default", name: "default" };
    await Promise.race([ended, vi.waitUntil(() => admin.get(account), 120_000)]);
  });
  afterAll(async () => {
    stopping.abort();
    await workspace?.close();
  });

  return {
    /** What becomes of the pods of a Job, or of those with this `app` label. By default they start, or succeed. */
    setOutcome(owner: string, outcome: PodOutcome) {
      outcomes.set(owner, outcome);
      pods.list().forEach(updateStatus);
    },
    /** Every pod that it has ever had. */
    podsOf: (owner: string): any[] => [...seen.values()].filter((pod) => ownerOf(pod) === owner),
  };
}
