// The default install, on the pod network. These tests run in order: each starts from the release that the last one left.
import { execSync } from "node:child_process";
import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { clusterVersionRef, kinds } from "../../src/api/kinds.ts";
import { refOf } from "../../src/api/object.ts";
import { deploymentRef } from "../../src/cli/install/component.ts";
import { startCommand } from "../integration/cli/running.ts";
import { threeApiServers } from "../support/api-servers.ts";
import { fieldOf } from "../support/fields.ts";
import { pushKeelsonImage } from "../support/image.ts";
import { useNodes } from "../support/nodes.ts";
import { keelsonComponent, publish, run, trustFlags } from "../support/publishing.ts";
import { annotated, clusterOperator, configMap, job, namespace } from "../support/releases.ts";

const cluster = useNodes();
const own = deploymentRef.namespace;
const slowly = { timeout: 240_000, interval: 250 };
let nextImage = "";

const get = (object: any): Promise<any> => cluster.admin.get(object.metadata ? refOf(object) : object);
const pods = async (): Promise<any[]> => (await cluster.admin.list({ ...kinds.pod, namespace: own })).items;
const settings = (name: string) => configMap("self-update", name, { version: "0.0.1-snapshot" });
const running = (name: string, ...command: string[]) =>
  job("self-update", name, { image: `${cluster.registry}/node:1`, command });

/** Keelson at level 00, and a product behind it. */
async function release(version: string, image: string, more: Record<string, object[]> = {}) {
  const product = { "10-base": [namespace("self-update"), settings("first")], "90-shop": [settings("last")] };
  return publish(cluster.registry, version, { "00-keelson": await keelsonComponent(image), ...product, ...more });
}

test("Keelson as a pod updates itself with its release", async () => {
  nextImage = await pushKeelsonImage(cluster.registry, "# next");
  const [first, second] = await Promise.all([release("1.0.0", cluster.image), release("1.1.0", nextImage)]);
  expect(await run("install", first, ...trustFlags, "--timeout=4m")).toContain("Cluster version is 1.0.0");
  expect((await get(settings("first"))).data.version).toBe("1.0.0");
  await expect
    .poll(pods, slowly)
    .toMatchObject([{ spec: { containers: [{ args: expect.arrayContaining(["--resume"]) }] } }]);

  expect(await run("update", `--to-image=${second}`, "--timeout=4m")).toContain("Cluster version is 1.1.0");
  await expect.poll(pods).toMatchObject([{ spec: { containers: [{ image: nextImage }] } }]);
  const [{ status }] = await pods();
  expect(status.podIP).not.toBe(status.hostIP);
  expect(status.containerStatuses).toMatchObject([{ ready: true, restartCount: 0 }]);
  const { data, metadata } = await get(settings("first"));
  expect(data.version).toBe("1.1.0");
  // The level behind Keelson's own waited for the new pod.
  expect(metadata.managedFields[0].time >= status.containerStatuses[0].state.running.startedAt).toBe(true);
  expect((await get(clusterVersionRef)).status.history).toMatchObject([
    { version: "1.1.0", image: second, state: "Completed", verified: true },
    { version: "1.0.0", image: first, state: "Completed", verified: true },
  ]);

  await cluster.admin.delete(refOf(settings("first")));
  await expect.poll(() => get(settings("first")), slowly).toMatchObject({ data: { version: "1.1.0" } });
});

/** Jobs that report each run to this process, and run until it lets them finish. */
async function controlledJobs() {
  const runs: { name: string; response: ServerResponse }[] = [];
  const server = createServer(({ url }, response) => void runs.push({ name: url!.slice(1), response }));
  const [host] = cluster.registry.split(":");
  await once(server.listen(0, host), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://${host}:${(server.address() as AddressInfo).port}`;
  return {
    job: (name: string) => running(name, "wget", "-qO-", `${url}/${name}`),
    started: () => runs.map(({ name }) => name),
    finish: () => void runs.at(-1)!.response.end(),
  };
}

test("an update keeps its order, and runs each Job once, while API servers are killed and hung", async () => {
  const [servers, jobs] = [threeApiServers(), await controlledJobs()];
  const image = await release("1.1.1", nextImage, {
    "20-migrate": [jobs.job("migrate")],
    "30-database": [settings("middle"), clusterOperator("database", "0.0.1-snapshot")],
    "40-verify": [jobs.job("verify")],
  });
  const [pod] = await pods();
  async function keelsonsServer() {
    const connected = () => servers.filter((server) => server.hasConnectionFrom(pod.status.podIP));
    await expect.poll(connected, slowly).not.toEqual([]);
    return connected()[0];
  }
  const versions = () =>
    Promise.all(["first", "middle", "last"].map(async (name) => (await get(settings(name)))?.data.version ?? "none"));
  const update = startCommand("update", `--to-image=${image}`, "--timeout=8m");

  // The first Job ends while no server is up.
  await expect.poll(jobs.started, slowly).toEqual(["migrate"]);
  expect(await versions()).toEqual(["1.1.1", "none", "1.1.0"]);
  for (const server of servers) server.kill();
  jobs.finish();
  await expect.poll(versions, slowly).toEqual(["1.1.1", "1.1.1", "1.1.0"]);
  await Promise.all(servers.map((server) => server.untilReady()));
  await expect.poll(() => get(clusterOperator("database", "")), slowly).toBeDefined();

  // The next gate opens while Keelson's server is hung, so it must find another one to go on.
  const hung = await keelsonsServer();
  const { kubectl } = servers.find((server) => server !== hung)!;
  const jobNames = () => kubectl("get", "jobs", "--namespace=self-update", "--output=name");
  const resume = hung.hang();
  expect(await jobNames()).not.toContain("verify");
  const conditions = Object.entries({ Available: "True", Progressing: "False", Degraded: "False" }).map(
    ([type, status]) => ({ type, status, lastTransitionTime: "2026-01-01T00:00:00Z" }),
  );
  const report = JSON.stringify({ status: { conditions, versions: [{ name: "operator", version: "1.1.1" }] } });
  await kubectl("patch", "clusteroperator/database", "--subresource=status", "--type=merge", `--patch=${report}`);
  await expect.poll(jobNames, { ...slowly, interval: 1000 }).toContain("verify");
  resume();

  await expect.poll(jobs.started, slowly).toEqual(["migrate", "verify"]);
  await expect.poll(versions).toEqual(["1.1.1", "1.1.1", "1.1.0"]);
  jobs.finish();
  expect(await update.ended).toEqual({ code: 0, output: expect.stringContaining("Cluster version is 1.1.1") });
  expect([await versions(), jobs.started()]).toEqual([
    ["1.1.1", "1.1.1", "1.1.1"],
    ["migrate", "verify"],
  ]);
  expect((await get(pod)).status.containerStatuses).toMatchObject([{ restartCount: 0 }]);
});

test("removing Keelson with kubectl leaves no finalizer on a running Job", async () => {
  const [check, endless] = [running("check", "true"), running("endless", "sleep", "600")];
  endless.spec.template.spec["terminationGracePeriodSeconds"] = 0;
  const jobs = [
    annotated(check, { "keelson.dev/hook": "pre-upgrade" }),
    annotated(endless, { "keelson.dev/wait": "false" }),
  ];
  const image = await release("1.1.2", nextImage, { "90-shop": [settings("last"), ...jobs] });
  await run("update", `--to-image=${image}`, "--timeout=4m");
  const finalizers = async () => fieldOf(cluster.admin, await get(endless), "metadata.finalizers");
  expect(await get(check)).toMatchObject({ status: { succeeded: 1 } });
  expect(await finalizers()).toEqual(["keelson.dev/job-outcome"]);

  execSync(`kubectl -n ${own} delete deployment keelson --cascade=foreground`);
  expect(await finalizers()).toBeUndefined();
});

test("Keelson can be installed again, and uninstall removes the Deployment that its release holds", async () => {
  const [{ image }] = (await get(clusterVersionRef)).status.history;
  await run("install", image, ...trustFlags, "--timeout=4m");
  await expect.poll(async () => (await get(deploymentRef)).metadata.labels).toHaveProperty(["keelson.dev/managed"]);
  await run("uninstall", "--timeout=2m");
  expect([await get(deploymentRef), await pods()]).toEqual([undefined, []]);
  expect((await get(settings("last"))).data.version).toBe("1.1.2");
});
