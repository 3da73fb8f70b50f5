import { expect, test } from "vitest";
import { kinds } from "../../../../src/api/kinds.ts";
import { refOf } from "../../../../src/api/object.ts";
import { managedLabel } from "../../../../src/desired/stamp.ts";
import { ApiError } from "../../../../src/kube/errors.ts";
import { withoutSecretValues } from "../../../../src/kube/redact.ts";
import { completedHistory, updatingWith } from "../clusters.ts";
import {
  ago,
  clusterVersion,
  condition,
  diagnosisOf,
  lease,
  operator,
  pod,
  podStatuses,
  releaseState,
  warning,
  workload,
} from "../fixtures.ts";

const down = 'Internal error occurred: failed calling webhook "a.b.c": failed to call webhook: connection refused';
const denied = 'admission webhook "a.b.c" denied the request: no';

function configuration({ name = "guard", managed = true, ...changes }: any = {}) {
  const webhooks = [{ name: "a.b.c", clientConfig: { service: { namespace: "guard", name } }, ...changes }];
  return {
    ...kinds.validatingWebhooks,
    metadata: { name, labels: managed ? { [managedLabel]: "true" } : {} },
    webhooks,
  };
}
const service = (ready: boolean, name = "guard") => [
  { ...kinds.service, metadata: { namespace: "guard", name }, spec: { selector: { app: name } } },
  {
    apiVersion: "discovery.k8s.io/v1",
    kind: "EndpointSlice",
    metadata: { namespace: "guard", name, labels: { "kubernetes.io/service-name": name } },
    endpoints: [{ conditions: { ready } }],
  },
];
const stuckAt = (object: any, reason: string, message: string) =>
  updatingWith([], [], {
    verdicts: [
      { object: refOf(object), file: "a.yaml", state: "Failed", reason, message, since: ago(5), holds: "Component" },
    ],
  });
const web = workload("shop", "web");
const podsRefused = (error: string) =>
  stuckAt(web, "WorkloadNotProgressing", `Deployment.apps shop/web cannot create pods: ${error}`);
const writeRefused = (object: any, error: string) =>
  stuckAt(object, "UpdatePayloadFailed", `Could not update thing "a" (1 of 9): ${error}`);
const findingsOf = (...objects: any[]) => diagnosisOf(objects.flat(), "Live").findings;
const nextOf = (...objects: any[]) =>
  findingsOf(...objects)
    .find(({ cause }) => /Webhook|Admission/.test(cause))!
    .next.join("\n");

test("a webhook that is down comes first, with its own pods beneath it", () => {
  const backend: any = workload("guard", "guard");
  backend.spec.template = { metadata: { labels: { app: "guard" } } };
  const objects = [configuration(), service(false), backend, pod("guard", "guard", podStatuses.CrashLoop)];
  expect(findingsOf(podsRefused(down), ...objects)).toMatchObject([
    {
      cause: "WebhookFailed",
      title: "Webhook a.b.c (ValidatingWebhookConfiguration guard) is failing: a pod keeps crashing",
      seen: "its Service guard/guard has no ready endpoints\nfailed to call webhook: connection refused",
      behind: ["Deployment.apps shop/web is not rolled out"],
    },
    { cause: "Workload" },
  ]);
  expect(nextOf(podsRefused(down), ...objects).match(/(?<=--namespace=)\w+(?= keelson-retry=)/g)).toEqual([
    "shop",
    "guard",
  ]);
});

test("a configuration that Keelson does not manage is patched back, and not exempted", () => {
  const next = nextOf(podsRefused(down), configuration({ managed: false }));
  expect(next).toMatch(/"Ignore"[^]*restore it:\n.*"Fail"/);
  expect(next).not.toContain("keelson exempt");
});

test("of two webhooks with one name, only the one that is down is opened", () => {
  const objects = [configuration(), service(true), configuration({ name: "other" }), service(false, "other")];
  expect(findingsOf(podsRefused(down), ...objects)[0].objects).toEqual([expect.stringMatching(/ other$/)]);
});

test.each([[[configuration({ failurePolicy: "Ignore" })]], [[]]])(
  "once the webhook is open or gone, the pods only have to be tried again",
  (objects) => {
    const next = nextOf(podsRefused(down), objects);
    expect(next).toContain("--namespace=shop keelson-retry=now");
    expect(next).not.toContain("patch");
  },
);

test("a dump that lacks the configuration or the Service does not say that they are gone", () => {
  const [withoutAny] = diagnosisOf(podsRefused(down)).findings;
  expect(withoutAny).toMatchObject({
    title: "Webhook a.b.c is failing",
    next: expect.arrayContaining([expect.stringContaining("operating.md")]),
  });
  const [withoutService] = diagnosisOf([...podsRefused(down), configuration()]).findings;
  expect(withoutService.seen).toBe("failed to call webhook: connection refused");
});

test.each([kinds.daemonSet, kinds.statefulSet, kinds.job])("a $kind's event counts until a pod is created", (kind) => {
  const object = { ...web, ...kind, status: { observedGeneration: 1, desiredNumberScheduled: 1 } };
  const event = { ...warning("shop", "web", "FailedCreate", `Error creating: ${down}`), lastTimestamp: ago(3) };
  event.involvedObject.kind = kind.kind;
  const causesWithPodOfAge = (minutes: number) => {
    const created: any = pod("shop", "web", podStatuses.ImagePull);
    created.metadata.creationTimestamp = ago(minutes);
    return findingsOf(stuckAt(object, "WorkloadRollingOut", "waits"), object, event, created, configuration()).map(
      ({ cause }) => cause,
    );
  };
  expect(causesWithPodOfAge(4)).toContain("WebhookFailed");
  expect(causesWithPodOfAge(2)).not.toContain("WebhookFailed");
});

test("the pods of an operator's own workload count, and what the operator says of a denial does not", () => {
  const dns = (message: string) => [
    clusterVersion(completedHistory),
    operator("dns", "4.1.0", [condition("Degraded", "True", message)], "shop"),
  ];
  const refused = { ...web, status: { ...web.status, conditions: [condition("ReplicaFailure", "True", denied)] } };
  const causes = (objects: any[]) => diagnosisOf(objects).findings.map(({ cause }) => cause);
  expect(causes([...dns("no pods"), refused])).toEqual(["Degraded", "AdmissionDenied"]);
  expect(causes([...dns(denied), web])).toEqual(["Degraded"]);
});

test.each([
  [down, "WebhookFailed", '"Ignore"'],
  [denied, "AdmissionDenied", "skip it in openshift-cluster-version:"],
])("a release that cannot be stored (%s) names the webhook, though the error is redacted", (error, cause, way) => {
  const message = `the store of releases cannot be written: ${withoutSecretValues(new ApiError(500, error)).message}`;
  const problems = [{ reason: "StoreNotWritable", message, since: ago(1) }];
  const objects = [clusterVersion(completedHistory), lease(), releaseState("4.1.0", {}, { problems }), configuration()];
  expect(findingsOf(objects).map((finding) => finding.cause)).toContain(cause);
  expect(nextOf(objects)).toContain(way);
});

test("a webhook on leases is named when Keelson has stopped, if its Service is down", () => {
  const rules = [{ apiGroups: ["*"], operations: ["*"], resources: ["leases"] }];
  const causes = (...objects: any[]) =>
    findingsOf(clusterVersion(completedHistory), lease({ renewTime: ago(9) }), ...objects).map(({ cause }) => cause);
  expect(causes(configuration({ rules }), service(false))).toEqual(["NotRunning", "WebhookFailed"]);
  expect(causes(configuration({ rules }), service(true))).toEqual(["NotRunning"]);
  expect(causes(configuration(), service(false))).toEqual(["NotRunning"]);
});

test("a denial follows the write that it stops, and is skipped no more widely than needed", () => {
  const causes = findingsOf(writeRefused(web, denied), configuration()).map(({ cause }) => cause);
  expect(causes).toEqual(["WriteFailed", "AdmissionDenied"]);
  expect(nextOf(writeRefused(web, denied), configuration())).toContain("skip it in shop:");
  const clusterScoped = { ...kinds.volume, metadata: { name: "a" } };
  expect(nextOf(writeRefused(clusterScoped, denied), configuration())).toContain("skip it everywhere:");
});
