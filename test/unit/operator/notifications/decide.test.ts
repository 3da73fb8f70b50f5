import { expect, test } from "vitest";
import { announce } from "../../../../src/operator/notifications/decide.ts";
import { now } from "../fixtures.ts";
import { minutes, rollingOut, updating, verdict } from "../updating.ts";

const update = ["~1.1.0", "1.0.0"];

/** Carries the record from one step to the next, as ReleaseState does. */
function follower() {
  let announced;
  return (versions: string[], verdicts: object[] = [], more = {}) => {
    const result = announce(updating(versions, verdicts, { stateStatus: { announced } }, more), false);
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
  ["a suspension", verdict("web", 99, { state: "Waiting", reason: "Suspended" }), 0],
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
