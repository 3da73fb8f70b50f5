import { expect, test } from "vitest";
import { ClusterTracker } from "../../../../src/fleet/update/tracker.ts";
import { entry, failing, noon, reading, release } from "./readings.ts";

const timeoutMs = 600_000;

/** The phase after each step: a reading's fields, "missed" or "awaited", with its time. */
function phases(...steps: [object | "missed" | "awaited", number][]) {
  const tracker = new ClusterTracker({ soakMs: 0, timeoutMs, maxWaitMs: 1000 });
  return steps.map(([fields, at]) => {
    if (fields === "missed") tracker.missed("no answer", at);
    else if (fields === "awaited") tracker.awaited(at);
    else tracker.saw(reading(fields), { to: "1.1.0" }, at);
    return tracker.standing.phase;
  });
}
const requested = { request: release("1.1.0") };

test("a request that is withdrawn is a failure, and is not made again", () => {
  expect(phases([requested, 0], [{}, 1], [{}, 2])).toEqual(["Updating", "Failed", "Failed"]);
});

test("a request that a newer one replaces is a failure, unless the release had completed", () => {
  const after = (...history: object[]) => phases([requested, 0], [{ history }, 1]).at(-1);
  expect([after(entry("1.2.0"), entry("1.0.0")), after(entry("1.2.0"), entry("1.1.0"))]).toEqual(["Failed", "Skipped"]);
});

test("a wait for a pause is limited from when nothing else is left to do, with or without the request", () => {
  const paused = { spec: { pause: { reason: "" } } };
  const wait = (held: object) => phases([held, 0], [held, 9000], ["awaited", 9000], [held, 10_000], [held, 10_001]);
  expect(wait(paused).slice(-2)).toEqual(["Waiting", "Ineligible"]);
  expect(wait({ ...requested, spec: { suspensions: [{ reason: "" }] } }).slice(-2)).toEqual(["Updating", "Failed"]);
  expect(phases([paused, 0], ["awaited", 0], [{}, 1], [paused, 2], [paused, 9000]).at(-1)).toBe("Waiting");
});

test("a short outage is waited out, and a long one is a failure", () => {
  const short = phases([requested, 0], ["missed", 1], ["missed", 200_000], [requested, 200_001], ["missed", 400_000]);
  expect(short).toEqual(["Updating", "Unreachable", "Unreachable", "Updating", "Unreachable"]);
  expect(phases([requested, 0], ["missed", 1], ["missed", 300_001]).at(-1)).toBe("Failed");
  expect(phases(["missed", 0], ["missed", 30_000])).toEqual(["Unreachable", "Ineligible"]);
});

test("a request that is never accepted times out, but not while everything is suspended", () => {
  const suspended = { ...requested, spec: { suspensions: [{ reason: "" }] } };
  const day = 86_400_000;
  const seen = phases([requested, 0], [suspended, 1], [suspended, day], [requested, day], [requested, 2 * day]);
  expect(seen).toEqual(["Updating", "Updating", "Updating", "Updating", "Failed"]);
});

test("a cluster that stays unhealthy is given up after the timeout", () => {
  const unwell = { findings: [failing] };
  expect(phases([unwell, 0], [unwell, timeoutMs + 1])).toEqual(["Blocked", "Ineligible"]);
});

test("a failure that waiting cannot mend counts once it has lasted", () => {
  const history = [entry("1.1.0", "Partial", noon), entry("1.0.0")];
  const object = { apiVersion: "apps/v1", kind: "Deployment", name: "web" };
  const verdicts = [{ object, state: "Failed", reason: "WorkloadNotProgressing", message: "stuck" }];
  const rollout = { ...release("1.1.0"), verdicts, levels: [{ startedAt: "then" }] };
  const stuck = { history, conditions: [{ type: "Failing", status: "True" }], stateStatus: { history, rollout } };
  expect(phases([stuck, 0], [stuck, 5000])).toEqual(["Updating", "Failed"]);
});
