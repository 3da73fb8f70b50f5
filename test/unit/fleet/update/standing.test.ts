import { expect, test } from "vitest";
import { timestamp } from "../../../../src/api/conditions.ts";
import { parseWindow } from "../../../../src/api/windows.ts";
import { standingOf } from "../../../../src/fleet/update/standing.ts";
import { entry, failing, imageOf, noon, reading, refusal, release } from "./readings.ts";

const [old, done, partial] = [entry("1.0.0"), entry("1.1.0"), entry("1.1.0", "Partial")];
const byVersion = { to: "1.1.0" };
const byImage = { to: "1.1.0", toImage: imageOf("1.1.0", "vendor.test/platform") };
const kept = { ...byImage, keepRepository: true };
const standing = (fields: object, goal: object = byVersion, soakMs = 0) => standingOf(reading(fields), goal, soakMs);
const windows = (text: string) => ({ windows: [parseWindow(text)] });

test.each([
  ["at the release", { history: [done, old] }, "Completed"],
  ["applying it", { history: [partial, old] }, "Updating"],
  ["with the request", { request: release("1.1.0") }, "Updating"],
  ["with the request by image alone", { request: { image: imageOf("1.1.0") } }, "Updating"],
  ["that refused it", { request: release("1.1.0"), conditions: [refusal] }, "Failed"],
  ["that is rolling back from it", { history: [entry("1.0.0", "Partial"), partial, old] }, "Failed"],
  ["that was rolled back, and patched since", { history: [entry("1.0.1"), old, done, old] }, "Failed"],
  ["that was rolled back, and is newer now", { history: [entry("1.1.1"), old, done, old] }, "Failed"],
  ["that only a newer release mended", { history: [entry("1.1.1"), partial, old] }, "Failed"],
  ["that is asked to roll back", { history: [done, old], request: release("1.0.0") }, "Failed"],
  ["whose update was replaced", { history: [entry("1.1.1", "Partial"), partial, old] }, "Failed"],
  ["that fails at the release", { history: [done, old], findings: [failing] }, "Failed"],
  ["whose operator is away", { history: [done], findings: [{ ...failing, cause: "NotRunning" }] }, "Soaking"],
  ["at the release, and suspended", { history: [done, old], spec: { suspensions: [{ reason: "" }] } }, "Soaking"],
  ["at the release, and paused", { history: [done, old], spec: { pause: { reason: "" } } }, "Completed"],
  ["whose health is unknown", { history: [done, old], diagnosis: "Unknown" }, "Soaking"],
  ["that refused a later one", { history: [done], findings: [{ ...failing, cause: "ReleaseRefused" }] }, "Completed"],
  ["at a newer version", { history: [entry("1.2.0"), old] }, "Skipped"],
  ["that may yet fall back from a newer one", { history: [entry("1.2.0", "Partial"), old] }, "Blocked"],
  ["whose rollback target it is", { history: [entry("1.2.0", "Partial"), done] }, "Skipped"],
  ["with another request", { request: release("1.0.1") }, "Ineligible"],
  ["with a request that names nothing known", { request: { version: "7.0.0" } }, "Ineligible"],
  ["with a Preflight request", { request: { ...release("1.1.0"), mode: "Preflight" } }, "Ineligible"],
  ["in another update", { history: [entry("1.0.1", "Partial"), old] }, "Blocked"],
  ["that is being installed", { history: [] }, "Blocked"],
  ["that is failing beforehand", { findings: [failing] }, "Blocked"],
  ["whose last request is its release", { request: release("1.0.0") }, "Ready"],
  ["that is paused", { spec: { pause: { reason: "" } } }, "Waiting"],
  ["whose pause has ended", { spec: { pause: { reason: "", until: timestamp(noon) } } }, "Ready"],
  ["that is to pause on the way", { spec: { pause: { reason: "", beforeRunLevel: "50" } } }, "Ready"],
  ["with a suspension", { spec: { suspensions: [{ component: "shop", reason: "" }] } }, "Waiting"],
  ["in its window", { spec: windows("11:00-13:00") }, "Ready"],
  ["whose window is about to close", { spec: windows("11:00-12:00"), now: noon - 5000 }, "Waiting"],
  ["whose window never opens", { spec: { windows: [{ start: "01:00", timeZone: "Mars" }] } }, "Ineligible"],
])("a cluster %s", (_, fields, phase) => {
  expect([standing(fields).phase, standing(fields, kept).phase]).toEqual([phase, phase]);
});

test("a wait for a window says until when, and has no time limit, with or without the request", () => {
  const [spec, until] = [windows("22:00+1h"), noon + 10 * 3_600_000];
  const detail = expect.stringContaining("2030-01-01T22:00:00Z");
  expect(standing({ spec })).toEqual({ phase: "Waiting", detail, until });
  expect(standing({ spec, request: release("1.1.0") })).toEqual({ phase: "Updating", detail, until });
});

test("an update's time counts from its start, without its pauses", () => {
  const hold = { from: timestamp(noon - 600_000), until: timestamp(noon - 60_000) };
  const paused = (held: object[]) => ({
    history: [partial, old],
    spec: { pause: { reason: "lunch" } },
    stateStatus: { rollout: { held } },
  });
  expect(standing(paused([hold])).spentMs).toBe(3_600_000 - 540_000);
  expect(standing(paused([{ from: hold.from }]))).toEqual({
    phase: "Updating",
    detail: "it is paused until someone resumes it: lunch",
    inDoubt: false,
  });
});

test("the soak counts from the completion, or from the end of a later failure", () => {
  const recovered = [{ type: "Failing", status: "False", lastTransitionTime: timestamp(noon - 1000) }];
  expect(standing({ history: [done] }, byVersion, 3_000_000).phase).toBe("Completed");
  expect(standing({ history: [done] }, byVersion, 3_600_000)).toMatchObject({ phase: "Soaking", until: noon + 1000 });
  expect(standing({ history: [done], conditions: recovered }, byVersion, 60_000).until).toBe(noon + 60_000);
});

test("an image is requested as it was named, unless the cluster is to keep its repository", () => {
  const status = { availableUpdates: [] };
  const from = (image: string) => ({ status, history: [{ ...old, image }] });
  expect([standing({}, byImage).image, standing({ status }, byImage).image]).toEqual([
    byImage.toImage,
    byImage.toImage,
  ]);
  expect(standing({ status }, kept).image).toBe(imageOf("1.1.0"));
  expect(standing(from(imageOf("1.0.0", "a.test:5000/b:1.0")), kept).image).toBe(imageOf("1.1.0", "a.test:5000/b"));
  expect(standing(from(imageOf("1.0.0", "keelson.invalid/release")), kept).image).toBe(byImage.toImage);
});

test("another build of the version does not pass for the release", () => {
  expect(standing({ history: [{ ...done, image: imageOf("7") }] }, byImage).phase).toBe("Ineligible");
  expect(standing({ history: [{ ...done, image: "keelson.invalid/folder" }] }, byImage).phase).toBe("Skipped");
});

test.each([
  ["Ready", { findings: [failing] }],
  ["Ready", { history: [entry("1.0.1", "Partial"), old] }],
  ["Ready", { request: release("1.0.1"), conditions: [refusal] }],
  ["Ineligible", { request: release("1.0.1") }],
  ["Waiting", { findings: [failing], spec: windows("22:00+1h") }],
  ["Waiting", { history: [entry("1.0.1", "Partial"), old], spec: { pause: { reason: "" } } }],
  ["Blocked", { history: [entry("1.2.0", "Partial"), old] }],
  ["Failed", { history: [done, old], findings: [failing] }],
])("with --allow-unhealthy, a cluster is %s (%#)", (phase, fields) => {
  expect(standing(fields, { ...byVersion, allowUnhealthy: true }).phase).toBe(phase);
});

test("a version must be offered, and its risks accepted", () => {
  const conditions = [{ type: "Recommended", status: "False", message: "slow" }];
  const conditionalUpdates = [{ release: release("1.1.0"), risks: [{ name: "Slow" }], conditions }];
  const risky = { status: { availableUpdates: [], conditionalUpdates } };
  const unanswered = [{ type: "RetrievedUpdates", status: "False", reason: "RemoteFailed" }];
  expect(standing({}, { to: "1.1.1" }).phase).toBe("Ineligible");
  expect(standing({ conditions: unanswered }, { to: "1.1.1" }).phase).toBe("Blocked");
  expect(standing(risky, byImage)).toEqual({ phase: "Ineligible", detail: "it needs --accept-risk Slow: slow" });
  expect(standing(risky, { ...byVersion, acceptRisk: ["Slow"] }).phase).toBe("Ready");
});

test("a cluster that refused is asked again only with a waiver that it lacks, values or another repository", () => {
  const refused = { request: release("1.1.0"), conditions: [refusal] };
  const waivers = [{ check: "DataLoss", digest: imageOf("1.1.0").split("@")[1] }];
  const goal = { ...byVersion, waive: ["DataLoss"] };
  expect(standing(refused, goal).phase).toBe("Ready");
  expect(standing({ ...refused, spec: { waivers } }, goal).phase).toBe("Failed");
  for (const other of [byImage, { ...byVersion, hasValues: true }]) {
    expect(standing(refused, other).phase).toBe("Ready");
    expect(standingOf(reading(refused), other, 0, true).phase).toBe("Failed");
  }
});

test("a cluster waits for its turn in a phase-in, and is not asked for a release that was withdrawn", () => {
  const status = { availableUpdates: [] };
  const turn = (at: number) => ({
    status,
    stateStatus: { phaseIns: [{ version: "1.1.0", offeredAt: timestamp(at) }] },
  });
  expect(standing(turn(noon + 1000))).toMatchObject({ phase: "Waiting", until: noon + 1000 });
  expect(standing(turn(noon)).phase).toBe("Blocked");
  const withdrawn = [{ version: "1.1.0", digest: imageOf("1.1.0").split("@")[1], reason: "it leaks" }];
  for (const goal of [byVersion, byImage])
    expect(standing({ status, stateStatus: { withdrawn } }, goal).detail).toBe("1.1.0 was withdrawn: it leaks");
});
