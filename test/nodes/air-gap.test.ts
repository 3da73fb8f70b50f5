// The vendor's registry is one that this test starts and stops. The site's is the one that the nodes can pull from.
import { statSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { clusterVersionRef, kinds } from "../../src/api/kinds.ts";
import { refOf } from "../../src/api/object.ts";
import { deploymentRef } from "../../src/cli/install/component.ts";
import { readLayout } from "../../src/release/archive/layout.ts";
import { copyImage } from "../../src/release/registry/copy.ts";
import { withImage } from "../../src/release/registry/locate.ts";
import { pushKeelsonImage } from "../support/image.ts";
import { repositoryAt } from "../support/layers.ts";
import { useNodes } from "../support/nodes.ts";
import { keelsonComponent, publish, run, trustFlags } from "../support/publishing.ts";
import { startRegistry } from "../support/registry.ts";
import { configMap, deployment, namespace, scratchFolder } from "../support/releases.ts";

const cluster = useNodes();
const slowly = { timeout: 120_000, interval: 250 };
const digestIn = (image: string) => image.split("@")[1];
const get = (object: any): Promise<any> => cluster.admin.get(object.metadata ? refOf(object) : object);
const open = (image: string) => withImage(image, { plainHttp: true }, (found) => found);

/** The image that each pod names, with the digest that its node runs. */
async function runningIn(namespace: string) {
  const { items }: any = await cluster.admin.list({ ...kinds.pod, namespace });
  return items
    .filter(({ metadata }) => !metadata.deletionTimestamp)
    .map(({ spec, status }) => {
      const [container] = status.containerStatuses ?? [];
      return [spec.containers[0].image, container?.state.running && digestIn(container.imageID)];
    });
}

test("a site with no way to the vendor installs from a file, and updates from one with only what is new", async () => {
  const vendor = await startRegistry();
  onTestFinished(vendor.stop);
  const site = `${cluster.registry}/site/platform`;
  const copyOf = (image: string) => [`${site}@${digestIn(image)}`, digestIn(image)];
  const [fullFile, sinceFile] = ["1.0.0.tar", "1.1.0.tar"].map((name) => join(scratchFolder(), name));

  // Every image shares the layers of node:1, and has one of its own.
  await copyImage(await open(`${cluster.registry}/node:1`), repositoryAt(`${vendor.host}/node`), "1");
  async function vendorImage(name: string, tag: string) {
    const image = await open(await pushKeelsonImage(vendor.host, `# ${name} ${tag}`));
    await copyImage(image, repositoryAt(`${vendor.host}/${name}`), tag);
    return `${vendor.host}/${name}@${image.manifest.digest}`;
  }
  const own = await vendorImage("keelson", "1");
  const [web1, web2, worker] = [
    await vendorImage("web", "1"),
    await vendorImage("web", "2"),
    await vendorImage("worker", "1"),
  ];
  const command = ["node", "-e", "process.on('SIGTERM', () => process.exit()); setInterval(() => {}, 1e6)"];
  const settings = configMap("air-gap", "settings", { "workers.yaml": `image: ${vendor.host}/worker:1\n` });
  const component = await keelsonComponent(own);
  const release = (version: string, tag: string) =>
    publish(vendor.host, version, {
      "00-keelson": component,
      "10-base": [namespace("air-gap"), settings],
      "50-shop": [deployment("air-gap", "web", { image: `${vendor.host}/web:${tag}`, command })],
    });
  const [first, second] = await Promise.all([release("1.0.0", "1"), release("1.1.0", "2")]);
  await run("release", "push", first, fullFile, "--with-images", "--plain-http");
  await run("release", "push", second, sinceFile, `--since=${fullFile}`, "--plain-http");
  const { layers } = (await open(web2)).manifest;
  await vendor.stop();
  await expect(open(first)).rejects.toThrow(/cannot be reached/);

  const { source } = await readLayout(sinceFile);
  const isInFile = (layer: any) =>
    source
      .blob(layer)
      [Symbol.asyncIterator]()
      .next()
      .then(
        () => true,
        () => false,
      );
  expect(await Promise.all(layers.map(isInFile))).toEqual(layers.map((layer) => layer === layers.at(-1)));
  expect(statSync(sinceFile).size).toBeLessThan(statSync(fullFile).size / 4);

  const installed = await run("release", "push", fullFile, site, "--plain-http");
  expect(installed).toBe(`${site}@${digestIn(first)}`);
  expect(await run("install", installed, ...trustFlags, "--timeout=4m")).toContain(`Its images come from ${site}`);
  await expect.poll(() => runningIn("air-gap"), slowly).toEqual([copyOf(web1)]);
  await expect.poll(() => runningIn(deploymentRef.namespace), slowly).toEqual([copyOf(own)]);

  // As an operator would, start a pod from the image in its settings.
  const image = (await get(settings)).data["workers.yaml"].replace("image: ", "").trim();
  expect(image.replace(":1@", "@")).toBe(copyOf(worker)[0]);
  const spec = { containers: [{ name: "main", image, command }] };
  await cluster.admin.create({ ...kinds.pod, metadata: { namespace: "air-gap", name: "worker" }, spec });

  const updated = await run("release", "push", sinceFile, site, "--plain-http");
  expect(await run("update", `--to-image=${updated}`, "--timeout=4m")).toContain("Cluster version is 1.1.0");
  await expect.poll(() => runningIn("air-gap"), slowly).toEqual([copyOf(web2), [image, digestIn(worker)]]);
  expect((await get(clusterVersionRef)).status.history).toMatchObject([
    { image: `${site}@${digestIn(second)}`, state: "Completed", verified: true },
    { image: `${site}@${digestIn(first)}`, state: "Completed", verified: true },
  ]);
  expect(await run("status")).toContain(`Images come from ${site}`);
});
