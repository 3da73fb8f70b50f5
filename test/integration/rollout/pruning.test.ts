import { gzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { kinds, releaseStateRef } from "../../../src/api/kinds.ts";
import { objectKey, refOf } from "../../../src/api/object.ts";
import { noSettings } from "../../../src/desired/settings.ts";
import { fieldManager, managedLabel, stampAnnotation } from "../../../src/desired/stamp.ts";
import { connect } from "../../../src/kube/client.ts";
import { toManifest } from "../../../src/release/format/manifest.ts";
import { policyMetadata } from "../../../src/release/format/policy.ts";
import { buildPlan } from "../../../src/rollout/plan/plan.ts";
import { Inspector } from "../../../src/rollout/prune/inspect.ts";
import { decodeRecord } from "../../../src/rollout/prune/record.ts";
import { auditMark, requestsBy, writesBy } from "../../support/audit.ts";
import { growthOfReads } from "../../support/growth.ts";
import { usePlatform } from "../../support/operator.ts";
import { annotated, clusterOperator, configMap, crd, job, namespace, writeRelease } from "../../support/releases.ts";

const platform = usePlatform();
const { cluster, get, run, succeed, state } = platform;

/** The keys of `files` are `<level>_<component>`. */
function release(version: string, files: Record<string, any[]>, prunes = true) {
  const named = Object.entries(files).map(([name, objects]) => [`0000_${name}_a.yaml`, objects]);
  return writeRelease({ version, files: Object.fromEntries(named), metadata: policyMetadata(false, prunes) });
}

const map = (name: string) => configMap("default", name);
const keyOf = (object: any) => objectKey(refOf(object));
const existing = async (...objects: any[]) =>
  (await Promise.all(objects.map(get))).flatMap((live) => live?.metadata.name ?? []);
const json = async (...args: string[]) => JSON.parse(await succeed(...args, "-o", "json"));
/** The tests share a cluster, so each looks only at the names with its own prefix. */
const reasons = (leftovers: any[], prefix: string) =>
  Object.fromEntries(leftovers.filter(({ name }) => name.includes(prefix)).map(({ name, reason }) => [name, reason]));
const deletedSince = (mark: number) =>
  writesBy(cluster.sandbox, "operator", mark)
    .filter(({ verb, code, name }) => verb === "delete" && code === 200 && !name!.startsWith("keelson-"))
    .map(({ name }) => name);
const claim = (namespace: string, name: string, metadata = {}) => ({
  ...kinds.claim,
  metadata: { namespace, name, ...metadata },
  spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } },
});
const ownedBy = ({ apiVersion, kind, metadata: { name, uid } }: any) => ({
  ownerReferences: [{ apiVersion, kind, name, uid }],
});

/** As Helm stores a release in a ConfigMap. */
const helmRecord = (name: string, owner: string, objects: any[]) => {
  const manifest = objects.map((object) => `---\n${JSON.stringify(object)}\n`).join("");
  return {
    ...kinds.configMap,
    metadata: { name: `${name}.v1`, labels: { owner, name, status: "deployed", version: "1" } },
    data: { release: gzipSync(JSON.stringify({ namespace: "default", manifest })).toString("base64") },
  };
};

test("an update prunes what diff lists, in reverse order, and the rest is deleted only by name", async () => {
  const [first, second, third, moved, unmarked] = ["first", "second", "third", "moved", "unmarked"].map((name) =>
    map(`a-${name}`),
  );
  const [held, owner, exempt, unmanaged, byHand] = ["held", "owner", "exempt", "unmanaged", "by-hand"].map((name) =>
    map(`a-${name}`),
  );
  const definition: any = crd("a-prune.example", "Widget");
  const [v1] = definition.spec.versions;
  const atV2 = {
    ...definition,
    spec: {
      ...definition.spec,
      versions: [
        { ...v1, served: false, storage: false },
        { ...v1, name: "v2" },
      ],
    },
  };
  const widget = (name: string, version: string) => ({
    apiVersion: `a-prune.example/${version}`,
    kind: "Widget",
    metadata: { namespace: "default", name },
  });
  const role = (metadata: object) => ({ ...kinds.clusterRole, metadata: { name: "a-role", ...metadata } });
  const hook = (name: string) => annotated(map(name), { "keelson.dev/hook": "pre-install" });
  const stays = [
    namespace("a-old"),
    namespace("a-used"),
    claim("a-old", "a-data"),
    annotated(map("a-helm"), { "helm.sh/resource-policy": "keep" }),
    annotated({ ...map("a-secret"), kind: "Secret" }, { "keelson.dev/generated": "true" }),
  ];
  const parent = map("a-parent");
  const secret = (name: string, more = {}) => ({
    ...kinds.secret,
    metadata: map(name).metadata,
    stringData: { given: "x", key: "" },
    ...more,
  });
  const account = { annotations: { "kubernetes.io/service-account.name": "default" } };
  const token = secret("a-token", {
    type: "kubernetes.io/service-account-token",
    metadata: { ...map("a-token").metadata, ...account },
  });
  const filled = secret("a-filled");
  const [ofCurrent, ofExempt, ofAnnotated, givenBack] = ["of-current", "of-exempt", "of-annotated", "given-back"].map(
    (name) => map(`a-${name}`),
  );
  const service = {
    ...kinds.service,
    metadata: { namespace: "default", name: "a-service" },
    spec: { ports: [{ port: 443 }] },
  };
  // It has no rules, so it is never called.
  const clientConfig = { service: service.metadata };
  const webhooks = [{ name: "a.prune.example", admissionReviewVersions: ["v1"], sideEffects: "None", clientConfig }];
  const webhook = { ...kinds.validatingWebhooks, metadata: { name: "a-webhook" }, webhooks };
  const inUse = configMap("a-used", "a-in-use");
  const keelson = await platform.install(
    release("1.0.0", {
      "10_base": [
        definition,
        webhook,
        ...stays,
        first,
        second,
        moved,
        role({ namespace: "default" }),
        hook("a-not-due"),
      ],
      "20_old": [hook("a-hook"), widget("a-widget", "v1"), widget("a-upgraded", "v1"), third, unmarked, inUse],
      "30_kept": [held, owner, exempt, unmanaged, byHand, service, parent],
      "35_owners": [ofCurrent, ofExempt, ofAnnotated, givenBack, filled, token, secret("a-plain")],
    }),
  );
  const { admin } = cluster;
  await admin.patch(refOf(held!), { metadata: { finalizers: ["example.com/hold"] } });
  await admin.patch(refOf(byHand!), { metadata: { annotations: { "keelson.dev/prune": "false" } } });
  const between = await admin.create({
    ...map("a-between"),
    metadata: { name: "a-between", ...ownedBy(await get(owner)) },
  });
  await admin.create(claim("default", "a-owned", ownedBy(between)));
  await admin.patch(refOf(stays[4]), { metadata: ownedBy(await get(parent)) });
  await succeed("exempt", "ConfigMap", "default/a-exempt", "--keep");
  await admin.patch(refOf(moved!), { metadata: ownedBy(await get(ofCurrent)) });
  await admin.create({ ...kinds.lease, metadata: { name: "a-lease", ...ownedBy(await get(ofExempt)) } });
  await succeed("exempt", "Lease.coordination.k8s.io", "default/a-lease", "--keep");
  const annotations = { "keelson.dev/prune": "false" };
  await admin.create({
    ...kinds.secret,
    metadata: { name: "a-made", annotations, ...ownedBy(await get(ofAnnotated)) },
  });
  for (const one of [filled, token]) await admin.patch(refOf(one), { stringData: { key: "made at first start" } });
  // Only the first is Helm's: the second is retired, and a component still replaces the third.
  await admin.create(helmRecord("back", "helm", [givenBack]));
  await admin.create(helmRecord("retired", "keelson-retired", [first]));
  await admin.create(helmRecord("new", "helm", [second, moved]));
  await platform.setSpec({
    overrides: [{ group: "", kind: "ConfigMap", namespace: "default", name: "a-unmanaged", unmanaged: true }],
  });
  await keelson.stop();
  await admin.patch(refOf(unmarked!), { metadata: { labels: null } });

  const next = release("1.0.1", {
    "10_base": [atV2, role({}), hook("a-not-due")],
    "40_new": [moved, inUse, widget("a-upgraded", "v2")],
  });
  const preview = JSON.parse((await run("diff", next, "-o", "json")).stdout);
  const pruned = [
    "a-webhook",
    "a-plain",
    "a-token",
    "a-service",
    "a-third",
    "a-widget",
    "a-hook",
    "a-second",
    "a-first",
  ];
  const left = {
    "a-old": "Namespace",
    "a-used": "Namespace",
    "a-data": "Storage",
    "a-helm": "Annotated",
    "a-by-hand": "Annotated",
    "a-secret": "GeneratedSecret",
    "a-filled": "GeneratedSecret",
    "a-held": "Finalizer",
    "a-owner": "OwnsData",
    "a-parent": "OwnsData",
    "a-of-current": "OwnsData",
    "a-of-exempt": "OwnsData",
    "a-of-annotated": "OwnsData",
    "a-given-back": "Helm",
    "a-exempt": "Exempt",
    "a-unmanaged": "Unmanaged",
  };
  expect(preview.changes.filter((one) => one.pruned).map(({ object }) => object.name)).toEqual(pruned);
  expect(reasons(preview.leftovers, "a-")).toEqual(left);

  let mark = auditMark(cluster.sandbox);
  platform.start(next);
  await platform.expectCompleted("1.0.1");
  expect(deletedSince(mark)).toEqual(pruned);
  const requests = requestsBy(cluster.sandbox, "operator", mark);
  expect(requests.filter(({ resource }) => resource === "poddisruptionbudgets")).toEqual([]);
  expect(reasons((await json("prune")).leftovers, "a-")).toEqual(left);
  expect(await succeed("status")).toContain('16 leftovers of earlier releases: see "keelson prune"');
  expect(await state()).toMatchObject({
    components: [{ name: "base" }, { name: "kept" }, { name: "new" }],
    rollout: { warnings: [expect.stringContaining("a-lease")] },
  });

  mark = auditMark(cluster.sandbox);
  const refusals = await Promise.all([
    run("prune", "ConfigMap", "default/a-helm", "default/a-moved"),
    run("prune", "Namespace", "a-used", "--cascade"),
    run("prune", "Namespace", "a-old"),
    run("prune", "ConfigMap", "default/a-exempt"),
    run("prune", "namespace", "a-old", "--dry-run"),
    run("prune", "pvc", "a-data"),
  ]);
  expect(refusals.map(({ stdout, stderr }) => stderr || stdout)).toEqual([
    expect.stringContaining("default/a-moved is part of the current release"),
    expect.stringContaining("would take ConfigMap a-used/a-in-use with it, which is part of the current release"),
    expect.stringContaining("would take with it PersistentVolumeClaim a-old/a-data"),
    expect.stringContaining("keelson exempt ConfigMap default/a-exempt --keep --remove"),
    expect.stringContaining("and with it PersistentVolumeClaim a-old/a-data"),
    expect.stringContaining("in full, as in PersistentVolumeClaim a-old/a-data"),
  ]);
  expect(writesBy(cluster.sandbox, "admin", mark)).toEqual([]);
  await succeed("prune", "ConfigMap", "default/a-helm");
  await admin.delete(refOf(byHand!));
  await expect.poll(async () => (await state()).leftovers).toBe(14);
  expect(await existing(stays[3], stays[4])).toEqual(["a-secret"]);
});

test("pruning waits for the last level and for a pause, and survives a kill and a refusal", async () => {
  const [first, second, third, fourth, abandoned, base] = ["1", "2", "3", "4", "abandoned", "base"].map((name) =>
    map(`b-${name}`),
  );
  const all = [first, second, third, fourth, abandoned];
  const proxy = await platform.startProxy();
  const { kubeconfig } = proxy;
  await platform.install(release("1.0.0", { "10_old": [first, second, third, fourth], "20_base": [base] }));

  // The update that is abandoned is killed as it writes its new object.
  let recorded: string[] | undefined;
  proxy.setRule(async ({ method, path }) => {
    if (method === "GET" || !path.includes("/configmaps")) return;
    recorded ??= decodeRecord((await state()).written)!.entries.map(({ ref }) => ref.name);
    return { loseReply: true };
  });
  const gate = (version: string) => clusterOperator("b-gate", version);
  const killed = await platform.restartFrom(
    release("1.0.1", { "15_tried": [abandoned], "20_base": [base, gate("1.0.1")] }),
    { kubeconfig },
  );
  await expect.poll(() => recorded).toContain("b-abandoned");
  await expect.poll(() => get(abandoned)).toBeDefined();
  await killed.stop("SIGKILL");
  await platform.deleteLease();

  const mark = auditMark(cluster.sandbox);
  const last = release("1.0.2", { "20_base": [base, gate("1.0.2")] });
  proxy.setRule(({ method, path }) => (method === "DELETE" && path.endsWith("b-3") ? { hang: true } : undefined));
  const pruning = platform.start(last, { kubeconfig });
  await expect
    .poll(async () => (await state()).rollout)
    .toMatchObject({ version: "1.0.2", verdicts: [{ object: { name: "b-gate" } }] });
  await succeed("pause", "--reason", "look first");
  await platform.report("b-gate", "1.0.2");
  await expect.poll(async () => (await platform.condition("Progressing")).message).toContain("paused before pruning");
  expect(await existing(...all)).toHaveLength(5);
  await succeed("resume");
  await expect.poll(() => existing(...all)).toEqual(["b-1", "b-2", "b-3"]);
  await pruning.stop("SIGKILL");
  await platform.deleteLease();

  proxy.setRule(({ method, path }) =>
    method === "DELETE" && path.endsWith("b-2") ? { status: 403, message: "a policy forbids it" } : undefined,
  );
  platform.start(last, { kubeconfig });
  await expect.poll(() => platform.condition("Failing")).toMatchObject({ status: "True", reason: "PruneFailed" });
  expect((await platform.clusterVersion()).status.history[0].state).toBe("Partial");
  const { findings } = JSON.parse((await run("explain", "-o", "json")).stdout);
  expect(findings[0]).toMatchObject({
    title: "ConfigMap default/b-2 cannot be pruned",
    seen: "it cannot be pruned: a policy forbids it",
    next: expect.arrayContaining([expect.stringContaining("keelson exempt ConfigMap default/b-2 --keep")]),
  });
  await succeed("exempt", "ConfigMap", "default/b-2", "--keep");
  await platform.expectCompleted("1.0.2");
  expect(deletedSince(mark)).toEqual(["b-abandoned", "b-4", "b-3", "b-1"]);
});

test("without a record, the stored release says what is pruned, and a deletion that hangs is reported", async () => {
  const [ancient, old, base] = ["ancient", "old", "base"].map((name) => map(`c-${name}`));
  // No kubelet confirms the end of a pod on this node.
  const spec = { ...job("default", "c").spec.template.spec, nodeName: "down", serviceAccountName: "c-account" };
  const pod = { ...kinds.pod, metadata: { namespace: "default", name: "c-pod" }, spec };
  const account = { apiVersion: "v1", kind: "ServiceAccount", metadata: { namespace: "default", name: "c-account" } };
  await platform.install(release("1.0.0", { "10_app": [ancient, base] }, false));
  const second = await platform.restartFrom(release("1.0.1", { "10_app": [account, old, pod, base] }, false));
  await platform.expectCompleted("1.0.1");
  await expect.poll(async () => (await state()).stored[0].version).toBe("1.0.1");
  expect(Object.keys(await state())).not.toContain("written");
  const next = release("1.0.2", { "10_app": [account, base] });
  const preview = await succeed("diff", next);
  expect(preview).toContain(`Pruned after the last run level, in this order\n  - ${keyOf(pod)}\n  - ${keyOf(old)}\n`);
  expect(preview).toContain(`${keyOf(ancient)}: no record shows that a release created it`);
  await second.stop();
  await cluster.admin.delete(releaseStateRef);

  const mark = auditMark(cluster.sandbox);
  const third = platform.start(next);
  await expect.poll(async () => (await state())?.rollout?.verdicts).toMatchObject([{ reason: "PruneWaiting" }]);
  // The new release has no pod, so this is the search for unrecorded objects. The server's cache may answer it.
  const search = requestsBy(cluster.sandbox, "operator", mark).find(({ uri }) => uri.startsWith("/api/v1/pods?"));
  expect(search?.uri).toContain("resourceVersion=0");
  expect(await existing(old)).toEqual(["c-old"]);
  await cluster.admin.requests.json("DELETE", "/api/v1/namespaces/default/pods/c-pod", {
    body: { gracePeriodSeconds: 0 },
  });
  await platform.expectCompleted("1.0.2");
  expect(await existing(ancient, old)).toEqual(["c-ancient"]);
  expect(reasons((await json("prune")).leftovers, "c-")).toEqual({ "c-ancient": "Unrecorded" });

  // A restart leaves the record as it is. The repair shows that the operator has caught up.
  await expect.poll(async () => (await state()).rollout.mode).toBe("Reconciling");
  await third.stop();
  const before = await state();
  await cluster.admin.delete(refOf(base!));
  platform.start(next);
  await expect.poll(async () => (await state()).drift).toHaveLength(1);
  expect(await state()).toMatchObject({ written: before.written, leftovers: before.leftovers });
});

test("ten times the objects, in ten times the namespaces, take ten times the work to inspect", async () => {
  const writer = await connect({ kubeconfig: cluster.sandbox.kubeconfig }, fieldManager);
  onTestFinished(() => writer.close());
  const growth = await growthOfReads(2, async (size, counted) => {
    const names = Array.from({ length: size }, (_, index) => `growth-${size}-${index}`);
    const marks = { labels: { [managedLabel]: "true" }, annotations: { [stampAnnotation]: "1:x::" } };
    const dropped = names.map((name) => ({
      ...kinds.configMap,
      metadata: { namespace: name, name: "dropped", ...marks },
    }));
    for (const object of [...names.map((name) => namespace(name)), ...dropped]) await writer.apply(object);
    const manifests = names.map((name) => toManifest("a.yaml", { body: configMap(name, "kept"), line: 1 }));
    const plan = buildPlan(manifests, "Updating");
    for (const manifest of manifests) Object.assign(manifest, { ref: counted(manifest.ref) });
    const rules = () => ({ settings: noSettings, overrides: [], namespace: "keelson" });
    const inspected = await new Inspector(cluster.admin, plan, rules).inspectAll(
      dropped.map((one) => ({ ref: refOf(one) })),
    );
    expect(inspected.map(({ fate }) => fate.type)).toEqual(names.map(() => "Prune"));
  });
  expect(growth).toBeLessThan(12);
});
