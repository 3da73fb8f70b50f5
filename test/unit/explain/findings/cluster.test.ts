import { expect, test } from "vitest";
import { loadFailed } from "../../../../src/operator/acceptance/condition.ts";
import { pendingRequest, threeReleases, updatingWith } from "../clusters.ts";
import { ago, clusterVersion, condition, diagnosisOf, entry, lease, releaseState } from "../fixtures.ts";

test("a cluster with no ClusterVersion is blocked, and not well", () => {
  expect(diagnosisOf([lease()], "Live")).toMatchObject({ state: "Blocked", findings: [{ cause: "NoClusterVersion" }] });
});

test("a pause blocks once it is reached", () => {
  const pause = { pause: { reason: "audit", beforeRunLevel: "20" } };
  expect(diagnosisOf(updatingWith([], [], {}, pause)).state).toBe("Progressing");
  expect(diagnosisOf(updatingWith([], [], { paused: { beforeRunLevel: "20" } }, pause))).toMatchObject({
    state: "Blocked",
    findings: [{ title: "Paused before run level 20: audit" }],
  });
});

test("a refused release is failing", () => {
  const refused = clusterVersion(threeReleases.slice(1), [condition("ReleaseAccepted", "False", "no signature")], {
    desiredUpdate: { version: "1.3.0" },
  });
  expect(diagnosisOf([refused])).toMatchObject({
    state: "Failing",
    findings: [{ cause: "ReleaseRefused", seen: "no signature" }],
  });
});

test.each([
  [{}, "The running release 1.1.0 cannot be loaded, since its stored copy is lost", false],
  [{ desiredUpdate: { version: "1.1.0" } }, "The running release 1.1.0 cannot be loaded", false],
  [{ desiredUpdate: { version: "1.3.0" } }, "The requested release 1.3.0 is not accepted", true],
])("a lost release is not taken for a request to withdraw (%j)", (spec, title, isWithdrawn) => {
  const name = entry(spec.desiredUpdate?.version ?? "1.1.0", 0);
  const failed = loadFailed(name, { reason: "RetrievePayload", message: "cannot be reached" });
  const refused = { ...condition("ReleaseAccepted", "False"), ...failed };
  const problems = [{ reason: "StoredReleaseLost", message: "lost", since: ago(1) }];
  const objects = [clusterVersion(threeReleases.slice(1), [refused], spec), releaseState("1.1.0", {}, { problems })];
  const [first] = diagnosisOf(objects).findings;
  expect(first.title).toContain(title);
  expect(first.next.join().includes("--clear")).toBe(isWithdrawn);
});

test("a request whose release is being fetched blocks nothing", () => {
  expect(diagnosisOf(pendingRequest("RetrievePayload")).findings).toMatchObject([
    { severity: "Note", cause: "RequestWaiting" },
  ]);
});
