import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { loadPayload } from "../../bench/prepare.ts";
import { releaseStateRef } from "../../src/api/kinds.ts";
import { auditMark, writesBy } from "../support/audit.ts";
import { buildReleased } from "../support/released.ts";
import { slowly, startRealCluster } from "../tools/takeover-cluster.ts";

test("OpenShift's release, as the released Keelson installed it, gets no writes from this one", async () => {
  const payload = await loadPayload(fileURLToPath(new URL("../../../shared/payloads/ocp-a", import.meta.url)));
  const cluster = await startRealCluster(buildReleased(), payload);
  onTestFinished(() => cluster.stop());
  const state = async (): Promise<any> => (await cluster.admin.get(releaseStateRef))?.["status"];
  await cluster.run("released", payload);
  await expect.poll(async () => (await state()).stored, slowly).toHaveLength(1);
  await cluster.stopOperator();

  const mark = auditMark(cluster.sandbox);
  await cluster.run("keelson", payload);
  // The status is written only once every object has been looked at.
  await expect.poll(async () => (await state()).operator, slowly).toBeDefined();
  const canary = payload.wanted.findLast(({ ref, createOnly }) => ref.kind === "ConfigMap" && !createOnly)!.ref;
  await cluster.admin.delete(canary);
  await expect.poll(() => cluster.admin.get(canary), slowly).toBeDefined();
  await cluster.stopOperator();
  const own = ["releasestates", "clusterversions", "events"];
  const written = writesBy(cluster.sandbox, "operator", mark).filter(({ resource }) => !own.includes(resource!));
  expect([...new Set(written.map(({ name }) => name))]).toEqual(["releasestates.keelson.dev", canary.name]);
});
