import { expect, test } from "vitest";
import { kinds } from "../../../src/api/kinds.ts";
import { viewOf } from "../../../src/cli/dashboard/start.ts";
import { completedHistory, level, updatingHistory, updatingWith, waitingOn } from "./clusters.ts";
import {
  ago,
  clusterVersion,
  condition,
  diagnosisOf,
  entry,
  now,
  operator,
  pod,
  podStatuses,
  workload,
} from "./fixtures.ts";

const bad = (name: string, type: string, minutes: number) =>
  operator(name, "4.2.0", [condition(type, type === "Degraded" ? "True" : "False", "", minutes)]);
const ranked = (objects: object[]) =>
  diagnosisOf(objects).findings.map(({ severity, objects: [key] }) => `${severity} ${key.split(" ")[1]}`);

test("findings are ranked by severity and then duration, whichever the update waits on", () => {
  const operators = [
    bad("a", "Degraded", 0.1),
    bad("b", "Degraded", 30),
    bad("c", "Available", 6),
    bad("d", "Available", 20),
  ];
  expect(ranked([clusterVersion(updatingHistory, waitingOn("a")), ...operators])).toEqual([
    "Failing d",
    "Failing c",
    "Blocked b",
    "Note a",
  ]);
});

test.each([
  ["Progressing", "in an update", clusterVersion(updatingHistory)],
  ["Progressing", "in an install", clusterVersion([entry("4.2.0", 3)])],
  ["Failing", "at rest", clusterVersion(completedHistory)],
  [
    "Failing",
    "that upstream calls a failure",
    clusterVersion(updatingHistory, [condition("Failing", "True", "Cluster operator a is not available")]),
  ],
])("the state is %s for a blip %s", (state, _, version) => {
  expect(diagnosisOf([version, bad("a", "Available", 1)]).state).toBe(state);
});

test.each([
  ["etcd", 29, "Progressing"],
  ["etcd", 31, "Blocked"],
  ["machine-config", 59, "Progressing"],
])("%s, updating for %i minutes, is %s", (name, minutes, state) => {
  const slow = operator(name, "4.1.0", [condition("Progressing", "True", "", minutes)]);
  expect(diagnosisOf([clusterVersion(updatingHistory, waitingOn(name)), slow]).state).toBe(state);
});

test("an operator that is scaled to 0 is not simply updating", () => {
  const stopped = { ...workload("net", "dns-operator"), spec: { replicas: 0 } };
  const dns = operator("dns", "4.1.0", [condition("Progressing", "True", "", 1)], "net");
  const version = clusterVersion(updatingHistory, waitingOn("dns"));
  expect([diagnosisOf([version, dns]).state, diagnosisOf([version, dns, stopped]).state]).toEqual([
    "Progressing",
    "Blocked",
  ]);
});

const verdict = (object: object, reason: string, minutes: number, state = "Waiting") => ({
  object,
  file: "f",
  runLevel: "10",
  state,
  reason,
  message: "m",
  since: ago(minutes),
  holds: "LaterLevels",
});
const web = { ...kinds.deployment, namespace: "shop", name: "web" };
const tookLong = { version: "1.1.0", mode: "Updating", levels: [level("10", 100, 90)] };

test.each([
  ["has just begun", 1, [], podStatuses.Ready, ["Progressing", "Working", true]],
  ["is overdue", 11, [], podStatuses.Ready, ["Blocked", "Waiting", false]],
  ["is always slow here", 11, [tookLong], podStatuses.Ready, ["Progressing", "Working", true]],
  ["has a pod that crashes", 1, [], podStatuses.CrashLoop, ["Blocked", "Waiting", false]],
])("the diagnosis and the overview agree on a rollout that %s", (_, minutes, timings, status, expected) => {
  const cluster = updatingWith([level("10", minutes)], timings, {
    verdicts: [verdict(web, "WorkloadRollingOut", minutes)],
  });
  const objects: any[] = [...cluster, workload("shop", "web"), pod("shop", "web", status)];
  const { diagnosis, overview } = viewOf({ source: "test", origin: "Live", takenAt: now, objects, gaps: [] });
  expect([diagnosis.state, overview.levels[0].state, overview.waits[0].routine]).toEqual(expected);
});

test("in Keelson's report, an operator's trouble is as old as its condition", () => {
  const verdicts = ["a", "b"].map((name) =>
    verdict({ ...kinds.clusterOperator, name }, "ClusterOperatorNotAvailable", 1, "Failed"),
  );
  expect(ranked([...updatingWith([], [], { verdicts }), bad("a", "Available", 1), bad("b", "Available", 20)])).toEqual([
    "Failing b",
    "Note a",
  ]);
});

test.each([
  ["batch/v1beta1", "kubectl api-resources --api-group=batch"],
  ["flowcontrol.apiserver.k8s.io/v1beta2", "kubectl api-resources"],
  ["gateway.networking.k8s.io/v1", "Install its CustomResourceDefinition"],
])("%s that is not served needs a person, who is told: %s", (apiVersion, advice) => {
  const missing = verdict({ apiVersion, kind: "A", name: "a" }, "UpdatePayloadResourceTypeMissing", 1);
  const verdicts = [{ ...missing, need: `kind A in ${apiVersion}`, failsAt: ago(-1) }];
  const { state, findings } = diagnosisOf(updatingWith([], [], { verdicts }));
  expect([state, findings[0].next[0]]).toEqual(["Blocked", expect.stringContaining(advice)]);
});

test.each([
  [20, "Progressing"],
  [40, "Failing"],
])("upstream's install, with an operator that has not reported for %i minutes, is %s", (minutes, state) => {
  const silent = { ...operator("dns", undefined), metadata: { name: "dns", creationTimestamp: ago(minutes) } };
  expect(diagnosisOf([clusterVersion([entry("4.2.0", minutes)], waitingOn("dns")), silent]).state).toBe(state);
});
