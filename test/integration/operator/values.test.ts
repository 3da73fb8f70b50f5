import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { beforeEach, expect, test } from "vitest";
import { kinds } from "../../../src/api/kinds.ts";
import { acceptedValuesRef } from "../../../src/desired/values/accepted.ts";
import { requestedValuesRef, requestedValuesSecret } from "../../../src/desired/values/requested.ts";
import { auditMark, writesBy } from "../../support/audit.ts";
import { ref } from "../../support/generated.ts";
import { usePlatform } from "../../support/operator.ts";
import { createProduct } from "../../support/product.ts";
import { annotated, configMap, deployment, namespace, scratchFolder } from "../../support/releases.ts";
import { declaring, randomText, secret } from "../../support/values.ts";

const own = "openshift-cluster-version";
const platform = usePlatform();
const { cluster } = platform;

beforeEach(async () => {
  await cluster.admin.apply(namespace(own));
  for (const one of [acceptedValuesRef(own), requestedValuesRef(own)]) await cluster.admin.delete(one);
});

const values = async () => (await platform.state())?.values;
const states = async () => (await platform.clusterVersion()).status.history.map((one) => `${one.version} ${one.state}`);
const dataOf = async (object) => (await platform.get(object))?.data;
const decoded = async (object, key) => Buffer.from((await dataOf(object))?.[key] ?? "", "base64").toString();
const events = async () => (await cluster.admin.list({ ...kinds.event, namespace: own })).items;

/** Returns the status once the operator has answered. */
async function request(given, more = {}) {
  const { metadata } = await cluster.admin.apply(requestedValuesSecret(own, { values: given, ...more }));
  await expect.poll(values).toMatchObject({ observedVersion: metadata.resourceVersion });
  return values();
}

const preview = async (...args) => (await platform.succeed(...args)).match(/(?<=^  )[-+~!] .*/gm);

/** `domain` is used at levels 20 and 80. A Secret has a generated password and the parameter `token`. */
function filesOf(name, parameters = {}, more = {}) {
  const login = secret(name, "login", { password: ref("web.password"), token: ref("token") });
  return {
    "0000_20_first_00.yaml": [configMap(name, "first", { domain: ref("domain") })],
    "0000_30_login_00.yaml": [annotated(login, { "keelson.dev/from-helm": "true" })],
    "0000_80_last_00.yaml": [configMap(name, "last", { domain: ref("domain") })],
    ...more,
    ...declaring(
      { domain: { type: "string", minLength: 3 }, token: { type: "string", secret: true }, ...parameters },
      { "web.password": randomText },
    ),
  };
}

test("an install waits for its values, and a change of them goes level by level, across a kill", async () => {
  const product = await createProduct(platform);
  const { name } = product;
  const [first, last, login] = [configMap(name, "first"), configMap(name, "last"), secret(name, "login")];
  const folder = product.folder("1.0.0", { files: filesOf(name, { unused: { type: "integer", default: 1 } }) });
  expect(await preview("diff", folder, "--set=domain=one.example", "--set=token=first-token")).toEqual(
    [name, "early", "first", "login", "last", "late"].map((one) => expect.stringMatching(`^\\+ .*${one}$`)),
  );
  await platform.createClusterVersion();
  const keelson = platform.start(folder);
  await product.expectCondition("False", "InvalidValues", "keelson values set domain=… token=@FILE");
  expect((await platform.run("explain")).stdout).toContain("Give the values: keelson values set domain=…");
  expect(await platform.get(namespace(name))).toBeUndefined();

  await request({ domain: "one.example", token: "first-token" });
  await platform.expectCompleted("1.0.0");
  const password = await decoded(login, "password");
  expect(password).toMatch(/^[a-z\d]{24}$/);
  expect(await dataOf(last)).toEqual({ domain: "one.example" });

  // Neither a value that no object uses nor an invalid one starts a rollout.
  await request({ domain: "one.example", token: "first-token", unused: 2 });
  expect((await request({ domain: "x", token: "first-token" })).refusal).toContain("domain must have at least 3");
  expect((await platform.run("status")).stdout).toContain("The requested values are not accepted: domain");
  expect(await states()).toEqual(["1.0.0 Completed"]);

  await product.expectStored("1.0.0");
  expect(await preview("values", "set", "domain=two.example", "--dry-run")).toEqual(
    ["first", "last"].map((one) => `~ ConfigMap ${name}/${one}`),
  );
  await product.setStateSpec({ pause: { reason: "test", beforeRunLevel: "80" } });
  expect(await request({ domain: "two.example", token: "second-token", unused: 2 })).toEqual({
    observedVersion: expect.any(String),
    changes: [["domain", "token"], ["unused"], ["domain", "token", "unused"]].map((names) => ({
      names,
      time: expect.any(String),
      version: "1.0.0",
    })),
  });
  expect(await states()).toEqual(["1.0.0 Partial", "1.0.0 Completed"]);
  await expect.poll(async () => (await platform.state()).rollout?.paused).toEqual({ beforeRunLevel: "80" });
  expect([await dataOf(first), await decoded(login, "token")]).toEqual([{ domain: "two.example" }, "second-token"]);

  await keelson.stop("SIGKILL");
  await platform.deleteLease();
  const second = platform.start(folder);
  await expect.poll(() => second.logged("paused")).toHaveLength(1);
  await cluster.admin.delete({ ...kinds.configMap, ...last.metadata });
  await expect.poll(() => dataOf(last)).toEqual({ domain: "one.example" });

  // A second change starts from the first level again.
  await request({ domain: "three.example", token: "second-token" });
  await expect.poll(() => dataOf(first)).toEqual({ domain: "three.example" });
  expect(await dataOf(last)).toEqual({ domain: "one.example" });
  await product.setStateSpec({ pause: null });
  await expect.poll(states).toEqual(["1.0.0 Completed", "1.0.0 Partial", "1.0.0 Completed"]);
  expect([await dataOf(last), await decoded(login, "password")]).toEqual([{ domain: "three.example" }, password]);
  expect((await events()).map((event) => event.reason)).toEqual(
    expect.arrayContaining(["ValuesChanged", "ValuesRefused"]),
  );

  await expect.poll(async () => (await platform.state()).rollout.mode).toBe("Reconciling");
  await second.stop();
  const mark = auditMark(cluster.sandbox);
  const third = platform.start(folder);
  await expect.poll(() => third.logged("reconciling")).toHaveLength(1);
  expect((await platform.run("diff", folder)).stdout).toContain("0 to create, 0 to change");
  await third.stop();
  expect(writesBy(cluster.sandbox, "operator", mark)).toEqual([]);
});

test("an update is refused without its new value, and keeps the generated ones and a referred Secret", async () => {
  const product = await createProduct(platform);
  const { name } = product;
  const [login, vault] = [secret(name, "login"), secret("default", name, { token: "first-token" })];
  const given = { domain: "one.example", token: { secretKeyRef: { ...vault.metadata, key: "token" } } };
  await cluster.admin.apply(vault);
  await cluster.admin.apply(requestedValuesSecret(own, { values: given }));
  await product.install({ files: filesOf(name) });
  const password = await decoded(login, "password");

  const sized = { "0000_40_size_00.yaml": [configMap(name, "size", { size: `${ref("size")}Gi` })] };
  const image = await product.publish("1.0.1", { files: filesOf(name, { size: { type: "integer" } }, sized) });
  await product.request(image, { force: true });
  await product.expectCondition("False", "InvalidValues", "--set size=…");
  expect(await platform.run("diff", image, "--plain-http")).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("size has no value"),
  });
  await platform.succeed("update", "--to-image", image, "--set", "size=3", "--plain-http");
  await platform.expectCompleted("1.0.1");
  expect(await dataOf(configMap(name, "size"))).toEqual({ size: "3Gi" });

  await cluster.admin.delete({ ...kinds.secret, ...vault.metadata });
  await expect.poll(async () => (await values()).refusal).toContain(`Secret default/${name}, which does not exist`);
  await cluster.admin.delete({ ...kinds.secret, ...login.metadata });
  await expect.poll(() => decoded(login, "token")).toBe("first-token");
  await cluster.admin.apply(secret("default", name, { token: "second-token" }));
  await expect.poll(states).toEqual(["1.0.1 Completed", "1.0.1 Completed", "1.0.0 Completed"]);
  expect([await decoded(login, "token"), await decoded(login, "password")]).toEqual(["second-token", password]);
  await product.expectStored("1.0.1", "1.0.0");

  const kept = [acceptedValuesRef(own), requestedValuesRef(own)];
  const before = await Promise.all(kept.map(dataOf));
  await Promise.all(kept.map((one) => cluster.admin.delete(one)));
  await expect.poll(() => Promise.all(kept.map(dataOf))).toEqual(before);
  expect(await states()).toHaveLength(3);
});

test("a value that changes halfway through an update passes no closed barrier, and stays after a rollback", async () => {
  const product = await createProduct(platform);
  const { name } = product;
  const [first, last, login] = [configMap(name, "first"), configMap(name, "last"), secret(name, "login")];
  const domains = async () => [(await dataOf(first))?.domain, (await dataOf(last))?.domain];
  await cluster.admin.apply(requestedValuesSecret(own, { values: { domain: "one.example", token: "token" } }));
  await product.install({ files: filesOf(name) });
  await product.expectStored("1.0.0");
  const before = await dataOf(login);

  await product.setStateSpec({ pause: { reason: "test", beforeRunLevel: "80" } });
  const image = await product.publish("1.0.1", { files: filesOf(name) });
  await platform.succeed("update", "--to-image", image, "--set", "domain=two.example");
  await expect.poll(domains).toEqual(["two.example", "one.example"]);
  await platform.succeed("values", "set", "domain=three.example");
  await expect.poll(domains).toEqual(["three.example", "one.example"]);
  await cluster.admin.delete({ ...kinds.configMap, ...last.metadata });
  await expect.poll(domains).toEqual(["three.example", "one.example"]);

  await product.setStateSpec({ pause: null });
  await platform.expectCompleted("1.0.1");
  expect(await domains()).toEqual(["three.example", "three.example"]);
  await platform.succeed("update", "--to", "1.0.0", "--wait");
  expect([await domains(), await dataOf(login)]).toEqual([["three.example", "three.example"], before]);
});

test("no log, status, event, diff or dump shows a secret value, even one that is outside a Secret", async () => {
  const product = await createProduct(platform);
  const { name } = product;
  const probe = { readinessProbe: { httpGet: { port: 80, path: `/ready/${ref("web.password")}` } } };
  const invalid = configMap(name, "invalid");
  invalid.metadata.labels = { login: `${ref("web.password")}${ref("suffix")}` };
  const more = { "0000_40_web_00.yaml": [deployment(name, "web", probe)], "0000_35_bad_00.yaml": [invalid] };
  const given = { domain: "one.example", token: "hunter2-token" };
  await cluster.admin.apply(requestedValuesSecret(own, { values: given }));
  const keelson = await product.install({ files: filesOf(name, { suffix: { type: "string", default: "" } }, more) });
  const password = await decoded(secret(name, "login"), "password");

  // The server quotes the label that it refuses.
  await request({ ...given, suffix: "!" });
  await product.expectCondition("True", "UpdatePayloadResourceInvalid", "(masked)", "Failing");
  const archive = join(scratchFolder(), "dump.tar.gz");
  const plain = { "0000_40_web_00.yaml": [deployment(name, "web")] };
  const [diff] = await Promise.all([
    platform.run("diff", product.folder("1.0.1", { files: plain }), "--fields"),
    platform.succeed("gather", archive),
  ]);
  const dump = gunzipSync(readFileSync(archive)).toString();
  expect([diff.stdout, dump]).toEqual([
    expect.stringContaining("/ready/(masked)"),
    expect.stringContaining("/ready/(masked)"),
  ]);
  const shown = JSON.stringify([
    keelson.lines,
    await platform.state(),
    await platform.clusterVersion(),
    await events(),
    diff,
    dump,
  ]);
  for (const text of [password, given.token]) {
    expect(shown).not.toContain(text);
    expect(shown).not.toContain(Buffer.from(text).toString("base64"));
  }
});

test("values that would delete a claim are refused, and a lost record is rebuilt from the objects", async () => {
  const product = await createProduct(platform);
  const { name } = product;
  const storage = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
  const database = { ...deployment(name, "db"), kind: "StatefulSet" };
  Object.assign(database.spec, {
    replicas: ref("replicas"),
    serviceName: "db",
    persistentVolumeClaimRetentionPolicy: { whenScaled: "Delete" },
    volumeClaimTemplates: [{ metadata: { name: "data" }, spec: storage }],
  });
  const given = { domain: "one.example", token: "token" };
  await cluster.admin.apply(requestedValuesSecret(own, { values: given }));
  const files = filesOf(name, { replicas: { type: "integer", default: 2 } }, { "0000_90_db_00.yaml": [database] });
  const keelson = await product.install({ files });
  const claim = { ...kinds.claim, namespace: name, name: "data-db-1" };
  await cluster.admin.create({ ...kinds.claim, metadata: { namespace: name, name: claim.name }, spec: storage });
  await cluster.admin.patch(claim, { status: { phase: "Bound" } }, { subresource: "status" });
  expect((await request({ ...given, replicas: 1 })).refusal).toContain(`${name}/data-db-1 is bound`);
  expect(await platform.field(database, "spec.replicas")).toBe(2);
  await request(given);

  const before = await dataOf(secret(name, "login"));
  await keelson.stop();
  await cluster.admin.delete(acceptedValuesRef(own));
  await keelson.restart();
  await expect.poll(states).toEqual(["1.0.0 Completed", "1.0.0 Completed"]);
  expect(await dataOf(secret(name, "login"))).toEqual(before);
});
