import { once } from "node:events";
import { clusterOperatorCrd, crdFor } from "../src/api/crds.ts";
import { retry } from "../src/kube/backoff.ts";
import { ObjectCache } from "../src/kube/cache.ts";
import { connect, type KubeClient } from "../src/kube/client.ts";
import { createLogger } from "../src/kube/log.ts";
import { startSandbox } from "../src/sandbox/index.ts";
import {
  kinds,
  manageStaticPod,
  refOf,
  startOperator,
  staticPodSpecSchema,
  staticPodStatusSchema,
} from "../src/sdk/index.ts";
import { median, type Result } from "./result.ts";

const namespace = "default";
const nodes = Array.from({ length: 21 }, (_, index) => `node-${String(index).padStart(2, "0")}`);
const config = { apiVersion: "bench.keelson.dev/v1", kind: "Bench" };
const spec = { containers: [{ name: "web", image: "localhost/web" }] };
const log = createLogger("silent");

async function prepare(admin: KubeClient, signal: AbortSignal): Promise<void> {
  const schemas = { spec: staticPodSpecSchema, status: staticPodStatusSchema };
  const labels = { "node-role.kubernetes.io/master": "" };
  for (const object of [
    clusterOperatorCrd(),
    crdFor({ group: "bench.keelson.dev", kind: config.kind, plural: "benches", ...schemas }),
    { apiVersion: "v1", kind: "ServiceAccount", metadata: { namespace, name: "installer-sa" } },
    ...nodes.map((name) => ({ ...kinds.node, metadata: { name, labels } })),
    { ...config, metadata: { name: "cluster" }, spec: {} },
  ])
    await retry(
      () => admin.apply(object),
      signal,
      () => {},
    );
}

/** Plays the kubelets of a rollout. Both times end when a watcher sees the pod. */
async function measure(admin: KubeClient, signal: AbortSignal): Promise<{ handover: number[]; bare: number[] }> {
  const changes = new EventTarget();
  const onChange = (): void => void changes.dispatchEvent(new Event("change"));
  const pods = new ObjectCache(admin, { ...kinds.pod, namespace }, { log, signal, onChange });
  const timeUntil = async (name: string, cause?: () => Promise<unknown>): Promise<number> => {
    const began = performance.now();
    const seen = async (): Promise<number> => {
      while (!pods.get({ namespace, name })) await once(changes, "change", { signal });
      return performance.now() - began;
    };
    return (await Promise.all([seen(), cause?.()]))[0];
  };

  const [handover, bare]: [number[], number[]] = [[], []];
  await timeUntil(`installer-1-${nodes[0]}`);
  for (const [index, nodeName] of nodes.slice(0, -1).entries()) {
    const plain = {
      ...kinds.pod,
      metadata: { namespace, name: `bare-${index}` },
      spec: { ...spec, serviceAccountName: "installer-sa" },
    };
    const marks = { labels: { revision: "1" }, annotations: { "kubernetes.io/config.mirror": "bench" } };
    const mirror = await admin.create({
      ...kinds.pod,
      metadata: { namespace, name: `web-${nodeName}`, ...marks },
      spec: { ...spec, nodeName },
    });
    bare.push(await timeUntil(plain.metadata.name, () => admin.create(plain)));
    const ready = { status: { conditions: [{ type: "Ready", status: "True" }] } };
    handover.push(
      await timeUntil(`installer-1-${nodes[index + 1]}`, () =>
        admin.patch(refOf(mirror), ready, { subresource: "status" }),
      ),
    );
  }
  return { handover, bare };
}

export async function benchStaticPods(): Promise<Result[]> {
  const sandbox = await startSandbox();
  const { kubeconfig } = sandbox;
  const admin = await connect({ kubeconfig });
  const end = new AbortController();
  const limit = setTimeout(() => end.abort(new Error("the static pod benchmark did not end")), 120_000);
  try {
    await prepare(admin, end.signal);
    const operator = await startOperator(
      { name: "bench", namespace, version: "1.0.0", config, kubeconfig, healthAddress: "off", log },
      (given) => manageStaticPod(given, { name: "web", image: "localhost/operator", pod: () => ({ spec }) }),
    );
    const { handover, bare } = await measure(admin, end.signal).finally(() => operator.stop());
    return [
      { name: "Static pod Ready to next installer, median", value: median(handover), unit: "ms" },
      { name: "Static pod Ready to next installer, worst", value: Math.max(...handover), unit: "ms" },
      { name: "Bare pod create to watcher, median", value: median(bare), unit: "ms" },
      { name: "Next installer against a bare pod create", value: median(handover) / median(bare), unit: "x" },
    ];
  } finally {
    clearTimeout(limit);
    end.abort();
    admin.close();
    await sandbox.stop();
  }
}
