import { expect, test } from "vitest";
import { refOf } from "../../../src/api/object.ts";
import { applyHelpers, autoscaler, release, web } from "../../support/applying.ts";
import { auditMark } from "../../support/audit.ts";
import { usePlatform } from "../../support/operator.ts";
import { annotated, clusterOperator, configMap, job, writeRelease } from "../../support/releases.ts";

const platform = usePlatform();
const { cluster, get } = platform;
const { podOf, patch, writesTo, edit, updateTo, expectCaughtUp } = applyHelpers(platform);

test("defaults and normalised quantities are not drift, even after a restart", async () => {
  const app = web(
    "quantities",
    { resources: { requests: { cpu: 0.5, memory: "1024Mi" } }, ports: [{ containerPort: 80 }] },
    {},
    { hostNetwork: false },
  );
  const canary = web("quantities-canary");
  const dir = release("1.0.0", app, canary);
  await platform.install(dir);
  expect((await podOf(app)).containers[0].resources.requests).toEqual({ cpu: "500m", memory: "1Gi" });
  const mark = auditMark(cluster.sandbox);
  await platform.rollOut(app);
  await platform.restartFrom(dir);
  await expectCaughtUp(canary);
  expect(writesTo("quantities", mark)).toEqual([]);
});

test("an update removes the fields that the next release drops", async () => {
  const full = {
    env: [
      { name: "A", value: "1" },
      { name: "B", value: "2" },
    ],
    ports: [80, 81, 82].map((containerPort) => ({ containerPort })),
    volumeMounts: [{ name: "tmp", mountPath: "/tmp" }],
  };
  await platform.install(
    release("1.0.0", web("drops", full, {}, { volumes: [{ name: "tmp", emptyDir: {} }], serviceAccountName: "old" })),
  );
  await updateTo(web("drops", { env: [{ name: "B", value: "2" }], ports: [{ containerPort: 82 }] }));
  const { containers } = await podOf(web("drops"));
  expect(containers[0]).toMatchObject({ env: [{ name: "B" }], ports: [{ containerPort: 82 }] });
  for (const path of ["containers.0.volumeMounts", "volumes", "serviceAccountName"])
    expect(await platform.field(web("drops"), `spec.template.spec.${path}`), path).toBeUndefined();
});

test("a repair undoes edits, but keeps the labels, annotations and finalizers of others", async () => {
  const app = web("edited", {
    env: [
      { name: "A", value: "1" },
      { name: "B", value: "$(A)" },
    ],
    args: ["--safe"],
  });
  const keelson = await platform.install(release("1.0.0", app));
  const original = await podOf(app);
  const theirs = { labels: { team: "a" }, annotations: { note: "b" }, finalizers: ["example.com/keep"] };
  await patch(app, { metadata: theirs, spec: { template: { metadata: { annotations: { restartedAt: "now" } } } } });
  const changes = [
    (container: any) => container.env.push({ name: "EVIL", value: "1" }),
    (container: any) => (container.image = "other:1"),
    (container: any) => delete container.args,
    (container: any) => container.env.reverse(),
    (container: any) => (container.securityContext = { privileged: true }),
  ];
  for (const change of changes) {
    await edit(app, (live) => change(live.spec.template.spec.containers[0]));
    await expect.poll(() => podOf(app)).toEqual(original);
  }
  expect(await get(app)).toMatchObject({
    metadata: theirs,
    spec: { template: { metadata: { annotations: { restartedAt: "now" } } } },
  });
  const record = { fields: ["spec.template.spec.containers[main].image"], managers: ["someone-else"] };
  expect(keelson.logged("repaired")).toContainEqual(expect.objectContaining(record));
  await expect.poll(async () => (await platform.state()).drift).toContainEqual(expect.objectContaining(record));
});

test("replicas pass to an autoscaler unchanged, whoever created it", async () => {
  const [ours, theirs, canary] = [web("handed"), web("theirs", {}, { replicas: 2 }), web("scaler-canary")];
  await platform.install(release("1.0.0", web("handed", {}, { replicas: 3 }), theirs, canary));
  await cluster.admin.create(autoscaler("theirs"));
  await updateTo(ours, autoscaler("handed"), theirs, canary);
  expect((await get(ours)).spec.replicas).toBe(3);
  const mark = auditMark(cluster.sandbox);
  for (const app of [ours, theirs]) await patch(app, { spec: { replicas: 7 } });
  await expectCaughtUp(canary);
  expect([...writesTo("handed", mark), ...writesTo("theirs", mark)]).toEqual([]);
  await edit(theirs, (live) => (live.spec.template.spec.containers[0].image = "other:1"));
  await expect.poll(async () => (await podOf(theirs)).containers[0].image).toBe("registry.example/theirs:1");
  expect((await get(theirs)).spec.replicas).toBe(7);
});

test("a Deployment changes to the Recreate strategy in place", async () => {
  await platform.install(release("1.0.0", web("strategy")));
  const { uid } = (await get(web("strategy"))).metadata;
  await updateTo(web("strategy", {}, { strategy: { type: "Recreate" } }));
  expect(await get(web("strategy"))).toMatchObject({ metadata: { uid }, spec: { strategy: { type: "Recreate" } } });
});

test("repairing a Service's port keeps its addresses", async () => {
  const service = {
    apiVersion: "v1",
    kind: "Service",
    metadata: { namespace: "default", name: "ports" },
    spec: { type: "NodePort", ports: [{ name: "http", port: 80 }] },
  };
  await platform.install(release("1.0.0", service));
  const { spec } = await get(service);
  await edit(service, (live) => (live.spec.ports[0].port = 81));
  await expect.poll(async () => (await get(service)).spec).toEqual(spec);
});

test("a Secret is updated and repaired without a value reaching logs, events or status", async () => {
  const secret = (stringData: object) => ({
    apiVersion: "v1",
    kind: "Secret",
    metadata: { namespace: "default", name: "keys" },
    stringData,
  });
  await platform.install(release("1.0.0", secret({ a: "hunter2" })));
  const keelson = await platform.restartFrom(release("1.0.1", secret({ b: "hunter3" })), { args: ["--v=9"] });
  await platform.expectCompleted("1.0.1");
  expect((await get(secret({}))).data).toEqual({ b: btoa("hunter3") });
  await patch(secret({}), { data: { b: btoa("hunter4") } });
  await expect.poll(async () => (await platform.state()).drift?.[0].fields).toEqual(["data.b"]);
  const { items: events } = await cluster.admin.list({ apiVersion: "v1", kind: "Event" });
  expect(JSON.stringify([keelson.lines, events, await platform.state()])).not.toMatch(/hunter|aHVudGVy/);
});

test("an adopted object is updated like one that Keelson created", async () => {
  const first = web("adopted", {
    env: [
      { name: "A", value: "1" },
      { name: "B", value: "2" },
    ],
  });
  const ownerReferences = [
    { apiVersion: "config.openshift.io/v1", kind: "ClusterVersion", name: "version", uid: "1234", controller: true },
    { apiVersion: "v1", kind: "Namespace", name: "default", uid: "5678" },
  ];
  const made = await cluster.admin.create(
    { ...first, metadata: { ...first.metadata, ownerReferences } },
    { fieldManager: "cluster-version-operator" },
  );
  await platform.install(release("1.0.0", first));
  expect((await get(first)).spec).toEqual(made["spec"]);
  const env = [{ name: "B", valueFrom: { fieldRef: { apiVersion: "v1", fieldPath: "metadata.name" } } }];
  await updateTo(web("adopted", { env }));
  expect((await podOf(first)).containers[0].env).toEqual(env);
  expect((await get(first)).metadata.ownerReferences).toEqual(ownerReferences.slice(1));
});

test("an adoption that a controller's status write interrupts is finished, and not reported as a repair", async () => {
  const app = web("interrupted");
  await cluster.admin.apply(app, { fieldManager: "helm" });
  const proxy = await platform.startProxy();
  const writes: string[] = [];
  proxy.setRule(async ({ method, path, query }) => {
    if (method === "GET" || query.has("dryRun") || !path.endsWith("/interrupted")) return;
    writes.push(method);
    if (writes.join() === "PATCH,PUT,PATCH")
      await cluster.admin.patch(refOf(app), { status: { collisionCount: 1 } }, { subresource: "status" });
  });
  const operator = await platform.install(release("1.0.0", app), { kubeconfig: proxy.kubeconfig });
  expect((await get(app)).status.collisionCount).toBe(1);
  await edit(app, (live) => (live.spec.template.spec.containers[0].image = "other:1"));
  await expect
    .poll(async () => (await platform.state()).drift)
    .toMatchObject([{ fields: [expect.stringContaining("image")] }]);
  expect(operator.logged("repaired")).toHaveLength(1);
});

test("a duplicate env name is applied as written", async () => {
  const env = [
    { name: "A", value: "1" },
    { name: "A", value: "2" },
  ];
  const [app, canary] = [web("twice", { env }), web("twice-canary")];
  const dir = release("1.0.0", app, canary);
  await platform.install(dir);
  const mark = auditMark(cluster.sandbox);
  await platform.restartFrom(dir);
  await expectCaughtUp(canary);
  expect(writesTo("twice", mark)).toEqual([]);
  await edit(app, (live) => (live.spec.template.spec.containers[0].env[1].value = "3"));
  await expect.poll(async () => (await podOf(app)).containers[0].env).toEqual(env);
});

test("fields that other controllers fill in are left alone", async () => {
  const webhook = (caBundle?: string) => ({
    name: "a.example.com",
    sideEffects: "None",
    admissionReviewVersions: ["v1"],
    clientConfig: { url: "https://127.0.0.1:1/", caBundle },
  });
  const hooks = {
    apiVersion: "admissionregistration.k8s.io/v1",
    kind: "ValidatingWebhookConfiguration",
    metadata: { name: "filled" },
    webhooks: [webhook("Cg==")],
  };
  const role = {
    apiVersion: "rbac.authorization.k8s.io/v1",
    kind: "ClusterRole",
    metadata: { name: "filled" },
    aggregationRule: { clusterRoleSelectors: [{ matchLabels: { a: "b" } }] },
    rules: [],
  };
  const account = {
    apiVersion: "v1",
    kind: "ServiceAccount",
    metadata: { namespace: "default", name: "filled" },
    imagePullSecrets: [{ name: "ours" }],
  };
  const fills: [any, object][] = [
    [hooks, { webhooks: [webhook(btoa("a bundle"))] }],
    [role, { rules: [{ apiGroups: [""], resources: ["pods"], verbs: ["get"] }] }],
    [account, { imagePullSecrets: [{ name: "ours" }, { name: "theirs" }], secrets: [{ name: "token" }] }],
    [configMap("default", "filled", { ours: "1" }), { data: { ours: "1", theirs: "2" } }],
  ];
  const canary = configMap("default", "filled-canary");
  await platform.install(release("1.0.0", ...fills.map(([object]) => object), canary));
  const mark = auditMark(cluster.sandbox);
  for (const [object, fill] of fills) await patch(object, fill);
  await expectCaughtUp(canary);
  expect(writesTo("filled", mark)).toEqual([]);
  for (const [object, fill] of fills) {
    await patch(object, { metadata: { labels: { "keelson.dev/managed": null } } });
    await expect
      .poll(() => get(object))
      .toMatchObject({ ...fill, metadata: { labels: { "keelson.dev/managed": "true" } } });
  }
});

test("a change to an immutable field recreates the object only if its manifest opts in", async () => {
  const binding = (role: string) => ({
    apiVersion: "rbac.authorization.k8s.io/v1",
    kind: "RoleBinding",
    metadata: { namespace: "default", name: "fixed" },
    roleRef: { kind: "Role", name: role },
  });
  const selecting = (app: string) => ({ ...web(app), metadata: { namespace: "default", name: "fixed" } });
  const changed = [binding("b"), selecting("b"), job("default", "fixed", { image: "other:2" })];
  const apart = (version: string, objects: any[], annotations = {}) =>
    writeRelease({
      version,
      files: Object.fromEntries(
        objects.map((object, index) => [
          `0000_50_part${index}_a.yaml`,
          [annotated(object, { "keelson.dev/wait": "false", ...annotations })],
        ]),
      ),
    });
  await platform.install(apart("1.0.0", [binding("a"), selecting("a"), job("default", "fixed")]));
  const uids = () => Promise.all(changed.map(async (object) => (await get(object)).metadata.uid));
  const before = await uids();
  await platform.restartFrom(apart("1.0.1", changed));
  await expect
    .poll(async () => (await platform.condition("Failing")).message)
    .toMatch(/roleRef is immutable[^]*spec.selector is immutable[^]*spec.template is immutable/);
  expect(await uids()).toEqual(before);
  await platform.restartFrom(apart("1.0.2", changed, { "keelson.dev/recreate": "true" }));
  await platform.expectCompleted("1.0.2");
  expect((await uids()).filter((uid) => before.includes(uid))).toEqual([]);
});

test("an overridden operator is neither created nor awaited, until the override goes", async () => {
  const [app, operator] = [web("overridden"), clusterOperator("overridden", "1.0.0")];
  const overrides = [
    { group: "apps", kind: "Deployment", namespace: "default", name: "overridden", unmanaged: true },
    { group: "config.openshift.io", kind: "ClusterOperator", namespace: "", name: "overridden", unmanaged: true },
  ];
  await platform.install(release("1.0.0", app, operator), { spec: { overrides } });
  expect([await get(app), await get(operator)]).toEqual([undefined, undefined]);
  await platform.setSpec({ overrides: [] });
  await expect.poll(() => Promise.all([get(app), get(operator)])).not.toContain(undefined);
});

test("a create-only object is written only when it is missing", async () => {
  const once = (name: string, value: string) =>
    annotated(configMap("default", name, { value }), { "release.openshift.io/create-only": "true" });
  const existing = await cluster.admin.create(configMap("default", "once-theirs", { value: "theirs" }));
  await platform.install(release("1.0.0", once("once-theirs", "1"), once("once-ours", "1")));
  await patch(once("once-ours", ""), { data: { value: "edited" } });
  await updateTo(once("once-theirs", "2"), once("once-ours", "2"));
  expect(await get(existing)).toEqual(existing);
  expect((await get(once("once-ours", ""))).data.value).toBe("edited");
  await cluster.admin.delete(refOf(existing));
  await expect.poll(async () => (await get(existing))?.data.value).toBe("2");
});
