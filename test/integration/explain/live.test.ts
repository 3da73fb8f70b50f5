import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { gunzipSync } from "node:zlib";
import { expect, onTestFinished, test, vi } from "vitest";
import { kinds } from "../../../src/api/kinds.ts";
import { refOf } from "../../../src/api/object.ts";
import { viewOf } from "../../../src/cli/dashboard/start.ts";
import { readEvidence, takeSnapshot, withPart } from "../../../src/cli/snapshot/live.ts";
import { followProgress } from "../../../src/cli/status/follow.ts";
import { keelson, keelsonPath } from "../../support/cli.ts";
import { usePlatform } from "../../support/operator.ts";
import {
  annotated,
  configMap,
  crd,
  deployment,
  scratchFolder,
  writeFiles,
  writeRelease,
} from "../../support/releases.ts";
import { lease, podStatuses, warning } from "../../unit/explain/fixtures.ts";
import { failedDrain, node, pool } from "../../unit/explain/machines.ts";
import { addPod, releaseOf, waitingUpdate } from "../../unit/explain/stuck.ts";

const platform = usePlatform();
const { cluster } = platform;
const run = (...args: string[]) => keelson([...args, `--kubeconfig=${cluster.sandbox.kubeconfig}`]);
async function diagnosis() {
  const snapshot = await takeSnapshot(cluster.admin);
  return viewOf(withPart(snapshot, await readEvidence(cluster.admin, snapshot))).diagnosis;
}
const titles = async () => (await diagnosis()).findings.map(({ title }) => title);
const oneError = (problem: RegExp) => expect.stringMatching(new RegExp(`^error: .*${problem.source}.*\n$`));

test("with no ClusterVersion, no permission or no cluster, a command says so in one line", async () => {
  expect(await run("status")).toEqual({ code: 1, stdout: "", stderr: oneError(/has no ClusterVersion/) });
  await platform.createClusterVersion();
  const { admin, sandbox } = cluster;
  const account = { apiVersion: "v1", kind: "ServiceAccount", metadata: { namespace: "default", name: "nobody" } };
  await admin.create(account);
  const path = "/api/v1/namespaces/default/serviceaccounts/nobody/token";
  const { status }: any = await admin.requests.json("POST", path, { body: { spec: {} } });
  const text = readFileSync(sandbox.kubeconfig, "utf8");
  const folder = writeFiles(scratchFolder(), [
    ["nobody", text.replace(sandbox.token, status.token)],
    ["nowhere", text.replace(sandbox.server, "https://127.0.0.1:1")],
  ]);
  const explainAs = (name: string) => keelson(["explain", `--kubeconfig=${join(folder, name)}`]);
  expect(await explainAs("nobody")).toEqual({ code: 2, stdout: "", stderr: oneError(/is forbidden/) });
  expect(await explainAs("nowhere")).toEqual({ code: 2, stdout: "", stderr: oneError(/cannot reach/) });
});

test("a command that is refused ends, although another of its reads was still under way", async () => {
  await platform.createClusterVersion();
  const proxy = await platform.startProxy();
  proxy.setRule(({ path }) => {
    if (path.includes("/clusterversions/")) return { status: 400, message: "refused" };
    return path.includes("/keelson.dev/") ? { hang: true } : undefined;
  });
  const refused = await keelson(["status", `--kubeconfig=${proxy.kubeconfig}`]);
  expect(refused).toEqual({ code: 1, stdout: "", stderr: "error: refused\n" });
});

test("explain distinguishes silent, partial, unavailable and degraded operators", async () => {
  await platform.createClusterVersion();
  platform.start(releaseOf("kinds", "1.0.0", ["silent", "partial", "down", "sick"]));
  await platform.report("partial", "1.0.0", { Available: undefined, Progressing: undefined, Upgradeable: "True" });
  await platform.report("down", "1.0.0", { Available: "False" });
  await platform.report("sick", "1.0.0", { Degraded: "True" });
  await addPod(platform, "kinds", "silent", podStatuses.ImagePull);
  await addPod(platform, "kinds", "down", podStatuses.CrashLoop);
  await addPod(platform, "kinds", "sick", podStatuses.Unschedulable);
  await cluster.admin.create(warning("kinds", "silent-1", "Failed", "manifest unknown"));

  await expect
    .poll(async () => (await titles()).toSorted())
    .toEqual([
      "Operator down is unavailable: a pod keeps crashing",
      "Operator partial reports only some conditions, and lacks Available, Progressing",
      "Operator sick is degraded: a pod cannot be scheduled",
      "Operator silent has never reported: a pod cannot pull its image",
    ]);
  const { code, stdout } = await run("explain");
  expect(code).toBe(1);
  expect(stdout).toContain("Seen      only Degraded=False, Upgradeable=True");
  expect(stdout).toContain("Event Failed: manifest unknown");
});

test("thirty objects that lack one CRD are one finding", async () => {
  const monitors = Array.from({ length: 30 }, (_, index) => ({
    apiVersion: "watch.example/v1",
    kind: "Monitor",
    metadata: { namespace: "lack", name: `m${index}` },
  }));
  await platform.createClusterVersion();
  platform.start(releaseOf("lack", "1.0.0", [], { "0000_30_monitors_00.yaml": monitors }));
  await expect.poll(titles).toEqual(["The kind Monitor in watch.example/v1 is not served, which stops 30 objects"]);

  await cluster.admin.apply(crd("watch.example", "Monitor"));
  await platform.expectCompleted("1.0.0");
  expect(await run("explain")).toEqual({
    code: 0,
    stdout: "At 1.0.0, 32 of 32 objects as released: all is well\n",
    stderr: "",
  });
});

test("status --watch follows an update to its end, across a restart of the operator", async () => {
  const { next, keelson: operator } = await waitingUpdate(platform, "late");
  await expect.poll(diagnosis).toMatchObject({
    state: "Progressing",
    findings: [{ cause: "OldVersion", expected: "operator 1.1.0", behind: ["1 object at run level 20"] }],
  });
  expect(await run("explain")).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^Progressing: Operator late is updating/),
  });
  const watch = spawn(process.execPath, [
    keelsonPath,
    "status",
    "--watch",
    `--kubeconfig=${cluster.sandbox.kubeconfig}`,
  ]);
  onTestFinished(() => void watch.kill("SIGKILL"));
  let printed = "";
  watch.stdout.on("data", (chunk) => (printed += chunk));
  const counts: unknown[] = [];
  const followed = followProgress(cluster.admin, {
    version: "1.1.0",
    show: ({ progress }) => counts.push(progress?.done),
  });
  await expect.poll(() => printed).toContain("Updating from 1.0.0 to 1.1.0: 2 of 4 done (50%)\n");

  await operator.stop();
  expect(await titles()).toEqual(["Keelson is not running", "Operator late is still at the old version 1.0.0"]);
  platform.start(next);
  await expect.poll(titles).toHaveLength(1);
  await platform.report("late", "1.1.0");
  expect(await followed).toBe(true);
  expect([counts[0], counts.at(-1)]).toEqual([2, 4]);
  expect(counts).toEqual(counts.toSorted((a: any, b: any) => a - b));

  await cluster.admin.delete({ ...kinds.configMap, namespace: "late", name: "late" });
  await expect.poll(() => printed).toMatch(/^Repaired ConfigMap late\/late at \S+, which was deleted$/m);
  expect(printed).not.toContain("\u001b");
  watch.kill("SIGINT");
  expect(await once(watch, "close")).toEqual([0, null]);
  const { timelines } = JSON.parse((await run("status", "-o", "json")).stdout);
  expect(timelines[0].spans[1]).toMatchObject({
    runLevel: "10",
    waitedFor: "ClusterOperator.config.openshift.io late",
  });
});

test("a wrong clock on this machine does not make Keelson look stopped", async () => {
  await platform.install(releaseOf("skewed", "1.0.0", []));
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 3600_000, shouldAdvanceTime: true });
  expect(await titles().finally(() => vi.useRealTimers())).toEqual([]);
});

test("a killed Keelson is noticed by its missed renewal", async () => {
  const operator = await platform.install(releaseOf("killed", "1.0.0", []));
  await operator.stop("SIGKILL");
  const renewTime = new Date(Date.now() - 40_000).toISOString().replace("Z", "000Z");
  await cluster.admin.patch(refOf(lease()), { spec: { renewTime } });
  expect((await diagnosis()).findings).toMatchObject([
    { cause: "NotRunning", seen: expect.stringContaining("every 26s") },
  ]);
});

test("gather writes a dump with the same diagnosis and no Secret value", async () => {
  const value = "hunter2hunter2";
  const copies = { "kubectl.kubernetes.io/last-applied-configuration": JSON.stringify({ stringData: { value } }) };
  const secret = annotated(
    { ...kinds.secret, metadata: { namespace: "safe", name: "key" }, stringData: { value } },
    copies,
  );
  const leaky = { env: [{ name: "PASSWORD", value }], args: [`--password=${value}`] };
  const others = [secret, configMap("safe", "copy", { value }), annotated(deployment("safe", "leaky", leaky), copies)];
  await platform.createClusterVersion();
  platform.start(releaseOf("safe", "1.0.0", ["mute"], { "0000_10_secrets_00.yaml": others }));
  await expect.poll(async () => (await platform.state())?.rollout?.done).toBe(5);
  await platform.rollOut(others[2]);
  await expect.poll(async () => (await platform.state())?.rollout?.done).toBe(6);
  await expect.poll(titles).toEqual(["Operator mute has not reported yet"]);
  await addPod(platform, "safe", "mute", podStatuses.ImagePull, {
    containers: [{ name: "main", image: "x", ...leaky }],
  });
  await addPod(
    platform,
    "safe",
    "leaky",
    JSON.parse(JSON.stringify(podStatuses.CrashLoop).replace("no config", value)),
  );
  await cluster.admin.create(warning("safe", "other", "Failed", `Get "http://bob:${value}@proxy:3128/x": refused`));

  const path = join(scratchFolder(), "dump.tar.gz");
  expect(await run("gather", path)).toMatchObject({ code: 0, stderr: "" });
  const content = gunzipSync(readFileSync(path)).toString();
  for (const kept of ["PASSWORD", "@proxy:3128/x"]) expect(content).toContain(kept);
  for (const form of [value, btoa(value), "last-applied"]) expect(content).not.toContain(form);
  expect(statSync(path).mode & 0o777).toBe(0o600);
  const offline = JSON.parse((await keelson(["explain", "--from", path, "-o", "json"])).stdout);
  expect(offline.findings[0].title).toBe("Operator mute has never reported: a pod cannot pull its image");
  expect(offline.findings).toEqual((await diagnosis()).findings);
  expect(await run("gather", path)).toMatchObject({ code: 1, stderr: oneError(/exists already/) });
});

test("a webhook that rejects a write is named with its Service, live and from a dump", async () => {
  const metadata = { namespace: "kube-public", name: "unanswered" };
  const labels = { "kubernetes.io/service-name": metadata.name };
  const slice = { apiVersion: "discovery.k8s.io/v1", kind: "EndpointSlice", addressType: "IPv4", endpoints: [] };
  await cluster.admin.create({ ...kinds.service, metadata, spec: { ports: [{ port: 443 }] } });
  await cluster.admin.create({ ...slice, metadata: { ...metadata, labels } });
  const webhook = {
    name: "unanswered.example.com",
    sideEffects: "None",
    admissionReviewVersions: ["v1"],
    clientConfig: { service: metadata },
    objectSelector: { matchLabels: labels },
    rules: [{ apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["configmaps"] }],
  };
  const configuration = { ...kinds.validatingWebhooks, metadata: { name: "unanswered" }, webhooks: [webhook] };
  await cluster.admin.create(configuration);
  onTestFinished(() => cluster.admin.delete(refOf(configuration)));
  const guarded = { ...kinds.configMap, metadata: { namespace: "default", name: "guarded", labels } };
  await vi.waitFor(() => expect(cluster.admin.create(guarded, { dryRun: true })).rejects.toThrow("webhook"), 60_000);
  await platform.createClusterVersion();
  platform.start(writeRelease({ version: "1.0.0", files: { "0000_10_guarded_00.yaml": [guarded] } }));

  const title = "Webhook unanswered.example.com (ValidatingWebhookConfiguration unanswered) is failing";
  await expect.poll(titles).toEqual([title, "ConfigMap default/guarded cannot be written"]);
  const { findings } = await diagnosis();
  expect(findings[0].seen).toContain("its Service kube-public/unanswered has no ready endpoints");
  await expect.poll(async () => (await platform.condition("Failing"))?.message).toContain('run "keelson explain"');
  const path = join(scratchFolder(), "dump.tar.gz");
  expect(await run("gather", path)).toMatchObject({ code: 0, stderr: "" });
  expect(JSON.parse((await keelson(["explain", "--from", path, "-o", "json"])).stdout).findings).toEqual(findings);
});

test("a drain that fails is found live and from a dump, which has nothing else of the node", async () => {
  await platform.createClusterVersion();
  platform.start(releaseOf("machines", "1.0.0", ["machine-config"]));
  await platform.report("machine-config", "1.0.0");
  await platform.expectCompleted("1.0.0");
  await expect.poll(diagnosis).toMatchObject({ state: "Healthy", findings: [], gaps: [] });

  await cluster.admin.apply(crd("machineconfiguration.openshift.io", "MachineConfigPool", "Cluster"));
  await expect.poll(() => cluster.admin.create(pool("worker", 1) as any)).toBeDefined();
  await cluster.admin.create(annotated(node("w1", failedDrain), { note: "hunter2" }));
  await platform.report("machine-config", "1.0.0", { Degraded: "True" });
  const extension = {
    worker: "1 node is stuck at http://bob:hunter2@proxy",
    state: { note: "hunter2" },
    token: "hunter2",
  };
  await cluster.admin.patch(
    { ...kinds.clusterOperator, name: "machine-config" },
    { status: { extension } },
    { subresource: "status" },
  );
  const title = "Operator machine-config is degraded: pool worker has a node that fails to drain";
  await expect.poll(titles).toEqual([title]);

  const path = join(scratchFolder(), "dump.tar.gz");
  expect(await run("gather", path)).toMatchObject({ code: 0, stderr: "" });
  expect(gunzipSync(readFileSync(path)).toString()).not.toContain("hunter2");
  const { stdout } = await keelson(["explain", "--from", path]);
  for (const text of [title, "Node w1 fails to drain: gave up", "status.extension worker: 1 node is stuck"])
    expect(stdout).toContain(text);
});

test("status finds one object, live and from an archive, and follows it", async () => {
  const gadgets = crd("find.example", "Gadget");
  Object.assign(gadgets.spec.names, { shortNames: ["gd"] });
  const gadget = { apiVersion: "find.example/v1", kind: "Gadget", metadata: { namespace: "find", name: "one" } };
  const more = {
    "0000_00_base_01.yaml": [gadgets, gadget],
    "0000_20_late_01.yaml": [configMap("default", "late"), configMap("find", "mine")],
  };
  const overrides = [{ group: "", kind: "ConfigMap", namespace: "find", name: "mine", unmanaged: true }];
  await platform.createClusterVersion({ overrides });
  platform.start(releaseOf("find", "1.0.0", ["find"], more));
  await expect.poll(async () => (await platform.state())?.rollout?.objects?.states).toBe("ddddfddo");
  const archive = join(scratchFolder(), "find.tar.gz");
  await run("gather", archive);
  const [waiting, short, ambiguous, misspelt, found, saved] = await Promise.all([
    run("status", "co/find"),
    run("status", "gd", "one", "-n", "find", "-o", "yaml"),
    run("status", "cm/late"),
    run("status", "deploy/fnid"),
    run("status", "--search", "late_01", "--state", "overridden"),
    keelson(["status", "Deployment.apps find/find", "--from", archive, "-o", "json"]),
  ]);
  expect(waiting.stdout).toMatch(/State: +Waiting.*Waits for: .*File: +\S+0000_10_find_00.yaml.*has not reported yet/s);
  expect(short.stdout).toContain("key: Gadget.find.example find/one");
  expect(ambiguous).toMatchObject({ code: 1, stderr: expect.stringMatching(/ConfigMap\/find\/late\n.*default\/late/) });
  expect(misspelt).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/not in the release.*\n.*apps\/find\/find/),
  });
  expect(found.stdout).toMatch(/^STATE.*\nOverridden +ConfigMap +find +mine +20 +late\n$/);
  expect(JSON.parse(saved.stdout)).toMatchObject({ format: 1, state: "Done", runLevel: "10", component: "find" });

  const kubeconfig = `--kubeconfig=${cluster.sandbox.kubeconfig}`;
  const watch = spawn(process.execPath, [keelsonPath, "status", "co/find", "-w", "-o", "json", kubeconfig]);
  onTestFinished(() => void watch.kill("SIGKILL"));
  const states: string[] = [];
  createInterface({ input: watch.stdout }).on("line", (line) => states.push(JSON.parse(line).state));
  await expect.poll(() => states).toEqual(["Waiting"]);
  await platform.report("find", "1.0.0");
  await expect.poll(() => states.at(-1)).toBe("Done");
  watch.kill("SIGINT");
  expect(await once(watch, "close")).toEqual([0, null]);
});
