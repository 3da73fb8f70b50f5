import { expect, test } from "vitest";
import { parseRelease } from "../../../../src/release/format/parse.ts";
import { buildPlan } from "../../../../src/rollout/plan/plan.ts";
import { ObjectRecords } from "../../../../src/rollout/state/object-records.ts";
import { annotated, configMap, releaseFiles } from "../../../support/releases.ts";

const live = configMap("n", "a");
const { manifests } = parseRelease(releaseFiles({ version: "1.0.0", files: { "a.yaml": [live] } }), { image: "x" });
const { steps } = buildPlan(manifests, "Updating");
const step = steps[0]!;

function recordsOfPlan(): ObjectRecords {
  const records = new ObjectRecords();
  records.planChanged(steps);
  return records;
}

test("a write that ends after its step has left the plan is not recorded", () => {
  const records = recordsOfPlan();
  records.planChanged([]);
  records.written(step, step.digest, live);
  records.planChanged(steps);
  expect(records.get(step)).toEqual({});
});

test("a new plan keeps what was applied, but not a failure", () => {
  const records = recordsOfPlan();
  records.written(step, step.digest, live);
  records.actionFailed(step, { error: new Error("refused"), retryAt: 1 });
  records.planChanged(steps);
  expect(records.get(step)).toEqual({ applied: step.digest });
});

test("a repair is reported once, although both its event and its response end it", () => {
  const records = recordsOfPlan();
  const drift = { change: "Edited" as const, fields: ["data"], managers: ["someone"] };
  records.writeStarted(step, drift, 5);
  expect([records.repaired(step, 6), records.repaired(step, 7)]).toEqual([{ drift, driftedAt: 5 }, undefined]);
});

test("an object that one plan deletes is new to the next, and so waits for its turn", () => {
  const records = recordsOfPlan();
  const deletion = { ...step, manifest: { ...step.manifest, delete: true } };
  records.planChanged([deletion]);
  records.observed(deletion, annotated(live, { "keelson.dev/applied": `1:${step.digest}::` }));
  records.planChanged(steps);
  expect(records.get(step)).toEqual({});
});
