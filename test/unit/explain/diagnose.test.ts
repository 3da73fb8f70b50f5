import { expect, test } from "vitest";
import { updatingHistory, waitingOn } from "./clusters.ts";
import { clusterVersion, condition, diagnosisOf, operator, pod, podStatuses } from "./fixtures.ts";

test("a broken operator comes before the one that is updating, although it holds nothing", () => {
  const broken = operator("console", "4.1.0", [condition("Available", "False", "no route", 300)]);
  const { findings } = diagnosisOf([
    clusterVersion(updatingHistory, waitingOn("etcd")),
    broken,
    operator("etcd", "4.1.0"),
  ]);
  expect(findings.map(({ cause }) => cause)).toEqual(["Unavailable", "OldVersion"]);
});

test("a dump with no release and no operator is never called healthy", () => {
  expect(diagnosisOf([pod("net", "ok", podStatuses.Ready)]).state).toBe("Unknown");
});
