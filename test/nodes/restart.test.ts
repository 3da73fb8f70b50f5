import { expect, test } from "vitest";
import { kinds } from "../../src/api/kinds.ts";
import { refOf } from "../../src/api/object.ts";
import { startCommand } from "../integration/cli/running.ts";
import { useNodes } from "../support/nodes.ts";
import { configMap, writeRelease } from "../support/releases.ts";

const cluster = useNodes();
const own = "openshift-cluster-version";
const settings = configMap("default", "restart");
const lease = (): Promise<any> => cluster.admin.get({ ...kinds.lease, namespace: own, name: "version" });
const pods = async (): Promise<any[]> => (await cluster.admin.list({ ...kinds.pod, namespace: own })).items;

function install(image: string) {
  const dir = writeRelease({ version: "1.0.0", files: { "0000_10_settings_00.yaml": [settings] } });
  return startCommand("install", dir, `--image=${image}`, "--timeout=3m");
}

test("a killed container repairs again before its lease would expire", async () => {
  expect(await install(cluster.image).ended).toEqual({ code: 0, output: expect.not.stringContaining("Lost") });
  const [[pod], before] = [await pods(), await lease()];

  // Only from outside its PID namespace can a container's first process be killed.
  const program = `process.exitCode = 1;
  for (const pid of require("fs").readdirSync("/proc").filter(Number)) try {
    if (require("fs").readFileSync("/proc/" + pid + "/environ", "utf8").split("\\0").includes("HOSTNAME=${pod.metadata.name}")) {
      process.kill(Number(pid), "SIGKILL");
      process.exitCode = 0;
    }
  } catch {}`;
  const containers = [{ name: "kill", image: `${cluster.registry}/node:1`, command: ["node", "-e", program] }];
  const spec = { hostPID: true, nodeName: pod.spec.nodeName, restartPolicy: "Never", containers };
  const securityContext = pod.spec.securityContext;
  const killer = await cluster.admin.create({
    ...kinds.pod,
    metadata: { namespace: own, name: "kill" },
    spec: { ...spec, securityContext },
  });
  const container = async () => ((await cluster.admin.get(refOf(pod))) as any).status.containerStatuses[0];
  // The kubelet may remove the dead container before it reports its exit code, so ask the pod that killed it.
  await expect.poll(async () => ((await cluster.admin.get(refOf(killer))) as any).status.phase).toBe("Succeeded");
  await expect.poll(container).toMatchObject({ restartCount: 1 });

  await cluster.admin.delete(refOf(settings));
  await expect.poll(() => cluster.admin.get(refOf(settings))).toBeDefined();
  expect((await lease()).spec.leaseTransitions).toBe(before.spec.leaseTransitions + 1);
});

test("an install of the current release waits for its own pod, whatever the old one does", async () => {
  const [installing, holder] = [install(`${cluster.registry}/missing:1`), (await lease()).spec.holderIdentity];
  await installing.expectWaiting("Keelson's pod cannot pull its image");
  expect((await lease()).spec.holderIdentity).toBe(holder);
  expect(await install(cluster.image).ended).toMatchObject({ code: 0 });
  expect(await installing.ended).toMatchObject({ code: 0 });
});
