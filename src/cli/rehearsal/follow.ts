// Follows one install or update to its end, past every obstacle.
import type { Override } from "../../api/cluster-version.ts";
import { conditionOf, messageOrReason } from "../../api/conditions.ts";
import { clusterVersionRef, kinds } from "../../api/kinds.ts";
import { groupOf, objectKey, type ObjectRef } from "../../api/object.ts";
import { sleep } from "../../kube/backoff.ts";
import type { KubeClient } from "../../kube/client.ts";
import type { Manifest } from "../../release/format/release.ts";
import type { Plan } from "../../rollout/plan/plan.ts";
import { pruneReasons } from "../../rollout/prune/problems.ts";
import type { Rollout } from "../../rollout/rollout.ts";
import type { Wait } from "../../sandbox/player/operators.ts";
import type { Player } from "../../sandbox/player/player.ts";
import { lateController, workloadsBehind } from "./controllers.ts";
import type { Remark } from "./findings.ts";
import type { RunningOperator } from "./operator.ts";
import { type Facts, type Obstacle, obstaclesOf, problemsOf } from "./stuck.ts";

const pollMs = 25;
/** This only saves work: what decides is that a fresh read of the cluster changes nothing. */
const quietMs = 250;
/** What the API server does in the background takes seconds at most, even on a busy machine. */
const serverMs = 60_000;

type PlannedRollout = Rollout & { plan: Plan };
type Omission = { override: Override; way: "Omit" | "Pass" };
type Context = Pick<Facts, "earlier"> & {
  client: KubeClient;
  player: Player;
  signal: AbortSignal;
  report: (remark: Remark) => void;
};

/** The operator's rollout, once that is of its own release. */
export function rolloutOf(operator: RunningOperator): PlannedRollout | undefined {
  const rollout = operator.parts()?.rollout;
  return rollout && isPlanned(rollout) && rollout.plan.image === operator.release.image ? rollout : undefined;
}

const isPlanned = (rollout: Rollout): rollout is PlannedRollout => rollout.plan !== undefined;

function waitsOf({ plan, verdicts }: PlannedRollout, earlier: readonly Manifest[]): Wait[] {
  return problemsOf(verdicts)
    .filter(
      ({ step, verdict }) =>
        verdict.reason === "Terminating" ||
        !(verdict.need || step.gate.needsPods || lateController(plan, step, earlier)),
    )
    .map(({ step, verdict: { reason, awaitedVersions } }) => {
      const workloads = workloadsBehind(plan, step).map(({ manifest }) => manifest.ref);
      return { object: step.manifest.ref, reason, awaitedVersions, workloads };
    });
}

const stateOf = ({ verdicts }: Rollout): string =>
  [...verdicts.values()].map(({ state, reason }) => state + reason).join();

export class Follower {
  /** The keys of the objects that a fault keeps out of the plan. */
  readonly omitted = new Set<string>();
  readonly #context: Context;
  #overrides: Omission[] = [];
  /** Pairs of a workload and what its pods may start without. */
  readonly #waived = new Set<string>();
  #operator: RunningOperator | undefined;

  constructor(context: Context) {
    this.#context = context;
  }

  /** Pods wait for what the release itself brings. Anything else may be the work of a controller or a hook. */
  mustExist(need: ObjectRef, user: ObjectRef): boolean {
    const key = objectKey(need);
    const steps = (this.#operator && rolloutOf(this.#operator)?.plan.steps) ?? [];
    return (
      steps.some((step) => step.key === key && !step.manifest.delete) && !this.#waived.has(`${objectKey(user)} ${key}`)
    );
  }

  /** Returns the plan once the release has completed, and the operator has nothing left to do. */
  async untilAtRest(operator: RunningOperator): Promise<Plan> {
    const { player, signal } = this.#context;
    this.#operator = operator;
    let last = { state: "", since: 0 };
    for (; ; await sleep(pollMs, signal)) {
      signal.throwIfAborted();
      const rollout = rolloutOf(operator);
      if (!rollout) continue;
      const state = stateOf(rollout);
      if (state !== last.state) for (const wait of waitsOf(rollout, this.#context.earlier)) player.endWait(wait);
      if (state !== last.state || rollout.isWorking || !this.#hasOverrides(rollout))
        last = { state, since: performance.now() };
      const quietFor = performance.now() - last.since;
      const { plan } = rollout;
      if (quietFor < quietMs) continue;
      const obstacles = async (): Promise<Obstacle[]> => obstaclesOf(await this.#factsOf(rollout), quietFor > serverMs);
      if (plan.policy.inProgress) {
        if ((await obstacles()).length > 0 && (await this.#isSteady(rollout))) await this.#getPast(await obstacles());
      } else if (await this.#isSteady(rollout)) {
        if (!this.#overrides.some(({ way }) => way === "Pass")) return plan;
        await this.#setOverrides(this.#overrides.filter(({ way }) => way !== "Pass"));
      }
      await sleep(quietMs, signal);
    }
  }

  /** Call it while no operator runs. The next release gets its own chance at every object. */
  clearOverrides(): Promise<void> {
    return this.#setOverrides([]);
  }

  /** Whether the operator has taken in the latest overrides. */
  #hasOverrides(rollout: Rollout): boolean {
    return (rollout.snapshot()?.desired.overrides?.length ?? 0) === this.#overrides.length;
  }

  async #isSteady(rollout: PlannedRollout): Promise<boolean> {
    const [{ plan }, state] = [rollout, stateOf(rollout)];
    const wrote = await this.#context.player.catchUp(waitsOf(rollout, this.#context.earlier)).catch(() => true);
    const isFresh =
      !wrote &&
      (await rollout.listAgain().then(
        () => true,
        () => false,
      ));
    await sleep(pollMs);
    return isFresh && !rollout.isWorking && rollout.plan === plan && stateOf(rollout) === state;
  }

  async #factsOf(rollout: PlannedRollout): Promise<Facts> {
    const { client, player, earlier } = this.#context;
    const [{ plan }, verdicts] = [rollout, new Map(rollout.verdicts)];
    const [missing, nameConflicts] = [new Map<string, ObjectRef[]>(), new Map<string, string>()];
    for (const { step, verdict } of problemsOf(verdicts)) {
      for (const { key, manifest } of workloadsBehind(plan, step))
        missing.set(key, await player.missingFor(manifest.ref));
      const crd = verdict.reason === "DefinitionNotEstablished" ? await client.get(step.manifest.ref) : undefined;
      const conflict = conditionOf(crd, "NamesAccepted", "False");
      if (conflict) nameConflicts.set(step.key, messageOrReason(conflict));
    }
    const storageClasses = (await client.list(kinds.storageClass)).items.map(({ metadata }) => metadata.name);
    const unpruned = rollout.snapshot()?.progress.verdicts.filter(({ reason }) => reason === pruneReasons.failed) ?? [];
    return { plan, verdicts, earlier, unpruned, missing, nameConflicts, storageClasses };
  }

  async #getPast(obstacles: Obstacle[]): Promise<void> {
    const overrides = [...this.#overrides];
    for (const obstacle of obstacles) {
      const { kind, namespace = "", name } = obstacle.object;
      const key = objectKey(obstacle.object);
      this.#context.report(obstacle.remark);
      if (obstacle.way === "Omit") this.omitted.add(key);
      if (obstacle.way === "Start") this.#waived.add(`${key} ${objectKey(obstacle.need)}`);
      else
        overrides.push({
          way: obstacle.way,
          override: { group: groupOf(obstacle.object), kind, namespace, name, unmanaged: true },
        });
    }
    if (overrides.length > this.#overrides.length) await this.#setOverrides(overrides);
  }

  async #setOverrides(overrides: Omission[]): Promise<void> {
    this.#overrides = overrides;
    await this.#context.client.patch(clusterVersionRef, {
      spec: { overrides: overrides.map(({ override }) => override) },
    });
  }
}
