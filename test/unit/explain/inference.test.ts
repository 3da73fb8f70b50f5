import { expect, test } from "vitest";
import { kinds } from "../../../src/api/kinds.ts";
import { operatorGate } from "../../../src/rollout/readiness/gates.ts";
import { completedHistory, updatingHistory, updatingWith, waitingOn } from "./clusters.ts";
import { ago, clusterVersion, condition, diagnosisOf, operator, releaseState } from "./fixtures.ts";

test("only the operator that the update waits on is a finding, and the others wait behind it", () => {
  const operators = [operator("dns", "4.1.0"), operator("etcd", "4.1.0"), operator("config", "4.2.0")];
  expect(diagnosisOf([clusterVersion(updatingHistory, waitingOn("etcd")), ...operators])).toMatchObject({
    state: "Progressing",
    findings: [
      {
        cause: "OldVersion",
        title: "Operator etcd is updating",
        expected: "operator 4.2.0",
        since: ago(10),
        behind: ["1 operator yet to update: dns"],
      },
    ],
  });
});

test("of several failing operators, the one that broke first comes first", () => {
  const down = (name: string, minutes: number) =>
    operator(name, "4.1.0", [condition("Available", "False", "down", minutes)]);
  const { findings } = diagnosisOf([clusterVersion(completedHistory), down("console", 5), down("ingress", 9)]);
  expect(findings.map(({ title }) => title)).toEqual([
    "Operator ingress is unavailable",
    "Operator console is unavailable",
  ]);
});

test.each([
  [39, "Blocked"],
  [41, "Failing"],
])("an operator degraded for %i minutes of an update is %s", (minutes, state) => {
  const degraded = operator("etcd", "4.2.0", [condition("Degraded", "True", "1 member is down", minutes)]);
  expect(diagnosisOf([clusterVersion(updatingHistory, waitingOn("etcd")), degraded])).toMatchObject({
    state,
    findings: [{ cause: "Degraded", seen: "Degraded=True: 1 member is down" }],
  });
});

test("an operator with a version of its own is not taken for one that is behind", () => {
  expect(diagnosisOf([clusterVersion(completedHistory), operator("addon", "v20260101")])).toMatchObject({
    state: "Healthy",
    findings: [],
  });
});

test("the last verdicts of a stopped Keelson give way to what operators say now", () => {
  const object = { apiVersion: "config.openshift.io/v1", kind: "ClusterOperator", name: "dns" };
  const verdict = {
    object,
    file: "f",
    state: "Failed",
    reason: "ClusterOperatorNotAvailable",
    message: "",
    since: ago(9),
    holds: "Nothing",
  };
  const state = releaseState("4.1.0", { mode: "Reconciling", verdicts: [verdict] });
  const operators = [operator("dns", "4.1.0"), operator("etcd", "4.1.0", [condition("Degraded", "True")])];
  const { findings } = diagnosisOf([clusterVersion(completedHistory), state, ...operators], "Live");
  expect(findings.map(({ title }) => title)).toEqual(["Keelson is not running", "Operator etcd is degraded"]);
});

test("an operator that has reached the awaited version since the last report is not called old", () => {
  const { status } = operator("dns", "1.1.0");
  const gate = operatorGate("dns", [{ name: "operator", version: "1.2.0" }], status as any, "Updating");
  const verdicts = [{ ...gate, object: { ...kinds.clusterOperator, name: "dns" }, file: "f", since: ago(1) }];
  const titlesAt = (version: string) =>
    diagnosisOf([...updatingWith([], [], { verdicts }), operator("dns", version)]).findings.map(({ title }) => title);
  expect(titlesAt("1.1.0")).toEqual(["Operator dns is updating"]);
  expect(titlesAt("1.2.0")).toEqual([]);
});
