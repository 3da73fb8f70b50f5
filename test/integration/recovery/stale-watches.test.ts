// The operator must notice when it cannot see the cluster, say so, and make up for it.
import { expect, onTestFinished, test } from "vitest";
import { refOf } from "../../../src/api/object.ts";
import { installGated } from "../../support/product.ts";
import { startBalancer, startSecondApiServer } from "../../support/control-plane.ts";
import { usePlatform } from "../../support/operator.ts";
import { configMap, crd, writeRelease } from "../../support/releases.ts";

const platform = usePlatform();
const { cluster, get } = platform;
const setting = (name: string) => configMap("default", name, { value: "right" });
const release = (...objects: object[]) => writeRelease({ version: "1.0.0", files: { "0000_50_a_all.yaml": objects } });
const explain = () => platform.run("explain");
const portOfFirst = () => Number(new URL(cluster.sandbox.server).port);

test("watches move to a new connection when their API server has lost etcd", async () => {
  const second = await startSecondApiServer(cluster.sandbox);
  let port = second.port;
  const balancer = await startBalancer(cluster.sandbox, () => port);
  onTestFinished(() => (balancer.close(), second.stop()));
  const map = setting("balanced");
  await platform.install(release(map), { kubeconfig: balancer.kubeconfig });
  await expect.poll(async () => (await platform.state()).stored).toHaveLength(1);
  second.loseEtcd();
  port = portOfFirst();
  await cluster.admin.delete(refOf(map));
  await expect.poll(() => get(map)).toBeDefined();
});

test("a watch that delivers nothing is detected by the lease renewals that it misses", async () => {
  const [proxy, map] = [await platform.startProxy(), setting("silent")];
  await platform.install(release(map), { kubeconfig: proxy.kubeconfig, args: ["--lease-retry-period=1"] });
  await expect.poll(async () => (await platform.state()).stored).toHaveLength(1);
  proxy.holdEvents();
  await cluster.admin.delete(refOf(map));
  await expect.poll(() => get(map)).toBeDefined();
});

test("a stale watch is reported as NotObserved, and blocks the update until it recovers", async () => {
  const { proxy, product, operator } = await installGated(platform, "--listen=127.0.0.1:0");
  const readyz = `${operator.logged("started")[0].health}/readyz`;
  const ready = () => fetch(readyz).then(async (answer) => [answer.status, await answer.text()]);
  await product.request(await product.publish("1.0.1", { gated: true }));
  await expect.poll(product.early).toBe("1.0.1");

  proxy.setRule(({ path, isWatch }) => (isWatch && path === "/api/v1/configmaps" ? { hang: true } : undefined));
  proxy.cutConnections();
  await platform.report(product.name, "1.0.1");
  const message = expect.stringContaining("Changes to ConfigMap may have gone unseen");
  await expect.poll(() => platform.condition("Failing")).toMatchObject({ reason: "NotObserved", message });
  expect(await platform.condition("Failing")).toMatchObject({ status: "Unknown" });
  expect(await ready()).toEqual([503, expect.stringMatching(/^NotObserved: Changes to ConfigMap/)]);
  expect(await explain()).toMatchObject({ code: 2, stdout: expect.stringContaining("NotObserved") });
  expect([await product.late(), (await product.history())[0].state]).toEqual(["1.0.0", "Partial"]);

  proxy.setRule();
  proxy.cutConnections();
  await platform.expectCompleted("1.0.1");
  await expect.poll(() => platform.condition("Failing")).toMatchObject({ status: "False" });
  await expect.poll(async () => [await ready(), (await explain()).code]).toEqual([[200, "ok\n"], 0]);
});

test("a long Retry-After from a starting watch cache does not delay a repair", async () => {
  const [proxy, definition] = [await platform.startProxy(), crd("warming.example", "Monitor")];
  await platform.install(release(definition), { kubeconfig: proxy.kubeconfig });
  let refusals = 0;
  // Longer than this test waits.
  const warming = { status: 429, retryAfter: 600, message: "storage is (re)initializing" };
  proxy.setRule(({ path }) => (path.endsWith("/customresourcedefinitions") && refusals++ === 0 ? warming : undefined));
  proxy.cutConnections();
  await expect.poll(() => refusals).toBeGreaterThan(0);
  const { uid } = (await get(definition)).metadata;
  await cluster.admin.delete(refOf(definition));
  await expect.poll(async () => (await get(definition))?.metadata.uid ?? uid, { timeout: 50_000 }).not.toBe(uid);
});
