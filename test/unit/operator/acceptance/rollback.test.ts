import { expect, test } from "vitest";
import { selectRelease } from "../../../../src/desired/selection.ts";
import { decide } from "../../../../src/operator/decide.ts";
import { acceptedRequest } from "../../../../src/operator/releases/lookup.ts";
import { passesPoint, unlessGoingBack } from "../../../../src/rollout/decide/point-of-no-return.ts";
import { recordOf } from "../../../../src/updates/rollback-records.ts";
import { annotated, configMap } from "../../../support/releases.ts";
import { cacheOf, clusterWith, digestOf, loaded, releaseOf, requesting, snapshotOf } from "../fixtures.ts";

const built = (release) => ({ ...release, policy: { ...release.policy, allowsRollback: true } });
const mark = (reason: string) =>
  annotated(configMap("default", "schema"), { "keelson.dev/point-of-no-return": reason });
const [earlier, later] = [built(releaseOf("1.0.0")), built(releaseOf("2.0.0", [mark("drops a column")]))];
const closedWindows = { windows: [{ start: "03:00", duration: "1h", timeZone: "UTC" }] };

/** Asks for the unsigned 1.0.0. Only stored copies can be loaded. */
function ask(versions: string[], { state = "Ahead", stateSpec = {}, force = false, releases = [earlier, later] } = {}) {
  const options = { spec: requesting("1.0.0", { force }), stateSpec, unsigned: ["1.0.0"] };
  const [head] = clusterWith(versions).clusterVersion.status.history;
  const rollbacks = state === "Lost" ? [] : [recordOf(later, head, state)];
  const stored = [earlier, later].map(({ version, image }) => ({ version, image }));
  const enabledCapabilities = selectRelease(clusterWith(versions), later, undefined).capabilities.enabled;
  const cache = cacheOf(...releases.map((release) => [acceptedRequest(release), loaded(release)]));
  const snapshot = snapshotOf(
    clusterWith(versions, { ...options, stateStatus: { rollbacks, stored, enabledCapabilities } }),
    cache,
  );
  const decision = decide({ ...snapshot, releases: { ...snapshot.releases, stored } });
  const outcome =
    decision.status.records === "Release" ? "accepted" : decision.desired.settings.mayGoBack ? "held" : "refused";
  return { ...decision, outcome };
}

test("a rollback across a major version needs no waiver, no signature and no window, and records no risk", () => {
  const { status, releases } = ask(["~2.0.0", "1.0.0"], { stateSpec: closedWindows });
  const [entry] = status.clusterVersion.history;
  expect({ version: entry.version, risks: entry.acceptedRisks ?? "" }).toEqual({ version: "1.0.0", risks: "" });
  expect(new Set(releases.load.map(({ signature }) => signature))).toEqual(new Set(["Skip"]));
});

test.each([
  ["from a completed release, outside a window", ["2.0.0", "1.0.0"], { stateSpec: closedWindows }, "held"],
  ["while its release loads", ["~2.0.0", "1.0.0"], { releases: [later] }, "held"],
  ["past a point, with force", ["~2.0.0", "1.0.0"], { state: "Passed", force: true }, "refused"],
  ["with its record lost", ["~2.0.0", "1.0.0"], { state: "Lost" }, "refused"],
  [
    "with its record lost, from a release with no point",
    ["~2.0.0", "1.0.0"],
    { state: "Lost", releases: [earlier, built(releaseOf("2.0.0"))] },
    "accepted",
  ],
  [
    "past a point, with a waiver",
    ["~2.0.0", "1.0.0"],
    { state: "Passed", stateSpec: { waivers: [{ check: "PointOfNoReturn", digest: digestOf("1.0.0") }] } },
    "accepted",
  ],
])("a rollback %s", (_title, versions, options, outcome) => {
  expect(ask(versions, options).outcome).toBe(outcome);
});

test("a waiver of data loss does not outlast its release", () => {
  const waivers = [{ check: "DataLoss", digest: digestOf("2.0.0") }];
  expect(ask(["~2.0.0", "1.0.0"], { stateSpec: { waivers } }).status.spentWaivers.digest).toBe(digestOf("2.0.0"));
});

test("while a rollback is requested, a marked manifest is repaired but not written for the first time", () => {
  const step = { key: "schema", manifest: later.manifests[0] };
  const [first, repair] = [{ type: "Write" }, { type: "Write", repair: {} }];
  const actionOf = (action, mayGoBack) => unlessGoingBack({ step, mayGoBack }, { action }).action ?? "none";
  expect([actionOf(first, true), actionOf(repair, true), actionOf(first, false)]).toEqual(["none", repair, first]);
  expect([{ type: "Start" }, { type: "Delete" }].map((action) => passesPoint(step, action))).toEqual([true, false]);
});

test.each(["", " ", "true", "False"])("a point of no return with the reason %j is invalid", (reason) => {
  expect(() => releaseOf("1.0.0", [mark(reason)])).toThrow("must say why there is no way back");
});
