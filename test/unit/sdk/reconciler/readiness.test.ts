import { expect, test } from "vitest";
import { kinds } from "../../../../src/api/kinds.ts";
import { unreadyChildren } from "../../../../src/sdk/reconciler/readiness.ts";

const cache = { apiVersion: "example.com/v1", kind: "Cache" };
const child = (kind, status = {}, metadata = {}) => ({
  ...kind,
  metadata: { name: "a", generation: 2, ...metadata },
  status,
});
const has = (type, status = "True", more = {}) => ({ conditions: [{ type, status, ...more }] });

test.for([
  ["a ConfigMap", child(kinds.configMap), undefined],
  ["a child in deletion", child(kinds.configMap, {}, { deletionTimestamp: "2020-01-01T00:00:00Z" }), "ChildNotReady"],
  ["a new Deployment", child(kinds.deployment), "ChildNotReady"],
  ["a failed Job", child(kinds.job, has("Failed")), "JobFailed"],
  ["a new Pod", child(kinds.pod), "ChildNotReady"],
  ["a finished Pod", child(kinds.pod, { phase: "Succeeded", ...has("Ready", "False") }), undefined],
  ["a defined kind with no condition", child(cache), "ChildNotReady"],
  ["a ready resource", child(cache, has("Ready")), undefined],
  [
    "one that was ready before a change",
    child(cache, has("Ready", "True", { observedGeneration: 1 })),
    "ChildNotReady",
  ],
  ["a stalled one", child(cache, has("Stalled")), "ChildStalled"],
])("the reason for %s", ([, object, reason]) => {
  expect(unreadyChildren([object], [cache])?.reason).toBe(reason);
});

test("the message has failures first, five children at most, and does not depend on their order", () => {
  const waiting = ["a", "b", "c", "d", "e", "f"].map((name) => child(kinds.pod, {}, { name }));
  const children = [...waiting, child(cache, has("Stalled", "True", { message: "no disk" }), { name: "z" })];
  const detail = unreadyChildren(children);
  expect(detail.message).toMatch(/^[^;]* z is stalled: no disk(?:; [^;]*){4}; and 2 more$/);
  expect(unreadyChildren(children.toReversed())).toEqual(detail);
});
