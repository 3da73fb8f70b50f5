import { expect, test } from "vitest";
import { watchCrds } from "../../../src/kube/crd-watch.ts";
import { readAllVersions, resourcesByKind } from "../../../src/kube/resources.ts";
import { apiRoot } from "../../../src/kube/discovery.ts";
import { useCluster } from "../../support/cluster.ts";
import { crd } from "../../support/releases.ts";
import { proxied } from "../../unit/kube/fixtures.ts";

const cluster = useCluster();

test("aggregated discovery says what each API version says of itself", async () => {
  const { requests } = cluster.admin;
  await cluster.admin.create(crd("both.test", "Cart", "Cluster"));
  await expect.poll(async () => [...(await readAllVersions(requests)).keys()]).toContain("both.test/v1");
  const all = await readAllVersions(requests);
  expect(all.get("apps/v1")?.get("Deployment")).toMatchObject({ namespaced: true, hasStatus: true });
  for (const [apiVersion, resources] of all)
    expect(resources).toEqual(resourcesByKind(apiVersion, await requests.json("GET", apiRoot(apiVersion))));
});

test("served kinds need no request, and a new CRD is not polled for in the versions that it lacks", async (context) => {
  const { proxy, client, signal } = await proxied(cluster.sandbox, context);
  await watchCrds(client, cluster.log, signal).ready;
  const startedAt = performance.now();
  const paths: string[] = [];
  proxy.setRule(({ path }) => void paths.push(path));
  expect(await client.discovery.resolve({ apiVersion: "batch/v1", kind: "Job" })).toMatchObject({ plural: "jobs" });
  expect(paths).not.toContain("/apis/batch/v1");

  const names = ["Cart", "Order", "Stock", "Price", "Offer"];
  const kinds = names.map((kind) => ({ apiVersion: "quiet.test/v1", kind }));
  for (const kind of [...kinds, { apiVersion: "quiet.test/v2", kind: "Cart" }]) {
    client.discovery.subscribe(kind, () => {});
    await client.discovery.resolve(kind);
  }
  for (const kind of kinds) {
    await cluster.admin.create(crd("quiet.test", kind.kind));
    await expect.poll(() => client.discovery.lookup(kind)).toBeDefined();
  }
  // One read found it missing. The precautions come more than a second apart, however many events there are.
  const elapsedSeconds = (performance.now() - startedAt) / 1000;
  expect(paths.filter((path) => path === "/apis/quiet.test/v2").length).toBeLessThanOrEqual(1 + elapsedSeconds);
});

test("a kind is not taken for absent because discovery lagged behind its CRD's events", async (context) => {
  const { proxy, client, signal } = await proxied(cluster.sandbox, context);
  const kind = { apiVersion: "lagging.test/v1", kind: "Order" };
  await cluster.admin.create(crd("lagging.test", "Cart"));
  await expect.poll(() => cluster.admin.discovery.resolve({ ...kind, kind: "Cart" })).toBeDefined();
  await watchCrds(client, cluster.log, signal).ready;
  expect(await client.discovery.resolve(kind)).toBeUndefined();
  proxy.setRule(({ path }) => (path === "/apis/lagging.test/v1" ? { status: 404 } : undefined));
  await cluster.admin.create(crd("lagging.test", "Order"));
  await expect.poll(() => client.discovery.resourcesOf(kind.apiVersion)).toEqual([]);
  await expect.poll(() => cluster.admin.discovery.resolve(kind)).toBeDefined();
  proxy.setRule();
  expect(await client.discovery.resolve(kind)).toMatchObject({ plural: "orders" });
});
