import { expect, test } from "vitest";
import * as z from "zod";
import { nextStatus } from "../../../../src/sdk/reconciler/next-status.ts";
import { Report } from "../../../../src/sdk/reconciler/report.ts";

const [then, now] = ["2020-01-01T00:00:00Z", "2021-01-01T00:00:00Z"];
const condition = (type, more = {}) => ({
  type,
  status: "True",
  reason: type,
  message: "",
  lastTransitionTime: then,
  observedGeneration: 1,
  ...more,
});
const stored = { id: "a", observedGeneration: 1, conditions: [condition("Ready"), condition("Other")] };

function after(act, inputs = {}) {
  const report = new Report();
  report.setCondition("Ready", true);
  act(report);
  return nextStatus({ stored, report, generation: 1, now: Date.parse(now), ...inputs });
}

test("a report of what is stored changes nothing, even as a spread of the status", () => {
  expect(after((report) => report.setStatus({ ...stored, conditions: [], absent: undefined }))).toBe(undefined);
});

test("a new generation is stamped only on the conditions that the run set", () => {
  expect(after(() => {}, { generation: 2 })).toEqual({
    id: "a",
    observedGeneration: 2,
    conditions: [condition("Ready", { observedGeneration: 2 }), condition("Other")],
  });
});

test.for([
  [true, then],
  [false, now],
])("with the status %s and a new reason, the transition time is %s", ([status, time]) => {
  const { conditions } = after((report) => report.setCondition("Ready", status, { reason: "New" }));
  expect(conditions[0]).toMatchObject({ reason: "New", lastTransitionTime: time });
});

test("fields and conditions can be removed", () => {
  const status = after((report) => (report.setStatus({ id: undefined }), report.removeCondition("Other")));
  expect(status).toEqual({ observedGeneration: 1, conditions: [condition("Ready")] });
});

test("Stalled and Reconciling last for one run", () => {
  const conditions = ["Ready", "Stalled", "Reconciling"].map((type) => condition(type));
  const status = after((report) => report.setCondition("Reconciling", true), { stored: { ...stored, conditions } });
  expect(status.conditions).toEqual([condition("Ready"), condition("Reconciling")]);
});

test("a run with no verdict leaves the generation and the conditions", () => {
  const status = after((report) => (report.conditions.clear(), report.setStatus({ id: "b" })), { generation: 2 });
  expect(status).toEqual({ ...stored, id: "b" });
});

test("a value that the server would default and prune to what is stored changes nothing", () => {
  const schema = z.object({ disk: z.object({ size: z.int().default(1) }) }).partial();
  const inputs = { schema, stored: { ...stored, disk: { size: 1 } } };
  expect(after((report) => report.setStatus({ disk: { unknown: 1 } }), inputs)).toBe(undefined);
  expect(after((report) => report.setStatus({ disk: { size: 2 } }), inputs).disk).toEqual({ size: 2 });
});

test.for([
  [["Backed up", true], "cannot be a condition's type"],
  [["Up", "yes"], 'cannot have the status "yes"'],
  [["Up", true, { reason: "It is up" }], "must be one word"],
])("the condition %j is refused", ([[type, status, detail], message]) => {
  expect(() => new Report().setCondition(type, status, detail)).toThrow(message);
});
