import fc from "fast-check";
import { expect, test } from "vitest";
import { timestamp } from "../../../../src/api/conditions.ts";
import { assignWaves, decide } from "../../../../src/fleet/update/schedule.ts";
import { ClusterTracker } from "../../../../src/fleet/update/tracker.ts";
import { entry, noon, reading, refusal, release } from "./readings.ts";

test("a cluster belongs to the first wave that matches it", () => {
  const names = ["canary", "eu-1", "lab", "us-1"];
  expect(assignWaves(names, ["canary, us-1", "*-1"])).toEqual([0, 1, -1, 0]);
  expect(() => assignWaves(names, ["canary,eu", "*"])).toThrow('--wave "eu" matches no cluster');
  expect(() => assignWaves(names, [""])).toThrow('--wave "" matches no cluster');
  expect(() => assignWaves(names, ["*", "canary"])).toThrow('--wave "canary" matches only clusters of earlier waves');
});

/** `phases` has the waves with `|` between them. A `?` marks doubt. Gives the indexes to ask, or "Halted". */
function next(phases: string, maxConcurrent = 2, maxFailures: any = { count: 0 }) {
  const members = phases.split(" | ").flatMap((wave, index) =>
    wave.split(" ").map((word): any => {
      const standing = { phase: word.replace("?", ""), inDoubt: word.endsWith("?") };
      return { wave: index, standing, isUpdating: standing.phase === "Updating" };
    }),
  );
  const { isHalted, ask } = decide(members, { maxConcurrent, maxFailures });
  return isHalted ? "Halted" : ask.map((one) => members.indexOf(one));
}

test("nothing starts while the clusters in doubt could exceed the tolerance", () => {
  expect(next("Updating? Ready")).toEqual([]);
  expect(next("Updating? Ready", 2, { count: 1 })).toEqual([1]);
  expect(next("Unreachable? Ready", 1, { count: 1 })).toEqual([]);
  expect(next("Ready | Unreachable?")).toEqual([0]);
});

test("a later wave's update takes a place, and its failure counts, but its being ineligible does not yet", () => {
  expect(next("Ready Ready | Updating")).toEqual([0]);
  expect(next("Ready | Failed")).toBe("Halted");
  expect(next("Ready | Ineligible")).toEqual([0]);
  expect(next("Completed | Ready Ineligible")).toBe("Halted");
});

test("held clusters are awaited only once nothing else can happen", () => {
  const awaited = (...standings: object[]) => {
    const members = standings.map((standing): any => ({ wave: 0, standing }));
    return decide(members, { maxConcurrent: 1, maxFailures: { count: 0 } }).awaited.map((one) => members.indexOf(one));
  };
  const [waiting, ready, paused] = [{ phase: "Waiting" }, { phase: "Ready" }, { phase: "Updating" }];
  expect(awaited(waiting, ready)).toEqual([]);
  expect(awaited(waiting, { phase: "Updating", spentMs: 1 })).toEqual([]);
  expect(awaited({ phase: "Completed" }, waiting, ready, paused)).toEqual([1, 3]);
});

test("a percentage is of the waves so far", () => {
  expect(next("Failed | Ready Ready Ready", 1, { percent: 50 })).toBe("Halted");
  expect(next("Completed | Failed Ready Ready", 1, { percent: 25 })).toEqual([2]);
});

const seconds = (max: number) => fc.integer({ min: 0, max });
const fleets = fc.record({
  clusters: fc.array(
    fc.record({
      wave: seconds(2),
      takes: fc.integer({ min: 1, max: 4 }),
      pausedFor: seconds(5),
      skew: fc.constantFrom(0, -7200, 7200),
      fate: fc.constantFrom("Completes", "Completes", "Completes", "Completes", "Refuses", "RollsBack"),
      outage: fc.tuple(seconds(20), seconds(3)),
    }),
    { minLength: 1, maxLength: 7 },
  ),
  maxConcurrent: fc.integer({ min: 1, max: 3 }),
  tolerated: seconds(2),
  soak: seconds(3),
});

/** What a cluster says at a second, if it was asked at `askedAt`. */
function says({ takes, pausedFor, skew, fate }: any, askedAt: number | undefined, second: number) {
  const clock = (at: number) => noon + (skew + at) * 1000;
  const [now, old] = [clock(second), entry("1.0.0")];
  if (askedAt === undefined) return { now, spec: { pause: { reason: "", until: timestamp(clock(pausedFor)) } } };
  if (fate === "Refuses") return { now, request: release("1.1.0"), conditions: [refusal] };
  const partial = entry("1.1.0", "Partial", clock(askedAt));
  if (second < askedAt + takes) return { now, history: [partial, old] };
  const last = entry(fate === "Completes" ? "1.1.0" : "1.0.0", "Completed", clock(askedAt + takes));
  return { now, history: fate === "Completes" ? [last, old] : [last, partial, old] };
}

/** Runs a fleet's update second by second, with a new process at each of `kills`. Gives when each cluster was asked. */
function simulate({ clusters, maxConcurrent, tolerated, soak }: any, kills: number[] = []) {
  const askedAt: (number | undefined)[] = clusters.map(() => undefined);
  const start = () =>
    clusters.map(() => new ClusterTracker({ soakMs: soak * 1000, timeoutMs: 3_600_000, maxWaitMs: Infinity }));
  let trackers = start();
  for (let second = 0; second < 100; second++) {
    if (kills.includes(second)) trackers = start();
    const members = clusters.map((cluster: any, index: number) => {
      const [tracker, [from, length]] = [trackers[index], cluster.outage];
      if (second >= from && second < from + length) tracker.missed("no answer", second * 1000);
      else tracker.saw(reading(says(cluster, askedAt[index], second)), { to: "1.1.0" }, second * 1000);
      return { index, wave: cluster.wave, standing: tracker.standing, isUpdating: tracker.isUpdating };
    });
    const { wave, isHalted, ask } = decide<any>(members, { maxConcurrent, maxFailures: { count: tolerated } });
    if (isHalted || wave === Infinity) return { askedAt, isHalted };
    for (const { index } of ask) {
      expect(askedAt[index]).toBeUndefined();
      askedAt[index] = second;
      trackers[index].asked("", second * 1000);
    }
  }
  throw new Error("it did not end");
}

test("no request exceeds the limit or the tolerance, ignores a pause, or comes before earlier waves have soaked", () => {
  fc.assert(
    fc.property(fleets, fc.array(seconds(30)), (fleet, kills) => {
      const { askedAt, isHalted } = simulate(fleet, kills);
      const all = fleet.clusters.map((cluster, index) => {
        const start = askedAt[index] ?? Infinity;
        return { ...cluster, start, end: start + (cluster.fate === "Refuses" ? 1 : cluster.takes) };
      });
      const bad = all.filter(({ fate }) => fate !== "Completes");
      for (const { start, wave, pausedFor } of all.filter((one) => one.start < Infinity)) {
        const passedAt = all.map((one) => (one.wave < wave ? one.end + (bad.includes(one) ? 0 : fleet.soak) : 0));
        expect(start).toBeGreaterThanOrEqual(Math.max(pausedFor, ...passedAt));
        expect(all.filter((one) => one.start <= start && start < one.end).length).toBeLessThanOrEqual(
          fleet.maxConcurrent,
        );
        expect(bad.filter(({ end }) => end <= start).length).toBeLessThanOrEqual(fleet.tolerated);
      }
      expect(isHalted).toBe(bad.length > fleet.tolerated);
      expect(isHalted || !askedAt.includes(undefined)).toBe(true);
    }),
    { numRuns: 300 },
  );
});

test("a kill at any point changes no request, while every cluster answers", () => {
  fc.assert(
    fc.property(fleets, fc.array(seconds(30), { minLength: 1 }), (given, kills) => {
      const fleet = { ...given, clusters: given.clusters.map((cluster) => ({ ...cluster, outage: [0, 0] })) };
      expect(simulate(fleet, kills)).toEqual(simulate(fleet));
    }),
    { numRuns: 200 },
  );
});
