import { describe, test, type TestContext } from "vitest";
import { kinds, type OperatorOptions, type Setup } from "../../../src/sdk/index.ts";
import { crd } from "../../support/releases.ts";
import { atOnce, conditionOf, configKind, deferred, useOperators } from "../../support/sdk.ts";

const { cluster, site } = useOperators();

describe.concurrent("per-key status", () => {
  /** A site whose keys are ConfigMaps. Each has a Deployment of its name, and a `state` that the sync is given. */
  async function keyedSite(namespace: string, context: TestContext, states: Record<string, string>) {
    const place = await site(namespace, context);
    const { admin } = cluster;
    const put = (name: string, state: string) =>
      admin.apply({ ...kinds.configMap, metadata: { namespace, name }, data: { state } });
    for (const [name, state] of Object.entries(states)) await put(name, state);
    const handled = new Map<string, string | undefined>();

    /** Applies the Deployment, and simulates its controller. */
    async function deployment(name: string, up: boolean) {
      const labels = { app: name };
      const template = { metadata: { labels }, spec: { containers: [{ name: "web", image: "localhost/web" }] } };
      const spec = { replicas: 1, selector: { matchLabels: labels }, template };
      await admin.apply({ ...kinds.deployment, metadata: { namespace, name }, spec });
      const ready = Number(up);
      const status = {
        observedGeneration: 1,
        replicas: 1,
        updatedReplicas: 1,
        readyReplicas: ready,
        availableReplicas: ready,
      };
      return admin.patch({ ...kinds.deployment, namespace, name }, { status }, { subresource: "status" });
    }

    const run = (work, options: Partial<OperatorOptions> = {}, more?: (...given) => ReturnType<Setup>) =>
      place.start({ ...atOnce, ...options }, (operator) => {
        const maps = operator.watch({ ...kinds.configMap, namespace });
        const web = operator.operand("web");
        async function sync(key: string) {
          const [name, state] = [key.split("/")[1], maps.get(key)?.data.state];
          await work({ name, state, web, maps, status: operator.status });
          handled.set(name, state);
        }
        operator.controller({ name: "Web", for: maps, concurrency: 2, sync });
        return more?.(operator, web);
      });

    let marks = 0;
    return {
      ...place,
      put,
      deployment,
      run,
      remove: (name: string) => admin.delete({ ...kinds.configMap, namespace, name }),
      track: async ({ name, state, web }) => {
        if (state === "up" || state === "down") web.track(await deployment(name, state === "up"));
      },
      /** Waits until a key has run, and all that was stated by then is published. */
      async published({ operator }, name: string, state: string | undefined) {
        await context.expect.poll(() => handled.has(name) && handled.get(name) === state).toBe(true);
        const message = `mark ${++marks}`;
        operator.status.set("MarkUpgradeable", false, { message });
        await context.expect.poll(async () => (await place.condition("Upgradeable"))?.message).toContain(message);
      },
    };
  }

  const complete = { operator: "1.0.0", web: "1.0.0" };

  test.for([
    ["is new, and fails before it tracks", "key-new", (keyed) => keyed.put("b", "broken"), "broken"],
    ["says that one workload is missing, and tracks another", "key-missing", (keyed) => keyed.put("b", "half"), "half"],
  ])("the version waits for a key that %s", async ([, name, add, state], context) => {
    const { expect } = context;
    const keyed = await keyedSite(name, context, { a: "down" });
    let isSeen = false;
    const running = await keyed.run(async (given) => {
      isSeen ||= given.state === state;
      if (given.state === "broken") throw new Error("cannot create it");
      if (given.state === "half") given.web.setRolledOut(false);
      await keyed.track({ ...given, state: given.state === "half" ? "up" : given.state });
    });
    await keyed.published(running, "a", "down");
    await add(keyed);
    await expect.poll(() => isSeen).toBe(true);
    await keyed.put("a", "up");
    await keyed.published(running, "a", "up");
    expect(await keyed.versions()).toEqual({});
    await keyed.put("b", "up");
    await expect.poll(keyed.versions).toEqual(complete);
  });

  test("an optional kind that is not served does not hold back the version", async (context) => {
    const { expect } = context;
    const keyed = await keyedSite("key-unserved", context, { a: "up" });
    const kind = { apiVersion: "unserved.example/v1", kind: "Dial" };
    let dials;
    await keyed.run(keyed.track, {}, (operator) => void (dials = operator.watch({ ...kind, optional: true })));
    await expect.poll(keyed.versions).toEqual(complete);
    await cluster.admin.apply(crd("unserved.example", "Dial", "Cluster"));
    await expect.poll(() => cluster.admin.create({ ...kind, metadata: { name: "one" } })).toBeDefined();
    await expect.poll(() => dials.get("one")).toBeDefined();
  });

  test("the version waits for a watch that is stale", async (context) => {
    const { expect } = context;
    const keyed = await keyedSite("key-stale", context, { a: "down" });
    const running = await keyed.run(
      keyed.track,
      {},
      (operator) => void operator.watch({ ...kinds.secret, namespace: "key-stale" }),
    );
    await keyed.published(running, "a", "down");
    keyed.proxy.setRule(({ path }) => (path.endsWith("/secrets") ? { status: 503 } : undefined));
    keyed.proxy.cutConnections();
    await keyed.put("a", "up");
    await keyed.published(running, "a", "up");
    expect(await keyed.versions()).toEqual({});
    keyed.proxy.setRule();
    await expect.poll(keyed.versions).toEqual(complete);
  });

  test.for([
    ["comes up", "key-up", (keyed) => keyed.put("a", "up")],
    ["is deleted", "key-deleted", (keyed) => keyed.remove("a")],
    ["stops tracking", "key-silent", (keyed) => keyed.put("a", "off")],
  ])("one key's Deployment holds the version, until that key %s", async ([, name, release], context) => {
    const { expect } = context;
    const keyed = await keyedSite(name, context, { a: "down" });
    const running = await keyed.run(keyed.track);
    await keyed.published(running, "a", "down");
    await keyed.put("b", "up");
    await keyed.published(running, "b", "up");
    expect(await keyed.versions()).toEqual({});
    expect(await keyed.condition("Available")).toMatchObject({
      status: "False",
      message: expect.stringContaining("/a has no available pod"),
    });
    await release(keyed);
    await expect.poll(keyed.versions).toEqual(complete);
    expect((await keyed.condition("Available")).status).toBe("True");
  });

  test("a Deployment stops being tracked when its last key is deleted, but not when that key reports nothing", async (context) => {
    const { expect } = context;
    const keyed = await keyedSite("last-key", context, { a: "down" });
    const running = await keyed.run(keyed.track);
    await keyed.published(running, "a", "down");
    await keyed.put("a", "off");
    await keyed.published(running, "a", "off");
    expect(await keyed.versions()).toEqual({});
    await keyed.remove("a");
    await expect.poll(keyed.versions).toEqual(complete);
    expect((await keyed.condition("Progressing")).status).toBe("False");
  });

  test("there is no version or Available until every key has its Deployment", async (context) => {
    const { expect } = context;
    const keyed = await keyedSite("first-key", context, { a: "up", b: "missing" });
    const slow = deferred();
    const running = await keyed.run(async (given) => {
      if (given.name === "b") await slow.promise;
      if (given.state === "missing") given.web.setRolledOut(false);
      await keyed.track(given);
    });
    await keyed.published(running, "a", "up");
    expect([await keyed.versions(), (await keyed.condition("Available")).status]).toEqual([{}, "Unknown"]);
    slow.resolve();
    await keyed.published(running, "b", "missing");
    await keyed.put("c", "up");
    await keyed.published(running, "c", "up");
    expect(await keyed.versions()).toEqual({});
    await keyed.put("b", "up");
    await expect.poll(keyed.versions).toEqual(complete);
  });

  test.for(["before", "after"])("a sync that throws %s it tracks withdraws nothing", async (when, context) => {
    const { expect } = context;
    const keyed = await keyedSite(`throws-${when}`, context, { a: "down" });
    const running = await keyed.run(async (given) => {
      if (given.name === "a" && (given.state !== "broken" || when === "after")) {
        if (given.state === "down") await keyed.track(given);
        given.web.track(await keyed.deployment("second", true));
      }
      if (given.state === "broken") throw new Error("no luck");
      if (given.name === "b") await keyed.track(given);
    });
    await keyed.published(running, "a", "down");
    await keyed.put("a", "broken");
    await expect.poll(() => keyed.condition("Degraded")).toMatchObject({ status: "True" });
    await keyed.put("b", "up");
    await keyed.published(running, "b", "up");
    expect(await keyed.versions()).toEqual({});
    await keyed.put("a", "second only");
    await expect.poll(keyed.versions).toEqual(complete);
  });

  test("another controller, or a call from outside, does not overwrite a key's status", async (context) => {
    const { expect } = context;
    const keyed = await keyedSite("two-controllers", context, { a: "down" });
    const up = await keyed.deployment("other", true);
    let web, other;
    let runs = 0;
    const running = await keyed.run(keyed.track, {}, ({ controller }, operand) => {
      web = operand;
      other = controller({
        name: "Other",
        sync: () => {
          web.track(up);
          runs += 1;
        },
      });
    });
    await keyed.published(running, "a", "down");
    other.enqueue();
    await expect.poll(() => runs).toBe(2);
    web.setRolledOut(true);
    web.track(await keyed.deployment("outside", false));
    await keyed.published(running, "a", "down");
    expect((await keyed.condition("Available")).message).toMatch(/\/a has no.*\n.*\/outside has no/);
    await keyed.put("a", "up");
    await keyed.published(running, "a", "up");
    expect(await keyed.versions()).toEqual({});
    web.track(await keyed.deployment("outside", true));
    await expect.poll(keyed.versions).toEqual(complete);
  });

  test("the controller that removes an operand replaces what a halted one tracked", async (context) => {
    const { expect } = context;
    const keyed = await keyedSite("halted-key", context, { a: "down" });
    await keyed.configure();
    const running = await keyed.run(
      keyed.track,
      { config: { ...configKind, name: "halted-key" } },
      ({ controller }, web) => {
        controller({ name: "Remover", runWhen: ["Removed"], sync: () => web.setRolledOut(true) });
      },
    );
    await keyed.published(running, "a", "down");
    await keyed.configure({ managementState: "Removed" });
    await expect.poll(keyed.versions).toEqual(complete);
  });

  test("conditions and related objects are kept per key", async (context) => {
    const { expect } = context;
    const keyed = await keyedSite("key-conditions", context, { a: "full", b: "lost" });
    const work = ({ name, state, status }) => {
      if (!state) return;
      status.set("DiskDegraded", state !== "fine", { message: `${name} is ${state}` });
      status.set("DiskAvailable", true);
      status.setRelatedObjects([{ group: "", resource: "secrets", name }]);
    };
    const running = await keyed.run(work, {}, ({ status }) => status.set("DiskAvailable", false));
    const related = async () => (await keyed.read()).status.relatedObjects.map(({ name }) => name).toSorted();
    await keyed.put("c", "fine");
    await keyed.published(running, "c", "fine");
    await expect
      .poll(() => keyed.condition("Degraded"))
      .toMatchObject({ status: "True", message: "DiskDegraded: a is full\nDiskDegraded: b is lost" });
    expect(await related()).toEqual(["a", "b", "c", "key-conditions"]);
    await expect.poll(() => keyed.condition("Available")).toMatchObject({ status: "True" });
    await keyed.remove("a");
    await keyed.put("b", "fine");
    await expect.poll(() => conditionOf(keyed.history.at(-1), "Degraded").status).toBe("False");
    expect(await related()).toEqual(["b", "c", "key-conditions"]);
  });

  test("a sync that reports for all keys leaves nothing stale in the others", async (context) => {
    const { expect } = context;
    const keyed = await keyedSite("all-keys", context, { a: "up", b: "down" });
    const running = await keyed.run(async ({ web, maps, status }) => {
      const all = maps.list().map(({ metadata, data }) => [metadata.name, data.state === "up"]);
      web.track(...(await Promise.all(all.map(([name, up]) => keyed.deployment(name, up)))));
      status.set(
        "SomeDegraded",
        all.some(([, up]) => !up),
      );
    });
    await keyed.published(running, "a", "up");
    await keyed.published(running, "b", "down");
    await keyed.remove("b");
    await expect.poll(keyed.versions).toEqual(complete);
    await expect.poll(() => keyed.condition("Degraded")).toMatchObject({ status: "False" });
  });
});
