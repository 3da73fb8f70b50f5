import { expect, test } from "vitest";
import { timestamp } from "../../../../src/api/conditions.ts";
import { announce } from "../../../../src/operator/notifications/decide.ts";
import { clusterWith, now, requesting, snapshotOf } from "../fixtures.ts";
import { minutes, rollingOut, updating, verdict } from "../updating.ts";

const update = ["~1.1.0", "1.0.0"];

/** Carries the record from one step to the next, as ReleaseState does. */
function follower() {
  let announced;
  return (versions: string[], verdicts: object[] = [], more = {}, stateSpec = {}) => {
    const result = announce(updating(versions, verdicts, { stateSpec, stateStatus: { announced } }, more), false);
    announced = result.announced;
    return result.notifications.map(({ event, message }) => `${event}: ${message}`);
  };
}
function started() {
  const step = follower();
  step(update);
  return step;
}

test("a start and a completion are each told once, even if the completion is then not written", () => {
  const step = follower();
  expect(step(update)).toEqual(["UpdateStarted: The update from 1.0.0 to 1.1.0 has started."]);
  expect(step(update)).toEqual([]);
  expect(step(["1.1.0", "1.0.0"])).toEqual([expect.stringMatching(/^UpdateCompleted: .* has completed, in /)]);
  expect([step(update), step(["1.1.0", "1.0.0"])]).toEqual([[], []]);
});

test.each([
  [["~1.0.0"], []],
  [["1.1.0", "1.0.0"], []],
  [["~1.0.0", "~1.1.0", "1.0.0"], ["RollbackStarted: The rollback from 1.1.0 to 1.0.0 has started."]],
  [["~1.1.0", ...update], ["UpdateStarted: The update from 1.0.0 to 1.1.0 has started again."]],
  [["~1.0.0", "1.0.0"], ["UpdateStarted: The change of values for 1.0.0 has started."]],
])("the history %j is first told as %j", (versions, told) => {
  expect(follower()(versions)).toEqual(told);
});

test.each([
  ["a failure of a moment", verdict("web", 1), 0],
  ["a failure that lasts", verdict("web", 2), 1],
  ["a failed Job, at once", verdict("web", 0, { reason: "JobFailed" }), 1],
  ["an ordinary wait", verdict("web", 29, rollingOut), 0],
  ["an overdue wait", verdict("web", 30, rollingOut), 1],
])("blocks told for %s", (_name, one, count) => {
  expect(started()(update, [one])).toHaveLength(count);
});

test("a pod that keeps crashing is a block before its workload has failed", () => {
  const pods = new Map([["Deployment.apps shop/web", "CrashLoop"]]);
  expect(started()(update, [verdict("web", 2, rollingOut)], { pods })).toEqual([
    expect.stringContaining("is blocked: has 0 of 1 pods available: a pod keeps crashing"),
  ]);
});

test("a cause that comes and goes is told once, and other causes at most once a minute and ten times", () => {
  const step = started();
  const at = (minute: number, ...names: string[]) =>
    step(
      update,
      names.map((name) => verdict(name, 5)),
      { now: now + minutes(minute) },
    ).length;
  expect([at(0, "a"), at(0.5, "a", "b"), at(1, "a", "b"), at(5), at(9, "a")]).toEqual([1, 0, 1, 0, 0]);
  const later = Array.from({ length: 20 }, (_, index) => at(10 + index, `other-${index}`));
  expect(later.filter(Boolean)).toHaveLength(8);
});

test("a suspension that holds an update is told once, after 30 minutes", () => {
  const [step, spec] = [started(), { suspensions: [{ component: "shop", reason: "restore" }] }];
  const held = (age: number, name: string) =>
    step(update, [verdict(name, age, { state: "Waiting", reason: "Suspended", component: "shop" })], {}, spec);
  expect([held(29, "a"), held(30, "a"), held(99, "b")]).toEqual([
    [],
    [expect.stringContaining("is blocked: shop is suspended: restore.")],
    [],
  ]);
});

test("a refused request is told once it has lasted, and once only", () => {
  let announced;
  const refused = (age: number, version: string, observedGeneration = 1) => {
    const lastTransitionTime = timestamp(now - minutes(age));
    const conditions = [{ type: "ReleaseAccepted", status: "False", message: `cause ${age}`, lastTransitionTime }];
    const [spec, status] = [requesting(version, { version }), { conditions, observedGeneration }];
    const result = announce(
      snapshotOf(clusterWith(["1.0.0"], { spec, status, stateStatus: { announced } })) as any,
      false,
    );
    announced = result.announced;
    return result.notifications.map(({ message }) => message).join();
  };
  expect([
    refused(1, "1.1.0"),
    refused(2, "1.1.0"),
    refused(3, "1.1.0"),
    refused(4, "1.1.1", 0),
    refused(5, "1.1.1"),
  ]).toEqual([
    "",
    "The requested update to 1.1.0 has not started: cause 2",
    "",
    "",
    "The requested update to 1.1.1 has not started: cause 5",
  ]);
});

test("a change of values names them", () => {
  const values = { changes: [{ version: "1.0.0", time: timestamp(now), names: ["domain"] }] };
  expect(announce(updating(["~1.0.0", "1.0.0"], [], { stateStatus: { values } }), false).notifications).toMatchObject([
    { message: "The change of values for 1.0.0 has started. New values: domain." },
  ]);
});
