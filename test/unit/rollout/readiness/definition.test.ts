import { expect, test } from "vitest";
import { parseRelease } from "../../../../src/release/format/parse.ts";
import { parsePolicy, policyMetadata, upstreamPolicy } from "../../../../src/release/format/policy.ts";
import { buildPlan } from "../../../../src/rollout/plan/plan.ts";
import { outlineOf } from "../../../../src/release/format/outline.ts";
import { declaresReady, isCustomKind } from "../../../../src/rollout/readiness/definition.ts";
import { noGate } from "../../../../src/rollout/readiness/table.ts";
import { crd, releaseFiles } from "../../../support/releases.ts";

function declares(version: object, apiVersion = "a.test/v1") {
  const definition = crd("a.test", "Widget");
  Object.assign(definition.spec.versions[0], version);
  return declaresReady(outlineOf(definition), { apiVersion, kind: "Widget" });
}
const column = (jsonPath: string) => ({ additionalPrinterColumns: [{ name: "Ready", jsonPath }] });

test.each([
  ['.status.conditions[?(@.type=="Ready")].status', true],
  [".status.conditions[?(@.type == 'Ready')].message", true],
  ['.status.conditions[?(@.type=="ReadyToUse")].status', false],
  [".status.conditions['Ready']['status']", false],
  [".status.readyInstances", false],
])("a printer column of %s shows a Ready condition: %s", (path, expected) => {
  expect(declares(column(path))).toBe(expected);
});

test("only the object's own version counts", () => {
  expect(declares(column('.status.conditions[?(@.type=="Ready")].status'), "a.test/v2")).toBe(false);
});

test("a schema that lists the types of conditions counts", () => {
  const listing = (...types: string[]) => {
    const conditions = { items: { properties: { type: { enum: types } } } };
    return { schema: { openAPIV3Schema: { properties: { status: { properties: { conditions } } } } } };
  };
  expect([declares(listing("Synced", "Ready")), declares(listing("Synced"))]).toEqual([true, false]);
});

test("a group under k8s.io may be a CRD's", () => {
  const versions = ["v1", "apps/v1", "networking.k8s.io/v1", "gateway.networking.k8s.io/v1", "cert-manager.io/v1"];
  expect(versions.filter((apiVersion) => isCustomKind({ apiVersion, kind: "Any" }))).toEqual(versions.slice(3));
});

test("custom resources are awaited only if the release's policy says so", () => {
  const widget = { apiVersion: "a.test/v1", kind: "Widget", metadata: { name: "w" } };
  const files = releaseFiles({ version: "1.0.0", files: { "0000_10_a_1.yaml": [widget] } });
  const { manifests } = parseRelease(files, { image: "" });
  const isAwaited = (policy) => buildPlan(manifests, "Updating", { policy }).steps[0].gate !== noGate;
  expect([upstreamPolicy, parsePolicy(policyMetadata(false, false))].map(isAwaited)).toEqual([false, true]);
});
