import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { refOf } from "../../src/api/object.ts";
import { deploymentRef } from "../../src/cli/install/component.ts";
import { copiedImagesTag, writeCopiedImages } from "../../src/release/images/copied.ts";
import { pushRelease } from "../../src/release/registry/push.ts";
import { jobSucceeded } from "../support/kubernetes.ts";
import { pushLayers, repositoryAt } from "../support/layers.ts";
import { usePlatform } from "../support/operator.ts";
import { createProduct } from "../support/product.ts";
import { serveRegistry } from "../support/registry.ts";
import { configMap, deployment, job, namespace, scratchFolder, writeRelease } from "../support/releases.ts";
import { fakeRollouts } from "../support/rollouts.ts";

const platform = usePlatform();
const { cluster, get, run, succeed } = platform;

test("a cluster moves to a site's copies, and stays on them", async () => {
  const [product, site, mirror] = await Promise.all([createProduct(platform), serveRegistry(), serveRegistry()]);
  const { name, registry: vendor } = product;
  const { digest } = await pushLayers(`${vendor.host}/web:1`, [{ program: "" }]);
  const [original, copies] = [`${vendor.host}/web@${digest}`, `${site.host}/platform`];
  const [web, migrate] = [deployment(name, "web", { image: original }), job(name, "migrate", { image: original })];
  const imageIn = async (object: object) => (await get(object))?.spec.template.spec.containers[0].image;
  async function publish(version: string) {
    const files = {
      "0000_10_a_00.yaml": [namespace(name), migrate, web, deployment(name, "loose", { image: "127.0.0.1:1/loose:1" })],
    };
    const { image } = await pushRelease(
      writeRelease({ version, files, images: { web: original } }),
      `${vendor.host}/release`,
    );
    await product.key.sign(image);
    return image;
  }
  const push = async (image: string, target: string, withImages: boolean) =>
    (await pushRelease(image, target, { withImages })).image;
  const expectAt = (image: string) =>
    expect.poll(async () => (await product.history())[0]).toMatchObject({ image, state: "Completed" });
  const [first, second, third] = [await publish("1.0.0"), await publish("1.0.1"), await publish("1.0.2")];
  await platform.createClusterVersion();
  const start = () => platform.start(undefined, { image: first, args: product.trustFlags });
  const operator = start();
  onTestFinished(fakeRollouts(cluster.admin));
  await expect.poll(async () => (await get(migrate))?.spec.suspend).toBe(false);
  const time = "2026-01-01T00:00:00Z";
  const status = { succeeded: 1, startTime: time, completionTime: time, conditions: jobSucceeded };
  await cluster.admin.patch(refOf(migrate), { status }, { subresource: "status" });
  await platform.expectCompleted("1.0.0");
  const { uid } = (await get(migrate)).metadata;

  // The same release from the site changes the workloads, and runs no Job again.
  const moved = await push(first, copies, true);
  const preview = (await run("diff", moved)).stdout;
  expect(preview).toContain(`Images come from ${copies}.`);
  expect(preview).toContain("has no copy of 1 image (127.0.0.1:1/loose:1)");
  expect(preview).not.toContain("migrate");
  await product.request(moved);
  await expectAt(moved);
  expect(await imageIn(web)).toBe(`${copies}@${digest}`);
  expect(await get(migrate)).toMatchObject({ metadata: { uid } });
  expect(await succeed("install", moved, `--image=${original}`, "--dry-run")).not.toContain(original);
  const folder = scratchFolder();
  await succeed("release", "extract", moved, folder);
  expect(existsSync(join(folder, "cluster"))).toBe(false);

  // A release without its images is refused, and starts by itself once they are there.
  const bare = await push(second, copies, false);
  expect((await run("diff", bare)).stdout).toContain('because of "NotCopied"');
  await product.request(bare);
  await product.expectCondition("False", "PreconditionChecks", `the cluster runs copies from ${copies}`);
  await push(second, copies, true);
  await expectAt(bare);
  expect(await imageIn(web)).toBe(`${copies}@${digest}`);

  // The record goes, and the stored release with it.
  await expect.poll(async () => (await platform.state()).stored[0]).toMatchObject({ image: bare, imagesFrom: copies });
  await operator.stop();
  site.content.delete(copiedImagesTag(bare.split("@")[1]));
  for (const object of [...(await product.storedParts()), web]) await cluster.admin.delete(refOf(object as any));
  start();
  await expect.poll(() => imageIn(web)).toBe(`${copies}@${digest}`);

  // Only the cluster knows of this mirror.
  const mirrored = `${mirror.host}/release`;
  await push(third, mirrored, true);
  const mirrors = `${vendor.host}=${mirror.host}`;
  await cluster.admin.apply(configMap("openshift-cluster-version", "keelson-config", { mirrors }));
  // A record only ever gains architectures.
  mirror.content.delete(copiedImagesTag(third.split("@")[1]));
  await writeCopiedImages(repositoryAt(mirrored), third.split("@")[1], { architectures: ["amd64"] });
  const labels = { "kubernetes.io/arch": "arm64" };
  const node = await cluster.admin.create({ apiVersion: "v1", kind: "Node", metadata: { name: "arm", labels } });
  onTestFinished(() => cluster.admin.delete(refOf(node)).then(() => {}));
  const { stdout } = await run("diff", third);
  expect(stdout).toContain(`Images come from ${mirrored}.`);
  expect(stdout).toContain("copied for amd64, so nodes with arm64 cannot pull them");
  await product.request(third);
  await expectAt(third);
  expect(await imageIn(web)).toBe(`${mirrored}@${digest}`);
  expect(await get(migrate)).toMatchObject({ metadata: { uid } });
});

test("an install that waits for the original images goes on with the copies when it is run again", async () => {
  const [vendor, site] = await Promise.all([serveRegistry(), serveRegistry()]);
  const { digest } = await pushLayers(`${vendor.host}/web:1`, [{ program: "" }]);
  const original = `${vendor.host}/web@${digest}`;
  const web = deployment("late", "web", { image: original });
  const folder = writeRelease({
    version: "2.0.0",
    files: { "0000_10_a_00.yaml": [namespace("late"), web] },
    images: { web: original },
  });
  const { image } = await pushRelease(folder, `${site.host}/platform`);
  async function install() {
    const output = await succeed("install", image, "--image=127.0.0.1:1/keelson:1", "--no-wait");
    const [{ args }] = (await get(deploymentRef)).spec.template.spec.containers;
    await platform.restartFrom(undefined, { image: "", args: args.slice(0, 1) });
    return output;
  }
  expect(await install()).toContain(`no copies of its images, which are in ${vendor.host}.`);
  await expect.poll(async () => (await platform.state())?.stored).toHaveLength(1);

  await pushRelease(image, `${site.host}/platform`, { withImages: true });
  expect((await run("diff", image)).stdout).toContain(`keelson update '${image.replace("@", ":with-images@")}'`);
  expect(await install()).toContain(`Its images come from ${site.host}/platform`);
  await expect
    .poll(async () => (await get(web))?.spec.template.spec.containers[0].image)
    .toBe(`${site.host}/platform@${digest}`);
});
