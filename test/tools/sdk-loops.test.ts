import { getEventListeners, once } from "node:events";
import { beforeAll, describe, test } from "vitest";
import * as z from "zod";
import {
  ApiError,
  checkClusterOperator,
  crdFor,
  defineKind,
  generationChanged,
  kinds,
  labelsChanged,
  refOf,
} from "../../src/sdk/index.ts";
import { runNode } from "../support/examples.ts";
import { atOnce, conditionOf, configKind, deferred, useOperators } from "../support/sdk.ts";

const { cluster, site } = useOperators();
const Clock = defineKind({
  group: "test.keelson.dev",
  kind: "Clock",
  plural: "clocks",
  spec: z.object({ zone: z.string().default("UTC") }),
  status: z.object({ at: z.string().optional() }),
});
beforeAll(() => cluster.sandbox.installCrds([crdFor(Clock)]));
const clockKind = { apiVersion: Clock.apiVersion, kind: Clock.kind };
const clocksIn = (namespace) => Object.assign({ namespace }, Clock);
const createClock = async (namespace, name = "a") =>
  refOf(await cluster.admin.apply({ ...clockKind, metadata: { namespace, name }, spec: {} }));

/** Its retry is an hour away, so every further run was caused by an event. */
const longFailure = () => new ApiError(403, "no luck", { retryAfterMs: 3_600_000 });
const map = (namespace, name, data = {}) => ({ ...kinds.configMap, metadata: { namespace, name }, data });
const mapsIn = (namespace, more = {}) => ({ ...kinds.configMap, namespace, ...more });
const holder = async (name) =>
  (await cluster.admin.get({ ...kinds.lease, namespace: name, name: `${name}-lock` })).spec.holderIdentity;

/** Resolves once the watch has reported all earlier changes, and their runs have had two round trips to begin. */
async function caughtUp({ expect }, watch, namespace) {
  const marker = await cluster.admin.apply(map(namespace, "marker", { id: crypto.randomUUID() }));
  await expect.poll(() => watch.get("marker")?.metadata.resourceVersion).toBe(marker.metadata.resourceVersion);
  await cluster.admin.get(refOf(marker));
}

/** As `caughtUp`, for a watch of Clocks. The marker is a key too. */
async function clocksCaughtUp({ expect }, clocks, namespace) {
  const marker = await createClock(namespace, `marker-${crypto.randomUUID()}`);
  await expect.poll(() => clocks.get(marker.name)).toBeDefined();
  await cluster.admin.get(marker);
}

describe.concurrent("stopping", () => {
  test("keeps the lease until a sync that ignores it has ended, and refuses that sync's writes", async (context) => {
    const { expect } = context;
    const { start } = await site("hung", context);
    const [began, hang] = [deferred(), deferred()];
    const sync = () => (began.resolve(), hang.promise);
    const { stop, operator } = await start({}, ({ controller }) => void controller({ name: "Web", sync }));
    await began.promise;
    await stop();
    expect(await holder("hung")).not.toBe("");
    await expect(operator.client.apply(map("hung", "late"))).rejects.toMatchObject({
      reason: "NotLeader",
      message: expect.stringContaining("the operator has stopped"),
    });
    hang.resolve();
    await expect.poll(() => holder("hung")).toBe("");
  });

  test.for([
    ["in flight", "in-flight", () => undefined],
    ["cancelled", "cancelled", (signal) => ({ signal })],
  ])("releases the lease only after a write that is %s has landed", async ([, name, optionsOf], context) => {
    const { expect } = context;
    const { start, proxy } = await site(name, context);
    proxy.setRule(({ path }) => (path.includes("/configmaps") ? { delayMs: 1_000 } : undefined));
    const { stop } = await start({}, ({ client, controller }) => {
      const sync = (_key, { signal }) => void client.apply(map(name, "a"), optionsOf(signal)).catch(() => {});
      controller({ name: "Web", sync });
    });
    await expect.poll(() => proxy.delayed.size, { interval: 10 }).toBe(1);
    await stop();
    await expect.poll(() => cluster.admin.get(refOf(map(name, "a")))).toBeDefined();
    const written = await cluster.admin.get(refOf(map(name, "a")));
    const lease = await cluster.admin.get({ ...kinds.lease, namespace: name, name: `${String(name)}-lock` });
    expect(lease.spec.holderIdentity).toBe("");
    expect(Number(lease.metadata.resourceVersion)).toBeGreaterThan(Number(written.metadata.resourceVersion));
  });

  test.for([
    ["SIGTERM", "terminated", 'process.kill(process.pid, "SIGTERM")', 0],
    ["an uncaught error", "crashed", 'setTimeout(() => { throw new Error("no luck"); })', 1],
  ])("after %s leaves the lease to expire while a sync runs", async ([, name, end, code], context) => {
    const { expect } = context;
    await site(name, context);
    const program = `import { runOperator } from "keelson/sdk";
      await runOperator({ name: "${name}", namespace: "${name}" }, ({ controller }) => {
        controller({ name: "Web", sync: () => new Promise(() => { ${end}; }) });
      });`;
    const { exited } = runNode(
      ["--input-type=module", "-e", program],
      { KUBECONFIG: cluster.sandbox.kubeconfig },
      context,
    );
    expect(await exited).toBe(code);
    expect(await holder(name)).not.toBe("");
  });
});

describe.concurrent("a key that triggers itself", () => {
  test("is slowed and reported without holding back the version, until the loop ends", async (context) => {
    const { expect } = context;
    const { start, condition, logs, read } = await site("timestamp", context);
    const secret = { ...kinds.secret, metadata: { namespace: "timestamp", name: "a" } };
    await cluster.admin.apply(secret);
    let writes = 0;
    const { metric } = await start({ ...atOnce, availableAfterFirstPass: true }, ({ client, controller, watch }) => {
      const secrets = watch({ ...kinds.secret, namespace: "timestamp" });
      async function sync(key) {
        if (!secrets.get(key).metadata.labels)
          await client.patch(refOf(secret), { stringData: { at: `hush-${++writes}` } });
      }
      controller({ name: "Stamp", for: secrets, sync });
    });
    const message = expect.stringContaining("Secret timestamp/a (data.at)");
    await expect
      .poll(() => condition("EvaluationConditionsDetected"))
      .toMatchObject({ status: "True", reason: "StampLoop_SelfTriggered", message });
    expect(writes).toBeLessThan(22);
    expect(logs).toContainEqual(expect.objectContaining({ controller: "Stamp", key: "timestamp/a", msg: message }));
    expect(JSON.stringify([logs, await read()])).not.toMatch(/hush|aHVzaC/);
    expect(await metric('operator_self_triggering_keys{controller="Stamp"}')).toBe(1);
    expect(checkClusterOperator(await read(), { version: "1.0.0" })).toEqual([]);

    await cluster.admin.patch(refOf(secret), { metadata: { labels: { done: "true" } } });
    await expect.poll(() => condition("EvaluationConditionsDetected")).toBeUndefined();
    expect(await metric('operator_self_triggering_keys{controller="Stamp"}')).toBe(0);
  });

  test.for([
    ["controller", "sync"],
    ["reconciler", "reconcile"],
  ])("is slowed in a %s that patches a time into the status", async ([declare, work], context) => {
    const { expect } = context;
    const namespace = `patching-${declare}`;
    const { start, condition } = await site(namespace, context);
    const ref = await createClock(namespace);
    let writes = 0;
    await start({}, (operator) => {
      const stamp = () => operator.client.patch(ref, { status: { at: `${++writes}` } }, { subresource: "status" });
      operator[declare]({ name: "Stamp", for: operator.watch(clocksIn(namespace)), [work]: stamp });
    });
    await expect
      .poll(async () => (await condition("EvaluationConditionsDetected"))?.message)
      .toContain(`Clock.test.keelson.dev ${namespace}/a (status.at)`);
    expect(writes).toBeLessThan(22);
  });

  test("is slowed although every other sync fails", async (context) => {
    const { expect } = context;
    const { start, condition } = await site("flapping", context);
    const ref = await createClock("flapping");
    let runs = 0;
    await start({}, ({ client, controller, watch }) => {
      async function sync() {
        await client.patch(ref, { status: { at: `${++runs}` } }, { subresource: "status" });
        if (runs % 2) throw new Error("no luck");
      }
      controller({ name: "Flap", for: watch(clocksIn("flapping")), sync });
    });
    await expect
      .poll(() => condition("EvaluationConditionsDetected"))
      .toMatchObject({ reason: "FlapLoop_SelfTriggered" });
    expect(runs).toBeLessThan(44);
  });

  test("is no loop if it steps through ten phases", async (context) => {
    const { expect } = context;
    const { start, logs } = await site("phases", context);
    const ref = await createClock("phases");
    let isDone = false;
    await start({}, ({ client, controller, watch }) => {
      const clocks = watch(clocksIn("phases"));
      async function sync(key) {
        const phase = Number(clocks.get(key).status?.at ?? 0);
        isDone = phase === 10;
        if (!isDone) await client.patch(ref, { status: { at: `${phase + 1}` } }, { subresource: "status" });
      }
      controller({ name: "Phases", for: clocks, sync });
    });
    await expect.poll(() => isDone).toBe(true);
    expect(logs.filter(({ msg }) => msg.includes("slowed"))).toEqual([]);
  });
});

describe.concurrent("a failing key's backoff", () => {
  const patch = (client, ref, n) => client.patch(ref, { data: { error: `${n}` } });
  test.for([
    ["a patch", "patch", {}, patch],
    [
      "a JSON patch",
      "json-patch",
      {},
      (client, ref, n) => client.jsonPatch(ref, [{ op: "add", path: "/data", value: { error: `${n}` } }]),
    ],
    ["a patch under a metadata-only watch", "metadata", { metadataOnly: true }, patch],
    [
      "a patch whose response is metadata only",
      "unrecorded",
      {},
      (client, ref) => client.patch(ref, { data: { a: "b" } }, { metadataOnly: true }),
    ],
    [
      "creates and deletes under a field selector",
      "fields",
      { fieldSelector: "metadata.name!=none" },
      async (client, { namespace }) => {
        await client.delete(
          refOf(await client.create({ ...kinds.configMap, metadata: { namespace, generateName: "child-" } })),
        );
        await client.delete(refOf(await client.create(map(namespace, "child"))));
        await client.create(map(namespace, "child"));
        await client.delete(refOf(map(namespace, "child")));
      },
    ],
    [
      "an object that leaves the selector",
      "leaves",
      { labelSelector: "!gone" },
      async (client, { namespace }, n) => {
        const child = await client.create(map(namespace, `child-${n}`));
        await client.patch(refOf(child), { metadata: { labels: { gone: "true" } } });
      },
    ],
  ])("survives %s, but not someone else's change", async ([, name, selection, write], context) => {
    const { expect } = context;
    const { start, logs } = await site(name, context);
    const ref = refOf(await cluster.admin.apply(map(name, "a")));
    let [runs, maps] = [0, undefined];
    await start({}, ({ client, controller, watch }) => {
      maps = watch(mapsIn(name, selection));
      const keys = ({ metadata }) => (metadata.name === "marker" ? [] : ["a"]);
      async function sync(key, { requeueAfter }) {
        if (key !== "a") return;
        await write(client, ref, ++runs);
        requeueAfter(0);
        throw longFailure();
      }
      controller({ name: "Maps", watches: [{ watch: maps, keys }], sync });
    });
    for (const expected of [1, 2]) {
      await expect.poll(() => logs.some(({ failures }) => failures === expected)).toBe(true);
      await caughtUp(context, maps, name);
      expect(runs).toBe(expected);
      await cluster.admin.patch(ref, { data: { user: `${expected}` } });
    }
  });

  test.for(["controller", "reconciler"])("survives a changing error in the status, in a %s", async (sort, context) => {
    const { expect } = context;
    const namespace = `erring-${sort}`;
    const { start } = await site(namespace, context);
    const ref = await createClock(namespace);
    const failedAt = [];
    function fail() {
      throw new Error(`try ${failedAt.push(performance.now())}`);
    }
    await start({}, ({ client, controller, reconciler, watch }) => {
      const options = { name: "Clocks", for: watch(clocksIn(namespace)) };
      const report = () =>
        client.patch(ref, { status: { at: `try ${failedAt.length + 1}` } }, { subresource: "status" });
      if (sort === "controller") controller({ ...options, sync: () => report().then(fail) });
      else reconciler({ ...options, reconcile: fail });
    });
    await expect.poll(async () => JSON.stringify((await cluster.admin.get(ref)).status ?? {})).toMatch(/try [7-9]/);
    await expect.poll(() => failedAt.length).toBeGreaterThan(6);
    // The sixth backoff is 1.6 s, less a quarter for jitter.
    expect(failedAt[6] - failedAt[5]).toBeGreaterThan(1_190);
  });

  test.for(["before", "after"])("survives a write whose event comes %s its response", async (order, context) => {
    const { expect } = context;
    const { start, logs, proxy } = await site(order, context);
    const ref = refOf(await cluster.admin.apply(map(order, "a")));
    let [runs, maps] = [0, undefined];
    await start({}, ({ client, controller, watch }) => {
      maps = watch(mapsIn(order));
      async function sync(key) {
        if (key !== `${order}/a`) return;
        await expect.poll(proxy.watchedPaths).toContainEqual(expect.stringContaining("/configmaps"));
        const release = order === "before" ? proxy.holdReplies("/configmaps/a") : proxy.holdEvents("/configmaps");
        const written = patch(client, ref, ++runs);
        await expect.poll(() => maps.get("a").data).toEqual({ error: `${runs}` });
        release();
        await written;
        throw longFailure();
      }
      controller({ name: "Maps", for: maps, sync });
    });
    await expect.poll(() => logs.some(({ failures }) => failures)).toBe(true);
    await caughtUp(context, maps, order);
    expect(runs).toBe(1);
  });

  test("ends for someone else's change that the response to its own write overtook", async (context) => {
    const { expect } = context;
    const { start, proxy } = await site("overtaken", context);
    const ref = refOf(await cluster.admin.apply(map("overtaken", "a")));
    let runs = 0;
    await start({}, ({ client, controller, watch }) => {
      async function sync() {
        if (++runs > 1) return;
        await expect.poll(proxy.watchedPaths).toContainEqual(expect.stringContaining("/configmaps"));
        const release = proxy.holdEvents("/configmaps");
        // With the operator's field manager, so that only the late event shows whose change it was.
        await cluster.admin.patch(ref, { data: { user: "1" } }, { fieldManager: "overtaken" });
        await client.patch(ref, { data: { n: "1" } });
        release();
        throw longFailure();
      }
      controller({ name: "Maps", for: watch(mapsIn("overtaken")), sync });
    });
    await expect.poll(() => runs).toBeGreaterThan(1);
  });

  test("survives the writes of other failing keys and controllers to a plain watch", async (context) => {
    const { expect } = context;
    const { start, logs } = await site("mutual", context);
    for (const name of ["a", "b"]) await cluster.admin.apply(map("mutual", name));
    let runs = 0;
    const { metric } = await start({}, ({ client, controller, watch }) => {
      const maps = watch(mapsIn("mutual"));
      async function sync() {
        await client.patch(refOf(map("mutual", "a")), { data: { error: `${++runs}` } });
        throw longFailure();
      }
      for (const name of ["One", "Two"]) controller({ name, for: maps, watches: [maps], sync });
    });
    const failed = () => logs.filter(({ failures }) => failures).length;
    const isIdle = async () => (await metric('operator_queue_depth{controller="One"}')) === 0 && failed() === runs;
    await expect.poll(async () => runs >= 4 && (await isIdle())).toBe(true);
    for (let n = 0; n < 20; n++) await cluster.admin.get(refOf(map("mutual", "a")));
    // Each key's first write may run each other key once more: nobody knows yet that it will fail.
    expect(runs).toBeLessThanOrEqual(4 * 4);
  });

  test("ends when a healthy controller writes what it lacked", async (context) => {
    const { expect } = context;
    const { start, versions, logs } = await site("supplied", context);
    await start({}, ({ client, controller, watch }) => {
      const maps = watch(mapsIn("supplied"));
      controller({
        name: "User",
        watches: [maps],
        sync: () => (maps.get("a") ? undefined : Promise.reject(longFailure())),
      });
      async function supply() {
        await expect.poll(() => logs.some(({ failures }) => failures)).toBe(true);
        await client.apply(map("supplied", "a"));
      }
      controller({ name: "Supplier", sync: supply });
    });
    await expect.poll(versions).toEqual({ operator: "1.0.0" });
  });
});

describe.concurrent("a reconciler", () => {
  test.for([
    ["succeeds", () => {}],
    ["fails", () => Promise.reject(new ApiError(503, "no luck", { retryAfterMs: 3_600_000 }))],
  ])("that %s is not run again by its own finalizer, status and children", async ([namespace, end], context) => {
    const { expect } = context;
    const { start } = await site(namespace, context);
    const ref = await createClock(namespace);
    let [runs, clocks, maps] = [0, undefined, undefined];
    await start({}, ({ reconciler, watch }) => {
      [clocks, maps] = [watch(clocksIn(namespace)), watch(mapsIn(namespace))];
      async function reconcile({ metadata }, { children, setStatus }) {
        if (metadata.name !== "a") return;
        setStatus({ at: `${++runs}` });
        await children.apply({ ...kinds.configMap, data: { at: `${runs}` } });
        await end();
      }
      const finalizer = { name: "test.keelson.dev/clock", cleanup() {} };
      reconciler({ name: "Clocks", for: clocks, owns: [kinds.configMap], finalizer, reconcile });
    });
    for (const expected of [1, 2]) {
      await expect.poll(async () => (await cluster.admin.get(ref)).status?.at).toBe(`${expected}`);
      await Promise.all([clocksCaughtUp(context, clocks, namespace), caughtUp(context, maps, namespace)]);
      expect(runs).toBe(expected);
      await cluster.admin.patch(ref, { spec: { zone: `UTC+${expected}` } });
    }
  });

  test("with a filter that passes nothing still keeps its finalizer, and cleans up", async (context) => {
    const { expect } = context;
    const { start } = await site("unmoved", context);
    const ref = await createClock("unmoved");
    const ran = [];
    let clocks;
    await start({}, ({ reconciler, watch }) => {
      clocks = watch(clocksIn("unmoved")).when(() => false);
      const record = (what) => (clock) => {
        if (clock.metadata.name === "a") ran.push(what);
      };
      const finalizer = { name: "test.keelson.dev/clock", cleanup: record("cleanup") };
      reconciler({ name: "Clocks", for: clocks, finalizer, reconcile: record("reconcile") });
    });
    await expect.poll(async () => conditionOf(await cluster.admin.get(ref), "Ready")?.status).toBe("True");
    await cluster.admin.patch(ref, { spec: { zone: "CET" } });
    await clocksCaughtUp(context, clocks, "unmoved");
    expect(ran).toEqual(["reconcile"]);

    await cluster.admin.patch(ref, { metadata: { finalizers: null } });
    await expect.poll(async () => (await cluster.admin.get(ref)).status.observedGeneration).toBe(2);
    await cluster.admin.delete(ref);
    await expect.poll(() => cluster.admin.get(ref)).toBeUndefined();
    expect(ran).toEqual(["reconcile", "reconcile", "cleanup"]);
  });
});

describe.concurrent("a filtered watch", () => {
  test("runs keys only for changes that pass, and holds back no version", async (context) => {
    const { expect } = context;
    const { start, configure, configRef, versions } = await site("filtered", context);
    await configure();
    const ref = refOf(await cluster.admin.apply(map("filtered", "a", { a: "a" })));
    const ran = [];
    let [maps, gadgets, web] = [];
    await start({}, ({ controller, watch, operand }) => {
      [maps, gadgets, web] = [watch(mapsIn("filtered")), watch({ ...configKind, name: "filtered" }), operand("web")];
      const keys = ({ metadata }) => (metadata.name === "a" ? [metadata.labels?.key ?? "none"] : []);
      const watches = [{ watch: maps.when(generationChanged), keys }];
      controller({ name: "Gadgets", for: gadgets.when(generationChanged), watches, sync: (key) => void ran.push(key) });
    });
    await expect.poll(() => ran).toEqual(["filtered", "none"]);
    await cluster.admin.patch(configRef, { status: { count: 1 } }, { subresource: "status" });
    await cluster.admin.patch(ref, { metadata: { labels: { key: "new" } } });
    await expect.poll(() => gadgets.when(labelsChanged).get("filtered").status).toEqual({ count: 1 });
    await caughtUp(context, maps, "filtered");
    web.setRolledOut(true);
    await expect.poll(versions).toEqual({ operator: "1.0.0", web: "1.0.0" });
    expect(ran).toEqual(["filtered", "none"]);

    await configure({ logLevel: "Debug" });
    await cluster.admin.patch(ref, { data: { a: "b" } });
    await expect.poll(() => ran.slice(2).toSorted((a, b) => a.localeCompare(b))).toEqual(["filtered", "new"]);
  });

  test("loses no change to a filter that throws, and lends it no cached object", async (context) => {
    const { expect } = context;
    const { start, logs } = await site("throwing", context);
    const ref = refOf(await cluster.admin.apply(map("throwing", "a", { n: "1" })));
    const read = [];
    await start({}, ({ controller, watch }) => {
      const maps = watch(mapsIn("throwing")).when((object) => {
        object.data.n = "filter";
        throw new Error("no luck");
      });
      const keys = (object) => ((object.data.n = "keys"), []);
      controller({
        name: "Maps",
        for: maps,
        watches: [{ watch: maps, keys }],
        sync: (key) => void read.push(maps.get(key).data.n),
      });
    });
    await expect.poll(() => read).toEqual(["1"]);
    await cluster.admin.patch(ref, { data: { n: "2" } });
    await expect.poll(() => read).toEqual(["1", "2"]);
    expect(logs).toContainEqual(expect.objectContaining({ object: "ConfigMap throwing/a", error: "no luck" }));
  });
});

describe.concurrent("a sync's signal", () => {
  test("aborts at the deadline, which is a failure even if the sync then returns", async (context) => {
    const { expect } = context;
    const { start, condition, versions } = await site("deadline", context);
    let reason;
    async function sync(_key, { signal }) {
      await once(signal, "abort");
      reason ??= signal.reason;
    }
    await start(atOnce, ({ controller }) => void controller({ name: "Web", deadlineMs: 300, sync }));
    const message = "sync has not ended within its deadline of 0.3 s";
    await expect
      .poll(() => condition("Degraded"))
      .toMatchObject({ reason: "WebController_SyncError", message: expect.stringContaining(message) });
    expect([reason.name, reason.message, await versions()]).toEqual(["TimeoutError", message, {}]);
  });

  test("outlives its sync until the operator stops, and leaves no listener", async (context) => {
    const { expect } = context;
    const { start } = await site("outlives", context);
    const [signals, listeners] = [[], []];
    const { stop } = await start({}, (operator) => {
      function sync(_key, { signal, requeueAfter }) {
        listeners.push(getEventListeners(operator.signal, "abort").length);
        if (signals.push(signal) < 100) requeueAfter(0);
      }
      operator.controller({ name: "Web", deadlineMs: 20, sync });
    });
    await expect.poll(() => signals.length).toBe(100);
    expect(listeners.at(-1) - listeners[0]).toBeLessThan(10);
    expect(signals.filter(({ aborted }) => aborted)).toEqual([]);
    await stop();
    expect(signals.filter(({ aborted }) => !aborted)).toEqual([]);
  });
});
