import { expect, test } from "vitest";
import { clusterVersionRef } from "../../../src/api/kinds.ts";
import { refOf } from "../../../src/api/object.ts";
import { auditMark, writesBy } from "../../support/audit.ts";
import { startFaultProxy } from "../../support/fault-proxy.ts";
import { usePlatform } from "../../support/operator.ts";
import {
  annotated,
  clusterOperator,
  configMap,
  crd,
  deployment,
  job,
  namespace,
  writeRelease,
} from "../../support/releases.ts";
import { jobSucceeded } from "../../support/kubernetes.ts";

const platform = usePlatform();
const { cluster, get } = platform;
const valueOf = async (name: string) => (await get(configMap("default", name)))?.data.value;
const verdicts = async () => (await platform.state())?.rollout?.verdicts ?? [];
const expectWaitingOn = (name: string, reason: string) =>
  expect.poll(verdicts).toContainEqual(expect.objectContaining({ reason, object: expect.objectContaining({ name }) }));

/** Two run levels, each with an operator and a ConfigMap, and then a last ConfigMap. */
function threeLevels(prefix: string, version: string, more: Record<string, object[]> = {}) {
  const level = (name: string) => [
    configMap("default", `${prefix}-${name}`, { value: version }),
    clusterOperator(`${prefix}-${name}`, version),
  ];
  const last = [
    configMap("default", `${prefix}-last`, { value: version }),
    configMap("default", `${prefix}-same`, { value: "same" }),
  ];
  return writeRelease({
    version,
    files: {
      "0000_10_first_a.yaml": level("first"),
      "0000_20_second_a.yaml": level("second"),
      "0000_30_last_a.yaml": last,
      ...more,
    },
  });
}

async function installThreeLevels(prefix: string, more?: Record<string, object[]>) {
  const installed = platform.install(threeLevels(prefix, "1.0.0", more));
  for (const name of ["first", "second"]) await platform.report(`${prefix}-${name}`, "1.0.0");
  return installed;
}

test("an install has no barriers", async () => {
  await platform.createClusterVersion();
  platform.start(threeLevels("install", "1.0.0"));
  await expect.poll(() => valueOf("install-last")).toBe("1.0.0");
  await expect
    .poll(() => platform.condition("Failing"))
    .toMatchObject({
      status: "True",
      reason: "ClusterOperatorsNotAvailable",
      message: "Cluster operators install-first, install-second are not available",
    });
  expect((await verdicts())[0].message).toContain("has never reported");
  expect(await platform.condition("Available")).toMatchObject({ status: "False" });
  await platform.report("install-first", "1.0.0");
  await platform.report("install-second", "1.0.0", { Degraded: "True" });
  await platform.expectCompleted("1.0.0");
  expect(await platform.condition("Available")).toMatchObject({ status: "True", message: "Done applying 1.0.0" });
  expect(await platform.condition("Failing")).toMatchObject({ status: "True", reason: "ClusterOperatorDegraded" });
});

test("an update continues when a late operator reports", async () => {
  await installThreeLevels("late");
  const mark = auditMark(cluster.sandbox);
  const keelson = await platform.restartFrom(threeLevels("late", "1.1.0"));
  await expect
    .poll(async () => (await platform.condition("Progressing")).message)
    .toBe("Working towards 1.1.0: 1 of 6 done (16% complete), waiting on late-first");
  expect([await valueOf("late-first"), await valueOf("late-second")]).toEqual(["1.1.0", "1.0.0"]);
  await platform.report("late-first", "1.1.0");
  await expect.poll(() => valueOf("late-second")).toBe("1.1.0");
  expect(keelson.logged("operator changed its version")).toContainEqual(
    expect.objectContaining({ operator: "late-first", from: "1.0.0", to: "1.1.0" }),
  );
  await platform.report("late-second", "1.1.0");
  await platform.expectCompleted("1.1.0");
  const written = writesBy(cluster.sandbox, "operator", mark).filter(({ name }) => name?.startsWith("late-"));
  expect(written.map(({ resource, name }) => `${resource} ${name}`)).toEqual(
    ["first", "second", "last"].map((name) => `configmaps late-${name}`),
  );
});

test("an earlier operator that becomes degraded stops the update, but not repairs", async () => {
  await installThreeLevels("regress");
  await platform.restartFrom(threeLevels("regress", "1.1.0"));
  await platform.report("regress-first", "1.1.0");
  await expectWaitingOn("regress-second", "ClusterOperatorUpdating");
  await platform.report("regress-first", "1.1.0", { Degraded: "True" });
  await platform.report("regress-second", "1.1.0");
  await expect
    .poll(async () => (await platform.condition("Progressing")).message)
    .toContain("waiting up to 40 minutes on regress-first");
  for (const [name, value] of Object.entries({ second: "1.1.0", last: "1.0.0", same: "same" })) {
    await cluster.admin.delete(refOf(configMap("default", `regress-${name}`)));
    await expect.poll(() => valueOf(`regress-${name}`)).toBeDefined();
    expect(await valueOf(`regress-${name}`)).toBe(value);
  }
  await platform.report("regress-first", "1.1.0");
  await platform.expectCompleted("1.1.0");
});

test("drift beyond the barrier is only reported when the earlier release is not stored", async () => {
  const keelson = await installThreeLevels("lost");
  await keelson.stop();
  const { items } = await cluster.admin.list({
    apiVersion: "v1",
    kind: "Secret",
    labelSelector: "keelson.dev/release",
  });
  for (const part of items) await cluster.admin.delete(refOf(part));
  platform.start(threeLevels("lost", "1.1.0"));
  await cluster.admin.patch(refOf(configMap("default", "lost-last")), { data: { value: "edited" } });
  await expectWaitingOn("lost-last", "DriftBeyondBarrier");
  expect(await valueOf("lost-last")).toBe("edited");
});

test("rollout state survives a kill and a recreated ClusterVersion", async () => {
  await installThreeLevels("killed");
  const next = threeLevels("killed", "1.1.0");
  const keelson = await platform.restartFrom(next);
  await expectWaitingOn("killed-first", "ClusterOperatorUpdating");
  await expect.poll(async () => (await platform.condition("Progressing")).message).toContain("waiting on");
  const [{ rollout }, { status }] = [await platform.state(), await platform.clusterVersion()];
  await keelson.stop("SIGKILL");
  await platform.deleteLease();
  await cluster.admin.delete(clusterVersionRef);
  const restarted = platform.start(next);
  await expect
    .poll(() => restarted.logged("waiting"))
    .toContainEqual(expect.objectContaining({ for: expect.stringContaining("ClusterVersion") }));
  await platform.createClusterVersion();
  await expect.poll(async () => (await platform.clusterVersion()).status?.history).toEqual(status.history);
  expect((await platform.state()).rollout).toEqual(rollout);
  expect(await valueOf("killed-second")).toBe("1.0.0");
});

test("a component with no operator is gated by the rollout of its workloads", async () => {
  const app = (version: string) => deployment("default", "plain", { image: `registry.example/plain:${version}` });
  const release = (version: string) =>
    writeRelease({
      version,
      files: {
        "0000_10_app_a.yaml": [app(version)],
        "0000_20_next_a.yaml": [configMap("default", "plain-next", { value: version })],
      },
    });
  await platform.install(release("1.0.0"));
  await platform.rollOut(app("1.0.0"));
  await platform.restartFrom(release("1.1.0"));
  await expectWaitingOn("plain", "WorkloadRollingOut");
  expect(await valueOf("plain-next")).toBe("1.0.0");
  await platform.rollOut(app("1.1.0"));
  await platform.expectCompleted("1.1.0");
});

test("a Job runs once, as a barrier", async () => {
  const migration = job("default", "migration");
  const dir = writeRelease({
    version: "1.0.0",
    files: {
      "0000_10_a_job.yaml": [migration],
      "0000_10_b_after.yaml": [configMap("default", "after-job", { value: "1" })],
    },
  });
  await platform.createClusterVersion();
  platform.start(dir);
  await expectWaitingOn("migration", "JobRunning");
  expect(await get(configMap("default", "after-job"))).toBeUndefined();
  const time = "2026-01-01T00:00:00Z";
  await cluster.admin.patch(
    refOf(migration),
    { status: { succeeded: 1, startTime: time, completionTime: time, conditions: jobSucceeded } },
    { subresource: "status" },
  );
  await cluster.admin.delete(refOf(migration));
  await platform.expectCompleted("1.0.0");
  await cluster.admin.delete(refOf(configMap("default", "after-job")));
  await platform.restartFrom(dir);
  await expect.poll(() => valueOf("after-job")).toBe("1");
  expect(await get(migration)).toBeUndefined();
});

test("an object whose kind or namespace does not exist yet does not block the objects after it", async () => {
  const gadget = {
    apiVersion: "forward.example/v1",
    kind: "Gadget",
    metadata: { namespace: "forward", name: "early" },
  };
  await platform.install(
    writeRelease({ version: "1.0.0", files: { "0000_10_a_a.yaml": [configMap("default", "forward")] } }),
  );
  const files = {
    "0000_10_a_a.yaml": [gadget, configMap("by-others", "guest")],
    "0000_20_b_a.yaml": [crd("forward.example", "Gadget"), namespace("forward")],
  };
  await platform.restartFrom(writeRelease({ version: "1.1.0", files }));
  await expect.poll(() => cluster.admin.get(refOf(gadget))).toBeDefined();
  await expect
    .poll(async () => (await platform.condition("Progressing")).message)
    .toContain("waiting on namespace by-others");
  await cluster.admin.create(namespace("by-others"));
  await platform.expectCompleted("1.1.0");
});

test("a marked object is deleted when an update reaches it", async () => {
  const marked = (name: string) => annotated(configMap("default", name), { "release.openshift.io/delete": "true" });
  const unserved = annotated(
    { apiVersion: "gone.example/v1", kind: "Gone", metadata: { name: "x" } },
    { "release.openshift.io/delete": "true" },
  );
  const obsolete = await cluster.admin.create({
    ...configMap("default", "obsolete"),
    metadata: { namespace: "default", name: "obsolete", finalizers: ["example.com/hold"] },
  });
  await installThreeLevels("deletes", {
    "0000_30_old_a.yaml": [marked("obsolete"), configMap("default", "dropped", { value: "kept" })],
  });
  await platform.restartFrom(threeLevels("deletes", "1.1.0", { "0000_30_old_a.yaml": [marked("obsolete"), unserved] }));
  await platform.report("deletes-first", "1.1.0");
  await expectWaitingOn("deletes-second", "ClusterOperatorUpdating");
  expect(await get(obsolete)).toEqual(obsolete);
  await platform.report("deletes-second", "1.1.0");
  await platform.expectCompleted("1.1.0");
  expect(await valueOf("dropped")).toBe("kept");
  await expect
    .poll(() => platform.condition("Upgradeable"))
    .toMatchObject({ status: "False", reason: "ResourceDeletionInProgress" });
  await cluster.admin.patch(refOf(obsolete), { metadata: { finalizers: null } });
  await expect.poll(() => platform.condition("Upgradeable")).toBeUndefined();
});

test("a gate stays closed while its watch is refused", async () => {
  const [early, app] = [configMap("default", "unseen", { value: "right" }), deployment("default", "unseen")];
  const late = (version: string) => configMap("default", "after-unseen", { version });
  const release = (version: string) =>
    writeRelease({
      version,
      files: {
        "0000_10_a_all.yaml": [early, clusterOperator("unseen", version)],
        "0000_20_b_all.yaml": [annotated(app, { version })],
        "0000_30_c_all.yaml": [late(version)],
      },
    });
  const installed = platform.install(release("1.0.0"));
  await platform.report("unseen", "1.0.0");
  await installed;
  const proxy = await startFaultProxy(cluster.sandbox);
  await platform.restartFrom(release("1.0.1"), { kubeconfig: proxy.kubeconfig });
  await platform.report("unseen", "1.0.1");
  await expect.poll(verdicts).toMatchObject([{ reason: "WorkloadRollingOut" }]);

  proxy.setRule(({ path }) => (/v1\/(configmaps|clusteroperators)$/.test(path) ? { status: 403 } : undefined));
  proxy.cutConnections();
  const unseen = [
    { reason: "NotObserved", holds: "Nothing", message: expect.stringContaining("injected 403") },
    { reason: "NotObserved", holds: "Component", object: { kind: "ClusterOperator" } },
  ];
  await expect.poll(verdicts).toMatchObject([...unseen, { reason: "WorkloadRollingOut" }]);
  await platform.rollOut(app);
  await expect.poll(verdicts).toMatchObject(unseen);
  expect((await get(late(""))).data.version).toBe("1.0.0");

  await cluster.admin.patch(refOf(early), { data: { value: "wrong" } });
  proxy.setRule();
  await platform.expectCompleted("1.0.1");
  await expect.poll(async () => (await get(early)).data.value).toBe("right");
  await proxy.close();
});
