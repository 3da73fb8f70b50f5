import { expect, test } from "vitest";
import { diagnose } from "../../../../src/explain/diagnose.ts";
import { stateToExplain } from "../../../../src/explain/state.ts";
import { clusterVersion, condition, entry, now, operator, releaseState } from "../fixtures.ts";

function shown(extension: unknown, snapshot = {}, more: object[] = []) {
  const { status, ...dns } = operator("dns", "1.0.0", [condition("Degraded", "True")]);
  const objects: any[] = [
    clusterVersion([entry("1.0.0", 9, 8)]),
    { ...dns, status: { ...status, extension } },
    ...more,
  ];
  const { findings } = diagnose(
    stateToExplain({ source: "test", origin: "Saved", takenAt: now, objects, gaps: [], ...snapshot }),
  );
  return findings.find(({ cause }) => cause === "Degraded")!.under.map(({ object, text }) => `${object} ${text}`);
}

test("an operator's words are shown, and its state and secrets are not", () => {
  const extension = { worker: "2 of 3 done", tries: 4, "keelson.dev/timers": { a: 1 }, apiToken: "hunter2" };
  expect(shown(extension)).toEqual(["status.extension worker: 2 of 3 done", "status.extension tries: 4"]);
});

test("a large extension is cut", () => {
  const lines = shown(Object.fromEntries(Array.from({ length: 100 }, (_, index) => [`k${index}`, "x".repeat(9000)])));
  expect([lines.length, lines[0].length, lines[7]]).toEqual([8, 421, "status.extension …: 93 more"]);
});

test("in a live cluster with values, it is shown only once they can be masked", () => {
  const state = [releaseState("1.0.0", { mode: "Reconciling" }, { values: {} })];
  expect(shown({ a: "is hunter2" }, { origin: "Live" }, state)).toEqual([]);
  expect(shown({ a: "is hunter2" }, { origin: "Live", withheld: ["hunter2"] }, state)).toEqual([
    "status.extension a: is (masked)",
  ]);
});
