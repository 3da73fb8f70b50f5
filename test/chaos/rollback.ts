// What a seed that rolls back does after its install: an update that stops at a random point, and the way back.
import { setTimeout as sleep } from "node:timers/promises";
import type { Context } from "./context.ts";
import { until } from "./environment.ts";
import type { Random } from "./random.ts";
import { contentMark, type Entry, newVersion, oldVersion, releaseOf } from "./releases.ts";
import { completed, readObjects } from "./scenario.ts";

const stops = ["Alpha", "Beta", "JobRunning", "JobFailed", "Rollout", "Completed"] as const;

/**
 * Without faults. The new release comes from the operator's own folder, which leaves the old one only in the store.
 * With `isFar`, the update gets past the hooks, so that the rollback has every sort of write to make.
 */
export async function updatePartly(context: Context, random: Random, chosen: string[], isFar: boolean): Promise<void> {
  const { environment, fixture, controllers, processes } = context;
  const stop = random.pick(stops.slice(isFar ? stops.indexOf("JobRunning") : 0));
  const passes = (gate: (typeof stops)[number]) => stops.indexOf(gate) < stops.indexOf(stop);
  chosen.push(`rollBackFrom${stop}`);
  await until("1.0.0 to be stored", async () => (await environment.state()).stored[0].version === oldVersion);
  processes.folder = releaseOf(fixture, newVersion);
  await processes.replace("SIGTERM");
  async function waitsFor({ ref }: Entry, state = "Waiting"): Promise<void> {
    await until(`the update to stop at ${ref.name}`, async () => {
      const { version, verdicts } = (await environment.state()).rollout;
      return version === newVersion && verdicts.some((one: any) => one.object.name === ref.name && one.state === state);
    });
  }

  await waitsFor(fixture.alpha);
  if (!passes("Alpha")) return;
  await controllers.report(fixture.alpha, { version: newVersion });
  await waitsFor(fixture.beta);
  if (!passes("Beta")) return;
  await controllers.report(fixture.beta, { version: newVersion });
  await waitsFor(fixture.job);
  if (!passes("JobRunning")) return;
  controllers[passes("JobFailed") ? "jobSucceeds" : "jobFails"] = true;
  if (!passes("JobFailed")) return waitsFor(fixture.job, "Failed");
  await waitsFor(fixture.plain);
  if (!passes("Rollout")) return;
  controllers.rollsOut.add(newVersion);
  await completed(context, newVersion);
}

export function rollBack(context: Context, random: Random): Promise<void> {
  return requestAndOpenGates(context, random).finally(context.rolledBack.resolve);
}

async function requestAndOpenGates(context: Context, random: Random): Promise<void> {
  const { environment, fixture, controllers, journal } = context;
  const { alpha, beta, plain } = fixture;
  const [objects, { history }] = await until("the cluster's state", async () => {
    const status = await environment.clusterVersion();
    return status.history && ([await readObjects(context), status] as const);
  });
  const isNew = (entry: Entry) => objects.get(entry)?.metadata.annotations[contentMark] === newVersion;
  const updated = new Set(fixture.entries.filter(isNew));
  const reportsNew = (entry: Entry) => controllers.reported(entry) === newVersion;
  const gates = [
    { level: 40, isClosed: updated.has(plain), open: () => controllers.rollsOut.add(oldVersion) },
    { level: 20, isClosed: reportsNew(beta), open: () => controllers.report(beta, { version: oldVersion }) },
    { level: 10, isClosed: reportsNew(alpha), open: () => controllers.report(alpha, { version: oldVersion }) },
  ].filter(({ isClosed }) => isClosed);
  const opened = new Map(gates.map(({ level }) => [level, Infinity]));
  if (updated.has(plain)) controllers.rollsOut.delete(oldVersion);

  context.note("requesting the rollback");
  const states = history.map(({ version, state }: any) => `${version} ${state}`);
  journal.rollback = { requestedAt: Date.now(), updated, reachedHooks: reportsNew(alpha), opened, history: states };
  context.spec.desiredUpdate = { image: history[1].image, version: oldVersion };
  await context.applySpec();
  // A Job that the update left running ends in its own time.
  await sleep(random.between(0, 2000));
  controllers.jobSucceeds = true;
  for (const { level, open } of gates) {
    await until(`the rollback to reach level ${level}`, async () => {
      const { version, levels } = (await environment.state()).rollout;
      return version === oldVersion && levels.some((one: any) => Number(one.runLevel) === level && one.startedAt);
    });
    await sleep(random.between(500, 4500));
    context.note(`opening level ${level}`);
    opened.set(level, Date.now());
    await open();
  }
  await completed(context, oldVersion);
}
