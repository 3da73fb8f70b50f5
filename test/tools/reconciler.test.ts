import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { beforeAll, describe, expect, test, vi } from "vitest";
import * as z from "zod";
import { conditionsGate } from "../../src/rollout/readiness/conditions.ts";
import { done } from "../../src/rollout/readiness/verdict.ts";
import { crdFor, defineKind, generationChanged, type KindRef, kinds, StalledError } from "../../src/sdk/index.ts";
import { atOnce, conditionOf, deferred, useOperators } from "../support/sdk.ts";

const { cluster, site } = useOperators();
const group = "reconciler.keelson.dev";
const names = { group, kind: "Web", plural: "webs" };
const spec = z.object({ size: z.int().default(1) });
const Web = defineKind({ ...names, spec, status: z.object({ id: z.string().max(20), tier: z.string() }) });
const Bare = defineKind({ group, kind: "Bare", plural: "bares", spec });
const [ours, theirs] = ["example.com/ours", "example.com/theirs"];

beforeAll(async () => {
  const bare = crdFor(Bare);
  delete bare.spec.versions[0].subresources;
  await cluster.sandbox.installCrds([crdFor(Web), bare]);
});

const until = (check) => vi.waitUntil(check, { timeout: 60_000, interval: 50 });
const fail = (message) => {
  throw new Error(message);
};

/** A namespace, and an operator with one reconciler for the objects of `kind` in it. */
async function tenants(namespace, context, kind: KindRef = Web) {
  const { admin } = cluster;
  const operator = await site(namespace, context);
  const ref = (name = "a") => ({ ...kind, namespace, name });
  const get = (name = "a") => admin.get(ref(name));
  const writes = [];
  const record = ({ method, path }) => {
    if (method !== "GET" && path.includes(group)) writes.push(`${method} ${path.split("/webs/")[1]}`);
  };
  operator.proxy.setRule(record);
  return {
    ...operator,
    admin,
    ref,
    get,
    writes,
    put: (name = "a", body = {}, metadata = {}) =>
      admin.apply({ ...kind, metadata: { namespace, name, ...metadata }, ...body }),
    /** Waits until the object's Ready condition has this reason for its generation, and returns the object. */
    reaches: (reason, name = "a") =>
      until(async () => {
        const object = await get(name);
        const ready = conditionOf(object, "Ready");
        return ready?.reason === reason && ready.observedGeneration === object.metadata.generation && object;
      }),
    gone: (name = "a") => until(async () => !(await get(name))),
    events: async () =>
      (await admin.list({ ...kinds.event, namespace })).items.filter((each) => each.involvedObject.kind === kind.kind),
    passes: (version = "1.0.0") => until(async () => (await operator.versions()).operator === version),
    degraded: () =>
      until(async () => {
        const condition = await operator.condition("Degraded");
        return condition?.status === "True" && condition.message;
      }),
    run: async ({ selection = {}, when, ...reconciler }, options = {}) => {
      let controller;
      const running = await operator.start({ availableAfterFirstPass: true, ...atOnce, ...options }, (given) => {
        const watch = given.watch({ ...kind, namespace, ...selection });
        controller = given.reconciler({
          name: "Web",
          for: when ? watch.when(when) : watch,
          reconcile() {},
          ...reconciler,
        });
      });
      const count = (state) => running.metric(`operator_objects{controller="Web",state="${state}"}`);
      const syncs = () => running.metric('operator_syncs_total{controller="Web",result="success"}');
      return { ...running, controller, count, syncs };
    },
  };
}

describe.concurrent("a reconciler's status", () => {
  test("is written once for a change, and not again by another run or after a restart", async (context) => {
    const { put, run, reaches, writes, passes } = await tenants("once", context);
    const reconcile = (web, { setStatus, setCondition }) => {
      setStatus({ id: `size-${web.spec.size}` });
      setStatus({ tier: "gold" });
      setCondition("BackedUp", false);
    };
    await put();
    const first = await run({ reconcile });
    const stamps = { message: "", observedGeneration: 1, lastTransitionTime: expect.stringMatching(/^\d{4}-.*Z$/) };
    expect((await reaches("Reconciled")).status).toEqual({
      id: "size-1",
      tier: "gold",
      observedGeneration: 1,
      conditions: [
        { type: "BackedUp", status: "False", reason: "NotBackedUp", ...stamps },
        { type: "Ready", status: "True", reason: "Reconciled", ...stamps },
      ],
    });
    await passes();
    expect(await first.syncs()).toBe(1);
    first.controller.enqueue();
    await context.expect.poll(first.syncs).toBe(2);
    await first.stop();
    await run({ reconcile }, { version: "2.0.0" });
    await passes("2.0.0");
    expect(writes).toEqual(["PUT a/status"]);
  });

  test("keeps a transition time until the status changes, and keeps what others wrote", async (context) => {
    const { admin, ref, put, run, reaches } = await tenants("times", context);
    const long = "2020-01-01T00:00:00Z";
    const old = (type) => ({ type, status: "True", reason: "Old", message: "", lastTransitionTime: long });
    await put();
    const status = { tier: "theirs", conditions: [old("Ready"), old("Theirs")] };
    await admin.patch(ref(), { status }, { subresource: "status" });
    await run({ reconcile: (web) => web.spec.size > 1 && fail("too large") });
    expect((await reaches("Reconciled")).status).toMatchObject({
      tier: "theirs",
      conditions: [{ lastTransitionTime: long }, old("Theirs")],
    });
    await put("a", { spec: { size: 2 } });
    expect(conditionOf(await reaches("ReconcileFailed"), "Ready").lastTransitionTime > long).toBe(true);
  });

  test("follows the children, as Keelson's readiness rules and kubectl wait see it", async (context) => {
    const { admin, put, run, reaches } = await tenants("ready", context);
    const held = deferred();
    const template = { metadata: { labels: { a: "b" } }, spec: { containers: [{ name: "web", image: "web" }] } };
    await run({
      owns: [kinds.deployment],
      async reconcile({ spec: { size } }, { children }) {
        if (size === 2) await held.promise;
        await children.apply({ ...kinds.deployment, spec: { selector: { matchLabels: { a: "b" } }, template } });
      },
    });
    const wait = (timeout) => {
      const flags = ["--kubeconfig", cluster.sandbox.kubeconfig, "-n", "ready", `--timeout=${timeout}`];
      return promisify(execFile)("kubectl", ["wait", `webs.${group}/a`, "--for=condition=Ready", ...flags]);
    };
    await put();
    expect(conditionsGate(await reaches("ChildNotReady"), true).message).toMatch(
      /is not ready: Deployment.* ready\/a has/,
    );
    const status = { observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1 };
    await admin.patch({ ...kinds.deployment, namespace: "ready", name: "a" }, { status }, { subresource: "status" });
    expect(conditionsGate(await reaches("Reconciled"), true)).toEqual(done);
    const changed = await put("a", { spec: { size: 2 } });
    expect(conditionsGate(changed, true).message).toContain("has not seen yet");
    await expect(wait("0")).rejects.toThrow("condition not met");
    held.resolve();
    expect((await wait("60s")).stdout).toContain("condition met");
  });

  test("outlasts a conflict, and the change behind the conflict is reconciled", async (context) => {
    const { admin, ref, put, run, reaches, proxy } = await tenants("conflict", context);
    const runs = [];
    await put();
    proxy.setRule(async ({ path }) => {
      if (path.endsWith("/webs/a/status")) await admin.patch(ref(), { metadata: { labels: { late: "yes" } } });
    });
    await run({
      reconcile(web, { setStatus }) {
        runs.push(web.metadata.labels);
        setStatus({ id: web.status?.id ?? `run-${runs.length}` });
      },
    });
    expect((await reaches("Reconciled")).status.id).toBe("run-1");
    await context.expect.poll(() => runs.at(-1)).toEqual({ late: "yes" });
  });

  test("gets the fields of a run that the operator's stop cuts short, but no verdict", async (context) => {
    const { put, get, run } = await tenants("stop", context);
    const begun = deferred();
    await put();
    const running = await run({
      async reconcile(_, { setStatus, signal }) {
        setStatus({ id: "created" });
        begun.resolve();
        await once(signal, "abort");
      },
    });
    await begun.promise;
    await running.stop();
    expect((await get()).status).toEqual({ id: "created" });
  });

  test("is not written over and over when the server drops a field", async (context) => {
    const { put, run, passes, writes, logs } = await tenants("pruned", context, {
      apiVersion: Web.apiVersion,
      kind: "Web",
    });
    await put();
    const running = await run({ ownsStatus: true, reconcile: (_, { setStatus }) => setStatus({ lost: 1 }) });
    await passes();
    running.controller.enqueue();
    await context.expect.poll(running.syncs).toBe(2);
    expect(writes).toEqual(["PUT a/status"]);
    expect(logs).toContainEqual(expect.objectContaining({ fields: ["lost"] }));
  });
});

describe.concurrent("an object's failure", () => {
  test("shows on the object, is retried, and does not hold back the version", async (context) => {
    const { put, run, reaches, passes, history, condition, events, writes } = await tenants("tenant", context);
    await Promise.all([put("a"), put("b")]);
    let [tries, isBroken] = [0, true];
    const { count } = await run({
      reconcile({ metadata }) {
        if (metadata.name === "a" && isBroken && ++tries) fail("the quota is used up");
      },
    });
    expect(conditionOf(await reaches("ReconcileFailed"), "Ready")).toMatchObject({
      status: "False",
      message: "the quota is used up",
    });
    await passes();
    await until(() => tries > 3);
    expect((await condition("Available")).status).toBe("True");
    expect(history.map((each) => conditionOf(each, "Degraded")?.status)).not.toContain("True");
    expect([await count("ready"), await count("failing")]).toEqual([1, 1]);
    expect(writes.toSorted((a, b) => a.localeCompare(b))).toEqual(["PUT a/status", "PUT b/status"]);
    await context.expect.poll(events).toMatchObject([{ type: "Warning", reason: "ReconcileFailed", count: 1 }]);
    isBroken = false;
    await reaches("Reconciled");
    await context.expect.poll(() => Promise.all([count("ready"), count("failing")])).toEqual([2, 0]);
  });

  test("holds back a version that fails for every object, until one succeeds", async (context) => {
    const { put, run, reaches, passes, condition, versions } = await tenants("all-fail", context);
    await Promise.all([put("a"), put("b")]);
    await run({ reconcile: (web) => web.spec.size > 1 || fail("a bug") });
    await Promise.all([reaches("ReconcileFailed", "a"), reaches("ReconcileFailed", "b")]);
    await context.expect
      .poll(async () => (await condition("Progressing"))?.message)
      .toMatch(/waiting for controller Web, which fails for every object$/);
    expect(await versions()).toEqual({});
    await put("b", { spec: { size: 2 } });
    await passes();
  });

  test.for([
    { name: "quantity", quota: { hard: { cpu: "lots" } }, text: "quantities must match" },
    { name: "field", quota: { soft: {} }, text: "field not declared in schema" },
  ])("includes a child with a bad $name, though the server answers 500", async ({ name, quota, text }, context) => {
    const { put, run, get } = await tenants(`bad-${name}`, context);
    await put();
    const before = [];
    await run({
      owns: [kinds.resourceQuota],
      async reconcile(_, { children }) {
        before.push(conditionOf(await get(), "Ready")?.message);
        await children.apply({ ...kinds.resourceQuota, spec: quota });
      },
    });
    await until(() => before.length > 1);
    expect(before[1]).toContain(text);
  });

  test("includes a child of an optional kind that is not served, until it is", async (context) => {
    const { put, run, reaches, passes } = await tenants("optional", context);
    const Monitor = defineKind({ group: "optional.test", kind: "Monitor", plural: "monitors", spec });
    const monitor = { apiVersion: Monitor.apiVersion, kind: "Monitor" };
    await Promise.all([put("a"), put("b")]);
    let found;
    await run({
      owns: [{ ...monitor, optional: true }],
      async reconcile({ metadata }, { children }) {
        if (metadata.name === "a") await children.apply(monitor);
        else found = [await children.get(monitor), children.list(monitor), await children.delete(monitor)];
      },
    });
    expect(conditionOf(await reaches("ReconcileFailed"), "Ready").message).toContain("does not serve Monitor");
    await passes();
    expect(found).toEqual([undefined, [], false]);
    await cluster.sandbox.installCrds([Monitor]);
    await put("a", { spec: { size: 2 } });
    await reaches("Reconciled");
  });

  test("does not hold back the version if the author's code has stalled every object", async (context) => {
    const { put, run, reaches, passes, condition } = await tenants("all-stall", context);
    await Promise.all([put("a"), put("b")]);
    await run({ reconcile: () => Promise.reject(new StalledError("NoSecret", "the Secret is missing")) });
    await Promise.all([reaches("NoSecret", "a"), reaches("NoSecret", "b")]);
    await passes();
    expect((await condition("Degraded")).status).toBe("False");
  });

  test("includes a run that its deadline aborts", async (context) => {
    const { put, run, reaches, passes } = await tenants("deadline", context);
    await put();
    await run({ deadlineMs: 5_000, reconcile: (_, { signal }) => sleep(600_000, undefined, { signal }) });
    expect(conditionOf(await reaches("ReconcileFailed"), "Ready").message).toContain("deadline of 5 s");
    await passes();
  });

  test("is not retried after a StalledError, until the object changes", async (context) => {
    const { admin, ref, put, run, reaches, passes } = await tenants("stalled", context);
    await put();
    const { count, syncs, metric } = await run({
      reconcile(web) {
        if (web.spec.size < 2) throw new StalledError("TooSmall", "give it 2");
      },
    });
    expect(conditionsGate(await reaches("TooSmall"), true).message).toContain("is stalled: give it 2");
    await passes();
    const errors = await metric('operator_syncs_total{controller="Web",result="error"}');
    expect([await count("stalled"), await syncs(), errors]).toEqual([1, 1, 0]);
    await put("a", { spec: { size: 2 } });
    expect((await reaches("Reconciled")).status.conditions.map(({ type }) => type)).toEqual(["Ready"]);
    await admin.delete(ref());
    await context.expect.poll(() => Promise.all([count("ready"), count("stalled")])).toEqual([0, 0]);
  });

  test("includes a spec that the CRD admits and the schema does not, which can still be deleted", async (context) => {
    const Newer = defineKind({ ...names, spec: z.object({ size: z.int().max(5), zone: z.string().default("x") }) });
    const { admin, ref, put, run, reaches, gone } = await tenants("invalid", context, Newer);
    const specs = [];
    const note = (web) => void specs.push(web.spec);
    await put();
    await run({ reconcile: note, finalizer: { name: ours, cleanup: note } });
    await reaches("Reconciled");
    await put("a", { spec: { size: 6 } });
    expect(conditionOf(await reaches("InvalidSpec"), "Stalled").message).toMatch(/^spec is not valid: size: /);
    expect(specs).toEqual([{ size: 1, zone: "x" }]);
    await admin.delete(ref());
    await gone();
    expect(specs.at(-1)).toEqual({ size: 6 });
  });

  test("quotes no Secret value in the status, an event or the log", async (context) => {
    const { put, run, reaches, events, logs, history } = await tenants("secret", context);
    const password = "correct horse";
    const secret = { ...kinds.secret, stringData: { password } };
    const ways = {
      ensured: async (children) => fail(`cannot log in with ${atob((await children.ensure(secret)).data.password)}`),
      async got(children) {
        const stored = await children.get(kinds.secret);
        if (stored) fail(`cannot log in with ${atob(stored.data.password)}`);
        await children.ensure(secret);
      },
      async listed(children) {
        for (const stored of children.list(kinds.secret)) fail(`cannot log in with ${atob(stored.data.password)}`);
        await children.ensure(secret);
      },
      quoted: (children) =>
        children.apply({ ...kinds.configMap, metadata: { labels: { a: `x://u:p@h/${password}` } } }),
    };
    await run({
      owns: [kinds.secret, kinds.configMap],
      reconcile: ({ metadata }, { children }) => ways[metadata.name](children),
    });
    await Promise.all(Object.keys(ways).map((name) => put(name)));
    for (const name of ["got", "listed"]) {
      await reaches("Reconciled", name);
      await put(name, { spec: { size: 2 } });
    }
    const objects = await Promise.all(Object.keys(ways).map((name) => reaches("ReconcileFailed", name)));
    expect(objects.map((each) => conditionOf(each, "Ready").message)).toEqual([
      "cannot log in with [redacted]",
      "cannot log in with [redacted]",
      "cannot log in with [redacted]",
      expect.stringContaining("metadata.labels: Invalid value: a valid label"),
    ]);
    await context.expect.poll(events).toHaveLength(4);
    expect(JSON.stringify([objects, await events(), logs, history])).not.toContain("horse");
  });
});

describe.concurrent("the operator's own failure holds back its version", () => {
  const typo = { apiVersion: "v1", kind: "ConfigMapp", metadata: { namespace: "default", name: "a" } };
  test.for([
    ["unserved", (_, client) => client.apply(typo), "did you mean ConfigMap"],
    ["unowned", ({ children }) => children.apply(kinds.secret), 'add the kind to "owns"'],
    ["reason", ({ setCondition }) => setCondition("Up", false, { reason: "not a word" }), "must be one word"],
    ["ignored", (_, client, ref) => client.patch(ref, { status: { id: "a" } }), "the server ignores status"],
    ["refused", ({ setStatus }) => setStatus({ id: "x".repeat(21) }), "status.id: Too long"],
    ["bare", () => {}, "has no status subresource", Bare],
    ["foreign", ({ setStatus }) => setStatus({}), "set the reconciler's ownsStatus to true", kinds.configMap],
  ])("%s", async ([name, act, message, kind], context) => {
    const { put, ref, run, degraded, versions } = await tenants(name, context, kind);
    const started = deferred();
    await put();
    const { count, operator } = await run({
      reconcile: (_, given) => started.promise.then(() => act(given, operator.client, ref())),
    });
    started.resolve();
    expect(await degraded()).toContain(message);
    expect(await versions()).toEqual({});
    expect(await count("failing")).toBe(1);
  });

  test("until it has the manual's RBAC", async (context) => {
    const { admin, ref, put, run, reaches, degraded, versions, passes, gone, events } = await tenants("rbac", context);
    const [rbac, metadata] = ["rbac.authorization.k8s.io", { namespace: "rbac", name: "reconciler" }];
    const rules = [
      { apiGroups: ["coordination.k8s.io", "config.openshift.io"], resources: ["*"], verbs: ["*"] },
      { apiGroups: [""], resources: ["events"], verbs: ["create", "patch"] },
      { apiGroups: [group], resources: ["webs"], verbs: ["get", "list", "watch"] },
      { apiGroups: [group], resources: ["webs/status"], verbs: ["update"] },
    ];
    const role = { apiVersion: `${rbac}/v1`, kind: "ClusterRole", metadata: { name: metadata.name } };
    const subjects = [{ kind: "ServiceAccount", ...metadata }];
    await admin.apply({ ...kinds.serviceAccount, metadata });
    await admin.apply({ ...role, rules });
    await admin.apply({
      ...role,
      kind: "ClusterRoleBinding",
      roleRef: { kind: role.kind, ...role.metadata },
      subjects,
    });
    await put();
    const kubeconfig = await cluster.sandbox.kubeconfigForServiceAccount("rbac", metadata.name);
    await run({ finalizer: { name: ours, cleanup() {} } }, { kubeconfig });
    expect(await degraded()).toContain("resources: [webs], verbs: [patch]");
    await reaches("ReconcileFailed");
    await context.expect.poll(events).toHaveLength(1);
    expect(await versions()).toEqual({});
    rules[2].verbs.push("patch");
    await admin.apply({ ...role, rules });
    await passes();
    await admin.delete(ref());
    await gone();
  });
});

describe.concurrent("a finalizer", () => {
  test("is stored before the first reconcile, and leaves others' finalizers alone", async (context) => {
    const { admin, ref, get, put, run, reaches, proxy } = await tenants("first", context);
    const [stored, cleanup] = [[], vi.fn()];
    await put();
    proxy.setRule(async ({ method, path }) => {
      if (method !== "PATCH" || !path.endsWith("/webs/a")) return;
      proxy.setRule();
      await admin.patch(ref(), { metadata: { finalizers: [theirs] } });
    });
    await run({
      reconcile: async () => void stored.push((await get()).metadata.finalizers),
      finalizer: { name: ours, cleanup },
    });
    await reaches("Reconciled");
    expect(stored[0]).toEqual([theirs, ours]);
    await admin.delete(ref());
    expect((await reaches("Deleting")).metadata.finalizers).toEqual([theirs]);
    expect(cleanup).toHaveBeenCalledTimes(1);
  });

  test("outlasts a process that is killed during cleanup, and a deletion while none runs", async (context) => {
    const { admin, ref, get, put, run, reaches, gone } = await tenants("killed", context);
    const program = `
      import { runOperator } from "keelson/sdk";
      await runOperator({ name: "doomed", namespace: "killed", version: "1", healthAddress: "off" }, (operator) => {
        operator.reconciler({
          name: "Web",
          for: operator.watch({ apiVersion: "${Web.apiVersion}", kind: "Web", namespace: "killed" }),
          ownsStatus: true,
          reconcile() {},
          finalizer: { name: "${ours}", cleanup: () => process.kill(process.pid, "SIGKILL") },
        });
      });`;
    const env = { KUBECONFIG: cluster.sandbox.kubeconfig };
    const child = spawn(process.execPath, ["--input-type=module", "-e", program], { env, stdio: "ignore" });
    context.onTestFinished(() => void child.kill("SIGKILL"));
    const exited = once(child, "exit");
    await Promise.all(["a", "b"].map((name) => put(name).then(() => reaches("Reconciled", name))));
    await admin.delete(ref("a"));
    expect(await exited).toEqual([null, "SIGKILL"]);
    await admin.delete(ref("b"));
    for (const name of ["a", "b"]) expect((await get(name)).metadata.finalizers).toEqual([ours]);
    const [cleaned, reconcile] = [new Set(), vi.fn()];
    await run({ reconcile, finalizer: { name: ours, cleanup: (web) => void cleaned.add(web.metadata.name) } });
    await Promise.all([gone("a"), gone("b")]);
    expect(cleaned).toEqual(new Set(["a", "b"]));
    expect(reconcile).not.toHaveBeenCalled();
  });

  test("stays while cleanup throws, calls requeueAfter or returns because the operator stops", async (context) => {
    const { admin, ref, get, put, run, reaches, gone, passes } = await tenants("kept", context);
    let step = () => fail("the bucket is locked");
    const finalizer = { name: ours, cleanup: (_, given) => step(given) };
    await put("a", {}, { finalizers: [ours] });
    await admin.delete(ref());
    const first = await run({ finalizer });
    expect(conditionOf(await reaches("CleanupFailed"), "Ready").message).toBe("the bucket is locked");
    await passes();
    step = ({ requeueAfter }) => requeueAfter(100);
    await reaches("CleaningUp");
    const begun = deferred();
    step = () => (begun.resolve(), once(first.operator.signal, "abort"));
    await begun.promise;
    await first.stop();
    expect((await get()).metadata.finalizers).toEqual([ours]);
    step = () => {};
    await run({ finalizer });
    await gone();
  });

  test("waits for a Job that cleanup creates", async (context) => {
    const { admin, ref, put, run, reaches, gone } = await tenants("job", context);
    const template = { spec: { restartPolicy: "Never", containers: [{ name: "backup", image: "backup" }] } };
    const cleanup = (_, { children }) => children.ensure({ ...kinds.job, spec: { template } });
    await put("a", {}, { finalizers: [ours] });
    await admin.delete(ref());
    await run({ owns: [kinds.job], finalizer: { name: ours, cleanup } });
    expect(conditionOf(await reaches("CleaningUp"), "Ready").message).toContain("has not succeeded yet");
    const time = "2020-01-01T00:00:00Z";
    const conditions = ["SuccessCriteriaMet", "Complete"].map((type) => ({ type, status: "True" }));
    const status = { conditions, succeeded: 1, startTime: time, completionTime: time };
    await admin.patch({ ...kinds.job, namespace: "job", name: "a" }, { status }, { subresource: "status" });
    await gone();
  });

  test("says why a Job cannot be created in a deleted namespace, and lets cleanup go on without it", async (context) => {
    const { admin, put, run } = await tenants("ending", context);
    // The operator's own namespace must stay, for its lease.
    const doomed = { ...kinds.namespace, name: "doomed" };
    const web = { ...Web, namespace: "doomed", name: "a" };
    await admin.apply({ ...kinds.namespace, metadata: { name: "doomed" } });
    await put("a", {}, { namespace: "doomed", finalizers: [ours] });
    await admin.delete(doomed);
    await admin.delete(web);
    let skips = false;
    const template = { spec: { restartPolicy: "Never", containers: [{ name: "backup", image: "backup" }] } };
    const cleanup = (_, { children }) =>
      children.ensure({ ...kinds.job, spec: { template } }).catch((error) => {
        if (!skips || error.reason !== "NamespaceTerminating") throw error;
      });
    await run({ selection: { namespace: "doomed" }, owns: [kinds.job], finalizer: { name: ours, cleanup } });
    const ready = await until(async () => conditionOf(await admin.get(web), "Ready"));
    expect(ready.message).toContain("namespace is being deleted: to give up the cleanup, remove the finalizer");
    skips = true;
    await until(async () => !(await admin.get(web)));
  });

  test("works for a built-in kind behind a filter, whose failures are events", async (context) => {
    const { admin, ref, get, put, run, gone, events } = await tenants("built-in", context, kinds.configMap);
    const cleanup = vi.fn(() => fail("not yet"));
    await run({ when: generationChanged, finalizer: { name: ours, cleanup } });
    await put();
    await until(async () => (await get()).metadata.finalizers);
    await admin.delete(ref());
    await context.expect.poll(events).toMatchObject([{ reason: "CleanupFailed", message: "not yet" }]);
    expect((await get()).metadata.finalizers).toEqual([ours]);
    cleanup.mockImplementation(() => {});
    await gone();
  });

  test("cleans up an object that has left the selector, once it is deleted", async (context) => {
    const { admin, ref, put, run, reaches, gone } = await tenants("selector", context);
    const cleaned = [];
    const options = {
      selection: { labelSelector: "web=yes" },
      finalizer: { name: ours, cleanup: (web) => void cleaned.push([web.metadata.name, web.spec.size]) },
    };
    const first = await run(options);
    await put("never", {}, { finalizers: [theirs] });
    await admin.delete(ref("never"));
    for (const name of ["a", "b"]) {
      await put(name, {}, { labels: { web: "yes" } });
      await reaches("Reconciled", name);
      await put(name, { spec: { size: 7 } });
    }
    await context.expect.poll(() => first.count("ready")).toBe(0);
    expect(cleaned).toEqual([]);
    await admin.delete(ref("a"));
    await gone("a");
    await first.stop();
    await admin.delete(ref("b"));
    await run(options);
    await gone("b");
    expect(cleaned).toEqual([
      ["a", 7],
      ["b", 7],
    ]);
  });
});
