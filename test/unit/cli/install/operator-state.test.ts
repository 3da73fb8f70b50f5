import { expect, test } from "vitest";
import { kinds } from "../../../../src/api/kinds.ts";
import { podProblemOf, whyNotRunning } from "../../../../src/cli/install/operator-state.ts";
import { runningContainer } from "../../../integration/cli/running.ts";

const [before, start, after] = ["01", "02", "03"].map((minute) => `2026-01-01T00:${minute}:00Z`);
const metadata = { namespace: "own", name: "keelson", generation: 1 };
const deployment = (status = {}) => ({
  ...kinds.deployment,
  metadata,
  status: { observedGeneration: 1, replicas: 1, updatedReplicas: 1, availableReplicas: 1, ...status },
});
const pod = (name: string, more = {}) => ({
  ...kinds.pod,
  metadata: { ...metadata, name },
  status: runningContainer(start),
  ...more,
});
const waiting = (reason: string) => ({
  status: { phase: "Pending", containerStatuses: [{ name: "keelson", state: { waiting: { reason } } }] },
});
const lease = (holderIdentity: string, acquireTime = after, renewTime = after) => ({
  ...kinds.lease,
  metadata,
  spec: { holderIdentity, acquireTime, renewTime },
});
const waits = (change: object) =>
  whyNotRunning({ deployment: deployment(), pods: [pod("a")], lease: lease("a_1"), ...change });
const onHost = [pod("a", { spec: { hostNetwork: true } })];
const unschedulable = { status: { conditions: [{ type: "PodScheduled", status: "False", message: "no nodes" }] } };
const refused = { conditions: [{ type: "ReplicaFailure", status: "True", message: "exceeded quota" }] };

test("the operator is at work once its pod is ready and holds the lease", () => {
  expect([waits({}), waits({ pods: onHost, lease: lease("node_1") })]).toEqual([[], []]);
});

test.each([
  ["cannot pull", { deployment: deployment({ replicas: 2 }), pods: [pod("a"), pod("b", waiting("ErrImagePull"))] }],
  ["keeps crashing", { pods: [pod("a", waiting("CrashLoopBackOff"))] }],
  ["cannot be scheduled: no nodes", { pods: [pod("b", unschedulable)] }],
  ["cannot be made: exceeded quota", { deployment: deployment(refused) }],
  ["has not seen yet", { deployment: deployment({ observedGeneration: 0 }) }],
  ["to take the lease", { lease: lease("") }],
  ["from elsewhere_1", { lease: lease("elsewhere_1") }],
  ["from a_0", { lease: lease("a_0", before, before) }],
  ["from node_0", { pods: onHost, lease: lease("node_0", before) }],
])("install waits, and says: %s", (words, change) => {
  expect(waits(change)).toEqual([expect.stringContaining(words)]);
});

const podWith = (container: object) => ({
  ...kinds.pod,
  metadata,
  status: { phase: "Pending", containerStatuses: [{ name: "keelson", ...container }] },
});

test("install says nothing of a pod that is only starting", () => {
  expect(podProblemOf(podWith({ state: { waiting: { reason: "ContainerCreating" } } }))).toBeUndefined();
  expect(podProblemOf({ ...kinds.deployment, metadata })).toBeUndefined();
});

test("install says why the operator's pod crashes, and where its log is", () => {
  const lastState = { terminated: { exitCode: 1, message: "starting\nerror: no release" } };
  const crashing = podWith({ restartCount: 2, state: { waiting: { reason: "CrashLoopBackOff" } }, lastState });
  expect(podProblemOf(crashing)).toMatch(/^keeps crashing: .*error: no release\. .*kubectl logs .*--previous/);
});

test("install says why the operator's pod cannot be made", () => {
  const conditions = [{ type: "ReplicaFailure", status: "True", message: "exceeded quota" }];
  expect(podProblemOf({ ...kinds.deployment, metadata, status: { conditions } })).toBe(
    "cannot be made: exceeded quota",
  );
});

test("install points to explain when a webhook rejects the operator's pod", () => {
  const conditions = [{ type: "ReplicaFailure", status: "True", message: 'failed calling webhook "a.b.c": EOF' }];
  expect(podProblemOf({ ...kinds.deployment, metadata, status: { conditions } })).toContain('run "keelson explain"');
});
