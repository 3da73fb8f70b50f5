import { expect, test } from "vitest";
import { pushRelease } from "../../src/release/registry/push.ts";
import { auditMark, writesBy } from "../support/audit.ts";
import { keelson } from "../support/cli.ts";
import { contextEntries, writeKubeconfig } from "../support/fleet.ts";
import { graphOf, serveGraph } from "../support/graph-server.ts";
import { usePlatform } from "../support/operator.ts";
import { serveRegistry } from "../support/registry.ts";
import { configMap, writeRelease } from "../support/releases.ts";
import { inShell } from "../support/shell.ts";
import { cosignKey } from "../support/signing.ts";

const platform = usePlatform();
const awkward = "arn:aws:eks:eu-west-1:1:cluster/it's $(odd)";
const release = (version: string, ...names: string[]) =>
  writeRelease({
    version,
    files: { "0000_10_a_a.yaml": names.map((name) => configMap("default", name, { version })) },
  });

function fleetOf(contexts: Record<string, string>) {
  const kubeconfig = writeKubeconfig(Object.entries(contexts).map(([name, path]) => contextEntries(name, path)));
  return async (...args: string[]) => {
    const { code, stdout, stderr } = await keelson(["fleet", "diff", `--kubeconfig=${kubeconfig}`, "-ojson", ...args]);
    return { code, stderr, ...(stdout && JSON.parse(stdout)) };
  };
}

test("a cluster without Keelson, and one that hangs, are rows and are not clear", async () => {
  const proxy = await platform.startProxy();
  proxy.stall();
  const diff = fleetOf({ bare: platform.cluster.sandbox.kubeconfig, hung: proxy.kubeconfig });
  const folder = release("1.1.0", "a");
  expect(
    await Promise.all([diff(folder, "--cluster=bare"), diff(folder, "--cluster=hung", "--timeout=1s")]),
  ).toMatchObject([
    { code: 2, clusters: [{ verdict: "NotInstalled" }] },
    { code: 2, clusters: [{ verdict: "Unreachable", unchecked: [expect.stringContaining("no answer in 1 s")] }] },
  ]);
});

test("each cluster gets the answer of keelson diff, from one pull and with no write", async () => {
  const { sandbox } = platform.cluster;
  const [registry, key] = [await serveRegistry(), cosignKey()];
  const { image } = await pushRelease(release("1.1.0", "a", "b"), `${registry.host}/platform`);
  await key.sign(image);
  const graph = graphOf("1.0.0", ["1.1.0"], {}, () => image);
  await platform.install(release("1.0.0", "a"), {
    spec: { channel: "stable", upstream: (await serveGraph(graph)).url },
  });
  await expect.poll(async () => (await platform.clusterVersion()).status.availableUpdates?.length).toBe(1);
  const diff = fleetOf({ [awkward]: sandbox.kubeconfig, other: sandbox.kubeconfig });
  const mark = auditMark(sandbox);

  registry.requests.length = 0;
  const untrusted = await diff("--to=1.1.0");
  const counts = { created: 1, changed: 1, deleted: 0 };
  const row = { verdict: "Blocked", version: "1.0.0", to: { version: "1.1.0", image }, changes: counts };
  expect(untrusted).toMatchObject({
    code: 1,
    format: 1,
    clusters: [row, row],
    blockers: [{ clusters: [awkward, "other"] }],
  });
  const pulls = registry.requests.filter((request) => request.includes("/blobs/"));
  expect(pulls.length).toBeGreaterThan(0);
  expect(pulls).toEqual([...new Set(pulls)]);

  const [alone, trusted, unlisted] = await Promise.all([
    inShell("sh", ["-c", `${untrusted.clusters[0].command} -o json || true`]),
    diff(`--to-image=${image}`, `--trusted-key=${key.publicKeyFile}`),
    diff("--to=1.2.0"),
  ]);
  expect(JSON.parse(alone.join("")).blockers).toMatchObject(untrusted.clusters[0].blockers);
  expect(trusted).toMatchObject({ code: 0, clusters: [{ verdict: "Clear" }, { verdict: "Clear" }] });
  expect(unlisted).toMatchObject({ code: 1, blockers: [{ message: expect.stringContaining("not among") }] });
  expect(writesBy(sandbox, "admin", mark).filter(({ uri }) => !uri.includes("dryRun=All"))).toEqual([]);
});
