// A platform file's add-ons without their hooks, installed and then updated until ready: by Helm, and by Keelson.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { type ClusterVersion, parseClusterVersion } from "../src/api/cluster-version.ts";
import { clusterVersionRef } from "../src/api/kinds.ts";
import type { KubeObject } from "../src/api/object.ts";
import { defaultNamespace } from "../src/api/operator-refs.ts";
import { completeValues } from "../src/cli/rehearsal/values.ts";
import { type GivenValues, requestedValuesSecret } from "../src/desired/values/requested.ts";
import { sleep } from "../src/kube/backoff.ts";
import { ObjectCache } from "../src/kube/cache.ts";
import { createLogger } from "../src/kube/log.ts";
import { type Platform, readPlatform } from "../src/release/platform/file.ts";
import { isCompleted } from "../src/updates/history.ts";
import { splitDocuments } from "../src/yaml/split.ts";
import { checkArrived, type Cluster, cpuSecondsOfChild, inCluster } from "./addons-cluster.ts";
import type { Releases } from "./arena.ts";
import { helmScript } from "./helm.ts";
import { loadPayload, type Payload } from "./prepare.ts";
import { type ServedRelease, serveSigned } from "./registry.ts";
import type { Result } from "./result.ts";
import { cpuSecondsOfEnded, Subject } from "./subject.ts";

/** Each step returns once everything is ready. */
type Tool = { install(): Promise<void>; update(): Promise<void>; cpuSeconds(): number };

const servers = ["kube-apiserver", "etcd", "kube-controller-manager"];
/** Before each step, so that it does not pay for the work that the one before left to the servers. */
const settleMs = 3_000;
const patienceMs = 5 * 60_000;

function platformIn(file: string): Platform {
  const platform = readPlatform(file);
  if (!platform) throw new Error(`${file} is not a platform file`);
  return platform;
}

/** A build has no `--no-hooks`, so the hooks are taken out of its result. */
function buildWithoutHooks([node = "", ...keelson]: string[], file: string, version: string, dir: string) {
  const flags = [`--version=${version}`, `--output-dir=${dir}`, "--no-pin"];
  execFileSync(node, [...keelson, "release", "build", file, ...flags], { stdio: "pipe" });
  for (const name of readdirSync(join(dir, "release-manifests"))) {
    const path = join(dir, "release-manifests", name);
    const documents = Array.from(splitDocuments(readFileSync(path, "utf8")), ({ text }) => text);
    const kept = documents.filter((text) => !/^ {4}keelson\.dev\/hook:/m.test(text));
    if (kept.join("").trim() === "") rmSync(path);
    else if (kept.length < documents.length) writeFileSync(path, kept.join("---\n"));
  }
  return loadPayload(dir);
}

async function measure(cluster: Cluster, { from, to }: Releases, tool: Tool): Promise<Result[]> {
  const results: Result[] = [];
  const clocks: [string, () => number][] = [
    ["", () => performance.now() / 1000],
    [", own CPU", () => tool.cpuSeconds()],
    ...servers.map((name): [string, () => number] => [`, CPU of ${name}`, () => cpuSecondsOfChild(name)]),
  ];
  for (const step of ["install", "update"] as const) {
    await sleep(settleMs);
    const before = clocks.map(([, read]) => read());
    await tool[step]();
    for (const [index, [what, read]] of clocks.entries())
      results.push({ name: `add-ons ${step}${what}`, value: read() - (before[index] ?? 0), unit: "s" });
    await checkArrived(cluster, step === "install" ? from : to);
  }
  return results;
}

async function measureKeelson(
  cluster: Cluster,
  releases: Releases,
  keelson: string[],
  values: GivenValues,
  { image, keyFile }: ServedRelease,
): Promise<Result[]> {
  const { admin, sandbox, signal } = cluster;
  const logFile = join(dirname(sandbox.kubeconfig), "operator.log");
  const subject = new Subject(keelson, sandbox.kubeconfigFor("operator"), logFile);
  let status: ClusterVersion["status"] | undefined;
  const onChange = (live?: KubeObject): void => void (status = live && parseClusterVersion(live).status);
  await new ObjectCache(admin, clusterVersionRef, { log: createLogger("silent"), signal, onChange }).ready;
  const completed = async ({ version }: Payload): Promise<void> => {
    for (const deadline = Date.now() + patienceMs; ; await sleep(10)) {
      const head = status?.history?.[0];
      if (head?.version === version && isCompleted(head)) return;
      subject.assertRunning();
      if (Date.now() > deadline) throw new Error(`${version} does not complete: ${JSON.stringify(status?.conditions)}`);
    }
  };
  await admin.create(requestedValuesSecret(defaultNamespace, { values }));
  let started = false;
  try {
    const results = await measure(cluster, releases, {
      install() {
        subject.start(releases.from, `--trusted-key=${keyFile}`);
        started = true;
        return completed(releases.from);
      },
      async update() {
        await admin.patch(clusterVersionRef, { spec: { desiredUpdate: { image } } });
        await completed(releases.to);
      },
      cpuSeconds: () => (started ? subject.cpuSeconds : 0),
    });
    return [...results, { name: "add-ons, peak memory", value: subject.peakMiB, unit: "MiB" }];
  } finally {
    await subject.stop("SIGKILL");
  }
}

/** The targets are 0.6 of Helm's time for the install, and 0.4 for the update. */
export async function benchAddons(
  keelson: string[],
  firstFile: string,
  nextFile: string,
  parent: string,
  record: (column: string, results: Result[]) => void,
): Promise<void> {
  const scratch = mkdtempSync(join(parent, "addons-"));
  const [first, next] = [platformIn(firstFile), platformIn(nextFile)];
  const releases = {
    from: await buildWithoutHooks(keelson, firstFile, "1.0.0", join(scratch, "from")),
    to: await buildWithoutHooks(keelson, nextFile, "1.1.0", join(scratch, "to")),
  };
  const { values } = completeValues(first.spec.parameters ?? {}, {});
  const [install, update] = [helmScript(first, values, scratch), helmScript(next, values, scratch)];
  for (const sideBySide of [false, true]) {
    const measureHelm = (cluster: Cluster): Promise<Result[]> =>
      measure(cluster, releases, {
        install: () => install(cluster.sandbox.kubeconfig, sideBySide),
        update: () => update(cluster.sandbox.kubeconfig, sideBySide),
        cpuSeconds: cpuSecondsOfEnded,
      });
    record(sideBySide ? "helm, side by side" : "helm", await inCluster(releases, measureHelm));
  }
  const served = await serveSigned(releases.to.dir, scratch);
  const measuring = inCluster(releases, (cluster) => measureKeelson(cluster, releases, keelson, values, served));
  record("keelson", await measuring.finally(served.close));
}
