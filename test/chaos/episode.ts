import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { clusterVersionRef, kinds, releaseStateRef } from "../../src/api/kinds.ts";
import { refOf } from "../../src/api/object.ts";
import { messageOf } from "../../src/api/text.ts";
import { clusterFaults } from "./cluster-faults.ts";
import { diceOf } from "./dice.ts";
import { type Evidence, violationsIn } from "./invariants.ts";
import { networkFaults, serverFaults } from "./network-faults.ts";
import { processFaults } from "./process-faults.ts";
import { updateAndRestore } from "./restore.ts";
import { insist, leaseRef, type Rig, storedParts } from "./rig.ts";
import { type Fault, type Scene, sceneOf } from "./scene.ts";
import { install, readObjects, restartWhenCalm, update } from "./story.ts";
import { takeTrail, type Write } from "./trail.ts";

export type Outcome = { faults: string[]; violations: string[]; evidence?: Evidence };
type Lane = { faults: Record<string, Fault>; most: number };

/** Faults of one lane follow one another. The lanes run side by side, and beside the story. */
function lanesOf(seed: number, phase: "install" | "update"): Lane[] {
  const most = phase === "install" ? 1 : 3;
  const hasRestart = diceOf(`${seed}/${phase}/servers`).chance(0.12);
  return [
    { faults: processFaults, most: Math.min(most, 2) },
    { faults: networkFaults, most },
    { faults: clusterFaults, most },
    ...(hasRestart ? [{ faults: serverFaults, most: 1 }] : []),
  ];
}

/** Runs one seed on a rig, and leaves the rig fit for the next. After a violation, `keepIn` gets every log. */
export async function runEpisode(rig: Rig, seed: number, keepIn: string): Promise<Outcome> {
  const scene = sceneOf(rig, seed);
  const { fleet, cast, catalogue, journal } = scene;
  const outcome: Outcome = { faults: [], violations: [] };

  async function storm(phase: "install" | "update", story: Promise<void>): Promise<void> {
    const lanes = lanesOf(seed, phase).map(async ({ faults, most }, lane) => {
      const dice = diceOf(`${seed}/${phase}/${lane}`);
      if (phase === "install") await fleet.leader();
      for (let count = dice.between(1, most); count > 0; count--) {
        await sleep(dice.between(0, phase === "install" ? 500 : 2500));
        const [name, fault] = dice.pick(Object.entries(faults));
        outcome.faults.push(name);
        scene.note(`${name} begins`);
        await fault(scene, dice);
        scene.note(`${name} ends`);
      }
    });
    for (const result of await Promise.allSettled([story, ...lanes]))
      if (result.status === "rejected") throw result.reason;
  }

  const writes: Write[] = [];
  try {
    await storm("install", install(scene));
    const dice = diceOf(`${seed}/restore`);
    if (dice.chance(0.12)) {
      outcome.faults.push("restoreEtcd");
      writes.push(...(await updateAndRestore(scene, dice.chance(0.5))));
    }
    await storm("update", update(scene, diceOf(`${seed}/story`), outcome.faults));
    await restartWhenCalm(scene);
  } catch (error) {
    console.error(`seed ${seed}: ${messageOf(error)}`);
    outcome.violations.push(`progress: ${messageOf(error)} (${fleet.everyone.length} processes were started)`);
  }
  await Promise.all([fleet.resize(0), cast.stop()]);
  // A fault that went wrong may have left it stopped.
  if (outcome.violations.length > 0) await rig.sandbox.startApiServer().catch(() => {});
  const [final, clusterVersion, state] = [await readObjects(scene), await rig.clusterVersion(), await rig.state()];
  writes.push(...takeTrail(rig.auditLog));
  outcome.evidence = { ...journal, catalogue, writes, final, clusterVersion };
  outcome.violations.push(...fleet.crashes, ...violationsIn(outcome.evidence));
  if (outcome.violations.length > 0)
    keep(join(keepIn, `seed-${seed}`), {
      "faults.log": scene.diary,
      "writes.jsonl": writes.map((write) => JSON.stringify(write)),
      "status.json": [JSON.stringify({ clusterVersion, state }, null, 1)],
      ...Object.fromEntries(fleet.everyone.map(({ account, lines }) => [`${account}.log`, lines])),
    });
  await insist("the clean-up", () => cleanUp(scene));
  return outcome;
}

function keep(dir: string, files: Record<string, string[]>): void {
  mkdirSync(dir, { recursive: true });
  for (const [name, lines] of Object.entries(files)) writeFileSync(join(dir, name), `${lines.join("\n")}\n`);
}

async function cleanUp({ rig: { admin }, catalogue }: Scene): Promise<void> {
  const objects = catalogue.entries.map(({ ref }) => ref).toReversed();
  const service = { ...kinds.apiService, name: `v1.${catalogue.group}` };
  for (const ref of [clusterVersionRef, releaseStateRef, leaseRef, ...objects, service]) await admin.delete(ref);
  for (const part of (await admin.list(storedParts)).items) await admin.delete(refOf(part));
  // With no controller to end them the namespaces stay, and so they must not be watched any longer.
  for (const name of [catalogue.main, catalogue.side])
    if (await admin.get({ ...kinds.namespace, name }))
      await admin.patch({ ...kinds.namespace, name }, { metadata: { labels: null } });
}
