import { once } from "node:events";
import { get as httpGet } from "node:http";
import { get as httpsGet, type RequestOptions } from "node:https";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { kinds } from "../../../src/api/kinds.ts";
import { refOf } from "../../../src/api/object.ts";
import { KubeClient } from "../../../src/kube/client.ts";
import { TokenReviews } from "../../../src/operator/metrics/token-reviews.ts";
import { createAuthority } from "../../../src/sandbox/authority.ts";
import { clusterOperator, configMap, scratchFolder, writeFiles, writeRelease } from "../../support/releases.ts";
import { usePlatform } from "../../support/operator.ts";
import { monitoringToken, prometheusUser as scraper } from "../../support/upstream.ts";

async function fetchText(url: string, options: RequestOptions = {}) {
  const [response] = await once(
    (url.startsWith("https") ? httpsGet : httpGet)(url, { ...options, agent: false }),
    "response",
  );
  return { code: response.statusCode, cipher: response.socket.getCipher?.().standardName, text: await text(response) };
}

const platform = usePlatform();
const { cluster } = platform;
const listen = "--listen=127.0.0.1:0";
const small = () => writeRelease({ version: "1.0.0", files: { "a.yaml": [configMap("default", "served")] } });
const saved = (dir: string, { cert, key }: { cert: string; key: string }) => {
  writeFiles(dir, Object.entries({ cert, key }));
  return [listen, `--serving-cert-file=${join(dir, "cert")}`, `--serving-key-file=${join(dir, "key")}`];
};

test("with no certificate, metrics are served over HTTP", async () => {
  const map = configMap("default", "measured", { a: "1" });
  const release = writeRelease({
    version: "1.0.0",
    files: { "a.yaml": [map, clusterOperator("measured", "1.0.0")] },
  });
  const installed = platform.install(release, { args: [listen] });
  await platform.report("measured", "1.0.0");
  const { health } = (await installed).logged("started")[0];
  const lines = async () => (await fetchText(`${health}/metrics`)).text.split("\n");
  await cluster.admin.delete(refOf(map));
  await platform.report("measured", "1.0.0", { Degraded: "True" });
  await expect
    .poll(lines)
    .toEqual(
      expect.arrayContaining([
        expect.stringMatching(/^cluster_version\{type="completed",version="1.0.0",image=".+",from_version=""} \d{10}$/),
        'cluster_operator_up{name="measured",version="1.0.0",reason=""} 1',
        'cluster_operator_conditions{name="measured",condition="Degraded",reason=""} 1',
        'cluster_operator_condition_transitions{name="measured",condition="Degraded"} 2',
        'cluster_version_payload{version="1.0.0",type="pending"} 1',
        'keelson_repairs_total{change="Deleted"} 1',
        'keelson_repair_duration_seconds_bucket{le="+Inf"} 1',
        "keelson_queue_depth 0",
        "keelson_contested_objects 0",
      ]),
    );
  const editAndScrape = async () => {
    await cluster.admin.patch(refOf(map), { data: { a: "2" } });
    return lines();
  };
  await expect.poll(editAndScrape).toContain("keelson_contested_objects 1");
  expect(await fetchText(`${health}/readyz`)).toMatchObject({ code: 200 });
});

test("over HTTPS only the cluster's Prometheus can read metrics, also after a certificate rotation", async () => {
  const [serving, clients, dir] = [await createAuthority("serving"), await createAuthority("clients"), scratchFolder()];
  const cipher = "TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384";
  const args = [...saved(dir, await serving.issue("keelson")), `--tls-cipher-suites=${cipher}`];
  const keelson = await platform.install(small(), { args });
  const { health } = keelson.logged("started")[0];
  const codeOf = async (path: string, options = {}) =>
    (await fetchText(health + path, { ca: serving.cert, ...options })).code;
  expect([await codeOf("/healthz"), await codeOf("/readyz"), await codeOf("/metrics")]).toEqual([200, 200, 401]);
  expect(await codeOf("/metrics", await clients.issue(scraper))).toBe(401);
  expect(await fetchText(`${health}/healthz`, { ca: serving.cert, maxVersion: "TLSv1.2" })).toMatchObject({ cipher });

  const published = { ...kinds.configMap, namespace: "kube-system", name: "extension-apiserver-authentication" };
  await cluster.admin.patch(published, { data: { "client-ca-file": cluster.sandbox.ca + clients.cert } });
  await expect.poll(async () => codeOf("/metrics", await clients.issue(scraper))).toBe(200);
  expect(await codeOf("/metrics", await clients.issue("someone"))).toBe(403);
  expect(await codeOf("/metrics", await serving.issue(scraper))).toBe(401);

  const renewed = await createAuthority("renewed");
  const next = await renewed.issue("keelson");
  writeFiles(dir, [["cert", next.cert]]);
  await expect.poll(() => keelson.logged("keeping the serving certificate from before")).not.toEqual([]);
  expect(await codeOf("/healthz")).toBe(200);
  saved(dir, next);
  await expect.poll(async () => codeOf("/metrics", { ca: renewed.cert, ...(await clients.issue(scraper)) })).toBe(200);
});

test("over HTTPS only Prometheus's bearer token is accepted, and no token is logged", async () => {
  const serving = await createAuthority("serving");
  const args = [...saved(scratchFolder(), await serving.issue("keelson")), "--v=4"];
  const keelson = await platform.install(small(), { args });
  const url = `${keelson.logged("started")[0].health}/metrics`;
  const codeOf = async (authorization: string) =>
    (await fetchText(url, { ca: serving.cert, headers: { authorization } })).code;
  const tokens = [await monitoringToken(cluster.admin), await monitoringToken(cluster.admin, "other"), "not-a-token"];
  expect(await Promise.all(tokens.map((token) => codeOf(`Bearer ${token}`)))).toEqual([200, 403, 401]);
  expect([await codeOf("Bearer "), await codeOf(`Basic ${tokens[0]}`)]).toEqual([401, 401]);
  expect(keelson.lines.filter((line) => tokens.some((token) => line.includes(token)))).toEqual([]);
});

test("token reviews are cached for a minute, and limited to five a second", async () => {
  const token = await monitoringToken(cluster.admin);
  let now = 0;
  const reviews = new TokenReviews(cluster.admin, cluster.log, () => now);
  const reviewAll = (...tokens: string[]) => Promise.all(tokens.map((one) => reviews.review(one)));
  const [accepted, rejected] = [{ user: scraper }, Array(4).fill("Rejected")];
  expect(await reviewAll(token, "a", "b", "c", "d", "e", token)).toEqual([
    accepted,
    ...rejected,
    "Throttled",
    accepted,
  ]);
  now = 59_999;
  expect(await reviewAll("e", "f", "g", "h", "i", token)).toEqual([...rejected, "Rejected", accepted]);
  now = 60_000;
  expect(await reviews.review(token)).toBe("Throttled");
});

test("a failed token review is not cached", async () => {
  const token = await monitoringToken(cluster.admin);
  const identity = { headers: { authorization: `Bearer ${token}` }, tls: { ca: cluster.sandbox.ca } };
  const client = new KubeClient({ ...cluster.admin.credentials, identify: async () => identity }, "reviewer");
  onTestFinished(() => client.close());
  const reviews = new TokenReviews(client, cluster.log);
  expect(await reviews.review(token)).toBe("Failed");
  await cluster.admin.create({
    apiVersion: "rbac.authorization.k8s.io/v1",
    kind: "ClusterRoleBinding",
    metadata: { name: "reviewer" },
    roleRef: { kind: "ClusterRole", name: "system:auth-delegator" },
    subjects: [{ kind: "User", name: scraper }],
  });
  await expect.poll(() => reviews.review(token), { timeout: 30_000 }).toEqual({ user: scraper });
});

test("--hypershift serves metrics to any client", async () => {
  const serving = await createAuthority("serving");
  const args = [...saved(scratchFolder(), await serving.issue("keelson")), "--hypershift"];
  const url = `${(await platform.install(small(), { args })).logged("started")[0].health}/metrics`;
  expect((await fetchText(url, { ca: serving.cert })).text).toContain("keelson_leader 1");
});

test("--tls-min-version refuses a client with an older protocol", async () => {
  const serving = await createAuthority("serving");
  const args = [...saved(scratchFolder(), await serving.issue("keelson")), "--tls-min-version=VersionTLS13"];
  const url = `${(await platform.install(small(), { args })).logged("started")[0].health}/healthz`;
  expect(await fetchText(url, { ca: serving.cert })).toMatchObject({ code: 200 });
  await expect(fetchText(url, { ca: serving.cert, maxVersion: "TLSv1.2" })).rejects.toThrow(/protocol version/);
});

test("a serving certificate without its key is an error", async () => {
  const keelson = platform.start(small(), { args: [listen, "--serving-cert-file=cert"] });
  expect(await keelson.exited).toBe(1);
  expect(keelson.lines).toEqual(["error: HTTPS needs both --serving-cert-file and --serving-key-file"]);
});
