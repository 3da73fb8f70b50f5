import { expect, test } from "vitest";
import { updatingWith } from "../clusters.ts";
import { ago, diagnosisOf } from "../fixtures.ts";

test("a failed write gets advice in words, whatever its reason is called", () => {
  const verdict = {
    object: { apiVersion: "v1", kind: "Namespace", name: "a" },
    file: "a.yaml",
    state: "Failed",
    reason: "constructor",
    message: 'Could not update namespace "a" (1 of 9): no',
    since: ago(5),
    holds: "Component",
  };
  const [{ next }] = diagnosisOf(updatingWith([], [], { verdicts: [verdict] })).findings;
  expect(next[0]).toBe("Remove the cause that the server names");
});

test.each([
  ["UpdatePayloadResourceTypeMissing", "MissingKind"],
  ["UpdatePayloadResourceNotFound", "MissingNamespace"],
])("a need with the reason %s is a %s, however it is worded", (reason, cause) => {
  const object = { apiVersion: "b.c/v1", kind: "A", name: "a" };
  const verdicts = [
    { object, file: "a.yaml", state: "Waiting", reason, need: "x", message: "", since: ago(1), holds: "Nothing" },
  ];
  expect(diagnosisOf(updatingWith([], [], { verdicts })).findings).toMatchObject([{ cause }]);
});

test.each([
  ["keelson exempt Namespace a spec.x 'spec.y[b c]'", true],
  ["keelson exempt Namespace a spec.x; touch b", false],
  ["keelson exempt Namespace a $(touch b)", false],
  ["keelson exempt Namespace a spec.x '--context=other'", false],
  ["keelson exempt Namespace another spec.x", false],
])("an error that ends in %s gives a command: %s", (command, isOffered) => {
  const verdict = {
    object: { apiVersion: "v1", kind: "Namespace", name: "a" },
    file: "a.yaml",
    state: "Failed",
    reason: "UpdatePayloadFailed",
    message: `Could not update namespace "a" (1 of 9): no; keep that with: ${command}`,
    since: ago(5),
    holds: "Component",
  };
  const [{ next }] = diagnosisOf(updatingWith([], [], { verdicts: [verdict] })).findings;
  expect(next[0]).toBe(isOffered ? `Keep the object as it is: ${command}` : "Remove the cause that the server names");
});
