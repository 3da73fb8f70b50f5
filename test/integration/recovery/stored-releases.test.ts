import { expect, onTestFinished, test } from "vitest";
import { kinds, releaseStateRef } from "../../../src/api/kinds.ts";
import { refOf } from "../../../src/api/object.ts";
import { packRelease } from "../../../src/release/archive/pack.ts";
import { readReleaseFolder } from "../../../src/release/format/folder.ts";
import { assembleImage } from "../../../src/release/registry/assemble.ts";
import { copyImage } from "../../../src/release/registry/copy.ts";
import { parseImageReference } from "../../../src/release/registry/reference.ts";
import { openRepository } from "../../../src/release/registry/repository.ts";
import { secretsOf, seedImage } from "../../../src/release/store/secrets.ts";
import { auditMark, requestsBy, writesBy } from "../../support/audit.ts";
import { usePlatform } from "../../support/operator.ts";
import { pullSecret } from "../../support/registry.ts";
import {
  annotated,
  clusterOperator,
  configMap,
  deployment,
  namespace,
  profileAnnotation,
  writeFiles,
} from "../../support/releases.ts";
import { failingWorkers, workerFaults } from "../../support/failing-worker.ts";
import { serveWebhook } from "../../support/webhook.ts";
import { createProduct } from "../../support/product.ts";

const own = "openshift-cluster-version";

const platform = usePlatform();
const { cluster, get, run } = platform;
const problems = async () => (await platform.state())?.problems;
const expectProblems = (...reasons: string[]) =>
  expect.poll(async () => ((await problems()) ?? []).map(({ reason }) => reason)).toEqual(reasons);
const forget = (names: string) =>
  cluster.admin.patch(releaseStateRef, { metadata: { annotations: { "keelson.dev/forget": names } } });
const remove = (...objects: any[]) => Promise.all(objects.map((object) => cluster.admin.delete(refOf(object))));
const contentOf = (objects: any[]) =>
  objects.map(({ metadata, data, binaryData }) => [metadata.name, data, binaryData]);

async function putSettings(key: string) {
  const config = configMap(own, "keelson-config", { "trusted-key-shop": key });
  const secret = {
    ...kinds.secret,
    metadata: { namespace: own, name: "keelson-pull-secret" },
    type: "kubernetes.io/dockerconfigjson",
    data: { ".dockerconfigjson": btoa(pullSecret("127.0.0.1:1")) },
  };
  onTestFinished(async () => {
    await remove(config, secret);
  });
  for (const object of [namespace(own), config, secret]) await cluster.admin.apply(object);
  return { config, secret };
}

test("after several retargets, each object is repaired to the release that it was left at", async () => {
  const product = await createProduct(platform);
  const levels = [1, 2, 3, 4, 5];
  const mapAt = (level: number, version = "") => configMap(product.name, `level-${level}`, { version });
  const held = () => Promise.all(levels.map(async (level) => (await get(mapAt(level)))?.data.version));
  /** The update stops before `gate`. */
  const files = (version: string, gate?: number) => ({
    ...Object.fromEntries(levels.map((level) => [`0000_${20 + 2 * level}_map_00.yaml`, [mapAt(level, version)]])),
    ...(gate && { [`0000_${19 + 2 * gate}_gate_00.yaml`]: [clusterOperator(product.name, version)] }),
  });
  const operator = await product.install({ files: files("1.0.0") });
  for (const [index, gate] of [5, 4, 3, 2, 1].entries()) {
    const version = `1.0.${index + 1}`;
    await product.request(await product.publish(version, { files: files(version, gate) }));
    await expect.poll(gate > 1 ? async () => (await held())[gate - 2] : product.early).toBe(version);
  }
  const left = ["1.0.4", "1.0.3", "1.0.2", "1.0.1", "1.0.0"];
  await product.expectStored("1.0.5", ...left);
  const last = await product.publish("1.0.6", { files: files("1.0.6", 1) });
  product.registry.intercept = ({ url }, response) => url!.includes("/manifests/") && response.writeHead(404).end();
  await remove(...levels.map((level) => mapAt(level)));
  await expect.poll(held).toEqual(left);

  // A long history loses entries in the middle.
  await operator.stop();
  const history = (await product.history()).filter(({ version }) => version !== "1.0.2");
  const live = await platform.clusterVersion();
  await cluster.admin.replace({ ...live, status: { ...live.status, history } }, { subresource: "status" });
  for (const level of levels) await cluster.admin.patch(refOf(mapAt(level)), { data: { version: "edited" } });
  await operator.restart();
  await expect.poll(held).toEqual(left);

  product.registry.intercept = () => false;
  await product.request(last);
  await product.expectStored("1.0.6", "1.0.5", ...left);
  await platform.report(product.name, "1.0.6");
  await platform.expectCompleted("1.0.6");
  await product.expectStored("1.0.6", "1.0.5", "1.0.0");
  await expect.poll(product.storedParts).toHaveLength(3);
});

test("stored releases and settings are restored as they were last written", async () => {
  const product = await createProduct(platform);
  const { config, secret } = await putSettings(product.key.publicKey);
  // The first is installed from files, and so can be had from nowhere else.
  const seed = await packRelease(await readReleaseFolder(product.folder("1.0.0")));
  for (const part of secretsOf(seed, own)) await cluster.admin.apply(part);
  await platform.createClusterVersion();
  const operator = platform.start(undefined, { image: seedImage(seed.digest) });
  await platform.expectCompleted("1.0.0");
  await product.request(await product.publish("1.0.1", { gated: true }));
  await product.expectStored("1.0.1", "1.0.0");
  await platform.report(product.name, "1.0.0");
  product.registry.intercept = (_request, response) => response.writeHead(404).end();
  const hasShared = await get(namespace("openshift-config-managed"));
  const signatures = configMap(hasShared ? "openshift-config-managed" : own, "signatures-managed");
  await expect.poll(async () => (await platform.state()).settings).toHaveLength(3);
  const everything = async () =>
    [...(await product.storedParts()), ...(await Promise.all([config, secret, signatures].map(get)))].filter(Boolean);
  const before = await everything();
  const expectBack = () => expect.poll(async () => contentOf(await everything())).toEqual(contentOf(before));

  await remove(before[0], signatures);
  await cluster.admin.patch(refOf(before[1]), { data: { part: btoa("junk") } });
  await expectBack();
  expect(await platform.field(releaseStateRef, "status.problems")).toBeUndefined();

  // This simulates the namespace controller.
  await remove(namespace(own));
  await remove(...before, { ...kinds.lease, metadata: { namespace: own, name: "version" } });
  await expectProblems("StoreNotWritable");
  await product.expectCondition("True", "StoreNotWritable", "being terminated", "Failing");
  expect(await run("explain")).toMatchObject({ code: 1, stdout: expect.stringContaining("being terminated") });
  expect((await run("status")).stdout).toContain("StoreNotWritable");
  await cluster.admin.replace({ ...(await get(namespace(own))), spec: {} }, { subresource: "finalize" });
  await expectBack();
  await expectProblems();

  await cluster.admin.patch(refOf(config), { data: { "trusted-key-shop": null, format: "1" } });
  await forget("keelson-pull-secret");
  await remove(secret);
  await remove(config);
  await expect.poll(async () => (await get(config))?.data).toEqual({ format: "1" });
  await expect.poll(async () => (await platform.state()).settings).toHaveLength(2);
  expect(await get(secret)).toBeUndefined();

  await operator.stop();
  const mark = auditMark(cluster.sandbox);
  platform.start(undefined, { image: "", args: ["--resume"] });
  await expect
    .poll(() => requestsBy(cluster.sandbox, "operator", mark).some(({ name }) => name === "keelson-config"))
    .toBe(true);
  await product.expectRepair("late", "1.0.0");
  const written = writesBy(cluster.sandbox, "operator", mark);
  expect(written.filter(({ namespace, resource }) => namespace === own && resource !== "events")).toEqual([]);
});

test("stored releases and settings that were lost while the operator was down are pulled again or reported", async () => {
  const product = await createProduct(platform);
  const { config } = await putSettings(product.key.publicKey);
  const first = await product.publish("1.0.0");
  await platform.createClusterVersion();
  const operator = platform.start(undefined, { image: first });
  await platform.expectCompleted("1.0.0");
  await product.request(await product.publish("1.0.1"));
  await platform.expectCompleted("1.0.1");
  await product.expectStored("1.0.1", "1.0.0");
  await platform.setSpec({ desiredUpdate: null });
  await operator.stop();

  await remove(config, ...(await product.storedParts()));
  product.registry.intercept = ({ url }, response) =>
    url!.endsWith(first.split("@")[1]!) && response.writeHead(404).end();
  const options = { image: await product.publish("1.0.2", { signed: false }) };
  const second = platform.start(undefined, options);
  await product.expectCondition("False", "RetrievePayload", "no key is trusted");
  await expectProblems("SettingsLost", "StoredReleaseLost");
  const reported = await problems();
  expect(reported).toMatchObject([
    { message: expect.stringContaining("keelson-config") },
    { message: expect.stringMatching(/1\.0\.0.*keelson\.dev\/forget/) },
  ]);
  await product.expectCondition("True", "MultipleErrors", "keelson-config", "Failing");
  await expect.poll(product.storedParts).toHaveLength(1);

  await second.stop();
  platform.start(undefined, options);
  await product.expectRepair("late", "1.0.1");
  expect(await problems()).toEqual(reported);
  await cluster.admin.apply(config);
  await forget("1.0.0");
  await expectProblems();
  await product.expectStored("1.0.1");
  expect(await product.desired()).toBe("1.0.1");
});

test("a lost release that came from files is reported until it is installed again", async () => {
  const product = await createProduct(platform);
  const [dir, workload] = [product.folder("1.0.0"), deployment(own, "keelson")];
  onTestFinished(async () => {
    await remove(workload, configMap(own, "keelson-config"));
  });
  const install = () => run("install", dir, "--image=127.0.0.1:1/keelson:1", "--no-wait");
  expect((await install()).code).toBe(0);
  const [{ args }] = (await get(workload)).spec.template.spec.containers;
  const start = () => platform.start(undefined, { image: "", args: [...args, "--listen="] });
  const operator = start();
  await platform.expectCompleted("1.0.0");
  await product.expectStored("1.0.0");
  await operator.stop();
  await remove(...(await product.storedParts()));
  start();
  await expectProblems("StoredReleaseLost");
  await product.expectCondition("True", "RetrievePayload", "keelson install", "Failing");
  expect((await install()).code).toBe(0);
  await expectProblems();

  expect((await run("uninstall")).code).toBe(0);
  await product.expectRepair("late", "1.0.0");
  expect(await get(workload)).toBeUndefined();
  expect(await platform.field(releaseStateRef, "status.problems")).toBeUndefined();
});

test("a worker that fails is retried, however it fails", async () => {
  const [product, workers] = [await createProduct(platform), failingWorkers()];
  workers.failOnce("exit");
  await product.install({ env: workers.env });
  await product.expectStored("1.0.0");
  workers.fail("start");
  await product.request(await product.publish("1.0.1"));
  for (const [fault, text] of Object.entries(workerFaults)) {
    workers.fail(fault);
    await product.expectCondition("False", "RetrievePayload", text);
  }
  workers.recover();
  await platform.expectCompleted("1.0.1");
  expect(await product.late()).toBe("1.0.1");
});

test("a restart reads the stored index without the parser, unless the folder has been edited", async () => {
  const [product, workers] = [await createProduct(platform), failingWorkers()];
  const [dir, options] = [product.folder("1.0.0"), { env: workers.env }];
  await platform.install(dir, options);
  await product.expectStored("1.0.0");
  workers.fail("wait");
  await platform.restartFrom(dir, options);
  await product.expectRepair("early", "1.0.0");

  const added = annotated(configMap(product.name, "added"), profileAnnotation);
  writeFiles(dir, [["release-manifests/0000_90_added_00.yaml", JSON.stringify(added)]]);
  const mark = auditMark(cluster.sandbox);
  await platform.restartFrom(dir, options);
  await expect
    .poll(() => requestsBy(cluster.sandbox, "operator", mark).map(({ resource }) => resource))
    .toContain("secrets");
  workers.recover();
  await expect.poll(() => get(added)).toBeDefined();
});

test("a release that a webhook alters as it is stored is reported, and stored once that ends", async () => {
  const product = await createProduct(platform);
  let alters = true;
  await serveWebhook(
    cluster.admin,
    ({ object }) => {
      if (alters && object.type === "keelson.dev/release.v1") object.data.part = btoa("altered");
    },
    "secrets",
  );
  await product.install();
  await expect.poll(async () => JSON.stringify(await problems())).toContain("was altered as it was written");
  alters = false;
  await product.expectStored("1.0.0");
});

test("an altered stored release is restored although no Secret may be created", async () => {
  const product = await createProduct(platform);
  await product.install();
  await product.expectStored("1.0.0");
  const [part] = await product.storedParts();
  const hard = { secrets: "1" };
  const quota = { apiVersion: "v1", kind: "ResourceQuota", metadata: { namespace: own, name: "full" }, spec: { hard } };
  onTestFinished(async () => {
    await remove(quota);
  });
  await cluster.admin.create(quota);
  await cluster.admin.patch(refOf(quota), { status: { hard, used: hard } }, { subresource: "status" });
  const another = { ...kinds.secret, metadata: { namespace: own, name: "another" } };
  await expect.poll(() => cluster.admin.create(another, { dryRun: true }).catch(String)).toContain("exceeded quota");
  await cluster.admin.patch(refOf(part), { data: { part: btoa("altered") } });
  await expect.poll(async () => (await get(part)).data).toEqual(part.data);
});

test("a release whose content does not parse is refused", async () => {
  const product = await createProduct(platform);
  await product.install();
  // "release push" would refuse it.
  const files = await readReleaseFolder(product.folder("1.0.2", { files: { "0000_50_bad_00.yaml": "a: [" } }));
  const repository = openRepository(parseImageReference(`${product.registry.host}/release`), "pull,push", {});
  await copyImage(await assembleImage(files, "1.0.2", undefined), repository, "bad");
  await product.request(`${product.registry.host}/release:bad`, { force: true });
  await product.expectCondition("False", "LoadPayload", "0000_50_bad_00.yaml");
  expect(await product.desired()).toBe("1.0.0");
});
