import { randomUUID } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, vi } from "vitest";
import { clusterOperatorCrd, clusterVersionCrd } from "../../src/api/crds.ts";
import { clusterVersionRef, kinds } from "../../src/api/kinds.ts";
import { connect } from "../../src/kube/client.ts";
import { startSandbox } from "../../src/sandbox/index.ts";
import { keelson } from "./cli.ts";
import { startFaultProxy } from "./fault-proxy.ts";
import { type KeelsonProcess, spawnKeelson, type StartOptions, versionOf } from "./operator.ts";
import { configMap, scratchFolder, writeRelease } from "./releases.ts";

type FleetOptions = StartOptions & {
  /** The contexts. */
  names?: string[];
  /** Gives the folder of the release that each cluster installs. By default it is 1.0.0, with one ConfigMap. */
  release?: () => string;
  /** More of each ClusterVersion's spec. */
  spec?: object;
};
export type FleetMember = Awaited<ReturnType<typeof startMember>>;

/** The context `name`, with its own cluster and user, which are copied from the first of the kubeconfig at `path`. */
export function contextEntries(name: string, path: string, labels?: object) {
  const { clusters, users } = JSON.parse(readFileSync(path, "utf8"));
  const extensions = labels && [{ name: "keelson.dev/v1", extension: { labels } }];
  return {
    cluster: { name, cluster: clusters[0].cluster },
    user: { name, user: users[0].user },
    context: { name, context: { cluster: name, user: name, extensions } },
  };
}

export function writeKubeconfig(entries: { cluster?: object; user?: object; context: object }[]): string {
  const all = (key: "cluster" | "user" | "context") => entries.flatMap((entry) => entry[key] ?? []);
  const config = {
    apiVersion: "v1",
    kind: "Config",
    clusters: all("cluster"),
    users: all("user"),
    contexts: all("context"),
  };
  const path = join(scratchFolder(), "kubeconfig");
  writeFileSync(path, JSON.stringify(config));
  return path;
}

async function startMember(
  name: string,
  release: string,
  { spec, ...options }: FleetOptions,
  cleanups: (() => unknown)[],
) {
  const sandbox = await startSandbox();
  const running: KeelsonProcess[] = [];
  cleanups.push(() => Promise.all(running.map((one) => one.stop("SIGKILL"))).then(() => sandbox.stop()));
  const admin = await connect({ kubeconfig: sandbox.kubeconfig }, "someone-else");
  const proxy = await startFaultProxy(sandbox, "admin");
  cleanups.push(() => (admin.close(), proxy.close()));
  const clusterVersion = (): Promise<any> => admin.get(clusterVersionRef);
  /** Stops the operator, if one runs, and starts one from the folder. With none, it pulls `image`. */
  async function restartFrom(folder: string | undefined, more: StartOptions = {}) {
    await Promise.all(running.splice(0).map((one) => one.stop()));
    running.push(spawnKeelson(folder, { kubeconfig: sandbox.kubeconfigFor("operator"), ...options, ...more }));
    return running[0]!;
  }
  const completed = (version: string) =>
    vi.waitUntil(async () => {
      const newest = (await clusterVersion())?.status?.history?.[0];
      return newest?.version === version && newest.state === "Completed";
    }, 120_000);

  for (const crd of [clusterVersionCrd(), clusterOperatorCrd()]) await admin.create(crd);
  const object = { ...kinds.clusterVersion, metadata: { name: "version" }, spec: { clusterID: randomUUID(), ...spec } };
  await vi.waitFor(() => admin.apply(object), 60_000);
  await restartFrom(release);
  await completed(versionOf(release));
  return { name, sandbox, admin, proxy, clusterVersion, restartFrom, completed, operator: () => running[0]! };
}

/**
 * Real clusters for a test file, each with an operator that has installed a release. `kubeconfig` has a context for
 * each, which goes through its fault proxy. The operators and `admin` connect directly. Read the fields inside tests.
 */
export function useFleet({ names = ["canary", "prod-eu", "prod-us"], release, ...options }: FleetOptions = {}) {
  const cleanups: (() => unknown)[] = [];
  const fleet = {
    members: [] as FleetMember[],
    kubeconfig: "",
    member: (name: string) => fleet.members.find((member) => member.name === name)!,
    /** Runs the built command with the fleet's kubeconfig. */
    run: (...args: string[]) => keelson(args, { env: { KUBECONFIG: fleet.kubeconfig } }),
  };
  beforeAll(async () => {
    const files = { "0000_10_settings.yaml": [configMap("default", "settings")] };
    const folder = release?.() ?? writeRelease({ version: "1.0.0", files });
    fleet.members = await Promise.all(names.map((name) => startMember(name, folder, options, cleanups)));
    fleet.kubeconfig = writeKubeconfig(fleet.members.map(({ name, proxy }) => contextEntries(name, proxy.kubeconfig)));
  }, 300_000);
  afterAll(() => Promise.all(cleanups.map((cleanup) => cleanup())));
  return fleet;
}
