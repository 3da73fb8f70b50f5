import { expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { kinds } from "../../src/api/kinds.ts";
import { useNodes } from "../support/nodes.ts";

const cluster = useNodes();

test("the image runs keelson with all its dependencies", async ({ onTestFinished }) => {
  const ref = { ...kinds.pod, namespace: "default", name: "keelson-image" };
  const script = `node --input-type=module -e 'await import("openpgp")' && keelson --version > /dev/termination-log`;
  const container = {
    name: "keelson",
    image: cluster.image,
    command: ["sh", "-c", script],
    terminationMessagePolicy: "FallbackToLogsOnError",
  };
  const spec = { restartPolicy: "Never", containers: [container] };
  await cluster.admin.create({ ...kinds.pod, metadata: { name: ref.name }, spec });
  onTestFinished(() => cluster.admin.delete(ref));

  const end = async () => (await cluster.admin.get(ref)).status.containerStatuses?.[0].state.terminated;
  await expect.poll(end, { timeout: 120_000, interval: 250 }).toBeDefined();
  expect(await end()).toMatchObject({ exitCode: 0, message: `${manifest.version}\n` });
});
