import { expect, test } from "vitest";
import { kinds } from "../../../src/api/kinds.ts";
import { usePlatform } from "../../support/operator.ts";
import { configMap, crd, namespace, writeRelease } from "../../support/releases.ts";

// The highest chance that the server allows.
const platform = usePlatform({ apiServerArgs: ["--goaway-chance=0.02"] });
const range = (length: number) => [...Array(length).keys()];

test("every write that a GOAWAY refuses is sent again, and none twice", async () => {
  const { admin } = platform.cluster;
  const create = (worker: number, index: number) =>
    admin.create({ ...kinds.configMap, metadata: { generateName: "once-", labels: { once: `${worker}-${index}` } } });
  const connections = new Set();
  await Promise.all(
    range(20).map(async (worker) => {
      for (const index of range(40)) {
        await create(worker, index);
        for (const connection of admin.requests.pool.connections) connections.add(connection);
      }
    }),
  );
  expect(connections.size).toBeGreaterThan(1);
  expect((await admin.list({ ...kinds.configMap, labelSelector: "once" })).items).toHaveLength(800);
});

test("a release is installed, previewed and repaired", async () => {
  const release = (version: string) => {
    const maps = range(100).map((index) => configMap("goaway", `map-${index}`, { version }));
    const files = { "0000_10_a_a.yaml": [namespace("goaway"), crd("goaway.example", "Gadget"), ...maps] };
    return writeRelease({ version, files });
  };
  await platform.install(release("1.0.0"));
  const { code, stdout, stderr } = await platform.run("diff", release("1.1.0"));
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  expect(stdout).toContain("map-99");

  const ref = { ...kinds.configMap, namespace: "goaway", name: "map-0" };
  await platform.cluster.admin.delete(ref);
  await expect.poll(() => platform.get(ref)).toMatchObject({ data: { version: "1.0.0" } });
});
