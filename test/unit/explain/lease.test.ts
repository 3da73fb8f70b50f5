import { expect, test } from "vitest";
import { completedHistory } from "./clusters.ts";
import { ago, clusterVersion, diagnosisOf, lease, now, releaseState, workload } from "./fixtures.ts";

const cluster = [clusterVersion(completedHistory), releaseState("4.1.0", { mode: "Reconciling" })];
const paced = { "keelson.dev/renewal-seconds": "26" };

test.each([
  ["a little late", [lease({ renewTime: ago(0.5) }, paced)], "Live", undefined],
  [
    "overdue",
    [lease({ renewTime: ago(1) }, paced)],
    "Live",
    "node-1_x last renewed it 1m ago, and should every 26s; another process can take over in 1m17s",
  ],
  ["unexpired, at an unknown pace", [lease({ renewTime: ago(1) })], "Live", undefined],
  ["renewed", [lease()], "Live", undefined],
  ["expired", [lease({ renewTime: ago(3) })], "Live", "node-1_x last renewed it 3m ago"],
  ["given up", [lease({ holderIdentity: "" })], "Saved", expect.stringContaining("gave it up")],
  ["never taken", [], "Gathered", "nobody has taken it"],
  ["old, in a dump that took minutes", [lease({ renewTime: ago(3) })], "Saved", undefined],
  ["left out of a dump", [], "Saved", undefined],
])("a lease that is %s", (_, leases, origin, seen) => {
  expect(diagnosisOf([...cluster, ...leases], origin).findings[0]?.seen).toEqual(seen);
});

test("upstream's operator, with no pod, is not running either", () => {
  const deployment = workload("openshift-cluster-version", "cluster-version-operator");
  expect(diagnosisOf([clusterVersion(completedHistory), deployment]).findings[0].title).toBe(
    "The cluster version operator is not running",
  );
});

const secondsAgo = (seconds) => now - 1000 * seconds;

test.each([
  ["has just ended", { from: secondsAgo(170), until: secondsAgo(5) }, "Unknown"],
  ["has just ended, and began at an unknown time", { until: secondsAgo(5) }, "Unknown"],
  ["ended long enough ago for a renewal", { from: secondsAgo(170), until: secondsAgo(37) }, "Failing"],
  ["began when the lease was late already", { from: secondsAgo(60), until: secondsAgo(5) }, "Failing"],
])("with an expired lease, after an outage that %s", (_, outage, state) => {
  const diagnosis = diagnosisOf([...cluster, lease({ renewTime: ago(3) }, paced)], "Live", { outage });
  expect(diagnosis.state).toBe(state);
  expect(diagnosis.findings.map(({ cause }) => cause)).toEqual(state === "Failing" ? ["NotRunning"] : []);
});

test("a renewal ends the doubt, and a lease that was given up leaves none", () => {
  const after = (spec) => diagnosisOf([...cluster, lease(spec, paced)], "Live", { outage: { until: now } }).state;
  expect([after({}), after({ holderIdentity: "", renewTime: ago(3) })]).toEqual(["Healthy", "Failing"]);
});
