import { expect, test } from "vitest";
import type { Mode } from "../../../src/api/rollout-report.ts";
import { completedOf } from "../../../src/desired/state.ts";

const state = (mode: Mode, rolloutId: string) => ({ mode, rolloutId });
const [updating, atRest, next] = [state("Updating", "a"), state("Reconciling", "a"), state("Updating", "b")];

test("an update has completed when the plan comes to rest", () => {
  expect(completedOf(updating, atRest, true)).toBe(updating);
});

test("a process that starts at rest counts its release as completed", () => {
  expect(completedOf(undefined, atRest, false)).toBe(atRest);
});

test("an update that another follows at once counts only if it was complete", () => {
  expect([true, false].map((isComplete) => completedOf(updating, next, isComplete))).toEqual([updating, undefined]);
});

test("a new plan for the same update completes nothing", () => {
  expect(completedOf(updating, { ...updating }, true)).toBe(undefined);
});
