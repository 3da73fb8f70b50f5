import { afterAll, beforeAll } from "vitest";
import { kinds } from "../../src/api/kinds.ts";
import { refOf } from "../../src/api/object.ts";
import { ObjectCache } from "../../src/kube/cache.ts";
import { podStatus } from "../../src/sandbox/player/statuses.ts";
import type { useCluster } from "./cluster.ts";
import { startControllerManager } from "./controller-manager.ts";

export type PodOutcome = "Running" | "Succeeded" | "Failed" | "Pending";

/** A real kube-controller-manager, from the PATH, and a stand-in for the kubelet that sets the status of pods. */
export function useControllers(cluster: ReturnType<typeof useCluster>) {
  const stopping = new AbortController();
  const outcomes = new Map<string, PodOutcome>();
  const seen = new Map<string, any>();
  let stopManager: (() => Promise<void>) | undefined;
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
    stopManager = await startControllerManager(admin, sandbox.kubeconfig);
    pods = new ObjectCache(admin, kinds.pod, { log, signal: stopping.signal, onChange: updateStatus });
  });
  afterAll(async () => {
    stopping.abort();
    await stopManager?.();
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
