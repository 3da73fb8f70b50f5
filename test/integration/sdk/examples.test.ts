import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { load } from "js-yaml";
import { describe, test } from "vitest";
import { Database } from "../../../examples/database/api.ts";
import { checkClusterOperator, crdFor, kinds } from "../../../src/sdk/index.ts";
import { listen } from "../../support/fault-proxy.ts";
import { installExample, runExample } from "../../support/examples.ts";
import { conditionOf, useOperators } from "../../support/sdk.ts";

const apiVersion = "examples.keelson.dev/v1";

const { cluster } = useOperators();

describe.concurrent("the examples", () => {
  const violations = (name: string) => async () =>
    checkClusterOperator(await cluster.admin.get({ ...kinds.clusterOperator, name }), { version: "1.0.0" });

  test("the database's CRD file is the CRD that the code defines", ({ expect }) => {
    expect(load(readFileSync("examples/database/manifests/10-crd.yaml", "utf8"))).toEqual(crdFor(Database));
  });

  test("database keeps its password to itself, refuses a new size and a bad name, and stops cleanly", async (context) => {
    const { expect } = context;
    const { admin } = cluster;
    const namespace = "example-database";
    const env = { KUBECONFIG: await installExample(cluster, "database"), RELATED_IMAGE_VALKEY: "localhost/valkey:1" };
    const metadata = { namespace: "default", name: "orders" };
    const ref = { apiVersion, kind: "Database", ...metadata };
    await admin.apply({ apiVersion, kind: "Database", metadata, spec: {} });
    // So the first pass creates children, which must not hold back the version.
    const { child, exited, output } = runExample("database", env, context);
    await expect.poll(async () => (await admin.get(ref)).status?.endpoint).toBe("orders.default.svc:6379");
    await expect.poll(violations("database")).toEqual([]);
    await expect(admin.patch(ref, { spec: { storageGiB: 2 } })).rejects.toThrow(/storageGiB.*cannot be changed/);

    for (const name of ["a".repeat(53), "a".repeat(253), "a.b", "1st"]) {
      const invalid = { ...ref, name };
      await admin.create({ apiVersion, kind: "Database", metadata: { ...metadata, name }, spec: {} });
      await expect.poll(async () => conditionOf(await admin.get(invalid), "Stalled")?.reason).toBe("InvalidName");
      await admin.delete(invalid);
      await expect.poll(() => admin.get(invalid)).toBeUndefined();
    }

    child.kill("SIGTERM");
    expect(await exited).toBe(0);
    expect((await admin.get({ ...kinds.lease, namespace, name: "database-lock" })).spec.holderIdentity).toBe("");
    const { items: events } = await admin.list(kinds.event);
    const reasons = events.filter((event) => event.metadata.namespace === namespace).map(({ reason }) => reason);
    expect(reasons).toContain("OperatorVersionChanged");
    const { password } = (await admin.get({ ...kinds.secret, ...metadata })).data;
    const objects = [events, await admin.get(ref), await admin.get({ ...kinds.statefulSet, ...metadata })];
    for (const value of [password, atob(password)]) expect(output() + JSON.stringify(objects)).not.toContain(value);
    expect(output()).not.toContain("forbidden");
  });

  test("mirror manages its own copies of a ConfigMap and no others", async (context) => {
    const { expect } = context;
    const { admin } = cluster;
    const { output } = runExample("mirror", { KUBECONFIG: await installExample(cluster, "mirror") }, context);
    const copyIn = (namespace: string) => admin.get({ ...kinds.configMap, namespace, name: "platform" });
    const dataIn = (namespace: string) => async () => (await copyIn(namespace))?.data;
    await expect.poll(violations("mirror")).toEqual([]);
    expect(await dataIn("example-team")()).toEqual({ version: "0.0.1-snapshot" });

    await admin.apply({ ...kinds.namespace, metadata: { name: "has-its-own" } });
    await admin.apply({
      ...kinds.configMap,
      metadata: { namespace: "has-its-own", name: "platform" },
      data: { my: "own" },
    });
    await admin.patch(
      { ...kinds.namespace, name: "has-its-own" },
      { metadata: { labels: { "examples.keelson.dev/receives": "true" } } },
    );
    await admin.patch(
      { ...kinds.configMap, namespace: "example-mirror", name: "platform" },
      { data: { version: "2" } },
    );
    await expect.poll(dataIn("example-team")).toEqual({ version: "2" });
    const reasons = async () =>
      (await admin.list({ ...kinds.event, namespace: "example-mirror" })).items.map(({ reason }) => reason);
    await expect.poll(reasons).toContain("NameTaken");

    await admin.patch({ apiVersion, kind: "Mirror", name: "cluster" }, { spec: { managementState: "Removed" } });
    await expect.poll(() => copyIn("example-team")).toBeUndefined();
    expect(await dataIn("has-its-own")()).toEqual({ my: "own" });
    expect(output()).not.toContain("forbidden");
  });

  test("importer keeps its own ConfigMap equal to the text at a URL", async (context) => {
    const { expect } = context;
    const metadata = { namespace: "example-importer", name: "list" };
    let text = "first";
    const source = createServer((_request, response) => response.end(text));
    context.onTestFinished(() => void source.close());
    const spec = { url: `http://127.0.0.1:${await listen(source)}/`, intervalSeconds: 1 };
    const { output } = runExample("importer", { KUBECONFIG: await installExample(cluster, "importer") }, context);
    await expect.poll(() => cluster.admin.apply({ apiVersion, kind: "Import", metadata, spec })).toBeDefined();

    const content = async () => (await cluster.admin.get({ ...kinds.configMap, ...metadata }))?.data.content;
    await expect.poll(content).toBe("first");
    text = "second";
    await expect.poll(content).toBe("second");
    await expect.poll(violations("importer")).toEqual([]);

    const taken = { ...metadata, name: "taken" };
    await cluster.admin.apply({ ...kinds.configMap, metadata: taken, data: { content: "mine" } });
    await cluster.admin.apply({ apiVersion, kind: "Import", metadata: taken, spec });
    await expect.poll(output).toContain("already exists");
    expect((await cluster.admin.get({ ...kinds.configMap, ...taken })).data).toEqual({ content: "mine" });
    expect(output()).not.toContain("forbidden");
  });

  test("an operator with no version fails with advice", async (context) => {
    const { expect } = context;
    const { exited, output } = runExample("minimal", { RELEASE_VERSION: "" }, context);
    expect(await exited).toBe(1);
    expect(output()).toMatch(/^error: operator web has no version: set RELEASE_VERSION .*\n$/);
  });

  test("the one-screen operator moves its version when its Deployment has rolled out", async (context) => {
    const { expect } = context;
    const { admin, sandbox } = cluster;
    const ref = { ...kinds.deployment, namespace: "web", name: "web" };
    await admin.apply({ ...kinds.namespace, metadata: { name: "web" } });
    runExample("minimal", { KUBECONFIG: sandbox.kubeconfig, OPERAND_IMAGE: "localhost/web:1" }, context);
    await expect.poll(() => admin.get(ref)).toBeDefined();
    await expect.poll(violations("web")).toContain('a release waits for the "operator" version 1.0.0; it is missing');

    await sandbox.finishRollout(ref);
    await expect.poll(violations("web")).toEqual([]);
  });
});
