import { expect, test } from "vitest";
import { updatingWith } from "../clusters.ts";
import { ago, diagnosisOf } from "../fixtures.ts";

test("a CRD that cannot be written is the cause of the objects that lack it", () => {
  const shared = { since: ago(3), holds: "Component" };
  const crd = {
    ...shared,
    object: { apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition", name: "as.b.c" },
    file: "crd.yaml",
    state: "Failed",
    reason: "UpdatePayloadResourceInvalid",
    message: 'Could not update customresourcedefinition "as.b.c" (1 of 9): bad schema',
  };
  const need = "kind A in b.c/v1";
  const lacking = (name: string) => ({
    ...shared,
    object: { apiVersion: "b.c/v1", kind: "A", name },
    file: "a.yaml",
    state: "Waiting",
    reason: "UpdatePayloadResourceTypeMissing",
    need,
    needProblem: "is not served",
    needProvider: "crd.yaml",
    message: "in words of any kind",
  });
  const { findings } = diagnosisOf(updatingWith([], [], { verdicts: [crd, lacking("x"), lacking("y")] }));
  expect(findings).toMatchObject([
    { cause: "WriteFailed", seen: "bad schema", behind: expect.arrayContaining([`2 objects in need of ${need}`]) },
  ]);
});

test("in a cluster with values, a rejected object may be put right by a value", () => {
  const verdict = {
    object: { apiVersion: "v1", kind: "ConfigMap", namespace: "a", name: "b" },
    since: ago(3),
    holds: "Component",
    state: "Failed",
    reason: "UpdatePayloadResourceInvalid",
    message: 'Could not update configmap "a/b" (1 of 9): bad label',
    file: "b.yaml",
  };
  const [version, lease, state] = updatingWith([], [], { verdicts: [verdict] });
  const advice = (values) =>
    diagnosisOf([version, lease, { ...state, status: { ...state.status, values } }]).findings[0].next[0];
  expect(advice({ observedVersion: "1" })).toContain("keelson values set");
  expect(advice(undefined)).toContain("Correct the manifest");
});
