import { expect, test } from "vitest";
import { kinds } from "../../../../src/api/kinds.ts";
import { ApiError } from "../../../../src/kube/errors.ts";
import { failureOf } from "../../../../src/operator/status/failures.ts";
import { describeFailure } from "../../../../src/rollout/apply/failures.ts";
import { workloadGate } from "../../../../src/rollout/readiness/gates.ts";
import { failureTracker, finalVerdicts } from "../../../../src/updates/client/final-failures.ts";
import { clusterAt, historyOf, release } from "../fixtures.ts";

const object = { ...kinds.job, namespace: "shop", name: "migrate" };
const versions = ["~1.1.0", "1.0.0"];
const failing = clusterAt(versions, {}, { conditions: [{ type: "Failing", status: "True" }] });
const levels = [{ runLevel: "10", startedAt: "2026-01-01T00:00:00Z" }, { runLevel: "20" }];

function stateWith(verdict: object, { spec = {}, rollout = {}, ...status }: any = {}): any {
  const verdicts = [{ object, runLevel: "10", state: "Failed", holds: "Component", message: "why", ...verdict }];
  return {
    spec,
    status: {
      history: historyOf(...versions),
      startedJobs: [{ object, attempt: "first", state: "Failed" }],
      rollout: { ...release("1.1.0"), levels, verdicts, ...rollout },
      ...status,
    },
  };
}
const isFinal = (verdict: object, more?: object) => finalVerdicts(failing, stateWith(verdict, more)).length > 0;

test.each([
  [{ reason: "JobFailed" }, true],
  [{ reason: "DataLoss" }, true],
  [{ reason: "ResourceFailed", holds: "Nothing" }, true],
  [{ reason: "ReadinessExpressionFailed" }, true],
  [{ reason: "ClusterOperatorNotAvailable" }, false],
  [{ reason: "ResourceContested" }, false],
  [{ reason: "ResourceNotReady", state: "Waiting" }, false],
  [{ reason: "UpdatePayloadResourceInvalid", holds: "Nothing" }, false],
  [{ reason: "UpdatePayloadResourceInvalid", runLevel: "20" }, false],
])("%j ends a wait: %s", (verdict, expected) => {
  expect(isFinal(verdict)).toBe(expected);
});

test.each([
  [422, "spec.selector: field is immutable", true],
  [400, 'strict decoding error: unknown field "spec.x"', true],
  [500, "failed to create typed patch object (shop/web): .spec.replicas: expected numeric", true],
  [400, 'admission webhook "a.example" denied the request: not ready', false],
  [500, 'failed calling webhook "a.example": EOF', false],
  [409, "the object has been modified", false],
  [403, "exceeded quota", false],
  [503, "unavailable", false],
])("a write that gets %i (%s) ends a wait: %s", (code, message, expected) => {
  const step: any = { index: 0, manifest: { ref: object, annotations: {} } };
  expect(isFinal(describeFailure({ steps: [step] } as any, step, new ApiError(code, message)))).toBe(expected);
});

test("a Deployment that cannot create pods ends a wait only after its deadline, and has upstream's reason", () => {
  const refused = { type: "ReplicaFailure", status: "True" };
  const late = { type: "Progressing", status: "False", reason: "ProgressDeadlineExceeded" };
  const verdicts = [[refused], [{ ...late, reason: "ReplicaSetCreateError" }], [refused, late], [late]].map(
    (conditions) =>
      workloadGate(
        { ...kinds.deployment, metadata: { name: "a" }, status: { observedGeneration: 1, conditions } },
        true,
      ),
  );
  expect(verdicts.map((verdict) => isFinal(verdict))).toEqual([false, false, true, true]);
  expect(failureOf([{ ...verdicts[0], object } as any], 0)?.reason).toBe("WorkloadNotProgressing");
});

test.each([
  ["a retry", { spec: { retries: [{ attempt: "first" }] } }],
  ["a new attempt", { startedJobs: [{ object, attempt: "second", state: "Running" }] }],
  ["another release", { rollout: release("1.0.1") }],
  ["another history entry", { history: historyOf("1.0.0") }],
])("a failed Job is out of date after %s", (_, more) => {
  expect(isFinal({ reason: "JobFailed" }, more)).toBe(false);
});

test("a failure counts once it has lasted, and its clock starts again if it goes away", () => {
  const [track, state] = [failureTracker(), stateWith({ reason: "JobFailed" })];
  expect([track(failing, state, 0), track(clusterAt(versions), state, 1), track(failing, state, 6000)]).toEqual([
    [],
    [],
    [],
  ]);
  expect(track(failing, state, 11_000)).toEqual([{ message: "why" }]);
});

test("a refused write counts only once it has been tried again, as after a waiver", () => {
  const track = failureTracker();
  const [before, after] = ["12:00:30", "12:01:00"].map((retryAt) => stateWith({ reason: "DataLoss", retryAt }));
  expect([track(failing, before!, 0), track(failing, before!, 20_000)]).toEqual([[], []]);
  expect(track(failing, after!, 30_000)).toEqual([{ message: "why" }]);
});

test("in a rollback, a broken workload ends a wait only once no lower level can mend it", () => {
  const broken = { reason: "WorkloadNotAvailable", holds: "Nothing" };
  const [failed] = stateWith({ ...broken, holds: "LaterLevels" }).status.rollout.verdicts;
  const verdicts = [failed, { ...failed, runLevel: "20", state: "Waiting" }];
  const rollouts = [{}, { verdicts }, { levels: levels.slice(0, 1) }, { verdicts: [failed] }];
  const results = rollouts.map((rollout) => isFinal(broken, { rollout: { ...rollout, reversed: true } }));
  expect(results).toEqual([false, false, true, true]);
});

test("a stalled pod ends a wait, although its owner never fails", () => {
  const [track, live] = [failureTracker(), clusterAt(versions)];
  const verdict = { state: "Waiting", reason: "WorkloadRollingOut" };
  expect(finalVerdicts(live, stateWith(verdict))).toEqual([]);
  const state = stateWith({ ...verdict, stalledPod: "keeps crashing" });
  expect([0, 5000].map((at) => track(live, state, at))).toMatchObject([[], [{ message: "why: a pod keeps crashing" }]]);
});
