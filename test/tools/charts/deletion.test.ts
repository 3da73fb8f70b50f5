import { expect, test } from "vitest";
import { clusterVersionRef, kinds } from "../../../src/api/kinds.ts";
import { objectKey, refOf } from "../../../src/api/object.ts";
import { auditMark, requestsBy } from "../../support/audit.ts";
import { annotated, configMap, crd, deployment, namespace } from "../../support/releases.ts";
import { keepCommands, useTeam } from "../../support/team.ts";
import { claim, marked, recreatable, rendered, secret, statefulSet, webhooks } from "./objects.ts";

const team = useTeam();
const { cluster, get } = team;
const release = (version: string, ...objects: object[]) => team.build(version, { "50-app": objects });
const publish = async (version: string, ...objects: object[]) => team.push(await release(version, ...objects));
const uidOf = async (object: object) => (await get(object))?.metadata.uid;
const ownedBy = ({ apiVersion, kind, metadata: { name, uid } }: any, object: any) => ({
  ...object,
  metadata: { ...object.metadata, ownerReferences: [{ apiVersion, kind, name, uid }] },
});
const custom = (group: string, namespace: string, name: string) => ({
  apiVersion: `${group}/v1`,
  kind: "Database",
  metadata: { namespace, name },
});

test("an update that would delete bound storage is refused until it is kept or waived", async () => {
  const [own, inSpace] = [claim("default", "direct"), claim("legacy", "in-namespace")];
  const [definition, parent] = [crd("owners.example", "Database"), configMap("default", "parent")];
  const unbound = claim("default", "unbound");
  for (const name of ["direct", "in-namespace", "of-resource", "of-two"])
    await team.addVolume(name, name, name === "direct" ? "Delete" : "Retain");
  await team.install(await release("1.0.0", own, unbound, namespace("legacy"), inSpace, definition, parent));
  const database = await cluster.admin.apply(custom("owners.example", "default", "theirs"));
  const ofResource = await cluster.admin.create(ownedBy(database, claim("default", "of-resource")));
  const ofTwo = ownedBy(await get(parent), claim("default", "of-two"));
  ofTwo.metadata.ownerReferences.push(...ownedBy(await get(namespace("default")), {}).metadata.ownerReferences);
  await cluster.admin.create(ofTwo);
  const claims = [own, inSpace, ofResource, ofTwo];
  for (const one of claims) await team.expectBound(one);

  const next = await publish("1.0.1", ...[own, unbound, namespace("legacy"), definition, parent].map(marked));
  const preview = await team.diff(next);
  expect(preview).toMatchObject({ code: 1, waivable: ["DataLoss"], leftovers: [] });
  expect(
    Object.fromEntries(preview.changes.map(({ object, takesWithIt }) => [object.name, takesWithIt.map(objectKey)])),
  ).toEqual({
    direct: ["PersistentVolume direct"],
    unbound: [],
    legacy: [
      "ConfigMap legacy/kube-root-ca.crt",
      "PersistentVolumeClaim legacy/in-namespace",
      "ServiceAccount legacy/default",
    ],
    "databases.owners.example": ["Database.owners.example default/theirs", "PersistentVolumeClaim default/of-resource"],
    parent: [],
  });
  const refusal = await team.expectRefused(next);
  expect(refusal).toContain(`keelson update --to-image ${next} --waive DataLoss`);
  expect(refusal).toContain(
    "PersistentVolumeClaim legacy/in-namespace is bound, and would be deleted with Namespace legacy",
  );
  expect(refusal).not.toMatch(/unbound|of-two/);
  expect(await get(parent)).toBeDefined();

  // The request stands, and goes ahead by itself.
  expect(keepCommands(refusal)).toHaveLength(3);
  for (const command of keepCommands(refusal)) await team.paste(command);
  await team.expectCompleted("1.0.1");
  for (const one of claims) expect(await team.field(one, "metadata.deletionTimestamp")).toBeUndefined();
  await expect.poll(() => Promise.all([get(unbound), get(parent)])).toEqual([undefined, undefined]);

  await team.succeed("exempt", "Namespace", "legacy", "--keep", "--remove");
  await team.update(await publish("1.0.2", marked(namespace("legacy"))), "--waive=DataLoss");
  await expect.poll(() => get(inSpace)).toBeUndefined();
  expect((await team.clusterVersion()).status.history[0].acceptedRisks).toMatch(
    /Waived DataLoss: .*legacy\/in-namespace/,
  );
});

test("a claim that is bound after the update was accepted stops the deletion", async () => {
  const late = claim("emptied", "late");
  await team.install(await release("1.0.0", namespace("emptied")));
  const next = await publish("1.0.1", marked(namespace("emptied")));
  await team.succeed("pause", "--reason=test");
  await team.succeed("update", `--to-image=${next}`);
  await expect.poll(() => team.condition("Progressing")).toMatchObject({ reason: "Paused" });
  await team.addVolume("late", "late");
  await team.expectBound(await cluster.admin.create(late));
  await team.succeed("resume");
  await team.expectVerdict("emptied", "DataLoss");
  expect(await team.field(late, "metadata.deletionTimestamp")).toBeUndefined();
  const { stdout } = await team.run("explain");
  expect(stdout).toContain("keelson exempt Namespace emptied --keep");
  await team.paste(/To go ahead: (.*)/.exec(stdout)![1]!);
  await team.expectCompleted("1.0.1");
  await expect.poll(() => get(late)).toBeUndefined();
});

test("a new Secret value is refused only in a chart's Secret", async () => {
  const components = (password: string, more = {}) => ({
    "50-chart": rendered(secret("random", { password, user: "admin", ...more })),
    "50-own": [secret("written", { password })],
  });
  await team.install(await team.build("1.0.0", components("hunter1", { empty: "" })));
  const next = await team.publish("1.0.1", components("hunter2", { empty: "set", added: "new" }));
  const mark = auditMark(cluster.sandbox);
  const refusal = await team.expectRefused(next);
  // A list of CRDs is the server's costliest read, and says nothing about a Secret.
  const listed = requestsBy(cluster.sandbox, "operator", mark).flatMap((one) =>
    one.verb === "list" ? one.resource : [],
  );
  expect(listed).toContain("secrets");
  expect(listed).not.toContain("customresourcedefinitions");
  expect(keepCommands(refusal)).toEqual(["keelson exempt Secret default/random data.password"]);
  expect(refusal + JSON.stringify([await team.diff(next), await team.state()])).not.toMatch(/hunter|aHVudGVy/);
  await team.paste(keepCommands(refusal)[0]!);
  await team.expectCompleted("1.0.1");
  expect((await get(secret("random", {}))).data).toMatchObject({ password: btoa("hunter1"), added: btoa("new") });
  expect((await get(secret("written", {}))).data.password).toBe(btoa("hunter2"));
});

test("a CRD is not recreated without a waiver", async () => {
  const definition = (scope: "Namespaced" | "Cluster") => recreatable(crd("rescoped.example", "Database", scope));
  await team.install(await release("1.0.0", definition("Namespaced")));
  await cluster.admin.apply(custom("rescoped.example", "default", "theirs"));
  const next = await publish("1.0.1", definition("Cluster"));
  expect((await team.diff(next)).changes).toMatchObject([{ action: "Recreate", takesWithIt: [{ name: "theirs" }] }]);
  expect(keepCommands(await team.expectRefused(next))).toEqual([expect.stringMatching(/rescoped.example spec.scope$/)]);
  await team.update(next, "--waive=DataLoss");
  expect((await get(definition("Cluster"))).spec.scope).toBe("Cluster");
});

test("a StatefulSet is recreated around its pods and claims, at the size that it had", async () => {
  const policy = { persistentVolumeClaimRetentionPolicy: { whenDeleted: "Delete", whenScaled: "Delete" } };
  const db = (chart: string) => statefulSet("db", policy, { chart });
  const parts = [0, 1].flatMap((index) => [
    { ...kinds.claim, metadata: { namespace: "default", name: `data-db-${index}` } },
    { ...kinds.pod, metadata: { namespace: "default", name: `db-${index}` } },
  ]);
  for (const index of [0, 1]) await team.addVolume(`db-${index}`, "db");
  await team.install(await release("1.0.0", db("1")));
  await team.patch(db(""), { spec: { replicas: 2 } }, "kubectl");
  for (const part of [parts[0], parts[2]]) await team.expectBound(part);
  const [before, uid] = [await Promise.all(parts.map(uidOf)), await uidOf(db(""))];

  const [blocker] = (await team.diff(await release("1.0.1", db("2")))).blockers;
  expect(blocker.message).toMatch(
    /spec.volumeClaimTemplates is immutable; .*keelson exempt StatefulSet.apps default\/db spec.volumeClaimTemplates$/,
  );
  expect(blocker.message).not.toMatch(/delete|recreate/);
  const next = await publish("1.0.1", recreatable(db("2")));
  expect(await team.diff(next)).toMatchObject({
    code: 0,
    changes: [{ action: "Recreate", restarts: false, takesWithIt: [] }],
  });
  await team.update(next);
  expect(await get(db(""))).toMatchObject({
    spec: { replicas: 2, volumeClaimTemplates: [{ metadata: { labels: { chart: "2" } } }] },
  });
  expect(await uidOf(db(""))).not.toBe(uid);
  expect(await Promise.all(parts.map(uidOf))).toEqual(before);

  const smaller = await publish("1.0.2", statefulSet("db", { ...policy, replicas: 1 }, { chart: "2" }));
  expect(await team.expectRefused(smaller)).toMatch(/data-db-1 is bound, and would be deleted as .* is scaled down/);
  expect(await team.expectRefused(await publish("1.0.3", marked(db("2"))))).toMatch(
    /data-db-0 is bound[^]*data-db-1 is bound/,
  );
});

test("a repair never recreates an object", async () => {
  const settings = (value: string) => recreatable(configMap("default", "frozen", { value }));
  const dir = await release("1.0.0", settings("released"));
  await team.install(dir);
  const { metadata } = await team.patch(settings(""), { immutable: true, data: { value: "mine" } }, "kubectl-edit");
  const { message } = await team.expectVerdict("frozen", "UpdatePayloadResourceInvalid");
  expect(message).not.toMatch(/delete|recreate/);
  const next = await release("1.0.1", settings("released"));
  expect((await team.diff(next)).blockers).toMatchObject([{ reason: "ImmutableField", objects: [{ name: "frozen" }] }]);
  await team.paste(/keelson exempt .*/.exec(message)![0]);
  await team.update(await team.push(next));
  expect(await get(settings(""))).toMatchObject({ metadata: { uid: metadata.uid }, data: { value: "mine" } });
});

test("an object is not deleted for a successor that would not be admitted", async () => {
  const app = (label: string) =>
    recreatable({ ...deployment("default", label), metadata: { namespace: "default", name: "guarded" } });
  const service = (clusterIP: string) =>
    recreatable({
      ...kinds.service,
      metadata: { namespace: "default", name: "moved" },
      spec: { type: "NodePort", clusterIP, ports: [{ port: 80, nodePort: 30080 }] },
    });
  await team.install(await release("1.0.0", service("127.96.0.80"), app("one")));
  const policy = {
    apiVersion: "admissionregistration.k8s.io/v1",
    kind: "ValidatingAdmissionPolicy",
    metadata: { name: "no-new" },
  };
  const resourceRules = [
    { apiGroups: ["apps"], apiVersions: ["v1"], operations: ["CREATE"], resources: ["deployments"] },
  ];
  await cluster.admin.create({
    ...policy,
    spec: { matchConstraints: { resourceRules }, validations: [{ expression: "false" }] },
  });
  const binding = {
    ...policy,
    kind: "ValidatingAdmissionPolicyBinding",
    spec: { policyName: "no-new", validationActions: ["Deny"] },
  };
  await cluster.admin.create(binding);
  const [uid, next] = [await uidOf(app("")), await publish("1.0.1", service("127.96.0.81"), app("two"))];
  await expect
    .poll(async () => (await team.diff(next)).blockers)
    .toMatchObject([{ message: expect.stringContaining("not admitted") }]);
  await team.succeed("update", `--to-image=${next}`);
  await team.expectVerdict("guarded", "UpdatePayloadResourceInvalid");
  expect(await uidOf(app(""))).toBe(uid);
  expect((await get(service(""))).spec.clusterIP).toBe("127.96.0.81");
  await cluster.admin.delete(refOf(binding));
  await team.expectCompleted("1.0.1");
  expect((await get(app(""))).spec.selector.matchLabels.app).toBe("two");
});

test("once upstream's objects are taken over, deleting ClusterVersion deletes none of them", async () => {
  const objects = [
    configMap("default", "owned"),
    annotated(configMap("default", "owned-once"), { "release.openshift.io/create-only": "true" }),
  ];
  await team.createClusterVersion();
  const owner = await team.clusterVersion();
  const witness = configMap("default", "not-released");
  for (const object of [...objects, witness])
    await cluster.admin.create(ownedBy(owner, object), { fieldManager: "cluster-version-operator" });
  const dir = await release("1.0.0", ...objects);
  expect((await team.diff(dir)).changes.slice(-2)).toMatchObject(
    objects.map(() => ({
      fields: expect.arrayContaining([expect.objectContaining({ path: "metadata.ownerReferences" })]),
    })),
  );
  const operator = team.start(dir);
  await team.expectCompleted("1.0.0");
  await operator.stop();
  const before = await Promise.all(objects.map(uidOf));
  await cluster.admin.delete(clusterVersionRef);
  await expect.poll(() => get(witness), { timeout: 90_000 }).toBeUndefined();
  expect(await Promise.all(objects.map(uidOf))).toEqual(before);
});

test("a StatefulSet that was deleted around its pods comes back at its size, though no operator saw it", async () => {
  const db = statefulSet("orphaned", { persistentVolumeClaimRetentionPolicy: { whenScaled: "Delete" } });
  const [app, last] = [deployment("default", "orphaned-app"), claim("default", "data-orphaned-1")];
  for (const index of [0, 1]) await team.addVolume(`orphaned-${index}`, "orphaned");
  const dir = await release("1.0.0", db, app);
  const operator = await team.install(dir);
  for (const object of [db, app]) await team.patch(object, { spec: { replicas: 2 } }, "kubectl");
  const { uid } = (await team.expectBound(last)).metadata;
  await cluster.admin.delete(refOf(app));
  await expect.poll(async () => (await get(app))?.spec.replicas).toBe(2);
  await operator.stop();
  await cluster.admin.delete(refOf(db), { orphans: true });
  await expect.poll(() => get(db)).toBeUndefined();
  team.start(dir);
  await expect.poll(async () => (await get(db))?.status.availableReplicas).toBe(2);
  expect(await uidOf(last)).toBe(uid);
});

test("a restart between the deletion and the creation loses no exempt value", async () => {
  const login = (type: string, password: string) => ({ ...recreatable(secret("retyped", { password })), type });
  const dir = await release("1.0.0", login("Opaque", "one"));
  const operator = await team.install(dir);
  await team.succeed("exempt", "Secret", "default/retyped", "data.password");
  await team.patch(login("", ""), { metadata: { finalizers: ["example.com/slow"] } });
  await team.succeed("update", `--to-image=${await publish("1.0.1", login("example.com/login", "two"))}`);
  await team.expectVerdict("retyped", "Terminating");
  await operator.stop();
  await team.patch(login("", ""), { metadata: { finalizers: null } });
  team.start(dir, { args: team.trustFlags });
  await team.expectCompleted("1.0.1");
  expect(await get(login("", ""))).toMatchObject({ type: "example.com/login", data: { password: btoa("one") } });
  const copies = () => cluster.admin.list({ ...kinds.secret, fieldSelector: "type=keelson.dev/predecessor.v1" });
  await expect.poll(async () => (await copies()).items).toEqual([]);
});

test("a certificate that a chart generated is kept together with its CA bundle", async () => {
  const pem = (seed: string) => btoa(seed.repeat(100));
  const check = (seed: string) =>
    webhooks("generated", { clientConfig: { url: "https://127.0.0.1:1/", caBundle: pem(seed) } });
  const objects = (seed: string) => [secret("generated", { "tls.crt": seed }), check(seed)];
  const expectOf = (seed: string) =>
    expect
      .poll(async () => [
        (await get(objects("")[0])).data["tls.crt"],
        (await get(check("")))?.webhooks[0].clientConfig.caBundle,
      ])
      .toEqual([btoa(seed), pem(seed)]);
  for (const object of objects("a")) await cluster.admin.create(object, { fieldManager: "helm" });
  await team.install(await team.build("1.0.0", { "50-chart": rendered(...objects("b")) }));
  await expectOf("a");
  await cluster.admin.delete(refOf(check("")));
  await expectOf("a");

  await team.succeed("exempt", "Secret", "default/generated", "--remove");
  await team.succeed("exempt", "ValidatingWebhookConfiguration.admissionregistration.k8s.io", "generated", "--remove");
  await expectOf("b");
  const refusal = await team.expectRefused(await team.publish("1.0.1", { "50-chart": rendered(...objects("c")) }));
  for (const command of keepCommands(refusal)) await team.paste(command);
  await team.expectCompleted("1.0.1");
  await expectOf("b");
  await cluster.admin.delete(refOf(check("")));
  await expectOf("b");
});

test("a CRD gets back the CA bundle that was kept in an update", async () => {
  const definition = (caBundle: string) => {
    const object: any = crd("kept.example", "Database");
    const webhook = { conversionReviewVersions: ["v1"], clientConfig: { url: "https://127.0.0.1:1/", caBundle } };
    return { ...object, spec: { ...object.spec, conversion: { strategy: "Webhook", webhook } } };
  };
  const [kept, later] = [btoa(cluster.sandbox.ca), btoa(`${cluster.sandbox.ca}\n`)];
  await team.install(await team.build("1.0.0", { "50-chart": rendered(definition(kept)) }));
  const refusal = await team.expectRefused(await team.publish("1.0.1", { "50-chart": rendered(definition(later)) }));
  await team.paste(keepCommands(refusal)[0]!);
  await team.expectCompleted("1.0.1");
  await expect.poll(async () => (await team.state()).preserved).toHaveLength(1);
  const uid = await uidOf(definition(""));
  await cluster.admin.delete(refOf(definition("")));
  await expect.poll(async () => (await uidOf(definition(""))) ?? uid).not.toBe(uid);
  expect((await get(definition(""))).spec.conversion.webhook.clientConfig.caBundle).toBe(kept);
});

test("a waiver replaces a hook's Secret, in the process that installed it too", async () => {
  const components = (key: string) => ({
    "50-chart": rendered(annotated(secret("hooked", { key }), { "helm.sh/hook": "pre-install,pre-upgrade" })),
  });
  await team.install(await team.build("1.0.0", components("one")));
  await team.update(await team.publish("1.0.1", components("two")), "--waive=DataLoss");
  expect((await get(secret("hooked", {}))).data.key).toBe(btoa("two"));
});

test("a StatefulSet with a new selector adopts its pods, and replaces them", async () => {
  const db = (labels: object) => {
    const { spec, ...object } = statefulSet("relabelled", { replicas: 2 });
    const template = { ...spec.template, metadata: { labels } };
    return recreatable({ ...object, spec: { ...spec, selector: { matchLabels: labels }, template } });
  };
  const data = claim("default", "data-relabelled-1");
  for (const index of [0, 1]) await team.addVolume(`relabelled-${index}`, "relabelled");
  await team.install(await release("1.0.0", db({ app: "relabelled" })));
  const { uid } = (await team.expectBound(data)).metadata;
  await team.update(await publish("1.0.1", db({ app: "renamed", tier: "db" })));
  expect((await get(db({}))).status).toMatchObject({ updatedReplicas: 2, availableReplicas: 2 });
  expect(await uidOf(data)).toBe(uid);
});
