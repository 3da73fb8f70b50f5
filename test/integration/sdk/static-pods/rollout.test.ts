import { describe, test, type TestContext } from "vitest";
import { kinds } from "../../../../src/sdk/index.ts";
import { deferred } from "../../../support/sdk.ts";
import { createSite, useGreeterCluster } from "../../../support/static-pods.ts";

const cluster = useGreeterCluster();

/** A site whose nodes are all ready at revision 1. */
async function installed(name: string, context: TestContext, options = {}, nodes = [1, 2, 3]) {
  const site = await createSite(cluster, name, context, nodes.length);
  const operator = await site.start(options);
  await site.rollOut(1, ...nodes);
  site.installers.length = 0;
  return { ...site, operator };
}

describe.concurrent("a rollout", () => {
  test("updates one node at a time, the least healthy first", async (context) => {
    const { expect } = context;
    const site = await installed("order", context);
    const versions = async () => (await cluster.admin.get({ ...kinds.clusterOperator, name: "order" })).status.versions;
    await expect.poll(versions).toContainEqual({ name: "operator", version: "1.0.0" });
    await site.operator.stop();
    await site.mirror(3, 1, false);
    await site.start({ pod: () => ({ spec: { containers: [{ name: "web", image: "localhost/web:2" }] } }) }, "2.0.0");

    await site.endInstaller(3, 2);
    await site.mirror(3, 2, false);
    await site.settled();
    expect([await site.progress(), site.installers]).toEqual(["1 1 1>2", ["2-3"]]);
    await site.mirror(3, 2, true);
    await site.rollOut(2, 1);
    await expect.poll(site.condition("NodeInstallerProgressing")).toMatchObject({
      status: "True",
      message: "1 node is at revision 1; 2 nodes are at revision 2",
    });
    expect(await versions()).toContainEqual({ name: "operator", version: "1.0.0" });
    await site.rollOut(2, 2);
    await expect
      .poll(versions)
      .toEqual(expect.arrayContaining(["operator", "web"].map((name) => ({ name, version: "2.0.0" }))));
    expect(site.installers).toEqual(["2-3", "2-1", "2-2"]);
  });

  test("retries a failed installer with back-off, unless there is a newer revision", async (context) => {
    const { expect } = context;
    const site = await installed("backoff", context, {}, [1, 2]);
    await site.setInput("second");
    await site.failInstaller(1, 2, "installer: no space left on device");
    await expect.poll(site.condition("NodeInstallerDegraded")).toMatchObject({
      status: "True",
      reason: "InstallerPodFailed",
      message: expect.stringContaining("no space left on device"),
    });
    const { nodeStatuses } = await site.status();
    expect(nodeStatuses[0]).toMatchObject({
      lastFailedRevision: 2,
      lastFailedReason: "InstallerFailed",
      lastFailedCount: 1,
    });
    expect(site.installers).toEqual(["2-1"]);

    // All but a second of the back-off has passed.
    nodeStatuses[0].lastFailedTime = new Date(Date.now() - 14_000).toISOString();
    await cluster.admin.patch(site.configRef, { status: { nodeStatuses } }, { subresource: "status" });
    await expect.poll(() => site.installers).toEqual(["2-1", "2-retry-1-1"]);
    await site.setInput("third");
    await expect
      .poll(async () => (await site.get(kinds.pod, "installer-2-retry-1-backoff-1")).metadata.deletionTimestamp)
      .toBeDefined();
    await site.rollOut(3, 1, 2);
    expect(site.installers).toEqual(["2-1", "2-retry-1-1", "3-1", "3-2"]);
    await expect.poll(site.condition("NodeInstallerDegraded")).toMatchObject({ status: "False" });
  });

  test("stops at a node whose pod is never ready", async (context) => {
    const { expect } = context;
    const container = { name: "web", image: "localhost/web", readinessProbe: { tcpSocket: { port: 80 } } };
    const pod = () => ({ spec: { hostNetwork: true, containers: [container] } });
    const site = await installed("unready", context, { readyDeadlineMs: 2000, pod, fallback: {} }, [1, 2]);
    site.nodes.neverReady(2);
    site.nodes.release("unready-1");
    await site.setInput("bad");
    await expect.poll(site.condition("NodeInstallerDegraded")).toMatchObject({
      status: "True",
      reason: "OperandNotReady",
      message: expect.stringContaining("revision 2 on node unready-1"),
    });

    await site.nodes.fallBack("unready-1");
    await expect.poll(site.condition("StaticPodFallbackRevisionDegraded")).toMatchObject({ status: "True" });
    await site.settled();
    expect((await site.status()).nodeStatuses[0]).toMatchObject({
      lastFailedReason: "OperandFailedFallback",
      lastFallbackCount: 1,
    });
    expect([await site.progress(), site.installers]).toEqual(["1>2 1", ["2-1"]]);
  });

  test("follows nodes that join, leave and are replaced", async (context) => {
    const { expect } = context;
    const site = await installed("churn", context, {}, [1]);
    await site.addNode(2);
    await expect.poll(() => site.installers).toEqual(["1-2"]);
    await site.addNode(3);
    await cluster.admin.delete({ ...kinds.node, name: "churn-2" });
    await site.endInstaller(3, 1);

    await cluster.admin.delete({ ...kinds.node, name: "churn-3" });
    await site.addNode(3);
    const { metadata } = await cluster.admin.get({ ...kinds.node, name: "churn-3" });
    await expect.poll(() => site.installers).toEqual(["1-2", "1-3", "1-3"]);
    await site.rollOut(1, 3);
    expect((await site.status()).nodeStatuses).toMatchObject([{ nodeName: "churn-1" }, { nodeUID: metadata.uid }]);
  });

  test("only tracks nodes while Unmanaged", async (context) => {
    const { expect } = context;
    const site = await installed("unmanaged", context, {}, [1]);
    await site.configure({ managementState: "Unmanaged" });
    const available = async () =>
      (await cluster.admin.get({ ...kinds.clusterOperator, name: "unmanaged" })).status.conditions[0];
    await expect.poll(available).toMatchObject({ reason: "Unmanaged" });
    await site.setInput("second");
    await site.addNode(2);
    await expect.poll(site.progress).toBe("1 0");
    expect([await site.revisions(), site.installers]).toEqual(["1", []]);
    await site.configure({ managementState: "Managed" });
    await expect.poll(site.progress).toBe("1 0>2");
  });

  test("makes no installer until its target is stored", async (context) => {
    const { expect } = context;
    const site = await createSite(cluster, "stored", context, 2);
    const targets: string[] = [];
    let writes = 0;
    site.proxy.setRule(async ({ method, path }) => {
      const stored = method === "POST" && path.endsWith("/pods") && (await cluster.admin.get(site.configRef));
      // The dry run of the static pod comes before the first revision.
      if (stored?.status?.latestAvailableRevision) targets.push(await site.progress(stored));
      return method === "PATCH" && path.includes("/greeters/") && writes++ % 2 === 0 ? { status: 500 } : undefined;
    });
    await site.start();
    await site.rollOut(1, 1, 2);
    expect(targets).toEqual(["0>1 0", "1 0>1"]);
  });

  test("decides nothing from a cache that is older than its own last write", async (context) => {
    const { expect } = context;
    const site = await installed("stale", context);
    await site.settled();
    const held: string[] = [];
    let lostReply = false;
    const { promise: caughtUp, resolve: catchUp } = deferred();
    site.proxy.setRule(({ isWatch, method, path }) => {
      if (isWatch && path.endsWith("/greeters")) return (held.push(path), caughtUp);
      return lostReply && method === "PATCH" && path.includes("/greeters/") ? { loseReply: true } : undefined;
    });
    site.proxy.cutConnections();
    await expect.poll(() => held).not.toEqual([]);

    // With no watch at all, the answers to its own writes carry the rollout on.
    await site.setInput("second");
    await site.endInstaller(1, 2);
    await expect.poll(site.condition("NodeInstallerProgressing")).toMatchObject({ status: "True" });
    // Now a write lands whose answer is lost. To the cache, node 1 is still moving and needs an installer.
    lostReply = true;
    await site.mirror(1, 2, true);
    await expect.poll(site.progress).toBe("2 1 1");
    await cluster.admin.delete({ ...kinds.pod, namespace: "stale", name: "installer-2-stale-1" });
    const mark = site.logs.length;
    await site.mirror(1, 1, true);
    await expect
      .poll(() => site.logs.slice(mark))
      .toContainEqual(expect.objectContaining({ controller: "Installer", msg: "synced" }));
    expect([await site.progress(), site.installers]).toEqual(["2 1 1", ["2-1"]]);

    await site.mirror(1, 2, true);
    lostReply = false;
    catchUp();
    await site.rollOut(2, 2, 3);
    expect(site.installers).toEqual(["2-1", "2-2", "2-3"]);
  });
});

test.concurrent("pruning keeps the limits' worth of revisions, plus those that nodes need", async (context) => {
  const { expect } = context;
  const site = await installed("prune", context, {}, [1, 2]);
  await site.configure({ succeededRevisionLimit: 1, failedRevisionLimit: 2 });
  for (const revision of [2, 3, 4, 5]) {
    await site.setInput(`value ${revision}`);
    await site.failInstaller(1, revision);
  }
  await expect.poll(site.revisions).toBe("1 4 5");

  const pruner = "revision-pruner-6-prune-2";
  const orders = async () => (await site.get(kinds.pod, pruner))?.spec.containers[0].args;
  await site.setInput("good");
  await expect.poll(orders).toContain("--protected-revisions=1,4,5,6");
  await site.rollOut(6, 1, 2);
  await expect.poll(site.revisions).toBe("4 5 6");
  site.nodes.release("prune-2");
  await expect
    .poll(orders)
    .toEqual(
      expect.arrayContaining(["--max-eligible-revision=6", "--protected-revisions=4,5,6", "--static-pod-name=web-pod"]),
    );
});

describe.concurrent("a config resource that is deleted and made again", () => {
  test("at rest gets its status back with no new installer", async (context) => {
    const { expect } = context;
    const site = await installed("rest", context);
    await site.configure({ forceRedeploymentReason: "once" });
    await site.rollOut(2, 1, 2, 3);
    for (const name of await site.names(kinds.pod, "app=installer"))
      await cluster.admin.delete({ ...kinds.pod, namespace: "rest", name });
    site.installers.length = 0;

    await site.recreateConfig();
    await expect.poll(site.progress).toBe("2 2 2");
    await site.settled();
    expect([await site.latest(), await site.revisions(), site.installers]).toEqual([2, "1 2", []]);
    await site.setInput("second");
    await expect.poll(site.progress).toBe("2>3 2 2");
  });

  test.for(["installing", "starting"])("while a node is %s continues with that node", async (stage, context) => {
    const { expect } = context;
    const site = await installed(stage, context);
    await site.mirror(2, 1, false);
    await site.settled();
    await site.setInput("second");
    await expect.poll(() => site.installers).toEqual(["2-2"]);
    await site.mirror(2, stage === "starting" ? 2 : 1, stage !== "starting");

    await site.operator.stop();
    await site.recreateConfig();
    await site.start();
    await expect.poll(site.progress).toBe(stage === "starting" ? "1 0>2 1" : "1 1>2 1");
    await site.rollOut(2, 2, 1, 3);
    expect([await site.latest(), site.installers]).toEqual([2, ["2-2", "2-1", "2-3"]]);
  });
});
