import { type ChildProcess, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { isDeepStrictEqual } from "node:util";
import { afterEach, expect, onTestFinished } from "vitest";
import { clusterOperatorCrd, clusterVersionCrd } from "../../src/api/crds.ts";
import { clusterVersionRef, kinds, releaseStateRef } from "../../src/api/kinds.ts";
import { refOf } from "../../src/api/object.ts";
import { ObjectCache } from "../../src/kube/cache.ts";
import { keelson as command, keelsonPath } from "./cli.ts";
import { useCluster } from "./cluster.ts";
import { startFaultProxy } from "./fault-proxy.ts";
import { fieldOf } from "./fields.ts";
import { fakeRollouts } from "./rollouts.ts";

export type StartOptions = {
  image?: string;
  kubeconfig?: string;
  args?: string[];
  env?: NodeJS.ProcessEnv;
  /** Another build of the command. */
  program?: string;
};
export type KeelsonProcess = ReturnType<typeof spawnKeelson>;

export function versionOf(releaseDir: string): string {
  return JSON.parse(readFileSync(join(releaseDir, "release-manifests/release-metadata"), "utf8")).version;
}

/** Port 1 of loopback refuses at once, should the operator ever try to pull this. */
export const imageOf = (version: string) => `127.0.0.1:1/release:${version}`;

/** The built `keelson start`, as its pod would run it. With no folder it pulls `image`. */
export function spawnKeelson(
  releaseDir: string | undefined,
  { image, kubeconfig, args = [], env, program = keelsonPath }: StartOptions,
) {
  const releaseImage = image ?? imageOf(versionOf(releaseDir!));
  const flags = [
    ...(releaseImage ? [`--release-image=${releaseImage}`] : []),
    "--listen=",
    `--kubeconfig=${kubeconfig}`,
    ...args,
  ];
  const child: ChildProcess = spawn(process.execPath, [program, "start", ...flags], {
    env: { ...process.env, PAYLOAD_OVERRIDE: releaseDir ?? "", ...env },
    stdio: ["ignore", "ignore", "pipe"],
  });
  const lines: string[] = [];
  createInterface({ input: child.stderr! }).on("line", (line) => {
    lines.push(line);
    if (process.env["KEELSON_TEST_LOG"]) console.error(line);
  });
  const exited = once(child, "close").then(([code]) => code as number | null);
  return {
    child,
    lines,
    exited,
    /** The log lines with this message. */
    logged: (message: string): any[] =>
      lines
        .filter((line) => line.startsWith("{"))
        .map((line) => JSON.parse(line))
        .filter(({ msg }) => msg === message),
    stop(signal: NodeJS.Signals = "SIGTERM") {
      child.kill(signal);
      return exited;
    },
  };
}

/**
 * A plain cluster for the operator, with its two CRDs. After each test the operators are killed and their state is
 * removed, so the next test installs afresh. Other objects than ClusterOperators stay: give each test names of its own.
 */
export function usePlatform(options: Parameters<typeof useCluster>[0] = {}) {
  const cluster = useCluster(options);
  const running: KeelsonProcess[] = [];
  const lease = { ...kinds.lease, namespace: "openshift-cluster-version", name: "version" };
  afterEach(async () => {
    await Promise.all(running.splice(0).map((keelson) => keelson.stop("SIGKILL")));
    const { items: operators } = await cluster.admin.list(kinds.clusterOperator).catch(() => ({ items: [] }));
    await Promise.all(
      [clusterVersionRef, releaseStateRef, lease, ...operators.map(refOf)].map((ref) => cluster.admin.delete(ref)),
    );
  });

  const get = (object: any): Promise<any> => cluster.admin.get(object.metadata ? refOf(object) : object);
  const clusterVersion = () => get(clusterVersionRef);
  const state = async () => (await get(releaseStateRef))?.status;

  async function createClusterVersion(spec: object = {}): Promise<void> {
    const { admin } = cluster;
    for (const crd of [clusterVersionCrd(), clusterOperatorCrd()]) if (!(await get(crd))) await admin.create(crd);
    const object = {
      ...kinds.clusterVersion,
      metadata: { name: "version" },
      spec: { clusterID: randomUUID(), ...spec },
    };
    await expect.poll(() => admin.apply(object)).toBeDefined();
  }

  function start(releaseDir: string | undefined, options: StartOptions = {}): KeelsonProcess {
    running.push(spawnKeelson(releaseDir, { kubeconfig: cluster.sandbox.kubeconfigFor("operator"), ...options }));
    return running.at(-1)!;
  }

  async function expectCompleted(version: string): Promise<void> {
    // The state is part of the value so that a failure shows what was being waited for.
    const newest = async () => ({
      ...(await clusterVersion())?.status?.history?.[0],
      verdicts: (await state())?.rollout?.verdicts,
    });
    await expect.poll(newest).toMatchObject({ version, state: "Completed", verdicts: expect.anything() });
  }

  const run = (...args: string[]) => command(args, { env: { KUBECONFIG: cluster.sandbox.kubeconfig } });

  return {
    cluster,
    get,
    /** Runs a command as the cluster's administrator. */
    run,
    /** Runs a command that must succeed with no warning, and returns its output. */
    succeed: async (...args: string[]): Promise<string> => {
      const { code, stdout, stderr } = await run(...args);
      expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
      return stdout;
    },
    /** A field of the live object. A path that its schema lacks is an error. */
    field: async (object: any, path: string) => fieldOf(cluster.admin, await get(object), path),
    /** A fault proxy for the operator, until the test ends. */
    async startProxy() {
      const proxy = await startFaultProxy(cluster.sandbox);
      onTestFinished(() => proxy.close());
      return proxy;
    },
    /** Frees the lease of a killed operator, which would otherwise take minutes to expire. */
    deleteLease: () => cluster.admin.delete(lease),
    clusterVersion,
    /** The status of ReleaseState. */
    state,
    createClusterVersion,
    start,
    expectCompleted,
    condition: async (type: string) =>
      (await clusterVersion())?.status?.conditions?.find((one: any) => one.type === type),
    setSpec: (spec: object) => cluster.admin.patch(clusterVersionRef, { spec } as any),
    /** Creates ClusterVersion, starts the operator, and simulates the workloads until the release is installed. */
    async install(releaseDir: string, options: StartOptions & { spec?: object } = {}) {
      await createClusterVersion(options.spec);
      const keelson = start(releaseDir, options);
      const stopRollouts = fakeRollouts(cluster.admin);
      await expectCompleted(versionOf(releaseDir)).finally(stopRollouts);
      return keelson;
    },
    /** Stops the operator and starts it from another release, as a self-update does. It does not wait. */
    async restartFrom(releaseDir: string | undefined, options: StartOptions = {}) {
      await Promise.all(running.splice(0).map((keelson) => keelson.stop()));
      return start(releaseDir, options);
    },
    /** Simulates an operator, once its ClusterOperator exists. */
    async report(name: string, version: string, conditions: Record<string, string | undefined> = {}) {
      const all = Object.entries({ Available: "True", Progressing: "False", Degraded: "False", ...conditions });
      const status = {
        versions: [{ name: "operator", version }],
        conditions: all.flatMap(([type, status]) =>
          status ? [{ type, status, lastTransitionTime: "2026-01-01T00:00:00Z" }] : [],
        ),
      };
      await expect
        .poll(() => cluster.admin.patch({ ...kinds.clusterOperator, name }, { status }, { subresource: "status" }))
        .toBeDefined();
    },
    /** Simulates the controller of a Deployment: every pod is new and available, until its spec changes. */
    async rollOut(deployment: any) {
      const ref = refOf(deployment);
      const { metadata, spec } = await get(deployment);
      const setStatus = (status) => cluster.admin.patch(ref, { status }, { subresource: "status" });
      const counts = ["replicas", "updatedReplicas", "readyReplicas", "availableReplicas"].map((key) => [
        key,
        spec.replicas,
      ]);
      await setStatus({ observedGeneration: metadata.generation, ...Object.fromEntries(counts) });

      // A new annotation also raises the generation, and the operator may write one just after the spec.
      const following = new AbortController();
      onTestFinished(() => following.abort());
      const onChange = (live) => {
        if (!isDeepStrictEqual(live?.spec, spec)) following.abort();
        else if (!following.signal.aborted && live.status.observedGeneration < live.metadata.generation)
          setStatus({ observedGeneration: live.metadata.generation }).catch(() => {});
      };
      await new ObjectCache(cluster.admin, ref, { log: cluster.log, signal: following.signal, onChange }).ready;
    },
  };
}
