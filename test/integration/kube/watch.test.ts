import { describe, test } from "vitest";
import { refOf } from "../../../src/api/object.ts";
import { watchCrds } from "../../../src/kube/crd-watch.ts";
import { createLogger } from "../../../src/kube/log.ts";
import { useCluster } from "../../support/cluster.ts";
import { configMap, configMapsOf, proxied, widgetKind } from "../../unit/kube/fixtures.ts";

const cluster = useCluster();

// The tests overlap, because noticing a stall takes a quarter of a minute.
describe.concurrent("a watch", () => {
  test("leaves a connection that has gone silent", async (context) => {
    const { expect } = context;
    const { proxy, watch } = await proxied(cluster.sandbox, context);
    const { cache, changes } = await watch(configMapsOf("stall"));
    await cluster.admin.create(configMap("stall", "a"));
    await expect.poll(() => changes).toHaveLength(1);
    proxy.stall();
    await cluster.admin.create(configMap("stall", "b"));
    await expect.poll(() => String(cache.error)).toContain("stalled");
    proxy.resume();
    await expect.poll(() => changes).toEqual(["+stall-a", "+stall-b"]);
    await expect.poll(() => cache).toMatchObject({ error: undefined, isFresh: true });
  });

  test.for([false, true])(
    "reports each change once across cut connections (only HTTP/1.1: %s)",
    async (http1Only, context) => {
      const { expect } = context;
      const name = `cut-${http1Only}`;
      const { proxy, watch } = await proxied(cluster.sandbox, context, { http1Only });
      const { changes } = await watch(configMapsOf(name));
      for (const round of [1, 2, 3]) {
        await cluster.admin.apply(configMap(name, "a", { round: `${round}` }));
        await expect.poll(() => changes).toHaveLength(round);
        proxy.cutConnections();
      }
      await cluster.admin.delete(refOf(configMap(name, "a")));
      await expect.poll(() => changes).toEqual(["+", "~", "~", "-"].map((sign) => `${sign}${name}-a`));
    },
  );

  test("reports only the missed changes after a 410", async (context) => {
    const { expect } = context;
    const [gone, edited] = await Promise.all(
      ["a", "b", "c"].map((name) => cluster.admin.create(configMap("old", name))),
    );
    const { proxy, watch } = await proxied(cluster.sandbox, context);
    const away = deferred();
    let watches = 0;
    proxy.setRule(({ isWatch }) =>
      isWatch && watches++ === 0 ? away.promise.then(() => ({ status: 410 })) : undefined,
    );
    const { changes } = await watch(configMapsOf("old"));
    await cluster.admin.delete(refOf(gone));
    await cluster.admin.patch(refOf(edited), { data: { a: "b" } });
    away.resolve();
    await expect.poll(() => changes).toEqual(["+old-a", "+old-b", "+old-c", "-old-a", "~old-b"]);
  });

  test.for([429, 500, 403])("reports a %s until it has caught up", async (status, context) => {
    const { expect } = context;
    const { proxy, watch } = await proxied(cluster.sandbox, context);
    proxy.setRule(({ isWatch }) => (isWatch ? { status, retryAfter: 1 } : undefined));
    const { cache, changes } = await watch(configMapsOf(`refused-${status}`));
    await expect.poll(() => cache.error).toMatchObject({ code: status });
    await cluster.admin.create(configMap(`refused-${status}`, "a"));
    proxy.setRule();
    await expect.poll(() => changes).toEqual([`+refused-${status}-a`]);
    await expect.poll(() => cache).toMatchObject({ error: undefined });
  });

  test("after an etcd restore, loses no change when an event overtakes the list that follows the replay", async (context) => {
    const { expect } = context;
    const { client, watch } = await proxied(cluster.sandbox, context);
    client.freshness.reportRestore();
    // The event of a is ignored as a replay, and that of b arrives before the second list is stored.
    const [list, names] = [client.list.bind(client), ["a", "b"]];
    client.list = async (...args) => {
      const [listed, name] = [await list(...args), names.shift()];
      if (name) await client.get(refOf(await cluster.admin.create(configMap("overtaken", name))));
      return listed;
    };
    const { changes } = await watch(configMapsOf("overtaken"));
    await expect.poll(() => changes).toEqual(["+overtaken-a", "+overtaken-b"]);
  });

  test("continues after a handler throws", async (context) => {
    const { expect } = context;
    const { watch } = await proxied(cluster.sandbox, context);
    const lines: string[] = [];
    const log = createLogger("error", (line) => lines.push(line));
    const { cache } = await watch(configMapsOf("throws"), { log, onChange: () => expect.unreachable("oops") });
    for (const name of ["a", "b"]) await cluster.admin.create(configMap("throws", name));
    await expect.poll(() => cache.list()).toHaveLength(2);
    expect(lines).toEqual([expect.stringContaining("oops"), expect.stringContaining("oops")]);
  });

  test("ignores events and writes that are older than its cache", async (context) => {
    const { expect } = context;
    const { proxy, watch } = await proxied(cluster.sandbox, context);
    const held = deferred();
    proxy.setRule(({ isWatch }) => (isWatch ? held.promise : undefined));
    const { cache, changes } = await watch(configMapsOf("record"));
    await cluster.admin.apply(configMap("record", "a", { v: "1" }));
    const second = await cluster.admin.apply(configMap("record", "a", { v: "2" }));
    cache.record(second);
    held.resolve();
    await cluster.admin.delete(refOf(second));
    await expect.poll(() => changes).toEqual(["+record-a", "-record-a"]);
    cache.record(second);
    expect(cache.list()).toEqual([]);
  });

  test("works beside 119 others on one client", async (context) => {
    const { expect } = context;
    const { client, watch } = await proxied(cluster.sandbox, context);
    const all = await Promise.all(Array.from({ length: 120 }, () => watch(configMapsOf("crowd"))));
    for (const [index, name] of ["a", "b"].entries()) {
      await client.create(configMap("crowd", name));
      await expect.poll(() => all.filter(({ changes }) => changes.length > index).length).toBe(120);
    }
  });

  test.for([true, false])(
    "follows a kind that comes, goes and returns (watching CRDs: %s)",
    async (followsCrds, context) => {
      const { expect } = context;
      const { client, signal, watch } = await proxied(cluster.sandbox, context);
      if (followsCrds) await watchCrds(client, cluster.log, signal).ready;
      const { kind, crd } = widgetKind(`crds-${followsCrds}.test`);
      const { changes } = await watch(kind);
      const create = (name: string) => cluster.admin.apply({ ...kind, metadata: { name } }).catch(() => {});
      await cluster.admin.create(crd);
      await expect.poll(() => create("a")).toBeDefined();
      await expect.poll(() => changes).toEqual(["+a"]);
      await cluster.admin.delete(refOf(crd));
      await expect.poll(() => cluster.admin.get(refOf(crd))).toBeUndefined();
      await expect.poll(() => changes).toEqual(["+a", "-a"]);
      await cluster.admin.create(crd);
      await expect.poll(() => create("b")).toBeDefined();
      await expect.poll(() => changes).toEqual(["+a", "-a", "+b"]);
    },
  );

  test("finds a kind that discovery listed only after the CRD's last event", async (context) => {
    const { expect } = context;
    const { proxy, client, signal, watch } = await proxied(cluster.sandbox, context);
    const { kind, crd } = widgetKind("late.test");
    await cluster.admin.create(crd);
    await expect.poll(() => cluster.admin.apply({ ...kind, metadata: { name: "a" } }).catch(() => {})).toBeDefined();
    proxy.setRule(({ path }) => (["/apis", "/apis/late.test/v1"].includes(path) ? { status: 404 } : undefined));
    await watchCrds(client, cluster.log, signal).ready;
    const { changes } = await watch(kind);
    expect(changes).toEqual([]);
    proxy.setRule();
    await expect.poll(() => changes).toEqual(["+a"]);
  });
});

function deferred() {
  let resolve = () => {};
  const promise = new Promise<void>((done) => (resolve = done));
  return { promise, resolve };
}
