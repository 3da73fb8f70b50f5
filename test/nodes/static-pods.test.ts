import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { loadAll } from "js-yaml";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { clusterOperatorCrd } from "../../src/api/crds.ts";
import { checkClusterOperator, kinds, refOf } from "../../src/sdk/index.ts";
import { useNodes } from "../support/nodes.ts";

// These tests run in order: each starts from the revision that the last one left.
const cluster = useNodes();
const namespace = "example-greeter";
const configRef = { apiVersion: "examples.keelson.dev/v1", kind: "Greeter", name: "cluster" };
const role = "node-role.kubernetes.io/master";
const slowly = { timeout: 240_000, interval: 250 };
let nodes = [];
let manifests = [];

const status = async () => (await cluster.admin.get(configRef)).status;
const revisions = async () => (await status()).nodeStatuses.map(({ currentRevision }) => currentRevision);
const pods = async (labelSelector?: string) =>
  (await cluster.admin.list({ ...kinds.pod, namespace, labelSelector })).items;
const containers = async () => (await pods("revision")).map((pod) => pod.status.containerStatuses[0].containerID);
const greet = (greeting: string) =>
  cluster.admin.patch({ ...kinds.configMap, namespace, name: "greeter-config" }, { data: { greeting } });
const configure = (spec = {}) =>
  cluster.admin.apply({ ...configRef, name: undefined, metadata: { name: "cluster" }, spec });
const condition = async (type: string) => (await status()).conditions.find((each) => each.type === type);

/** What each node's server says now, or `undefined` where none answers. */
function answers(): Promise<(string | undefined)[]> {
  return Promise.all(
    nodes.map(async (node) => {
      const { address } = node.status.addresses.find(({ type }) => type === "InternalIP");
      const reply = await fetch(`http://${address}:8095/`, { signal: AbortSignal.timeout(10_000) }).catch(() => {});
      return reply?.text().then(
        (text) => (reply.ok ? text.trim() : undefined),
        () => undefined,
      );
    }),
  );
}

/** The fewest servers that answered at any moment of `work`. */
async function fewestAnswering(work: () => Promise<void>): Promise<number> {
  let [fewest, done] = [Infinity, false];
  const sample = async () => {
    for (; !done; await sleep(100)) fewest = Math.min(fewest, (await answers()).filter(Boolean).length);
  };
  await Promise.all([sample(), work().finally(() => (done = true))]);
  return fewest;
}

/** Runs a shell script as root on a node, in its /etc/kubernetes, and gives the output. */
async function onNode(nodeName: string, script: string): Promise<string> {
  const container = {
    name: "shell",
    image: cluster.image,
    command: ["sh", "-c", `cd /host && (${script}) > /dev/termination-log`],
    securityContext: { runAsUser: 0 },
    volumeMounts: [{ name: "host", mountPath: "/host" }],
  };
  const volumes = [{ name: "host", hostPath: { path: "/etc/kubernetes" } }];
  const spec = { nodeName, restartPolicy: "Never", containers: [container], volumes };
  const ref = refOf(
    await cluster.admin.create({ ...kinds.pod, metadata: { namespace, generateName: "shell-" }, spec }),
  );
  const end = async () => (await cluster.admin.get(ref)).status.containerStatuses?.[0].state.terminated;
  const { exitCode, message } = await vi.waitUntil(end, slowly);
  expect(exitCode).toBe(0);
  return message?.trim();
}

beforeAll(async () => {
  const { admin } = cluster;
  nodes = (await admin.list(kinds.node)).items;
  if (nodes.length !== 3) throw new Error(`these tests need three nodes, and the cluster has ${nodes.length}`);
  for (const node of nodes) await admin.patch(refOf(node), { metadata: { labels: { [role]: "" } } });
  const folder = "examples/greeter-operator/manifests";
  manifests = readdirSync(folder)
    .toSorted()
    .flatMap((file) =>
      loadAll(readFileSync(`${folder}/${file}`, "utf8").replaceAll("localhost/keelson:latest", cluster.image)),
    );
  for (const object of [clusterOperatorCrd(), ...manifests]) await vi.waitFor(() => admin.apply(object), slowly);
});

afterAll(async () => {
  const { admin } = cluster;
  if (manifests.length === 0) return;
  await admin.delete(configRef);
  await Promise.all(
    nodes.map(({ metadata }) => onNode(metadata.name, "rm -rf manifests/greeter-* static-pod-resources/greeter-*")),
  );
  for (const object of manifests.toReversed()) await admin.delete(refOf(object));
  for (const node of nodes)
    await admin.patch(refOf(node), { metadata: { labels: { [role]: node.metadata.labels[role] ?? null } } });
});

test("the example installs its server on three nodes, and then reports its version", async () => {
  await expect.poll(revisions, slowly).toEqual([1, 1, 1]);
  expect(await answers()).toEqual(nodes.map(({ metadata }) => `Hello from ${metadata.name} at revision 1`));
  const operator = () => cluster.admin.get({ ...kinds.clusterOperator, name: "greeter" });
  await expect.poll(async () => checkClusterOperator(await operator(), { version: "0.0.1-snapshot" })).toEqual([]);
});

test("a bad revision falls back on the first node, and never reaches the others", async () => {
  const before = await answers();
  const fewest = await fewestAnswering(async () => {
    await greet("");
    await expect
      .poll(() => condition("StaticPodFallbackRevisionDegraded"), slowly)
      .toMatchObject({
        status: "True",
        message: expect.stringMatching(/fell back from revision 2 to 1: .* answered 503/),
      });
    await expect.poll(answers, slowly).toEqual(before);
  });
  expect(fewest).toBe(2);
  await expect
    .poll(async () => (await status()).nodeStatuses[0])
    .toMatchObject({
      currentRevision: 1,
      targetRevision: 2,
      lastFailedReason: "OperandFailedFallback",
      lastFallbackCount: 1,
    });
  expect((await pods("app=installer")).filter(({ metadata }) => metadata.name.startsWith("installer-2"))).toHaveLength(
    1,
  );
});

test("a rollout keeps two of three servers answering, though its config resource is recreated midway", async () => {
  const fewest = await fewestAnswering(async () => {
    await greet("Welcome");
    await expect
      .poll(async () => (await pods("app=installer")).map(({ metadata }) => metadata.name), slowly)
      .toContain(`installer-3-${nodes[1].metadata.name}`);
    await cluster.admin.delete(configRef);
    await configure();
    await expect.poll(revisions, slowly).toEqual([3, 3, 3]);
  });
  expect(fewest).toBe(2);
  expect(await answers()).toEqual(["Welcome", "Welcome", "Welcome"]);
  await expect.poll(() => condition("StaticPodFallbackRevisionDegraded")).toMatchObject({ status: "False" });
});

test("old revisions are pruned from the API and from every disk", async () => {
  // A startup monitor removes itself once it has moved the link to the last known good revision.
  await expect.poll(async () => (await pods("revision")).length, slowly).toBe(3);
  await configure({ succeededRevisionLimit: 1, failedRevisionLimit: 1 });
  const copies = async () =>
    (await cluster.admin.list({ ...kinds.configMap, namespace })).items
      .map(({ metadata }) => metadata.name)
      .filter((name) => /-\d+$/.test(name));
  await expect.poll(copies, slowly).toEqual(["greeter-config-3", "greeter-pod-3", "revision-status-3"]);
  await expect
    .poll(async () => (await pods("app=pruner")).map((pod) => pod.status.phase), slowly)
    .toEqual(nodes.map(() => "Succeeded"));
  const script = "cd static-pod-resources && ls -d greeter-pod-* && readlink greeter-last-known-good";
  expect(await Promise.all(nodes.map(({ metadata }) => onNode(metadata.name, script)))).toEqual(
    nodes.map(() => "greeter-pod-3\n/etc/kubernetes/static-pod-resources/greeter-pod-3/greeter-pod.yaml"),
  );
});

test("an unrevisioned input reaches every running server, and leaves them again", async () => {
  const before = await containers();
  const metadata = { namespace, name: "greeter-notice" };
  const notice = await cluster.admin.create({ ...kinds.configMap, metadata, data: { notice: "Closing at six" } });
  await expect.poll(answers, slowly).toEqual(nodes.map(() => "Welcome\nClosing at six"));
  await cluster.admin.delete(refOf(notice));
  await expect.poll(answers, slowly).toEqual(nodes.map(() => "Welcome"));
  expect([await containers(), await revisions()]).toEqual([before, [3, 3, 3]]);
});

test("a config resource that is recreated at rest runs no installer and restarts no pod", async () => {
  for (const pod of await pods("app=installer")) await cluster.admin.delete(refOf(pod));
  await expect.poll(() => pods("app=installer"), slowly).toEqual([]);
  const before = await containers();

  await cluster.admin.delete(configRef);
  await configure();
  await expect.poll(revisions, slowly).toEqual([3, 3, 3]);
  const { metadata } = await configure({ logLevel: "Debug" });
  await expect.poll(status).toMatchObject({ observedGeneration: metadata.generation, latestAvailableRevision: 3 });
  expect(await pods("app=installer")).toEqual([]);
  expect(await containers()).toEqual(before);
});
