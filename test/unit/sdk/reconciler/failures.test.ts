import { expect, test } from "vitest";
import { ApiError, notServed } from "../../../../src/kube/errors.ts";
import { StalledError } from "../../../../src/sdk/reconciler/errors.ts";
import { FailureStreak } from "../../../../src/sdk/reconciler/failures.ts";
import { redacted } from "../../../../src/sdk/reconciler/redact.ts";
import { UsageError } from "../../../../src/sdk/usage-error.ts";

const denied = new ApiError(403, 'User "op" cannot patch resource "pods" in API group ""');
const add = (streak, error, now = 0) => streak.add(error, redacted(error), now);

test.for([
  ["an error", new Error("no"), "object"],
  ["a thrown object", { a: 1 }, "object"],
  ["a quota", new ApiError(403, "exceeded quota: pods"), "object"],
  ["an invalid child", new ApiError(422, "is invalid"), "object"],
  ["a StalledError", new StalledError("No", "no"), "stalled"],
  ["a denial", denied, "operator"],
  ["a wrapped denial", new Error("no", { cause: new AggregateError([new Error("other"), denied]) }), "operator"],
  ["an unserved kind", notServed({ apiVersion: "v1", kind: "Podd" }), "operator"],
  ["a usage error", new UsageError("no"), "operator"],
  ["a wrapped outage", new Error("no", { cause: new ApiError(503, "down") }), "transient"],
])("the blame for %s", ([, error, blame]) => {
  expect(add(new FailureStreak(), error)).toBe(blame);
});

test("the fourth conflict in a row is the object's", () => {
  const streak = new FailureStreak();
  const blames = [1, 2, 3, 4].map(() => add(streak, new ApiError(409, "exists")));
  expect(blames).toEqual(["transient", "transient", "transient", "object"]);
});

test("server errors are the object's after 15 seconds, as with a tenant's broken webhook", () => {
  const streak = new FailureStreak();
  const blames = [0, 14_999, 15_000].map((now) => add(streak, new ApiError(500, "failed calling webhook"), now));
  expect(blames).toEqual(["transient", "transient", "object"]);
});

test("the same failure gets one event a minute", () => {
  const streak = new FailureStreak();
  const due = (about, now) => streak.isEventDue(about, now);
  expect([due("a", 0), due("a", 59_999), due("a", 60_000), due("b", 60_001)]).toEqual([true, false, true, true]);
});
