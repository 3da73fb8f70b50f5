import { expect, test } from "vitest";
import { obstaclesOf } from "../../../../src/cli/rehearsal/stuck.ts";
import { toManifest } from "../../../../src/release/format/manifest.ts";
import { buildPlan } from "../../../../src/rollout/plan/plan.ts";
import { done, failed, waiting } from "../../../../src/rollout/readiness/verdict.ts";
import { configMap, crd, deployment } from "../../../support/releases.ts";

/** Each object is its own component, and all are at one run level. */
function obstacles(steps: [object: any, verdict: any][], facts: object = {}, isLate = false) {
  const manifests = steps.map(([body], index) => toManifest(`0000_10_c${index}_all.yaml`, { body, line: 1 }));
  const plan = buildPlan(manifests, "Updating");
  const verdicts = new Map(plan.steps.map((step, index) => [step, steps[index]![1]]));
  const nothing = { earlier: [], unpruned: [], missing: new Map(), nameConflicts: new Map(), storageClasses: [] };
  return obstaclesOf({ plan, verdicts, ...nothing, ...facts }, isLate).map(
    ({ way, object, remark }) => `${way} ${object.name} ${remark.reason}`,
  );
}

const unserved: [any, any] = [crd("example.com", "Disk"), waiting("DefinitionNotEstablished", "", "LaterLevels")];
const rollingOut: [any, any] = [deployment("shop", "web"), waiting("WorkloadRollingOut", "", "LaterLevels")];

test("no wait is an obstacle while the server may yet serve a kind, but a refusal is", () => {
  expect(obstacles([unserved, rollingOut])).toEqual([]);
  const refused = failed("UpdatePayloadResourceInvalid", "no", "Component");
  expect(obstacles([unserved, [configMap("shop", "bad"), refused]])).toEqual(["Omit bad Refused"]);
});

test("a CRD whose names are taken is never served", () => {
  const nameConflicts = new Map([["CustomResourceDefinition.apiextensions.k8s.io disks.example.com", "in use"]]);
  expect(obstacles([unserved], { nameConflicts })).toEqual(["Omit disks.example.com Refused"]);
});

test("an overloaded server refuses nothing", () => {
  expect(obstacles([[configMap("shop", "one"), failed("UpdatePayloadClusterOverloaded", "", "Component")]])).toEqual(
    [],
  );
});

test("a claim that cannot grow is a fault only if its storage class is known", () => {
  const claim = { ...configMap("shop", "data"), kind: "PersistentVolumeClaim", spec: { storageClassName: "fast" } };
  const step: [any, any] = [
    claim,
    failed("UpdatePayloadResourceInvalid", "only dynamically provisioned pvc can be resized", "Component"),
  ];
  expect([...obstacles([step]), ...obstacles([step], { storageClasses: ["fast"] })]).toEqual([
    "Omit data NotChecked",
    "Omit data Refused",
  ]);
});

test("an object that cannot be pruned is an obstacle", () => {
  const unpruned = [{ object: { apiVersion: "v1", kind: "ConfigMap", name: "guarded" }, message: "" }];
  expect(obstacles([[configMap("shop", "one"), done]], { unpruned })).toEqual(["Omit guarded Refused"]);
});
