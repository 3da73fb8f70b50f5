import { sameJson } from "../api/json.ts";
import { kinds } from "../api/kinds.ts";
import { type KubeObject, objectKey, type ObjectRef } from "../api/object.ts";
import type { Mode, ReleaseStateSpec, RolloutReport } from "../api/release-state.ts";
import { hookKeys } from "../release/hooks.ts";
import type { EarlierRelease } from "../rollout/memory.ts";
import { buildPlan, type PlanOptions } from "../rollout/plan.ts";
import type { Rollout } from "../rollout/rollout.ts";
import type { Settings } from "../rollout/settings.ts";
import type { Inputs } from "./inputs.ts";
import { defaultNamespace, type OperatorOptions } from "./options.ts";
import { isSameRelease } from "./releases/retention.ts";
import type { Selected } from "./selection.ts";

/** Real releases hold upstream's own operator, which must not run beside Keelson. */
export const upstreamDeploymentRef: ObjectRef = {
  ...kinds.deployment,
  namespace: defaultNamespace,
  name: "cluster-version-operator",
};
export const upstreamDeployment = objectKey(upstreamDeploymentRef);

export const noSettings: Settings = {
  environment: {},
  exemptions: [],
  pause: undefined,
  parked: [],
  retries: [],
  dataLossWaived: false,
};

export function activePause({ pause }: ReleaseStateSpec, now: number): ReleaseStateSpec["pause"] {
  return Date.parse(pause?.until ?? "") <= now ? undefined : pause;
}

export function settingsOf(
  inputs: Pick<Inputs, "get">,
  wishes: ReleaseStateSpec,
  options: Pick<OperatorOptions, "ownerReferences" | "takeover">,
  now: number,
): Settings {
  const pause = activePause(wishes, now);
  // An object that named an owner which has gone would be collected as soon as it was repaired.
  const { uid, deletionTimestamp } = inputs.get("clusterVersion")?.metadata ?? {};
  // Without its bookkeeping, so that only a change of content is a change.
  const content = (object: KubeObject | undefined): KubeObject | undefined =>
    object && { ...object, metadata: { name: object.metadata.name } };
  return {
    environment: {
      proxy: content(inputs.get("proxy")),
      infrastructure: content(inputs.get("infrastructure")),
      apiServer: content(inputs.get("apiServer")),
      owner: options.ownerReferences && uid && !deletionTimestamp ? { name: "version", uid } : undefined,
    },
    exemptions: wishes.exemptions ?? [],
    pause: pause && { beforeRunLevel: pause.beforeRunLevel },
    parked: options.takeover ? [upstreamDeployment] : [],
    retries: wishes.retries ?? [],
    dataLossWaived: false,
  };
}

export type Heading = {
  selected: Selected;
  mode: Mode;
  options: Pick<PlanOptions, "overrides" | "rolloutId" | "installed">;
  earlier: EarlierRelease[];
};

/** Which components are installed matters only to those that have hooks. */
function planInputs({ selected, mode, options: { overrides, rolloutId, installed } }: Heading): unknown[] {
  const withHooks = selected.manifests.filter(({ annotations }) => hookKeys.phases in annotations);
  const isNew = withHooks.map(({ component = "" }) =>
    installed ? !installed.includes(component) : mode === "Installing",
  );
  return [mode, overrides, rolloutId, isNew];
}

/** Gives the rollout a new plan, new settings or earlier releases when, and only when, they have changed. */
export class Pilot {
  heading: Heading | undefined;
  readonly #rollout: Rollout;
  #settings = noSettings;

  constructor(rollout: Rollout) {
    this.#rollout = rollout;
  }

  configure(settings: Settings): void {
    if (sameJson(settings, this.#settings)) return;
    this.#settings = settings;
    this.#rollout.configure(settings);
  }

  /** Tells whether the plan is a new one. `saved` is the last report, whose clocks go on if it is of the same work. */
  steer(heading: Heading, saved: RolloutReport | undefined): boolean {
    const { selected, mode, options, earlier } = heading;
    const before = this.heading;
    this.heading = heading;
    if (before?.selected === selected && sameJson(planInputs(before), planInputs(heading))) {
      if (earlier.length !== before.earlier.length) this.#rollout.learn(earlier);
      return false;
    }
    const sameWork = isSameRelease(saved, selected.release) && saved?.mode === mode;
    const { policy, image } = selected.release;
    this.#rollout.follow(
      buildPlan(selected.manifests, mode, { ...options, policy, image }),
      earlier,
      sameWork ? saved : undefined,
    );
    return true;
  }
}
