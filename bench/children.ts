// Many custom objects with two children each: an operator against bare applies of the same children.
import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import { get } from "node:https";
import { dirname, join } from "node:path";
import { text as readText } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { operatorStatusOf, operatorVersion } from "../src/api/cluster-operator.ts";
import { kinds } from "../src/api/kinds.ts";
import { sleep } from "../src/kube/backoff.ts";
import { connect as connectKube, type KubeClient } from "../src/kube/client.ts";
import { type Sandbox, startSandbox } from "../src/sandbox/index.ts";
import { type Client, connect, type ObjectOf } from "../src/sdk/index.ts";
import { childLabel, childManifest } from "../src/sdk/reconciler/children-manifest.ts";
import { defaultConcurrency } from "../src/sdk/reconciler/reconciler.ts";
import { inParallel } from "./baselines.ts";
import type { Result } from "./result.ts";
import { cpuSecondsOf, mebibytesOf } from "./subject.ts";
import { credentialsOf, settingsOf, Tenant } from "./tenant.ts";

type TenantObject = ObjectOf<typeof Tenant>;
type Site = { client: Client; kube: KubeClient; sandbox: Sandbox; tenants: TenantObject[] };
type Counts = Map<string, number>;

const namespace = "default";
/** That of the floor in the other benchmarks. */
const floorConcurrency = 16;
const pollMs = 100;
const patienceMs = 5 * 60_000;

/** A fresh API server that holds the tenants, and no children. */
async function onFreshServer<T>(count: number, play: (site: Site) => Promise<T>): Promise<T> {
  const sandbox = await startSandbox({ crds: [Tenant] });
  const { kubeconfig } = sandbox;
  const [client, kube] = [await connect({ kubeconfig }), await connectKube({ kubeconfig }, "tenants")];
  try {
    const names = Array.from({ length: count }, (_, index) => `tenant-${String(index).padStart(6, "0")}`);
    await inParallel(names, (name) =>
      client.apply({ ...Tenant, metadata: { namespace, name }, spec: { plan: "paid", seats: 10 } }),
    );
    return await play({ client, kube, sandbox, tenants: (await client.list(Tenant)).items });
  } finally {
    client.close();
    kube.close();
    await sandbox.stop();
  }
}

/** The time that `work` takes, and the CPU time of the servers meanwhile. */
async function timed({ sandbox: { kubeconfig } }: Site, work: () => Promise<void>) {
  const processes = execFileSync("ps", ["-ww", "-eo", "pid=,comm=,args="], { encoding: "utf8" })
    .split("\n")
    .filter((line) => line.includes(dirname(kubeconfig)))
    .map((line) => line.trim().split(/\s+/));
  const cpu = (program: string): number => cpuSecondsOf(Number(processes.find(([, name]) => name === program)?.[0]));
  const [apiServer, etcd, began] = [cpu("kube-apiserver"), cpu("etcd"), performance.now()];
  await work();
  const seconds = (performance.now() - began) / 1000;
  return { seconds, apiServer: cpu("kube-apiserver") - apiServer, etcd: cpu("etcd") - etcd };
}

type Timing = Awaited<ReturnType<typeof timed>> & { client: number };

/** The bodies are made beforehand, and nothing is watched. */
async function bareApplies(site: Site, concurrency: number): Promise<Timing> {
  const bodies = site.tenants.flatMap((tenant) =>
    [credentialsOf(tenant), settingsOf(tenant)].map((child) => {
      const ref = { apiVersion: child.apiVersion, kind: child.kind, namespace, name: tenant.metadata.name };
      return childManifest(child, ref, tenant, "tenants");
    }),
  );
  await site.kube.discovery.resolve(kinds.secret);
  const before = cpuSecondsOf(process.pid);
  const timing = await timed(site, () => inParallel(bodies, (body) => site.kube.apply(body), concurrency));
  return { ...timing, client: cpuSecondsOf(process.pid) - before };
}

/** The server's own counts, by verb and resource. Unlike an audit log, they cost it nothing. */
async function requestCounts({ sandbox: { server, ca, token } }: Site): Promise<Counts> {
  const options = { ca, headers: { authorization: `Bearer ${token}` } };
  const text = await readText(
    await new Promise<IncomingMessage>((resolve, reject) =>
      get(`${server}/metrics`, options, resolve).on("error", reject),
    ),
  );
  const counts: Counts = new Map();
  const series = /^apiserver_request_total\{.*,resource="(\w+)".*subresource="(\w*)",verb="(\w+)".*\} (\S+)$/gm;
  for (const [, resource = "", subresource, verb, value] of text.matchAll(series)) {
    // The server writes these itself, as the operator does its lease.
    if (["leases", "endpoints", "endpointslices"].includes(resource)) continue;
    const key = `${verb} ${resource}${subresource && `/${subresource}`}`;
    counts.set(key, (counts.get(key) ?? 0) + Number(value));
  }
  if (counts.size === 0) throw new Error("the API server's metrics have no apiserver_request_total");
  return counts;
}

async function writesSince(site: Site, before: Counts): Promise<[string, number][]> {
  return [...(await requestCounts(site))]
    .map(([key, value]): [string, number] => [key, value - (before.get(key) ?? 0)])
    .filter(([key, value]) => value > 0 && !/^(?:GET|LIST|WATCH) /.test(key));
}

const total = (writes: [string, number][]): number => writes.reduce((sum, [, value]) => sum + value, 0);

const isReady = (tenant: TenantObject | undefined): boolean =>
  tenant?.status?.conditions?.some(({ type, status }) => type === "Ready" && status === "True") === true;

/** As the manual advises. */
async function bundle({ sandbox: { kubeconfig } }: Site): Promise<string> {
  const outfile = join(dirname(kubeconfig), "operator.mjs");
  const entryPoints = [fileURLToPath(new URL("tenant-operator.ts", import.meta.url))];
  const js = 'import { createRequire as bundled } from "node:module"; const require = bundled(import.meta.url);';
  await build({
    entryPoints,
    outfile,
    bundle: true,
    format: "esm",
    platform: "node",
    minifyWhitespace: true,
    banner: { js },
  });
  return outfile;
}

/** The operator of tenant-operator.ts, in a process of its own. */
class TenantOperator {
  #process: ChildProcess | undefined;
  #log = "";
  readonly #program: string;
  readonly #env: Record<string, string>;

  constructor(program: string, { sandbox: { kubeconfig } }: Site, ownsStatus: boolean) {
    this.#program = program;
    this.#env = { KUBECONFIG: kubeconfig, RELEASE_VERSION: "1.0.0", OWNS_STATUS: String(ownsStatus) };
  }

  get pid(): number | undefined {
    return this.#process?.pid;
  }

  start(): void {
    this.#log = "";
    this.#process = spawn(process.execPath, [this.#program], { env: this.#env, stdio: ["ignore", "inherit", "pipe"] });
    this.#process.stderr?.on("data", (chunk) => (this.#log += String(chunk)));
  }

  async until(check: () => Promise<boolean>): Promise<void> {
    const began = performance.now();
    while (!(await check())) {
      if (this.#process?.exitCode !== null || performance.now() - began > patienceMs)
        throw new Error(`the operator did not converge:\n${this.#log.slice(-2000)}`);
      await sleep(pollMs);
    }
  }

  /** How many runs have succeeded, from its metrics. */
  async syncs(): Promise<number> {
    const url = /"health":"([^"]+)"/.exec(this.#log)?.[1];
    const metrics = url ? await (await fetch(`${url}/metrics`)).text() : "";
    return Number(/syncs_total\{controller="Tenant",result="success"\} (\d+)/.exec(metrics)?.[1] ?? 0);
  }

  async stop(): Promise<void> {
    if (this.#process?.kill("SIGTERM")) await once(this.#process, "exit");
  }
}

/** From the start of the process until it reports its version, which it does once every object has had its run. */
async function converge(site: Site, operator: TenantOperator): Promise<Timing> {
  const read = () => site.client.get({ ...kinds.clusterOperator, name: "tenants" });
  const timing = await timed(site, () => {
    operator.start();
    return operator.until(async () => operatorVersion(operatorStatusOf(await read())) === "1.0.0");
  });
  for (const kind of [kinds.secret, kinds.configMap]) {
    const { items } = await site.client.list({ ...kind, labelSelector: childLabel }, { metadataOnly: true });
    if (items.length !== site.tenants.length) throw new Error(`the operator made ${items.length} of ${kind.kind}`);
  }
  return { ...timing, client: cpuSecondsOf(operator.pid) };
}

async function operate(site: Site, idleSeconds: number): Promise<{ timing: Timing; results: Result[] }> {
  const { client, tenants } = site;
  const operator = new TenantOperator(await bundle(site), site, true);
  try {
    const before = await requestCounts(site);
    const timing = await converge(site, operator);
    const writes = await writesSince(site, before);
    const unready = (await client.list(Tenant)).items.filter((tenant) => !isReady(tenant)).length;
    if (unready > 0) throw new Error(`${unready} tenants were not Ready when the operator reported its version`);
    // The events that announce the new status follow it.
    await sleep(1_000);
    const converged = await requestCounts(site);
    await sleep(idleSeconds * 1000);
    const idleWrites = total(await writesSince(site, converged));
    const [peak, runs] = [mebibytesOf(operator.pid, "VmHWM"), await operator.syncs()];
    await operator.stop();
    const stopped = await requestCounts(site);
    const restart = await timed(site, async () => {
      operator.start();
      await operator.until(async () => (await operator.syncs()) >= tenants.length);
    });
    await sleep(Math.min(idleSeconds, 5) * 1000);
    const results = [
      { name: "operator, peak memory", value: peak, unit: "MiB" },
      { name: "operator, runs", value: runs, unit: "" },
      ...writes.map(([key, value]) => ({ name: `writes, ${key}`, value, unit: "" })),
      { name: `writes in ${idleSeconds} s idle`, value: idleWrites, unit: "" },
      { name: "restart, until every object has run", value: restart.seconds, unit: "s" },
      { name: "restart, writes", value: total(await writesSince(site, stopped)), unit: "" },
    ];
    return { timing, results };
  } finally {
    await operator.stop();
  }
}

function resultsOf(name: string, { seconds, client, apiServer, etcd }: Timing): Result[] {
  const times = { "": seconds, ", own CPU": client, ", kube-apiserver CPU": apiServer, ", etcd CPU": etcd };
  return Object.entries(times).map(([part, value]) => ({ name: name + part, value, unit: "s" }));
}

async function operateWithoutStatus(site: Site): Promise<Timing> {
  const operator = new TenantOperator(await bundle(site), site, false);
  return converge(site, operator).finally(() => operator.stop());
}

export async function benchChildren(count: number, idleSeconds: number): Promise<Result[]> {
  const floor = await onFreshServer(count, (site) => bareApplies(site, floorConcurrency));
  const { timing, results } = await onFreshServer(count, (site) => operate(site, idleSeconds));
  const same = await onFreshServer(count, (site) => bareApplies(site, defaultConcurrency));
  const withoutStatus = await onFreshServer(count, operateWithoutStatus);
  const resultsWithRatios = (name: string, measured: Timing): Result[] => [
    ...resultsOf(name, measured),
    { name: `${name}, against ${floorConcurrency} at once`, value: measured.seconds / floor.seconds, unit: "x" },
    { name: `${name}, against ${defaultConcurrency} at once`, value: measured.seconds / same.seconds, unit: "x" },
  ];
  return [
    ...resultsOf(`bare applies, ${floorConcurrency} at once`, floor),
    ...resultsOf(`bare applies, ${defaultConcurrency} at once`, same),
    ...resultsWithRatios("operator without status", withoutStatus),
    ...resultsWithRatios("operator", timing),
    ...results,
  ].map((result) => ({ ...result, name: `${count} owners: ${result.name}` }));
}
