import { expect, test } from "vitest";
import { kinds } from "../../../src/api/kinds.ts";
import { refOf } from "../../../src/api/object.ts";
import { policyMetadata } from "../../../src/release/format/policy.ts";
import { auditMark, writesBy } from "../../support/audit.ts";
import { imageOf as releaseImage, usePlatform } from "../../support/operator.ts";
import { annotated, configMap, crd, deployment, job, writeRelease } from "../../support/releases.ts";

const platform = usePlatform();
const { cluster, get, succeed, state } = platform;

/** The keys of `files` are `<level>_<component>`. These releases do not prune in updates. */
function release(version: string, files: Record<string, any[]>) {
  const named = Object.entries(files).map(([name, objects]) => [`0000_${name}_a.yaml`, objects]);
  return writeRelease({ version, files: Object.fromEntries(named), metadata: policyMetadata(false, false) });
}

const map = (name: string, value = "") => configMap("default", name, { value });
const hook = (object: any, phases: string) => annotated(object, { "keelson.dev/hook": phases });
const workload = (name: string, image: string) => deployment("default", name, { image });
const setStatus = (object: any, status: any) =>
  cluster.admin.patch(refOf(object), { status }, { subresource: "status" });
const waits = async () => (await state()).rollout.verdicts.map(({ object, reason }) => `${object.name} ${reason}`);
const imageOf = async (object: any) => (await get(object))?.spec.template.spec.containers[0].image;
/** The objects with this prefix that the operator wrote, each once, in order. */
const writtenSince = (mark: number, prefix: string) => [
  ...new Set(
    writesBy(cluster.sandbox, "operator", mark)
      .filter(({ name, code, uri }) => name?.startsWith(prefix) && code < 300 && !uri.includes("dryRun"))
      .map(({ verb, name }) => (verb === "delete" ? `-${name}` : name)),
  ),
];

const rollBack = () => platform.setSpec({ desiredUpdate: { image: releaseImage("1.0.0"), version: "1.0.0" } });

/** A fail-closed webhook that is down, and is called only for the old content of one ConfigMap. */
const rejecting = (name: string, target: string) => ({
  ...kinds.validatingWebhooks,
  metadata: { name },
  webhooks: [
    {
      name: `${name}.rollback.example`,
      admissionReviewVersions: ["v1"],
      sideEffects: "None",
      clientConfig: { url: "https://127.0.0.1:1/" },
      matchConditions: [
        { name: "old", expression: `object.metadata.name == '${target}' && object.data.value == 'old'` },
      ],
      rules: [{ operations: ["UPDATE"], apiGroups: [""], apiVersions: ["v1"], resources: ["configmaps"] }],
    },
  ],
});

async function finish(object: any) {
  await expect.poll(async () => (await get(object))?.spec.suspend).toBe(false);
  const time = "2026-01-01T00:00:00Z";
  const conditions = ["SuccessCriteriaMet", "Complete"].map((type) => ({ type, status: "True" }));
  await setStatus(object, { succeeded: 1, ready: 0, active: 0, startTime: time, completionTime: time, conditions });
}

test("a rollback goes down the levels as diff says, with its own hooks, and removes what was added", async () => {
  const [seed, migrate, undo] = [job("default", "a-seed"), job("default", "a-migrate"), job("default", "a-undo")];
  const shared = (value: string) => ({
    "10_base": [map("a-base", value)],
    "50_app": [hook(map("a-lasting", value), "pre-install,pre-upgrade"), map("a-app", value)],
  });
  const old = release("1.0.0", {
    ...shared("old"),
    "50_db": [hook(job("default", "a-old-migrate"), "pre-upgrade"), hook(undo, "pre-rollback"), seed],
    "70_unreached": [hook(job("default", "a-never"), "pre-rollback"), map("a-top", "old")],
  });
  const installed = platform.install(old);
  await finish(seed);
  await installed;
  const adopted = await cluster.admin.create(configMap("default", "a-adopted", { own: "data" }));
  // Times are in whole seconds.
  await expect.poll(Date.now).toBeGreaterThan(Date.parse(adopted.metadata.creationTimestamp!) + 1000);
  const kept = annotated(map("a-kept"), { "helm.sh/resource-policy": "keep" });
  await platform.restartFrom(
    release("1.0.1", {
      ...shared("new"),
      "20_extra": [map("a-added"), map("a-adopted"), kept, rejecting("a-webhook", "a-app")],
      "50_db": [hook(migrate, "pre-upgrade")],
      "70_unreached": [map("a-top", "new")],
    }),
  );
  await expect.poll(waits).toEqual(["a-migrate JobRunning"]);
  await setStatus(migrate, { active: 1, ready: 1, startTime: "2026-01-01T00:00:00Z" });
  await expect.poll(async () => (await state()).stored.length).toBe(2);

  const { changes } = JSON.parse(await succeed("diff", old, "-o", "json"));
  const mark = auditMark(cluster.sandbox);
  await rollBack();
  await expect.poll(waits).toEqual(["a-migrate JobRunning", "a-undo JobRunning"]);
  expect([await get(undo), (await get(map("a-base"))).data]).toEqual([undefined, { value: "new" }]);
  await finish(migrate);
  await finish(undo);
  await platform.expectCompleted("1.0.0");

  const expected = ["-a-webhook", "-a-migrate", "a-lasting", "a-app", "a-undo", "a-base", "-a-added"];
  expect(changes.map(({ action, object }) => `${action === "Delete" ? "-" : ""}${object.name}`)).toEqual(expected);
  // The abandoned Job loses its finalizer, and goes once its pod has ended.
  expect(writtenSince(mark, "a-").filter((name) => name !== "a-migrate")).toEqual([
    "-a-webhook",
    "a-lasting",
    "a-app",
    "-a-migrate",
    "a-undo",
    "a-base",
    "-a-added",
  ]);
  expect(await get(migrate)).toBeUndefined();
  expect((await get(adopted)).data.own).toBe("data");
  expect((await state()).components.map(({ name }) => name)).toEqual(["app", "base", "db", "unreached"]);
});

test("a level that waits for a broken one below it lets that go first, and the levels between keep their turn", async () => {
  const files = (image: string) => ({
    "10_controller": [workload("b-controller", image)],
    "30_between": [map("b-between", image)],
    "50_app": [workload("b-app", image)],
    "70_same": [workload("b-same", "same")],
  });
  const [controller, app, same] = ["b-controller", "b-app", "b-same"].map((name) => workload(name, ""));
  const old = release("1.0.0", files("old"));
  await platform.install(old);
  await platform.restartFrom(release("1.0.1", files("new")));
  await expect.poll(() => imageOf(controller)).toBe("new");
  await platform.rollOut(controller);
  await expect.poll(() => imageOf(app)).toBe("new");
  for (const broken of [controller, same]) await setStatus(broken, { readyReplicas: 0, availableReplicas: 0 });

  await rollBack();
  await expect.poll(() => Promise.all([app, controller].map(imageOf))).toEqual(["old", "old"]);
  await platform.rollOut(controller);
  await expect.poll(waits).toEqual(["b-same WorkloadRollingOut", "b-app WorkloadRollingOut"]);
  expect((await get(map("b-between"))).data).toEqual({ value: "new" });
  await platform.rollOut(app);
  await expect.poll(async () => (await get(map("b-between"))).data).toEqual({ value: "old" });
  await expect.poll(waits).toEqual(["b-same WorkloadRollingOut"]);
  expect((await platform.clusterVersion()).status.history[0].state).toBe("Partial");
  await platform.rollOut(same);
  await platform.expectCompleted("1.0.0");
});

test("a CRD keeps its stored versions and fields through the rollback, repairs, a restart and the next update", async () => {
  const base: any = crd("c-rollback.example", "Widget");
  const version = (name: string, storage: boolean, ...fields: string[]) => {
    const properties = Object.fromEntries(fields.map((field) => [field, { type: "string" }]));
    const openAPIV3Schema = { type: "object", properties: { spec: { type: "object", properties } } };
    return { name, served: true, storage, schema: { openAPIV3Schema } };
  };
  const withVersions = (name: string, ...versions: object[]) =>
    release(name, { "10_crd": [{ ...base, spec: { ...base.spec, versions } }] });
  const shape = async () =>
    (await get(base)).spec.versions.map(
      ({ name, storage, schema }) =>
        `${name}${storage ? "*" : ""} ${Object.keys(schema.openAPIV3Schema.properties.spec.properties).join()}`,
    );
  const old = withVersions("1.0.0", version("v1", true, "a", "gone"));
  await platform.install(old);
  await platform.restartFrom(withVersions("1.0.1", version("v1", false, "a", "b"), version("v2", true, "a", "b")));
  await platform.expectCompleted("1.0.1");
  expect(await succeed("diff", old)).toContain("widgets.c-rollback.example: version v2, v1.spec.b");

  await rollBack();
  await platform.expectCompleted("1.0.0");
  const retained = ["v1 a,b,gone", "v2* a,b"];
  expect(await shape()).toEqual(retained);
  const versions = [version("v1", false, "b"), version("v2", true, "a", "b")];
  await cluster.admin.patch(refOf(base), { spec: { versions } });
  await expect.poll(shape).toEqual(retained);
  const metadataEdit = { annotations: { "keelson.dev/retained": null }, labels: { "keelson.dev/managed": "no" } };
  await cluster.admin.patch(refOf(base), { metadata: metadataEdit });
  await expect.poll(async () => (await get(base)).metadata.labels["keelson.dev/managed"]).toBe("true");
  expect(await shape()).toEqual(retained);

  const mark = auditMark(cluster.sandbox);
  await platform.setSpec({ desiredUpdate: null });
  await platform.restartFrom(old);
  expect(JSON.parse(await succeed("diff", old, "-o", "json")).changes).toEqual([]);
  // The status is written only once every step has been observed.
  const { metadata } = await platform.setSpec({ channel: "restarted" });
  await expect.poll(async () => (await platform.clusterVersion()).status.observedGeneration).toBe(metadata.generation);
  expect(writtenSince(mark, "widgets")).toEqual([]);

  await platform.restartFrom(withVersions("1.0.2", version("v1", true, "a", "c")));
  await platform.expectCompleted("1.0.2");
  expect(await shape()).toEqual(["v1* a,c", "v2 a,b"]);
});

test("a webhook of a lower level that rejects the rollback's writes is rolled back out of turn", async () => {
  const files = (value: string) => ({
    "10_policy": [rejecting("d-webhook", value === "new" ? "d-app" : "nothing")],
    "30_between": [map("d-between", value)],
    "50_app": [map("d-app", value)],
  });
  await platform.install(release("1.0.0", files("old")));
  await platform.restartFrom(release("1.0.1", files("new")));
  await platform.expectCompleted("1.0.1");
  const tryOld = () => cluster.admin.patch(refOf(map("d-app")), { data: { value: "old" } }, { dryRun: true });
  await expect.poll(() => tryOld().catch(String)).toContain("failed calling webhook");

  const mark = auditMark(cluster.sandbox);
  await succeed("rollback", "--wait");
  expect(writtenSince(mark, "d-")).toEqual(["d-webhook", "d-app", "d-between"]);
});

test("a rollback deletes the unready pod that a StatefulSet would wait for, and no other", async () => {
  const set = (image: string): any => {
    const { metadata, spec } = workload("e-db", image);
    return { ...kinds.statefulSet, metadata, spec: { ...spec, serviceName: "e-db" } };
  };
  const observe = async (status: object) =>
    setStatus(set(""), { observedGeneration: (await get(set(""))).metadata.generation, ...status });
  const rolledOut = { replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1 };
  const installed = platform.install(release("1.0.0", { "10_db": [set("old")] }));
  await expect.poll(() => imageOf(set(""))).toBe("old");
  await observe(rolledOut);
  await installed;
  await platform.restartFrom(release("1.0.1", { "10_db": [set("new")] }));
  await expect.poll(() => imageOf(set(""))).toBe("new");
  const { metadata, spec } = await get(set(""));
  const ownerReferences = [{ ...kinds.statefulSet, name: "e-db", uid: metadata.uid }];
  await cluster.admin.create({ ...kinds.serviceAccount, metadata: { namespace: "default", name: "e-db" } });
  for (const [index, revision] of ["old", "new", "new"].entries()) {
    const labels = { ...spec.selector.matchLabels, "controller-revision-hash": revision };
    const pod = await cluster.admin.create({
      ...kinds.pod,
      metadata: { namespace: "default", name: `e-db-${index}`, labels, ownerReferences },
      spec: { ...spec.template.spec, serviceAccountName: "e-db" },
    });
    if (index === 1) await setStatus(pod, { conditions: [{ type: "Ready", status: "True" }] });
  }

  const mark = auditMark(cluster.sandbox);
  await rollBack();
  await expect.poll(() => imageOf(set(""))).toBe("old");
  await observe({ updateRevision: "old", updatedReplicas: 0 });
  await expect.poll(() => writtenSince(mark, "e-db-")).toContain("-e-db-2");
  await observe(rolledOut);
  await platform.expectCompleted("1.0.0");
  expect(writtenSince(mark, "e-db-")).toEqual(["-e-db-2"]);
});
