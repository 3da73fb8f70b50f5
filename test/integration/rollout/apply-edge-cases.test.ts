import { expect, test } from "vitest";
import { refOf } from "../../../src/api/object.ts";
import { auditMark } from "../../support/audit.ts";
import { annotated, configMap, crd, job } from "../../support/releases.ts";
import { applyHelpers, release, web } from "../../support/applying.ts";
import { usePlatform } from "../../support/operator.ts";
import { jobSucceeded } from "../../support/kubernetes.ts";

const platform = usePlatform();
const { cluster, get } = platform;
const { patch, writesTo, expectCaughtUp } = applyHelpers(platform);

test("a custom resource with no schema is repaired when it is emptied, or loses its managed fields", async () => {
  const widget = {
    apiVersion: "loose.example/v1",
    kind: "Widget",
    metadata: { namespace: "default", name: "loose" },
    spec: { size: { width: 1 } },
  };
  await platform.install(release("1.0.0", crd("loose.example", "Widget"), widget));
  for (const change of [
    { spec: { size: { width: null } } },
    { metadata: { managedFields: [{}] }, spec: { size: { width: 2 } } },
    { spec: { size: null } },
  ]) {
    await patch(widget, change);
    await expect.poll(async () => (await get(widget)).spec).toEqual(widget.spec);
  }
});

test("empty maps, mistyped fields and old API versions are compared correctly", async () => {
  const blank = web("blank");
  blank.spec.template.metadata.annotations = {};
  const mistyped = web("mistyped", {}, { replica: 2 }, { hostNetwork: false });
  const scaler = {
    apiVersion: "autoscaling/v1",
    kind: "HorizontalPodAutoscaler",
    metadata: { namespace: "default", name: "old-api" },
    spec: { scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name: "elsewhere" }, maxReplicas: 2 },
  };
  const [empty, canary] = [configMap("default", "blank"), web("blank-canary")];
  const keelson = await platform.install(release("1.0.0", blank, empty, mistyped, scaler, canary));
  expect(keelson.logged("the server dropped unknown fields")).toMatchObject([{ fields: ["spec.replica"] }]);

  const mark = auditMark(cluster.sandbox);
  await patch(blank, { spec: { template: { metadata: { annotations: { restartedAt: "now" } } } } });
  await patch(empty, { data: { theirs: "1" } });
  await patch(mistyped, { spec: { template: { spec: { hostNetwork: true } } } });
  await expect.poll(() => platform.field(mistyped, "spec.template.spec.hostNetwork")).toBeUndefined();
  const current = { ...scaler, apiVersion: "autoscaling/v2" };
  const behavior = { scaleUp: { selectPolicy: "Disabled" } };
  await cluster.admin.patch(refOf(current), { spec: { behavior } }, { fieldManager: "kubectl-patch" });
  await expect.poll(() => platform.field(current, "spec.behavior")).toBeUndefined();
  await patch(current, { spec: { behavior, maxReplicas: 9 } });
  await expect.poll(async () => (await get(current)).spec).toMatchObject({ behavior, maxReplicas: 2 });
  await expectCaughtUp(canary);
  expect(writesTo("blank", mark)).toEqual([]);
});

test("a Job that is not awaited does not run again once it is cleaned up", async () => {
  const [task, canary] = [job("default", "unawaited"), configMap("default", "unawaited-canary")];
  await platform.install(release("1.0.0", task, canary));
  const time = "2026-01-01T00:00:00Z";
  const status = { succeeded: 1, startTime: time, completionTime: time, conditions: jobSucceeded };
  await cluster.admin.patch(refOf(task), { status }, { subresource: "status" });
  await cluster.admin.delete(refOf(task));
  await expect.poll(() => get(task)).toBeUndefined();
  await expectCaughtUp(canary);
  expect(await get(task)).toBeUndefined();
});

test("an object is not recreated if its new content is also invalid", async () => {
  const service = (name: string, spec: object) =>
    annotated(
      {
        apiVersion: "v1",
        kind: "Service",
        metadata: { namespace: "default", name },
        spec: { ports: [{ port: 80 }], ...spec },
      },
      { "keelson.dev/recreate": "true" },
    );
  const [sound, faulty] = [
    service("headless", { clusterIP: "None" }),
    service("faulty", { clusterIP: "None", ports: [{ port: 99999 }] }),
  ];
  await platform.install(release("1.0.0", service("headless", {}), service("faulty", {})));
  const before = await get(faulty);
  await platform.restartFrom(release("1.0.1", sound, faulty));
  await expect.poll(async () => (await platform.condition("Failing")).message).toContain("99999");
  expect(await get(faulty)).toEqual(before);
  await expect.poll(async () => (await get(sound))?.spec.clusterIP).toBe("None");
});
