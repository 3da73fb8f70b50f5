// What every seed does, apart from its faults: an install, an update through four gates, and a restart once converged.
import { setTimeout as sleep } from "node:timers/promises";
import { releaseStateRef } from "../../src/api/kinds.ts";
import { objectKey } from "../../src/api/object.ts";
import { pushRelease } from "../../src/release/registry/push.ts";
import { editSpec } from "../../src/updates/edit-spec.ts";
import type { Rule } from "../support/fault-proxy.ts";
import { contentMark, type Entry, type Gate, newVersion, oldVersion, releaseOf } from "./releases.ts";
import type { Random } from "./random.ts";
import { differences } from "./invariants.ts";
import { differencesAfterRollback } from "./rollback-invariants.ts";
import { retryRequest, storedParts, until } from "./environment.ts";
import type { Context } from "./context.ts";
import { stateFaults } from "./state-faults.ts";

export function completed({ environment }: Context, version: string) {
  return until(`${version} to be complete`, async () => {
    const [newest] = (await environment.clusterVersion())?.history ?? [];
    return newest?.version === version && newest.state === "Completed";
  });
}

export async function install(context: Context): Promise<void> {
  const { environment, fixture, controllers, journal } = context;
  await context.applySpec();
  await context.processes.resize(1);
  await controllers.report(fixture.alpha, { version: oldVersion });
  await controllers.report(fixture.beta, { version: oldVersion });
  await completed(context, oldVersion);
  journal.installedAt = Date.now();
  const neighbour = { neighbour: "yes" };
  const additions = { metadata: { labels: neighbour, annotations: neighbour }, data: neighbour };
  await retryRequest("a neighbour's additions", () => environment.admin.patch(fixture.shared.ref, additions));
  await retryRequest("an edit", () => environment.admin.patch(fixture.createOnly.ref, { data: { value: "edited" } }));
}

/** The release is pulled and refused, since it is not the version that was named. Repair goes on meanwhile. */
async function requestWrongly(context: Context, image: string): Promise<void> {
  context.spec.desiredUpdate = { image, version: "1.0.2", force: true };
  await context.applySpec();
  await until("the refusal", async () =>
    (await context.environment.clusterVersion())?.conditions?.some(
      ({ reason }: any) => reason === "VerifyPayloadVersion",
    ),
  );
  await context.killCanary();
  await context.canaryBack();
}

export async function publish({ environment, fixture }: Context): Promise<string> {
  return (await pushRelease(releaseOf(fixture, newVersion), `${environment.registry}/release`)).image;
}

function setPause(context: Context, beforeRunLevel: string | undefined) {
  const pause = beforeRunLevel ? { reason: "chaos", beforeRunLevel } : undefined;
  return context.inTurn(() =>
    retryRequest("a change of the pause", () => editSpec(context.environment.admin, () => ({ pause }))),
  );
}

/** A repair of the object that the update will delete is lost on its way. The returned function lets it land. */
async function holdBackRepair({ environment, rules, fixture: { obsolete }, journal, note }: Context) {
  let land = () => {};
  const landsAfter = new Promise<void>((resolve) => (land = resolve));
  const rule: Rule = ({ method, path }) => {
    if (method !== "PATCH" || !path.endsWith(`/${obsolete.ref.name}`) || !rules.delete(rule)) return undefined;
    note("a write is held back");
    return { landsAfter };
  };
  rules.add(rule);
  journal.disturbed.add(obsolete);
  await retryRequest("a deletion", () => environment.admin.delete(obsolete.ref));
  return async () => {
    rules.delete(rule);
    land();
    await until("the late write to land", () => environment.proxy.delayed.size === 0);
  };
}

/** `chosen` gets the name of each optional step that the scenario takes. */
export async function update(context: Context, random: Random, chosen: string[]): Promise<void> {
  const { environment, fixture, controllers, processes, journal } = context;
  const { alpha, beta, job, plain } = fixture;
  const pausedAt = random.pick<Gate | undefined>([undefined, undefined, "Beta", "Rollout"]);
  /** With a pause, the gate opens first, and the update continues when the pause ends. */
  async function open(gate: Gate, pass: () => unknown): Promise<void> {
    if (gate === pausedAt) {
      await pass();
      await until("the pause to hold the update", async () => (await environment.state()).rollout.paused);
      if (random.chance(0.5))
        await stateFaults.deleteReleaseState(context, random).then(() => chosen.push("deleteInPause"));
    }
    await sleep(random.between(0, gate === "Accepted" ? 1000 : 4500));
    context.note(`opening ${gate}`);
    journal.opened[gate] = Date.now();
    await (gate === pausedAt ? setPause(context, undefined) : pass());
  }
  const isNew = async ({ ref }: Entry) =>
    (await environment.get(ref))?.metadata.annotations[contentMark] === newVersion;
  const arrivalAt = (entry: Entry) => until(`the update to reach ${entry.ref.name}`, () => isNew(entry));

  if (pausedAt) await setPause(context, pausedAt === "Beta" ? "30" : "50").then(() => chosen.push("pause"));
  const landLateWrite = random.chance(0.3) ? await holdBackRepair(context) : undefined;
  if (landLateWrite) chosen.push("lateWrite");
  if (random.chance(0.5) || chosen.includes("restoreEtcd")) {
    const image = await publish(context);
    if (random.chance(0.5)) await requestWrongly(context, image);
    await open("Accepted", () => {
      context.spec.desiredUpdate = { image, force: true };
      return context.applySpec();
    });
  } else {
    await open("Accepted", () => {
      processes.folder = releaseOf(fixture, newVersion);
      return processes.replace("SIGTERM");
    });
  }
  await arrivalAt(fixture.entries.find(({ ref }) => ref.name === "alpha")!);
  await open("Alpha", () => controllers.report(alpha, { version: newVersion }));
  if (random.chance(0.6)) {
    // One watch carries both reports, so the second cannot be seen without the first.
    await sleep(random.between(200, 1500));
    context.note("alpha regresses, and beta reports");
    await controllers.report(alpha, { version: newVersion, degraded: true });
    // With the old release lost, an object beyond the barrier is not made again.
    await controllers.report(beta, { version: newVersion }, () => journal.storeDeleted);
    await sleep(random.between(0, 4000));
  }
  await open("Beta", async () => {
    await controllers.report(alpha, { version: newVersion });
    await controllers.report(beta, { version: newVersion });
  });
  await arrivalAt(job);
  await open("Job", () => (controllers.jobSucceeds = true));
  await until("the Job's success to be on record", async () =>
    (await environment.state()).finishedJobs.some((one: any) => one.job === objectKey(job.ref)),
  );
  await retryRequest("the Job's clean-up", () => environment.admin.delete(job.ref));
  await arrivalAt(plain);
  await open("Rollout", () => controllers.rollsOut.add(newVersion));
  await completed(context, newVersion);
  await landLateWrite?.();
}

export async function readObjects({ environment, fixture }: Context): Promise<Map<Entry, any>> {
  return new Map(
    await Promise.all(fixture.entries.map(async (entry) => [entry, await environment.get(entry.ref)] as const)),
  );
}

/** The canary's repair shows that the new process has looked at the cluster. */
export async function restartWhenConverged(context: Context): Promise<void> {
  const { environment, fixture, processes, journal } = context;
  const [current, left] = fixture.rollsBack ? [oldVersion, newVersion] : [newVersion, oldVersion];
  const compare = fixture.rollsBack ? differencesAfterRollback : differences;
  const isConverged = async () => {
    const [difference] = compare({ ...journal, fixture, final: await readObjects(context) });
    if (difference) throw new Error(difference);
    const [{ rollout, stored, problems }, { conditions, history }] = [
      await environment.state(),
      await environment.clusterVersion(),
    ];
    // The other release is gone for good if no process had it in memory. That is reported, and an administrator gives it up.
    if (journal.storeDeleted && problems?.some(({ reason }: any) => reason === "StoredReleaseLost"))
      await environment.admin.patch(releaseStateRef, {
        metadata: { annotations: { "keelson.dev/forget": left } },
      });
    const troubled = conditions.some(({ type, status }: any) => type === "Failing" && status !== "False");
    const isStored =
      stored[0]?.version === current && (await environment.admin.list(storedParts)).items.length === stored.length;
    return rollout.mode === "Reconciling" && rollout.verdicts.length === 0 && !troubled && history && isStored;
  };
  let convergedFor = 0;
  await until("convergence", async () => (convergedFor = (await isConverged()) ? convergedFor + 1 : 0) > 2, 700);
  await processes.resize(0);
  context.note("converged");
  journal.convergedAt = Date.now();
  await processes.resize(1);
  await context.killCanary();
  await context.canaryBack();
  await sleep(1200);
}
