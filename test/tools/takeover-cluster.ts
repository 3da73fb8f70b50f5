import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { expect } from "vitest";
import { type Payload, prepareCluster } from "../../bench/prepare.ts";
import { World } from "../../bench/world.ts";
import { clusterVersionRef, kinds } from "../../src/api/kinds.ts";
import { type ObjectRef, refOf } from "../../src/api/object.ts";
import { upstreamDeploymentRef } from "../../src/api/operator-refs.ts";
import { deploymentRef } from "../../src/cli/install/component.ts";
import { connect } from "../../src/kube/client.ts";
import { startSandbox } from "../../src/sandbox/index.ts";
import { runningContainer } from "../integration/cli/running.ts";
import { keelson, keelsonPath } from "../support/cli.ts";
import { home } from "../support/upstream.ts";

/** Upstream's pass over a release takes a minute or two, and it may need several. */
export const slowly = { timeout: 600_000, interval: 500 };

/** A sandbox that is ready for real releases, on which one operator runs at a time. `peer` is the other one's program. */
export async function startRealCluster(peer: string, first: Payload, ...later: Payload[]) {
  const sandbox = await startSandbox({ audit: true });
  const admin = await connect({ kubeconfig: sandbox.kubeconfig }, "someone-else");
  const ending = new AbortController();
  await prepareCluster(admin, first, ...later);
  const world = new World(admin, ending.signal);
  const commands = {
    upstream: [peer, "start", "--v=2"],
    released: [process.execPath, peer, "start", "--takeover"],
    keelson: [process.execPath, keelsonPath, "start", "--takeover"],
  };
  let running: ChildProcess | undefined;
  let hasPassed = false;

  function start(who: keyof typeof commands, release: Payload): ChildProcess {
    const [program, ...args] = commands[who];
    const flags = [
      `--release-image=${release.image}`,
      "--listen=",
      `--kubeconfig=${sandbox.kubeconfigFor("operator")}`,
    ];
    const child = spawn(program!, [...args, ...flags], {
      env: { PAYLOAD_OVERRIDE: release.dir, NODE_NAME: "sandbox" },
      stdio: ["ignore", "ignore", "pipe"],
      signal: ending.signal,
    }).on("error", () => {});
    hasPassed = who !== "upstream";
    createInterface({ input: child.stderr }).on("line", (line) => {
      // With no update to report, only upstream's log shows that it has synced every object.
      hasPassed ||= line.endsWith("Result of work: errs=[]");
      if (process.env["KEELSON_TEST_LOG"]) console.error(line);
    });
    return child;
  }

  /** Simulates a kubelet: reports the pod as running, and starts its program. */
  async function startPod(who: "keelson" | "upstream", release: Payload): Promise<ChildProcess> {
    const labels = who === "keelson" ? { "app.kubernetes.io/name": who } : { "k8s-app": "cluster-version-operator" };
    const spec = { hostNetwork: true, serviceAccountName: "keelson", containers: [{ name: who, image: who }] };
    const pod = await admin.create({ ...kinds.pod, metadata: { namespace: home, name: who, labels }, spec });
    await admin.patch(refOf(pod), { status: runningContainer() }, { subresource: "status" });
    return start(who, release);
  }

  const command = (...args: string[]) => keelson([...args, `--kubeconfig=${sandbox.kubeconfig}`]);
  const read = (ref: ObjectRef): Promise<any> => admin.get(ref);
  const upstreamReplicas = async () => (await read(upstreamDeploymentRef)).spec.replicas;

  async function stopOperator(): Promise<void> {
    if (running?.kill()) await once(running, "exit");
  }

  const status = async (): Promise<any> => (await admin.get(clusterVersionRef))?.["status"];
  return {
    sandbox,
    admin,
    status,
    stopOperator,
    /** Replaces the running operator as the pod of `release` would, and waits until that release is complete. */
    async run(who: keyof typeof commands, release: Payload) {
      await stopOperator();
      if (release !== first)
        await admin.patch(clusterVersionRef, { spec: { desiredUpdate: { image: release.image } } });
      world.moveTo(release);
      running = start(who, release);
      const newest = async () => ({ ...(await status())?.history?.[0], conditions: (await status())?.conditions });
      await expect.poll(newest, slowly).toMatchObject({ version: release.version, state: "Completed" });
      await expect.poll(() => hasPassed, slowly).toBe(true);
    },
    command,
    /** Runs `keelson install --takeover` while upstream is running, and returns its result. */
    async takeOver(release: Payload, ...flags: string[]) {
      const result = command("install", release.dir, "--takeover", "--image=127.0.0.1:1/keelson:1", ...flags);
      async function runPods() {
        await expect.poll(() => read(deploymentRef), slowly).toBeDefined();
        const standby = await startPod("keelson", release);
        await expect.poll(upstreamReplicas, slowly).toBe(0);
        await stopOperator();
        running = standby;
        return result;
      }
      return Promise.race([result, runPods()]);
    },
    /** Runs `keelson uninstall` while Keelson is running, and waits for upstream's first pass. */
    async handBack(release: Payload) {
      const result = command("uninstall");
      await expect.poll(async () => (await read(deploymentRef)).metadata, slowly).toHaveProperty("deletionTimestamp");
      await stopOperator();
      await admin.delete({ ...kinds.pod, namespace: home, name: "keelson" });
      await expect.poll(upstreamReplicas, slowly).toBe(1);
      running = await startPod("upstream", release);
      await expect.poll(() => hasPassed, slowly).toBe(true);
      return result;
    },
    /** The objects of the releases by key, as they are now. */
    async objectsOf(...releases: Payload[]): Promise<Map<string, any>> {
      const refs = new Map(releases.flatMap(({ wanted }) => wanted).map(({ key, ref }) => [key, ref]));
      return new Map(await Promise.all([...refs].map(async ([key, ref]) => [key, await admin.get(ref)] as const)));
    },
    async stop() {
      ending.abort();
      await stopOperator();
      admin.close();
      await sandbox.stop();
    },
  };
}
