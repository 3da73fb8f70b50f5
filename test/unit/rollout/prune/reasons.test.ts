import { expect, test } from "vitest";
import { kinds } from "../../../../src/api/kinds.ts";
import { noSettings } from "../../../../src/desired/settings.ts";
import { resolveManifest } from "../../../../src/desired/values/resolve.ts";
import { toManifest } from "../../../../src/release/format/manifest.ts";
import { annotatedReason, reasonByContent } from "../../../../src/rollout/prune/reasons.ts";

const own = "openshift-cluster-version";
const live = (kind: object, metadata = {}, rest = {}): any => ({
  ...kind,
  metadata: { name: "x", namespace: "shop", managedFields: [{ manager: "keelson" }], ...metadata },
  ...rest,
});
const binding = (namespace: string, name: string) =>
  live(kinds.clusterRoleBinding, { namespace: undefined }, { subjects: [{ kind: "ServiceAccount", namespace, name }] });
const helmLabels = { labels: { "app.kubernetes.io/managed-by": "Helm" } };

test.each([
  ["a Deployment", live(kinds.deployment), undefined],
  ["a CRD", live(kinds.crd), "CustomResourceDefinition"],
  ["a volume", live(kinds.volume), "Storage"],
  ["a plain Secret", live(kinds.secret), undefined],
  ["a chart's Secret", live(kinds.secret, { annotations: { "keelson.dev/from-helm": "true" } }), "GeneratedSecret"],
  ["a Secret with Helm's labels", live(kinds.secret, helmLabels), "GeneratedSecret"],
  [
    "one known to be plain",
    live(kinds.secret, { ...helmLabels, annotations: { "keelson.dev/from-helm": "false" } }),
    undefined,
  ],
  [
    "a chart's webhook",
    live(kinds.validatingWebhooks, { annotations: { "keelson.dev/from-helm": "true" } }),
    undefined,
  ],
  ["Helm's keep, as typed", live(kinds.service, { annotations: { "helm.sh/resource-policy": " Keep" } }), "Annotated"],
  ["our annotation, misspelt", live(kinds.service, { annotations: { "keelson.dev/prune": "disabled" } }), "Annotated"],
  ["a Job with our finalizer", live(kinds.job, { finalizers: ["keelson.dev/job-outcome"] }), undefined],
  ["a Job with another", live(kinds.job, { finalizers: ["example.com/x"] }), "Finalizer"],
  ["a StatefulSet", live(kinds.statefulSet, {}, { spec: {} }), undefined],
  ["one with claim templates", live(kinds.statefulSet, {}, { spec: { volumeClaimTemplates: [{}] } }), "OwnsData"],
  ["a copy that someone made", live(kinds.service, { managedFields: [{ manager: "kubectl-create" }] }), "Unrecorded"],
  ["the operator", live(kinds.deployment, { namespace: own, name: "keelson" }), "Keelson"],
  ["its binding", binding(own, "keelson"), "Keelson"],
  ["another binding", binding("shop", "keelson"), undefined],
  ["its state", live(kinds.releaseState, { namespace: undefined }), "Keelson"],
])("the reason to leave %s", (_what, object, reason) => {
  expect(reasonByContent(object, { settings: noSettings, overrides: undefined, namespace: own })).toBe(reason);
});

test("in a namespace that it shares, only the operator's own objects are left", () => {
  const rules = { settings: noSettings, overrides: undefined, namespace: "shop" };
  const reasons = ["keelson", "web"].map((name) => reasonByContent(live(kinds.deployment, { name }), rules));
  expect(reasons).toEqual(["Keelson", undefined]);
});

test.each([
  ["web.password", "GeneratedSecret"],
  ["web.encoded", "GeneratedSecret"],
  ["token", undefined],
])("the reason to leave a Secret that was filled with %s", (name, reason) => {
  const declarations: any = {
    parameters: { token: { type: "string", secret: true } },
    definitions: {
      "web.password": { type: "random", length: 1, alphabet: "ab" },
      "web.encoded": { type: "base64", of: "${keelson.web.password}" },
    },
  };
  const body = { ...kinds.secret, metadata: { name: "x" }, stringData: { value: `\${keelson.${name}}` } };
  const values = { salt: "s", parameters: { token: "t" }, generated: { "web.password": "a" } };
  const { ref, annotations } = resolveManifest(toManifest("a.yaml", { body, line: 1 }), declarations, values);
  expect(annotatedReason(ref, annotations)).toBe(reason);
});
