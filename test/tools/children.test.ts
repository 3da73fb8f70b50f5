import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { beforeAll, describe, expect, test, vi } from "vitest";
import { refOf } from "../../src/api/object.ts";
import { connect } from "../../src/kube/client.ts";
import { ApiError } from "../../src/kube/errors.ts";
import { CachedWatch } from "../../src/sdk/cached-watch.ts";
import { kinds } from "../../src/sdk/index.ts";
import { publicClient } from "../../src/sdk/public-client.ts";
import { childLabel, childManifest } from "../../src/sdk/reconciler/children-manifest.ts";
import { differences } from "../../src/sdk/reconciler/children-match.ts";
import { OwnedKinds } from "../../src/sdk/reconciler/children.ts";
import { useCluster } from "../support/cluster.ts";

const cluster = useCluster({ apiServerArgs: ["--enable-admission-plugins=OwnerReferencesPermissionEnforcement"] });
const rbac = (kind) => ({ apiVersion: "rbac.authorization.k8s.io/v1", kind });
const { networkPolicy: policy, secret, configMap, service, statefulSet } = kinds;
const base64 = (text) => Buffer.from(text).toString("base64");

const workload = (name, container = {}, claim = {}) => ({
  ...statefulSet,
  spec: {
    serviceName: name,
    selector: { matchLabels: { app: name } },
    template: {
      metadata: { labels: { app: name }, annotations: {} },
      spec: { containers: [{ name: "main", image: "db", ...container }] },
    },
    volumeClaimTemplates: [
      {
        metadata: { name: "data" },
        spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1024Mi" } }, ...claim },
      },
    ],
  },
});

/** An owner in a namespace of its own. Any kind can be one; `start` is like starting the operator. */
async function site(name, { onTestFinished }, ownerKind = kinds.serviceAccount) {
  const { admin, log } = cluster;
  await admin.apply({ ...kinds.namespace, metadata: { name } });
  const owner = await admin.apply({ ...ownerKind, metadata: { namespace: name, name: "db" } });
  async function start(owns = [secret], { kubeconfig = cluster.sandbox.kubeconfig, as = owner } = {}) {
    const kube = await connect({ kubeconfig }, "op");
    const stop = new AbortController();
    onTestFinished(() => (stop.abort(), kube.close()));
    const watches = [];
    const watch = (options) =>
      watches[watches.push(new CachedWatch(options, { kube, log, signal: stop.signal, onState() {} })) - 1];
    const client = publicClient(kube, { onStored: (object) => watches.forEach((each) => each.record(object)) });
    const owners = watch({ ...ownerKind, namespace: owner.metadata.namespace });
    const owned = new OwnedKinds({
      operator: "op",
      reconciler: "Db",
      owners,
      owns,
      watch,
      client,
      discovery: kube.discovery,
    });
    await Promise.all(watches.map(({ ready }) => ready));
    const json = vi.spyOn(kube.requests, "json");
    return {
      ...owned.of(as, () => {}).children,
      sources: owned.sources,
      /** The cache sees no more events. */
      freeze: () => stop.abort(),
      /** The methods of the requests since the last call. */
      sent: () => json.mock.calls.splice(0).flatMap(([method, path]) => (path.includes("/db") ? method : [])),
      caughtUp: async (object) => {
        const cache = watches.findLast(({ options }) => options.kind === object.kind);
        await vi.waitUntil(
          () => cache.peek("db")?.metadata.resourceVersion === object.metadata.resourceVersion,
          60_000,
        );
      },
    };
  }
  const ref = (kind = secret) => ({ ...kind, namespace: name, name: "db" });
  const foreign = (metadata = {}) =>
    admin.create({ ...secret, metadata: { namespace: name, name: "db", ...metadata }, stringData: { theirs: "1" } });
  return { admin, owner, start, ref, foreign };
}

describe.concurrent("a reconciler's children", () => {
  test("one request creates a child, whose events run its owner", async (context) => {
    const { start, owner } = await site("create", context);
    const children = await start();
    const child = await children.apply({ ...secret, stringData: { a: "1" } });
    expect(children.sent()).toEqual(["PATCH"]);
    expect(child.metadata).toMatchObject({
      namespace: "create",
      name: "db",
      labels: { [childLabel]: "op" },
      ownerReferences: [{ uid: owner.metadata.uid, controller: true, blockOwnerDeletion: true }],
      managedFields: [{ manager: "op", operation: "Apply" }],
    });
    expect(children.sources[0].keys(child)).toEqual(["create/db"]);
    child.data.a = "changed by the author";
    expect((await children.get(secret)).data).toEqual({ a: base64("1") });
  });

  test("matching children cause no request, also after a restart and beside the fields of others", async (context) => {
    const { start, admin, ref } = await site("match", context);
    const container = {
      args: [],
      workingDir: undefined,
      stdin: false,
      command: null,
      env: [
        { name: "A", value: "" },
        { name: "POD", valueFrom: { fieldRef: { fieldPath: "metadata.name" } } },
      ],
      envFrom: [],
      ports: [{ containerPort: 5432 }],
      resources: { requests: { cpu: 0.5, memory: "2048Mi" }, limits: {} },
    };
    const manifests = [
      workload("db", container),
      { ...secret, stringData: { a: "1", empty: "" } },
      { ...configMap, data: {} },
      { ...service, spec: { selector: { app: "db" }, ports: [{ port: 5432 }] } },
      { ...policy, spec: { podSelector: {}, ingress: [{ ports: [{ port: 5432 }] }], egress: [] } },
      { ...rbac("RoleBinding"), roleRef: { kind: "Role", name: "db" }, subjects: [{ kind: "User", name: "a" }] },
    ];
    const first = await start(manifests);
    for (const manifest of manifests) await first.apply(manifest);
    await admin.patch(ref(statefulSet), { spec: { replicas: 3, template: { metadata: { annotations: { a: "b" } } } } });
    await admin.patch(ref(), { data: { theirs: base64("2") } });
    const second = await start(manifests);
    for (const manifest of manifests) {
      await second.apply(manifest);
      expect([manifest.kind, second.sent()]).toEqual([manifest.kind, []]);
    }
  });

  test("drift is repaired and a dropped field removed, while the fields of others stay", async (context) => {
    const { start, admin, ref } = await site("drift", context);
    const children = await start();
    await children.apply({ ...secret, stringData: { a: "1", b: "2" } });
    await children.caughtUp(await admin.patch(ref(), { stringData: { a: "drift", theirs: "3" } }));
    expect((await children.apply({ ...secret, stringData: { a: "1", b: "2" } })).data.a).toBe(base64("1"));
    const { data } = await children.apply({ ...secret, stringData: { a: "1" } });
    expect(data).toEqual({ a: base64("1"), theirs: base64("3") });
  });

  test("an apply that cannot be ruled out is sent once, until a stated field changes", async (context) => {
    const { start, admin, ref } = await site("doubt", context);
    const manifest = workload("db", { imagePullPolicy: "" });
    await (await start([statefulSet])).apply(manifest);
    const children = await start([statefulSet]);
    await children.apply(manifest);
    await children.caughtUp(await admin.patch(ref(statefulSet), { spec: { replicas: 2 } }));
    await children.apply(manifest);
    expect(children.sent()).toEqual(["PATCH"]);
    const drifted = workload("db", { imagePullPolicy: "Never" });
    await children.caughtUp(await admin.apply({ ...drifted, metadata: { namespace: "doubt", name: "db" } }));
    expect((await children.apply(manifest)).spec.template.spec.containers[0].imagePullPolicy).toBe("Always");
  });

  test("a field that is dropped from an atomic list, or set to be empty, is not taken for a default", async (context) => {
    const children = await (await site("atomic", context)).start([statefulSet]);
    await children.apply(workload("db", {}, { volumeMode: "Block" }));
    for (const claim of [{}, { volumeMode: "Block", storageClassName: "" }])
      await expect(children.apply(workload("db", {}, claim))).rejects.toThrow("updates to statefulset spec");
  });

  const controller = { ...kinds.serviceAccount, uid: "0000", controller: true };
  test.for([
    ["unowned", {}, "has no controller"],
    ["other", { ownerReferences: [{ ...controller, name: "web" }] }, "belongs to ServiceAccount web"],
    ["earlier", { labels: { [childLabel]: "op" }, ownerReferences: [{ ...controller, name: "db" }] }, "an earlier"],
  ])("an object that is not ours (%s) is left alone until it is handed over", async ([name, meta, text], context) => {
    const { start, admin, ref, foreign } = await site(name, context);
    const theirs = await foreign(meta);
    const children = await start();
    const manifest = { ...secret, stringData: { ours: "2" } };
    const error = await children.apply(manifest).catch((thrown) => thrown);
    expect(error.message).toContain(text);
    expect(error).not.toBeInstanceOf(ApiError);
    await expect(children.ensure(manifest)).rejects.toThrow(text);
    expect([await children.get(secret), await children.delete(secret)]).toEqual([undefined, false]);
    expect(await admin.get(ref())).toEqual(theirs);
    const env = {
      ...process.env,
      KUBECONFIG: cluster.sandbox.kubeconfig,
      KUBECACHEDIR: `${cluster.sandbox.kubeconfig}.d`,
    };
    execFileSync("sh", ["-c", /kubectl .*/.exec(error.message)[0]], { env });
    expect((await children.apply(manifest)).data).toEqual({ theirs: base64("1"), ours: base64("2") });
  });

  test.for(["replaced", "orphaned"])("a child that was %s a moment ago is left alone", async (name, context) => {
    const { start, admin, ref, foreign } = await site(name, context);
    const children = await start();
    await children.apply({ ...secret, stringData: { a: "1" } });
    children.freeze();
    const theirs = await (name === "replaced"
      ? admin.delete(ref()).then(() => foreign())
      : admin.patch(ref(), { metadata: { ownerReferences: null } }));
    await expect(children.apply({ ...secret, stringData: { a: "2" } })).rejects.toThrow("has no controller");
    expect(await children.delete(secret)).toBe(false);
    expect(await admin.get(ref())).toEqual(theirs);
  });

  test("a deleted child is created again, even while the cache still has it", async (context) => {
    const { start, admin, ref } = await site("deleted", context);
    const children = await start();
    await children.apply({ ...secret, stringData: { a: "1" } });
    children.freeze();
    children.sent();
    await admin.delete(ref());
    expect((await children.apply({ ...secret, stringData: { a: "2" } })).data.a).toBe(base64("2"));
    // The uid made the first apply fail.
    expect(children.sent()).toEqual(["PATCH", "GET", "PATCH"]);
    expect([await children.delete(secret), await children.get(secret)]).toEqual([true, undefined]);
    expect((await children.ensure({ ...secret, stringData: { a: "3" } })).data.a).toBe(base64("3"));
  });

  test.for(["ensure", "get"])(
    "%s finds a child that is not in the cache, and restores its label",
    async (verb, context) => {
      const { start, admin, ref } = await site(verb, context);
      await (await start()).ensure({ ...secret, stringData: { password: "first" } });
      await admin.patch(ref(), { metadata: { labels: null } });
      const child = await (await start())[verb]({ ...secret, stringData: { password: "second" } });
      expect(child).toMatchObject({
        metadata: { labels: { [childLabel]: "op" } },
        data: { password: base64("first") },
      });
    },
  );

  test("a child that the garbage collector would mistreat is refused", async (context) => {
    const { start, owner } = await site("refused", context);
    const children = await start([secret, kinds.namespace]);
    await expect(children.apply(configMap)).rejects.toThrow('does not own ConfigMap in v1: add the kind to "owns"');
    await expect(children.apply(kinds.namespace)).rejects.toThrow("it is cluster-scoped");
    await expect(children.get({ ...secret, namespace: "default" })).rejects.toThrow("in the namespace default");
    const deleting = (finalizers) => ({
      as: { ...owner, metadata: { ...owner.metadata, deletionTimestamp: "2026-01-01T00:00:00Z", finalizers } },
    });
    await expect((await start([secret], deleting(["orphan"]))).ensure(secret)).rejects.toThrow('finalizer "orphan"');
    expect((await (await start([secret], deleting(["a.b/c"]))).ensure(secret)).metadata.name).toBe("db");
  });

  test("a cluster-scoped owner has children of either scope", async (context) => {
    const children = await (await site("wide", context, rbac("ClusterRole"))).start([secret, kinds.namespace]);
    await expect(children.apply(secret)).rejects.toThrow("give it a namespace");
    const child = await children.apply({ ...secret, metadata: { namespace: "wide" } });
    expect(children.sources[0].keys(child)).toEqual(["db"]);
    expect(children.sources[1].keys(await children.apply(kinds.namespace))).toEqual(["db"]);
  });

  test("list has this owner's children, so that those it no longer wants can be deleted", async (context) => {
    const { start, admin, foreign } = await site("list", context);
    const other = await admin.apply({ ...kinds.serviceAccount, metadata: { namespace: "list", name: "other" } });
    await (await start([secret], { as: other })).apply(secret);
    await foreign({ labels: { [childLabel]: "op" } });
    const children = await start();
    await children.apply({ ...secret, metadata: { name: "b" } });
    const names = () => children.list(secret).map(({ metadata }) => metadata.name);
    expect(names()).toEqual(["b"]);
    await children.apply({ ...secret, metadata: { name: "a" } });
    expect(names()).toEqual(["a", "b"]);
    children.freeze();
    await children.delete(refOf(children.list(secret)[0]));
    expect(names()).toEqual(["b"]);
  });

  test("the owner's name does not stand in for a generated or missing one", async (context) => {
    const { start, admin, ref } = await site("names", context);
    const children = await start();
    await children.apply(secret);
    await expect(children.apply({ ...secret, metadata: { generateName: "db-" } })).rejects.toThrow("generateName");
    await expect(children.delete({ ...secret, name: undefined })).rejects.toThrow("to delete is empty");
    expect(await admin.get(ref())).toBeDefined();
  });

  test.for(["web", undefined])(
    "an edited port (named %s) that blocks the apply is explained",
    async (name, context) => {
      const { start, admin, ref } = await site(`port-${name}`, context);
      const children = await start([service]);
      const manifest = { ...service, spec: { ports: [{ name, port: 80 }] } };
      await children.apply(manifest);
      const edit = { spec: { ports: [{ name, port: 81 }] } };
      await children.caughtUp(await admin.patch(ref(service), edit, { fieldManager: "kubectl-edit" }));
      await expect(children.apply(manifest)).rejects.toThrow("has list items from kubectl-edit");
    },
  );

  test("every entry of kinds is served", async () => {
    const { clusterOperator: _, ...builtIn } = kinds;
    for (const kind of Object.values(builtIn)) expect((await cluster.admin.list(kind)).items).toBeInstanceOf(Array);
  });

  test("no error quotes a Secret's value", async (context) => {
    const children = await (await site("values", context)).start();
    for (const fields of [
      { stringData: { a: 987654 } },
      { data: { a: 987654 } },
      { data: { a: "987654!" } },
      { stringData: "987654" },
    ])
      await expect(children.apply({ ...secret, ...fields })).rejects.toThrow(/^(?!.*987654).*Secret/s);
  });

  test("the manual's RBAC is enough, and a missing rule for finalizers is named", async (context) => {
    const { start, admin } = await site("rbac", context);
    const metadata = { namespace: "rbac", name: "db" };
    const rules = [
      { apiGroups: [""], resources: ["serviceaccounts"], verbs: ["list", "watch"] },
      { apiGroups: [""], resources: ["secrets"], verbs: ["get", "list", "watch", "create", "patch", "delete"] },
    ];
    await admin.apply({ ...rbac("Role"), metadata, rules });
    const subjects = [{ kind: "ServiceAccount", ...metadata }];
    await admin.apply({ ...rbac("RoleBinding"), metadata, roleRef: { kind: "Role", name: "db" }, subjects });
    const children = await start([secret], {
      kubeconfig: await cluster.sandbox.kubeconfigForServiceAccount("rbac", "db"),
    });
    await expect(children.apply(secret)).rejects.toThrow('"update" on the "finalizers" subresource of ServiceAccount');
    rules.push({ apiGroups: [""], resources: ["serviceaccounts/finalizers"], verbs: ["update"] });
    await admin.apply({ ...rbac("Role"), metadata, rules });
    await vi.waitFor(() => children.apply(secret), 60_000);
    await children.apply({ ...secret, stringData: { a: "1" } });
    expect(await children.delete(secret)).toBe(true);
  });
});

describe("the rule for a match", () => {
  const free = { apiVersion: "children.keelson.dev/v1", kind: "Free" };
  beforeAll(async () => {
    const open = { type: "object", "x-kubernetes-preserve-unknown-fields": true };
    const versions = [{ name: "v1", served: true, storage: true, schema: { openAPIV3Schema: open } }];
    const spec = {
      group: "children.keelson.dev",
      scope: "Namespaced",
      names: { kind: "Free", plural: "frees" },
      versions,
    };
    const metadata = { name: "frees.children.keelson.dev" };
    await cluster.sandbox.installCrds([
      { apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition", metadata, spec },
    ]);
  });

  const env = ["A", "B"].map((name) => ({ name, value: "1" }));
  const fieldRef = (more) => [{ name: "A", valueFrom: { fieldRef: { fieldPath: "metadata.name", ...more } } }];
  const keyRef = (more) => [{ name: "A", valueFrom: { secretKeyRef: { name: "a", key: "a", ...more } } }];
  const peers = [
    [],
    [{}],
    [{ from: [] }],
    [{ from: [{ namespaceSelector: {} }] }],
    [{ from: [{ namespaceSelector: {}, podSelector: {} }] }],
  ];
  const ports = [[{ port: 53 }], [{ port: 53, protocol: "UDP" }], [{ port: 53, protocol: "TCP" }]];
  const deployment = (container, pod = {}) => ({
    ...kinds.deployment,
    spec: {
      selector: { matchLabels: { app: "a" } },
      template: {
        metadata: { labels: { app: "a" } },
        spec: { ...pod, containers: [{ name: "a", image: "a", ...container }] },
      },
    },
  });
  const empties = [undefined, null, {}];
  /** Each is a list of manifests that differ in one field, in ways that are easily confused. */
  const families = [
    [undefined, [], env, env.toReversed(), [env[1]], [{ name: "A", value: "" }], [{ name: "A" }]].map((each) =>
      deployment({ env: each }),
    ),
    [fieldRef(), fieldRef({ apiVersion: "v1" }), keyRef(), keyRef({ optional: true }), keyRef({ optional: false })].map(
      (each) => deployment({ env: each }),
    ),
    [undefined, [], ["a"], ["a", "b"], [""]].map((args) => deployment({ args })),
    [undefined, "", "Always", "Never"].map((imagePullPolicy) => deployment({ imagePullPolicy })),
    [...empties, { cpu: 1 }, { cpu: "1000m" }, { cpu: "1001m" }, { cpu: 0 }].map((limits) =>
      deployment({ resources: { limits } }),
    ),
    ports.map(([{ port, protocol }]) => deployment({ ports: [{ containerPort: port, protocol }] })),
    [undefined, null, false, true].map((each) => deployment({ stdin: each }, { automountServiceAccountToken: each })),
    [...empties, { a: "" }, { a: "1" }, { a: "1", b: "2" }].map((nodeSelector) => deployment({}, { nodeSelector })),
    [undefined, ...peers, ...ports.map((each) => [{ ports: each }])].map((ingress) => ({
      ...policy,
      spec: { podSelector: {}, ingress },
    })),
    [...empties, { a: "" }, { a: "1" }, { a: "1000m" }, { a: "1", b: "2" }].map((data) => ({ ...configMap, data })),
    [...empties, { a: "" }, { a: "1" }, { a: "1", b: "2" }].map((stringData) => ({ ...secret, stringData })),
    [undefined, [], ["a.b/a"], ["a.b/a", "a.b/b"], ["a.b/b", "a.b/a"]].map((finalizers) => ({
      ...configMap,
      metadata: { finalizers },
    })),
    [...empties, [], "", 0, false, { a: 1 }, { a: null }, [{ a: 1 }], [{ a: 1, b: 2 }]].map((value) => ({
      ...free,
      spec: { value },
    })),
  ];

  test("whenever it finds no difference, an apply changes nothing", async () => {
    const { admin } = cluster;
    const owner = await admin.apply({ ...kinds.serviceAccount, metadata: { namespace: "default", name: "owner" } });
    // The server raises the generation for any apply with an empty list, though it stores none.
    const content = (object) => ({ ...object, metadata: { ...object.metadata, managedFields: [], generation: 0 } });
    let [count, matched] = [0, 0];
    const histories = fc.constantFrom(...families).chain((family) => {
      const step = fc.record({
        input: fc.constantFrom(...family),
        by: fc.constantFrom("op", "op", "applier", "editor"),
      });
      return fc.record({ family: fc.constant(family), steps: fc.array(step, { minLength: 1, maxLength: 3 }) });
    });
    const property = fc.asyncProperty(histories, async ({ family, steps }) => {
      const ref = { apiVersion: family[0].apiVersion, kind: family[0].kind, namespace: "default", name: `p${count++}` };
      const manifestOf = (input) => childManifest(input, ref, owner, "op");
      const apply = (input, options) => admin.apply(manifestOf(input), { fieldManager: "op", ...options });
      let live = await apply(steps[0].input);
      for (const { input, by } of steps.slice(1)) {
        const write = by === "editor" ? admin.patch(refOf(live), input) : apply(input, { fieldManager: by });
        // Two managers' values may be invalid together.
        live = await write.catch((error) => (error.code === 422 ? live : Promise.reject(error)));
      }
      for (const input of family.filter((each) => differences(manifestOf(each), live, "op").length === 0)) {
        matched++;
        expect(content(await apply(input, { dryRun: true })), JSON.stringify(input)).toEqual(content(live));
      }
    });
    await fc.assert(property, { numRuns: Number(process.env["KEELSON_RUNS"] ?? 60), endOnFailure: true });
    expect(matched).toBeGreaterThan(count / 2);
  });
});
