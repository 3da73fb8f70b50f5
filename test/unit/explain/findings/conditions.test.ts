import { expect, test } from "vitest";
import { completedHistory, updatingHistory, waitingOn } from "../clusters.ts";
import { clusterVersion, condition, diagnosisOf, operator } from "../fixtures.ts";

test("upstream's failures to write one missing kind are one finding, before the operators", () => {
  const lines = Array.from(
    { length: 30 },
    (_, index) =>
      `Could not update servicemonitor "ns${index}/metrics" (${index} of 400): the server does not recognize this resource, check extension API servers`,
  );
  const message = [
    "Multiple errors are preventing progress:",
    "Cluster operator monitoring is degraded",
    ...lines,
  ].join("\n* ");
  const monitoring = operator("monitoring", "4.1.0", [condition("Degraded", "True")]);
  const { findings } = diagnosisOf([
    clusterVersion(completedHistory, [condition("Failing", "True", message)]),
    monitoring,
  ]);
  expect(findings.map(({ title }) => title)).toEqual([
    "The kind servicemonitor is not served, which stops 30 objects",
    "Operator monitoring is degraded",
  ]);
});

test("ClusterVersion alone still tells what is awaited", () => {
  const { state, findings } = diagnosisOf([clusterVersion(updatingHistory, waitingOn("etcd"))]);
  expect([state, findings[0].seen]).toEqual(["Progressing", expect.stringContaining("waiting on etcd")]);
});

test.each([
  ["a note, while that is recent", 2, ["console", "dns"], "Healthy", "Recovered"],
  ["a failure, once ClusterVersion should have followed", 60, ["console", "dns"], "Failing", "Recovered"],
  ["not assumed of one that is not in the dump", 2, ["dns"], "Failing", "Other"],
])("the recovery of the operators that upstream's Failing names is %s", (_, minutes, names, state, cause) => {
  const failing = condition("Failing", "True", "Cluster operators console, dns are not available", 90);
  const changes = [condition("Available", "True", "", minutes), condition("Degraded", "False", "", 500)];
  const diagnosis = diagnosisOf([
    clusterVersion(completedHistory, [failing]),
    ...names.map((name) => operator(name, "4.1.0", changes)),
  ]);
  expect(diagnosis).toMatchObject({ state, findings: [{ cause }] });
  expect(diagnosis.summary).not.toContain("all is well");
});

test("an update of which the dump has no operators is not said to have nothing in its way", () => {
  expect(diagnosisOf([clusterVersion(updatingHistory)]).caveat).toBe("nothing is in the way in what the dump holds");
});
