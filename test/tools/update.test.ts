import { afterAll, expect, test } from "vitest";
import { kinds } from "../../src/api/kinds.ts";
import { refOf } from "../../src/api/object.ts";
import { pushRelease } from "../../src/release/registry/push.ts";
import { startCommand } from "../integration/cli/running.ts";
import { serve } from "../support/http.ts";
import { usePlatform } from "../support/operator.ts";
import { startRegistry } from "../support/registry.ts";
import { job, namespace, writeRelease } from "../support/releases.ts";
import { cosignKey } from "../support/signing.ts";

const registry = await startRegistry({ secure: true });
afterAll(registry.stop);
const { host, ca, caFile, authFile } = registry;
const [platform, key, access] = [usePlatform(), cosignKey(), { ca, authFile }];
const flags = [`--registry-ca=${caFile}`, `--registry-config=${authFile}`];

const folder = (version: string, objects: object[] = [], images = {}) =>
  writeRelease({ version, images, files: { "0000_50_shop_00.yaml": [namespace("shop"), ...objects] } });
const install = (dir: string) => platform.install(dir, { args: [...flags, `--trusted-key=${key.publicKeyFile}`] });

async function publish(dir: string) {
  const { image } = await pushRelease(dir, `${host}/release`, access);
  await key.sign(image, access);
  return image;
}

test("a release is refused until its image is pushed, no other registry is asked, and the history stays clean", async () => {
  let connections = 0;
  const other = await serve((_, response) => response.end());
  other.server.on("connection", () => connections++);
  const [old, web] = [`${host}/old:1`, `${host}/web:2`];
  await install(folder("1.0.0", [], { old }));
  const image = await publish(folder("1.0.1", [], { old, web, a: `${other.host}/a:1`, b: `${other.host}/b:1` }));
  const tag = `${host}/release:1.0.1`;
  const blocker = `Precondition "MissingImages" failed because of "NotInRegistry": the registry lacks 1 image (${web})`;
  const unchecked = `2 images (${other.host}/a:1 and 1 more): ${other.host} does not hold the release`;

  await platform.setSpec({ desiredUpdate: { image, mode: "Preflight" } });
  await expect.poll(async () => (await platform.condition("PreflightPassed"))?.message).toContain(blocker);
  expect((await platform.condition("PreflightPassed")).message).toContain(`Not checked: ${unchecked}`);
  await expect.poll(async () => (await platform.state()).stored).toHaveLength(1);
  const [diff, refused] = await Promise.all([
    platform.run("diff", tag, "-o", "json", ...flags),
    platform.run("update", "--to-image", tag, "--wait", ...flags),
  ]);
  expect(JSON.parse(diff.stdout)).toMatchObject({
    blockers: [{ message: expect.stringContaining(blocker) }],
    warnings: [expect.stringContaining(old)],
    unchecked: [unchecked],
  });
  expect(refused).toEqual({
    code: 1,
    stdout: expect.stringContaining(`${tag} is ${image.split("@")[1]}`),
    stderr: expect.stringContaining(blocker),
  });

  await pushRelease(folder("2.0.0"), web, access);
  await platform.expectCompleted("1.0.1");
  const [entry] = (await platform.clusterVersion()).status.history;
  expect([entry.image, entry.verified, Object.keys(entry).includes("acceptedRisks")]).toEqual([image, true, false]);
  const events = async () =>
    (await platform.cluster.admin.list({ ...kinds.event, namespace: "openshift-cluster-version" })).items;
  const note = { type: "Normal", reason: "ImagesChecked", message: expect.stringContaining(unchecked) };
  await expect.poll(events).toContainEqual(expect.objectContaining(note));
  expect((await events()).map(({ reason }) => reason)).not.toContain("RisksAccepted");
  expect(connections).toBe(0);
});

test("--wait ends at a failed Job, and waits again after a retry", async () => {
  const migrate = job("shop", "migrate");
  const finish = async (types: string[], more = {}) => {
    await expect
      .poll(() => platform.get(migrate))
      .toMatchObject({
        spec: { suspend: false },
        status: expect.not.objectContaining({ startTime: expect.anything() }),
      });
    const status = {
      startTime: "2026-01-01T00:00:00Z",
      conditions: types.map((type) => ({ type, status: "True" })),
      ...more,
    };
    await platform.cluster.admin.patch(refOf(migrate), { status }, { subresource: "status" });
  };
  await install(folder("1.1.0"));
  const failing = platform.run("update", "--to-image", await publish(folder("1.1.1", [migrate])), "--wait");
  await finish(["FailureTarget", "Failed"]);
  expect(await failing).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(
      /waiting will not mend it:\n\* Job.batch shop\/migrate has failed.*keelson retry shop\/migrate/,
    ),
  });

  await platform.succeed("retry", "migrate");
  const waiting = startCommand("update", "--wait", `--kubeconfig=${platform.cluster.sandbox.kubeconfig}`);
  await waiting.expectWaiting("waiting on Job.batch shop/migrate");
  await finish(["SuccessCriteriaMet", "Complete"], { completionTime: "2026-01-01T00:00:01Z" });
  expect(await waiting.ended).toMatchObject({ code: 0 });
});
