import { expect, test } from "vitest";
import { checkRollback, rollbackAdvice } from "../../../src/updates/rollback-check.ts";
import { withPassed, withRecord } from "../../../src/updates/rollback-records.ts";

/** Oldest first. A `?` marks an entry that did not complete. `points` gives each version's, as states by ID. */
function factsOf(text: string, points = {}, allowsRollback = true) {
  const history = text
    .split(" ")
    .map((word, index) => {
      const version = `${word.replace("?", "")}.0`.split(".").slice(0, 3).join(".");
      const state = word.endsWith("?") ? "Partial" : "Completed";
      return { version, image: `release:${version}`, state, startedTime: String(index) };
    })
    .toReversed();
  const rollbacks = history.map((entry) => ({
    ...entry,
    allowsRollback,
    points: Object.entries(points[entry.version] ?? {}).map(([id, state]) => ({
      id,
      object: id,
      reason: "why",
      state,
    })),
  }));
  return { history, status: { stored: history, rollbacks } };
}

const answer = (facts, waived?) => {
  const check = checkRollback(facts, waived);
  return check.possible ? check.target.version : check.reason;
};

test.each([
  ["1.0?", "Installing"],
  ["1.0", "NoEarlierRelease"],
  ["1.0 2.0?", "1.0.0"],
  ["1.0 1.1? 1.2", "1.0.0"],
  ["0.9 1.0 1.1 1.0?", "UnderWay"],
  ["0.9 1.0 1.1 1.0", "AlreadyRolledBack"],
  ["1.0 1.1 1.0? 1.1?", "NoEarlierRelease"],
])("a rollback after %s gives %s", (history, expected) => {
  expect(answer(factsOf(history))).toBe(expected);
});

test.each([
  ["1.0.0 1.0.1?", "1.0.0"],
  ["1.0.0 1.1.0?", "ClusterVersionRollback"],
  ["1.0.0 1.0.1? 1.0.2?", "ClusterVersionRollback"],
])("upstream's rule gives, after %s, %s", (history, expected) => {
  expect(answer(factsOf(history, {}, false))).toBe(expected);
});

test.each([
  ["is ahead", "1.0 1.1?", { "1.1.0": { a: "Ahead" } }, "1.0.0"],
  ["is passed", "1.0 1.1?", { "1.1.0": { a: "Passed" } }, "PointOfNoReturn"],
  ["may be passed", "1.0 1.1?", { "1.1.0": { a: "Unknown" } }, "PointOfNoReturn"],
  ["was passed before a retarget", "1.0 1.1? 1.2?", { "1.1.0": { a: "Passed" } }, "PointOfNoReturn"],
  ["was passed before a change of values", "1.0 1.1 1.1 1.1?", { "1.1.0": { a: "Passed" } }, "PointOfNoReturn"],
  ["was passed in an earlier update", "1.0 1.1 1.2?", { "1.1.0": { a: "Passed" } }, "1.1.0"],
  ["the target has too", "1.0 1.1?", { "1.0.0": { a: "Ahead" }, "1.1.0": { a: "Passed" } }, "1.0.0"],
  ["has changed", "1.0 1.1?", { "1.0.0": { a: "Passed" }, "1.1.0": { b: "Passed" } }, "PointOfNoReturn"],
])("a point that %s", (_title, history, points, expected) => {
  expect(answer(factsOf(history, points))).toBe(expected);
});

test("a release with no record forbids the rollback, until that is waived", () => {
  const facts = factsOf("1.0 1.1? 1.2?");
  facts.status.rollbacks.splice(1, 1);
  expect([answer(facts), answer(facts, ["PointOfNoReturn"])]).toEqual(["PointOfNoReturn", "1.0.0"]);
});

test("a release that is not stored must be pulled by name", () => {
  const facts = factsOf("1.0 1.1?");
  expect(answer({ ...facts, status: { ...facts.status, stored: [] } })).toBe("NotStored");
});

test("acceptances that were never written push out no record", () => {
  const { history, status } = factsOf("1.0 1.1?", { "1.1.0": { a: "Ahead" } });
  let rollbacks = withPassed(status.rollbacks, "release:1.1.0", "a");
  for (let time = 10; time < 40; time++)
    rollbacks = withRecord(rollbacks, { ...rollbacks[0], version: "1.2.0", startedTime: String(time) }, history);
  expect(checkRollback({ history, status: { ...status, rollbacks } }).message).toBe(
    "1.1.0 has passed its point of no return, a: why",
  );
});

test("a rollback is advised for an update, and not for a change of values", () => {
  expect(["1.0 1.1?", "1.0 1.1 1.1?"].map((history) => rollbackAdvice(factsOf(history)) ?? "none")).toEqual([
    "To go back to 1.0.0: keelson rollback",
    "none",
  ]);
});
