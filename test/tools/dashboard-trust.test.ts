// What the dashboard says when it cannot see the cluster, or a part of it.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { kinds } from "../../src/api/kinds.ts";
import { accessibilityProblems, hiddenText, useDashboard } from "../support/browser.ts";
import { keelson } from "../support/cli.ts";
import { usePlatform } from "../support/operator.ts";
import { scratchFolder, writeFiles } from "../support/releases.ts";
import { monitoringToken } from "../support/upstream.ts";
import { condition, operator } from "../unit/explain/fixtures.ts";
import { releaseOf } from "../unit/explain/stuck.ts";

const platform = usePlatform();
const open = useDashboard();

/** The flag for a ServiceAccount that may read only these resources. */
async function allowedTo(name: string, resources: string[]): Promise<string> {
  const { admin, sandbox } = platform.cluster;
  const token = await monitoringToken(admin, name);
  const rules = [{ apiGroups: ["*"], resources, verbs: ["get", "list", "watch"] }];
  await admin.apply({ ...kinds.clusterRole, metadata: { name }, rules });
  const roleRef = { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name };
  const subjects = [{ kind: "ServiceAccount", namespace: "openshift-monitoring", name }];
  await admin.apply({ ...kinds.clusterRoleBinding, metadata: { name }, roleRef, subjects });
  const text = readFileSync(sandbox.kubeconfig, "utf8").replace(sandbox.token, token);
  return `--kubeconfig=${join(writeFiles(scratchFolder(), [[name, text]]), name)}`;
}

test("the page is stale while the server or its own process is silent, whatever the browser's clock", async () => {
  await platform.install(releaseOf("quiet", "1.0.0", []));
  const proxy = await platform.startProxy();
  const [cut, frozen] = await Promise.all(
    [proxy, platform.cluster.sandbox].map(({ kubeconfig }) => open(`--kubeconfig=${kubeconfig}`)),
  );
  const both = [cut!, frozen!];
  await frozen!.page.clock.setSystemTime(Date.parse("2001-01-01"));
  for (const { page } of both) await expect.poll(() => page.title()).toMatch(/^Healthy/);

  proxy.stall();
  frozen!.server.kill("SIGSTOP");
  for (const { page } of both) {
    await expect.poll(() => page.title()).toBe("Stale · Last seen: At 1.0.0 · Keelson");
    expect(await page.getByRole("alert").innerText()).toMatch(/^Stale since (?!2001)\d{4}-.* does not answer/);
    expect(await page.locator("body").innerText()).not.toMatch(/\blive\b|Healthy|all is well/);
  }
  const takenAt = async () => ((await (await fetch(`${cut!.url}view.json`)).json()) as any).overview.takenAt;
  expect(await takenAt()).toBe(await takenAt());

  proxy.resume();
  frozen!.server.kill("SIGCONT");
  for (const { page } of both) await expect.poll(() => page.title()).toMatch(/^Healthy/);

  // After a sleep the wall clock has moved on, and the monotonic one has not.
  const titleOnWaking = await cut!.page.evaluate(`
    Date.now = ((now) => () => now() + 3_600_000)(Date.now);
    document.dispatchEvent(new Event("visibilitychange"));
    document.title`);
  expect(titleOnWaking).toMatch(/^Stale/);

  frozen!.server.kill("SIGKILL");
  await expect.poll(() => frozen!.page.title()).toMatch(/^Stale/);
  await open(`--kubeconfig=${proxy.kubeconfig}`, `--port=${new URL(frozen!.url).port}`);
  await expect.poll(() => frozen!.page.getByRole("alert").innerText()).toContain("lacks the secret of the running");
});

test("what a ServiceAccount may not read is never shown as absent", async () => {
  const { admin } = platform.cluster;
  await platform.install(releaseOf("closed", "1.0.0", []));
  const { status, ...outsider } = operator("outsider", "9", [condition("Available", "False", "down")], "closed");
  await admin.create({ ...outsider, metadata: { name: "outsider" } });
  await admin.patch({ ...kinds.clusterOperator, name: "outsider" }, { status } as any, { subresource: "status" });
  const [versions, operators, noPods] = await Promise.all([
    allowedTo("versions", ["clusterversions"]),
    allowedTo("operators", ["clusteroperators"]),
    allowedTo("no-pods", [
      "clusterversions",
      "clusteroperators",
      "releasestates",
      "leases",
      "deployments",
      "daemonsets",
      "statefulsets",
      "jobs",
    ]),
  ]);
  const [first, second, text, explained] = await Promise.all([
    open(versions),
    open(operators),
    keelson(["status", versions]),
    keelson(["explain", noPods]),
  ]);

  await expect.poll(first.card("Operators")).toMatch(/Cannot read ClusterOperator: .*forbidden/);
  for (const card of ["Plan", "Timeline", "Drift", "Suspended and exempt"])
    expect(await first.card(card)()).toContain("Cannot read ReleaseState");
  expect(await first.card("Diagnosis")()).toContain("Cannot read Lease");
  expect(await first.page.title()).toBe("Unknown · At 1.0.0 · Keelson");
  await expect.poll(second.card("History")).toContain("Cannot read ClusterVersion");
  expect(await second.page.locator("h1").innerText()).toBe("Cannot read the release");
  expect(text.stdout.match(/Cannot read \w+/g)).toEqual(
    ["ReleaseState", "Lease", "ClusterOperator"].map((kind) => `Cannot read ${kind}`),
  );
  expect(explained.stdout).toMatch(
    /outsider is unavailable, and is not part of the release.*Namespace closed: cannot read Pod, Event/s,
  );
});

test("the timeline shows a pause, and an update that was rolled back", async () => {
  await platform.install(releaseOf("held", "1.0.0", []));
  await platform.succeed("pause", "--reason=freeze", "--before-run-level=20");
  await platform.restartFrom(releaseOf("held", "1.0.1", []));
  const { page, card } = await open(`--kubeconfig=${platform.cluster.sandbox.kubeconfig}`);
  await expect.poll(card("Timeline")).toMatch(/Paused\n.*Update to 1\.0\.1, started/s);
  await page.setViewportSize({ width: 360, height: 800 });
  expect([await hiddenText(page), await accessibilityProblems(page)]).toEqual([[], []]);
  expect(await platform.run("rollback")).toMatchObject({ code: 0 });
  await expect.poll(async () => (await platform.state()).history).toHaveLength(3);
  await platform.succeed("resume");
  const options = () => page.locator("#timeline option").allInnerTexts();
  await expect.poll(options).toEqual(["Rollback to 1.0.0", "Update to 1.0.1 (abandoned)", "Install of 1.0.0"]);
  await page.locator("#timeline select").selectOption("Update to 1.0.1 (abandoned)");
  await expect.poll(card("Timeline")).toMatch(/Paused\n.*Update to 1\.0\.1 \(abandoned\), started/s);
});

test("after a restart of the API server, Keelson gets the time to renew its lease, and no more", async () => {
  const { admin, sandbox } = platform.cluster;
  await (await platform.install(releaseOf("late", "1.0.0", []))).stop("SIGKILL");
  const lease = { ...kinds.lease, namespace: "openshift-cluster-version", name: "version" };
  await admin.patch(lease, { spec: { renewTime: "2020-01-01T00:00:00.000000Z" } });
  await sandbox.stopApiServer();
  await sandbox.startApiServer();
  const [explained, { card }] = await Promise.all([
    platform.run("explain"),
    open(`--kubeconfig=${sandbox.kubeconfig}`),
  ]);
  const unknown = "whether Keelson is running is unknown";
  expect(explained).toMatchObject({ code: 2, stdout: expect.stringContaining(unknown) });
  await expect.poll(card("Diagnosis")).toContain(unknown);
  await expect.poll(() => admin.patch(lease, { spec: { leaseDurationSeconds: 1 } })).toBeDefined();
  await expect.poll(card("Diagnosis")).toContain("Keelson is not running");
});
