import { expect, test } from "vitest";
import { releaseStateRef } from "../../../src/api/kinds.ts";
import { usePlatform } from "../../support/operator.ts";
import { createProduct } from "../../support/product.ts";
import { configMap } from "../../support/releases.ts";

const platform = usePlatform();
const { succeed } = platform;

test("a failing update rolls back by itself, and is tried again only when a person asks", async () => {
  const product = await createProduct(platform);
  await product.install();
  const files = { "0000_50_bad_00.yaml": [configMap(product.name, "bad", { "not a key": "" })] };
  const [image] = await Promise.all([product.publish("1.0.1", { files }), product.expectStored("1.0.0")]);
  const { code, stdout, stderr } = await platform.run("update", "--to-image", image, "--rollback-after=1s", "--wait");
  expect({ code, stdout, stderr }).toEqual({
    code: 1,
    stdout: expect.stringContaining("It rolls back by itself if it fails for 1s"),
    stderr: expect.stringMatching(/back at 1.0.0. 1.0.1 was rolled back automatically.*not a key/),
  });
  expect(await product.early()).toBe("1.0.0");
  expect((await platform.clusterVersion()).spec.desiredUpdate).toMatchObject({ version: "1.0.0" });
  expect((await platform.run("explain")).stdout).toMatch(/rolled back automatically[^]*not a key/);

  await product.request(image, { version: "" });
  await product.expectCondition("False", "RolledBack", "To try it again: keelson update");
  await succeed("update", "--to=1.0.1");
  await expect.poll(product.early).toBe("1.0.1");
  expect((await platform.get(releaseStateRef)).spec.autoRollback).toEqual({ retry: expect.any(String) });
  await succeed("update", "--to=1.0.1", "--rollback-after=1h");
  await succeed("update", "--clear");
  expect((await platform.get(releaseStateRef)).spec).toEqual({});
});
