import fc from "fast-check";
import { expect, test } from "vitest";
import type { HistoryEntry } from "../../../src/api/cluster-version.ts";
import { isValuesChange, recordCompletion, recordTarget, recordValuesChange } from "../../../src/updates/history.ts";
import { historyOf, release } from "./fixtures.ts";

const now = Date.parse("2026-03-01T12:00:00Z");
const time = "2026-03-01T12:00:00Z";
const target = (version: string, verified = true) => ({ ...release(version), verified });
const patches = (minor: string, newest: number, oldest: number) =>
  Array.from({ length: newest - oldest + 1 }, (_, index) => `${minor}.${newest - index}`);

test("a new target heads the history, and ends an unfinished one without completing it", () => {
  const history = recordTarget(historyOf("~1.1.0", "1.0.0"), { ...target("1.1.1"), acceptedRisks: "some" }, now);
  expect(history).toEqual([
    { ...target("1.1.1"), state: "Partial", startedTime: time, completionTime: null, acceptedRisks: "some" },
    { ...historyOf("~1.1.0")[0], completionTime: time },
    ...historyOf("1.0.0"),
  ]);
});

test("the same target again changes nothing, except that verified rises", () => {
  const first = recordTarget([], { ...target("1.0.0", false), acceptedRisks: "forced" }, now);
  const verified = recordTarget(first, target("1.0.0"), now + 5000);
  expect(verified).toEqual([{ ...first[0], verified: true }]);
  expect(recordTarget(verified, target("1.0.0", false), now + 9000)).toEqual(verified);
});

test("the same version from another image is a new entry", () => {
  expect(recordTarget(historyOf("1.0.0"), { ...target("1.0.0"), image: "multi" }, now)).toHaveLength(2);
});

test("completion is stamped once, on the head alone", () => {
  const done = recordCompletion(historyOf("~1.1.1", "~1.1.0"), now);
  expect(done).toMatchObject([{ state: "Completed", completionTime: time }, { state: "Partial" }]);
  expect(recordCompletion(done, now + 5000)).toEqual(done);
});

test.each([
  ["the oldest ordinary patch", patches("1.0", 99, 0), "1.0.1"],
  ["a patch, not the ends of a minor", [...patches("1.1", 96, 0), ...patches("1.0", 2, 0)], "1.0.1"],
  ["a patch, not a partial between minors", [...patches("1.1", 96, 0), "~1.1.0-rc.1", "1.0.1", "1.0.0"], "1.1.1"],
  ["a partial between patches first", [...patches("1.0", 99, 11), "~1.0.10", ...patches("1.0", 9, 0)], "1.0.10"],
])("the 101st entry displaces %s", (_, versions, gone) => {
  const kept = recordTarget(historyOf(...versions), target("9.0.0"), now).map(({ version }) => version);
  expect(kept).toEqual(["9.0.0", ...versions.map((text) => text.replace("~", "")).filter((text) => text !== gone)]);
});

test("100 entries remain, with the install, the newest five and the latest completed", () => {
  const steps = fc.array(fc.tuple(fc.nat(3), fc.nat(30)), { minLength: 101, maxLength: 140 });
  fc.assert(
    fc.property(steps, (list) => {
      let history: HistoryEntry[] = [];
      const versions = list.map(([minor], index) => `1.${minor}.${index}`);
      list.forEach(([, luck], index) => {
        history = recordTarget(history, target(versions[index]!), now);
        if (luck === 0) history = recordCompletion(history, now);
      });
      expect(history).toHaveLength(100);
      expect(history.at(-1)!.version).toBe(versions[0]);
      expect(history.slice(0, 5).map(({ version }) => version)).toEqual(versions.slice(-5).toReversed());
      const latest = versions[list.findLastIndex(([, luck]) => luck === 0)];
      expect(history.find(({ state }) => state === "Completed")?.version).toBe(latest);
    }),
    { numRuns: 20 },
  );
});

test("changes of values never push an earlier release out of the history", () => {
  let history = historyOf("1.0.2", "1.0.1", "1.0.0");
  for (let count = 0; count < 150; count++) history = recordCompletion(recordValuesChange(history, now), now);
  expect(history).toHaveLength(100);
  expect(history.slice(-3)).toEqual(historyOf("1.0.2", "1.0.1", "1.0.0"));
});

test.each([
  [["~1.0.0", "1.0.0"], true],
  [["~1.0.0", "~1.0.0", "1.0.0"], true],
  [["~1.0.1", "~1.0.1", "1.0.0"], false],
  [["~1.0.0", "~1.0.1", "1.0.0"], false],
  [["~1.0.0", "~1.0.0"], false],
])("whether the rollout of %j changes only values: %s", (versions, expected) => {
  expect(isValuesChange(historyOf(...versions))).toBe(expected);
});
