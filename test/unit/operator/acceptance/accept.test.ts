import { expect, test } from "vitest";
import { accept } from "../../../../src/operator/acceptance/accept.ts";
import { upstreamPolicy } from "../../../../src/release/format/policy.ts";
import { cacheOf, clusterWith, digestOf, failed, imageOf, loaded, requesting, snapshotOf } from "../fixtures.ts";

const pulled = (version: string) => ({ image: imageOf(version) });
const inFolder = (version: string) => ({ image: imageOf(version), version });

/** Decides for a cluster with this history, where every release has been pulled and those in `unsigned` have no signature. */
function ask(versions: string[], spec: any, { own = { image: "" }, stateSpec = {}, unsigned = [] }: any = {}) {
  const entries = ["1.0.0", "1.0.1", "1.0.2", "1.1.0", "1.2.0"].flatMap((version): any[] => {
    const release = { image: imageOf(version), version, images: {}, manifests: [], policy: upstreamPolicy };
    const signed = unsigned.includes(version) ? undefined : loaded(release, { verified: {} });
    return Object.entries({
      Skip: loaded(release),
      Optional: signed ?? loaded(release, { risk: "Forced: not signed" }),
      Required: signed ?? failed("not signed"),
      RequiredIfAnyKey: signed ?? failed("not signed"),
    }).map(([signature, result]) => [{ image: release.image, signature }, result]);
  });
  const cluster = clusterWith(versions, { spec, stateSpec, unsigned });
  const { history, condition, accepted }: any = accept({ ...snapshotOf(cluster, cacheOf(...entries)), cluster, own });
  return {
    history,
    condition,
    reason: condition.reason,
    applied: accepted.loaded.release.version,
  };
}

test.each([
  ["while another is being installed", ["~1.0.0"], {}],
  ["once that install has completed", ["1.0.0"], {}],
  ["when the spec names it", ["1.0.0"], requesting("1.0.1")],
])("an unsigned --release-image %s is accepted only from a folder", (_, history, spec) => {
  const unsigned = ["1.0.1"];
  expect(ask(history, spec, { own: pulled("1.0.1"), unsigned })).toMatchObject({
    reason: "RetrievePayload",
    applied: "1.0.0",
  });
  expect(ask(history, spec, { own: inFolder("1.0.1"), unsigned }).applied).toBe("1.0.1");
});

test("forcing an unsigned --release-image is recorded as a risk", () => {
  const { history } = ask(["1.0.0"], requesting("1.0.1", { force: true }), {
    own: pulled("1.0.1"),
    unsigned: ["1.0.1"],
  });
  expect(history[0]).toMatchObject({ version: "1.0.1", verified: false });
  expect(history[0]!.acceptedRisks).toContain("Forced: not signed");
});

test("the operator's own folder is held to the preconditions", () => {
  expect(ask(["1.0.0"], {}, { own: inFolder("1.2.0") })).toMatchObject({
    reason: "PreconditionChecks",
    applied: "1.0.0",
  });
});

test("a release that was once forced in needs force again", () => {
  const unsigned = ["1.0.1"];
  expect(ask(["1.0.2", "1.0.1"], requesting("1.0.1"), { unsigned }).applied).toBe("1.0.2");
  expect(ask(["1.0.2", "1.0.1"], requesting("1.0.1", { force: true }), { unsigned }).applied).toBe("1.0.1");
});

test("a waiver clears only its own check for its own digest", () => {
  const spec = {
    ...requesting("1.1.0"),
    overrides: [{ group: "", kind: "Service", namespace: "default", name: "a", unmanaged: true }],
  };
  const waiving = (check: string, version: string, unsigned: string[] = []) =>
    ask(["1.0.0"], spec, { stateSpec: { waivers: [{ check, digest: digestOf(version) }] }, unsigned }).reason;
  expect(waiving("ClusterVersionOverrides", "1.1.0")).toBe("PayloadLoaded");
  expect(waiving("ClusterVersionOverrides", "1.0.1")).toBe("PreconditionChecks");
  expect(waiving("ClusterVersionGiantHop", "1.1.0")).toBe("PreconditionChecks");
  expect(waiving("ClusterVersionOverrides", "1.1.0", ["1.1.0"])).toBe("RetrievePayload");
});

test("force does not cover a release of another version", () => {
  expect(ask(["1.0.0"], requesting("1.0.1", { force: true, version: "1.0.2" }))).toMatchObject({
    reason: "VerifyPayloadVersion",
    condition: { status: "False", message: expect.stringContaining("the release is version 1.0.1") },
    applied: "1.0.0",
  });
});

test("a window that can never open is named in the refusal of even a forced update", () => {
  const windows = [{ start: "00:00", duration: "24h", timeZone: "Mars/Olympus" }];
  expect(ask(["1.0.0"], requesting("1.0.1", { force: true }), { stateSpec: { windows } })).toMatchObject({
    reason: "InvalidMaintenanceWindow",
    condition: { status: "False", message: expect.stringContaining("Mars/Olympus") },
    applied: "1.0.0",
  });
});

test("the entry after the hundredth keeps the install and the newest", () => {
  const older = Array.from({ length: 99 }, (_, index) => `0.9.${99 - index}`);
  const versions = ask(["1.0.0", ...older], requesting("1.0.1")).history.map(({ version }) => version);
  expect(versions).toHaveLength(100);
  expect([...versions.slice(0, 5), versions.at(-1)]).toEqual(["1.0.1", "1.0.0", ...older.slice(0, 3), "0.9.1"]);
});
