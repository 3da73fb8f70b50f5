import { afterAll, expect, test } from "vitest";
import { releaseStateRef } from "../../src/api/kinds.ts";
import { promote } from "../../src/release/channels/promote.ts";
import { GraphStore } from "../../src/release/channels/store.ts";
import { policyMetadata } from "../../src/release/format/policy.ts";
import { pushRelease } from "../../src/release/registry/push.ts";
import { parseImageReference } from "../../src/release/registry/reference.ts";
import { openRepository } from "../../src/release/registry/repository.ts";
import { parseGraph } from "../../src/updates/graph.ts";
import { facts } from "../support/channels.ts";
import { keelson } from "../support/cli.ts";
import { usePlatform } from "../support/operator.ts";
import { startRegistry } from "../support/registry.ts";
import { configMap, namespace, writeRelease } from "../support/releases.ts";
import { cosignKey } from "../support/signing.ts";
import { outsideTools } from "./outside.ts";

const registry = await startRegistry({ secure: true });
afterAll(registry.stop);
const { host, ca, caFile, authFile } = registry;
const [platform, key, access] = [usePlatform(), cosignKey(), { ca, authFile }];
const flags = [`--registry-ca=${caFile}`, `--registry-config=${authFile}`];
const { run } = outsideTools(registry);

const attempt = (...args: string[]) => keelson(["release", ...args, ...flags]);
async function release(...args: string[]) {
  const result = await attempt(...args);
  expect(result).toMatchObject({ code: 0 });
  return result.stdout;
}

async function publish(repository: string, version: string, { signed = true, data = {}, previous = [] } = {}) {
  const metadata = { kind: "cincinnati-metadata-v0", version, previous, metadata: policyMetadata(true, false) };
  const files = {
    "0000_50_shop_00.yaml": [namespace("shop"), configMap("shop", "settings", { version, ...data })],
    "release-metadata": JSON.stringify(metadata),
  };
  const { image } = await pushRelease(writeRelease({ version, files }), repository, access);
  if (signed) await key.sign(image, access);
  return image;
}

test("processes that promote at once lose nothing, and the graph is listed, exported and copied", async () => {
  const shop = `${host}/many`;
  const versions = ["1.0.5", "1.0.4", "1.0.3", "1.0.2", "1.0.1", "1.0.0"];
  for (const version of versions) await publish(shop, version, { signed: false });
  await release("risk", "add", `${shop}:1.0.3`, "--name=Slow", "--message=It is slow.", "--from=<1.0.1");
  await Promise.all(versions.map((version) => release("promote", `${shop}:${version}`, "--channel=stable,fast")));
  await publish(shop, "1.0.5", { signed: false, data: { rebuilt: "yes" } });
  const [refused, phased] = await Promise.all([
    attempt("promote", `${shop}:1.0.5`, "--channel=stable"),
    release("promote", `${shop}:1.0.4`, "--channel=stable", "--phase-in=30d"),
    release("withdraw", `${shop}:1.0.5`, "--reason=loses data"),
  ]);
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("promoted with another digest") });
  expect(phased).toContain("1.0.4 in stable: phasing in, 0%, until ");

  const site = `${host}/site`;
  await run("crane", "copy", `${shop}:keelson-channels`, `${site}:keelson-channels`);
  const [listing, file] = await Promise.all([
    release("graph", site),
    release("graph", site, "--channel=stable", "--cincinnati"),
  ]);
  expect(listing).toMatch(/fast +1\.0\.5 .* withdrawn: loses data\n[^]*1\.0\.3 +Slow +<1\.0\.1 +always +It is slow\./);
  expect(parseGraph(JSON.parse(file), "1.0.0")!.updates).toMatchObject([
    { release: { version: "1.0.3", image: expect.stringContaining(`${site}@sha256:`) }, risks: [{ name: "Slow" }] },
    { release: { version: "1.0.2" }, risks: [] },
    { release: { version: "1.0.1" }, risks: [] },
  ]);
});

test("a cluster follows the graph in its release's repository, and the signature still decides", async () => {
  const shop = `${host}/shop`;
  const images: Record<string, string> = {};
  for (const version of ["1.0.0", "1.0.1", "1.0.2", "1.0.3", "1.1.0"])
    images[version] = await publish(shop, version, { signed: version !== "1.0.2" });
  const store = new GraphStore(openRepository(parseImageReference(shop), "pull,push", access));
  // The graph gives 1.0.3 as 1.0.4.
  for (const [version, image] of Object.entries(images)) {
    const stated = facts(version.replace("1.0.3", "1.0.4"), { digest: image.split("@")[1] });
    await promote(store, { release: stated, channels: ["stable"], now: Date.now() });
  }
  const args = [...flags, `--trusted-key=${key.publicKeyFile}`];
  const upgrade = (...words: string[]) =>
    run("oc", `--kubeconfig=${platform.cluster.sandbox.kubeconfig}`, "adm", "upgrade", ...words);
  const accepted = async () => (await platform.condition("ReleaseAccepted")).message;
  const offered = async () => (await platform.clusterVersion()).status.availableUpdates?.map(({ version }) => version);
  await platform.createClusterVersion({ channel: "stable" });
  platform.start(undefined, { image: images["1.0.0"], args });
  await platform.expectCompleted("1.0.0");
  await expect.poll(offered).toEqual(["1.1.0", "1.0.4", "1.0.2", "1.0.1"]);

  await upgrade("--to=1.0.2");
  await expect.poll(accepted).toContain("is not signed");
  await platform.setSpec({ desiredUpdate: { version: "1.0.4", image: "" } });
  await expect.poll(accepted).toMatch(/1\.0\.4[^]*1\.0\.3/);

  // The cluster still lists it when it is requested.
  await release("withdraw", `${shop}:1.1.0`, "--reason=loses data");
  await platform.setSpec({ desiredUpdate: { version: "1.1.0", image: images["1.1.0"] } });
  await expect.poll(accepted).toContain("1.1.0 was withdrawn: loses data");
  expect(await offered()).toEqual(["1.0.4", "1.0.2", "1.0.1"]);
  expect((await platform.get(releaseStateRef)).status.withdrawn).toMatchObject([{ version: "1.1.0" }]);

  await platform.succeed("update", "--to=1.0.1", "--wait");

  // The fix takes the place of the request for the withdrawn release. Its `previous` allows the new major version.
  await platform.setSpec({ desiredUpdate: { version: "1.1.0", image: images["1.1.0"] } });
  await expect.poll(accepted).toContain("1.1.0 was withdrawn");
  await release("promote", await publish(shop, "2.0.1", { previous: ["1.0.1"] }), "--channel=stable");
  await platform.restartFrom(undefined, { image: images["1.0.0"], args: [...args, "--enable-auto-update"] });
  await platform.expectCompleted("2.0.1");
  expect((await platform.clusterVersion()).status.history.map(({ version }) => version)).toEqual([
    "2.0.1",
    "1.0.1",
    "1.0.0",
  ]);

  // A fleet's update waits for the cluster's turn. Another spec makes the operator read the graph at once.
  await release("promote", await publish(shop, "2.0.2"), "--channel=stable,fast", "--phase-in=300d");
  await platform.setSpec({ channel: "fast" });
  await expect.poll(async () => (await platform.state()).phaseIns).toMatchObject([{ version: "2.0.2" }]);
  const { clusters } = JSON.parse(await platform.succeed("fleet", "update", "--to=2.0.2", "--dry-run", "-ojson"));
  expect(clusters).toMatchObject([{ state: "Waiting", until: (await platform.state()).phaseIns[0].offeredAt }]);

  const own = await publish(`${host}/own`, "2.0.2", { signed: false });
  await release("promote", own, "--channel=stable");
  await platform.setSpec({ channel: "stable", upstream: `oci://${host}/own` });
  await expect.poll(upgrade).toContain(own);
  expect(await platform.succeed("update")).toContain("Channel stable does not hold the current version, 2.0.1.");
});
