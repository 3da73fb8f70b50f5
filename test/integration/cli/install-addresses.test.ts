import { expect, onTestFinished, test } from "vitest";
import { refOf } from "../../../src/api/object.ts";
import { auditMark, writesBy } from "../../support/audit.ts";
import { usePlatform } from "../../support/operator.ts";
import { createProduct } from "../../support/product.ts";
import { deployment } from "../../support/releases.ts";

const platform = usePlatform();
const { cluster } = platform;

test("on a cluster with nodes, install refuses a registry on loopback, unless the pod is on the host network", async () => {
  const product = await createProduct(platform);
  const node = await cluster.admin.create({ apiVersion: "v1", kind: "Node", metadata: { name: "only" } });
  onTestFinished(() => cluster.admin.delete(refOf(node)).then(() => {}));
  const args = ["install", await product.publish("1.0.0"), "--image=127.0.0.1:1/keelson:1", "--no-wait"];

  const mark = auditMark(cluster.sandbox);
  expect(await platform.run(...args)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`pod could not reach the release's registry at ${product.registry.host}`),
  });
  expect(writesBy(cluster.sandbox, "admin", mark)).toEqual([]);
  expect(await platform.run(...args, "--host-network")).toMatchObject({ code: 0 });
  expect(await platform.get(deployment("openshift-cluster-version", "keelson"))).toBeDefined();
});
