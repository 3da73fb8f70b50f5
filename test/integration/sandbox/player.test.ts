import { afterAll, beforeAll, expect, test } from "vitest";
import { clusterOperatorCrd, releaseStateCrd } from "../../../src/api/crds.ts";
import { kinds, releaseStateRef } from "../../../src/api/kinds.ts";
import { refOf } from "../../../src/api/object.ts";
import { jobState, rolloutOf } from "../../../src/api/readiness.ts";
import { connect, type KubeClient } from "../../../src/kube/client.ts";
import { type Sandbox, startSandbox } from "../../../src/sandbox/index.ts";
import { clusterOperator, configMap, deployment, job, namespace } from "../../support/releases.ts";

let sandbox: Sandbox;
let admin: KubeClient;
beforeAll(async () => {
  sandbox = await startSandbox({ playWorkloads: true });
  admin = await connect({ kubeconfig: sandbox.kubeconfig }, "someone-else");
});
afterAll(async () => {
  admin.close();
  await sandbox.stop();
});

const get = (object: any): Promise<any> => admin.get(refOf(object));
const names = async (selection: any) => (await admin.list(selection)).items.map(({ metadata }) => metadata.name);

async function startDatabase(name: string) {
  const { metadata, spec } = deployment(name, "db");
  const claim = {
    metadata: { name: "data" },
    spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } },
  };
  const storage = {
    volumeClaimTemplates: [claim],
    persistentVolumeClaimRetentionPolicy: { whenDeleted: "Delete", whenScaled: "Delete" },
  };
  await admin.create(namespace(name));
  const set = await admin.create({
    ...kinds.statefulSet,
    metadata,
    spec: { ...spec, ...storage, serviceName: "db", replicas: 2 },
  });
  const claims = async (): Promise<any[]> => (await admin.list({ ...kinds.claim, namespace: name })).items;
  const states = async () =>
    (await claims()).map(({ metadata, status }) => [
      metadata.name,
      status.phase,
      metadata.ownerReferences?.length ?? 0,
    ]);
  await expect.poll(states).toEqual([
    ["data-db-0", "Bound", 1],
    ["data-db-1", "Bound", 1],
  ]);
  return { set, states, volumes: (await claims()).map(({ spec }) => spec.volumeName) };
}

test.for(["Deployment", "DaemonSet", "StatefulSet"])("a %s rolls out, and again after a change", async (kind) => {
  const workload = (arg: string) => ({ ...deployment("default", "web", { args: [arg] }), kind });
  for (const arg of ["one", "two"]) {
    const written = await admin.apply(workload(arg));
    expect(rolloutOf(written).done).toBe(false);
    await expect.poll(async () => rolloutOf(await get(written)).done).toBe(true);
  }
});

test("a Job and a pod succeed, and a suspended Job does not", async () => {
  const { metadata, spec } = job("default", "held");
  const held = await admin.create({ ...kinds.job, metadata, spec: { ...spec, suspend: true } });
  const running = await admin.create(job("default", "run"));
  await expect.poll(() => names({ ...kinds.serviceAccount, namespace: "default" })).toEqual(["default"]);
  const pod = await admin.create({ ...kinds.pod, metadata, spec: spec.template.spec });
  await expect
    .poll(async () => [jobState(await get(running)).done, (await get(pod)).status.phase])
    .toEqual([true, "Succeeded"]);
  expect((await get(held)).status).toEqual({});
});

test("a StatefulSet's claims and volumes go as its retention policy says", async () => {
  const { set, states, volumes } = await startDatabase("deleted");
  expect(await names(kinds.volume)).toEqual(expect.arrayContaining(volumes));
  await admin.patch(refOf(set), { spec: { replicas: 1 } });
  await expect.poll(states).toEqual([["data-db-0", "Bound", 1]]);
  await admin.delete(refOf(set));
  await expect.poll(states).toEqual([]);
  await expect.poll(async () => (await names(kinds.volume)).filter((name) => volumes.includes(name))).toEqual([]);
});

test("orphaned claims stay", async () => {
  const { set, states } = await startDatabase("orphaned");
  await admin.delete(refOf(set), { orphans: true });
  await expect.poll(() => names({ ...kinds.statefulSet, namespace: "orphaned" })).toEqual([]);
  expect(await states()).toEqual([
    ["data-db-0", "Bound", 0],
    ["data-db-1", "Bound", 0],
  ]);
});

test("a deleted namespace goes, with what it holds", async () => {
  await startDatabase("gone");
  await admin.create(configMap("gone", "settings"));
  await admin.delete(refOf(namespace("gone")));
  await expect.poll(() => names({ ...kinds.namespace, name: "gone" })).toEqual([]);
  expect([
    await names({ ...kinds.configMap, namespace: "gone" }),
    await names({ ...kinds.claim, namespace: "gone" }),
  ]).toEqual([[], []]);
});

test("a ClusterOperator that Keelson waits for reports the awaited version", async () => {
  await Promise.all([admin.apply(clusterOperatorCrd()), admin.apply(releaseStateCrd())]);
  const { status: expected, ...operator } = clusterOperator("shop", "1.1.0");
  for (const object of [operator, { ...kinds.releaseState, metadata: { name: "version" }, spec: {} }])
    await expect.poll(() => admin.apply(object)).toBeTruthy();
  const wait = {
    state: "Waiting",
    reason: "ClusterOperatorUpdating",
    message: "",
    holds: "Component",
    since: "2026-01-01T00:00:00Z",
  };
  const verdicts = [{ ...wait, object: refOf(operator), file: "a.yaml", awaitedVersions: expected.versions }];
  const rollout = {
    version: "1.1.0",
    image: "",
    mode: "Updating",
    done: 0,
    total: 1,
    reached: 0,
    levels: [],
    omitted: 0,
    warnings: [],
    verdicts,
  };
  await admin.patch(releaseStateRef, { status: { format: 1, rollout } }, { subresource: "status" });
  const conditions = expect.arrayContaining([expect.objectContaining({ type: "Available", status: "True" })]);
  await expect.poll(async () => (await get(operator)).status).toEqual({ ...expected, conditions });
});
