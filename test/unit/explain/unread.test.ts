import { expect, test } from "vitest";
import { diagnosisText } from "../../../src/cli/explain/text.ts";
import { changedLines } from "../../../src/cli/status/changes.ts";
import { statusText } from "../../../src/cli/status/text.ts";
import { completedHistory } from "./clusters.ts";
import { clusterVersion, condition, diagnosisOf, lease, operator, overviewFor } from "./fixtures.ts";

const version = clusterVersion(completedHistory);
const dns = operator("dns", "4.1.0");

test.each([
  ["ClusterOperator", [version]],
  ["ClusterVersion", [dns]],
  ["Pod", [version, operator("dns", "4.1.0", [condition("Available", "False")], "dns")]],
])("explain says that a dump has no %s", (kind, objects) => {
  const text = diagnosisText(diagnosisOf(objects), false);
  expect(text.match(/^Cannot read [A-Z].*/gm)).toEqual([`Cannot read ${kind}: it is not in the dump`]);
  expect(text).not.toMatch(/all is well$/m);
});

test("status says once that it is stale, and starts again when the server answers", () => {
  const [live, stale] = [{}, { stale: "no answer" }].map((more) => overviewFor([version, lease(), dns], more));
  const line = "Stale since 2026-03-01T12:00:00Z, by the cluster's clock: no answer";
  expect([changedLines(live, stale!), changedLines(stale, stale!)]).toEqual([[line], []]);
  expect(changedLines(stale, live!)).toEqual(["The API server answers again", ...changedLines(undefined, live!)]);
  expect(statusText(stale!)).toContain(`${line}\nLast seen: At 4.1.0`);
});
