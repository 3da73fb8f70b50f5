// Someone deletes what the operator keeps for itself.
import { setTimeout as sleep } from "node:timers/promises";
import { clusterVersionRef, kinds, releaseStateRef } from "../../src/api/kinds.ts";
import { refOf } from "../../src/api/object.ts";
import { copyIn } from "../../src/api/spec-copy.ts";
import { insist, leaseRef, storedParts, until } from "./rig.ts";
import type { Fault, Scene } from "./scene.ts";

/** ClusterVersion and ReleaseState each hold what the other would lose, so only one goes at a time. */
export function bothOnRecord({ rig }: Scene) {
  return until("ClusterVersion and ReleaseState to hold each other's records", async () => {
    const [clusterVersion, state] = [await rig.get(clusterVersionRef), await rig.get(releaseStateRef)];
    const isCopied = !state.spec.pause === !copyIn(clusterVersion)?.spec.pause;
    return isCopied && clusterVersion.status.history && state.status.history;
  });
}

const deleteReleaseState: Fault = (scene) =>
  scene.inTurn(async () => {
    const { rig, fleet, journal } = scene;
    await bothOnRecord(scene);
    const leader = await fleet.leader();
    await insist("ReleaseState's deletion", () => rig.admin.delete(releaseStateRef));
    await until("ReleaseState's return", async () => (await rig.state())?.history);
    journal.recordsLost ||= !fleet.running.includes(leader);
  });

async function deleteParts({ rig, journal }: Scene, isChosen: () => boolean): Promise<void> {
  journal.storeDeleted = true;
  await insist("the store's deletion", async () => {
    for (const part of (await rig.admin.list(storedParts)).items) if (isChosen()) await rig.admin.delete(refOf(part));
  });
}

const deleteStore: Fault = (scene, dice) => deleteParts(scene, () => dice.chance(0.7));

/** The test does what the absent namespace controller would. */
const deleteOwnNamespace: Fault = async (scene, dice) => {
  const { admin } = scene.rig;
  await insist("the namespace's deletion", () => admin.delete({ ...kinds.namespace, name: leaseRef.namespace }));
  await deleteParts(scene, () => true);
  await sleep(dice.between(0, 2000));
  await insist("the lease's deletion", () => admin.delete(leaseRef));
  await insist("the end of the namespace", () => scene.finishNamespace(leaseRef.namespace));
};

export const stateFaults = { deleteReleaseState, deleteStore, deleteOwnNamespace };
