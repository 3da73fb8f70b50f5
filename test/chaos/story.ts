// What happens in every seed, faults apart: an install, an update through four gates, and a restart once all is calm.
import { setTimeout as sleep } from "node:timers/promises";
import { pushRelease } from "../../src/release/registry/push.ts";
import { contentMark, type Entry, type Gate, newVersion, oldVersion, releaseOf } from "./catalogue.ts";
import type { Dice } from "./dice.ts";
import { differences } from "./invariants.ts";
import { insist, until } from "./rig.ts";
import type { Scene } from "./scene.ts";

function completed({ rig }: Scene, version: string) {
  return until(`${version} to be complete`, async () => {
    const [newest] = (await rig.clusterVersion())?.history ?? [];
    return newest?.version === version && newest.state === "Completed";
  });
}

export async function install(scene: Scene): Promise<void> {
  const { rig, catalogue, cast, journal } = scene;
  await scene.applySpec();
  await scene.fleet.resize(1);
  await cast.report(catalogue.alpha, { version: oldVersion });
  await cast.report(catalogue.beta, { version: oldVersion });
  await completed(scene, oldVersion);
  journal.installedAt = Date.now();
  const neighbour = { neighbour: "yes" };
  const additions = { metadata: { labels: neighbour, annotations: neighbour }, data: neighbour };
  await insist("a neighbour's additions", () => rig.admin.patch(catalogue.shared.ref, additions));
  await insist("an edit", () => rig.admin.patch(catalogue.createOnly.ref, { data: { value: "edited" } }));
}

/** The release is pulled and refused, since it is not the version that was named. Repair goes on meanwhile. */
async function requestWrongly(scene: Scene, image: string): Promise<void> {
  scene.spec.desiredUpdate = { image, version: "1.0.2", force: true };
  await scene.applySpec();
  await until("the refusal", async () =>
    (await scene.rig.clusterVersion())?.conditions?.some(({ reason }: any) => reason === "VerifyPayloadVersion"),
  );
  await scene.killCanary();
  await scene.canaryBack();
}

export async function update(scene: Scene, dice: Dice): Promise<void> {
  const { rig, catalogue, cast, fleet, journal } = scene;
  const { alpha, beta, job, plain } = catalogue;
  async function open(gate: Gate): Promise<void> {
    await sleep(dice.between(0, gate === "Accepted" ? 1000 : 4500));
    scene.note(`opening ${gate}`);
    journal.opened[gate] = Date.now();
  }
  const isNew = async ({ ref }: Entry) => (await rig.get(ref))?.metadata.annotations[contentMark] === newVersion;
  const arrivalAt = (entry: Entry) => until(`the update to reach ${entry.ref.name}`, () => isNew(entry));

  const folder = releaseOf(catalogue, newVersion);
  if (dice.chance(0.5)) {
    const { image } = await pushRelease(folder, `${rig.registry}/release`);
    if (dice.chance(0.5)) await requestWrongly(scene, image);
    await open("Accepted");
    scene.spec.desiredUpdate = { image, force: true };
    await scene.applySpec();
  } else {
    await open("Accepted");
    fleet.folder = folder;
    await fleet.replace("SIGTERM");
  }
  await arrivalAt(catalogue.entries.find(({ ref }) => ref.name === "alpha")!);
  await open("Alpha");
  await cast.report(alpha, { version: newVersion });
  if (dice.chance(0.6)) {
    // One watch carries both reports, so the second cannot be seen without the first.
    await sleep(dice.between(200, 1500));
    scene.note("alpha regresses, and beta reports");
    await cast.report(alpha, { version: newVersion, degraded: true });
    await cast.report(beta, { version: newVersion });
    await sleep(dice.between(0, 4000));
  }
  await open("Beta");
  await cast.report(alpha, { version: newVersion });
  await cast.report(beta, { version: newVersion });
  await arrivalAt(job);
  await open("Job");
  cast.jobSucceeds = true;
  await until("the Job's success to be on record", async () => (await rig.state())?.finishedJobs?.length);
  await insist("the Job's clean-up", () => rig.admin.delete(job.ref));
  await arrivalAt(plain);
  await open("Rollout");
  cast.rollsOut.add(newVersion);
  await completed(scene, newVersion);
}

export async function readObjects({ rig, catalogue }: Scene): Promise<Map<Entry, any>> {
  return new Map(await Promise.all(catalogue.entries.map(async (entry) => [entry, await rig.get(entry.ref)] as const)));
}

/** The canary's repair shows that the new process has looked at the cluster. */
export async function restartWhenCalm(scene: Scene): Promise<void> {
  const { rig, catalogue, fleet, journal } = scene;
  const isCalm = async () => {
    const [difference] = differences({ ...journal, catalogue, final: await readObjects(scene) });
    if (difference) throw new Error(difference);
    const [{ rollout, stored }, { conditions, history }] = [await rig.state(), await rig.clusterVersion()];
    const troubled = conditions.some(({ type, status }: any) => type === "Failing" && status !== "False");
    const isStored = stored[0]?.version === newVersion;
    return rollout.mode === "Reconciling" && rollout.verdicts.length === 0 && !troubled && history && isStored;
  };
  let calmFor = 0;
  await until("calm", async () => (calmFor = (await isCalm()) ? calmFor + 1 : 0) > 2, 700);
  await fleet.resize(0);
  scene.note("calm");
  journal.calmAt = Date.now();
  await fleet.resize(1);
  await scene.killCanary();
  await scene.canaryBack();
  await sleep(1200);
}
