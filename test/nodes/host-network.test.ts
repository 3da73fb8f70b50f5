// These tests run in order, on a cluster in which only one node takes pods.
import { afterAll, beforeAll, expect, test } from "vitest";
import { kinds } from "../../src/api/kinds.ts";
import { refOf } from "../../src/api/object.ts";
import { deploymentRef } from "../../src/cli/install/component.ts";
import { keelson } from "../support/cli.ts";
import { pushKeelsonImage } from "../support/image.ts";
import { useNodes } from "../support/nodes.ts";
import { keelsonComponent, publish, run, trustFlags } from "../support/publishing.ts";
import { configMap } from "../support/releases.ts";

const cluster = useNodes();
const settings = (version = "") => configMap("default", "host-network", { version });
const get = (object: any): Promise<any> => cluster.admin.get(refOf(object));
const pods = async (): Promise<any[]> =>
  (await cluster.admin.list({ ...kinds.pod, namespace: deploymentRef.namespace })).items;
let cordoned = [];

const cordon = (unschedulable: boolean) =>
  Promise.all(cordoned.map((node) => cluster.admin.patch(refOf(node), { spec: { unschedulable } })));
beforeAll(async () => {
  cordoned = (await cluster.admin.list(kinds.node)).items.slice(1);
  await cordon(true);
});
afterAll(() => cordon(false));

async function release(version: string, image: string, edit = (_spec: any) => {}) {
  const component = await keelsonComponent(image, "--host-network");
  edit(component.at(-1).spec);
  return publish(cluster.registry, version, { "00-keelson": component, "50-shop": [settings(version)] });
}

/** The Deployment in a release that an earlier Keelson printed the component for. */
function withDeclaredPort(spec: any) {
  const [container] = spec.template.spec.containers;
  spec.strategy = { type: "Recreate" };
  container.args = container.args.filter((arg) => !arg.startsWith("--probe-socket"));
  container.ports = [{ name: "health", containerPort: 9099 }];
  for (const probe of ["startupProbe", "livenessProbe", "readinessProbe"])
    container[probe] = { httpGet: { path: "/readyz", port: "health" }, periodSeconds: 1, failureThreshold: 180 };
}

const metrics = async (pod: any) => (await fetch(`http://${pod.status.hostIP}:9099/metrics`)).text();

async function expectOldPodCarriesOn(broken: string, symptom: string, ...flags: string[]) {
  const [[old], { data }] = [await pods(), await get(settings())];
  await run("update", `--to-image=${broken}`, ...flags);
  await expect.poll(async () => (await keelson(["explain"])).stdout, { interval: 1000 }).toContain(symptom);
  await cluster.admin.delete(refOf(settings()));
  await expect.poll(() => get(settings())).toMatchObject({ data });
  expect((await get(old)).status.containerStatuses).toMatchObject([{ ready: true, restartCount: 0 }]);
  expect(await metrics(old)).toContain("keelson_leader 1");
}

async function expectUpdateTo(version: string, image: string) {
  await run("update", `--to-image=${await release(version, image)}`, "--timeout=3m");
  await expect.poll(pods).toMatchObject([{ status: { containerStatuses: [{ ready: true, restartCount: 0 }] } }]);
  const [pod] = await pods();
  expect(pod.spec.containers[0].image).toBe(image);
  expect((await get(settings())).data).toEqual({ version });
  await expect.poll(() => metrics(pod)).toContain("keelson_leader 1");
}

test("a Recreate Deployment keeps its pod through an image that cannot be pulled, and takes a good one", async () => {
  const first = await release("1.0.0", cluster.image, withDeclaredPort);
  await run("install", first, "--host-network", ...trustFlags, "--timeout=3m");
  await expect.poll(pods).toMatchObject([{ spec: { containers: [{ ports: [{ hostPort: 9099 }] }] } }]);
  const missing = `${cluster.registry}/keelson@sha256:${"0".repeat(64)}`;
  await expectOldPodCarriesOn(await release("1.0.1", missing), "a pod cannot pull its image", "--waive=MissingImages");
  await expectUpdateTo("1.0.2", cluster.image);
});

test("the old pod does not answer the probes of an image that crashes, and a good one follows", async () => {
  // It lives long enough to be probed.
  const crashing = await pushKeelsonImage(cluster.registry, "sleep 3; exit 1");
  await expectOldPodCarriesOn(await release("1.0.3", crashing), "a pod keeps crashing");
  await expectUpdateTo("1.0.4", await pushKeelsonImage(cluster.registry, "# mended"));
});
