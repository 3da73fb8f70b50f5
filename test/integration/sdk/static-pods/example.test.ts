import { execFile } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { load } from "js-yaml";
import { describe, test } from "vitest";
import { greeterCrd } from "../../../../examples/greeter-operator/api.ts";
import { kinds } from "../../../../src/sdk/index.ts";
import { runExample } from "../../../support/examples.ts";
import { isKubernetes129 } from "../../../support/kubernetes.ts";
import { greeterKind, useGreeterCluster } from "../../../support/static-pods.ts";

const namespace = "example-greeter";

const cluster = useGreeterCluster();

describe.concurrent("the example", () => {
  test("has a CRD that validates changes to the rollout's status", async ({ expect }) => {
    expect(load(readFileSync("examples/greeter-operator/manifests/10-crd.yaml", "utf8"))).toEqual(greeterCrd());
    const ref = { ...greeterKind, name: "rules" };
    await cluster.admin.apply({ ...greeterKind, metadata: { name: "rules" }, spec: {} });
    const write = (latestAvailableRevision: number, ...entries: object[]) => {
      const nodeStatuses = entries.map((entry, index) => ({ nodeName: `n${index}`, ...entry }));
      return cluster.admin.patch(ref, { status: { latestAvailableRevision, nodeStatuses } }, { subresource: "status" });
    };
    await write(2, {}, {});
    await write(2, { currentRevision: 2 }, {});
    await expect(write(1, { currentRevision: 2 })).rejects.toThrow(/latestAvailableRevision.*must not fall/);
    await expect(write(2, { currentRevision: 1 })).rejects.toThrow(/currentRevision.*must not fall/);
    await expect(write(2, {})).rejects.toThrow("must stay set");
    await expect(write(2, { currentRevision: 2, targetRevision: 2 }, { targetRevision: 2 })).rejects.toThrow(
      "at most one",
    );
    const withNewEntry = await write(2, { currentRevision: 2 }, {}, { targetRevision: 2 }).then(
      () => "accepted",
      String,
    );
    expect(withNewEntry).toContain(isKubernetes129 ? "accepted" : "a new entry");
  });

  test("has a CRD that keeps every field of a resource written for OpenShift's static pod operators", async ({
    expect,
  }) => {
    const object = { ...greeterKind, metadata: { name: "upstream" } };
    const spec = { observedConfig: { servingInfo: { ciphers: ["a"] } }, unsupportedConfigOverrides: null };
    const generations = [
      { group: "apps", resource: "daemonsets", namespace: "a", name: "b", lastGeneration: 2, hash: "" },
    ];
    const applyStatus = (fieldManager: string, status: object) =>
      cluster.admin.apply({ ...object, status }, { fieldManager, subresource: "status", strict: true });
    await cluster.admin.apply({ ...object, spec }, { strict: true });
    const conditions = ["OneDegraded", "TwoDegraded"].map((type) => ({ type, status: "False" }));
    await applyStatus("one", { readyReplicas: 0, generations, conditions: [conditions[0]] });
    expect(await applyStatus("two", { conditions: [conditions[1]] })).toMatchObject({
      spec,
      status: { readyReplicas: 0, generations, conditions },
    });
  });

  test("creates an installer pod whose command works with the roles in its manifests", async (context) => {
    const { expect } = context;
    const { admin } = cluster;
    const labels = { "node-role.kubernetes.io/control-plane": "" };
    await admin.create({ ...kinds.node, metadata: { name: "master", labels } });
    const operatorRights = await cluster.sandbox.kubeconfigForServiceAccount(`${namespace}-operator`, "operator");
    const { output } = runExample(
      "greeter-operator",
      { KUBECONFIG: operatorRights, OPERATOR_IMAGE: "localhost/i" },
      context,
    );
    const installer = (revision: number) =>
      admin.get({ ...kinds.pod, namespace, name: `installer-${revision}-master` });
    await expect.poll(() => installer(1)).toBeDefined();

    const root = mkdtempSync(join(tmpdir(), "keelson-node-"));
    context.onTestFinished(() => rmSync(root, { recursive: true }));
    const env = {
      KUBECONFIG: await cluster.sandbox.kubeconfigForServiceAccount(namespace, "installer-sa"),
      NODE_NAME: "master",
    };
    let { command, args } = (await installer(1)).spec.containers[0];
    const run = (...more: string[]) => {
      const local = args.map((arg) => arg.replace("/etc/kubernetes", root));
      return new Promise((resolve) =>
        execFile(command[0], [...command.slice(1), ...local, ...more], { env }, (error, _out, stderr) =>
          resolve({ status: error ? error.code : 0, stderr }),
        ),
      );
    };
    const failed = (message: string) => ({ status: 1, stderr: expect.stringContaining(message) });
    expect(await run("--revision=one")).toMatchObject(failed("revision: must be a whole number"));
    expect(await run("--secrets=absent")).toMatchObject(
      failed(`required secret/absent-1 in ${namespace} does not exist`),
    );
    expect(existsSync(join(root, "manifests"))).toBe(false);
    expect(await run("--optional-secrets=absent")).toMatchObject({ status: 0 });
    const read = (path: string) => readFileSync(join(root, path), "utf8");
    expect(read("static-pod-resources/greeter-pod-1/configmaps/greeter-config/greeting")).toBe(
      "Hello from master at revision 1",
    );
    expect(read("manifests/greeter-pod.yaml")).toContain("/etc/kubernetes/static-pod-resources/greeter-pod-1");
    expect(read("manifests/greeter-startup-monitor-pod.yaml")).toContain("--revision=1");

    await admin.patch({ ...kinds.configMap, namespace, name: "greeter-config" }, { data: { greeting: "Hi" } });
    await expect.poll(() => installer(2)).toBeDefined();
    expect(await run()).toMatchObject(failed("giving way to installer-2-master"));

    const syncer = { ...kinds.pod, namespace, name: "cert-syncer-master" };
    const metadata = { namespace, name: "greeter-master", labels: { revision: "2" } };
    const mirror = { ...metadata, annotations: { "kubernetes.io/config.mirror": "x" } };
    const containers = [{ name: "greeter", image: "i" }];
    await admin.create({ ...kinds.configMap, metadata: { namespace, name: "greeter-notice" }, data: { notice: "N" } });
    await admin.create({ ...kinds.pod, metadata: mirror, spec: { nodeName: "master", containers } });
    for (const revision of [1, 2])
      await admin.requests.json("DELETE", `/api/v1/namespaces/${namespace}/pods/installer-${revision}-master`, {
        body: { gracePeriodSeconds: 0 },
      });
    await expect.poll(() => admin.get(syncer)).toBeDefined();
    ({ command, args } = (await admin.get(syncer)).spec.containers[0]);
    expect(await run()).toMatchObject({ status: 0 });
    expect(read("static-pod-resources/greeter-certs/configmaps/greeter-notice/notice")).toBe("N");
    expect(output()).not.toContain("forbidden");
  });
});
