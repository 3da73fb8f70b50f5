import { readdirSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, test, type TestContext, vi } from "vitest";
import * as z from "zod";
import { conditionOf } from "../../src/api/conditions.ts";
import { kinds } from "../../src/api/kinds.ts";
import { refOf } from "../../src/api/object.ts";
import { isServing, jobState, rolloutOf } from "../../src/api/readiness.ts";
import { connect, type KubeClient } from "../../src/kube/client.ts";
import { type Sandbox, startSandbox } from "../../src/sandbox/index.ts";
import { crdFor, defineKind } from "../../src/sdk/index.ts";
import { deployment, job, scratchFolder } from "../support/releases.ts";

const kindNamed = (kind: string, plural = `${kind.toLowerCase()}s`) =>
  defineKind({ group: "example.com", kind, plural, spec: z.object({}) });
const Owner = kindNamed("Owner");

let sandbox: Sandbox;
let admin: KubeClient;
beforeAll(async () => {
  sandbox = await startSandbox({ crds: [Owner], playWorkloads: "stepwise" });
  admin = await connect({ kubeconfig: sandbox.kubeconfig }, "someone-else");
});
afterAll(async () => {
  admin.close();
  await sandbox.stop();
});

const get = (object: any): Promise<any> => admin.get(refOf(object));
const named = (kind: object, name: string, more = {}): any => ({
  ...kind,
  metadata: { namespace: "default", name, ...more },
});

describe.concurrent("CRDs", () => {
  test("can be watched at the first try, and are too old for the server to delay a create", async ({ expect }) => {
    const many = Array.from({ length: 5 }, (_, index) => kindNamed(`Many${index}`));
    await sandbox.installCrds(many);
    for (const kind of [...many, kinds.clusterOperator]) {
      const path = await admin.collectionPath(kind);
      const opened = new AbortController();
      const options = { query: { watch: "true", resourceVersion: "0" }, firstLineMs: 60_000, nextLineMs: 60_000 };
      const onOpen = () => opened.abort(new Error("it opened"));
      await admin.requests.lines(path, { ...options, signal: opened.signal, onOpen }, () => {}).catch(() => {});
      expect(opened.signal.aborted, kind.kind).toBe(true);
    }
    const { lastTransitionTime } = conditionOf(await get(crdFor(many[0])), "Established", "True");
    expect(Date.parse(lastTransitionTime)).toBeLessThanOrEqual(Date.now() - 5000);
  });

  test("one that is refused is named, with the reason", async ({ expect }) => {
    const crd: any = crdFor(kindNamed("Refused"));
    await expect(sandbox.installCrds([{ ...crd, spec: { ...crd.spec, scope: "World" } }])).rejects.toThrow(
      /cannot apply CustomResourceDefinition\S* refuseds.example.com: .*spec.scope/,
    );
  });

  test("one whose names conflict can be corrected", async ({ expect }) => {
    await expect(sandbox.installCrds([kindNamed("Owner", "others")])).rejects.toThrow(
      /others.example.com: its names conflict with another CRD's: "Owner\w*" is already in use/,
    );
    await sandbox.installCrds([kindNamed("Other")]);
    expect((await admin.list(kindNamed("Other"))).items).toEqual([]);
  });
});

test("a start that fails for a CRD leaves nothing behind", async ({ expect, onTestFinished }) => {
  const folder = scratchFolder();
  vi.stubEnv("TMPDIR", folder);
  onTestFinished(() => void vi.unstubAllEnvs());
  const during: string[] = [];
  const onProgress = () => during.push(...readdirSync(folder));
  await expect(startSandbox({ crds: [join(folder, "absent")], onProgress })).rejects.toThrow(/no such file.*absent/);
  expect(during).toEqual([]);
  const crds = [Owner, kindNamed("Owner", "others")];
  await expect(startSandbox({ crds, playWorkloads: true, onProgress })).rejects.toThrow("names conflict");
  // The folder is removed only once the servers have exited.
  expect([during.length > 0, readdirSync(folder)]).toEqual([true, []]);
});

describe.concurrent("a rollout", () => {
  test.for(["Deployment", "StatefulSet", "DaemonSet"])("of a %s ends as the test says", async (kind, { expect }) => {
    const version = (arg: string) => {
      const { spec, ...rest } = deployment("default", "web", { args: [arg] });
      return { ...rest, kind, spec: kind === "DaemonSet" ? spec : { ...spec, replicas: 2 } };
    };
    const ref = refOf(version(""));
    const state = async () => rolloutOf(await get(version("")));
    // Each call comes before the change that it is meant for, as it may when an operator makes the change.
    for (const arg of ["one", "two"]) {
      await Promise.all([sandbox.finishRollout(ref), admin.apply(version(arg))]);
      expect(await state()).toMatchObject({ done: true });
    }
    await expect(sandbox.finishRollout(ref, { timeoutMs: 1 })).rejects.toThrow("the rollout of generation 2 has ended");

    await Promise.all([sandbox.failRollout(ref, { message: "no image" }), admin.apply(version("bad"))]);
    const failed = await get(version(""));
    expect([failed.status.observedGeneration, isServing(failed)]).toEqual([3, kind !== "DaemonSet"]);
    const message = { Deployment: "is not progressing: no image", StatefulSet: "has 1 of 2 pods updated" }[kind];
    expect(await state()).toMatchObject({ done: false, message: message ?? "has 0 of 1 pods available" });
    await sandbox.finishRollout(ref);
    expect(await state()).toMatchObject({ done: true });
  });

  test("of a Job succeeds or fails, once", async ({ expect }) => {
    const [good, bad] = await Promise.all(["good", "bad"].map((name) => admin.create(job("default", name))));
    await sandbox.finishRollout(refOf(good));
    await sandbox.failRollout(refOf(bad), { message: "no such table" });
    expect(jobState(await get(good)).done).toBe(true);
    expect(jobState(await get(bad)).failure).toEqual({ reason: "JobFailed", message: "has failed: no such table" });
    await expect(sandbox.finishRollout(refOf(bad), { timeoutMs: 1 })).rejects.toThrow("it has failed");
  });

  test("of something else is an error that says why", async ({ expect }) => {
    await expect(sandbox.finishRollout({ ...kinds.deployment, name: "typo" }, { timeoutMs: 1 })).rejects.toThrow(
      /Deployment.apps default\/typo within .*: it does not exist/,
    );
    await expect(sandbox.failRollout({ ...kinds.service, name: "web" })).rejects.toThrow("of a Deployment");
  });
});

describe.concurrent("the children of a custom resource", () => {
  const role = { apiVersion: "rbac.authorization.k8s.io/v1", kind: "Role" };
  async function family(name: string, childKinds: object[]) {
    const owner = await admin.create({ ...named(Owner, name), spec: {} });
    const ownerReferences = [{ ...refOf(owner), namespace: undefined, uid: owner.metadata.uid }];
    const children = childKinds.map((kind) => named(kind, name, { ownerReferences }));
    for (const child of children) await admin.create(child);
    const owners = async () =>
      (await Promise.all(children.map(get))).map((child) => child && (child.metadata.ownerReferences?.length ?? 0));
    return { owner, owners };
  }

  test("go with it, whatever their kind", async ({ expect }: TestContext) => {
    const Late = kindNamed("Late");
    await sandbox.installCrds([Late]);
    const { owner, owners } = await family("deleted", [kinds.secret, role, { ...Late, spec: {} }]);
    await admin.patch(refOf(owner), { metadata: { finalizers: ["example.com/cleanup"] } });
    await admin.delete(refOf(owner));
    expect(await owners()).toEqual([1, 1, 1]);
    await admin.patch(refOf(owner), { metadata: { finalizers: null } });
    await expect.poll(owners).toEqual([undefined, undefined, undefined]);
  });

  test("stay if they are orphaned", async ({ expect }) => {
    const { owner, owners } = await family("orphaned", [kinds.secret, role]);
    await admin.delete(refOf(owner), { orphans: true });
    await expect.poll(async () => (await admin.list({ ...Owner, name: "orphaned" })).items).toEqual([]);
    expect(await owners()).toEqual([0, 0]);
  });
});

test.concurrent("a service account's kubeconfig has its rights, and no others", async ({ expect, onTestFinished }) => {
  await expect(sandbox.kubeconfigForServiceAccount("team", "robot")).rejects.toThrow("team/robot does not exist");
  const account = { ...kinds.serviceAccount, metadata: { namespace: "team", name: "robot" } };
  await sandbox.applyManifests([account, { ...kinds.namespace, metadata: { name: "team" } }]);
  const robot = await connect({ kubeconfig: await sandbox.kubeconfigForServiceAccount("team", "robot") });
  onTestFinished(() => robot.close());
  await expect(robot.list(kinds.secret)).rejects.toThrow('"system:serviceaccount:team:robot" cannot list');
});

test("stopping the sandbox ends a wait, and later calls say that it has stopped", async ({ expect }) => {
  const waiting = sandbox.finishRollout({ ...kinds.deployment, name: "never" }).catch(String);
  await sandbox.stop();
  expect(await waiting).toContain("default/never: the sandbox has stopped");
  await expect(sandbox.installCrds([])).rejects.toThrow("the sandbox has stopped");
});
