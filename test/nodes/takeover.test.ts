import { spawn } from "node:child_process";
import { once } from "node:events";
import { get } from "node:https";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { clusterVersionRef, kinds } from "../../src/api/kinds.ts";
import { refOf } from "../../src/api/object.ts";
import { pushRelease } from "../../src/release/registry/push.ts";
import { createAuthority } from "../../src/sandbox/authority.ts";
import { keelson, keelsonPath } from "../support/cli.ts";
import { useNodes } from "../support/nodes.ts";
import { deployment, namespace, writeRelease } from "../support/releases.ts";
import { addToleration, home, installedByUpstream, monitoringToken } from "../support/upstream.ts";

const cluster = useNodes();
const name = "cluster-version-operator";
const labels = { "k8s-app": name };
const slowly = { timeout: 120_000, interval: 250 };

/** Stands in for upstream: it holds port 9099 and, when that is free, the lease. It releases both on SIGTERM. */
const program = `
const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port, POD_IP } = process.env;
const token = fs.readFileSync("/var/run/secrets/kubernetes.io/serviceaccount/token", "utf8");
const url = "https://" + host + ":" + port + "/apis/coordination.k8s.io/v1/namespaces/${home}/leases/version";
const headers = { authorization: "Bearer " + token, "content-type": "application/merge-patch+json" };
const patch = (body) => fetch(url, { method: "PATCH", headers, body: JSON.stringify(body) });
net.createServer((socket) => socket.destroy()).listen(9099, POD_IP);
const timer = setInterval(async () => {
  const { metadata, spec } = await (await fetch(url, { headers })).json();
  if (!spec || spec.holderIdentity) return;
  const now = new Date().toISOString().replace("Z", "000Z");
  await patch({ metadata, spec: { holderIdentity: "upstream", leaseDurationSeconds: 600, acquireTime: now, renewTime: now } });
}, 200);
process.on("SIGTERM", () => {
  clearInterval(timer);
  patch({ spec: { holderIdentity: "" } }).finally(() => process.exit());
});`;

/** Upstream's objects, on one node only, so that Keelson's pod must start beside upstream's. */
function upstreamObjects(node: string) {
  const { hostname, port } = cluster.admin.credentials.server;
  const container = {
    name,
    image: `${cluster.registry}/node:1`,
    command: ["node", "-e", program],
    ports: [{ name: "metrics", containerPort: 9099 }],
    env: [
      { name: "KUBERNETES_SERVICE_HOST", value: hostname },
      { name: "KUBERNETES_SERVICE_PORT", value: port },
      { name: "NODE_EXTRA_CA_CERTS", value: "/var/run/secrets/kubernetes.io/serviceaccount/ca.crt" },
      { name: "POD_IP", valueFrom: { fieldRef: { apiVersion: "v1", fieldPath: "status.podIP" } } },
    ],
  };
  const nodeSelector = { "kubernetes.io/hostname": node };
  const template = { metadata: { labels }, spec: { hostNetwork: true, nodeSelector, containers: [container] } };
  const metadata = { namespace: home, name, labels };
  const ports = [{ name: "metrics", port: 9099, targetPort: "metrics" }];
  return {
    binding: {
      apiVersion: "rbac.authorization.k8s.io/v1",
      kind: "ClusterRoleBinding",
      metadata: { name },
      roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "cluster-admin" },
      subjects: [{ kind: "ServiceAccount", namespace: home, name: "default" }],
    },
    upstream: {
      ...kinds.deployment,
      metadata,
      spec: { selector: { matchLabels: labels }, strategy: { type: "Recreate" }, template },
    },
    service: { ...kinds.service, metadata, spec: { selector: labels, ports } },
  };
}

const read = (object: any): Promise<any> => cluster.admin.get(object.metadata ? refOf(object) : object);
const pods = async (labelSelector: string): Promise<any[]> =>
  (await cluster.admin.list({ ...kinds.pod, namespace: home, labelSelector })).items;
const uids = async (selector: string) => (await pods(selector)).map(({ metadata }) => metadata.uid);

async function succeed(...args: string[]) {
  const { code, stdout, stderr } = await keelson(args);
  if (code !== 0) throw new Error(`keelson ${args.join(" ")}:\n${stdout}${stderr}`);
  return stdout;
}

test("a takeover is undone if its pod fails, survives an interruption, is scraped through upstream's Service, and is handed back", async () => {
  const { admin } = cluster;
  const { binding, upstream, service } = upstreamObjects((await admin.list(kinds.node)).items[0]!.metadata.name);
  const [drifted, intact] = ["drifted", "intact"].map((app): any => {
    const workload: any = deployment(home, app, { image: `${cluster.registry}/node:1`, command: ["sleep", "600"] });
    workload.spec.template.spec.terminationGracePeriodSeconds = 0;
    return workload;
  });
  const objects = [namespace(home), binding, upstream, service, drifted, intact];
  const dir = writeRelease({ version: "1.0.0", files: { "a.yaml": objects } });
  const { image } = await pushRelease(dir, `${cluster.registry}/openshift`, { plainHttp: true });
  const servername = `${name}.${home}.svc`;
  const authority = await createAuthority("service-ca");
  const { cert, key } = await authority.issue(servername);
  const certificate = {
    ...kinds.secret,
    metadata: { namespace: home, name: `${name}-serving-cert` },
    stringData: { "tls.crt": cert, "tls.key": key },
  };
  const lease = { ...kinds.lease, metadata: { namespace: home, name: "version" }, spec: { holderIdentity: "" } };
  await installedByUpstream(admin, image, [...objects, certificate, lease]);
  await addToleration(admin, drifted);
  const holder = async () => (await read(lease)).spec.holderIdentity;
  await expect.poll(holder, slowly).toBe("upstream");
  const before = { upstream: await uids(`k8s-app=${name}`), intact: await uids("app=intact") };
  const { history } = (await read(clusterVersionRef)).status;

  const common = ["install", "--takeover", `--allow-restart=deployment/${home}/drifted`];
  expect(await keelson([...common, dir, `--image=${cluster.registry}/absent:1`, "--timeout=5s"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("the takeover failed, and upstream manages the cluster"),
  });
  expect([await uids(`k8s-app=${name}`), await uids("app.kubernetes.io/name=keelson")]).toEqual([before.upstream, []]);

  // Without --plain-http, the pod leads but cannot pull the release.
  expect((await keelson([...common, dir, `--image=${cluster.image}`])).stderr).toContain(
    "upstream manages the cluster: Keelson's pod cannot load the release",
  );
  expect([await holder(), await uids("app.kubernetes.io/name=keelson")]).toEqual(["upstream", []]);

  const takeover = [...common, "--plain-http"];
  const interrupted = spawn(process.execPath, [keelsonPath, ...takeover, `--image=${cluster.image}`]);
  for await (const line of createInterface({ input: interrupted.stdout }))
    if (line.endsWith("scaled to zero")) interrupted.kill();
  expect(interrupted.killed).toBe(true);
  await succeed(...takeover, `--image=${cluster.image}`);
  expect(await succeed(...takeover, `--image=${cluster.image}`)).not.toMatch(/ (created|changed)$/m);
  const template = async () => (await read({ ...kinds.deployment, namespace: home, name: "keelson" })).spec.template;
  const working = await template();
  const late = await keelson([...takeover, `--image=${cluster.registry}/absent:1`, "--timeout=1s"]);
  expect([late.stderr, await template()]).toEqual([expect.stringContaining("is as it was before"), working]);
  expect((await keelson(["install", image, "--plain-http", `--image=${cluster.image}`])).stderr).toContain(
    "was taken over",
  );
  const tolerated = async () =>
    (await pods("app=drifted")).map(({ spec }) => spec.tolerations.some(({ key }) => key === "added"));
  await expect.poll(tolerated, slowly).toEqual([false]);
  const headers = { authorization: `Bearer ${await monitoringToken(admin)}` };
  const target = { host: (await read(service)).spec.clusterIP, port: 9099, path: "/metrics", agent: false };
  // The test authority issues certificates only for loopback addresses.
  const tls = { ca: authority.cert, checkServerIdentity: () => undefined };
  const scrape = async () =>
    text((await once(get({ ...target, ...tls, headers, signal: AbortSignal.timeout(5_000) }), "response"))[0]);
  await expect.poll(scrape, slowly).toMatch(/^cluster_operator_up\{name="version",version="1.0.0".* 1$/m);

  expect(await succeed("uninstall", "--timeout=2m")).toContain("Upstream manages the cluster");
  expect([await holder(), await uids("app.kubernetes.io/name=keelson")]).toEqual(["upstream", []]);
  expect(await uids("app=intact")).toEqual(before.intact);
  expect((await read(clusterVersionRef)).status.history).toEqual(history);
});
