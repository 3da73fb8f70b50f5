import { expect, test } from "vitest";
import { refOf } from "../../../src/api/object.ts";
import { policyMetadata } from "../../../src/release/format/policy.ts";
import { usePlatform } from "../../support/operator.ts";
import { annotated, configMap, crd, deployment, writeRelease } from "../../support/releases.ts";

const platform = usePlatform();
const { cluster, get } = platform;

function definition(kind: string, hasReady = true) {
  const object = crd("ready.test", kind);
  const column = { name: "Ready", type: "string", jsonPath: '.status.conditions[?(@.type=="Ready")].status' };
  Object.assign(object.spec.versions[0], {
    subresources: { status: {} },
    additionalPrinterColumns: hasReady ? [column] : [],
  });
  return object;
}
const resource = (kind: string, name: string, spec = {}) => ({
  apiVersion: "ready.test/v1",
  kind,
  metadata: { namespace: "default", name },
  spec,
});
function built(version: string, files: Record<string, object[]>, isFlat = false) {
  const metadata = { kind: "cincinnati-metadata-v0", version, metadata: policyMetadata(isFlat, false) };
  return writeRelease({ version, files: { ...files, "release-metadata": JSON.stringify(metadata) } });
}
const setStatus = (object, status) =>
  expect.poll(() => cluster.admin.patch(refOf(object), { status }, { subresource: "status" })).toBeDefined();
const report = (object, observedGeneration: number, type: string, status: string, message = "") =>
  setStatus(object, { conditions: [{ type, status, message, observedGeneration }] });
const messages = async () => ((await platform.state())?.rollout?.verdicts ?? []).map(({ message }) => message);

test("a custom resource holds back later levels until it is ready, and is reported whenever it is not", async () => {
  const [widget, controller] = [resource("Widget", "db"), deployment("default", "widgets")];
  const later = (version: string) => configMap("default", "after-widget", { version });
  const release = (version: string) =>
    built(version, {
      "0000_10_widgets_a.yaml": [definition("Widget"), resource("Widget", "db", { version }), controller],
      "0000_10_widgets_b.yaml": [annotated(resource("Widget", "optional"), { "keelson.dev/wait": "false" })],
      "0000_20_app_a.yaml": [later(version)],
    });
  await platform.createClusterVersion();
  platform.start(release("1.0.0"));
  await expect.poll(() => get(controller)).toBeDefined();
  await platform.rollOut(controller);
  await expect.poll(messages).toEqual(["Widget.ready.test default/db has no Ready condition yet"]);
  expect([await get(later(""))]).toEqual([undefined]);
  await report(widget, 1, "Ready", "True");
  await platform.expectCompleted("1.0.0");

  await platform.restartFrom(release("1.1.0"));
  await expect.poll(messages).toEqual([expect.stringContaining("has a change that its controller has not seen yet")]);
  await report(widget, 2, "Stalled", "True", "the disk\nis \u001b[31mfull");
  await expect.poll(() => platform.condition("Failing")).toMatchObject({ status: "True", reason: "ResourceFailed" });
  for (const { stdout } of await Promise.all([platform.run("explain"), platform.run("status")]))
    expect(stdout).toContain(String.raw`is stalled: the disk is \u001b[31mfull`);
  expect((await get(later(""))).data).toEqual({ version: "1.0.0" });
  await report(widget, 2, "Ready", "True");
  await platform.expectCompleted("1.1.0");

  await report(widget, 2, "Ready", "False", "no quorum");
  await expect.poll(messages).toEqual(["Widget.ready.test default/db is not ready: no quorum"]);
  expect((await platform.state()).rollout.verdicts).toMatchObject([{ holds: "Nothing", failsAt: expect.any(String) }]);
  expect((await platform.run("explain")).stdout).toContain("Widget.ready.test default/db is not ready");
  await cluster.admin.delete(refOf(later("")));
  await expect.poll(() => get(later(""))).toBeDefined();
});

test("a flat install waits at its end, for CRDs of the cluster and for expressions on any kind", async () => {
  for (const kind of [definition("Gadget"), definition("Plain", false)]) await cluster.admin.create(kind);
  const when = (object, text: string) => annotated(object, { "keelson.dev/ready-when": text });
  const gadget = resource("Gadget", "g");
  const service = {
    apiVersion: "v1",
    kind: "Service",
    metadata: { namespace: "default", name: "balanced" },
    spec: { type: "LoadBalancer", ports: [{ port: 80 }] },
  };
  const last = configMap("default", "after-gadget");
  const first = [
    when(definition("Extra"), "status.conditions.exists(c, c.type == 'Established' && c.status == 'True')"),
    gadget,
    resource("Plain", "p"),
    when(service, "size(status.loadBalancer.ingress) + 1 > 1"),
  ];
  await platform.createClusterVersion();
  platform.start(built("1.0.0", { "0000_10_a_a.yaml": first, "0000_20_b_a.yaml": [last] }, true));
  await expect
    .poll(messages)
    .toEqual([
      "Gadget.ready.test default/g has no Ready condition yet",
      "Service default/balanced is not ready (status.loadBalancer.ingress is missing)",
    ]);
  expect(await get(last)).toBeDefined();
  await report(gadget, 1, "Ready", "True");
  await setStatus(service, { loadBalancer: { ingress: [{ ip: "127.0.0.2" }] } });
  await platform.expectCompleted("1.0.0");
});

test("a resource whose CRD comes at a later level does not close that level to its controller", async () => {
  const [early, controller] = [resource("Late", "early"), deployment("default", "lates")];
  const gate = annotated(configMap("default", "late-gate"), { "keelson.dev/ready-when": "has(data.open)" });
  await platform.createClusterVersion();
  const files = {
    "0000_10_a_a.yaml": [early],
    "0000_20_b_a.yaml": [definition("Late"), gate],
    "0000_30_b_a.yaml": [controller],
  };
  platform.start(built("1.0.0", files));
  await expect.poll(messages).toContain("Late.ready.test default/early has no Ready condition yet");
  await cluster.admin.patch(refOf(gate), { data: { open: "yes" } });
  await expect.poll(() => get(controller)).toBeDefined();
});
