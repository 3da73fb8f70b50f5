import { expect, test } from "vitest";
import { conditionsGate } from "../../../../src/rollout/readiness/conditions.ts";

const widget = (status) => ({
  apiVersion: "a.test/v1",
  kind: "Widget",
  metadata: { name: "w", generation: 2 },
  status,
});
const having = (type, status, more = {}) => ({ type, status, ...more });
const ready = having("Ready", "True");
const unseen = "Waiting ResourceReconciling: has a change that its controller has not seen yet";

function judge(status, expectsReady = false) {
  const { state, reason, message } = conditionsGate(widget(status), expectsReady);
  return state === "Done" ? state : `${state} ${reason}: ${message.replace("Widget.a.test w ", "")}`;
}

test.each([
  [undefined, "Done"],
  [{ conditions: "none" }, "Done"],
  [{ observedGeneration: 2, conditions: [ready, having("Stalled", "False"), having("Reconciling", "False")] }, "Done"],
  [{ conditions: [{ ...ready, observedGeneration: 0 }, having("Other", "False", { observedGeneration: 1 })] }, "Done"],
  [{ observedGeneration: 1, conditions: [ready] }, unseen],
  [{ observedGeneration: "1" }, unseen],
  [{ observedGeneration: -1 }, unseen],
  [{ observedGeneration: 2, conditions: [{ ...ready, observedGeneration: 1 }] }, unseen],
  [{ conditions: [having("Stalled", "True", { observedGeneration: 1 })] }, unseen],
  [{ conditions: [ready, having("Stalled", "True", { message: "no" })] }, "Failed ResourceFailed: is stalled: no"],
  [{ conditions: [ready, having("Reconciling", "True")] }, "Waiting ResourceReconciling: is being reconciled"],
  [{ conditions: [having("Ready", "Unknown")] }, "Waiting ResourceReconciling: is not ready yet"],
  [{ conditions: [having("Ready", "False", { message: "a\n b" })] }, "Waiting ResourceNotReady: is not ready: a b"],
  [
    { observedGeneration: 1, conditions: [having("Ready", "False", { observedGeneration: 2, reason: "NoDisk" })] },
    "Waiting ResourceNotReady: is not ready: NoDisk",
  ],
])("a status of %j gives %s", (status, expected) => {
  expect(judge(status)).toBe(expected);
});

test("a kind that has a Ready condition is not done without it", () => {
  for (const status of [undefined, {}, { observedGeneration: 2, conditions: [having("Issuing", "True")] }])
    expect(judge(status, true)).toBe("Waiting ResourceNotReady: has no Ready condition yet");
  expect(judge({ conditions: [ready] }, true)).toBe("Done");
});
