import { expect, test } from "vitest";
import { completedHistory, updatingHistory, waitingOn } from "../clusters.ts";
import { ago, clusterVersion, condition, diagnosisOf, operator } from "../fixtures.ts";
import { draining, failedDrain, node, pool } from "../machines.ts";

const updating = [
  clusterVersion(updatingHistory, waitingOn("machine-config")),
  operator("machine-config", "4.1.0", [condition("Progressing", "True")]),
];
const completed = [clusterVersion(completedHistory), operator("machine-config", "4.1.0")];
const busy = pool("worker", 2, {}, [condition("Updating", "True", "", 50)]);

test("a drain that fails is beneath the operator, and before younger failures", () => {
  const { state, findings } = diagnosisOf([
    ...updating,
    operator("console", "4.2.0", [condition("Available", "False", "down", 8)]),
    pool("master", 2, {}, [condition("NodeDegraded", "True", "one node", 25)]),
    node("m1", failedDrain, { roles: ["master", "worker"] }),
    pool("worker", 0),
  ]);
  expect([state, findings.length]).toEqual(["Failing", 2]);
  expect(findings[0]).toMatchObject({
    title: "Operator machine-config is held up: pool master has a node that fails to drain",
    since: ago(25),
    under: [
      { object: "MachineConfigPool master" },
      { depth: 1, object: "Node m1", text: "fails to drain: gave up after an hour" },
    ],
  });
});

test.each([
  ["Healthy", "is updating", [busy, node("a", draining, { cordoned: 5 })]],
  ["Blocked", "has a node that is slow to drain", [busy, node("a", draining, { cordoned: 31 })]],
  ["Failing", "has a node that fails to drain", [busy, node("a", failedDrain)]],
  ["Failing", "has a node that is degraded", [busy, node("a", { state: "Unreconcilable" })]],
  ["Failing", "is degraded", [pool("worker", 0, {}, [condition("RenderDegraded", "True", "bad")])]],
  ["Blocked", "is paused, so 2 nodes will not be updated", [pool("worker", 2, { paused: true })]],
  ["Blocked", "has a node that is not ready", [busy, node("a", {}, { notReady: 6 })]],
  ["Healthy", "is updating", [busy, node("a", { state: "Working" }, { notReady: 6 })]],
  ["Healthy", "has a node that is not ready", [pool("worker", 0), node("a", {}, { notReady: 6 })]],
  ["Blocked", "has a node that is cordoned", [busy, node("a", {}, { cordoned: 90 })]],
])("after the control plane has completed, the cluster is %s if a pool %s", (state, text, objects) => {
  expect(diagnosisOf([...completed, ...objects])).toMatchObject({
    state,
    findings: [{ cause: "MachinePool", title: `MachineConfigPool worker ${text}` }],
  });
});

test("a paused pool with nothing to do is a note during an update, and nothing otherwise", () => {
  const paused = pool("worker", 0, { paused: true });
  expect(diagnosisOf([...updating, paused])).toMatchObject({
    state: "Progressing",
    findings: [{ cause: "OldVersion" }, { severity: "Note" }],
  });
  expect(diagnosisOf([...completed, paused]).findings).toEqual([]);
});

test("a node that an operator names is shown beneath it", () => {
  const etcd = operator("etcd", "4.1.0", [condition("Degraded", "True", 'node "m1" is gone')]);
  const { findings } = diagnosisOf([...completed, etcd, node("m1", {}, { notReady: 20 })]);
  expect(findings[0].under).toEqual([{ depth: 0, object: "Node m1", text: "is not ready: it is silent" }]);
});

test("the nodes of plain Kubernetes are not judged", () => {
  const plain = { ...node("a", {}, { notReady: 60 }), metadata: { name: "a" } };
  expect(diagnosisOf([...completed, plain]).findings).toEqual([]);
});

test("of thousands of nodes five are named, with one of each state", () => {
  const nodes = Array.from({ length: 5000 }, (_, index) => node(`n${index}`, failedDrain));
  const [{ title, under }] = diagnosisOf([...completed, busy, ...nodes, node("gone", {}, { notReady: 9 })]).findings;
  expect(title).toContain("5000 nodes that fail to drain");
  expect(under.map(({ object }) => object)).toEqual([
    "Node n0",
    "Node n1",
    "Node n2",
    "Node n3",
    "Node gone",
    "4996 more nodes",
  ]);
});

test("a pool's counts may be quoted", () => {
  const quoted = { ...busy, status: { machineCount: "3", updatedMachineCount: "1" } };
  expect(diagnosisOf([...completed, quoted]).findings[0].seen).toBe("1 of 3 nodes updated");
});

test("a node that has just stopped being ready is a note, which does not sit beside all is well", () => {
  const cluster = [
    clusterVersion(completedHistory),
    operator("dns", "4.1.0"),
    pool("worker", 0),
    node("w1", {}, { notReady: 1 }),
  ];
  expect(diagnosisOf(cluster)).toMatchObject({
    state: "Healthy",
    caveat: "nothing is failing, but not every node is ready and updated",
    findings: [{ severity: "Note", under: [{ object: "Node w1", text: "is not ready: it is silent" }] }],
  });
});
