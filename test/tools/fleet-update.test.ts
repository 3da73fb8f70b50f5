// The tests run in order, and each leaves the three clusters at a newer release.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test } from "vitest";
import { clusterVersionRef, kinds } from "../../src/api/kinds.ts";
import { parseWindow } from "../../src/api/windows.ts";
import { requestUpdate } from "../../src/updates/client/request.ts";
import { editSpec } from "../../src/updates/edit-spec.ts";
import { keelson, keelsonPath } from "../support/cli.ts";
import { listen } from "../support/fault-proxy.ts";
import { contextEntries, useFleet, writeKubeconfig } from "../support/fleet.ts";
import { run } from "../support/publishing.ts";
import { memoryRegistry } from "../support/registry.ts";
import { clusterOperator, configMap, scratchFolder, writeRelease } from "../support/releases.ts";
import { cosignKey } from "../support/signing.ts";
import { declaring } from "../support/values.ts";

const key = cosignKey();
const fleet = useFleet({ args: [`--trusted-key=${key.publicKeyFile}`] });
const registry = createServer(memoryRegistry().handle);
const images: Record<string, string> = {};
const waves = ["--wave=canary", "--wave=prod-*"];
let host = "";

/** 1.0.1 is a file that needs a value, and 1.0.4 is not signed. From 1.0.2 on, a release waits for the ClusterOperator `shop`, so that a test decides when it completes. */
beforeAll(async () => {
  host = `127.0.0.1:${await listen(registry)}`;
  const publish = async (version: string) => {
    const gate = version === "1.0.1" ? [] : [clusterOperator("shop", version)];
    const values = version === "1.0.1" ? declaring({ domain: { type: "string" } }) : {};
    const files = { ...values, "0000_10_shop.yaml": [configMap("default", "settings", { version }), ...gate] };
    const target = version === "1.0.1" ? join(scratchFolder(), "release.tar") : `${host}/platform:${version}`;
    const pushed = await run("release", "push", writeRelease({ version, files }), target);
    images[version] = version === "1.0.1" ? target : pushed;
    if (version !== "1.0.4") await key.sign(images[version]);
  };
  await Promise.all(["1.0.1", "1.0.2", "1.0.3", "1.0.4"].map(publish));
});
afterAll(() => void registry.close());
afterEach(() => fleet.members.forEach(({ proxy }) => proxy.setRule()));

const update = (version: string, ...flags: string[]) =>
  fleet.run("fleet", "update", `--to-image=${images[version]}`, ...flags);
const each = (read: (version: any) => unknown) =>
  Promise.all(fleet.members.map(async (member) => read(await member.clusterVersion())));
const requested = () => each(({ spec }) => spec.desiredUpdate?.version);
const setSpec = (name: string, spec: object) => editSpec(fleet.member(name).admin, () => spec);

function start(version: string, ...flags: string[]) {
  const args = [keelsonPath, "fleet", "update", `--to-image=${images[version]}`, ...flags];
  const child = spawn(process.execPath, args, { env: { ...process.env, KUBECONFIG: fleet.kubeconfig } });
  onTestFinished(() => void child.kill("SIGKILL"));
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (output += chunk));
  const exited = once(child, "close").then(([code]) => ({ code, output }));
  return { child, exited, says: (text: string | RegExp) => expect.poll(() => output).toMatch(text) };
}

async function report(name: string, version: string, available = "True") {
  const conditions = Object.entries({ Available: available, Progressing: "False", Degraded: "False" }).map(
    ([type, status]) => ({ type, status, lastTransitionTime: "2026-01-01T00:00:00Z" }),
  );
  const status = { versions: [{ name: "operator", version }], conditions };
  const ref = { ...kinds.clusterOperator, name: "shop" };
  await expect.poll(() => fleet.member(name).admin.patch(ref, { status }, { subresource: "status" })).toBeDefined();
}

test("a dry run lists every context, counts a cluster once, and changes nothing, as a wrong wave does", async () => {
  const contexts = fleet.members.map(({ name, proxy }) => contextEntries(name, proxy.kubeconfig));
  const kubeconfig = writeKubeconfig([
    ...contexts,
    contextEntries("prod-twin", fleet.member("canary").proxy.kubeconfig),
  ]);
  const flags = [`--kubeconfig=${kubeconfig}`, "--wave=canary", "--wave=prod-eu,prod-twin", "--dry-run", "-ojson"];
  const [listed, wrong] = await Promise.all([update("1.0.1", ...flags), update("1.0.1", "--wave=canry", "--wave=*")]);
  expect(JSON.parse(listed.stdout).clusters).toMatchObject([
    { name: "canary", wave: 1, version: "1.0.0", state: "Ready" },
    { name: "prod-twin", state: "Skipped", sameAs: "canary" },
    { name: "prod-eu", wave: 2, state: "Ready" },
    { name: "prod-us", state: "Skipped", detail: "it is in no wave" },
  ]);
  expect(wrong).toMatchObject({ code: 1, stderr: expect.stringContaining('--wave "canry" matches no cluster') });
  expect(await each(({ metadata }) => metadata.generation)).toEqual([1, 1, 1]);
});

test("a cluster is asked only once its pause has ended and its window is open, others go first, and --timeout ends the wait", async () => {
  const closed = `${(new Date().getUTCHours() + 12) % 24}:00+1h`;
  await setSpec("canary", { pause: { reason: "a demo" } });
  await setSpec("prod-eu", { windows: [parseWindow(closed)] });
  const running = start("1.0.1", "--set=domain=shop.test");
  const limited = update("1.0.1", ...waves, "--timeout=1s");
  await running.says(/canary .* Waiting +it is paused until someone resumes it: a demo/);
  await running.says(/prod-eu .* Waiting +its maintenance window opens at \d{4}-/);
  await running.says("prod-us: Completed");
  expect(await limited).toMatchObject({ code: 1, stderr: expect.stringContaining("timed out after 1s: it is paused") });
  expect(await requested()).toEqual([undefined, undefined, "1.0.1"]);
  await Promise.all([setSpec("canary", { pause: undefined }), setSpec("prod-eu", { windows: undefined })]);
  expect(await running.exited).toMatchObject({ code: 0, output: expect.stringContaining("Done: 3 clusters at 1.0.1") });
});

test("waves go in order, through an outage, a kill, and two runs at once", async () => {
  const flags = [...waves, "--soak=1s"];
  const first = start("1.0.2", ...flags);
  await first.says(/canary: Updating: (Working towards|Unable to apply) 1.0.2/);
  const { proxy } = fleet.member("canary");
  proxy.setRule(() => ({ status: 503 }));
  await report("canary", "1.0.2");
  await first.says("canary: Unreachable");
  await fleet.member("canary").completed("1.0.2");
  expect(await requested()).toEqual(["1.0.2", "1.0.1", "1.0.1"]);
  proxy.setRule();
  await first.says("prod-eu: Updating");
  first.child.kill("SIGKILL");

  const again = [start("1.0.2", ...flags), start("1.0.2", ...flags)];
  for (const one of again) await one.says(/canary .* Completed.*\n.*prod-eu .* Updating[^]*Wave 2 of 2/);
  expect(await requested()).toEqual(["1.0.2", "1.0.2", "1.0.1"]);
  await Promise.all([report("prod-eu", "1.0.2"), report("prod-us", "1.0.2")]);
  for (const one of again) expect(await one.exited).toMatchObject({ code: 0 });
  const [canary, eu, us]: any[] = await each(({ status }) => status.history[0]);
  expect(Date.parse(eu.startedTime) - Date.parse(canary.completionTime)).toBeGreaterThanOrEqual(1000);
  expect(Date.parse(us.startedTime)).toBeGreaterThanOrEqual(Date.parse(eu.completionTime));
  // One write for each of the two updates.
  expect(await each(({ metadata }) => metadata.generation)).toEqual([3, 3, 3]);
});

test("it halts at a timeout, at a failure in the soak, and again after a rollback", async () => {
  const late = await update("1.0.3", ...waves, "--timeout=2s");
  expect(late).toMatchObject({ code: 1, stderr: expect.stringContaining("* canary: it timed out after 2s") });

  const soaking = start("1.0.3", ...waves, "--soak=1h");
  await report("canary", "1.0.3");
  await soaking.says("it soaks until");
  await report("canary", "1.0.3", "False");
  const { code, output } = await soaking.exited;
  expect(code).toBe(1);
  expect(output).toMatch(/halted at canary, in wave 1.*\n\* canary: it has 1.0.3, and is failing: .*shop/);
  expect(output).toContain("See: keelson explain --context=canary\nNot started: prod-eu, prod-us");

  const { admin, completed } = fleet.member("canary");
  // The next test checks that its request does not inherit `force`.
  const desiredUpdate = { version: "1.0.2", image: images["1.0.2"]!, force: true };
  await admin.patch(clusterVersionRef, { spec: { desiredUpdate } });
  await report("canary", "1.0.2");
  await completed("1.0.2");
  const rerun = await update("1.0.3", ...waves);
  expect(rerun).toMatchObject({ code: 1, stderr: expect.stringContaining("canary: it was rolled back from 1.0.3") });
  expect(await requested()).toEqual(["1.0.2", "1.0.2", "1.0.2"]);
});

test("a refusal is a failure, of which as many are tolerated as are asked for", async () => {
  const elsewhere = `--to-image=${images["1.0.4"]!.replace("/platform", "/vendor")}`;
  const { code, stdout } = await fleet.run(
    "fleet",
    "update",
    elsewhere,
    "--keep-repository",
    "--max-failures=1",
    "-ojson",
  );
  const refused = { state: "Failed", detail: expect.stringContaining("it refused"), explain: expect.any(String) };
  expect(code).toBe(1);
  expect(JSON.parse(stdout)).toMatchObject({ outcome: "Halted", clusters: [refused, refused, { state: "Ready" }] });
  // It keeps its own repository.
  const { spec } = await fleet.member("canary").clusterVersion();
  expect(spec.desiredUpdate).toMatchObject({ image: images["1.0.4"], force: false });
});

test("a request that someone made since the cluster was read is not overwritten", async () => {
  const { admin, clusterVersion } = fleet.member("prod-us");
  const before = await clusterVersion();
  await admin.patch(clusterVersionRef, { spec: { desiredUpdate: { version: "9.0.0", image: "" } } });
  const request = requestUpdate(admin, before, { toImage: images["1.0.3"] }, { ifUnchanged: true });
  await expect(request).rejects.toThrow("has changed since it was read");
  expect((await clusterVersion()).spec.desiredUpdate.version).toBe("9.0.0");
});

test.concurrent.each([
  [[], "name the release with --to or --to-image"],
  [["--to=1.0.1", "--force"], "unknown option '--force'"],
  [["--to=1.0.1", "--max-concurrent=0"], "Expected a whole number"],
  [["--to=1.0.1", "--max-failures=101%"], "or a percentage"],
])("%j is refused", async (flags, message) => {
  const result = await keelson(["fleet", "update", `--kubeconfig=${fleet.kubeconfig}`, ...flags]);
  expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
});
