// Someone deletes what the operator keeps for itself.
import { setTimeout as sleep } from "node:timers/promises";
import { clusterVersionRef, kinds, releaseStateRef } from "../../src/api/kinds.ts";
import { refOf } from "../../src/api/object.ts";
import { readSpecCopy } from "../../src/api/spec-copy.ts";
import { retryRequest, leaseRef, storedParts, until } from "./environment.ts";
import type { Fault, Context } from "./context.ts";

/** ClusterVersion and ReleaseState each hold what the other would lose, so only one goes at a time. */
export function bothOnRecord({ environment }: Context) {
  return until("ClusterVersion and ReleaseState to hold each other's records", async () => {
    const [clusterVersion, state] = [await environment.get(clusterVersionRef), await environment.get(releaseStateRef)];
    const isCopied = !state.spec.pause === !readSpecCopy(clusterVersion)?.spec.pause;
    return isCopied && clusterVersion.status.history && state.status.history;
  });
}

const deleteReleaseState: Fault = (context) =>
  context.inTurn(async () => {
    const { environment, processes, journal } = context;
    await bothOnRecord(context);
    const leader = await processes.leader();
    // A process reads the records some time after it takes the lease, and before it makes a plan.
    const hasRecords = leader.lines.some((line) => /"msg":"(?:installing|updating|reconciling)"/.test(line));
    await retryRequest("ReleaseState's deletion", () => environment.admin.delete(releaseStateRef));
    await until("ReleaseState's return", async () => (await environment.state())?.history);
    journal.recordsLost ||= !hasRecords || !processes.running.includes(leader);
  });

async function deleteParts({ environment, journal }: Context, isChosen: () => boolean): Promise<void> {
  journal.storeDeleted = true;
  await retryRequest("the store's deletion", async () => {
    for (const part of (await environment.admin.list(storedParts)).items)
      if (isChosen()) await environment.admin.delete(refOf(part));
  });
}

const deleteStore: Fault = (context, random) => deleteParts(context, () => random.chance(0.7));

/** The test does what the absent namespace controller would. */
const deleteOwnNamespace: Fault = async (context, random) => {
  const { admin } = context.environment;
  await retryRequest("the namespace's deletion", () => admin.delete({ ...kinds.namespace, name: leaseRef.namespace }));
  await deleteParts(context, () => true);
  await sleep(random.between(0, 2000));
  await retryRequest("the lease's deletion", () => admin.delete(leaseRef));
  await retryRequest("the end of the namespace", () => context.finishNamespace(leaseRef.namespace));
};

export const stateFaults = { deleteReleaseState, deleteStore, deleteOwnNamespace };
