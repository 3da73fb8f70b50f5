import { expect, test } from "vitest";
import { emptyRow, exitCodeOf, fleetDiffOf, rowOf } from "../../../../../src/cli/fleet/diff/result.ts";
import { fleetDiffText } from "../../../../../src/cli/fleet/diff/text.ts";

const empty = { blockers: [], waivable: [], warnings: [], unchecked: [], pointsOfNoReturn: [], changes: [] };
const row = (name: string, report: object = {}) =>
  rowOf(
    name,
    { ...empty, to: { version: "2.0.0" }, signature: { state: "Verified" }, unchanged: 1, ...report } as any,
    [],
  );
const blocked = (name: string, ...messages: string[]) =>
  row(name, { blockers: messages.map((message) => ({ reason: "Precondition", message })) });

test.each([
  ["Clear", 0, row("a")],
  ["PartlyChecked", 0, row("a", { unchecked: ["Secrets are forbidden"] })],
  ["Unknown", 2, row("a", { signature: { state: "Unknown", message: "no route" } })],
  ["Blocked", 1, blocked("a", "no")],
  ["Skipped", 0, emptyRow("a", "Skipped")],
  ["Unreachable", 2, emptyRow("a", "Unreachable")],
  ["NotInstalled", 2, emptyRow("a", "NotInstalled")],
])("%s beside a clear cluster exits with %i, and beside a blocked one with 1", (verdict, code, one) => {
  expect([one.verdict, exitCodeOf([row("b"), one]), exitCodeOf([one, blocked("b", "no")])]).toEqual([verdict, code, 1]);
});

test("equal blockers are grouped, the most common first", () => {
  expect(fleetDiffOf([blocked("a", "x", "y", "y"), row("b"), blocked("c", "y")]).blockers).toEqual([
    { message: "y", clusters: ["a", "c"] },
    { message: "x", clusters: ["a"] },
  ]);
});

test("a cluster whose values are missing shows no counts, since nothing was compared", () => {
  const text = fleetDiffText(fleetDiffOf([row("a", { blockers: [{ reason: "Values", message: "no domain" }] })]));
  expect(text).toMatch(/2\.0\.0 +- +- +- +Blocked/);
});

test("names and messages cannot control the terminal", () => {
  const text = fleetDiffText(fleetDiffOf([{ ...blocked("a\u001b[2J", "b\u001b[2J"), command: "c\u001b[2J" }]));
  expect(text.match(/.\\u001b\[2J/g)?.map(([first]) => first)).toEqual(["a", "a", "b", "c"]);
});
