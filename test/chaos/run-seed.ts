import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { clusterVersionRef, kinds, releaseStateRef } from "../../src/api/kinds.ts";
import { refOf } from "../../src/api/object.ts";
import { messageOf } from "../../src/api/text.ts";
import { clusterFaults } from "./cluster-faults.ts";
import { seededRandom } from "./random.ts";
import { type Evidence, violationsIn } from "./invariants.ts";
import { networkFaults, serverFaults } from "./network-faults.ts";
import { killAtEachWrite, processFaults } from "./process-faults.ts";
import { rollBack, updatePartly } from "./rollback.ts";
import { violationsInRollback } from "./rollback-invariants.ts";
import { updateAndRestore } from "./restore.ts";
import { retryRequest, leaseRef, type Environment, storedParts } from "./environment.ts";
import { type Fault, type Context, createContext } from "./context.ts";
import { install, readObjects, restartWhenConverged, update } from "./scenario.ts";
import { takeWrites, type Write } from "./writes.ts";

export type Outcome = { faults: string[]; violations: string[]; evidence?: Evidence };
type Lane = { faults: Record<string, Fault>; max: number };

/** One in three of the seeds that roll back: 3, 12, 21 and so on. */
const killsAtEachWrite = (seed: number) => seed % 9 === 3;

type Phase = "install" | "update" | "rollback";

/** Faults of one lane follow one another. The lanes run side by side, and beside the scenario. */
function lanesOf(seed: number, phase: Phase): Lane[] {
  const max = phase === "install" ? 1 : 3;
  const hasRestart = seededRandom(`${seed}/${phase}/servers`).chance(0.12);
  // The operator then runs from the new release's folder, so the old release is in the store alone.
  const { deleteStore: _store, deleteOwnNamespace: _namespace, ...keepingStore } = clusterFaults;
  if (phase === "rollback" && killsAtEachWrite(seed)) return [{ faults: { killAtEachWrite }, max: 1 }];
  return [
    { faults: processFaults, max: Math.min(max, 2) },
    { faults: networkFaults, max },
    { faults: phase === "rollback" ? keepingStore : clusterFaults, max },
    ...(hasRestart ? [{ faults: serverFaults, max: 1 }] : []),
  ];
}

/** Runs one seed and cleans the environment up for the next. After a violation, `keepIn` gets every log. */
export async function runSeed(environment: Environment, seed: number, keepIn: string): Promise<Outcome> {
  const context = createContext(environment, seed);
  const { processes, controllers, fixture, journal } = context;
  const outcome: Outcome = { faults: [], violations: [] };

  async function withFaults(phase: Phase, scenario: Promise<void>): Promise<void> {
    const lanes = lanesOf(seed, phase).map(async ({ faults, max }, lane) => {
      const random = seededRandom(`${seed}/${phase}/${lane}`);
      if (phase === "install") await processes.leader();
      for (let count = random.between(1, max); count > 0; count--) {
        const delayMs = random.between(0, phase === "install" ? 500 : 2500);
        const [name, fault] = random.pick(Object.entries(faults));
        if (fault !== killAtEachWrite) await sleep(delayMs);
        outcome.faults.push(name);
        context.note(`${name} begins`);
        await fault(context, random);
        context.note(`${name} ends`);
      }
    });
    for (const result of await Promise.allSettled([scenario, ...lanes]))
      if (result.status === "rejected") throw result.reason;
  }

  const writes: Write[] = [];
  try {
    await withFaults("install", install(context));
    const [random, story] = [seededRandom(`${seed}/restore`), seededRandom(`${seed}/story`)];
    if (fixture.rollsBack) {
      await updatePartly(context, story, outcome.faults, killsAtEachWrite(seed));
      await withFaults("rollback", rollBack(context, story));
    } else {
      if (random.chance(0.12)) {
        outcome.faults.push("restoreEtcd");
        writes.push(...(await updateAndRestore(context, random.chance(0.5))));
      }
      await withFaults("update", update(context, story, outcome.faults));
    }
    await restartWhenConverged(context);
  } catch (error) {
    console.error(`seed ${seed}: ${messageOf(error)}`);
    outcome.violations.push(`progress: ${messageOf(error)} (${processes.all.length} processes were started)`);
  }
  await Promise.all([processes.resize(0), controllers.stop()]);
  // A fault that went wrong may have left it stopped.
  if (outcome.violations.length > 0) await environment.sandbox.startApiServer().catch(() => {});
  const [final, clusterVersion, state] = [
    await readObjects(context),
    await environment.clusterVersion(),
    await environment.state(),
  ];
  writes.push(...takeWrites(environment.auditLog));
  outcome.evidence = { ...journal, fixture, writes, final, clusterVersion };
  const check = fixture.rollsBack ? violationsInRollback : violationsIn;
  outcome.violations.push(...processes.crashes, ...check(outcome.evidence));
  if (outcome.violations.length > 0)
    keep(join(keepIn, `seed-${seed}`), {
      "faults.log": context.faultLog,
      "writes.jsonl": writes.map((write) => JSON.stringify(write)),
      "status.json": [JSON.stringify({ clusterVersion, state }, null, 1)],
      ...Object.fromEntries(processes.all.map(({ account, lines }) => [`${account}.log`, lines])),
    });
  await retryRequest("the clean-up", () => cleanUp(context));
  return outcome;
}

function keep(dir: string, files: Record<string, string[]>): void {
  mkdirSync(dir, { recursive: true });
  for (const [name, lines] of Object.entries(files)) writeFileSync(join(dir, name), `${lines.join("\n")}\n`);
}

async function cleanUp({ environment: { admin }, fixture }: Context): Promise<void> {
  const objects = [...fixture.entries, ...fixture.hooks].map(({ ref }) => ref).toReversed();
  const service = { ...kinds.apiService, name: `v1.${fixture.group}` };
  for (const ref of [clusterVersionRef, releaseStateRef, leaseRef, ...objects, service]) await admin.delete(ref);
  for (const part of (await admin.list(storedParts)).items) await admin.delete(refOf(part));
  // With no controller to end them the namespaces stay, and so they must not be watched any longer.
  for (const name of [fixture.main, fixture.side])
    if (await admin.get({ ...kinds.namespace, name }))
      await admin.patch({ ...kinds.namespace, name }, { metadata: { labels: null } });
}
