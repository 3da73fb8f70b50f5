import { afterAll, beforeAll, describe, test } from "vitest";
import { ObjectCache } from "../../src/kube/cache.ts";
import { connect, kinds, refOf } from "../../src/sdk/index.ts";
import { crd } from "../support/releases.ts";
import { atOnce, conditionOf, configKind, useOperators } from "../support/sdk.ts";

const { cluster, site } = useOperators();
let client;
beforeAll(async () => {
  client = await connect({ kubeconfig: cluster.sandbox.kubeconfig });
});
afterAll(() => client.close());

const status = { subresource: "status" };
const configMap = (namespace, name, data = {}) => ({ ...kinds.configMap, metadata: { namespace, name }, data });
const service = (name) => ({
  apiVersion: "v1",
  kind: "Service",
  metadata: { namespace: "default", name },
  spec: { type: "LoadBalancer", ports: [{ port: 80 }] },
});
const balanced = { loadBalancer: { ingress: [{ hostname: "lb.invalid" }] } };

describe.concurrent("caches", () => {
  test("nothing that the author is given is the cached object", async (context) => {
    const { expect } = context;
    const place = await site("copies", context);
    await place.configure();
    await client.create(configMap("copies", "read", { a: "1" }));
    const spoil = (object) => (object.metadata.finalizers = ["example.com/never-written"]);
    let maps, index, written;
    const { operator } = await place.start({ config: place.configRef }, (given) => {
      maps = given.watch({ ...kinds.configMap, namespace: "copies" });
      index = maps.index((object) => spoil(object) && ["all"]);
      const sync = async () => void (written ??= await given.client.apply(configMap("copies", "written")));
      given.controller({ name: "Copy", watches: [{ watch: maps, keys: (object) => spoil(object) && [] }], sync });
    });
    await expect.poll(() => written).toBeDefined();
    const read = () => [maps.get("read"), ...maps.list(), ...index.get("all"), operator.config.get()];
    [written, ...read()].forEach(spoil);
    expect(read().map(({ metadata }) => metadata.finalizers ?? [])).toEqual([[], [], [], [], [], []]);
  });

  test("an index follows writes and events, and reports an object that its function fails for", async (context) => {
    const { expect } = context;
    const place = await site("indexes", context);
    await client.create(configMap("indexes", "one", { to: "a,b" }));
    const targets = ({ data }) => data.to.split(",");
    const seenByListener = [];
    let maps, early;
    const { operator } = await place.start(atOnce, (given) => {
      maps = given.watch({ ...kinds.configMap, namespace: "indexes" });
      const keys = () => (seenByListener.push(early.keys("c")), []);
      given.controller({ name: "Index", watches: [{ watch: maps, keys }], sync() {} });
      early = maps.index(targets);
    });
    await expect.poll(place.versions).toEqual({ operator: "1.0.0" });
    const late = maps.index(targets);
    expect([early.keys("a"), late.keys("b")]).toEqual([["indexes/one"], ["indexes/one"]]);

    seenByListener.length = 0;
    const one = refOf(maps.get("one"));
    await operator.client.jsonPatch(one, [{ op: "replace", path: "/data/to", value: "c" }]);
    expect([late.keys("a"), late.get("c")[0].data]).toEqual([[], { to: "c" }]);
    expect(seenByListener[0]).toEqual(["indexes/one"]);

    await client.patch(one, { data: null });
    await expect
      .poll(() => place.condition("Degraded"))
      .toMatchObject({
        status: "True",
        message: expect.stringContaining("an index of ConfigMap leaves out indexes/one"),
      });
    expect(early.keys("c")).toEqual([]);
    await client.delete(one);
    await expect.poll(() => place.condition("Degraded")).toMatchObject({ status: "False" });
  });
});

describe.concurrent("a kind that is not served", () => {
  test("holds back Available and the version until its objects are synced, and is reported if it goes", async (context) => {
    const { expect } = context;
    const place = await site("late-kind", context);
    const kind = { apiVersion: "late.example/v1", kind: "Dial" };
    let syncs = 0;
    const { operator } = await place.start({ ...atOnce, availableAfterFirstPass: true }, (given) => {
      given.controller({
        name: "Dials",
        watches: [given.watch(kind)],
        sync() {
          syncs++;
        },
      });
    });
    const message = "OperatorWatchesDegraded: the server does not serve Dial in late.example/v1";
    const degraded = { status: "True", reason: "OperatorWatches_KindNotServed", message };
    await expect.poll(() => place.condition("Degraded")).toMatchObject(degraded);
    await expect
      .poll(async () => (await place.condition("Progressing")).message)
      .toMatch(/for the kind Dial.late.example$/);
    expect([syncs, await place.versions(), (await place.condition("Available")).status]).toEqual([1, {}, "Unknown"]);

    const definition = await client.apply(crd("late.example", "Dial", "Cluster"));
    await expect.poll(place.versions).toEqual({ operator: "1.0.0" });
    const recovered = await place.read();
    expect([syncs, conditionOf(recovered, "Available").status]).toEqual([2, "True"]);
    expect(conditionOf(recovered, "Degraded")).toMatchObject({ status: "False", message: "All is well" });

    const ref = { ...kind, name: "none" };
    expect(await client.delete(ref)).toBe(false);
    await client.delete(refOf(definition));
    await expect.poll(() => place.condition("Degraded")).toMatchObject(degraded);
    // This client's discovery still has the kind.
    await expect(client.delete(ref)).rejects.toMatchObject({ code: 404, reason: "KindNotServed" });
    expect(await operator.client.get(ref)).toBe(undefined);
  });

  test("is reported with the nearest kind, which is looked up once, unless the watch is optional", async (context) => {
    const { expect } = context;
    const place = await site("misspelt", context);
    const paths = [];
    place.proxy.setRule(({ path }) => void paths.push(path));
    await place.start({ ...atOnce, config: { ...configKind, kind: "Gadgets" } }, ({ watch }) => {
      watch({ apiVersion: "batch/v1", kind: "Deployment" });
      watch({ apiVersion: "v1", kind: "Secert", optional: true });
    });
    await expect
      .poll(async () => (await place.condition("Degraded"))?.message.split("\n"))
      .toEqual([
        "OperatorConfigDegraded: Gadgets.test.keelson.dev cluster does not exist; create its CRD first",
        "OperatorWatchesDegraded: the server does not serve Gadgets in test.keelson.dev/v1; did you mean Gadget in test.keelson.dev/v1?",
        "OperatorWatchesDegraded: the server does not serve Deployment in batch/v1; did you mean Deployment in apps/v1?",
      ]);
    await expect.poll(() => paths.filter((path) => path === "/apis/batch/v1").length).toBeGreaterThan(3);
    expect(paths.filter((path) => path === "/apis")).toHaveLength(1);
    expect(place.logs.filter(({ msg }) => msg === "a watch is waiting for its kind")).toHaveLength(2);
  });

  test("fails every call but get, with the nearest kind", async ({ expect }) => {
    const ref = { apiVersion: "core/v1", kind: "Configmap", name: "any" };
    const object = { ...ref, metadata: { name: "any" } };
    for (const [call, ...given] of [
      ["list", ref],
      ["delete", ref],
      ["patch", ref, {}],
      ["jsonPatch", ref, []],
      ["create", object],
      ["replace", object],
      ["apply", object],
    ])
      await expect(client[call](...given)).rejects.toThrow("Configmap in core/v1; did you mean ConfigMap in v1?");
  });

  test("makes get return nothing, and warn once", async (context) => {
    const { expect } = context;
    const place = await site("got-nothing", context);
    const { operator } = await place.start({}, () => {});
    for (const kind of ["Secert", "Secert", "Secret"])
      expect(await operator.client.get({ apiVersion: "v1", kind, name: "none" })).toBe(undefined);
    expect(place.logs.flatMap(({ warning }) => warning ?? [])).toEqual([
      "get finds nothing, as the server does not serve Secert in v1; did you mean Secret in v1?",
    ]);
  });

  test("is found when its CRD is made again with another plural or scope", async ({ expect, onTestFinished }) => {
    const kind = { apiVersion: "moved.example/v1", kind: "Knob" };
    const ref = { ...kind, namespace: "default", name: "one" };
    const [reader, writer] = await Promise.all([1, 2].map(() => connect({ kubeconfig: cluster.sandbox.kubeconfig })));
    onTestFinished(() => [reader, writer].forEach((each) => each.close()));
    for (const [plural, scope] of [
      ["knobs", "Namespaced"],
      ["knobbies", "Namespaced"],
      ["knobbies", "Cluster"],
      ["knobbies", "Namespaced"],
    ]) {
      const definition = crd("moved.example", "Knob", scope);
      definition.metadata.name = `${plural}.moved.example`;
      definition.spec.names.plural = plural;
      await cluster.sandbox.installCrds([definition]);
      await writer.create({ ...kind, metadata: { name: "one" }, spec: { plural, scope } });
      expect((await reader.get(ref))?.spec).toEqual({ plural, scope });
      await client.delete(refOf(definition));
      await expect.poll(() => client.get(refOf(definition))).toBe(undefined);
    }
  });

  test("is a warning for a cache outside the SDK, which has no condition for it", async ({
    expect,
    onTestFinished,
  }) => {
    const [stop, warnings] = [new AbortController(), []];
    onTestFinished(() => stop.abort());
    const log = { debug() {}, warn: ({ error }) => warnings.push(error) };
    const cache = new ObjectCache(cluster.admin, { apiVersion: "v1", kind: "Absent" }, { log, signal: stop.signal });
    await cache.ready;
    await expect.poll(() => warnings).toEqual(["the server does not serve Absent in v1"]);
  });
});

describe.concurrent("writes", () => {
  const addOption = 'with the option { subresource: "status" }';
  const dropOption = 'without the option "subresource"';

  test("a write of fields that the status subresource would leave out throws", async ({ expect }) => {
    const read = await client.create(service("ignored"));
    const ref = refOf(read);
    const { spec, ...bare } = service("ignored");
    await expect(client.patch(ref, { status: balanced })).rejects.toThrow(addOption);
    await expect(client.patch(ref, { status: null })).rejects.toThrow(addOption);
    await expect(client.jsonPatch(ref, [{ op: "add", path: "/status", value: balanced }])).rejects.toThrow(addOption);
    await expect(client.apply({ ...bare, status: balanced })).rejects.toThrow(addOption);
    await expect(client.replace({ ...read, status: balanced })).rejects.toThrow(addOption);
    await expect(client.patch(ref, { spec, status: balanced }, status)).rejects.toThrow(dropOption);
    await expect(client.jsonPatch(ref, [{ op: "remove", path: "/spec/type" }], status)).rejects.toThrow(dropOption);
    expect(await client.get(ref)).toEqual(read);
    await expect(client.apply({ ...read, status: balanced })).rejects.toThrow(addOption);

    const gadget = refOf(await client.create({ ...configKind, metadata: { name: "labelled" }, spec: {} }));
    const labelled = { metadata: { labels: { a: "b" } }, status: { count: 1 } };
    await expect(client.patch(gadget, labelled, status)).rejects.toThrow("ignores metadata.labels");
  });

  test("an object that was read can be changed and written back, in every way", async ({ expect }) => {
    const ref = refOf(await client.create(service("whole")));
    let read = await client.jsonPatch(ref, [{ op: "add", path: "/status", value: balanced }], status);
    const first = read;
    const writes = { replace: client.replace, apply: client.apply, patch: (object) => client.patch(ref, object) };
    for (const [by, write] of Object.entries(writes)) {
      read.metadata.labels = { by };
      read = await write(read);
      expect(read).toMatchObject({ metadata: { labels: { by } }, status: balanced });
    }
    await expect(client.apply(first)).rejects.toMatchObject({ code: 409 });
    expect(first.metadata.managedFields).not.toHaveLength(0);
    const both = { ...read, spec: { ...read.spec, sessionAffinity: "ClientIP" }, status: { loadBalancer: {} } };
    const { metadata } = await client.replace(both);
    expect((await client.replace({ ...both, metadata }, status)).status).toEqual({ loadBalancer: {} });
  });

  test("an ignored status that is only old, or a manifest's, is no error", async (context) => {
    const { expect } = context;
    const { operator } = await (await site("old-status", context)).start({}, () => {});
    const manifest = { ...configKind, metadata: { name: "old-status" }, spec: {}, status: { count: 0 } };
    const ref = refOf(await client.create({ ...manifest, status: undefined }));
    const old = await client.patch(ref, { status: { count: 1 } }, status);
    const { resourceVersion } = (await client.patch(ref, { status: { count: 2 } }, status)).metadata;
    const write = (verb, object, metadata) =>
      operator.client[verb]({ ...object, metadata: { ...object.metadata, ...metadata } });
    await expect.poll(() => operator.client.patch(ref, {})).toBeDefined();
    expect((await write("replace", manifest, { resourceVersion })).status).toEqual({ count: 2 });
    expect((await write("apply", old, { resourceVersion: undefined })).status).toEqual({ count: 2 });
    const copy = await write("apply", old, { name: "copied-status", uid: undefined, resourceVersion: undefined });
    expect(copy.metadata.name).toBe("copied-status");
  });

  test("a missing status subresource is told from a missing object", async ({ expect }) => {
    await cluster.sandbox.installCrds([crd("bare.example", "Memo", "Cluster")]);
    const ref = refOf(await client.create({ apiVersion: "bare.example/v1", kind: "Memo", metadata: { name: "a" } }));
    await expect(client.patch(ref, { status: {} }, status)).rejects.toThrow(
      "Memo.bare.example has no status subresource",
    );
    await expect(client.patch(refOf(service("none")), { status: {} }, status)).rejects.toThrow('"none" not found');
  });

  test("each sort of patch refuses the other's body", async ({ expect }) => {
    const ref = refOf(service("none"));
    await expect(client.patch(ref, [])).rejects.toThrow("pass a list of operations to jsonPatch");
    await expect(client.jsonPatch(ref, {})).rejects.toThrow("pass a merge patch to patch");
  });

  test("a status or labels that the server does store are no error", async ({ expect }) => {
    const node = await client.create({ ...kinds.node, metadata: { name: "stored" }, status: { phase: "Running" } });
    expect(node.status.phase).toBe("Running");
    const labels = { a: "b" };
    expect((await client.patch(refOf(node), { metadata: { labels } }, status)).metadata.labels).toEqual(labels);
    await client.apply(crd("plain.example", "Note", "Cluster"));
    const note = { apiVersion: "plain.example/v1", kind: "Note", metadata: { name: "plain" } };
    await expect.poll(() => client.apply({ ...note, status: { read: 1 } })).toMatchObject({ status: { read: 1 } });
    expect((await client.patch(refOf(note), { status: { read: 2 } })).status).toEqual({ read: 2 });
  });

  test("an object needs an API version, a kind and a name, or a prefix for one", async ({ expect }) => {
    const prefixed = { ...kinds.configMap, metadata: { generateName: "some-" } };
    await expect(client.create({ metadata: { name: "a" } })).rejects.toThrow(
      "create was given no apiVersion and no kind",
    );
    await expect(client.replace(kinds.secret)).rejects.toThrow("replace of Secret was given no metadata.name");
    await expect(client.apply(prefixed)).rejects.toThrow("apply of ConfigMap was given no metadata.name");
    await expect(client.delete(kinds.secret)).rejects.toThrow("delete of Secret was given no name");
    expect((await client.create(prefixed)).metadata.name).toMatch(/^some-\w+/);
  });

  test("a field named as in client-node's classes is refused, unless it is data", async ({ expect }) => {
    const spec = { podSelector: {}, ingress: [{ _from: [{ podSelector: {} }] }] };
    const policy = { apiVersion: "networking.k8s.io/v1", kind: "NetworkPolicy", metadata: { name: "closed" }, spec };
    for (const write of [client.create, client.apply]) await expect(write(policy)).rejects.toThrow("_from");
    const ref = refOf(await client.create({ ...policy, spec: { podSelector: {} } }));
    await expect(client.replace(policy)).rejects.toThrow("_from");
    await expect(client.patch(ref, { spec })).rejects.toThrow("_from");
    await expect(client.jsonPatch(ref, [{ op: "add", path: "/spec", value: spec }])).rejects.toThrow("_from");
    expect((await client.create(configMap("default", "data", { _from: "x" }))).data).toEqual({ _from: "x" });
  });

  test("a JSON patch names the operation that failed, and a failed test is a conflict", async ({ expect }) => {
    const ref = refOf(await client.create({ ...kinds.secret, metadata: { name: "patched" }, data: { a: "YQ==" } }));
    const expects = (value) => ({ op: "test", path: "/data/a", value });
    const remove = (key) => ({ op: "remove", path: `/data/${key}` });
    await expect(client.jsonPatch(ref, [expects("YQ=="), expects("Yg=="), remove("a")])).rejects.toMatchObject({
      code: 409,
      reason: "TestFailed",
      message:
        "the JSON patch of Secret default/patched failed at operation 2 (test /data/a): the value is not as expected",
    });
    await expect(client.jsonPatch(ref, [expects("YQ=="), remove("a"), remove("b")])).rejects.toMatchObject({
      code: 422,
      message: expect.stringContaining("operation 3 (remove /data/b)"),
    });
    const moved = await client.jsonPatch(ref, [expects("YQ=="), { op: "move", from: "/data/a", path: "/data/b" }]);
    expect(moved.data).toEqual({ b: "YQ==" });
  });

  test("each warning is logged once, and a sync's error has its causes", async (context) => {
    const { expect } = context;
    const place = await site("warned", context);
    const { operator } = await place.start(atOnce, (given) => {
      const sync = () => Promise.reject({ message: "no quota", cause: new Error("disk full"), token: "hunter2" });
      given.controller({ name: "Warn", sync });
    });
    await expect.poll(async () => (await place.condition("Degraded"))?.message).toMatch(/: no quota: disk full$/);
    for (const name of ["a", "b"]) {
      await operator.client.create({ ...configMap("warned", name), dta: {} });
      await operator.client.create({ ...service(`warned-${name}`), status: balanced });
    }
    expect(place.logs.flatMap(({ warning }) => warning ?? [])).toEqual([
      'unknown field "dta"',
      expect.stringContaining("the server ignores status in this create of a Service"),
    ]);
  });
});
