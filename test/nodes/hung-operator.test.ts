import { randomUUID } from "node:crypto";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { clusterOperatorCrd, clusterVersionCrd } from "../../src/api/crds.ts";
import { clusterVersionRef, kinds } from "../../src/api/kinds.ts";
import { buildRelease } from "../../src/release/build/build.ts";
import { writeReleaseFolder } from "../../src/release/format/folder.ts";
import { checkClusterOperator } from "../../src/sdk/index.ts";
import { conditionOf } from "../support/sdk.ts";
import { useNodes } from "../support/nodes.ts";
import { spawnKeelson } from "../support/operator.ts";

const cluster = useNodes();
const namespace = "example-importer";
const sourcePort = 8080;
const slowly = { timeout: 180_000, interval: 250 };

/** A server that never answers its first download, and answers all the later ones. Returns its URL. */
async function startSource(): Promise<string> {
  const program = `let downloads = 0;
    require("http").createServer((request, response) => {
      if (request.url === "/ready" || downloads++ > 0) response.end("the list");
    }).listen(${sourcePort});`;
  const container = {
    name: "source",
    image: cluster.image,
    command: ["node", "-e", program],
    readinessProbe: { httpGet: { path: "/ready", port: sourcePort }, periodSeconds: 1 },
  };
  const ref = { ...kinds.pod, namespace: "default", name: "stalling-source" };
  const spec = { terminationGracePeriodSeconds: 0, containers: [container] };
  await cluster.admin.create({ ...kinds.pod, metadata: { name: ref.name }, spec });
  onTestFinished(() => cluster.admin.delete(ref));
  await expect.poll(async () => conditionOf(await cluster.admin.get(ref), "Ready")?.status, slowly).toBe("True");
  return `http://${(await cluster.admin.get(ref)).status.podIP}:${sourcePort}/list`;
}

/** Node.js flags that make `fetch` ignore its signal, so that the deadline cannot end a download. */
const ignoringSignal = `--import, "data:text/javascript,const f = fetch; globalThis.fetch = (url) => f(url);"`;

/** The importer example with one Import, and with a download that nothing aborts. */
async function releaseImporting(url: string): Promise<string> {
  const dir = mkdtempSync(join(tmpdir(), "keelson-hung-"));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  const component = join(dir, "importer");
  cpSync(new URL("../../examples/importer/manifests", import.meta.url), component, { recursive: true });
  const deployment = join(component, "40-deployment.yaml");
  writeFileSync(deployment, readFileSync(deployment, "utf8").replace("[node,", `[node, ${ignoringSignal},`));
  const source = {
    apiVersion: "examples.keelson.dev/v1",
    kind: "Import",
    metadata: { name: "list", namespace },
    spec: { url },
  };
  writeFileSync(join(component, "30-import.yaml"), JSON.stringify(source));
  const { files } = await buildRelease({ version: "1.0.0", sources: [component], images: { keelson: cluster.image } });
  writeReleaseFolder(join(dir, "release"), files);
  return join(dir, "release");
}

test("an install completes once the liveness probe has restarted a hung operator", async () => {
  const { admin, kubeconfig } = cluster;
  const operatorRef = { ...kinds.clusterOperator, name: "importer" };
  const release = await releaseImporting(await startSource());
  for (const crd of [clusterVersionCrd(), clusterOperatorCrd()]) await admin.apply(crd);
  const clusterVersion = { ...kinds.clusterVersion, metadata: { name: "version" }, spec: { clusterID: randomUUID() } };
  await expect.poll(() => admin.apply(clusterVersion)).toBeDefined();
  const keelson = spawnKeelson(release, { kubeconfig });
  onTestFinished(async () => {
    await keelson.stop();
  });
  const install = async () => (await admin.get(clusterVersionRef)).status?.history?.[0]?.state;
  const restarts = async () =>
    (await admin.list({ ...kinds.pod, namespace })).items[0].status.containerStatuses[0].restartCount;

  await expect
    .poll(async () => conditionOf(await admin.get(operatorRef), "Degraded")?.message, slowly)
    .toContain("within its deadline");
  expect([await install(), await restarts()]).toEqual(["Partial", 0]);

  await expect.poll(install, slowly).toBe("Completed");
  await expect.poll(restarts).toBe(1);
  const { items: events } = await admin.list({ ...kinds.event, namespace });
  expect(events.map(({ message }) => message)).toContainEqual(expect.stringMatching(/^Liveness probe failed.*503/));
  expect((await admin.get({ ...kinds.configMap, namespace, name: "list" })).data).toEqual({ content: "the list" });
  expect(checkClusterOperator(await admin.get(operatorRef), { version: "1.0.0" })).toEqual([]);
});
