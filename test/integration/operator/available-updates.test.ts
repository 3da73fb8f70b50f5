import { expect, onTestFinished, test } from "vitest";
import { kinds } from "../../../src/api/kinds.ts";
import { auditMark, requestsBy } from "../../support/audit.ts";
import { graphOf, promql, risk, serveGraph } from "../../support/graph-server.ts";
import { skipTimersUntil, withSkippableTimers } from "../../support/timers.ts";
import { serve } from "../../support/http.ts";
import { crd } from "../../support/releases.ts";
import { createProduct } from "../../support/product.ts";
import { usePlatform } from "../../support/operator.ts";

const platform = usePlatform();
const { cluster } = platform;
const offered = async () => {
  const { availableUpdates, conditionalUpdates } = (await platform.clusterVersion()).status;
  return {
    plain: availableUpdates?.map((one: any) => one.version),
    conditional: conditionalUpdates?.map((one: any) => one.release.version),
  };
};

test("available updates follow the channel and the update service", async () => {
  const product = await createProduct(platform);
  const graph = graphOf("1.0.0", ["1.0.1", "1.0.2"], {
    "1.0.2": [risk("Slow")],
    "1.0.3": [risk("Odd", { type: "Tarot" })],
  });
  graph.nodes[0]!.metadata = { url: "https://notes.test/", "io.openshift.upgrades.graph.release.channels": "stable" };
  const service = await serveGraph(graph);
  const mark = auditMark(cluster.sandbox);
  // The refresh comes after two to four minutes; the limit for an answer is two exactly.
  const keelson = await product.install({ env: withSkippableTimers(120_001, 240_000) });
  await product.expectCondition("False", "NoChannel", "", "RetrievedUpdates");
  expect(
    requestsBy(cluster.sandbox, "operator", mark).filter(({ uri }) => /trusted-ca|\/pull-secret/.test(uri)),
  ).toEqual([]);
  await platform.setSpec({ channel: "stable" });
  await product.expectCondition("False", "RemoteFailed", "release:keelson-channels", "RetrievedUpdates");
  await platform.setSpec({ upstream: service.url });
  await expect.poll(offered).toEqual({ plain: ["1.0.1"], conditional: ["1.0.2"] });
  const { status } = await platform.clusterVersion();
  expect(status.desired).toMatchObject({ url: "https://notes.test/", channels: ["stable"] });

  const asked = service.requests.length;
  await platform.setSpec({ desiredUpdate: { version: "1.0.4" } });
  await product.expectCondition("True", "InvalidClusterVersion", "not among the available updates", "Invalid");
  await expect.poll(() => service.requests.length).toBeGreaterThan(asked);
  const image = await product.publish("1.0.4");
  service.graph = graphOf("1.0.0", ["1.0.4"], {}, () => image);
  await skipTimersUntil(keelson, async () => (await product.history())[0], { version: "1.0.4", state: "Completed" });
  expect(await platform.condition("Invalid")).toBeUndefined();
  await expect.poll(() => service.requests.at(-1)).toMatchObject({ version: "1.0.4" });
  await platform.setSpec({ channel: "" });
  await expect.poll(offered).toEqual({});
});

test("auto-update takes the newest update that is allowed, but not during a preflight", async () => {
  const product = await createProduct(platform);
  const images = { "1.0.1": await product.publish("1.0.1"), "1.0.2": await product.publish("1.0.2") };
  const image = (version: string) => images[version] ?? `127.0.0.1:1/release:${version}`;
  const service = await serveGraph(graphOf("1.0.0", ["1.0.1", "1.0.2", "1.2.0"], { "1.0.3": [risk("Slow")] }, image));
  const spec = {
    channel: "stable",
    upstream: "http://127.0.0.1:1/",
    desiredUpdate: { mode: "Preflight", acceptRisks: [] },
  };
  await product.install({ spec, args: ["--enable-auto-update=true", `--update-service=${service.url}`] });
  await expect.poll(offered).toMatchObject({ plain: ["1.2.0", "1.0.2", "1.0.1"] });
  await product.expectRepair("early", "1.0.0");
  await expect.poll(async () => (await platform.state()).drift).toHaveLength(1);
  expect((await platform.clusterVersion()).spec.desiredUpdate).toEqual(spec.desiredUpdate);
  await platform.setSpec({ desiredUpdate: null });
  await platform.expectCompleted("1.0.2");
  expect(await product.history()).toMatchObject([{ verified: true }, { version: "1.0.0" }]);
});

test("a conditional update is evaluated with the cluster's proxy and Prometheus", async () => {
  const product = await createProduct(platform);
  const graph = graphOf("1.0.0", [], { "1.0.1": [risk("Big", promql('big{_id=""}'))] });
  const proxy = await serve((_, response) => response.end(JSON.stringify(graph)));
  const queries: string[] = [];
  const prometheus = await serve((request, response) => {
    queries.push(new URL(request.url!, "http://prometheus.test").searchParams.get("query")!);
    response.end(JSON.stringify({ status: "success", data: { resultType: "vector", result: [{ value: [1, "0"] }] } }));
  });
  await cluster.admin.apply(crd("config.openshift.io", "Proxy", "Cluster"));
  const settings = { ...kinds.proxy, metadata: { name: "cluster" }, status: { httpProxy: proxy.url } };
  await expect.poll(() => cluster.admin.apply(settings)).toBeDefined();
  onTestFinished(async () => {
    await cluster.admin.delete({ ...kinds.proxy, name: "cluster" });
  });
  const spec = { channel: "stable", upstream: "http://updates.test/graph" };
  await product.install({ spec, args: ["--hypershift", `--metrics-url=${prometheus.url}`] });
  await expect.poll(offered).toEqual({ plain: ["1.0.1"], conditional: ["1.0.1"] });
  expect(queries).toEqual([`big{_id="${(await platform.clusterVersion()).spec.clusterID}"}`]);
});
