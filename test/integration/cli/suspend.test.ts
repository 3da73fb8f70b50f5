import { expect, test } from "vitest";
import { kinds, releaseStateRef } from "../../../src/api/kinds.ts";
import { refOf } from "../../../src/api/object.ts";
import { policyMetadata } from "../../../src/release/format/policy.ts";
import { auditMark, writesBy } from "../../support/audit.ts";
import { usePlatform } from "../../support/operator.ts";
import { annotated, clusterOperator, configMap, writeRelease } from "../../support/releases.ts";

const platform = usePlatform();
const { cluster, get, run, succeed, state } = platform;
const map = (name: string, value = "1") => configMap("default", name, { value, other: "1" });
const valueOf = async (name: string) => (await get(map(name)))?.data.value;
const edit = (name: string, data: object = { value: "by hand" }) =>
  cluster.admin.patch(refOf(map(name)), { data } as any, { fieldManager: "kubectl-edit" });
const editSpec = (spec: object) => cluster.admin.patch(releaseStateRef, { spec } as any);
const inASecond = () => new Date(Date.now() + 1000).toISOString();
const events = async (reason: string) =>
  (await cluster.admin.list(kinds.event)).items.filter((one) => one.reason === reason).map(({ message }) => message);
const waits = async () => (await state()).rollout.verdicts.map(({ message }) => message);
/** The keys of `files` are `<level>_<component>`. */
function release(version: string, files: Record<string, any[]>) {
  const named = Object.entries(files).map(([name, objects]) => [`0000_${name}_a.yaml`, objects]);
  return writeRelease({ version, files: Object.fromEntries(named), metadata: policyMetadata(false, true) });
}

test("a suspended component is left alone and raises no alarm, until resume tells what it repairs", async () => {
  const files = {
    "10_shop": [map("a-edited"), map("a-deleted"), clusterOperator("shop", "1.0.0")],
    "20_db": [map("a-db")],
  };
  const dir = release("1.0.0", files);
  const installing = platform.install(dir);
  await platform.report("shop", "1.0.0");
  const first = await installing;
  expect((await run("suspend", "shopp", "--reason=typo")).stderr).toContain("There are: db, shop");
  await succeed("suspend", "shop", "--reason=incident");
  const mark = auditMark(cluster.sandbox);
  await edit("a-edited");
  await platform.report("shop", "1.0.0", { Available: "False" });

  await first.stop();
  await cluster.admin.delete(releaseStateRef);
  await edit("a-db");
  const second = platform.start(dir, { args: ["--listen=127.0.0.1:0"] });
  await expect.poll(() => valueOf("a-db")).toBe("1");
  await cluster.admin.delete(refOf(map("a-deleted")));
  await expect.poll(waits).toHaveLength(3);
  expect(await platform.condition("Failing")).toMatchObject({ status: "False" });
  const [status, explained, metrics] = await Promise.all([
    succeed("status"),
    succeed("explain", "-o", "json").then(JSON.parse),
    fetch(`${second.logged("started")[0].health}/metrics`).then((response) => response.text()),
  ]);
  expect(status).toContain("To be repaired: ConfigMap default/a-edited, edited at data.value by kubectl-edit");
  expect(explained).toMatchObject({ state: "Suspended", findings: [{ severity: "Note", cause: "Suspended" }] });
  expect(metrics.split("\n").filter((line) => line.startsWith("keelson_suspended"))).toEqual([
    'keelson_suspended{component="shop"} 1',
    'keelson_suspended_operator{name="shop"} 1',
    "keelson_suspended_drift 2",
  ]);
  const written = writesBy(cluster.sandbox, "operator", mark).map(({ name }) => name);
  expect(written.filter((name) => ["a-edited", "a-deleted", "shop"].includes(name!))).toEqual([]);

  expect((await succeed("resume")).trim().split("\n")).toEqual([
    'Ended the suspension of shop ("incident").',
    "Keelson now repairs:",
    "  ConfigMap default/a-edited, edited at data.value by kubectl-edit",
    "  ConfigMap default/a-deleted, deleted",
  ]);
  await expect.poll(() => Promise.all(["a-edited", "a-deleted"].map(valueOf))).toEqual(["1", "1"]);
});

test("an update waits for each suspension: to start, to run a hook, to pass a level and to prune", async () => {
  const hook = annotated(map("b-hook"), { "keelson.dev/hook": "pre-upgrade" });
  const levels = (value: string) => ({ "10_shop": [hook, map("b-shop", value)], "20_db": [map("b-db", value)] });
  await platform.install(release("1.0.0", { ...levels("1"), "30_old": [map("b-old")] }));
  const suspend = (...components: (string | undefined)[]) =>
    editSpec({ suspensions: components.map((component) => ({ component, reason: "incident" })) });
  await suspend(undefined, "shop", "old");
  await platform.restartFrom(release("1.0.1", levels("2")));
  await expect.poll(() => platform.condition("ReleaseAccepted")).toMatchObject({ reason: "Suspended" });

  await suspend("shop", "old");
  await expect.poll(() => platform.condition("Progressing")).toMatchObject({ status: "True", reason: "Suspended" });
  expect(await run("explain")).toMatchObject({ code: 1, stdout: expect.stringMatching(/^Blocked: shop is suspended/) });
  expect(await Promise.all(["b-hook", "b-shop", "b-db"].map(valueOf))).toEqual([undefined, "1", "1"]);

  // The update is about to write this object, and the edit must be told all the same.
  await suspend("shop", "db", "old");
  await expect.poll(async () => (await state()).suspensions).toHaveLength(3);
  await edit("b-db", { other: "by hand" });
  await suspend("db", "old");
  await expect.poll(async () => (await state()).rollout.levels[1].startedAt).toBeTruthy();
  expect(await succeed("resume", "db")).toContain("ConfigMap default/b-db, edited at data.other by kubectl-edit");
  await expect.poll(waits).toEqual(["ConfigMap default/b-old waits to be pruned while old is suspended"]);
  expect(await Promise.all(["b-shop", "b-db", "b-old"].map(valueOf))).toEqual(["2", "2", "1"]);

  // An object that has left the release can be kept without a warning.
  await editSpec({
    exemptions: [
      { kind: "ConfigMap", namespace: "default", name: "b-old", fields: [], keep: true },
      { kind: "ConfigMap", namespace: "default", name: "b-typo", fields: [], keep: true },
    ],
  });
  await expect.poll(async () => (await state()).rollout.warnings).toEqual([expect.stringContaining("b-typo")]);
  await platform.expectCompleted("1.0.1");
});

test("suspensions and exemptions expire with no other event, and say so", async () => {
  await platform.install(release("1.0.0", { "10_shop": [map("c-shop")], "20_db": [map("c-db")] }));
  const exemption = { kind: "ConfigMap", namespace: "default", name: "c-db" };
  const spec = (until?: string) => ({
    suspensions: [{ component: "shop", reason: "incident", until }],
    exemptions: [
      { ...exemption, fields: ["data.value"], until },
      { ...exemption, fields: ["data.other"] },
    ],
  });
  await editSpec(spec());
  await expect.poll(async () => (await state()).suspensions).toHaveLength(1);
  await Promise.all([edit("c-shop"), edit("c-db", { value: "by hand", other: "by hand" })]);
  await expect.poll(waits).toHaveLength(1);

  await editSpec(spec(inASecond()));
  await expect.poll(() => valueOf("c-shop")).toBe("1");
  await expect.poll(async () => (await get(map("c-db"))).data).toEqual({ value: "1", other: "by hand" });
  await expect
    .poll(() => events("SuspensionEnded"))
    .toContain(
      "The suspension of shop has expired. Repairing ConfigMap default/c-shop (edited at data.value by kubectl-edit)",
    );
  await expect.poll(() => events("ExemptionExpired")).toEqual([expect.stringMatching(/default\/c-db .*: data.value$/)]);
  await expect.poll(async () => (await get(releaseStateRef)).spec).toEqual({ exemptions: [spec().exemptions[1]] });
});
