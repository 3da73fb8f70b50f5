import { stripVTControlCharacters } from "node:util";
import { expect, test } from "vitest";
import { changedRows, fleetFrame, fleetText } from "../../../../src/cli/fleet/status-text.ts";
import { fleetStatus } from "../../../../src/fleet/status.ts";

const healthy = (name) => ({ name, version: "1.0.0", state: "Healthy", summary: "all is well" });
const failing = (name) => ({
  ...healthy(name),
  target: "1.1.0",
  state: "Failing",
  summary: "Failing: Job a has failed",
});
const statusOf = (rows) => fleetStatus(rows.map((row) => ({ row, key: "" })));

test("the table is followed by the shared causes and the totals", () => {
  expect(stripVTControlCharacters(fleetText(statusOf([healthy("a"), failing("b"), failing("c")])))).toBe(
    [
      "CLUSTER   VERSION          STATE     SUMMARY",
      "a         1.0.0            Healthy   all is well",
      "b         1.0.0 -> 1.1.0   Failing   Failing: Job a has failed",
      "c         1.0.0 -> 1.1.0   Failing   Failing: Job a has failed",
      "",
      "b, c: Failing: Job a has failed",
      "",
      "3 clusters: 2 Failing, 1 Healthy",
    ].join("\n"),
  );
});

test("a terminal that is too small gets the totals and the worst rows, and says how many more there are", () => {
  const status = statusOf([...Array.from({ length: 99 }, (_, index) => healthy(`a${index}`)), failing("z")]);
  const lines = stripVTControlCharacters(fleetFrame(status, { rows: 10, columns: 100 })).split("\n");
  expect(lines.map((line) => line.split("  ")[0])).toEqual([
    "100 clusters: 1 Failing, 99 Healthy",
    "",
    "CLUSTER",
    "z",
    "a0",
    "a1",
    "a2",
    "and 96 more clusters",
  ]);
});

test("only rows that changed are printed again", () => {
  const [before, after] = [statusOf([healthy("a"), healthy("b")]), statusOf([healthy("a"), failing("b")])];
  expect(changedRows(before, after, 0)).toEqual([
    "1970-01-01T00:00:00Z  b  1.0.0 -> 1.1.0  Failing  Failing: Job a has failed",
  ]);
});

test("text from a cluster cannot control the terminal, or start a line", () => {
  const evil = "x\u001b]0;title\u0007\nforged";
  const status = statusOf([1, 2].map((n) => ({ name: evil + n, version: evil, state: "Failing", summary: evil })));
  const text = [fleetText(status), ...changedRows(statusOf([]), status, 0)].join("\n");
  expect(text).toContain("\\u001b]0;title");
  for (const raw of ["\u001b]", "\u0007", "\nforged"]) expect(text).not.toContain(raw);
});
