import { expect, test } from "vitest";
import { kinds } from "../../../../src/api/kinds.ts";
import { parseRelease } from "../../../../src/release/format/parse.ts";
import { lintRelease } from "../../../../src/rollout/plan/lint.ts";
import { deployment, releaseFiles } from "../../../support/releases.ts";

const metadata = { namespace: "guard", name: "guard" };
const backend = [
  { ...kinds.namespace, metadata: { name: "guard", labels: { checks: "off" } } },
  { ...kinds.service, metadata, spec: { selector: { app: "guard" } } },
  deployment("guard", "guard"),
];
const rule = (resource: string, more = {}) => ({
  rules: [{ apiGroups: ["*"], apiVersions: ["*"], operations: ["*"], resources: [resource], ...more }],
});
const without = (key: string, ...values: string[]) => ({ matchExpressions: [{ key, operator: "NotIn", values }] });
const name = "kubernetes.io/metadata.name";

function lint(changes: object) {
  const webhooks = [{ name: "guard.example.com", clientConfig: { service: metadata }, ...rule("pods"), ...changes }];
  const configuration = { ...kinds.mutatingWebhooks, metadata: { name: "guard" }, webhooks };
  const files = releaseFiles({ version: "1.0.0", files: { "0000_10_guard_1.yaml": [...backend, configuration] } });
  return lintRelease(parseRelease(files, { image: "" }));
}

test("a webhook on all pods is a warning that says which namespaces to leave out", () => {
  const advice = "leave openshift-cluster-version and guard out of its namespaceSelector";
  expect(lint({})).toMatchObject([{ severity: "warning", message: expect.stringContaining(advice) }]);
});

test.each([
  [{}, "Keelson's pods, its own pods"],
  [{ namespaceSelector: without(name, "openshift-cluster-version") }, "its own pods"],
  [{ namespaceSelector: without("checks", "off") }, "Keelson's pods"],
  [{ objectSelector: without("app", "guard") }, "Keelson's pods"],
  [rule("secrets"), "Keelson's Secrets"],
  [rule("*", { scope: "Namespaced" }), "Keelson's pods, Keelson's Secrets, Keelson's lease, its own pods"],
  [{ ...rule("*/*"), namespaceSelector: { matchLabels: { checks: "on" } } }, "ClusterVersion, ReleaseState"],
])("a webhook with %j covers %s", (changes, covered) => {
  expect(lint(changes)).toMatchObject([{ message: expect.stringContaining(`which covers ${covered}. If`) }]);
});

test.each([
  { failurePolicy: "Ignore" },
  { namespaceSelector: without(name, "openshift-cluster-version", "guard") },
  { objectSelector: { matchLabels: { inject: "true" } } },
  { matchConditions: [{ name: "some", expression: "request.namespace == 'shop'" }] },
  rule("pods/exec"),
  rule("pods", { operations: ["DELETE"] }),
  rule("pods", { apiGroups: ["metrics.k8s.io"] }),
])("a webhook with %j is fine", (changes) => {
  expect(lint(changes)).toEqual([]);
});
