import { describe, test } from "vitest";
import { kinds } from "../../../src/sdk/index.ts";
import { runNode } from "../../support/examples.ts";
import { atOnce, useOperators } from "../../support/sdk.ts";

const sync = () => {};

const { cluster, site } = useOperators();

describe.concurrent("an author's mistake", () => {
  test("a missing permission is reported with the rule to add", async (context) => {
    const { expect } = context;
    const { start, logs } = await site("no-rights", context);
    await cluster.admin.apply({
      apiVersion: "v1",
      kind: "ServiceAccount",
      metadata: { name: "bare", namespace: "no-rights" },
    });
    const kubeconfig = await cluster.sandbox.kubeconfigForServiceAccount("no-rights", "bare");
    const { probe } = await start(
      { kubeconfig },
      ({ watch }) => void watch({ ...kinds.secret, namespace: "no-rights" }),
    );
    const rule =
      'add {apiGroups: [""], resources: [secrets], verbs: [list, watch]} to a Role in no-rights that is bound to system:serviceaccount:no-rights:bare';
    await expect.poll(async () => (await probe("/readyz")).text).toContain(rule);
    await expect
      .poll(async () => (await probe("/readyz")).text)
      .toMatch(/^the lease is refused: .*resources: \[leases\]/);
    const errors = () =>
      logs
        .filter(({ level }) => level === "error")
        .map(({ error }) => error)
        .join("\n");
    for (const advice of [
      rule,
      "resources: [leases], verbs: [get]} to a Role",
      "verbs: [list, watch]} to a ClusterRole",
    ])
      await expect.poll(errors).toContain(advice);
  });

  test("invalid set-up is refused with advice before the lease is taken", async (context) => {
    const { expect } = context;
    const { start } = await site("misuse", context);
    const cases = [
      [{ name: "Not Valid" }, sync, "use lower-case letters"],
      [{ namespace: "" }, sync, 'pass the option "namespace"'],
      [{ healthAddress: "8080" }, sync, "write host:port"],
      [
        {},
        ({ controller }) => [1, 2].forEach(() => controller({ name: "Web", sync })),
        "two controllers are named Web: rename one",
      ],
      [{}, ({ controller }) => controller({ name: "web-server", sync }), "use UpperCamelCase"],
      [{}, ({ controller }) => controller({ name: "Web", sync, deadlineMs: Infinity }), "give a positive time"],
      [{ inertia: [{ types: /Node/ }] }, sync, 'give each an "ms"'],
      [{ deliveryDeadlineMs: Number.NaN }, sync, "give a positive time"],
      [
        {},
        ({ controller }) => controller({ name: "Web", sync, watches: [kinds.pod] }),
        "what operator.watch() returns",
      ],
      [{}, ({ status }) => status.set("WebDegarded", true), "would show nowhere"],
      [{}, ({ operand }) => operand("operator"), "give the operand another"],
      [{}, ({ status }) => status.set("WebAvailable", "true"), 'use true, false or "Unknown"'],
      [{}, ({ status }) => status.set("web available", true), "use one word"],
    ];
    for (const [options, setup, advice] of cases) await expect(start(options, setup)).rejects.toThrow(advice);
    expect((await cluster.admin.list({ ...kinds.lease, namespace: "misuse" })).items).toEqual([]);
    const { operator } = await start({});
    expect(() => operator.watch(kinds.pod)).toThrow("move the call into the set-up function");
  });

  test("an operator whose lease has no namespace is not ready until it has", async (context) => {
    const { expect } = context;
    const { start } = await site("homeless", context);
    const { probe, isLeader } = await start({ namespace: "made-later" });
    await expect
      .poll(() => probe("/readyz"))
      .toEqual({ code: 503, text: 'the lease is refused: namespaces "made-later" not found\n' });
    await cluster.admin.apply({ ...kinds.namespace, metadata: { name: "made-later" } });
    await expect.poll(async () => [isLeader(), (await probe("/readyz")).code]).toEqual([true, 200]);
  });

  test("a delay that is not a number fails the sync", async (context) => {
    const { expect } = context;
    const { start, condition } = await site("no-number", context);
    await start(atOnce, ({ controller }) => {
      controller({ name: "Web", sync: (_key, { requeueAfter }) => requeueAfter(Number.NaN) });
    });
    await expect.poll(async () => (await condition("Degraded"))?.message).toContain("requeueAfter was given NaN");
  });

  test("an uncaught error shuts the operator down cleanly with exit code 1", async (context) => {
    const { expect } = context;
    await site("uncaught", context);
    const program = `import { runOperator } from "keelson/sdk";
    await runOperator({ name: "uncaught", namespace: "uncaught" }, ({ controller }) => {
      controller({ name: "Web", sync: () => void Promise.reject(new Error("nobody awaits this")) });
    });`;
    const env = { KUBECONFIG: cluster.sandbox.kubeconfig };
    const { exited, output } = runNode(["--input-type=module", "-e", program], env, context);
    expect(await exited).toBe(1);
    expect(output()).toContain("nobody awaits this");
    const lease = await cluster.admin.get({ ...kinds.lease, namespace: "uncaught", name: "uncaught-lock" });
    expect(lease.spec.holderIdentity).toBe("");
  });

  test("a rejection that the program's own listener takes does not stop the operator", async (context) => {
    const { expect } = context;
    const { versions } = await site("listener", context);
    const program = `import { runOperator } from "keelson/sdk";
    const heard = new Promise((resolve) => process.on("unhandledRejection", resolve));
    await runOperator({ name: "listener", namespace: "listener" }, ({ controller }) => {
      controller({ name: "Web", async sync() { Promise.reject({ code: 7 }); await heard; await new Promise(setImmediate); } });
    });`;
    const env = { KUBECONFIG: cluster.sandbox.kubeconfig, RELEASE_VERSION: "1.0.0" };
    runNode(["--input-type=module", "-e", program], env, context);
    await expect.poll(versions).toEqual({ operator: "1.0.0" });
  });
});
