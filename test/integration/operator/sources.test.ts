import { chmodSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { kinds } from "../../../src/api/kinds.ts";
import { refOf } from "../../../src/api/object.ts";
import { createAuthority } from "../../../src/sandbox/authority.ts";
import { auditMark, requestsBy } from "../../support/audit.ts";
import { standInProvider } from "../../support/credential-provider.ts";
import { serve } from "../../support/http.ts";
import { login, pullSecret } from "../../support/registry.ts";
import { configMap, crd, namespace, scratchFolder, writeFiles } from "../../support/releases.ts";
import { cosignKey, openPgpKey, serveSignatures, verificationConfigMap } from "../../support/signing.ts";
import { createProduct } from "../../support/product.ts";
import { usePlatform } from "../../support/operator.ts";

const own = "openshift-cluster-version";
const digestOf = (image: string) => image.split("@")[1]!;

const platform = usePlatform();
const { cluster } = platform;

/** For objects that every later test would otherwise obey. */
async function put(object: any) {
  onTestFinished(async () => {
    await cluster.admin.delete(refOf(object));
  });
  if (object.metadata.namespace) await cluster.admin.apply(namespace(object.metadata.namespace));
  await expect.poll(() => cluster.admin.apply(object)).toBeDefined();
}

test("a stalled pull blocks neither repairs nor the next request", async () => {
  const product = await createProduct(platform);
  await product.install();
  const stalling = await product.publish("1.0.1");
  let stalled = 0;
  product.registry.intercept = ({ url }) => url!.endsWith(`/manifests/${digestOf(stalling)}`) && ++stalled;
  await product.request(stalling);
  await expect.poll(() => stalled).toBe(1);
  await product.expectRepair("late", "1.0.0");
  await product.expectCondition("Unknown", "RetrievePayload");
  await product.expectCondition("False", "RetrievePayload", "timed out after 30 s of silence");

  // The next request comes while another try hangs.
  const tries = stalled;
  await product.request(stalling, { version: "1.0.1" });
  await expect.poll(() => stalled).toBeGreaterThan(tries);
  const tampered = await product.publish("1.0.2");
  const { layers } = JSON.parse(product.registry.content.get(digestOf(tampered))!.toString());
  product.registry.content.get(layers[0].digest)![4] ^= 1;
  await product.request(tampered, { version: "" });
  await product.expectCondition("False", "RetrievePayload", "digest");
  expect(await product.history()).toHaveLength(1);
});

test("a release that is signed with another key is refused until that key is trusted", async () => {
  const product = await createProduct(platform);
  await product.install();
  const [stranger, image] = [cosignKey(), await product.publish("1.0.3", { signed: false })];
  await stranger.sign(image);
  await product.request(image);
  await product.expectCondition("False", "RetrievePayload", "another key");
  expect(await product.early()).toBe("1.0.0");
  writeFileSync(product.key.publicKeyFile, stranger.publicKey);
  await platform.expectCompleted("1.0.3");
  expect(await product.history()).toHaveLength(2);
});

test("changes to the cluster's mirrors, CAs, logins and keys apply to the next pull", async () => {
  const authority = await createAuthority("private-ca");
  const product = await createProduct(platform, { ...(await authority.issue("registry")), ca: authority.cert });
  const { host } = product.registry;
  const image = `127.0.0.1:1/far/release@${digestOf(await product.publish("1.0.0"))}`;
  const waiting = await product.publish("1.2.0");
  product.registry.intercept = ({ headers }, response) =>
    headers.authorization !== `Basic ${btoa(`${login.username}:${login.password}`)}` &&
    response.writeHead(401, { "www-authenticate": 'Basic realm="shop"' }).end();
  await put(configMap(own, "keelson-config", { "trusted-keys": product.key.publicKey }));
  await cluster.admin.apply(crd("config.openshift.io", "ImageDigestMirrorSet", "Cluster"));
  await platform.createClusterVersion();
  const keelson = platform.start(undefined, { image });
  await product.expectCondition("False", "RetrievePayload", "trusted-keys");
  expect(await platform.condition("Failing")).toMatchObject({ status: "True" });

  await put(configMap(own, "keelson-config", { "trusted-key-shop": product.key.publicKey }));
  await product.expectCondition("False", "RetrievePayload", "ECONNREFUSED");
  const spec = { imageDigestMirrors: [{ source: "127.0.0.1:1/far", mirrors: [host] }] };
  await put({ apiVersion: "config.openshift.io/v1", kind: "ImageDigestMirrorSet", metadata: { name: "near" }, spec });
  await product.expectCondition("False", "RetrievePayload", "certificate is not trusted");
  await put(configMap("openshift-config-managed", "trusted-ca-bundle", { "ca-bundle.crt": authority.cert }));
  await product.expectCondition("False", "RetrievePayload", "needs a login");
  const metadata = { namespace: "openshift-config", name: "pull-secret" };
  await put({ ...kinds.secret, metadata, stringData: { ".dockerconfigjson": pullSecret(host) } });
  await platform.expectCompleted("1.0.0");
  expect((await product.history())[0].verified).toBe(true);
  expect(keelson.lines.join("\n")).not.toContain(login.password);

  // A release that waits is refused once its key is no longer trusted.
  const mark = auditMark(cluster.sandbox);
  await product.request(waiting);
  await product.expectCondition("False", "PreconditionChecks");
  await expect
    .poll(() => requestsBy(cluster.sandbox, "operator", mark))
    .toContainEqual(expect.objectContaining({ verb: "watch", name: "keelson-config" }));
  await put(configMap(own, "keelson-config", { format: "1" }));
  await product.expectCondition("False", "RetrievePayload", "no key is trusted");
});

test("a disconnected OpenShift's policies, CAs and insecure registries apply to the next pull", async () => {
  const authority = await createAuthority("mirror-ca");
  const product = await createProduct(platform, { ...(await authority.issue("registry")), ca: authority.cert });
  const { host } = product.registry;
  const policies = crd("operator.openshift.io", "ImageContentSourcePolicy", "Cluster");
  policies.spec.versions[0]!.name = "v1alpha1";
  for (const one of [policies, crd("config.openshift.io", "Image", "Cluster")]) await cluster.admin.apply(one);
  await product.install();
  const imageConfig = (spec: object) => ({ apiVersion: "config.openshift.io/v1", kind: "Image", metadata, spec });
  const metadata = { name: "cluster" };
  async function requestUntil(version: string, failure: string) {
    await product.request(`127.0.0.1:1/far/release@${digestOf(await product.publish(version))}`);
    await product.expectCondition("False", "RetrievePayload", failure);
  }

  const mark = auditMark(cluster.sandbox);
  await requestUntil("1.0.1", "127.0.0.1:1 cannot be reached");
  // Without these watches, a change would have to wait for the backoff.
  const watched = [
    { resource: "imagecontentsourcepolicys" },
    { resource: "images" },
    { resource: "configmaps", namespace: "openshift-config" },
  ].map((target) => expect.objectContaining({ verb: "watch", ...target }));
  await expect.poll(() => requestsBy(cluster.sandbox, "operator", mark)).toEqual(expect.arrayContaining(watched));
  const spec = { repositoryDigestMirrors: [{ source: "127.0.0.1:1/far", mirrors: [host] }] };
  await put({ apiVersion: "operator.openshift.io/v1alpha1", kind: "ImageContentSourcePolicy", metadata, spec });
  await product.expectCondition("False", "RetrievePayload", "certificate is not trusted");
  await put(imageConfig({ additionalTrustedCA: { name: "registry-cas" } }));
  await put(configMap("openshift-config", "registry-cas", { [host.replace(":", "..")]: authority.cert }));
  await platform.expectCompleted("1.0.1");

  await put(configMap("openshift-config", "registry-cas", { "127.0.0.1..1": authority.cert }));
  await requestUntil("1.0.2", "certificate is not trusted");
  await put(imageConfig({ registrySources: { insecureRegistries: [host] } }));
  await platform.expectCompleted("1.0.2");

  await put(imageConfig({}));
  await requestUntil("1.0.3", "certificate is not trusted");
  await put(configMap("openshift-config", "user-ca-bundle", { "ca-bundle.crt": authority.cert }));
  await platform.expectCompleted("1.0.3");
});

test("a registry's Retry-After outlasts retries and a new request, but not a new login", async () => {
  const product = await createProduct(platform);
  const { registry } = product;
  const [first, second] = [await product.publish("1.0.1"), await product.publish("1.0.2")];
  await product.install();
  registry.intercept = (_, response) => response.writeHead(429, { "retry-after": "3600" }).end();
  registry.requests.length = 0;
  for (const image of [first, second]) {
    await product.request(image);
    const failure = `cannot check the signature of ${image}: ${registry.host} answered 429 (too many requests), so the next`;
    await product.expectCondition("False", "RetrievePayload", failure);
  }
  // One for each of cosign's formats, which are looked for in parallel.
  expect(registry.requests).toHaveLength(2);
  registry.intercept = () => false;
  const metadata = { namespace: own, name: "keelson-pull-secret" };
  await put({ ...kinds.secret, metadata, stringData: { ".dockerconfigjson": pullSecret(registry.host) } });
  await platform.expectCompleted("1.0.2");
});

test("the operator gets logins from the plugins that its environment names, as they expire", async () => {
  const product = await createProduct(platform);
  const { registry } = product;
  const images = [await product.publish("1.0.1"), await product.publish("1.0.2"), await product.publish("1.0.3")];
  const plugin = standInProvider([registry.host]);
  const config = JSON.stringify({ credHelpers: { [registry.host]: "cloud" } });
  const helper = '#!/bin/sh\ncat "$(dirname "$0")/answer"\n';
  const dir = writeFiles(scratchFolder(), Object.entries({ config, "docker-credential-cloud": helper }));
  chmodSync(join(dir, "docker-credential-cloud"), 0o755);
  const env = {
    PATH: `${dir}:${process.env.PATH}`,
    KEELSON_REGISTRY_CONFIG: join(dir, "config"),
    KEELSON_IMAGE_CREDENTIAL_PROVIDER_CONFIG: plugin.configFile,
    KEELSON_IMAGE_CREDENTIAL_PROVIDER_BIN_DIR: plugin.dir,
  };
  const operator = await product.install({ env });
  async function updateWith(password: string, index: number) {
    registry.intercept = ({ headers }, response) =>
      headers.authorization !== `Basic ${btoa(`cloud:${password}`)}` &&
      response.writeHead(401, { "www-authenticate": "Basic" }).end();
    await product.request(images[index]!);
    await platform.expectCompleted(`1.0.${index + 1}`);
  }

  for (const [index, password] of ["morning-secret", "evening-secret"].entries()) {
    plugin.answer({ auth: { [registry.host]: { username: "cloud", password } } });
    await updateWith(password, index);
    expect(plugin.calls()).toHaveLength(index + 1);
  }
  writeFileSync(join(dir, "answer"), JSON.stringify({ Username: "cloud", Secret: "helper-secret" }));
  await updateWith("helper-secret", 2);
  expect(operator.logged("cannot obtain a release; retrying")).toEqual([]);
  expect(operator.lines.join("\n")).not.toMatch(/(morning|evening|helper)-secret/);
});

test("the running release's keys and signature stores verify the next release", async () => {
  const [product, key] = [await createProduct(platform), await openPgpKey()];
  const saved = configMap("openshift-config-managed", "signatures-managed");
  const first = await product.publish("1.0.1", { signed: false });
  const hanging = await serve(() => {});
  const store = await serveSignatures(digestOf(first), [await key.sign(digestOf(first))]);
  const trust = verificationConfigMap({ shop: key.publicKey }, [hanging.url, store.url]);
  const dir = product.folder("1.0.0", {
    files: { "0000_00_trust_00.yaml": [namespace(saved.metadata.namespace), trust] },
  });
  await platform.install(dir);
  await product.request(first);
  await platform.expectCompleted("1.0.1");
  expect((await product.history())[0].verified).toBe(true);
  await expect
    .poll(async () => Object.keys((await platform.get(saved))?.binaryData ?? {}))
    .toEqual([`${digestOf(first).replace(":", "-")}-1`]);

  // 1.0.1 trusts nobody, whatever the release after it may say.
  const second = await product.publish("1.0.2", { signed: false, files: { "0000_00_trust_00.yaml": [trust] } });
  await product.request(second);
  await product.expectCondition("False", "RetrievePayload", "no key is trusted");
});

test("signatures are also taken from spec.signatureStores and from labelled ConfigMaps", async () => {
  const [product, key, authority] = [
    await createProduct(platform),
    await openPgpKey(),
    await createAuthority("private-ca"),
  ];
  const trusting = (stores: string[] = []) => ({
    "0000_00_trust_00.yaml": [
      namespace("openshift-config-managed"),
      verificationConfigMap({ shop: key.publicKey }, stores),
    ],
  });
  const publish = (version: string) => product.publish(version, { signed: false, files: trusting() });
  const [first, second] = [await publish("1.0.1"), await publish("1.0.2")];
  const signatures = [await key.sign(digestOf(first))];
  const [plain, secure] = [
    await serveSignatures(digestOf(first), signatures),
    await serveSignatures(digestOf(first), signatures, await authority.issue("store")),
  ];
  await product.install({ files: trusting([plain.url]), spec: { signatureStores: [] } });
  await product.request(first);
  await product.expectCondition("False", "RetrievePayload", "is not signed by");
  await platform.setSpec({ signatureStores: [{ url: secure.url, ca: { name: "store-ca" } }] });
  await product.expectCondition("False", "RetrievePayload", "openshift-config/store-ca has no ca.crt");
  await put(configMap("openshift-config", "store-ca", { "ca.crt": authority.cert }));
  await platform.expectCompleted("1.0.1");

  await product.request(second);
  await product.expectCondition("False", "RetrievePayload", "is not signed by");
  const labels = { "release.openshift.io/verification-signatures": "" };
  const binaryData = { [digestOf(second).replace(":", "-")]: (await key.sign(digestOf(second))).toString("base64") };
  await put({
    ...kinds.configMap,
    metadata: { namespace: "openshift-config-managed", name: "mine", labels },
    binaryData,
  });
  await platform.expectCompleted("1.0.2");
  expect((await product.history())[0].verified).toBe(true);
});

test("a missing or damaged stored release is pulled again, unless its tag has moved", async () => {
  const product = await createProduct(platform);
  const proxy = await platform.startProxy();
  const dir = product.folder("1.0.0");
  const first = await platform.install(dir, { kubeconfig: proxy.kubeconfig, args: product.trustFlags });
  await product.expectStored("1.0.0");
  proxy.setRule(({ method, path }) => (method === "PATCH" && path.includes("/secrets/") ? { hang: true } : undefined));
  await product.request(await product.publish("1.0.1", { gated: true }));
  await expect.poll(product.early).toBe("1.0.1");
  await first.stop("SIGKILL");
  await platform.deleteLease();
  const second = platform.start(dir);
  await product.expectStored("1.0.1", "1.0.0");
  await platform.report(product.name, "1.0.1");
  await platform.expectCompleted("1.0.1");
  await product.publish("1.0.2");
  await product.request(`${product.registry.host}/release:1.0.2`, { force: true });
  await platform.expectCompleted("1.0.2");
  await product.expectStored("1.0.2", "1.0.1");
  await second.stop();

  for (const part of await product.storedParts())
    await cluster.admin.patch(refOf(part), { data: { part: btoa("junk") } });
  await product.publish("1.0.2", { files: { "0000_50_new_00.yaml": [configMap(product.name, "smuggled")] } });
  platform.start(dir);
  await product.expectCondition(
    "True",
    "RetrievePayload",
    "the cluster's copy of the release cannot be read",
    "Failing",
  );
  await product.expectCondition("True", "RetrievePayload", "now holds other manifests", "Failing");
  expect(await product.desired()).toBe("1.0.2");
  await product.publish("1.0.2");
  await product.expectRepair("late", "1.0.2");
  expect(await platform.get(configMap(product.name, "smuggled"))).toBeUndefined();
  await expect
    .poll(async () => (await product.storedParts()).some((part: any) => part.data.part !== btoa("junk")))
    .toBe(true);
  expect(await product.history()).toHaveLength(3);
});
