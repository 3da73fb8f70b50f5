import { spawn } from "node:child_process";
import { once } from "node:events";
import { load } from "js-yaml";
import { beforeAll, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { clusterVersionCrd, releaseStateCrd } from "../../../src/api/crds.ts";
import { clusterVersionRef, kinds, releaseStateRef } from "../../../src/api/kinds.ts";
import { parseGraph } from "../../../src/updates/graph.ts";
import { updateLists } from "../../../src/updates/update-lists.ts";
import { startCommand } from "./running.ts";
import { keelson, keelsonPath } from "../../support/cli.ts";
import { graphOf, imageOf, promql, risk } from "../../support/graph-server.ts";
import { usePlatform } from "../../support/operator.ts";
import { clusterID, historyOf, release } from "../../unit/updates/fixtures.ts";

const graph = graphOf("1.0.0", ["1.0.1", "1.1.0"], {
  "1.0.2": [{ ...risk("SlowDisks"), message: "Disks \u001b[2Jcrawl." }],
  "1.0.3": [risk("Murky", promql("up"))],
});
const offers = parseGraph(graph, "1.0.0")!.updates;
const lists = updateLists({ updates: offers, currentVersion: "1.0.0", lookup: () => undefined, previous: {}, now: 0 });
const digestOf = (version: string) => imageOf(version).split("@")[1];

describe("keelson update", () => {
  const platform = usePlatform();
  const { cluster } = platform;
  const update = (...args: string[]) => keelson(["update", "--kubeconfig", cluster.sandbox.kubeconfig, ...args]);
  const stored = async (ref = clusterVersionRef): Promise<any> => cluster.admin.get(ref);
  const generation = async () => (await stored()).metadata.generation;
  const setSpec = (spec: any) => cluster.admin.patch(clusterVersionRef, { spec });

  /** Writes the status as the operator would, having seen the present spec. */
  async function report(versions: string[], conditions: object[] = []) {
    const object = await stored();
    const history = historyOf(...versions);
    const desired = { ...release(history[0]!.version!), channels: ["stable"] };
    const status = {
      ...lists,
      desired,
      history,
      conditions,
      versionHash: "",
      observedGeneration: object.metadata.generation,
    };
    await cluster.admin.replace({ ...object, status }, { subresource: "status" });
  }
  const refusal = (message: string) => [
    { type: "ReleaseAccepted", status: "False", reason: "PreconditionChecks", message },
  ];

  beforeAll(async () => {
    for (const crd of [clusterVersionCrd(), releaseStateCrd()]) await cluster.admin.apply(crd);
    for (const kind of [kinds.clusterVersion, kinds.releaseState]) {
      const served = () => cluster.admin.discovery.refresh(kind.apiVersion).then(() => cluster.admin.list(kind));
      await vi.waitFor(served, 60_000);
    }
  });

  beforeEach(async () => {
    await Promise.all([clusterVersionRef, releaseStateRef].map((ref) => cluster.admin.delete(ref)));
    await cluster.admin.apply({
      ...kinds.clusterVersion,
      metadata: { name: "version" },
      spec: { clusterID, channel: "stable" },
    });
    await report(["1.0.0"]);
  });

  test("lists updates with their risks, as text and as YAML", async () => {
    await report(["1.0.0"], [{ type: "Upgradeable", status: "False", message: "Read the notes." }]);
    const [{ stdout, code }, yaml] = await Promise.all([update(), update("-o", "yaml")]);
    expect(code).toBe(0);
    expect(stdout).toMatch(/Version: +1.0.0\nChannel: +stable[^]*Read the notes[^]*\n1.1.0 +registry[^]*\n1.0.1 /);
    expect(stdout).toMatch(/1.0.3 +could not be evaluated.*\n.*Murky.*not been asked[^]*1.0.2 +not recommended/);
    expect(stdout).toContain(String.raw`SlowDisks: Disks \u001b[2Jcrawl. https://risks.test/SlowDisks`);
    expect(load(yaml.stdout)).toMatchObject({ channel: "stable", availableUpdates: lists.availableUpdates });
    expect(await generation()).toBe(1);
  });

  test("a request keeps only the accepted risks of the previous one", async () => {
    await setSpec({
      desiredUpdate: { version: "1.0.0", force: true, mode: "Preflight", acceptRisks: [{ name: "Old" }] },
    });
    const { stdout, stderr } = await update("--to", "1.0.2", "--accept-risk", "SlowDisks", "-o", "json");
    expect(stderr).toContain(`Changing context "${cluster.admin.credentials.context}"`);
    const acceptRisks = [{ name: "Old" }, { name: "SlowDisks" }];
    const expected = { ...release("1.0.2"), force: false, architecture: "", acceptRisks };
    expect([(await stored()).spec.desiredUpdate, JSON.parse(stdout).desiredUpdate]).toEqual([expected, expected]);
  });

  test("sets the channel and accepts risks without requesting anything", async () => {
    const { stdout } = await update("--channel", "fast", "--accept-risk", "SlowDisks");
    expect(stdout).toContain("only in stable");
    const desiredUpdate = { acceptRisks: [{ name: "SlowDisks" }] };
    expect((await stored()).spec).toEqual({ clusterID, channel: "fast", desiredUpdate });
    await update("--channel", "", "--clear");
    expect((await stored()).spec).toEqual({ clusterID });
  });

  test("a waiver lasts as long as its request", async () => {
    const other = { check: "ClusterVersionRollback", digest: digestOf("0.9.0")! };
    await cluster.admin.apply({ ...kinds.releaseState, metadata: { name: "version" }, spec: { waivers: [other] } });
    const checks = ["ClusterVersionGiantHop", "ClusterOperatorUpgradeable-db"];
    await update("--to-image", imageOf("1.3.0"), ...checks.flatMap((check) => ["--waive", check]));
    const [state, request] = [await stored(releaseStateRef), await stored()];
    expect(state.spec.waivers).toEqual([other, ...checks.map((check) => ({ check, digest: digestOf("1.3.0") }))]);
    expect(request.spec.desiredUpdate.image).toBe(imageOf("1.3.0"));
    expect(Number(state.metadata.resourceVersion)).toBeLessThan(Number(request.metadata.resourceVersion));
    await update("--clear");
    expect((await stored(releaseStateRef)).spec.waivers).toEqual([other]);
  });

  test("a waiver for a tag that cannot be resolved is refused, and nothing is written", async () => {
    const args = ["--to-image", "127.0.0.1:1/release:new", "--force", "--waive", "ClusterVersionRollback"];
    expect(await update(...args, "--channel", "fast")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("digest"),
    });
    expect([await generation(), await stored(releaseStateRef)]).toEqual([1, undefined]);
  });

  test("a tag that this machine cannot resolve is requested only with --force", async () => {
    const image = "127.0.0.1:1/release:new";
    expect(await update("--to-image", image)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("cannot be reached"),
    });
    expect(await generation()).toBe(1);
    expect((await update("--to-image", image, "--force")).stdout).toContain("the operator will resolve the tag");
    expect((await stored()).spec.desiredUpdate).toMatchObject({ image, force: true });
  });

  test("--wait fails on a refusal, but not on the refusal of the same request before its waiver", async () => {
    const first = update("--to", "1.1.0", "--wait");
    await expect.poll(generation).toBe(2);
    await report(["1.0.0"], refusal("db objects"));
    expect(await first).toMatchObject({ code: 1, stderr: expect.stringContaining("(PreconditionChecks): db objects") });

    const waiving = ["--to", "1.1.0", "--waive", "ClusterOperatorUpgradeable-db"];
    const second = await update(...waiving, "--timeout", "1s");
    expect(second).toMatchObject({ code: 1, stderr: expect.stringContaining("timed out") });
    expect((await stored(releaseStateRef)).spec.waivers).toHaveLength(1);
    expect((await stored()).spec.desiredUpdate).toMatchObject(release("1.1.0"));
  });

  test("--wait prints progress and failures until the release is applied", async () => {
    await setSpec({ desiredUpdate: release("1.1.0") });
    const progressing = (message: string) => ({ type: "Progressing", status: "True", message });
    await report(
      ["~1.1.0", "1.0.0"],
      [progressing("Working towards 1.1.0"), { type: "Failing", status: "True", message: "db" }],
    );
    const child = spawn(process.execPath, [
      keelsonPath,
      "update",
      "--wait",
      "--kubeconfig",
      cluster.sandbox.kubeconfig,
    ]);
    onTestFinished(() => void child.kill());
    const closed = once(child, "close");
    let stdout = "";
    child.stdout.on("data", (chunk) => (stdout += chunk));
    await expect.poll(() => stdout).toContain("Failing");
    await report(["~1.1.0", "1.0.0"], [progressing("Working towards 1.1.0")]);
    await report(["1.1.0", "1.0.0"], [{ ...progressing("Cluster version is 1.1.0"), status: "False" }]);
    expect(await closed).toEqual([0, null]);
    expect(stdout).toBe("Working towards 1.1.0\nFailing: db\nCluster version is 1.1.0\n");
  });

  test("--wait goes on when nobody reads its progress on standard error", async () => {
    const args = ["update", "--to=1.1.0", "--wait", "--output=json", `--kubeconfig=${cluster.sandbox.kubeconfig}`];
    const child = spawn(process.execPath, [keelsonPath, ...args]);
    onTestFinished(() => void child.kill());
    child.stderr.destroy();
    const closed = once(child, "close");
    await expect.poll(generation).toBe(2);
    await report(["1.1.0", "1.0.0"], [{ type: "Progressing", status: "False", message: "Cluster version is 1.1.0" }]);
    expect(await closed).toEqual([0, null]);
  });

  test("--wait waits for an unlisted version only while the update service has not answered", async () => {
    await setSpec({ desiredUpdate: { version: "1.5.0" } });
    await report(["1.0.0"], [{ type: "RetrievedUpdates", status: "False", reason: "RemoteFailed", message: "down" }]);
    const command = startCommand("update", "--wait", `--kubeconfig=${cluster.sandbox.kubeconfig}`);
    await command.expectWaiting("Waiting for the update service: down");
    await report(["1.0.0"], [{ type: "RetrievedUpdates", status: "True" }]);
    expect(await command.ended).toEqual({ code: 1, output: expect.stringContaining("cannot be met") });
  });

  test("--wait fails when someone else replaces the request", async () => {
    const waiting = update("--to", "1.1.0", "--wait");
    await expect.poll(generation).toBe(2);
    await setSpec({ desiredUpdate: release("1.0.1") });
    expect(await waiting).toMatchObject({ code: 1, stderr: expect.stringContaining("replaced") });
  });

  test("a cluster with no ClusterVersion gives one clear line", async () => {
    await cluster.admin.delete(clusterVersionRef);
    expect(await update()).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/^error: .* has no ClusterVersion.*\n$/),
    });
  });
});
