// The chart in shop/, built from a platform file: a server, a generated password, a migration hook and a webhook with
// its own CA. These tests run in order.
import { execFile } from "node:child_process";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, expect, test } from "vitest";
import { kinds } from "../../src/api/kinds.ts";
import { ObjectCache } from "../../src/kube/cache.ts";
import { toYaml } from "../../src/yaml/parse.ts";
import { testLog } from "../support/cluster.ts";
import { useNodes } from "../support/nodes.ts";
import { buildAndPublish, run, trustFlags } from "../support/publishing.ts";
import { configMap, scratchFolder, writeFiles } from "../support/releases.ts";

const cluster = useNodes();
const slowly = { timeout: 60_000, interval: 250 };
const watching = new AbortController();
afterAll(() => watching.abort());

async function release(version: string, edition: string) {
  const values = { image: `${cluster.registry}/node:1`, edition, greeting: "${keelson.greeting}" };
  const platform = {
    apiVersion: "keelson.dev/v1",
    kind: "Platform",
    parameters: { greeting: { type: "string" } },
    components: [
      { name: "keelson", runLevel: 0, manifests: "keelson" },
      { name: "shop", runLevel: 10, namespace: "shop", chart: "shop", values },
    ],
  };
  const folder = writeFiles(scratchFolder(), [
    ["keelson.yaml", toYaml(platform)],
    ["keelson/all.yaml", await run("install", "--print-component", `--image=${cluster.image}`)],
  ]);
  cpSync(new URL("shop", import.meta.url), join(folder, "shop"), { recursive: true });
  return buildAndPublish(cluster.registry, version, join(folder, "keelson.yaml"));
}

/** What each pod of the migration has reported, by its UID. The hook's pods are deleted once they have succeeded. */
const migrations = new Map<string, string | undefined>();
function watchMigrations() {
  const onChange = (pod) => {
    if (!pod) return;
    const message = pod.status.containerStatuses?.[0].state.terminated?.message;
    migrations.set(pod.metadata.uid, migrations.get(pod.metadata.uid) ?? message);
  };
  const selection = { ...kinds.pod, labelSelector: "app=migrate" };
  return new ObjectCache(cluster.admin, selection, { log: testLog, signal: watching.signal, onChange }).ready;
}

/** Prints a line for each request. Each has a new connection, so that it goes through the Service. */
const clientProgram = `const ask = (password) => new Promise((resolve) => {
    const options = { agent: false, headers: { authorization: "Bearer " + password }, signal: AbortSignal.timeout(10000) };
    require("http").get("http://shop.shop", options, (reply) => resolve(reply.toArray().then((parts) => parts.join(""), String)))
      .on("error", (error) => resolve(String(error)));
  }).then(console.log);
  const poll = () => ask(process.env.password).then(() => setTimeout(poll, 50));
  ask("wrong").then(poll);`;

function startClient(password: string) {
  const container = {
    name: "client",
    image: `${cluster.registry}/node:1`,
    command: ["node", "-e", clientProgram],
    env: [{ name: "password", value: password }],
  };
  const spec = { restartPolicy: "Never", terminationGracePeriodSeconds: 0, containers: [container] };
  return cluster.admin.create({ ...kinds.pod, metadata: { namespace: "default", name: "shop-client" }, spec });
}

async function answers() {
  const { stdout } = await promisify(execFile)("kubectl", ["logs", "--namespace=default", "shop-client"]);
  return stdout.trim().split("\n");
}

/** Waits until only new servers are left and have answered, since a request may also fail as an old one exits. */
async function expectOnlyAnswers(...expected: string[]) {
  const servers = { ...kinds.pod, namespace: "shop", labelSelector: "app=shop" };
  await expect.poll(async () => (await cluster.admin.list(servers)).items, slowly).toHaveLength(2);
  await expect.poll(answers, slowly).toContain(expected.at(-1));
  const { length } = await answers();
  await expect.poll(async () => (await answers()).slice(length), slowly).toContain(expected.at(-1));
  const [first, ...rest] = await answers();
  expect([first, ...new Set(rest)]).toEqual(["refused", ...expected]);
}

function order(count: string) {
  const object = configMap("default", "order", { count });
  const metadata = { ...object.metadata, labels: { "shop.example/order": "true" } };
  return cluster.admin.create({ ...object, metadata }, { dryRun: true });
}

async function expectWebhook(edition: string) {
  const refusal = () => order("0").catch((error) => error.message);
  await expect.poll(refusal).toContain(`denied the request: ${edition} takes no empty order`);
  expect(await order("1")).toMatchObject({ data: { count: "1" } });
}

async function secrets(): Promise<any> {
  const read = (name: string) => cluster.admin.get({ ...kinds.secret, namespace: "shop", name });
  return Object.assign({}, (await read("shop-password"))!["data"], (await read("shop-tls"))!["data"]);
}

let generated: Record<string, string>;
let next: Promise<string>;

test("an install makes the password and the certificate, and migrates once the server is up", async () => {
  await watchMigrations();
  const first = await release("1.0.0", "one");
  next = release("1.1.0", "two");
  await Promise.all([run("install", first, ...trustFlags, "--set=greeting=hello", "--timeout=4m"), next]);
  generated = await secrets();
  expect(atob(generated.password)).toMatch(/^[A-Za-z0-9]{24}$/);
  await startClient(atob(generated.password));
  await expectWebhook("one");
  await expectOnlyAnswers("hello from one");
  expect([...migrations.values()]).toEqual(["to one: hello from one"]);
});

test("an update migrates first and keeps the generated values, while the server keeps answering", async () => {
  await run("update", `--to-image=${await next}`, "--timeout=4m");
  await expectOnlyAnswers("hello from one", "hello from two");
  await expectWebhook("two");
  expect(await secrets()).toEqual(generated);
  expect([...migrations.values()]).toEqual(["to one: hello from one", "to two: hello from one"]);
});

test("a new value replaces the servers through the chart's checksum, and they keep answering", async () => {
  await run("values", "set", "greeting=welcome", "--timeout=4m");
  await expectOnlyAnswers("hello from one", "hello from two", "welcome from two");
  expect(await secrets()).toEqual(generated);
  // As in Helm, a component whose values change runs its upgrade hooks.
  expect([...migrations.values()].slice(2)).toEqual(["to two: hello from two"]);
  await expect.poll(() => run("explain"), slowly).toContain("all is well");
});
