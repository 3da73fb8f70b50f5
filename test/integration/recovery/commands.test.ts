import { expect, onTestFinished, test } from "vitest";
import { clusterVersionRef, kinds } from "../../../src/api/kinds.ts";
import { refOf } from "../../../src/api/object.ts";
import { deploymentRef } from "../../../src/cli/install/component.ts";
import { createProduct } from "../../support/product.ts";
import { type Fault, startFaultProxy } from "../../support/fault-proxy.ts";
import { annotated, namespace } from "../../support/releases.ts";
import { startCommand } from "../cli/running.ts";
import { usePlatform } from "../../support/operator.ts";

// The commands that follow an update, with a real operator, during outages.
const platform = usePlatform();
const { cluster } = platform;
const update = (image: string, kubeconfig = cluster.sandbox.kubeconfig) =>
  startCommand("update", `--to-image=${image}`, "--wait", `--kubeconfig=${kubeconfig}`);
const follow = (kubeconfig: string) => startCommand("update", "--wait", `--kubeconfig=${kubeconfig}`).ended;
const completed = () => ({ code: 0, output: expect.not.stringContaining("was refused") });

async function proxyFor(user: "admin" | "operator") {
  const proxy = await startFaultProxy(cluster.sandbox, user);
  onTestFinished(() => proxy.close());
  return proxy;
}

async function installed(kubeconfig = cluster.sandbox.kubeconfigFor("operator")) {
  await cluster.admin.delete(clusterVersionRef);
  const product = await createProduct(platform);
  await platform.install(product.folder("1.0.0"), { args: product.trustFlags, kubeconfig });
  return product;
}

test("update --wait keeps waiting while the operator cannot reach what it needs", async () => {
  const proxy = await proxyFor("operator");
  const product = await installed(proxy.kubeconfig);
  await cluster.admin.apply(namespace("doomed"));
  const doomed = annotated(namespace("doomed"), { "release.openshift.io/delete": "true" });
  const image = await product.publish("1.0.1", { files: { "0000_95_doomed_00.yaml": [doomed] } });
  const away = (pattern: RegExp, message: string) =>
    proxy.setRule(({ path, isWatch }) => (pattern.test(path) && !isWatch ? { status: 500, message } : undefined));

  away(/keelson-config$/, "etcdserver: leader changed");
  const command = update(image);
  await command.expectWaiting("etcdserver: leader changed");
  product.registry.intercept = (request) => request.socket.destroy();
  // In the order of the operator's reads, so that a check that is under way cannot slip between two faults.
  away(/namespaces\/doomed$/, "etcdserver: no leader");
  await command.expectWaiting("the connection was cut");
  product.registry.intercept = () => false;
  await command.expectWaiting("Namespace doomed cannot be read");
  away(/persistentvolumeclaims$/, "etcdserver: request timed out");
  await command.expectWaiting("what the update would delete cannot be read: etcdserver: request timed out");
  proxy.setRule();
  expect(await command.ended).toEqual(completed());
});

test("update --wait fails when the operator refuses the release", async () => {
  const product = await installed();
  const missing = await product.publish("1.0.2");
  product.registry.intercept = ({ url }, response) =>
    url!.endsWith(`/manifests/${missing.split("@")[1]}`) && response.writeHead(404).end();
  for (const [refused, why] of [
    [await product.publish("1.0.3", { signed: false }), "is not signed by"],
    [missing, "was not found"],
  ] as const)
    expect(await update(refused).ended).toEqual({ code: 1, output: expect.stringMatching(`was refused.*${why}`) });
});

test("update --wait survives a lost response and a restart of the API server", async () => {
  const [product, proxy] = await Promise.all([installed(), proxyFor("admin")]);
  const image = await product.publish("1.0.1", { gated: true });
  // A server that has just started may know neither its roles nor its CRDs.
  const writes: Fault[] = [{ loseReply: true }, { status: 403 }, { status: 404 }];
  const reads: Fault[] = [{ status: 503 }];
  const watches: Fault[] = [{ status: 403 }, { status: 429, retryAfter: 1 }];
  proxy.setRule(({ method, query, isWatch }) =>
    query.has("dryRun") ? undefined : (method === "PATCH" ? writes : isWatch ? watches : reads).shift(),
  );
  const command = update(image, proxy.kubeconfig);
  await command.expectWaiting(`${product.name} is not available`);
  await cluster.sandbox.stopApiServer();
  await command.expectWaiting("Lost the cluster").finally(() => cluster.sandbox.startApiServer());
  await platform.report(product.name, "1.0.1");
  expect(await command.ended).toEqual(completed());
  expect([writes, reads, watches].flat()).toEqual([]);
});

test("an install of the current release does not succeed while its pod cannot start", async () => {
  const product = await installed();
  const args = [product.folder("1.0.0"), "--image=127.0.0.1:1/missing:1", `--kubeconfig=${cluster.sandbox.kubeconfig}`];
  const command = startCommand("install", ...args);
  await command.expectWaiting("Waiting for Keelson's Deployment");
  const { metadata, spec } = (await platform.get(deploymentRef)).spec.template;
  const pod = { ...kinds.pod, metadata: { ...metadata, namespace: deploymentRef.namespace, name: "new" }, spec };
  const container = { name: "keelson", state: { waiting: { reason: "ImagePullBackOff" } } };
  await cluster.admin.create(pod);
  await cluster.admin.patch(refOf(pod), { status: { containerStatuses: [container] } }, { subresource: "status" });
  await command.expectWaiting("Keelson's pod cannot pull its image");
  expect(await startCommand("install", ...args, "--timeout=3s").ended).toEqual({
    code: 1,
    output: expect.stringContaining("error: timed out"),
  });
});

test("update --wait does not report a server that is filling its watch cache as lost", async () => {
  const [, proxy] = await Promise.all([installed(), proxyFor("admin")]);
  const filling: Fault[] = [1, 2].map(() => ({ status: 429, message: "storage is (re)initializing" }));
  proxy.setRule(({ path }) => (path.endsWith("/clusterversions") ? filling.shift() : undefined));
  expect(await follow(proxy.kubeconfig)).toEqual({ code: 0, output: expect.not.stringContaining("Lost") });
});

test("update --wait fails when its watch stays forbidden", async () => {
  const [, proxy] = await Promise.all([installed(), proxyFor("admin")]);
  proxy.setRule(({ path }) => (path.endsWith("/clusterversions") ? { status: 403 } : undefined));
  expect(await follow(proxy.kubeconfig)).toEqual({ code: 1, output: "error: injected 403\n" });
});
