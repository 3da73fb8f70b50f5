import { expect, test } from "vitest";
import { stampConditions, timestamp } from "../../../../src/api/conditions.ts";
import { graphTag } from "../../../../src/release/channels/document.ts";
import { createManifest, jsonBytes, putBytes } from "../../../../src/release/registry/oci.ts";
import { seedImage } from "../../../../src/release/store/secrets.ts";
import { offerFetcher } from "../../../../src/updates/channels/fetch.ts";
import { offerTime } from "../../../../src/updates/channels/offers.ts";
import { graphQuery } from "../../../../src/updates/cincinnati.ts";
import { digestOf, serveChannels } from "../../../support/channels.ts";
import { serve } from "../../../support/http.ts";
import { clusterAt, clusterID, startService } from "../fixtures.ts";

test.each([
  ["registry.test/shop:1", undefined, { repository: "registry.test/shop" }],
  ["registry.test/shop:1", "oci://site.test:5000/a/b", { repository: "site.test:5000/a/b" }],
  [seedImage(digestOf("")), "oci://site.test/shop", { repository: "site.test/shop" }],
  [seedImage(digestOf("")), undefined, { reason: "InvalidURI", message: expect.stringContaining("oci://") }],
  ["shop:1", undefined, { reason: "InvalidURI" }],
])("a cluster at %s with the upstream %s asks %j", (image, upstream, expected) => {
  const clusterVersion = clusterAt(
    ["1.0.0"],
    { channel: "stable", upstream },
    { desired: { version: "1.0.0", image }, history: [{ image }] },
  );
  expect(graphQuery({ clusterVersion, architecture: "amd64" })).toMatchObject(expected);
});

test("after an update from a file, a cluster asks the repository of its last release from a registry", () => {
  const history = [seedImage(digestOf("")), "site.test/shop:2", "registry.test/shop:1"].map((image) => ({ image }));
  const clusterVersion = clusterAt(
    ["1.0.0"],
    { channel: "stable" },
    { desired: { version: "1.0.0", ...history[0] }, history },
  );
  expect(graphQuery({ clusterVersion, architecture: "amd64" })).toMatchObject({ repository: "site.test/shop" });
});

test("a poll with no news is one HEAD, with the token of the last, until that expires", async () => {
  const graph = await serveChannels();
  await graph.promote("1.0.1");
  const { registry, repository } = graph;
  let token = "first";
  const tokens = await serve(
    (_, response) => (registry.requests.push("TOKEN"), response.end(JSON.stringify({ token }))),
  );
  registry.intercept = ({ headers }, response) =>
    headers.authorization !== `Bearer ${token}` &&
    response.writeHead(401, { "www-authenticate": `Bearer realm="${tokens.url}"` }).end();
  const fetchOffers = offerFetcher(async () => ({ proxy: {} }));
  async function poll() {
    registry.requests.length = 0;
    const query = { repository, clusterID, channel: "stable", version: "1.0.0", toMulti: false };
    expect(await fetchOffers(query, new AbortController().signal)).toHaveProperty("updates");
    return registry.requests.map((line) => line.split(" ")[0]);
  }
  expect(await poll()).toEqual(["HEAD", "TOKEN", "HEAD", "GET", "GET"]);
  expect(await poll()).toEqual(["HEAD"]);
  token = "second";
  expect(await poll()).toEqual(["HEAD", "TOKEN", "HEAD"]);
  await graph.promote("1.0.2");
  expect(await poll()).toEqual(["HEAD", "GET", "GET"]);
});

test("no graph, a damaged one, a newer one and an outage are each named, and the last offers stay", async () => {
  const graph = await serveChannels();
  const service = startService(`oci://${graph.repository}`, { intervalMs: 10 });
  const expectFailure = (reason: string, words: string) =>
    expect
      .poll(() => service.latest().retrievedUpdates)
      .toMatchObject({ reason, message: expect.stringContaining(words) });
  const put = async (type: string, content: object) => {
    const config = await putBytes(graph.remote, type, jsonBytes(content));
    await graph.remote.putManifest(createManifest({ config, layers: [config] }), graphTag);
  };
  service.observe();
  await expectFailure("NoGraph", "keelson release promote");
  await graph.promote("1.0.1");
  await expect.poll(service.available).toEqual(["1.0.1"]);
  await put("text/plain", {});
  await expectFailure("ResponseInvalid", "is damaged: it is not an update graph");
  await put("application/vnd.keelson.channels+json", { format: 2 });
  await expectFailure("ResponseInvalid", "only a newer Keelson");
  graph.registry.intercept = (_, response) => response.writeHead(429, { "retry-after": "600" }).end();
  await expectFailure("RemoteFailed", "too many requests");
  expect(service.available()).toEqual(["1.0.1"]);
});

test("a cluster says when its turn is, also after a restart, and is then offered the release without asking", async () => {
  const graph = await serveChannels();
  const offer = { channel: "stable", since: "2026-01-01T00:00:00Z", phaseInSeconds: 86_400 };
  await graph.promote("1.0.0");
  await graph.promote("1.0.1", { now: Date.parse(offer.since), phaseInSeconds: offer.phaseInSeconds });
  const turn = offerTime(clusterID, digestOf("1.0.1"), offer);
  let now = turn - 20;
  const [first, second] = [0, 1].map(() => startService(`oci://${graph.repository}`, { now: () => now }));
  first!.observe();
  const message = `1.0.1 is being phased in, and is offered to this cluster at ${timestamp(turn)}.`;
  const condition = { type: "RetrievedUpdates", status: "True", message } as const;
  await expect.poll(() => first!.latest().retrievedUpdates).toEqual(condition);
  second!.observe({}, {}, { conditions: stampConditions([], [condition], now) });
  await expect.poll(() => second!.latest().isAsking).toBe(false);
  expect(second!.seen).toMatchObject([0, 1].map(() => ({ retrievedUpdates: condition, availableUpdates: null })));

  graph.registry.requests.length = 0;
  now = turn;
  await expect.poll(second!.available).toEqual(["1.0.1"]);
  expect([second!.latest().retrievedUpdates, graph.registry.requests]).toEqual([
    { type: "RetrievedUpdates", status: "True" },
    [],
  ]);
});

test("a cluster that a withdrawal leaves with no update still learns of it", async () => {
  const graph = await serveChannels();
  for (const version of ["1.1.0", "1.2.0"]) await graph.promote(version);
  await graph.change({ type: "Withdraw", version: "1.1.0", reason: "broken" });
  const service = startService(`oci://${graph.repository}`);
  service.observe();
  await expect.poll(service.reason).toBe("VersionNotFound");
  expect(service.latest().withdrawn).toEqual([{ version: "1.1.0", digest: digestOf("1.1.0"), reason: "broken" }]);
});

test("the offers are worked out again only for another graph or question", async () => {
  const graph = await serveChannels();
  await graph.promote("1.0.1");
  const fetchOffers = offerFetcher(async () => ({ proxy: {} }));
  const query = { repository: graph.repository, clusterID, channel: "stable", toMulti: false };
  const poll = (version: string) => fetchOffers({ ...query, version }, new AbortController().signal);
  expect(await poll("1.0.0")).toBe(await poll("1.0.0"));
  expect(await poll("1.0.1")).toMatchObject({ updates: [] });
  await graph.promote("1.0.2");
  expect(await poll("1.0.1")).toMatchObject({ updates: [{ release: { version: "1.0.2" } }] });
});
