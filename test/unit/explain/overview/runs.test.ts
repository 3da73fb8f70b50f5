import { expect, test } from "vitest";
import { earlierUpdate, level, updatingWith } from "../clusters.ts";
import { ago, clusterVersion, entry, lease, overviewFor, releaseState } from "../fixtures.ts";

const minute = 60_000;
const timing = (version, started, finished, more = {}) => ({
  version,
  mode: "Updating",
  startedTime: ago(started),
  levels: [level("10", started, finished)],
  ...more,
});
/** 1.1 is abandoned, rolled back, and then completes. Its values are changed, and 1.2 begins. */
const history = [
  entry("1.2.0", 1),
  entry("1.1.0", 20, 19),
  entry("1.1.0", 40, 30),
  entry("1.0.0", 60, 58),
  { ...entry("1.1.0", 80), completionTime: ago(60) },
  entry("1.0.0", 900, 800),
];
const timings = [
  timing("1.1.0", 20, 19),
  timing("1.1.0", 40, 30),
  timing("1.0.0", 60, 58),
  timing("1.1.0", 80, undefined, { abandonedAt: ago(60) }),
  timing("1.0.0", 900, 800, { mode: "Installing" }),
];
const overviewWith = (records) =>
  overviewFor([
    clusterVersion(history),
    lease(),
    releaseState("1.2.0", { levels: [level("10", 1)] }, { timings: records }),
  ]);

test.each([
  ["name their entry", timings],
  ["are of an older Keelson", timings.map((one) => ({ ...one, startedTime: undefined }))],
])("each history entry has its own timeline, if the records %s", (_, records) => {
  const { timelines } = overviewWith(records);
  expect(timelines.map(({ kind, abandoned, milliseconds }) => [kind, abandoned, milliseconds / minute])).toEqual([
    ["Update", false, 1],
    ["Values", false, 1],
    ["Update", false, 10],
    ["Rollback", false, 2],
    ["Update", true, 20],
    ["Install", false, 100],
  ]);
  expect(timelines.map(({ startedTime }) => startedTime)).toEqual(history.map(({ startedTime }) => startedTime));
});

test.each([
  ["timings", timings],
  ["the history", []],
])("only completed updates in %s feed the estimate of an update", (_, records) => {
  expect(overviewWith(records).secondsLeft).toBe(9 * 60);
});

const pausedUpdate = { ...earlierUpdate, held: [{ from: ago(96), until: ago(90) }] };

test("time on hold is shown apart from the run level that it falls in", () => {
  const [{ spans, held, heldMilliseconds }] = overviewFor(updatingWith([], [pausedUpdate])).timelines;
  expect(spans.map(({ working }) => working / minute)).toEqual([2, 4, 5]);
  expect([held, heldMilliseconds]).toEqual([
    [{ by: "Pause", start: 4 * minute, end: 10 * minute, finished: true }],
    6 * minute,
  ]);
});

test("time on hold is left out of the estimate, in the earlier update and in this one", () => {
  const levels = [level("10", 5, 4), level("20", 4), level("30")];
  const held = [{ from: ago(3), until: ago(0) }];
  expect(overviewFor(updatingWith(levels, [pausedUpdate], { held })).secondsLeft).toBe((3 + 5) * 60);
});
