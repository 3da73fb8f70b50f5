import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { kinds } from "../../../src/api/kinds.ts";
import { connect } from "../../../src/kube/client.ts";
import { findBinaries } from "../../../src/sandbox/binaries.ts";
import { keelson, keelsonPath } from "../../support/cli.ts";

function isRunning(pid: number): boolean {
  try {
    process.kill(pid, 0);
    // In a container, nobody may be there to reap an orphan.
    return process.platform !== "linux" || !readFileSync(`/proc/${pid}/stat`, "utf8").includes(") Z ");
  } catch {
    return false;
  }
}

/** Runs `keelson sandbox` as a user who has a kubeconfig, a proxy and etcd settings of their own. */
async function startCommand(apiServerScript?: string) {
  const home = mkdtempSync(join(tmpdir(), "keelson-test-"));
  const [bin, temporary] = [join(home, "bin"), join(home, "it's temporary")];
  for (const dir of [bin, temporary, join(home, ".kube")]) mkdirSync(dir);
  writeFileSync(join(home, ".kube/config"), "mine");
  const { etcd, apiServer } = await findBinaries(process.env, () => {});
  const scripts = { etcd: `exec "${etcd}" "$@"`, "kube-apiserver": apiServerScript ?? `exec "${apiServer}" "$@"` };
  for (const [name, script] of Object.entries(scripts))
    writeFileSync(join(bin, name), `#!/bin/sh\necho $$ >> "${bin}/pids"\n${script}`, { mode: 0o755 });
  const own = { HOME: home, KUBECONFIG: join(home, ".kube/config"), ETCD_DATA_DIR: home, HTTPS_PROXY: "127.0.0.1:1" };
  const env = { ...process.env, ...own, TMPDIR: temporary, KUBEBUILDER_ASSETS: bin, KEELSON_KUBERNETES_VERSION: "" };
  const child = spawn(process.execPath, [keelsonPath, "sandbox"], { env });
  const closed = once(child, "close");
  const output = { stdout: "", stderr: "" };
  child.stdout.on("data", (chunk) => (output.stdout += chunk));
  child.stderr.on("data", (chunk) => (output.stderr += chunk));
  onTestFinished(async () => {
    child.kill();
    await closed;
    rmSync(home, { recursive: true, force: true });
  });
  const servers = () => readFileSync(join(bin, "pids"), "utf8").split("\n").filter(Boolean).map(Number);
  const leftovers = () => [...servers().filter(isRunning), ...readdirSync(temporary)];
  return { child, closed, output, home, servers, leftovers };
}

test("the sandbox serves a cluster until Ctrl-C, and leaves no trace", async () => {
  const { child, closed, output, home, servers, leftovers } = await startCommand();
  await expect.poll(() => output.stdout).toMatch(/^export KUBECONFIG=.*\n$/);
  expect(output.stderr).toMatch(/^Starting etcd\nStarting kube-apiserver\nReady at https:\/\/127\.0\.0\.1:\d+\./);
  const kubeconfig = execFileSync("sh", ["-c", `${output.stdout}printf %s "$KUBECONFIG"`], { encoding: "utf8" });
  expect([statSync(kubeconfig).mode & 0o77, statSync(dirname(kubeconfig)).mode & 0o77]).toEqual([0, 0]);
  const client = await connect({ kubeconfig });
  expect(await client.get({ ...kinds.namespace, name: "default" })).toMatchObject({ status: { phase: "Active" } });
  client.close();

  expect(servers().filter(isRunning)).toHaveLength(2);
  child.kill("SIGINT");
  expect(await closed).toEqual([0, null]);
  expect(leftovers()).toEqual([]);
  expect(readdirSync(home).toSorted()).toEqual([".kube", "bin", "it's temporary"]);
  expect(readdirSync(join(home, ".kube"))).toEqual(["config"]);
  expect(readFileSync(join(home, ".kube/config"), "utf8")).toBe("mine");
});

test.each(["SIGKILL", "SIGINT"] as const)("%s during the start leaves no process and no file", async (signal) => {
  const { child, servers, leftovers } = await startCommand();
  await expect.poll(servers).toHaveLength(2);
  child.kill(signal);
  await expect.poll(leftovers).toEqual([]);
});

test("a server that cannot start is reported with the end of its log", async () => {
  const { closed, output, leftovers } = await startCommand("echo unknown flag >&2; exit 3");
  expect(await closed).toEqual([1, null]);
  expect(output.stderr).toContain("kube-apiserver exited with code 3 while starting. Its log ends:\nunknown flag");
  expect(leftovers()).toEqual([]);
});

test("a server that crashes ends the command, and the other server", async () => {
  const { closed, output, servers, leftovers } = await startCommand();
  await expect.poll(() => output.stdout).toContain("KUBECONFIG");
  process.kill(servers()[0], "SIGKILL");
  expect(await closed).toEqual([1, null]);
  expect(output.stderr).toContain("error: etcd was ended by SIGKILL");
  expect(leftovers()).toEqual([]);
});

test("the sandbox runs the Kubernetes version that is asked for", async () => {
  const kubernetesVersion = process.env["KEELSON_KUBERNETES_VERSION"] || "1.34";
  const env = { ...process.env, KEELSON_KUBERNETES_VERSION: "overridden" };
  const child = spawn(process.execPath, [keelsonPath, "sandbox", "--kubernetes-version", kubernetesVersion], { env });
  onTestFinished(() => void child.kill());
  const [line] = await once(child.stdout, "data");
  const client = await connect({ kubeconfig: String(line).trim().replace("export KUBECONFIG=", "") });
  onTestFinished(() => client.close());
  expect(await client.requests.json("GET", "/version")).toMatchObject({ minor: kubernetesVersion.split(".")[1] });
  expect(await keelson(["sandbox", "--kubernetes-version", "latest"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('"latest" is not a Kubernetes version'),
  });
});
