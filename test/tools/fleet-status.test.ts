import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { expect, onTestFinished, test } from "vitest";
import { clusterVersionRef, kinds } from "../../src/api/kinds.ts";
import { keelson, keelsonPath } from "../support/cli.ts";
import { contextEntries, useFleet, writeKubeconfig } from "../support/fleet.ts";
import { crd, deployment, namespace, scratchFolder } from "../support/releases.ts";

const fleet = useFleet();
const endFaults = () => fleet.members.forEach(({ proxy }) => (proxy.setRule(), proxy.resume()));

async function status(...args: string[]) {
  const { code, stdout, stderr } = await fleet.run("fleet", "status", "-o", "json", "--timeout=1m", ...args);
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  return JSON.parse(stdout);
}
const lines = ({ clusters }) => clusters.map(({ name, state, summary }) => `${name} ${state} ${summary}`);
const firstLineOfExplain = async (name: string) =>
  (await fleet.run("explain", "--context", name)).stdout.split("\n")[0];
const via = (name: string, member = "canary", labels?: object) =>
  contextEntries(name, fleet.member(member).proxy.kubeconfig, labels);
const well = "Healthy At 1.0.0, 1 of 1 object as released: all is well";

function watch(onFinished, ...args: string[]) {
  const child = spawn(process.execPath, [
    keelsonPath,
    "fleet",
    "status",
    "-w",
    "--kubeconfig",
    fleet.kubeconfig,
    ...args,
  ]);
  onFinished(() => void child.kill("SIGKILL"));
  const output: string[] = [];
  createInterface({ input: child.stdout }).on("line", (line) => output.push(line));
  return { output, stop: () => (child.kill("SIGINT"), once(child, "close")) };
}

test("a healthy cluster takes four requests, and two contexts of it are recognised", async () => {
  const paths: string[] = [];
  onTestFinished(endFaults);
  fleet.member("canary").proxy.setRule(({ path }) => void paths.push(path));
  const kubeconfig = writeKubeconfig([via("a"), via("b"), via("c", "prod-eu")]);
  const { clusterID } = (await fleet.member("canary").clusterVersion()).spec;
  const row = { version: "1.0.0", state: "Healthy", summary: well.replace("Healthy ", "") };
  expect(await status("--kubeconfig", kubeconfig)).toEqual({
    format: 1,
    clusters: [
      { ...row, name: "a", clusterID },
      { ...row, name: "b", clusterID, sameAs: "a" },
      { ...row, name: "c", clusterID: expect.any(String) },
    ],
    causes: [],
  });
  expect(paths).toHaveLength(8);
});

test("each cluster that cannot be read is a row, and equal causes are grouped", async () => {
  const broken = (name: string, edit: (entries: any) => unknown) => {
    const entries = via(name);
    edit(entries);
    return entries;
  };
  const kubeconfig = writeKubeconfig([
    broken("closed-1", ({ cluster }) => (cluster.cluster.server = "https://127.0.0.1:1")),
    broken("closed-2", ({ cluster }) => (cluster.cluster.server = "https://127.0.0.2:1")),
    broken("dangling", ({ context }) => (context.context.user = "nobody")),
    via("empty", "prod-eu"),
    via("fine"),
    broken("forbidden", ({ user }) => (user.user.as = "stranger")),
    broken("plugin", ({ user }) => (user.user = { exec: { apiVersion: "v1", command: "false" } })),
    broken("refused", ({ user }) => (user.user.token = "hunter2")),
  ]);
  onTestFinished(endFaults);
  fleet.member("prod-eu").proxy.setRule(() => ({ status: 404 }));
  const result = await status("--kubeconfig", kubeconfig);
  expect(lines(result)).toEqual([
    expect.stringMatching(/^closed-1 Unreachable .*ECONNREFUSED/),
    expect.stringMatching(/^closed-2 Unreachable .*ECONNREFUSED/),
    expect.stringMatching(/^dangling Unreachable .* has no user "nobody"/),
    expect.stringMatching(/^empty NotInstalled .* has no ClusterVersion/),
    `fine ${well}`,
    expect.stringMatching(/^forbidden Unreachable .*"stranger" cannot get/),
    "plugin Unreachable cannot get credentials: false failed (1)",
    expect.stringMatching(/^refused Unreachable .* does not accept these credentials$/),
  ]);
  const closed = {
    state: "Unreachable",
    summary: "the API server refuses connections",
    clusters: ["closed-1", "closed-2"],
  };
  expect(result.causes[0]).toEqual(closed);
});

test("clusters that hang, before or after the handshake, time out", async () => {
  onTestFinished(endFaults);
  fleet.member("prod-eu").proxy.stall();
  fleet.member("prod-us").proxy.setRule(() => ({ hang: true }));
  expect((await status("--cluster=prod-*", "--timeout=1s")).causes).toEqual([
    { state: "Unreachable", summary: "the API server does not answer", clusters: ["prod-eu", "prod-us"] },
  ]);
});

test("labels outlast kubectl's edit of the kubeconfig", async () => {
  const kubeconfig = writeKubeconfig([via("a", "canary", { env: "prod", wave: "1" }), via("b")]);
  execFileSync("kubectl", ["--kubeconfig", kubeconfig, "config", "rename-context", "a", "c"]);
  expect(lines(await status("--kubeconfig", kubeconfig, "-l", "env=prod,wave=1"))).toEqual([`c ${well}`]);
});

test("the shell is offered the contexts", async () => {
  const words = ["fleet", "status", "--kubeconfig", fleet.kubeconfig, "--cluster", "p"];
  expect((await keelson(["__complete", "--", ...words])).stdout).toBe("prod-eu\nprod-us\n");
});

test("Cluster API's Clusters are reached through their Secrets, which may run nothing", async () => {
  const { admin } = fleet.member("canary");
  const choice = ["--cluster-api", "--context=canary"];
  expect((await fleet.run("fleet", "status", ...choice)).stderr).toContain("does not serve cluster.x-k8s.io");
  const definition: any = crd("cluster.x-k8s.io", "Cluster");
  definition.spec.versions[0].name = "v1beta2";
  await Promise.all([definition, namespace("one"), namespace("two")].map((object) => admin.create(object)));
  const trace = join(scratchFolder(), "ran");
  const plugin: any = via("x");
  plugin.user.user = { exec: { apiVersion: "v1", command: "touch", args: [trace] } };
  const addSecret = (namespace: string, name: string, entries) => {
    const stringData = { value: readFileSync(writeKubeconfig([entries]), "utf8") };
    return admin.create({
      ...kinds.secret,
      metadata: { namespace, name },
      type: "cluster.x-k8s.io/secret",
      stringData,
    });
  };
  await addSecret("one", "web-kubeconfig", via("x", "prod-eu"));
  await addSecret("one", "web-user-kubeconfig", plugin);
  await addSecret("two", "web-kubeconfig", plugin);
  for (const [namespace, name, env] of [
    ["one", "web", "prod"],
    ["one", "new", "dev"],
    ["two", "web", "prod"],
  ]) {
    const metadata = { namespace, name, labels: { env } };
    await expect
      .poll(() => admin.apply({ apiVersion: "cluster.x-k8s.io/v1beta2", kind: "Cluster", metadata }))
      .toBeDefined();
  }
  expect(lines(await status(...choice))).toEqual([
    "one/new Unreachable it has no kubeconfig Secret yet",
    `one/web ${well}`,
    "two/web Unreachable its kubeconfig Secret has exec, and may not run a plugin or read a local file",
  ]);
  expect(lines(await status(...choice, "-n", "one", "-l", "env=prod"))).toEqual([`web ${well}`]);
  expect(existsSync(trace)).toBe(false);
});

// The watches are concurrent, since they mostly wait.
test.concurrent("--watch prints a document for each change, through an outage", async ({
  expect,
  onTestFinished: onFinished,
}) => {
  const { proxy, admin } = fleet.member("prod-eu");
  const { output, stop } = watch(onFinished, "-o", "json", "--cluster=prod-eu");
  const row = () => JSON.parse(output.at(-1) ?? "").clusters[0];
  await expect.poll(row).toMatchObject({ state: "Healthy" });
  proxy.setRule(() => ({ status: 503 }));
  proxy.cutConnections();
  await expect.poll(row).toMatchObject({ state: "Unreachable" });
  proxy.setRule();
  await expect.poll(row).toMatchObject({ state: "Healthy" });
  await admin.patch(clusterVersionRef, { spec: { channel: "fast" } });
  await expect.poll(row).toMatchObject({ channel: "fast" });
  expect(await stop()).toEqual([0, null]);
  expect(output.filter((line, index) => line === output[index - 1])).toEqual([]);
});

test.concurrent("--watch follows its kubeconfig, or says that it cannot", async ({
  expect,
  onTestFinished: onFinished,
}) => {
  const expired: any = via("a");
  expired.user.user.token = "expired";
  const [edited, broken] = [writeKubeconfig([expired, via("b")]), writeKubeconfig([via("a")])];
  const watches = [edited, broken].map((path) => watch(onFinished, `--kubeconfig=${path}`));
  const output = () => watches.flatMap((one) => one.output).map((line) => line.replace(/^\S+Z {2}/, "Z "));
  await expect.poll(output).toContain("2 clusters: 1 Unreachable, 1 Healthy");
  await expect.poll(output).toContain("1 cluster: 1 Healthy");
  renameSync(writeKubeconfig([via("a"), via("c")]), edited);
  writeFileSync(broken, "[");
  const changes = [
    ...["a", "c"].map((name) => `Z ${name}  1.0.0  ${well.replace(" ", "  ")}`),
    "Z b  has left the fleet",
    expect.stringMatching(/^Z The list of clusters may be out of date: cannot read kubeconfig/),
  ];
  await expect.poll(output).toEqual(expect.arrayContaining(changes));
});

test.concurrent("a row is the first line of explain, with what the pods add to it", async ({
  expect,
  onTestFinished: onFinished,
}) => {
  const { admin, operator } = fleet.member("prod-us");
  const { output } = watch(onFinished, "--cluster=prod-us");
  await expect.poll(() => output).toContain("1 cluster: 1 Healthy");
  const where = "openshift-cluster-version";
  const workload = deployment(where, "keelson");
  await admin.create(workload);
  await admin.apply({ ...kinds.serviceAccount, metadata: { namespace: where, name: "default" } });
  const { metadata, spec } = workload.spec.template;
  await admin.create({ ...kinds.pod, metadata: { ...metadata, namespace: where, name: "keelson-1" }, spec });
  const conditions = [{ type: "PodScheduled", status: "False", reason: "Unschedulable", message: "no nodes" }];
  await admin.patch(
    { ...kinds.pod, namespace: where, name: "keelson-1" },
    { status: { conditions } },
    { subresource: "status" },
  );
  await operator().stop();
  const [line, { clusters }] = await Promise.all([firstLineOfExplain("prod-us"), status("--cluster=prod-us")]);
  expect(line).toMatch(/^Failing: Keelson is not running: a pod /);
  expect(clusters).toMatchObject([{ state: "Failing", summary: line }]);
  await expect.poll(() => output.at(-1)).toContain(`Z  prod-us  1.0.0  Failing  ${line}`);
});
