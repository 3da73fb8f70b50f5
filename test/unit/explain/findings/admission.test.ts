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

/** `a.b.c` and `secrets.b.c` mutate, and `check.b.c` validates, all on one Service. */
function oneServer(mutates = {}, validates = {}) {
  const mutating = { ...configuration(mutates), ...kinds.mutatingWebhooks };
  mutating.webhooks.push({ ...mutating.webhooks[0], name: "secrets.b.c" });
  const validating = configuration(validates);
  validating.webhooks[0].name = "check.b.c";
  return [mutating, validating];
}
const failing = (...objects: any[]) => findingsOf(...objects).filter(({ cause }) => cause === "WebhookFailed");

test.each([true, false])("every fail-closed webhook on the Service is offered at once (ready: %s)", (ready) => {
  const [mutating, validating] = oneServer();
  const elsewhere = configuration({ name: "other" });
  elsewhere.webhooks[0].name = "other.b.c";
  validating.webhooks.push({ ...validating.webhooks[0], name: "open.b.c", failurePolicy: "Ignore" });
  const objects = [podsRefused(down), mutating, validating, elsewhere, service(ready)];
  expect(failing(...objects)).toMatchObject([{ title: expect.stringMatching(/^Webhooks a.b.c, .* are failing$/) }]);
  expect(nextOf(...objects).match(/[\w.]+(?=","failurePolicy":"Ignore")/g)).toEqual([
    "a.b.c",
    "secrets.b.c",
    "check.b.c",
  ]);
});

test("webhooks with URLs share a server if they share a host and port", () => {
  const at = (url: string) => ({ clientConfig: { url } });
  const offers = (url: string) => nextOf(podsRefused(down), oneServer(at("https://a.example/mutate"), at(url)));
  expect(offers("https://a.example:443/validate")).toContain("check.b.c");
  expect(offers("https://a.example:444/validate")).not.toContain("check.b.c");
});

test("old errors from webhooks that are open lead to the one that is still closed", () => {
  const objects = podsRefused(down) as any[];
  const state = objects.find(({ kind }) => kind === "ReleaseState");
  state.status.problems = [{ reason: "StoreNotWritable", message: down.replace("a.b", "secrets.b"), since: ago(1) }];
  expect(failing(objects, oneServer({ failurePolicy: "Ignore" }), service(true))).toMatchObject([
    { title: "Webhook check.b.c (ValidatingWebhookConfiguration guard) is failing", behind: { length: 2 } },
  ]);
});

test("each exemption waits until all the webhooks that reject it are patched", () => {
  const rules = [{ apiGroups: ["*"], operations: ["*"], resources: ["*"] }];
  const loops = nextOf(podsRefused(down), oneServer({ rules }, { rules })).match(/until .*/g);
  const patchesBoth = expect.stringMatching(/; do kubectl patch mutating.*; kubectl patch validating.*; done$/);
  expect(loops).toEqual([patchesBoth, patchesBoth]);
});

function refusedPod(kind: string, name: string, webhook: string, minutes: number, resourceVersion = "1") {
  const event = warning("shop", name, "FailedCreate", `Error creating: ${down.replace("a.b.c", webhook)}`);
  return {
    ...event,
    metadata: { ...event.metadata, resourceVersion },
    involvedObject: { ...event.involvedObject, kind },
    lastTimestamp: ago(minutes),
  };
}

test.each([
  ["a later event", "new", [refusedPod("ReplicaSet", "web-5d8f", "new", 2)]],
  [
    "the later event of one second",
    "new",
    ["old", "new"].map((id, i) => refusedPod("ReplicaSet", "web-5d8f", id, 2, `${9 + i}`)),
  ],
  ["an event from before the condition", "a.b.c", [refusedPod("ReplicaSet", "web-5d8f", "old", 9)]],
  ["another Deployment's event", "a.b.c", [refusedPod("ReplicaSet", "web-api-5d8f", "other", 2)]],
])("given %s, a Deployment's pods are refused by %s", (_, name, events) => {
  const conditions = [{ ...condition("ReplicaFailure", "True", down), lastTransitionTime: ago(5) }];
  expect(
    diagnosisOf([...podsRefused(down), { ...web, status: { ...web.status, conditions } }, ...events]).findings,
  ).toMatchObject([
    { title: `Webhook ${name} is failing` },
    { cause: "Workload", seen: `it cannot create pods: ${down.replace("a.b.c", name)}` },
  ]);
});

test("a DaemonSet's newest refusal counts, and not its longest", () => {
  const object = { ...web, ...kinds.daemonSet, status: { observedGeneration: 1, desiredNumberScheduled: 1 } };
  const events = [refusedPod("DaemonSet", "web", "old-and-long", 3), refusedPod("DaemonSet", "web", "new", 2)];
  expect(failing(stuckAt(object, "WorkloadRollingOut", "waits"), object, events)).toMatchObject([
    { title: expect.stringContaining("Webhook new ") },
  ]);
});
