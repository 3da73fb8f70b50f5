import { expect, onTestFinished, test } from "vitest";
import { releaseStateCrd } from "../../../src/api/crds.ts";
import { kinds, releaseStateRef } from "../../../src/api/kinds.ts";
import { refOf } from "../../../src/api/object.ts";
import { deploymentRef, ownComponent } from "../../../src/cli/install/component.ts";
import { policyMetadata } from "../../../src/release/format/policy.ts";
import { usePlatform } from "../../support/operator.ts";
import { createProduct } from "../../support/product.ts";
import { annotated, configMap } from "../../support/releases.ts";
import { fakeRollouts } from "../../support/rollouts.ts";
import { declaring } from "../../support/values.ts";
import { runningContainer } from "./running.ts";

const platform = usePlatform();
const asBuilt = (version: string) => ({
  "release-metadata": JSON.stringify({
    kind: "cincinnati-metadata-v0",
    version,
    metadata: policyMetadata(false, true),
  }),
});

test("keelson rollback goes back from the store until a point of no return is passed, and then only by a waiver", async () => {
  const product = await createProduct(platform);
  const sized = configMap(product.name, "sized", { size: "size ${keelson.size}" });
  const schema = configMap(product.name, "schema");
  const filesOf = (version: string, size: object, more = {}) => ({
    ...asBuilt(version),
    "0000_10_sized_00.yaml": [sized],
    ...declaring({ size }),
    ...more,
  });
  const refusal = async (...args: string[]) => {
    const { code, stdout, stderr } = await platform.run("rollback", ...args);
    expect(code).toBe(1);
    return stdout + stderr;
  };
  const operator = await product.install({ files: filesOf("1.0.0", { type: "integer", default: 3 }) });
  await product.expectStored("1.0.0");
  const marked = [annotated(schema, { "keelson.dev/point-of-no-return": "drops a column" })];
  const files = filesOf("1.1.0", { type: "string" }, { "0000_50_schema_00.yaml": marked });
  const image = await product.publish("1.1.0", { files });

  await product.setStateSpec({ pause: { reason: "test", beforeRunLevel: "50" } });
  const preview = await platform.succeed("diff", image, "--set", "size=large");
  expect(preview).toMatch(/schema: drops a column\n.* keelson pause --before-run-level 50/);
  await platform.succeed("update", "--to-image", image, "--set", "size=large");
  await expect.poll(async () => (await platform.state()).rollout.paused).toEqual({ beforeRunLevel: "50" });
  await product.expectStored("1.1.0", "1.0.0");
  expect(await platform.succeed("rollback", "--dry-run")).toContain("1.1.0 to 1.0.0");

  await product.setStateSpec({ pause: null });
  await platform.expectCompleted("1.1.0");
  const why = `1.1.0 has passed its point of no return, ConfigMap ${product.name}/schema: drops a column`;
  expect(await refusal()).toContain(why);
  expect((await platform.clusterVersion()).spec.desiredUpdate.image).toBe(image);

  // The operator refuses it too, from any client, and needs no record for that.
  await operator.stop();
  await platform.cluster.admin.delete({ apiVersion: "keelson.dev/v1", kind: "ReleaseState", name: "version" });
  await product.request((await product.history())[1].image, { version: "1.0.0", force: true });
  const asked = product.registry.requests.length;
  await platform.restartFrom(undefined, { image: "", args: ["--resume"] });
  await product.expectCondition("False", "PreconditionChecks", why.replace("has", "may have"));

  await product.request(image, { version: "1.1.0" });
  await expect.poll(async () => (await platform.state()).stored).toHaveLength(2);
  const output = await platform.succeed("rollback", "--waive", "PointOfNoReturn", "--wait");
  expect(output).toContain("Cluster version is 1.0.0, rolled back from 1.1.0");
  expect((await platform.get(sized)).data).toEqual({ size: "size 3" });
  expect(product.registry.requests).toHaveLength(asked);
  expect(await refusal()).toContain("has already been rolled back to 1.0.0");
});

test("Keelson keeps the image that is running, and its own CRD, until an update names another image", async () => {
  const [product, { admin }] = [await createProduct(platform), platform.cluster];
  const older: any = releaseStateCrd();
  const { spec, status } = older.spec.versions[0].schema.openAPIV3Schema.properties;
  for (const field of ["rollbackSurvey", "keptImage", "drift"]) delete status.properties[field];
  delete spec.properties.suspensions;
  const filesOf = (version: string, image: string) => ({
    ...asBuilt(version),
    "0000_00_keelson_00.yaml": [older, ...JSON.parse(JSON.stringify(ownComponent({ image }, undefined)))],
  });
  const request = async (version: string, image: string) =>
    product.request(await product.publish(version, { files: filesOf(version, image) }), { version });
  const image = async () => (await platform.get(deploymentRef))?.spec.template.spec.containers[0].image;
  const operator = await product.install({ files: filesOf("1.0.0", "keelson:old") });
  await product.expectStored("1.0.0");

  // The new pod never starts.
  const { template } = (await platform.get(deploymentRef)).spec;
  template.spec.containers[0].image = "keelson:running";
  const metadata = { ...template.metadata, namespace: deploymentRef.namespace, name: "keelson" };
  const pod = await admin.create({ ...kinds.pod, metadata, spec: template.spec });
  await admin.patch(refOf(pod), { status: runningContainer() }, { subresource: "status" });
  await request("1.1.0", "keelson:broken");
  await expect.poll(image).toBe("keelson:broken");
  onTestFinished(fakeRollouts(admin));
  await product.setStateSpec({ pause: { reason: "test" } });
  expect(await platform.succeed("rollback", "--dry-run", "--fields")).toContain("keelson:running");
  expect(await platform.succeed("rollback")).toContain("Keelson itself is not rolled back");
  await product.setStateSpec({ pause: null });
  await platform.expectCompleted("1.0.0");
  expect(await image()).toBe("keelson:running");

  await operator.restart();
  await admin.delete(deploymentRef);
  await expect.poll(image).toBe("keelson:running");
  await expect.poll(async () => (await platform.state()).drift).toHaveLength(1);

  await admin.apply(older);
  await product.expectRepair("early", "1.0.0");
  await request("1.1.1", "keelson:new");
  await platform.expectCompleted("1.1.1");
  expect(await image()).toBe("keelson:new");
  await expect.poll(() => platform.field(releaseStateRef, "status.keptImage")).toBeUndefined();
  expect((await platform.get(older)).spec.versions[0].schema).toEqual(releaseStateCrd()["spec"]!["versions"][0].schema);
});
