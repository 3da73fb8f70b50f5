import { expect, test } from "vitest";
import { timestamp } from "../../../../../src/api/conditions.ts";
import { targetIn } from "../../../../../src/cli/fleet/diff/target.ts";
import { entry, failing, imageOf, noon, reading, release } from "../../../fleet/update/readings.ts";

const image = imageOf("1.1.0");
const target = (fields: object, goal: object = {}): any => targetIn("a", reading(fields), { to: "1.1.0", ...goal });

test("an image is previewed under the name that fleet update would request, or that the cluster has it by", () => {
  const toImage = imageOf("1.1.0", "origin.test/a");
  expect(target({})).toEqual({ image, blockers: [] });
  expect([false, true].map((keepRepository) => target({}, { toImage, keepRepository }).image)).toEqual([
    toImage,
    image,
  ]);
  expect(target({ history: [entry("1.1.0")] }, { toImage })).toEqual({ image, blockers: [] });
});

test("there is nothing to preview for a cluster that is newer, is not offered the version, or awaits its turn", () => {
  const phaseIns = [{ version: "1.3.0", offeredAt: timestamp(noon + 1000) }];
  expect(target({ history: [entry("1.2.0")] })).toMatchObject({ verdict: "Skipped", blockers: [] });
  expect(target({}, { to: "1.3.0" })).toMatchObject({ verdict: "Blocked", blockers: [{ reason: "NotOffered" }] });
  expect(target({ stateStatus: { phaseIns } }, { to: "1.3.0" }).verdict).toBe("Unknown");
});

test.each([
  ["is not healthy", { findings: [failing] }],
  ["still applying", { history: [entry("1.0.1", "Partial"), entry("1.0.0")] }],
  ["has a request for 1.0.1", { request: release("1.0.1") }],
  ["Preflight", { request: { ...release("1.1.0"), mode: "Preflight" } }],
  ["rolled back", { history: [entry("1.0.0"), entry("1.1.0", "Partial"), entry("1.0.0")] }],
])("what stops fleet update is a blocker: %s", (words, fields) => {
  const blockers = [{ reason: "NotReady", message: expect.stringContaining(words) }];
  expect(target(fields)).toEqual({ image, blockers });
});

test("a conditional update is previewed, and is blocked until its risk is accepted", () => {
  const conditions = [{ type: "Recommended", status: "False", message: "It leaks." }];
  const conditionalUpdates = [{ release: release("1.1.0"), risks: [{ name: "Leak" }], conditions }];
  const status = { availableUpdates: [], conditionalUpdates };
  const risk = { reason: "NotRecommended", message: expect.stringMatching(/It leaks.*--accept-risk Leak/s) };
  expect(target({ status })).toEqual({ image, blockers: [risk] });
  expect(target({ status, findings: [failing] }).blockers).toMatchObject([{ reason: "NotReady" }, risk]);
  expect(target({ status }, { acceptRisk: ["Leak"] })).toEqual({ image, blockers: [] });
});
