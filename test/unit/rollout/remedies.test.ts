import { expect, test } from "vitest";
import { kinds } from "../../../src/api/kinds.ts";
import { parseRelease } from "../../../src/release/format/parse.ts";
import { admissionAdvice } from "../../../src/rollout/remedies.ts";
import { releaseFiles } from "../../support/releases.ts";

const binding = (name: string) => ({
  ...kinds.validatingWebhooks,
  kind: "ValidatingAdmissionPolicyBinding",
  metadata: { name },
  spec: { policyName: "limits" },
});
const configuration = { ...kinds.mutatingWebhooks, metadata: { name: "guard" }, webhooks: [{ name: "a.b.c" }] };
const files = releaseFiles({ version: "1.0.0", files: { "a.yaml": [configuration, binding("one"), binding("two")] } });
const steps = parseRelease(files, { image: "" }).manifests.map((manifest) => ({ manifest }));

test.each([
  ['failed calling webhook "a.b.c": EOF', "is in MutatingWebhookConfiguration guard. For the commands that set its"],
  [
    'admission webhook "a.b.c" denied the request',
    "is in MutatingWebhookConfiguration guard. For the commands that get",
  ],
  ['failed calling webhook "x.y.z": EOF', "is not part of this release."],
  [
    "ValidatingAdmissionPolicy 'limits' with binding 'two' denied request",
    "is in ValidatingAdmissionPolicyBinding two.",
  ],
])("the advice for %s says that it %s", (message, advice) => {
  expect(admissionAdvice(message, steps)).toContain(advice);
});

test.each(["exceeded quota", 'admission webhook "a.b.c" does not support dry run'])("%s gets no advice", (message) => {
  expect(admissionAdvice(message, steps)).toBe("");
});
