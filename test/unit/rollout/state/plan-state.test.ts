import fc from "fast-check";
import { expect, test } from "vitest";
import { conditionIs } from "../../../../src/api/conditions.ts";
import type { Mode } from "../../../../src/api/rollout-report.ts";
import { writtenDigest } from "../../../../src/desired/object.ts";
import { stampOf } from "../../../../src/desired/stamp.ts";
import type { Action } from "../../../../src/rollout/decide/input.ts";
import { buildPlan, kindKey, namespaceKey, type Plan, type Step } from "../../../../src/rollout/plan/plan.ts";
import { growthOfReads } from "../../../support/growth.ts";
import { Driver } from "./driver.ts";
import { type Blueprint, blueprints, manifestsOf, ModelCluster } from "./model.ts";

const settings = { numRuns: Number(process.env["KEELSON_RUNS"] ?? 80) };
const oneLevel = (...kinds: string[]) => ({
  items: kinds.map((kind) => ({ level: 1, component: "a", kind, fate: "Changed", inSide: false })),
  namespaceLevel: 0,
  crdLevel: 0,
});
const modes = fc.constantFrom("Installing", "Updating", "Reconciling");

const routine = ["work", "work", "work", "drain", "drain", "progress", "progress", "progress", "progress"] as const;
const faults = [
  "degrade",
  "delete",
  "edit",
  "deleteWhileDown",
  "withdraw",
  "serve",
  "retry",
  "save",
  "restart",
  "wait",
] as const;
const histories = fc.array(fc.tuple(fc.constantFrom(...routine, ...faults), fc.nat(50)), {
  maxLength: 60,
  size: "max",
});
type History = typeof histories extends fc.Arbitrary<infer Value> ? Value : never;

/** A cluster at 1.0.0, or an empty one for an install, on its way to 1.1.0. */
function begin(blueprint: Blueprint, mode: Mode) {
  const cluster = new ModelCluster();
  const earlier = mode === "Installing" ? [] : manifestsOf(blueprint, "1.0.0");
  for (const manifest of earlier) {
    cluster.write(manifest);
    cluster.progress(manifest.key, "1.0.0");
  }
  const plan = buildPlan(manifestsOf(blueprint, "1.1.0"), mode);
  const driver = new Driver(cluster, plan, mode === "Updating" ? earlier : []);
  /** What each object last held, whatever became of it and of the operator. */
  const lastHeld = new Map(earlier.map((manifest) => [manifest.key, writtenDigest(manifest)]));
  const world = { cluster, plan, driver, lastHeld, earlier };

  function play(history: History, check: (step: Step, action: Action) => void = () => {}): void {
    const work = (step: Step) =>
      driver.work(step, (_, action) => {
        check(step, action);
        if (action.type !== "Delete") lastHeld.set(step.key, writtenDigest(action.manifest));
      });
    for (const [what, number] of history) {
      const { key } = plan.steps[number % plan.steps.length]!;
      if (what === "work" && driver.pending.length > 0) work(driver.pending[number % driver.pending.length]!);
      if (what === "drain") for (let left = 100; left > 0 && driver.pending[0]; left--) work(driver.pending[0]);
      if (what === "progress" || what === "degrade") cluster.progress(key, "1.1.0", what === "degrade");
      if (what === "delete" || what === "deleteWhileDown") cluster.delete(key);
      if (what === "edit" && cluster.objects.has(key)) cluster.objects.get(key).edited = true;
      if (what === "withdraw") cluster.withdrawOperators();
      if (what === "serve") cluster.servesOperators = true;
      if (what === "retry") driver.retryAll();
      if (what === "save") driver.save();
      if (what === "restart" || what === "deleteWhileDown") driver.restart();
      if (what === "wait") driver.now += number * 3_600_000;
      driver.deliverEvents();
    }
  }
  /** Every controller and administrator does what is needed, as often as the longest plan can need it. */
  const recovery: History = plan.steps.flatMap(
    () => [["serve", 0], ["retry", 0], ["drain", 0], ...plan.steps.map(({ index }) => ["progress", index])] as History,
  );
  return { ...world, play, recovery: [...recovery, ["drain", 0]] as History };
}

function waitsForLaterStep({ providers }: Plan, { manifest: { ref }, index }: Step): boolean {
  return [kindKey(ref), namespaceKey(ref.namespace ?? "")].some((need) => (providers.get(need)?.index ?? -1) > index);
}

test("nothing new passes an operator that is not ready, a Job that has not succeeded, or content that is still old", () => {
  fc.assert(
    fc.property(blueprints, histories, (blueprint, history) => {
      const { cluster, plan, play, lastHeld } = begin(blueprint, "Updating");
      const succeeded = new Set<string>();
      function hasPassed(step: Step): boolean {
        const live = cluster.objects.get(step.key);
        if (step.gate.isComponentStatus)
          return (
            live?.status?.versions[0].version === "1.1.0" && conditionIs(live.status.conditions, "Degraded", "False")
          );
        if (step.manifest.delete) return !live;
        if (step.manifest.createOnly || waitsForLaterStep(plan, step)) return true;
        if (step.gate.awaitsCompletion) return succeeded.has(step.key);
        return lastHeld.get(step.key) === step.digest || !cluster.canHold(step.manifest);
      }
      for (const event of history) {
        for (const { key, digest } of plan.steps)
          if (cluster.objects.get(key)?.status && stampOf(cluster.objects.get(key))?.digest === digest)
            succeeded.add(key);
        play([event], (step, action) => {
          const isNew = action.type === "Delete" || lastHeld.get(step.key) !== writtenDigest(action.manifest);
          if (!isNew || waitsForLaterStep(plan, step) || step.manifest.createOnly) return;
          const before = plan.steps.filter(({ chain }) => chain.stage < step.chain.stage);
          expect(
            before.filter((one) => !hasPassed(one)).map(({ key }) => key),
            step.key,
          ).toEqual([]);
        });
      }
    }),
    {
      ...settings,
      examples: [
        [
          oneLevel("operator", "job"),
          [
            ["withdraw", 0],
            ["work", 0],
          ],
        ],
      ],
    },
  );
});

test("an object never goes back to older content", () => {
  fc.assert(
    fc.property(blueprints, histories, (blueprint, history) => {
      const { play, lastHeld } = begin(blueprint, "Updating");
      play(history, (step, action) => {
        if (action.type === "Delete") return;
        expect([lastHeld.get(step.key), step.digest], step.key).toContain(writtenDigest(action.manifest));
      });
    }),
    {
      ...settings,
      examples: [
        [
          oneLevel("map"),
          [
            ["work", 0],
            ["deleteWhileDown", 2],
            ["delete", 0],
            ["work", 1],
          ],
        ],
      ],
    },
  );
});

test("an object that goes while no process runs is given its old content, if the update cannot have reached it", () => {
  const { cluster, plan, play, earlier } = begin(oneLevel("operator", "map"), "Updating");
  play([
    ["drain", 0],
    ["deleteWhileDown", 3],
    ["drain", 0],
  ]);
  expect(stampOf(cluster.objects.get(plan.steps[3]!.key))?.digest).toBe(earlier[3]!.digest);
});

test("only what is marked is deleted, and only in an update", () => {
  fc.assert(
    fc.property(blueprints, modes, histories, (blueprint, mode, history) => {
      const { play } = begin(blueprint, mode);
      play(history, ({ manifest }, action) => {
        expect(action.type === "Delete").toBe(manifest.delete);
        expect(manifest.delete && mode !== "Updating").toBe(false);
      });
    }),
    settings,
  );
});

test("after any history the release is reached", () => {
  fc.assert(
    fc.property(blueprints, modes, histories, (blueprint, mode, history) => {
      const { cluster, plan, driver, play, recovery } = begin(blueprint, mode);
      play([...history, ...recovery]);
      expect(driver.state.progress.report(Infinity).verdicts).toEqual([]);
      expect(driver.state.progress.isComplete).toBe(true);
      for (const { key, digest, gate, manifest } of plan.steps) {
        if (gate.awaitsCompletion || manifest.createOnly || (manifest.delete && mode !== "Updating")) continue;
        expect(stampOf(cluster.objects.get(key))?.digest, key).toBe(manifest.delete ? undefined : digest);
      }
    }),
    { ...settings, numRuns: settings.numRuns / 2 },
  );
});

test("without an event, deciding again later finds nothing to do", () => {
  fc.assert(
    fc.property(blueprints, modes, histories, (blueprint, mode, history) => {
      const { plan, driver, play } = begin(blueprint, mode);
      play([...history, ["drain", 0], ["wait", 50]]);
      driver.decide(plan.steps);
      expect(driver.pending.map(({ key }) => key)).toEqual([]);
    }),
    settings,
  );
});

test("once the release is reached, a later restart leads to no write", () => {
  fc.assert(
    fc.property(blueprints, modes, histories, (blueprint, mode, history) => {
      const { driver, play, recovery } = begin(blueprint, mode);
      play([...history, ...recovery, ["wait", 50], ["restart", 0]]);
      expect(driver.pending).toEqual([]);
    }),
    { ...settings, numRuns: settings.numRuns / 2 },
  );
});

test("nothing is written whose kind or namespace is missing", () => {
  fc.assert(
    fc.property(blueprints, histories, (blueprint, history) => {
      const { cluster, play } = begin(blueprint, "Updating");
      play(history, (_step, action) => expect(action.type === "Delete" || cluster.canHold(action.manifest)).toBe(true));
    }),
    settings,
  );
});

test("a create-only object is only ever created", () => {
  fc.assert(
    fc.property(blueprints, modes, histories, (blueprint, mode, history) => {
      const { cluster, play } = begin(blueprint, mode);
      play(history, ({ manifest, key }) => expect(manifest.createOnly && cluster.objects.has(key)).toBe(false));
    }),
    settings,
  );
});

test("objects that exist are not watched by name", () => {
  const { driver, play } = begin(oneLevel("map", "app", "job"), "Updating");
  play([["drain", 0]]);
  expect([...driver.watchedNames]).toEqual([]);
});

test("a missing Job is watched by name only once its step is open", () => {
  const { driver, play } = begin(oneLevel("map", "job"), "Installing");
  expect([...driver.watchedNames]).not.toContain("Job.batch default/job-1");
  play([["drain", 0]]);
  expect([...driver.watchedNames]).toContain("Job.batch default/job-1");
});

test("a rollback of ten times the objects takes ten times the work", async () => {
  const growth = await growthOfReads(10, (size, counted) => {
    const blueprint: any = oneLevel(...Array.from({ length: size }, () => "map"));
    const cluster = new ModelCluster();
    for (const manifest of manifestsOf(blueprint, "1.1.0")) cluster.write(manifest);
    const rollback = { id: "r", wasCompleted: true, abandonedSince: "" };
    const plan = buildPlan(manifestsOf(blueprint, "1.0.0"), "Updating", { rollback });
    for (const chain of plan.stages.flat()) {
      const countedChain = counted(chain);
      for (const step of chain.steps) step.chain = countedChain;
    }
    const driver = new Driver(cluster, plan, manifestsOf(blueprint, "1.1.0"));
    while (driver.pending[0]) driver.work(driver.pending[0], () => {});
    expect(driver.state.progress.isComplete).toBe(true);
  });
  expect(growth).toBeLessThan(12);
});
