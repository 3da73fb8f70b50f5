import { expect, test } from "vitest";
import { buildPlan } from "../../../../src/rollout/plan/plan.ts";
import { done, failed, queued, waiting, working } from "../../../../src/rollout/readiness/verdict.ts";
import { Progress } from "../../../../src/rollout/state/progress.ts";
import { growthOfReads } from "../../../support/growth.ts";
import { manifestsOf } from "./model.ts";

function begin(mode: any) {
  const items = [1, 2].map((level) => ({ level, component: "a", kind: "operator", fate: "Changed", inSide: false }));
  const plan = buildPlan(manifestsOf({ items, namespaceLevel: 0, crdLevel: 0 } as any, "1.1.0").slice(0, 3), mode);
  const progress = new Progress(plan, undefined);
  return (now: number, ...verdicts: any[]) => {
    verdicts.forEach((verdict, index) => progress.record(plan.steps[index]!, { verdict }, now));
    return progress.report(now).states;
  };
}
const slow = waiting("Slow", "it is slow", "Component");

test("in an update each step has its own state, and a wait shows once it is reported", () => {
  const states = begin("Updating");
  expect(states(0, slow, queued, done)).toBe("pqd");
  expect(states(20_000, slow, queued, done)).toBe("wqd");
  expect(states(30_000, done, failed("Bad", "it failed", "Component"), done)).toBe("dfd");
});

test.for(["Updating", "Reconciling"])("%s, a repair changes no state, and so causes no write", (mode) => {
  const states = begin(mode);
  expect([states(0, done, done, done), states(1, working, slow, done)]).toEqual(["ddd", "ddd"]);
});

test("at rest, a step that is only being looked at after a restart counts as done", () => {
  expect(begin("Reconciling")(0, working, queued, done)).toBe("ddd");
});

test("the time of a suspension does not count towards the wait that follows it", () => {
  const states = begin("Updating");
  expect(states(0, waiting("Suspended", "it is suspended", "Component"), queued, done)).toBe("wqd");
  expect(states(600_000, slow, queued, done)).toBe("pqd");
});

test("ten times the waiting operators take ten times the work to report", async () => {
  const growth = await growthOfReads(10, (size, counted) => {
    const items = Array.from({ length: size }, (_, index) => ({ level: 1, component: `c${index}`, kind: "operator" }));
    const plan = buildPlan(manifestsOf({ items, namespaceLevel: 0, crdLevel: 0 } as any, "1.1.0"), "Updating");
    const progress = new Progress({ ...plan, steps: counted(plan.steps) }, undefined);
    for (const step of plan.steps) progress.record(step, { verdict: slow }, 0);
    expect(progress.report(20_000).verdicts.filter(({ workloads }) => workloads)).toHaveLength(size);
  });
  expect(growth).toBeLessThan(12);
});
