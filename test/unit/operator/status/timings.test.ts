import { expect, test } from "vitest";
import { withAbandoned, withCompleted, withHolds } from "../../../../src/operator/status/timings.ts";
import { entry, releaseState } from "../../explain/fixtures.ts";

const report = (more = {}, version = "1.1.0"): any => releaseState(version, more).status.rollout;
const at = (second) => new Date(1000 * second).toISOString();
const paused = report({ paused: {} });
const suspended = { reason: "Suspended", holds: "Component" };
/** Publishes one report a second. */
const published = (...reports) => reports.reduce((before, next, i) => withHolds(next, before, 1000 * i), undefined);

test("a pause is recorded from its first report to the first without it", () => {
  expect(published(report(), paused, paused, report(), report(), paused).held).toEqual([
    { from: at(1), until: at(3) },
    { from: at(5) },
  ]);
});

test("a pause ends when the next run level starts", () => {
  const resumed = report({ levels: [{ startedAt: at(0) }, { startedAt: at(2.5) }, {}] });
  expect(published(report(), paused, paused, resumed).held).toEqual([{ from: at(1), until: at(2.5) }]);
});

test("a suspension holds a rollout only when nothing else does", () => {
  const both = report({ verdicts: [suspended, { reason: "JobRunning", holds: "Component" }] });
  expect(published(both, report({ verdicts: [suspended] }), paused).held).toEqual([
    { from: at(1), until: at(2), suspended: true },
    { from: at(2) },
  ]);
});

test("another release starts with no holds", () => {
  expect(published(paused, report({}, "1.0.0"))).toEqual(report({}, "1.0.0"));
});

test("of many pauses, the longest are kept", () => {
  const short = Array.from({ length: 30 }, () => [report(), paused]).flat();
  const { held } = published(paused, paused, ...short);
  expect([held.length, held[0], held.at(-1)]).toEqual([20, { from: at(0), until: at(2) }, { from: at(61) }]);
});

test("each history entry is recorded once, also for the same version", () => {
  const [first, second] = [entry("1.1.0", 9), entry("1.1.0", 5)];
  let timings;
  for (const one of [first, second, second]) timings = withCompleted({ timings }, report(), one, 0);
  expect(timings.map(({ startedTime }) => startedTime)).toEqual([second.startedTime, first.startedTime]);
});

test("an update that another request replaces is recorded, with its pause ended", () => {
  const rollout = published(paused);
  expect(withAbandoned({ rollout }, entry("1.1.0", 9), 2000)).toMatchObject([
    { version: "1.1.0", abandonedAt: at(2), held: [{ from: at(0), until: at(2) }] },
  ]);
  for (const other of [entry("1.1.0", 9, 8), entry("1.2.0", 9)])
    expect(withAbandoned({ rollout, timings: [] }, other, 2000)).toEqual([]);
});
