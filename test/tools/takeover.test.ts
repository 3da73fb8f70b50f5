import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { kinds } from "../../src/api/kinds.ts";
import { shellWord } from "../../src/api/text.ts";
import { createAuthority } from "../../src/sandbox/authority.ts";
import { freePort } from "../../src/sandbox/server.ts";
import { keelsonPath } from "../support/cli.ts";
import { imageOf, usePlatform } from "../support/operator.ts";
import { configMap, deployment, namespace, scratchFolder, writeFiles, writeRelease } from "../support/releases.ts";
import { addToleration, home, installedByUpstream, monitoringToken, prometheusUser } from "../support/upstream.ts";

const platform = usePlatform();
const { cluster } = platform;

test("one operator is scraped by Prometheus with a bearer token, and with a client certificate", async () => {
  const [serving, clients] = [await createAuthority("serving"), await createAuthority("clients")];
  const [server, client] = [await serving.issue("keelson"), await clients.issue(prometheusUser)];
  const published = { ...kinds.configMap, namespace: "kube-system", name: "extension-apiserver-authentication" };
  await cluster.admin.patch(published, { data: { "client-ca-file": cluster.sandbox.ca + clients.cert } });
  const dir = writeFiles(
    scratchFolder(),
    Object.entries({ ca: serving.cert, ...server, clientCert: client.cert, clientKey: client.key }),
  );
  const args = ["--listen=127.0.0.1:0", `--serving-cert-file=${dir}/cert`, `--serving-key-file=${dir}/key`];
  const release = writeRelease({ version: "1.0.0", files: { "a.yaml": [configMap("default", "scraped")] } });
  const { host } = new URL((await platform.install(release, { args })).logged("started")[0].health);

  const job = (name: string, more: object, tls: object = {}) => ({
    job_name: name,
    scheme: "https",
    tls_config: { ca_file: "ca", ...tls },
    static_configs: [{ targets: [host] }],
    ...more,
  });
  const jobs = [
    job("token", { authorization: { credentials: await monitoringToken(cluster.admin) } }),
    job("certificate", {}, { cert_file: "clientCert", key_file: "clientKey" }),
    job("other-token", { authorization: { credentials: await monitoringToken(cluster.admin, "other") } }),
    job("anonymous", {}),
  ];
  writeFiles(dir, [["prometheus.yml", JSON.stringify({ global: { scrape_interval: "1s" }, scrape_configs: jobs })]]);
  const address = `127.0.0.1:${await freePort()}`;
  const prometheus = spawn("prometheus", [`--web.listen-address=${address}`], { cwd: dir, stdio: "ignore" });
  await once(prometheus, "spawn");
  onTestFinished(async () => {
    if (prometheus.kill()) await once(prometheus, "exit");
  });

  async function byJob(query: string) {
    const response = await fetch(`http://${address}/api/v1/query?query=${encodeURIComponent(query)}`);
    const { data }: any = await response.json();
    return Object.fromEntries(data.result.map(({ metric, value }) => [metric.job, value[1]]));
  }
  await expect.poll(() => byJob("up")).toEqual({ token: "1", certificate: "1", "other-token": "0", anonymous: "0" });
  expect(await byJob('cluster_operator_up{name="version"}')).toEqual({ token: "1", certificate: "1" });
});

test("on a terminal, a takeover asks before it restarts a pod", async () => {
  const [upstream, web] = [deployment(home, "cluster-version-operator"), deployment(home, "web")];
  const certificate = { ...kinds.secret, metadata: { namespace: home, name: "cluster-version-operator-serving-cert" } };
  const objects = [namespace(home), upstream, web];
  const dir = writeRelease({ version: "1.0.0", files: { "a.yaml": objects } });
  await installedByUpstream(cluster.admin, imageOf("1.0.0"), [...objects, certificate]);
  await addToleration(cluster.admin, web);

  const words = [process.execPath, keelsonPath, "install", dir, "--takeover", "--image=127.0.0.1:1/keelson:1"];
  async function answer(keys: string) {
    const env = { ...process.env, KUBECONFIG: cluster.sandbox.kubeconfig };
    const command = `exec ${words.map(shellWord).join(" ")}`;
    const terminal = spawn("script", ["--quiet", "--command", command, join(scratchFolder(), "log")], { env });
    onTestFinished(() => void terminal.kill());
    let output = "";
    terminal.stdout.on("data", (chunk) => (output += chunk));
    await expect
      .poll(() => output)
      .toMatch(
        /deployment\/\S+\/web: spec.template.spec.tolerations\s+To keep a field .* "keelson exempt"\.\s+Go on\? \[y\/N] $/,
      );
    terminal.stdin.write(keys);
    return () => output;
  }
  for (const keys of ["\n", "\u0004"]) await expect.poll(await answer(keys)).toContain("the restarts were not allowed");
  expect(await platform.get(deployment(home, "keelson"))).toBeUndefined();
  await expect.poll(await answer("y\n")).toContain("Waiting for Keelson's Deployment");
});
