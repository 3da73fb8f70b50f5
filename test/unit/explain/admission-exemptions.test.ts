import { expect, test } from "vitest";
import { admissionExemptions } from "../../../src/explain/admission-exemptions.ts";
import { completedHistory } from "./clusters.ts";
import { clusterVersion, diagnosisOf, lease, overviewFor, releaseState } from "./fixtures.ts";

const group = "admissionregistration.k8s.io";
const [mutating, binding] = ["MutatingWebhookConfiguration", "ValidatingAdmissionPolicyBinding"];
const exempting = (kind: string, ...fields: string[]) => ({ exemptions: [{ group, kind, name: "guard", fields }] });

test.each([
  [mutating, "webhooks[a.b.c].failurePolicy", true],
  ["ValidatingWebhookConfiguration", "webhooks[*].matchConditions", true],
  [mutating, "webhooks[a.b.c].matchConditions[keelson-bypass]", true],
  [mutating, "webhooks[a.b.c]", true],
  [mutating, "webhooks", true],
  [mutating, "webhooks[a.b.c].clientConfig.caBundle", false],
  [binding, "spec.validationActions", true],
  [binding, "spec", true],
  [binding, "spec.paramRef", false],
  ["ValidatingAdmissionPolicy", "webhooks", false],
])("an exemption of %s %s is listed: %s", (kind, field, isListed) => {
  expect(admissionExemptions(exempting(kind, field)).map(({ fields }) => fields)).toEqual(isListed ? [[field]] : []);
});

test("explain and status point one out, with a command that leaves other fields exempt, and nothing fails", () => {
  const spec = exempting(mutating, "webhooks[a.b.c].failurePolicy", "webhooks[a.b.c].timeoutSeconds");
  const objects = [clusterVersion(completedHistory), lease(), releaseState("4.1.0", { mode: "Reconciling" }, {}, spec)];
  const remove = `  keelson exempt ${mutating}.${group} guard 'webhooks[a.b.c].failurePolicy' --remove`;
  expect(diagnosisOf(objects, "Live")).toMatchObject({
    state: "Healthy",
    summary: expect.stringContaining("an admission check may be bypassed"),
    findings: [{ severity: "Note", cause: "AdmissionExempt", next: [expect.any(String), remove] }],
  });
  expect(overviewFor(objects).warnings).toEqual([expect.stringContaining(`${mutating} guard may be bypassed`)]);
});
