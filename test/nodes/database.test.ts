// The database example as it is shipped, with a real Valkey. These tests run in order.
import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { loadAll } from "js-yaml";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { clusterOperatorCrd } from "../../src/api/crds.ts";
import { kinds } from "../../src/api/kinds.ts";
import { checkClusterOperator } from "../../src/sdk/index.ts";
import { pushValkeyImage } from "../support/image.ts";
import { useNodes } from "../support/nodes.ts";
import { run } from "../support/publishing.ts";
import { scratchFolder } from "../support/releases.ts";
import { conditionOf } from "../support/sdk.ts";

const cluster = useNodes();
const Database = { apiVersion: "examples.keelson.dev/v1", kind: "Database" };
const namespace = "tenant";
const orders = { namespace, name: "orders" };
const database = { ...Database, ...orders };
const server = { ...kinds.pod, namespace, name: "orders-0" };
const listing = { ...kinds.configMap, namespace: "example-database", name: "database.tenant.orders" };
const operator = { ...kinds.deployment, namespace: "example-database", name: "operator" };
const children = [kinds.secret, kinds.service, kinds.statefulSet].map((kind) => ({ ...kind, ...orders }));
const volumeName = `orders-${randomUUID()}`;

const kubectl = async (...args: string[]) =>
  (await promisify(execFile)("kubectl", [`--namespace=${namespace}`, ...args])).stdout.trim();
const inClient = (...command: string[]) => kubectl("exec", "client", "--", ...command);
const waitForReady = (object: string) => kubectl("wait", "--for=condition=Ready", object, "--timeout=2m");
const uidOf = async (ref) => (await cluster.admin.get(ref))?.metadata.uid;
const readyOf = async (ref) => conditionOf(await cluster.admin.get(ref), "Ready");
const availableOf = async (ref) => conditionOf(await cluster.admin.get(ref), "Available").status;
const password = async () => atob((await cluster.admin.get({ ...kinds.secret, ...orders })).data.password);
const operatorPods = async () => (await cluster.admin.list({ ...kinds.pod, namespace: operator.namespace })).items;
const operatorLog = () => kubectl("logs", `--namespace=${operator.namespace}`, "deployment/operator");

/** Runs a command from another pod, at the endpoint in the Database's status. */
async function ask(login: string, ...command: string[]) {
  const [host, port] = (await cluster.admin.get(database)).status.endpoint.split(":");
  return inClient("env", `VALKEYCLI_AUTH=${login}`, "valkey-cli", "-t", "1", "-h", host, "-p", port, ...command);
}

async function stopOperator() {
  expect(await operatorLog()).not.toMatch(new RegExp(`forbidden|${await password()}`));
  await cluster.admin.patch(operator, { spec: { replicas: 0 } });
  await expect.poll(operatorPods).toEqual([]);
}
const startOperator = () => cluster.admin.patch(operator, { spec: { replicas: 1 } });

async function installOperator(valkey: string) {
  const release = join(scratchFolder(), "release");
  const flags = ["--version=1.0.0", `--output-dir=${release}`, `--image=keelson=${cluster.image}`, "--plain-http"];
  await run("release", "build", "examples/database/manifests", ...flags, `--image=valkey=${valkey}`);
  await cluster.admin.apply(clusterOperatorCrd());
  await vi.waitFor(() => cluster.admin.list(kinds.clusterOperator), 60_000);
  const folder = join(release, "release-manifests");
  const files = readdirSync(folder).filter((file) => file.endsWith(".yaml"));
  for (const file of files.toSorted())
    for (const object of loadAll(readFileSync(join(folder, file), "utf8"))) await cluster.admin.apply(object);
}

/** A client pod, which also makes the folder of a volume on its node. The volume is `local`, so that fsGroup applies. */
async function prepareTenant(valkey: string) {
  const { admin } = cluster;
  const path = `/var/lib/${volumeName}`;
  await admin.create({ ...kinds.namespace, metadata: { name: namespace } });
  const volumeMounts = [{ name: "data", mountPath: "/data" }];
  const spec = {
    terminationGracePeriodSeconds: 0,
    containers: [{ name: "client", image: valkey, command: ["sleep", "3600"], volumeMounts }],
    volumes: [{ name: "data", hostPath: { path, type: "DirectoryOrCreate" } }],
  };
  // A pod is refused until its namespace has a service account.
  await vi.waitFor(() => admin.create({ ...kinds.pod, metadata: { namespace, name: "client" }, spec }), 60_000);
  await waitForReady("pod/client");
  const { nodeName } = (await admin.get({ ...kinds.pod, namespace, name: "client" })).spec;
  const matchExpressions = [{ key: "kubernetes.io/hostname", operator: "In", values: [nodeName] }];
  await admin.create({
    ...kinds.volume,
    metadata: { name: volumeName },
    spec: {
      capacity: { storage: "1Gi" },
      accessModes: ["ReadWriteOnce"],
      claimRef: { namespace, name: "valkey-orders-0" },
      local: { path },
      nodeAffinity: { required: { nodeSelectorTerms: [{ matchExpressions }] } },
    },
  });
}

beforeAll(async () => {
  const valkey = await pushValkeyImage(cluster.registry, "until [ -e /data/start ]; do sleep 0.1; done");
  await Promise.all([installOperator(valkey), prepareTenant(valkey)]);
});
afterAll(() => cluster.admin?.delete({ ...kinds.volume, name: volumeName }));

let first: string;

test("a Database is Ready only once its server answers", async () => {
  await expect.poll(() => cluster.admin.create({ ...Database, metadata: orders, spec: {} })).toBeDefined();
  const events = async () => (await cluster.admin.list({ ...kinds.event, namespace })).items.map((one) => one.message);
  await expect.poll(events).toContainEqual(expect.stringMatching(/^Readiness probe failed.*Connection refused/));
  expect(await readyOf(database)).toMatchObject({ status: "False", observedGeneration: 1 });
  expect(await availableOf(database)).toBe("False");

  await inClient("touch", "/data/start");
  await waitForReady("database/orders");
  expect(await availableOf(database)).toBe("True");
  expect(await kubectl("get", "database", "orders")).toMatch(/^orders +True +\w+ +orders.tenant.svc:6379 /m);
  expect((await cluster.admin.get(listing)).data).toEqual({ endpoint: "orders.tenant.svc:6379" });
});

test("a client logs in through the Service with the Secret's password, which is in no pod or log", async () => {
  first = await password();
  await expect.poll(() => ask(first, "set", "order", "one kettle")).toBe("OK");
  expect(await ask("wrong", "get", "order")).toContain("NOAUTH");
  const log = await kubectl("logs", server.name);
  expect(log).toContain("Ready to accept connections");
  expect(log + JSON.stringify(await cluster.admin.get(server))).not.toContain(first);
});

test("a tenant whose name is taken fails alone", async () => {
  const { admin } = cluster;
  const metadata = { namespace, name: "taken" };
  const theirs = await admin.create({ ...kinds.secret, metadata, stringData: { password: "their own" } });
  await admin.create({ ...Database, metadata, spec: {} });
  await expect
    .poll(() => readyOf({ ...Database, ...metadata }))
    .toMatchObject({ status: "False", message: expect.stringMatching(/Secret.*taken/) });
  expect(await admin.get({ ...kinds.secret, ...metadata })).toEqual(theirs);
  expect((await readyOf(database)).status).toBe("True");
});

test("the data and the password survive a restart of the operator and a spec that cannot run", async () => {
  const { admin } = cluster;
  const before = await uidOf(server);
  // No node has this much, so the pod never starts. The next change must still replace it.
  await admin.patch(database, { spec: { memoryMiB: 2 ** 30 } });
  await expect.poll(async () => conditionOf(await admin.get(server), "PodScheduled")?.reason).toBe("Unschedulable");
  await stopOperator();
  await admin.patch(database, { spec: { memoryMiB: 32 } });
  // With a new version, which the operator must report although one tenant is failing.
  await kubectl("set", "env", `--namespace=${operator.namespace}`, "deployment/operator", "RELEASE_VERSION=1.1.0");
  await startOperator();
  await waitForReady("database/orders");
  expect(await uidOf(server)).not.toBe(before);
  await expect.poll(() => ask(first, "config", "get", "maxmemory")).toBe(`maxmemory\n${32 * 2 ** 20}`);
  expect([await password(), await ask(first, "get", "order")]).toEqual([first, "one kettle"]);

  const status = () => admin.get({ ...kinds.clusterOperator, name: "database" });
  await expect.poll(async () => checkClusterOperator(await status(), { version: "1.1.0" })).toEqual([]);
  expect(conditionOf(await status(), "Degraded")).toMatchObject({ status: "False", reason: "AsExpected" });
});

test("deleted children come back, and the server takes the new Secret's password", async () => {
  for (const child of children.slice(0, 2)) await cluster.admin.delete(child);
  await expect.poll(password).not.toBe(first);
  await expect.poll(async () => ask(await password(), "get", "order")).toBe("one kettle");
});

test("a deletion waits for the operator, and then leaves only the claim", async () => {
  const { admin } = cluster;
  const remaining = async () => (await Promise.all([database, listing, ...children].map(uidOf))).filter(Boolean);
  await stopOperator();
  await kubectl("delete", "databases", "--all", "--wait=false");
  expect((await admin.get(database)).metadata.finalizers).toEqual(["examples.keelson.dev/unlist"]);
  expect(await remaining()).toHaveLength(5);

  await startOperator();
  await expect.poll(remaining).toEqual([]);
  await expect.poll(async () => (await admin.list({ ...Database, namespace })).items).toEqual([]);
  expect(await admin.get({ ...kinds.secret, namespace, name: "taken" })).toBeDefined();
  const claim = await admin.get({ ...kinds.claim, namespace, name: "valkey-orders-0" });
  expect([claim.status.phase, claim.metadata.finalizers]).toEqual(["Bound", ["kubernetes.io/pvc-protection"]]);
  expect(Object.keys(claim.metadata)).not.toContain("ownerReferences");
  expect(await operatorLog()).not.toContain("forbidden");
});
