import fc from "fast-check";
import { expect, test } from "vitest";
import { graphTag, readChanges } from "../../../../src/release/channels/document.ts";
import { promote } from "../../../../src/release/channels/promote.ts";
import { GraphReader } from "../../../../src/release/channels/reader.ts";
import { promotedReleases } from "../../../../src/release/channels/releases.ts";
import { GraphStore } from "../../../../src/release/channels/store.ts";
import { createMemoryRepository } from "../../../../src/release/registry/memory.ts";
import { createManifest, jsonBytes, putBytes } from "../../../../src/release/registry/oci.ts";
import { digestOf, facts, serveChannels } from "../../../support/channels.ts";

const versions = (releases) => releases.map(({ version }) => version);
const withdrawal = (version: string, more = {}) => ({ type: "Withdraw", version, reason: "broken", ...more });
const day = 86_400_000;

/** Writers on one repository in memory. `step` is awaited before each request for a tag. */
function inMemory() {
  const memory = createMemoryRepository();
  const writer = (step: () => unknown) => {
    const gated =
      (run) =>
      async (...args) => (await step(), run(...args));
    return new GraphStore({
      ...memory,
      manifest: gated(memory.manifest),
      putManifest: gated(memory.putManifest),
      resolve: gated((tag) => memory.tags.get(tag)?.digest),
      listTags: gated(() => [...memory.tags.keys()]),
    } as any);
  };
  return {
    async promote(release, step: () => unknown = () => {}) {
      const store = writer(step);
      await store.read();
      await promote(store, { release, channels: ["stable"], now: 0 });
    },
    async published() {
      const manifest = await memory.manifest(graphTag);
      return promotedReleases(manifest ? await readChanges(memory, manifest, "") : []);
    },
  };
}

test("in any order of their requests, three promotions at once lose none", () =>
  fc.assert(
    fc.asyncProperty(fc.scheduler(), async (order) => {
      const graph = inMemory();
      const all = ["1.0.3", "1.0.2", "1.0.1"];
      await order.waitFor(
        Promise.all(all.map((one) => graph.promote(facts(one), () => order.schedule(Promise.resolve())))),
      );
      expect(versions(await graph.published())).toEqual(all);
    }),
    { numRuns: 100 },
  ));

test("of two digests that are promoted as one version at once, only one that is in the graph reports success", () =>
  fc.assert(
    fc.asyncProperty(fc.scheduler(), async (order) => {
      const graph = inMemory();
      const attempt = (digest: string) =>
        graph
          .promote(facts("1.0.0", { digest }), () => order.schedule(Promise.resolve()))
          .then(
            () => [digest],
            (error) => (expect(error.message).toContain("another digest"), []),
          );
      const succeeded = (await order.waitFor(Promise.all([attempt(digestOf("a")), attempt(digestOf("b"))]))).flat();
      expect((await graph.published()).map(({ digest }) => digest)).toEqual(succeeded);
    }),
    { numRuns: 100 },
  ));

test("whichever request a writer dies at, the next command has all that was acknowledged", () =>
  fc.assert(
    fc.asyncProperty(fc.scheduler(), fc.nat(10), async (order, steps) => {
      const graph = inMemory();
      const step = () => order.schedule(Promise.resolve());
      const dying = () => (steps-- > 0 ? step() : Promise.reject(new Error("killed")));
      await order.waitFor(
        Promise.all([graph.promote(facts("1.0.1"), step), graph.promote(facts("1.0.2"), dying).catch(() => {})]),
      );
      await graph.promote(facts("1.0.3"));
      expect(versions(await graph.published())).toEqual(expect.arrayContaining(["1.0.1", "1.0.3"]));
    }),
    { numRuns: 100 },
  ));

test("a writer that overwrites a newer graph and dies is repaired by a repeated promote, among thousands of tags", async () => {
  const graph = await serveChannels();
  for (let index = 0; index < 1500; index++)
    graph.registry.content.set(`${index % 2 ? "a" : "z"}${index}`, Buffer.from(""));
  await graph.promote("1.0.0");
  const stale = graph.registry.content.get(graphTag)!;
  await graph.promote("1.0.1");
  graph.registry.content.set(graphTag, stale);
  expect((await graph.open()).unpublished).toBe(1);
  await graph.promote("1.0.0");
  expect(versions(await graph.published())).toEqual(["1.0.1", "1.0.0"]);
});

test.each([
  ["every change's tag", (tags: string[]) => tags.filter((tag) => tag !== graphTag)],
  ["all but the newest change's tag", (tags: string[]) => tags.filter((tag) => !tag.includes("-00000003-"))],
])("deleting %s loses nothing", async (_, choose) => {
  const graph = await serveChannels();
  await graph.promote("1.0.0");
  await graph.promote("1.0.1");
  await graph.change(withdrawal("1.0.0"));
  for (const tag of choose(await graph.remote.listTags())) graph.registry.content.delete(tag);
  await graph.promote("1.0.2");
  expect(await graph.published()).toMatchObject([
    { version: "1.0.2" },
    { version: "1.0.1" },
    { channels: [{ withdrawn: "broken" }] },
  ]);
});

test("a withdrawal wins over every promotion that had not seen it, whatever the clocks", async () => {
  const graph = await serveChannels();
  const states = async () =>
    (await graph.published())[0]!.channels.map((one) => `${one.channel} ${one.withdrawn ?? "offered"}`);
  await graph.promote("1.0.0", { now: Date.now() + 365 * day });
  const unaware = await graph.open();
  await unaware.add({ type: "RemoveRisk", version: "1.0.0", name: "A" });
  const withdrawing = await graph.open();
  await withdrawing.add(withdrawal("1.0.0") as any);
  await withdrawing.publish();
  await unaware.add({ type: "RemoveRisk", version: "1.0.0", name: "B" });
  await promote(unaware, { release: facts("1.0.0"), channels: ["fast"], now: Date.now() });
  expect(await states()).toEqual(["stable broken", "fast broken"]);
  await graph.promote("1.0.0", { channels: ["fast"], reinstate: true, now: 0 });
  expect(await states()).toEqual(["stable broken", "fast offered"]);
});

test.each(["stable", "another"])(
  "promoting a withdrawn release to %s is refused, and repairs the graph",
  async (channel) => {
    const graph = await serveChannels();
    await graph.promote("1.0.0");
    await (await graph.open()).add(withdrawal("1.0.0") as any);
    await expect(graph.promote("1.0.0", { channels: [channel] })).rejects.toThrow(/withdrawn: broken\n.*--reinstate/);
    expect(await graph.published()).toMatchObject([{ channels: [{ channel: "stable", withdrawn: "broken" }] }]);
  },
);

test("a withdrawal from one channel does not bar another", async () => {
  const graph = await serveChannels();
  await graph.promote("1.0.0");
  await graph.change(withdrawal("1.0.0", { channels: ["stable"] }));
  await graph.promote("1.0.0", { channels: ["fast"] });
  const [{ channels }] = await graph.published();
  expect(channels.map(({ withdrawn = "offered" }) => withdrawn)).toEqual(["broken", "offered"]);
});

test("a graph holds nothing that a cluster could not write into its status, or a terminal show", async () => {
  const graph = await serveChannels();
  const channels = Array.from({ length: 201 }, (_, index) => `c${index}`);
  await expect(graph.promote("1.0.0", { channels })).rejects.toThrow("at most 200 channels");
  const promotion = (since: string) => ({
    type: "Promote",
    ...facts("1.0.0", { url: "half \ud800\r\n\u001b" }),
    offers: channels.map((channel) => ({ channel, since, phaseInSeconds: 1e8 })),
  });
  await expect(graph.change(promotion("9999-12-31T00:00:00Z"))).rejects.toThrow("since");
  await graph.change(promotion("2026-01-01T00:00:00Z"));
  expect(await graph.published()).toMatchObject([{ url: "half \ufffd\n\\u001b", channels: { length: 200 } }]);
});

test("a repeated promote keeps the start of a phase-in, and one after a withdrawal starts anew", async () => {
  const graph = await serveChannels();
  const after = async (now: number, phaseInSeconds?: number) => {
    await graph.promote("1.0.0", { now, phaseInSeconds, reinstate: true });
    const { since, phaseInSeconds: length } = (await graph.published())[0]!.channels[0]!;
    return [Date.parse(since), length];
  };
  expect(await after(day, 600)).toEqual([day, 600]);
  expect([await after(2 * day, 600), await after(3 * day)]).toEqual([
    [day, 600],
    [day, 600],
  ]);
  expect((await graph.open()).changes).toHaveLength(1);
  expect(await after(4 * day, 60)).toEqual([day, 60]);
  await graph.change(withdrawal("1.0.0"));
  expect(await after(5 * day, 60)).toEqual([5 * day, 60]);
});

test("a damaged graph is rebuilt, and one of a newer format is left alone", async () => {
  const graph = await serveChannels();
  const put = async (content: object) => {
    const config = await putBytes(graph.remote, "application/vnd.keelson.channels+json", jsonBytes(content));
    await graph.remote.putManifest(createManifest({ config, layers: [config] }), graphTag);
  };
  await put({ format: 1 });
  await expect(graph.promote("1.0.0")).rejects.toThrow(/is damaged.*Delete the tag/);
  graph.registry.content.delete(graphTag);
  await graph.promote("1.0.0");
  await put({ format: 1, changes: [{}] });
  await graph.promote("1.0.1");
  expect(versions(await graph.published())).toEqual(["1.0.1", "1.0.0"]);
  await put({ format: 2 });
  await expect(graph.promote("1.0.2")).rejects.toThrow("format 2, which only a newer Keelson can read");
});

test.each([412, 201])("a registry that answers %i and keeps the old graph gets a clear error", async (status) => {
  const graph = await serveChannels();
  await graph.promote("1.0.0");
  graph.registry.intercept = ({ method, url }, response) =>
    method === "PUT" && url!.endsWith(graphTag) && response.writeHead(status).end();
  await expect(graph.promote("1.0.1")).rejects.toThrow(
    /clusters do not see it yet.*immutable, exempt the tag keelson-channels/,
  );
});

test("a mirror's graph comes first, even where mirrors are limited to digests", async () => {
  const [source, mirror] = [await serveChannels(), await serveChannels()];
  const mirrors = [{ source: source.repository, mirrors: [mirror.repository], digestsOnly: true }];
  const reader = new GraphReader();
  const read = async () => versions(await reader.read(source.repository, { proxy: {}, mirrors }));
  await source.promote("1.0.1");
  expect(await read()).toEqual(["1.0.1"]);
  await mirror.promote("1.0.0");
  expect(await read()).toEqual(["1.0.0"]);
});
