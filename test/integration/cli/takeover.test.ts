import { expect, test } from "vitest";
import { releaseStateCrd } from "../../../src/api/crds.ts";
import { clusterVersionRef, kinds, releaseStateRef } from "../../../src/api/kinds.ts";
import { refOf } from "../../../src/api/object.ts";
import { pushRelease } from "../../../src/release/registry/push.ts";
import { auditMark, writesBy } from "../../support/audit.ts";
import { usePlatform } from "../../support/operator.ts";
import { serveRegistry } from "../../support/registry.ts";
import { configMap, deployment, job, namespace, writeRelease } from "../../support/releases.ts";
import { addToleration, asUpstream, home, installedByUpstream, ownedBy } from "../../support/upstream.ts";
import { startCommand } from "./running.ts";
import { jobSucceeded } from "../../support/kubernetes.ts";

const platform = usePlatform();
const { cluster, get } = platform;
/** A pod needs it, and a sandbox has no controller that would create it. */
const defaultAccount = { apiVersion: "v1", kind: "ServiceAccount", metadata: { namespace: home, name: "default" } };
const upstream = deployment(home, "cluster-version-operator");
const [own, web, intact] = ["keelson", "web", "intact"].map((name) => deployment(home, name));
const [cleanedUp, kept] = ["cleaned-up", "kept"].map((name) => job(home, name));
const certificate = { ...kinds.secret, metadata: { namespace: home, name: "cluster-version-operator-serving-cert" } };
const [webName, jobName] = [`deployment/${home}/web`, `job/${home}/cleaned-up`];
const takeover = ["install", "--takeover", "--image=127.0.0.1:1/keelson:1"];
const consent = [webName, jobName].map((name) => `--allow-restart=${name}`);

async function removeObjects() {
  for (const object of [upstream, own, web, intact, cleanedUp, kept, certificate]) {
    if (await get(object)) await cluster.admin.patch(refOf(object), { metadata: { finalizers: null } });
    await cluster.admin.delete(refOf(object));
  }
}

/** Upstream's cluster, in which one workload has drifted and one Job has been cleaned up. */
async function prepare(...notInstalled: object[]) {
  await removeObjects();
  const installed = [namespace(home), upstream, web, intact, kept];
  const dir = writeRelease({ version: "1.0.0", files: { "a.yaml": [...installed, cleanedUp, ...notInstalled] } });
  const { image } = await pushRelease(dir, `${(await serveRegistry()).host}/release`);
  await installedByUpstream(cluster.admin, image, [...installed, certificate]);
  await addToleration(cluster.admin, web);
  const status = {
    conditions: jobSucceeded,
    startTime: "2026-01-01T00:00:00Z",
    completionTime: "2026-01-01T00:01:00Z",
  };
  await cluster.admin.patch(refOf(kept), { status }, { subresource: "status" });
  return { dir, options: { image, args: ["--takeover"] } };
}

const tolerations = (workload: object) => platform.field(workload, "spec.template.spec.tolerations");
const held = async () => (await platform.state())?.rollout?.verdicts.flatMap(({ remedy }) => remedy ?? []);
const remedies = (...names: string[]) => names.map((name) => `keelson allow-restart ${name}`);
const isAdopted = async (object: object) => "keelson.dev/managed" in ((await get(object)).metadata.labels ?? {});

async function expectRefusal(text: string, ...args: string[]) {
  const mark = auditMark(cluster.sandbox);
  const result = await platform.run(...takeover, ...args);
  expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining(text) });
  expect(writesBy(cluster.sandbox, "admin", mark).filter(({ uri }) => !uri.includes("dryRun=All"))).toEqual([]);
  return result;
}

test("a field can be exempted before Keelson has run, and the takeover then keeps it", async () => {
  await prepare();
  await cluster.admin.delete(refOf(releaseStateCrd()));
  await expect.poll(async () => (await platform.run("exempt")).stderr).toContain("has no ReleaseState API");
  await platform.succeed("exempt", "Deployment.apps", `${home}/web`, "spec.template.spec.tolerations");
  await expectRefusal(`or with: ${consent[1]}\n`);
});

test("a takeover after an uninstall asks again", async () => {
  const { dir, options } = await prepare();
  const operator = platform.start(dir, options);
  await expect.poll(held).toEqual(remedies(webName, jobName));
  await operator.stop();
  await platform.succeed("uninstall", "--no-hand-back");
  await expectRefusal("that needs your consent");
});

test("a bare Pod whose image differs is listed, and held back", async () => {
  const spec = { automountServiceAccountToken: false, containers: [{ name: "a", image: "127.0.0.1:1/a:1" }] };
  const pod = { ...kinds.pod, metadata: { namespace: home, name: "bare" }, spec };
  const { dir, options } = await prepare(pod);
  await cluster.admin.apply(defaultAccount);
  await cluster.admin.create(
    { ...pod, spec: { ...spec, containers: [{ name: "a", image: "127.0.0.1:1/a:2" }] } },
    asUpstream,
  );
  await expectRefusal(`--allow-restart=pod/${home}/bare`, ...consent);
  platform.start(dir, options);
  await expect.poll(held).toEqual(remedies(webName, jobName, `pod/${home}/bare`));
  expect(await platform.field(pod, "spec.containers")).toMatchObject([{ image: "127.0.0.1:1/a:2" }]);
});

test("uninstall hands back although Keelson's ended pod has not been removed", async () => {
  await prepare();
  await cluster.admin.patch(refOf(upstream), { spec: { replicas: 0 } });
  await cluster.admin.apply(defaultAccount);
  const metadata = {
    namespace: home,
    name: "keelson-1",
    finalizers: ["example.com/hold"],
    labels: { "app.kubernetes.io/name": "keelson" },
  };
  const pod = await cluster.admin.create({ ...kinds.pod, metadata, spec: { containers: [{ name: "a", image: "a" }] } });
  const command = startCommand("uninstall", "--no-wait", `--kubeconfig=${cluster.sandbox.kubeconfig}`);
  await command.expectWaiting("Waiting for Keelson's pod keelson-1 to end");
  await cluster.admin.patch(refOf(pod), { status: { phase: "Succeeded" } }, { subresource: "status" });
  await expect.poll(() => platform.field(upstream, "spec.replicas")).toBe(1);
});

test("start --takeover holds back each restart until it is allowed, and repairs as usual afterwards", async () => {
  const { dir, options } = await prepare();
  platform.start(dir, options);
  await expect.poll(held).toEqual(remedies(webName, jobName));
  await expect.poll(() => Promise.all([upstream, intact, kept].map(isAdopted))).toEqual([true, true, true]);
  await expect
    .poll(async () => (await platform.condition("Failing"))?.message)
    .toContain("web differs from the release at spec.template.spec.tolerations");
  expect((await platform.run("explain")).stdout).toContain(remedies(webName)[0]);
  expect((await platform.run("diff", dir)).stdout).toContain(`+ Job.batch ${home}/cleaned-up`);
  expect((await platform.run("allow-restart", `deployment/${home}/intact`)).stderr).toContain("is not held back");

  await platform.restartFrom(dir, options);
  const { spec } = await get(intact);
  spec.template.spec.tolerations = [{ key: "added", operator: "Exists" }];
  await cluster.admin.replace({ ...intact, spec }, { fieldManager: "kubectl-replace" });
  await expect.poll(() => tolerations(intact)).toBeUndefined();
  expect([await tolerations(web), await get(cleanedUp)]).toEqual([[{ key: "added", operator: "Exists" }], undefined]);

  await platform.succeed("allow-restart", webName);
  await expect.poll(held).toEqual(remedies(jobName));
  await expect.poll(() => tolerations(web)).toBeUndefined();
  expect(await get(cleanedUp)).toBeUndefined();
  await platform.succeed("allow-restart", jobName);
  await expect.poll(() => get(cleanedUp)).toMatchObject({ spec: { suspend: false } });
  await expect.poll(() => platform.condition("Failing")).toMatchObject({ status: "False" });
});

test("a held workload is adopted once it matches, and is held again after a hand-back", async () => {
  const { dir, options } = await prepare();
  const operator = platform.start(dir, options);
  await expect.poll(held).toEqual(remedies(webName, jobName));
  await cluster.admin.patch(refOf(web), { spec: { template: { spec: { tolerations: null } } } });
  await expect.poll(() => isAdopted(web)).toBe(true);
  await platform.succeed("allow-restart", jobName);
  await expect.poll(() => get(cleanedUp)).toMatchObject({ spec: { suspend: false } });

  await operator.stop();
  await platform.succeed("uninstall", "--no-wait");
  expect((await get(upstream)).spec.replicas).toBe(1);
  expect((await get(releaseStateRef)).spec).toEqual({});
  const ownerReferences = ownedBy(await platform.clusterVersion());
  await cluster.admin.patch(refOf(web), { metadata: { ownerReferences } }, asUpstream);
  await addToleration(cluster.admin, web);
  platform.start(dir, options);
  await expect.poll(held).toEqual(remedies(webName));
  expect(await tolerations(web)).toHaveLength(1);
});

test("install --takeover needs consent to every restart, and leaves upstream running until its pod is ready", async () => {
  await prepare();
  const { stdout } = await expectRefusal(`or with: ${consent.join(" ")}\n`, consent[0]!);
  expect(stdout).toContain(`  ${webName}: spec.template.spec.tolerations\n  ${jobName}: runs again\n`);

  const flags = [...consent, "--allow-restart=deployment/other/unseen", `--kubeconfig=${cluster.sandbox.kubeconfig}`];
  await startCommand(...takeover, ...flags).expectWaiting("Waiting for Keelson's Deployment");
  expect((await get(releaseStateRef)).spec).toEqual({ allowedRestarts: [webName, jobName] });
  expect((await get(upstream)).spec.replicas).toBe(1);
});

test("install --takeover refuses a blocked preview, another release, and a requested or unfinished update", async () => {
  await prepare(configMap("missing", "homeless"));
  await expectRefusal("is incomplete or blocked", ...consent);
  await expectRefusal("is another release", writeRelease({ version: "1.0.1", files: { "a.yaml": [web] } }));
  await platform.setSpec({ desiredUpdate: { image: "127.0.0.1:1/release:1.0.1" } });
  await expectRefusal("is requested", ...consent);
  const [head] = (await platform.clusterVersion()).status.history;
  const history = [{ ...head, version: "1.0.1", state: "Partial" }, head];
  await cluster.admin.patch(clusterVersionRef, { status: { history } }, { subresource: "status" });
  await expectRefusal("the update to 1.0.1 is in progress", ...consent);
});

test("uninstall does not start an upstream that would move the cluster to another release", async () => {
  await prepare();
  const container = { name: "cluster-version-operator", image: "old", args: ["start", "--release-image=old"] };
  await cluster.admin.patch(refOf(upstream), {
    spec: { replicas: 0, template: { spec: { containers: [container] } } },
  });
  expect(await platform.run("uninstall")).toMatchObject({ code: 1, stderr: expect.stringContaining("still at old") });
  await platform.succeed("uninstall", "--no-hand-back");
  expect((await get(upstream)).spec.replicas).toBe(0);
});
