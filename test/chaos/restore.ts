import { backUpEtcd } from "../support/control-plane.ts";
import { newVersion, oldVersion } from "./catalogue.ts";
import { insist, until } from "./rig.ts";
import type { Scene } from "./scene.ts";
import { completed, publish } from "./story.ts";
import { takeTrail, type Write } from "./trail.ts";

/** Long enough for one process to outlast the restore. */
const leaseSeconds = 60;

/**
 * Makes the update with every gate open, and then restores etcd from before it, so that the story has to make it again.
 * Returns the writes so far, without those that the restore has undone.
 */
export async function updateAndRestore(scene: Scene, catchesUp: boolean): Promise<Write[]> {
  const { rig, fleet, cast, catalogue, spec } = scene;
  const { sandbox, admin, proxy } = rig;
  const revision = async () => Number((await admin.list(catalogue.canary.ref)).resourceVersion);
  await fleet.resize(0);
  await fleet.withLease(leaseSeconds, () => fleet.resize(1));
  await fleet.leader();
  await until("1.0.0 to be stored", async () => (await rig.state()).stored[0].version === oldVersion);
  const [restore, writes] = [backUpEtcd(sandbox), takeTrail(rig.auditLog)];

  spec.desiredUpdate = { image: await publish(scene), force: true };
  await scene.applySpec();
  cast.jobSucceeds = true;
  cast.rollsOut.add(newVersion);
  for (const operator of [catalogue.alpha, catalogue.beta]) await cast.report(operator, { version: newVersion });
  await completed(scene, newVersion);
  await until("1.0.1 to be stored", async () => (await rig.state()).stored[0].version === newVersion);
  const mark = await revision();

  scene.note("restoring etcd");
  delete spec.desiredUpdate;
  cast.reset();
  // Other writes may take the revision past where it was before the operator is let back in.
  const away = () => ({ status: 503 });
  if (catchesUp) scene.rules.add(away);
  await sandbox.stopApiServer();
  proxy.cutConnections();
  takeTrail(rig.auditLog);
  await restore();
  await sandbox.startApiServer();
  const other = (count: number) => ({
    ...catalogue.canary.at(oldVersion),
    metadata: { name: "other" },
    data: { count: `${count}` },
  });
  for (let count = 0; catchesUp && (await revision()) <= mark; count++)
    await insist("another write", () => admin.apply(other(count)));
  scene.rules.delete(away);
  for (const operator of [catalogue.alpha, catalogue.beta]) await cast.report(operator, { version: oldVersion });
  return writes;
}
