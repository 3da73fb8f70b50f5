import { expect, test } from "vitest";
import { changedLines } from "../../../../src/cli/status/changes.ts";
import { statusText } from "../../../../src/cli/status/text.ts";
import { hostileOverview, missingKindCluster, pendingRequest } from "../../explain/clusters.ts";
import { ago, clusterVersion, controlCharacter, entry, overviewFor, releaseState } from "../../explain/fixtures.ts";

test("a request that waits for a window is shown", () => {
  expect(statusText(overviewFor(pendingRequest("OutsideMaintenanceWindow")))).toContain("until Saturday");
});

test("objects that lack one kind are one row", () => {
  const text = statusText(overviewFor(missingKindCluster()));
  expect(text.match(/a\d+ needs.*/g)).toEqual(["a0 needs its kind (and so for 29 more)"]);
});

test("cluster text can neither drive the terminal nor start a line", () => {
  const text = statusText(hostileOverview());
  expect(text).toContain(String.raw`\u001b[2J`);
  expect(text).not.toMatch(controlCharacter);
  expect(text).not.toMatch(/^All is well/m);
});

test("a repair is shown with all its fields and managers, in the table and in the log", () => {
  const path = "spec.template.spec.containers[name=a-container-with-a-long-name].env";
  const fields = Array.from({ length: 20 }, (_, index) => `${path}[name=V${index}].value`);
  const managers = ["helm", "kubectl-edit", "kubectl-patch", "kubectl-set"];
  const object = { apiVersion: "apps/v1", kind: "Deployment", namespace: "shop", name: "web" };
  const change = { change: "Edited", fields, omittedFields: 2, managers };
  const drift = [{ object, ...change, repairedAt: ago(1), repairMilliseconds: 9 }];
  const overview = overviewFor([releaseState("1.0.0", {}, { drift })]);
  for (const text of [statusText(overview), changedLines(undefined, overview).join("\n")])
    expect(text).toContain(`edited at ${fields.join(", ")} and 2 more by ${managers.join(", ")}`);
});

test("a point of no return that also stops an automatic rollback is told once", () => {
  const autoRollback = { state: "Refused", text: "The update cannot roll back by itself: it drops a column" };
  const overview = {
    ...overviewFor([clusterVersion([entry("1.0.0", 9, 8)])]),
    noReturn: "No rollback: it drops a column",
    autoRollback,
  };
  expect(statusText(overview as any)).toMatch(
    /\nNo rollback: it drops a column\nThe update cannot roll back by itself(\n|$)/,
  );
});
