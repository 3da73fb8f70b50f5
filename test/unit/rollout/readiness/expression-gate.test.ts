import { expect, test } from "vitest";
import { trimForCache } from "../../../../src/rollout/apply/fields/trim.ts";
import { expressionGate } from "../../../../src/rollout/readiness/expression-gate.ts";
import { done, failed, waiting } from "../../../../src/rollout/readiness/verdict.ts";

/** Judges the object as the watch would keep it. */
function judge({ ready, fails, usual = done, now = 0 }: any, fields: object) {
  const annotations = { "keelson.dev/ready-when": ready, "keelson.dev/failed-when": fails };
  const live = {
    apiVersion: "a.test/v1",
    kind: "Widget",
    metadata: { name: "w", generation: 2, annotations },
    ...fields,
  };
  return expressionGate(annotations, trimForCache(live), usual, now);
}
const condition = (type: string, observedGeneration: number) => ({ type, status: "True", observedGeneration });

test.each([
  "status.up + 1 == spec.size && status.up >= spec.size / 2 + 1 && status.up % 2 == 0",
  "status.load < 1 && status.load > 0.25 && status.up > 1.5 && status.up == 2.0",
  "status.load * 100 == 50 && status.up * 0.5 == 1.0 && 1 - status.load == status.load",
  "self.status.up == object.status.up && kind == 'Widget' && metadata.generation == 2",
  "spec.constructor == 'x' && status.none == null && !has(status.other) && status.?other.orValue(true)",
  "status.up in [1, 2] && status.items.all(i, i.n > 0) && status.items[0].n == 1",
])("%s holds on JSON", (ready) => {
  const status = { up: 2, load: 0.5, none: null, items: [{ n: 1 }] };
  expect(judge({ ready }, { spec: { size: 3, constructor: "x" }, status })).toEqual(done);
});

test.each([
  ["status.phase == 'Up'", undefined, "status.phase"],
  ["self.status.phase == 'Up'", undefined, "self.status"],
  ["status.conditions.all(c, c.status == 'True')", {}, "status.conditions"],
  ["status.ingress[0].ip != ''", { ingress: [] }, "status.ingress[0]"],
])("%s waits for the field that is missing", (ready, status, part) => {
  expect(judge({ ready, fails: "status.failed" }, { status })).toMatchObject({
    state: "Waiting",
    message: `Widget.a.test w is not ready (${part} is missing)`,
  });
});

test("failed-when comes first, and shows the object's own message", () => {
  const status = { phase: "Failed", message: "no disk" };
  expect(judge({ ready: "true", fails: "status.phase == 'Failed'" }, { status })).toMatchObject({
    state: "Failed",
    message: "Widget.a.test w has failed (status.phase == 'Failed'): no disk",
  });
});

test("ready-when replaces the kind's rule, and failed-when adds to it", () => {
  const [slow, stalled] = [waiting("Slow", "", "LaterLevels"), failed("Stalled", "", "LaterLevels")];
  expect(judge({ ready: "true", usual: slow }, {})).toEqual(done);
  expect(judge({ fails: "false", usual: slow }, {})).toEqual(slow);
  expect(judge({ ready: "false", usual: stalled }, {})).toEqual(stalled);
});

test.each([
  [{ observedGeneration: 1 }, "ResourceReconciling"],
  [{ conditions: [condition("Other", 1)] }, "ResourceReconciling"],
  [{ observedGeneration: 2, conditions: [condition("Up", 1), condition("Other", 2)] }, "ResourceReconciling"],
  [{ conditions: [condition("Up", 2), condition("Other", 1)] }, "ResourceFailed"],
])("a status of %j gives %s", (status, reason) => {
  expect(judge({ ready: "true", fails: "'Up' != ''" }, { status })).toMatchObject({ reason });
});

test("a workload that its controller has never seen is not ready", () => {
  const fresh = { apiVersion: "apps/v1", kind: "Deployment", status: {} };
  expect(judge({ ready: "!has(status.unavailableReplicas)" }, fresh)).toMatchObject({ state: "Waiting" });
});

test("an expression reads the long values of a ConfigMap", () => {
  const fields = { apiVersion: "v1", kind: "ConfigMap", data: { log: `${"x".repeat(500)}done` } };
  expect(judge({ ready: "data.log.endsWith('done')" }, fields)).toEqual(done);
});

test("an expression sees which of a Secret's values are filled, and nothing more", () => {
  const secret = { apiVersion: "v1", kind: "Secret", data: { full: "aHVudGVyMg==", empty: "" } };
  expect(judge({ ready: "data.full == 'hidden' && self.data.empty == ''" }, secret)).toEqual(done);
  for (const ready of ["data.full == 'aHVudGVyMg=='", "data['aHVudGVyMg=='] == ''", "int('aHVudGVyMg==') == 1"])
    expect(judge({ ready }, secret).message).toMatch(/^Secret w (?!.*aHVudGVy)/);
});

test.each([
  ["int(spec.word) > 0", "int conversion error"],
  ["spec.word + 1 > 0", "a value has the wrong type in spec.word + 1"],
  ["spec.word", "the result is neither true nor false"],
  ["newer(spec)", "it is not valid CEL"],
])("%s fails the step, and quotes no value", (ready, problem) => {
  const { state, message } = judge({ ready }, { spec: { word: "hunter2" } });
  expect({ state, message }).toEqual({ state: "Failed", message: expect.stringContaining(problem) });
  expect(message).not.toContain("hunter2");
});

test.each([
  ["spec.text.matches('^(a+)+$')", { text: `${"a".repeat(60)}!` }, { text: "a" }],
  ["spec.l.all(a, spec.l.all(b, spec.l.all(c, spec.l.all(d, true))))", { l: Array(2000).fill(1) }, { l: [1] }],
])("%s is stopped, and is tried again later", (ready, endless, short) => {
  const stopped = { state: "Failed", message: expect.stringContaining("took over 200 ms"), retryAt: 10_000 };
  expect(judge({ ready }, { spec: endless })).toMatchObject(stopped);
  expect(judge({ ready, now: 9_999 }, { spec: short })).toMatchObject(stopped);
  expect(judge({ ready, now: 10_000 }, { spec: short })).toEqual(done);
});
