import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { loadAll } from "js-yaml";
import { expect, onTestFinished, test } from "vitest";
import { clusterVersionRef, kinds } from "../../../src/api/kinds.ts";
import { refOf } from "../../../src/api/object.ts";
import { pushRelease } from "../../../src/release/registry/push.ts";
import { runningContainer } from "./running.ts";
import { auditMark, writesBy } from "../../support/audit.ts";
import { keelson, keelsonPath } from "../../support/cli.ts";
import { pullSecret } from "../../support/registry.ts";
import { configMap, deployment, namespace, scratchFolder, writeFiles } from "../../support/releases.ts";
import { createProduct } from "../../support/product.ts";
import { usePlatform } from "../../support/operator.ts";

const own = "openshift-cluster-version";
const image = "--image=127.0.0.1:1/keelson:1";

const platform = usePlatform();
const { cluster } = platform;
const [workload, config] = [deployment(own, "keelson"), configMap(own, "keelson-config")];
const secret = { ...kinds.secret, metadata: { namespace: own, name: "keelson-pull-secret" } };
const pod = { ...kinds.pod, metadata: { namespace: own, name: "keelson" } };

function install(...args: string[]) {
  onTestFinished(async () => {
    for (const object of [workload, pod, config, secret]) await cluster.admin.delete(refOf(object));
  });
  return keelson(["install", `--kubeconfig=${cluster.sandbox.kubeconfig}`, ...args], {
    env: { DOCKER_CONFIG: scratchFolder() },
  });
}

/** Simulates the kubelet: runs what the Deployment says. */
async function runPod() {
  await expect.poll(() => platform.get(workload)).toBeDefined();
  const { metadata, spec } = (await platform.get(workload)).spec.template;
  const [{ args }] = spec.containers;
  await cluster.admin.create({
    ...pod,
    metadata: { ...metadata, ...pod.metadata },
    spec: { ...spec, hostNetwork: true },
  });
  await cluster.admin.patch(refOf(pod), { status: runningContainer() }, { subresource: "status" });
  return platform.start(undefined, { image: "", args: [...args, "--listen="] });
}

test("install sets up an empty cluster from a signed image, idempotently", async () => {
  const product = await createProduct(platform);
  const release = await product.publish("1.0.0");
  const logins = join(writeFiles(scratchFolder(), [["auth.json", pullSecret(product.registry.host)]]), "auth.json");
  const args = [`${product.registry.host}/release:1.0.0`, image, ...product.trustFlags, `--pull-secret=${logins}`];
  const [first] = await Promise.all([install(...args), runPod().then(() => platform.rollOut(workload))]);
  expect(first).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^Installing 1.0.0 in context "[^]*Cluster version is 1.0.0/),
  });
  expect(await product.history()).toMatchObject([{ image: release, verified: true, state: "Completed" }]);
  expect(atob((await platform.get(secret)).data[".dockerconfigjson"])).toBe(pullSecret(product.registry.host));
  const account = { apiVersion: "v1", kind: "ServiceAccount", namespace: own, name: "keelson" };
  expect(await platform.get(account)).toMatchObject({ imagePullSecrets: [{ name: secret.metadata.name }] });

  const second = await install(...args);
  expect(second.code).toBe(0);
  expect(second.stdout).not.toMatch(/ (created|changed)$/m);
  const other = await install(await product.publish("1.0.1"), image);
  expect(other).toMatchObject({ code: 1, stderr: expect.stringContaining('use "keelson update"') });
});

test("with no reader of its output, install does all of its work and a watch ends", async () => {
  onTestFinished(async () => {
    for (const object of [workload, config]) await cluster.admin.delete(refOf(object));
  });
  function unread(...args: string[]) {
    const command = [keelsonPath, ...args, `--kubeconfig=${cluster.sandbox.kubeconfig}`];
    const child = spawn(process.execPath, command, { stdio: ["ignore", "pipe", "ignore"] });
    onTestFinished(() => void child.kill());
    child.stdout.destroy();
    return once(child, "close");
  }
  const product = await createProduct(platform);
  expect(await unread("install", product.folder("1.0.0"), image, "--no-wait")).toEqual([0, null]);
  expect(await platform.get(workload)).toBeDefined();
  expect(await unread("status", "--watch")).toEqual([0, null]);
  expect(await unread("fleet", "status", "--watch")).toEqual([0, null]);
});

test("install works from a signed file whose release takes over Keelson's Deployment", async () => {
  const product = await createProduct(platform);
  const component = loadAll((await install("--print-component", "--image=127.0.0.1:1/keelson:2")).stdout) as object[];
  const file = join(scratchFolder(), "release.tar");
  await pushRelease(product.folder("1.0.0", { files: { "0000_00_keelson_00.yaml": component } }), file);
  expect(await install(file, image, ...product.trustFlags)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`${file} is not signed by`),
  });
  expect(await platform.get(workload)).toBeUndefined();

  await product.key.sign(file);
  expect((await install(file, image, "--no-wait", ...product.trustFlags)).code).toBe(0);
  await runPod();
  const container = async () => (await platform.get(workload)).spec.template.spec.containers[0];
  await expect.poll(container).toMatchObject({ image: "127.0.0.1:1/keelson:2", args: ["--resume", "--listen=:9099"] });
  await platform.rollOut(workload);
  await platform.expectCompleted("1.0.0");
  expect((await install(file, image)).stdout).toContain(
    "Deployment.apps openshift-cluster-version/keelson left to the release",
  );
  expect(Object.values((await platform.get(config)).data)).toContain(product.key.publicKey);
});

test("uninstall removes a Deployment that the release holds, leaves no override, and can be followed by install", async () => {
  const product = await createProduct(platform);
  const component = loadAll((await install("--print-component", image)).stdout) as object[];
  const dir = product.folder("1.0.0", { files: { "0000_00_keelson_00.yaml": component } });
  async function installAndRun() {
    expect((await install(dir, image, "--no-wait")).code).toBe(0);
    const operator = await runPod();
    await expect
      .poll(async () => (await platform.get(workload)).metadata.labels)
      .toHaveProperty(["keelson.dev/managed"]);
    await platform.rollOut(workload);
    await platform.expectCompleted("1.0.0");
    return operator;
  }
  const operator = await installAndRun();
  const { uid } = (await platform.get(workload)).metadata;
  expect((await platform.run("uninstall", "--timeout=1s")).stderr).toContain('Run "keelson uninstall" again');
  await product.expectRepair("late", "1.0.0");
  expect((await platform.get(workload)).metadata).toMatchObject({ uid, deletionTimestamp: expect.any(String) });

  await operator.stop();
  await cluster.admin.delete(refOf(pod));
  const override = (name: string) => ({ group: "apps", kind: "Deployment", namespace: own, name, unmanaged: true });
  await platform.setSpec({ overrides: [override("keelson"), override("other")] });
  const webhook = "ValidatingWebhookConfiguration.admissionregistration.k8s.io";
  await platform.succeed("exempt", webhook, "guard", "webhooks[a].failurePolicy");
  expect(await platform.succeed("uninstall")).toContain("guard may be bypassed, and nothing restores it now");
  expect([await platform.get(workload), await product.late()]).toEqual([undefined, "1.0.0"]);
  expect((await platform.clusterVersion()).spec.overrides).toEqual([override("other")]);

  await installAndRun();
  await product.expectRepair("late", "1.0.0");
});

test("install refuses a cluster that another operator's Deployment manages", async () => {
  const product = await createProduct(platform);
  const dir = product.folder("1.0.0");
  const upstream = deployment(own, "cluster-version-operator");
  await cluster.admin.apply(namespace(own));
  await cluster.admin.apply(upstream);
  const mark = auditMark(cluster.sandbox);
  expect(await install(dir, image)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("another operator manages"),
  });
  expect(writesBy(cluster.sandbox, "admin", mark)).toEqual([]);
  await cluster.admin.delete(refOf(upstream));
});

test("install --dry-run only prints objects, which the server admits with no warning", async () => {
  const dir = (await createProduct(platform)).folder("1.0.0");
  await cluster.admin.apply(namespace(own));
  const mark = auditMark(cluster.sandbox);
  const printed = await install(dir, image, "--dry-run");
  expect(writesBy(cluster.sandbox, "admin", mark)).toEqual([]);

  await platform.createClusterVersion();
  const objects = loadAll(printed.stdout) as any[];
  expect(objects.map(({ kind }) => kind).slice(-3)).toEqual(["Secret", "ClusterVersion", "Deployment"]);
  // The namespace judges the pod, and would answer with a warning.
  const labels = { "pod-security.kubernetes.io/warn": "restricted" };
  await cluster.admin.patch({ ...kinds.namespace, name: own }, { metadata: { labels } });
  const warnings: string[] = [];
  for (const object of objects.slice(3))
    await cluster.admin.apply(object, { dryRun: true, strict: true, onWarning: (text) => void warnings.push(text) });
  expect(warnings).toEqual([]);
});

test("install refuses a ClusterVersion whose status another operator has written", async () => {
  const dir = (await createProduct(platform)).folder("1.0.0");
  await platform.createClusterVersion();
  const conditions = [{ type: "Available", status: "True" }];
  const status = {
    desired: { version: "4.21.0", image: "theirs" },
    observedGeneration: 1,
    versionHash: "",
    conditions,
  };
  await cluster.admin.patch(clusterVersionRef, { status }, { subresource: "status" });
  expect((await install(dir, image)).stderr).toContain("another operator has written");
});
