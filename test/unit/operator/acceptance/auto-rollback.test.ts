import { expect, test } from "vitest";
import { timestamp } from "../../../../src/api/conditions.ts";
import { decide } from "../../../../src/operator/decide.ts";
import { imageOf, now, requesting } from "../fixtures.ts";
import { minutes, rollingOut, updating, verdict } from "../updating.ts";

const update = ["~1.1.0", "1.0.0"];
const entry = { version: "1.1.0", image: imageOf("1.1.0"), startedTime: "2026-01-01T00:00:00Z" };
const failing = [verdict("web", 60)];
const timerFrom = (age: number) => ({
  ...entry,
  failure: "web is not progressing",
  failingSince: timestamp(now - minutes(age)),
  dueAt: timestamp(now + minutes(15 - age)),
});

/** The decision for a cluster that rolls back after 15 minutes, and whose timer ran out a moment ago. */
function decideWith({
  versions = update,
  verdicts = failing,
  spec,
  stateSpec,
  stateStatus,
  points = [],
  ...more
}: any = {}) {
  const status = {
    stored: [{ version: "1.0.0", image: imageOf("1.0.0") }],
    rollbacks: [{ ...entry, allowsRollback: true, points }],
    rollbackTimer: timerFrom(15),
    ...stateStatus,
  };
  const options = {
    spec: spec ?? requesting(versions[0].replace("~", "")),
    stateSpec: { autoRollback: { afterSeconds: 900 }, ...stateSpec },
    stateStatus: status,
  };
  const snapshot = updating(versions, verdicts, options, more);
  for (const { loaded } of snapshot.releases.cache.requests.values())
    loaded.release.policy = { ...loaded.release.policy, allowsRollback: true };
  return decide(snapshot) as any;
}
const rollsBack = ({ remember }: any) => remember.autoRollbacks !== undefined;

test("the timer starts with the failure, and asks for a reconcile at its end", () => {
  const decision = decideWith({ stateStatus: { rollbackTimer: undefined } });
  expect(decision.remember.rollbackTimer).toEqual(timerFrom(0));
  expect(decision.requeueAt).toBeLessThanOrEqual(now + minutes(15));
  expect(rollsBack(decideWith({ stateStatus: { rollbackTimer: timerFrom(14.9) } }))).toBe(false);
});

test("one decision gives the history entry, the record and the new request", () => {
  const { status, remember } = decideWith();
  expect(status.clusterVersion.history[0]).toMatchObject({
    version: "1.0.0",
    acceptedRisks: expect.stringMatching(/^1.1.0 was rolled back automatically.*web is not progressing/),
  });
  expect(status.autoRollback).toMatchObject({ image: imageOf("1.0.0"), force: false });
  expect(remember).toMatchObject({ rollbackTimer: timerFrom(15), autoRollbacks: [entry] });
});

test("the record leaves out a remedy that no longer applies", () => {
  const verdicts = [verdict("web", 60, { message: "It has failed. To run it again: retry a", remedy: "retry a" })];
  expect(decideWith({ verdicts }).remember.autoRollbacks[0].failure).toBe("It has failed");
});

const pods = (state: string) => ({
  verdicts: [verdict("web", 60, rollingOut)],
  pods: new Map([["Deployment.apps shop/web", state]]),
});

test("a pod that cannot pull its image counts, although its workload has not failed", () => {
  expect(decideWith(pods("ImagePull")).remember.autoRollbacks[0].failure).toContain("a pod cannot pull its image");
});

test.each([
  ["no setting", { stateSpec: { autoRollback: undefined } }],
  [
    "a request's never",
    { stateSpec: { autoRollback: { afterSeconds: 1, requests: [{ digest: "sha256:1.1.0", afterSeconds: 0 }] } } },
  ],
  [
    "another request's setting",
    { stateSpec: { autoRollback: { requests: [{ digest: "sha256:1.2.0", afterSeconds: 1 }] } } },
  ],
  ["a recovery", { verdicts: [] }],
  ["a slow rollout", pods("Fine")],
  ["an outage of the API server", { verdicts: [verdict("web", 60, { reason: "UpdatePayloadClusterDown" })] }],
  [
    "a failure that blocks nothing",
    { ...pods("Fine"), verdicts: [verdict("a", 60, { holds: "Nothing" }), ...pods("").verdicts] },
  ],
  ["stale watches", { notObserved: { reason: "NotObserved", message: "" } }],
  ["a pause", { stateSpec: { pause: { reason: "a look" } } }],
  ["a suspension", { stateSpec: { suspensions: [{ component: "other", reason: "a look" }] } }],
  ["an install", { versions: ["~1.1.0"] }],
  ["a change of values", { versions: ["~1.1.0", "1.1.0", "1.0.0"] }],
  ["a rollback", { versions: ["~1.1.0", "~1.2.0", "1.1.0", "1.0.0"] }],
])("the timer ends with %s", (_name, options) => {
  const decision = decideWith(options);
  expect(decision.remember).toMatchObject({ rollbackTimer: undefined, autoRollbacks: undefined });
});

test.each([
  ["a restart", { rollout: undefined }],
  ["a watch that is catching up", { isFresh: false }],
  ["pods that are not known", pods("Unknown")],
])("the timer stays, and starts no rollback, with %s", (_name, options) => {
  const decision = decideWith(options);
  expect([decision.remember.rollbackTimer, rollsBack(decision)]).toEqual([timerFrom(15), false]);
});

test.each([
  [
    "has passed its point of no return",
    {
      points: [{ id: "a", object: "Job migrate", reason: "drops a table", state: "Passed" }],
      stateSpec: { waivers: [{ check: "PointOfNoReturn", digest: "sha256:1.0.0" }] },
    },
  ],
  ["within the same minor version", { stateStatus: { rollbacks: [{ ...entry, allowsRollback: false, points: [] }] } }],
  ["another release is requested", { spec: requesting("1.2.0") }],
])("it says why it does not roll back: %s", (refusal, options) => {
  const decision = decideWith(options);
  expect([decision.remember.rollbackTimer.refusal, rollsBack(decision)]).toEqual([
    expect.stringContaining(refusal),
    false,
  ]);
});

/** The decision once the rollback is in the history, and the spec names the failed release again, or still. */
function afterRollback(generation: number, retry?: string) {
  const { remember } = decideWith();
  const stateSpec = { autoRollback: { retry: retry && remember.autoRollbacks[0].id } };
  const options = { spec: requesting("1.1.0", { force: true }), stateSpec, stateStatus: remember };
  const snapshot = updating(["1.0.0", "~1.1.0", "1.0.0"], [], options);
  snapshot.cluster.clusterVersion.metadata.generation = generation;
  snapshot.cluster.clusterVersion.status.history[0].acceptedRisks = "rolled back";
  return (decide(snapshot) as any).status;
}

test("after a kill the request is still replaced, but one that is written back is refused and left", () => {
  expect(afterRollback(1).autoRollback).toMatchObject({ version: "1.0.0" });
  expect(afterRollback(3)).toMatchObject({
    autoRollback: undefined,
    releaseAccepted: {
      status: "False",
      reason: "RolledBack",
      message: expect.stringContaining("keelson update --to 1.1.0"),
    },
  });
});

test("a person's consent lifts the refusal", () => {
  expect(afterRollback(3, "retry").clusterVersion.history[0]).toMatchObject({ version: "1.1.0", state: "Partial" });
});
