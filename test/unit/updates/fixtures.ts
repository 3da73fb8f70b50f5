import { onTestFinished } from "vitest";
import type { ClusterVersion, HistoryEntry } from "../../../src/api/cluster-version.ts";
import {
  type UpdateInput,
  UpdateService,
  type UpdateServiceOptions,
  type UpdateStatus,
} from "../../../src/updates/service.ts";
import { testLog } from "../../support/cluster.ts";
import { imageOf } from "../../support/graph-server.ts";

export const clusterID = "0b9d3c1e-6f0a-4c53-9a41-7d2f8e5b6c10";
export const release = (version: string) => ({ version, image: imageOf(version) });

/** A version with a leading `~` is Partial. */
export function historyOf(...versions: string[]): HistoryEntry[] {
  return versions.map((text, index) => ({
    ...release(text.replace("~", "")),
    state: text.startsWith("~") ? "Partial" : "Completed",
    startedTime: "2026-01-01T00:00:00Z",
    completionTime: index === 0 && text.startsWith("~") ? null : "2026-01-01T01:00:00Z",
    verified: true,
  }));
}

export function clusterAt(versions: string[], spec: object = {}, status: object = {}): ClusterVersion {
  const history = historyOf(...versions);
  return {
    metadata: { generation: 1 },
    spec: { clusterID, ...spec },
    status: { desired: history[0] && release(history[0].version!), history, observedGeneration: 1, ...status },
  };
}

/** A running service for a cluster at 1.0.0 in channel `stable`, with every status that it has reported. */
export function startService(upstream: string, options: Partial<UpdateServiceOptions> = {}) {
  const seen: UpdateStatus[] = [];
  const service = new UpdateService({
    log: testLog,
    registry: async () => ({ proxy: {} }),
    onStatus: (status) => seen.push(status),
    ...options,
  });
  onTestFinished(() => service.stop());
  return {
    seen,
    latest: () => seen.at(-1)!,
    available: () => seen.at(-1)!.availableUpdates?.map(({ version }) => version) ?? [],
    reason: () => seen.at(-1)!.retrievedUpdates.reason,
    observe(spec: object = {}, input: Partial<UpdateInput> = {}, status: object = {}) {
      const clusterVersion = clusterAt(["1.0.0"], { channel: "stable", upstream, ...spec }, status);
      service.observe({ clusterVersion, architecture: "amd64", ...input, network: { proxy: {}, ...input.network } });
    },
  };
}
