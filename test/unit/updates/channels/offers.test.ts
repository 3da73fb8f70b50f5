import { expect, test } from "vitest";
import { toCincinnati } from "../../../../src/updates/channels/export.ts";
import { offersTo, offerTime } from "../../../../src/updates/channels/offers.ts";
import { parseGraph } from "../../../../src/updates/graph.ts";
import { digestOf, facts } from "../../../support/channels.ts";
import { clusterID } from "../fixtures.ts";

const [repository, since] = ["registry.test/shop", "2026-01-01T00:00:00Z"];
const inChannel = (more = {}) => ({ channels: [{ channel: "stable", since, phaseInSeconds: 0, ...more }] });
const promoted = (version: string, more = {}) => ({ ...facts(version), ...inChannel(), risks: [], ...more });
const releases = [
  promoted("2.0.0"),
  promoted("1.2.0", { previous: ["1.0.0", "1.1.1"] }),
  promoted("1.1.1", {
    risks: [
      { name: "Old", message: "m", from: ["<1.0.1"] },
      { name: "Big", message: "m", url: "https://notes.test/", promql: "big", from: ["1.0.x"] },
    ],
  }),
  promoted("1.1.0", inChannel({ withdrawn: "loses data" })),
  promoted("1.0.2", inChannel({ channel: "fast" })),
  promoted("1.0.1"),
  promoted("1.0.0"),
];
const offers = (version: string, channel = "stable", all = releases): any =>
  offersTo({ repository, channel, version, clusterID, toMulti: false }, all);
const summary = ({ updates }) =>
  updates.map(({ release, risks }) => [release.version, ...risks.map(({ name }) => name)].join(" "));

test.each([
  ["1.0.0", ["1.1.1 Old Big", "1.0.1"], []],
  ["1.0.1", ["1.1.1 Big"], []],
  ["1.1.1", ["1.2.0"], []],
  ["2.0.0", [], []],
  ["1.1.0", ["1.1.1"], ["1.1.0, was withdrawn from channel stable: loses data"]],
  ["1.0.7", ["1.1.1 Big"], ["does not hold the current version"]],
  ["1.2.0", [], ["1.2.0 to 2.0.0 changes the major version"]],
])("%s is offered %j", (version, expected, notes) => {
  expect(summary(offers(version))).toEqual(expected);
  expect(offers(version).notes).toEqual(notes.map((note) => expect.stringContaining(note)));
});

test.each([
  [{ allowsHops: true, previous: ["1.9.0"] }, ["2.0.0"]],
  [{ allowsHops: true, previous: ["1.8.0"] }, []],
  [{ allowsHops: true }, []],
  [{ previous: ["1.9.0"] }, []],
])("with a new major version of %j, 1.9.0 is offered %j", (more, expected) => {
  expect(summary(offers("1.9.0", "stable", [promoted("2.0.0", more), promoted("1.9.0")]))).toEqual(expected);
});

test("a cluster learns of the withdrawal of another build, and of one from all channels, but not of older ones", () => {
  const all = [
    promoted("1.0.3", { ...inChannel({ channel: "fast", withdrawn: "all" }), withdrawn: "all" }),
    promoted("1.0.2", inChannel({ channel: "fast", withdrawn: "only there" })),
    ...["1.0.1+ff", "1.0.1+aa", "1.0.1-rc.1"].map((version) => promoted(version, inChannel({ withdrawn: "bad" }))),
  ];
  expect(offers("1.0.1+ff", "stable", all).withdrawn).toMatchObject([{ version: "1.0.3" }, { version: "1.0.1+aa" }]);
});

test("a version that nothing leads from, and an unknown channel, are told why", () => {
  expect(offers("1.1.5")).toMatchObject({
    reason: "VersionNotFound",
    message: expect.stringContaining("1.2.0 does not list 1.1.5"),
  });
  expect(offers("1.0.0", "stabel")).toMatchObject({
    reason: "UnknownChannel",
    message: expect.stringContaining("It has: fast, stable"),
  });
});

test("turns in a phase-in are spread evenly, differ by release, and never change", () => {
  const offer = { channel: "stable", since, phaseInSeconds: 1000 };
  const turn = (id: string, version: string) => (offerTime(id, digestOf(version), offer) - Date.parse(since)) / 1000;
  const ids = Array.from({ length: 4000 }, (_, index) => `cluster-${index}`);
  const early = ids.filter((id) => turn(id, "1.0.1") < 250);
  expect(early.length / ids.length).toBeCloseTo(0.25, 1);
  expect(early.filter((id) => turn(id, "1.0.2") < 250).length / early.length).toBeCloseTo(0.25, 1);
  expect(turn(clusterID.toUpperCase(), "1.0.1")).toMatchInlineSnapshot(`812`);
});

test("the Cincinnati file offers every promoted version what the repository does", () => {
  const { graph, notes } = toCincinnati(releases, { repository, channel: "stable", now: 0 });
  for (const { version } of releases) {
    const { current, updates } = offers(version);
    expect(parseGraph(JSON.parse(JSON.stringify(graph)), version)).toEqual({ current, updates, dropped: [] });
  }
  expect(notes).toEqual([]);
});

test("the file offers a release only after its phase-in, and names the versions that it cannot hold", () => {
  const phased = [
    promoted("1.0.1", { ...inChannel({ phaseInSeconds: 60 }), previous: ["0.9.0", "1.0.0"] }),
    promoted("1.0.0"),
  ];
  const at = (seconds: number) =>
    toCincinnati(phased, { repository, channel: "stable", now: Date.parse(since) + seconds * 1000 });
  expect(at(59)).toMatchObject({
    graph: { edges: [] },
    notes: [expect.stringContaining("after 2026-01-01T00:01:00Z")],
  });
  expect(at(60)).toMatchObject({ graph: { edges: [[0, 1]] }, notes: [expect.stringContaining("clusters at 0.9.0")] });
});

test("the file warns of builds that upstream cannot tell apart", () => {
  const builds = ["1.0.1", "1.0.0+b", "1.0.0+a"].map((version) => promoted(version));
  expect(toCincinnati(builds, { repository, channel: "stable", now: 0 }).notes).toEqual([
    expect.stringContaining("each of 1.0.0+a, 1.0.0+b for the first"),
  ]);
});
