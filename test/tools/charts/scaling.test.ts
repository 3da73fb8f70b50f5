import { expect, test } from "vitest";
import { kinds } from "../../../src/api/kinds.ts";
import { refOf } from "../../../src/api/object.ts";
import { deployment } from "../../support/releases.ts";
import { keepCommands, useTeam } from "../../support/team.ts";
import { claim, marked, statefulSet } from "./objects.ts";

const team = useTeam();
const { cluster, get } = team;
const release = (version: string, ...objects: object[]) => team.build(version, { "50-app": objects });
const publish = async (version: string, ...objects: object[]) => team.push(await release(version, ...objects));
const deletesClaims = { persistentVolumeClaimRetentionPolicy: { whenScaled: "Delete" } };
const autoscalerOf = ({ apiVersion, kind, metadata: { namespace, name } }: any) => ({
  ...kinds.autoscaler,
  metadata: { namespace, name },
  spec: { minReplicas: 2, maxReplicas: 4, scaleTargetRef: { apiVersion, kind, name } },
});
async function addVolumes(name: string) {
  for (const index of [0, 1]) await team.addVolume(`${name}-${index}`, name);
}

test("a retention policy that a controller set stops a scale-down, in an update and in a repair", async () => {
  const db = (replicas: number) => statefulSet("policed", { replicas });
  await addVolumes("policed");
  await team.install(await release("1.0.0", db(2)));
  await team.patch(db(2), { spec: deletesClaims });
  const last = await team.expectBound(claim("default", "data-policed-1"));
  expect(await team.expectRefused(await publish("1.0.1", db(1)))).toMatch(/data-policed-1 is bound/);
  await team.succeed("exempt", "StatefulSet.apps", "default/policed", "spec.replicas");
  await team.expectCompleted("1.0.1");

  await team.succeed("exempt", "StatefulSet.apps", "default/policed", "--remove");
  await team.expectVerdict("policed", "DataLoss");
  expect([(await get(db(1))).spec.replicas, (await get(last)).metadata.uid]).toEqual([2, last.metadata.uid]);
});

test("the command that a change of ordinals is refused with ends the refusal", async () => {
  await addVolumes("shifted");
  await team.install(await release("1.0.0", statefulSet("shifted", deletesClaims)));
  const first = await team.expectBound(claim("default", "data-shifted-0"));
  const next = await publish("1.0.1", statefulSet("shifted", { ...deletesClaims, ordinals: { start: 1 } }));
  await team.paste(keepCommands(await team.expectRefused(next))[0]!);
  await team.expectCompleted("1.0.1");
  expect((await get(first)).metadata.uid).toBe(first.metadata.uid);
});

test.each(["before", "after"])("an autoscaler that is deleted %s its workload hands replicas back", async (when) => {
  const app = deployment("default", `unscaled-${when}`);
  const objects = [marked(autoscalerOf(app)), { ...app, spec: { ...app.spec, replicas: 1 } }];
  await team.install(await release("1.0.0", app, autoscalerOf(app)));
  await team.patch(app, { spec: { replicas: 2 } });
  const next = await publish("1.0.1", ...(when === "before" ? objects : objects.toReversed()));
  const { changes } = await team.diff(next);
  expect(changes.flatMap(({ fields }) => fields)).toMatchObject([{ path: "spec.replicas", before: 2, after: 1 }]);
  await team.update(next);
  await expect.poll(async () => (await get(app)).spec.replicas).toBe(1);
});

test("claims that would go once an autoscaler is deleted refuse the update beforehand", async () => {
  const db = statefulSet("released", deletesClaims);
  await addVolumes("released");
  await team.install(await release("1.0.0", db, autoscalerOf(db)));
  await team.patch(db, { spec: { replicas: 2 } });
  await team.expectBound(claim("default", "data-released-1"));
  const next = await publish("1.0.1", marked(autoscalerOf(db)), { ...db, spec: { ...db.spec, replicas: 1 } });
  expect(await team.expectRefused(next)).toMatch(/data-released-1 is bound/);
});

test("a workload that was adopted with no replicas comes back with none", async () => {
  const app = deployment("default", "stopped");
  await cluster.admin.create({ ...app, spec: { ...app.spec, replicas: 0 } }, { fieldManager: "helm" });
  await team.install(await release("1.0.0", app));
  await cluster.admin.delete(refOf(app));
  await expect.poll(() => get(app)).toBeDefined();
  expect((await get(app)).spec.replicas).toBe(0);
});
