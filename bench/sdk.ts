import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { operatorStatusOf, operatorVersion } from "../src/api/cluster-operator.ts";
import { findCondition } from "../src/api/conditions.ts";
import { clusterOperatorCrd } from "../src/api/crds.ts";
import { kinds } from "../src/api/kinds.ts";
import type { KubeObject } from "../src/api/object.ts";
import { retry, sleep } from "../src/kube/backoff.ts";
import { ObjectCache } from "../src/kube/cache.ts";
import { connect, type KubeClient } from "../src/kube/client.ts";
import { createLogger } from "../src/kube/log.ts";
import { fileParser, readObjects } from "../src/release/format/documents.ts";
import { startSandbox } from "../src/sandbox/index.ts";
import { startOperator, type Status } from "../src/sdk/index.ts";
import { percentile, type Result } from "./result.ts";

type Bench = { admin: KubeClient; kubeconfig: string; signal: AbortSignal };

const rounds = 100;
const idleMs = 5_000;
const log = createLogger("silent");
const fromRoot = (path: string): string => fileURLToPath(new URL(`../${path}`, import.meta.url));

/** Gives a function that waits until a watch shows the ClusterOperator as wanted. */
function watcher(
  { admin, signal }: Bench,
  name: string,
): (wanted: (object: KubeObject | undefined) => boolean) => Promise<void> {
  const changes = new EventTarget();
  const onChange = (): void => void changes.dispatchEvent(new Event("change"));
  const cache = new ObjectCache(admin, { ...kinds.clusterOperator, name }, { log, signal, onChange });
  return async (wanted) => {
    while (!wanted(cache.get({ name }))) await once(changes, "change", { signal });
  };
}

async function conditionLatency(bench: Bench): Promise<Result[]> {
  const { admin, kubeconfig } = bench;
  const declared: Status[] = [];
  const options = { name: "bench", namespace: "default", version: "1.0.0", healthAddress: "off", kubeconfig, log };
  const operator = await startOperator(options, ({ status }) => void declared.push(status));
  const [untilSdk, untilBare] = [watcher(bench, "bench"), watcher(bench, "bare")];
  let bare = await admin.apply({ ...kinds.clusterOperator, metadata: { name: "bare" }, spec: {} });
  const [sdkTimes, bareTimes, restoreTimes]: [number[], number[], number[]] = [[], [], []];
  try {
    await untilSdk((object) => operatorVersion(operatorStatusOf(object)) === "1.0.0");
    for (let round = 0; round < rounds; round++) {
      const message = `BenchAvailable: round ${round}`;
      const shown = (object: KubeObject | undefined): boolean =>
        findCondition(operatorStatusOf(object).conditions, "Available")?.message === message;
      let began = performance.now();
      for (const status of declared) status.set("BenchAvailable", true, { message: `round ${round}` });
      await untilSdk(shown);
      sdkTimes.push(performance.now() - began);

      const status = (await admin.get({ ...kinds.clusterOperator, name: "bench" }))?.["status"];
      began = performance.now();
      const written = admin.replace({ ...bare, status }, { subresource: "status" });
      await Promise.race([untilBare(shown), written]).then(() => untilBare(shown));
      bareTimes.push(performance.now() - began);
      bare = await written;
    }
    for (let round = 0; round < rounds / 10; round++) {
      const ref = { ...kinds.clusterOperator, name: "bench" };
      const old = await admin.get(ref);
      const began = performance.now();
      await admin.delete(ref);
      await untilSdk((object) => object?.metadata.uid !== old?.metadata.uid && object?.["status"] !== undefined);
      restoreTimes.push(performance.now() - began);
    }
  } finally {
    await operator.stop();
  }
  return [
    { name: "SDK condition to watcher, median", value: percentile(sdkTimes, 0.5), unit: "ms" },
    { name: "SDK condition to watcher, 99th percentile", value: percentile(sdkTimes, 0.99), unit: "ms" },
    { name: "SDK restores a deleted ClusterOperator, worst", value: percentile(restoreTimes, 1), unit: "ms" },
    { name: "Bare status write to watcher, median", value: percentile(bareTimes, 0.5), unit: "ms" },
    {
      name: "SDK condition against a bare write",
      value: percentile(sdkTimes, 0.5) / percentile(bareTimes, 0.5),
      unit: "x",
    },
  ];
}

function residentMiB({ pid }: ChildProcess): number {
  return Number(execFileSync("ps", ["-o", "rss=", "-p", String(pid)], { encoding: "utf8" })) / 1024;
}

/** The URL in the operator's first log line. */
async function healthUrl(child: ChildProcess, signal: AbortSignal): Promise<string> {
  const chunks: unknown[] = await once(child.stderr ?? child, "data", { signal });
  const url = /"health":"([^"]+)"/.exec(String(chunks))?.[1];
  if (!url) throw new Error(`the example did not start: ${String(chunks)}`);
  return url;
}

/** An operator that has done its work, and has been probed and scraped as it would be in a cluster. */
async function idleMemory(bench: Bench): Promise<Result[]> {
  const { admin, kubeconfig, signal } = bench;
  for (const file of ["database/manifests/00-namespace.yaml", "database/manifests/10-crd.yaml", "site/database.yaml"])
    for (const { body } of readObjects(fileParser()(file, readFileSync(fromRoot(`examples/${file}`))), []))
      await retry(
        () => admin.apply(body),
        signal,
        () => {},
      );
  const env = {
    KUBECONFIG: kubeconfig,
    RELEASE_VERSION: "1.0.0",
    RELATED_IMAGE_VALKEY: "localhost/valkey:1",
    HEALTH_ADDRESS: "127.0.0.1:0",
  };
  const operator = spawn(process.execPath, [fromRoot("dist/examples/database.js")], { env });
  const empty = spawn(process.execPath, ["-e", "setInterval(() => {}, 1000)"], { env: {} });
  try {
    const url = await healthUrl(operator, signal);
    await watcher(bench, "database")((object) => operatorVersion(operatorStatusOf(object)) === "1.0.0");
    for (const path of ["/healthz", "/readyz", "/metrics"]) await (await fetch(url + path)).text();
    await sleep(idleMs);
    return [
      { name: "Idle SDK operator, resident memory", value: residentMiB(operator), unit: "MiB" },
      { name: "Empty Node.js process, resident memory", value: residentMiB(empty), unit: "MiB" },
    ];
  } finally {
    for (const child of [operator, empty]) child.kill("SIGKILL");
  }
}

export async function benchSdk(): Promise<Result[]> {
  const sandbox = await startSandbox();
  const admin = await connect({ kubeconfig: sandbox.kubeconfig });
  const end = new AbortController();
  const limit = setTimeout(() => end.abort(new Error("the SDK's benchmark did not end")), 120_000);
  const bench = { admin, kubeconfig: sandbox.kubeconfig, signal: end.signal };
  try {
    await admin.apply(clusterOperatorCrd());
    await retry(
      () => admin.list(kinds.clusterOperator),
      end.signal,
      () => {},
    );
    return [...(await idleMemory(bench)), ...(await conditionLatency(bench))];
  } finally {
    clearTimeout(limit);
    end.abort();
    admin.close();
    await sandbox.stop();
  }
}
