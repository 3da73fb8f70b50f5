import { shortHash } from "../../api/hash.ts";
import { stringAt } from "../../api/json.ts";
import { isKind, kinds } from "../../api/kinds.ts";
import { type KindRef, type KubeObject, objectKey, type ObjectRef } from "../../api/object.ts";
import type { Removal } from "../../api/release-state.ts";
import type { Mode } from "../../api/rollout-report.ts";
import { hooksOfNew } from "../../desired/helm.ts";
import { writtenDigest } from "../../desired/object.ts";
import type { DesiredState } from "../../desired/state.ts";
import { originalDigest } from "../../desired/values/resolve.ts";
import { hookKeys } from "../../release/format/hooks.ts";
import { bodyOf, type Manifest, type Release } from "../../release/format/release.ts";
import { isOverridden } from "../../release/format/select.ts";
import { quotableSecrets } from "../../release/values/withhold.ts";
import type { Gate } from "../readiness/gate.ts";
import { gateFor } from "../readiness/table.ts";
import { kindsDefinedBy } from "./definitions.ts";
import { type Entry, type HookEvent, type HookUse, inHookOrder, runsToEnd } from "./hook-order.ts";
import { type PlanPolicy, policyFor } from "./policy.ts";
import { deletesData, removalEntry, unchangedSteps, withLevelsReversed } from "./rollback.ts";

export type Step = {
  /** The object's key, and for a hook also its phase: one object may have several steps. */
  id: string;
  key: string;
  manifest: Manifest;
  digest: string;
  /** A Job or hook runs once for each value of this. */
  runDigest: string;
  /** The same, wherever its images are. A Job that has finished does not run again only because they have moved. */
  finishedDigest: string;
  hook?: HookUse;
  /** Set if the step deletes an object of an abandoned release. No release has its manifest. */
  removal?: Removal;
  /** The step's place in the plan. */
  index: number;
  /** The step's place in its chain. */
  position: number;
  chain: Chain;
  gate: Gate;
};

/** The manifests of one component at one run level. They are written one after another. */
export type Chain = { stage: number; level: number; steps: Step[] };

/** `image` is the release's pull spec, for messages. */
type PlanOptions = Partial<
  Pick<DesiredState, "overrides" | "rolloutId" | "rollback" | "installed" | "altered" | "fromHelm"> &
    Pick<Release, "policy" | "image">
>;

export type Plan = {
  policy: PlanPolicy;
  image: string;
  rolloutId: string;
  hasOverrides: boolean;
  steps: Step[];
  stepsById: Map<string, Step>;
  /** The chains of a stage run side by side, once every earlier stage has passed. Between two stages is a barrier. */
  stages: Chain[][];
  /** The steps that define kinds and namespaces, by the key of the need. */
  providers: Map<string, Step>;
  /** The keys of the workloads that an autoscaler of the release targets. */
  autoscaled: Set<string>;
  /** The manifests that have no step: overridden objects, and hooks that are not due. */
  omitted: Manifest[];
  /** In a rollback, the steps that no later level waits for. */
  unchanged: ReadonlySet<Step>;
  /** In a rollback, the Jobs and hooks that an update to this release would run. They count as done. */
  alreadyRun: Step[];
  /** In a rollback, when the first of the abandoned updates started. */
  abandonedSince?: string;
  /** The secret values that the status of any object may quote. */
  secretValues: string[];
};

/** Something that must exist before an object can be created. `key` is from `kindKey` or `namespaceKey`. */
export type Need = { type: "Kind" | "Namespace"; key: string };

// These keys are also what the status shows as `need`.
export const kindKey = ({ apiVersion, kind }: KindRef): string => `kind ${kind} in ${apiVersion}`;
export const namespaceKey = (name: string): string => `namespace ${name}`;

/** The steps that provide an object's kind and its namespace. */
export function providersOf({ providers }: Plan, ref: ObjectRef): Step[] {
  return [kindKey(ref), namespaceKey(ref.namespace ?? "")].flatMap((key) => providers.get(key) ?? []);
}

/** Whether the object's kind or namespace comes from a later stage. */
export function isProvidedLater(plan: Plan, { manifest, chain }: Step): boolean {
  return providersOf(plan, manifest.ref).some((provider) => provider.chain.stage > chain.stage);
}

export function providesKind({ providers }: Plan, kind: KindRef): boolean {
  return providers.has(kindKey(kind));
}

/** The release's CRD for a kind, unless the cluster may have another. */
export function ownDefinition({ providers }: Plan, kind: KindRef): Manifest | undefined {
  const manifest = providers.get(kindKey(kind))?.manifest;
  return manifest?.createOnly ? undefined : manifest;
}

/** Whether the plan waits until the workload with this key has rolled out. */
export function waitsForPods({ stepsById }: Plan, key: string): boolean {
  return stepsById.get(key)?.gate.awaitsRollout === true;
}

export function planFor(desired: DesiredState): Plan {
  const { release, manifests } = desired.selected;
  return buildPlan(manifests, desired.mode, { ...desired, policy: release.policy, image: release.image });
}

export function buildPlan(selected: readonly Manifest[], mode: Mode, options: PlanOptions = {}): Plan {
  const { overrides, image = "", rolloutId = "", rollback } = options;
  const policy = policyFor(mode, options.policy, rollback !== undefined);
  // Of two manifests for one object the later wins, as it does upstream.
  const identity = ({ key, annotations }: Manifest): string => `${key} ${annotations[hookKeys.phases] ?? ""}`;
  const last = new Map(selected.map((manifest) => [identity(manifest), manifest]));
  const manifests = selected.filter((manifest) => last.get(identity(manifest)) === manifest);
  const operators = manifests.filter((manifest) => isKind(manifest.ref, kinds.clusterOperator) && !manifest.delete);
  const withOperator = new Set(operators.map(({ component }) => component));
  const plan: Plan = {
    policy,
    image,
    rolloutId,
    hasOverrides: Boolean(overrides?.length),
    steps: [],
    stepsById: new Map(),
    stages: [],
    providers: new Map(),
    autoscaled: new Set(),
    omitted: [],
    unchanged: new Set(),
    abandonedSince: rollback?.abandonedSince,
    alreadyRun: rollback ? buildPlan(selected, mode, { ...options, rollback: undefined }).steps.filter(runsOnce) : [],
    secretValues: quotableSecrets(manifests.flatMap(({ secretValues = [] }) => secretValues)),
  };
  const runId = rollback?.id ?? rolloutId;
  for (const removal of rollback?.survey?.removals ?? [])
    if (!isOverridden(removal.object, overrides)) addStep(plan, removalEntry(removal), false, runId);
  const isOmitted = (one: Manifest): boolean =>
    isOverridden(one.ref, overrides) || (policy.isRollback && deletesData(one));
  const groups = byComponent(manifests.filter((one) => !isOmitted(one)));
  for (const group of policy.isRollback ? withLevelsReversed(groups) : groups) {
    const component = group[0]?.component;
    for (const entry of inHookOrder(group, hookEventOf(component, policy, options)))
      addStep(plan, entry, withOperator.has(component), runId);
  }
  const planned = new Set(plan.steps.filter(({ removal }) => !removal).map(({ key }) => key));
  plan.omitted = manifests.filter(({ key }) => !planned.has(key));
  if (rollback?.survey) plan.unchanged = unchangedSteps(plan.steps, rollback.survey);
  return plan;
}

/** Which of a component's hooks are due. */
function hookEventOf(component: string | undefined, policy: PlanPolicy, options: PlanOptions): HookEvent | undefined {
  const { installed, altered, rollback } = options;
  // A rollback hook undoes an upgrade, and may do harm where there has been none.
  if (policy.isRollback) return rollback?.survey?.unreached.includes(component ?? "") ? undefined : "rollback";
  const isNew = installed && component ? !installed.includes(component) : policy.assumesNewComponents;
  const isAltered = policy.inProgress && (altered?.includes(component ?? "") ?? true);
  return isNew ? hooksOfNew(component, options) : isAltered ? "upgrade" : undefined;
}

/** Everything that the release has for this cluster, with overridden objects and hooks that are not due. */
export function manifestsOf({ omitted, steps }: Plan): Manifest[] {
  return [...omitted, ...steps.filter(({ removal }) => !removal).map(({ manifest }) => manifest)];
}

/** Groups consecutive manifests that have the same component and run level. */
function byComponent(manifests: readonly Manifest[]): Manifest[][] {
  const groups: Manifest[][] = [];
  for (const manifest of manifests) {
    const before = groups.at(-1)?.[0];
    if (!before || before.runLevel !== manifest.runLevel || before.component !== manifest.component) groups.push([]);
    groups.at(-1)?.push(manifest);
  }
  return groups;
}

/** Whether the step starts a Job, or a pod that is a hook. It runs once, whether or not it is awaited. */
export function isJob({ manifest, hook }: Entry): boolean {
  return hook ? runsToEnd(manifest.ref) && !hook.cleansUp : isKind(manifest.ref, kinds.job) && !manifest.delete;
}

/** Whether the step runs once and is recorded. Its object is not repaired afterwards. */
export function runsOnce(entry: Entry): boolean {
  return isJob(entry) || entry.hook?.lasting === false;
}

/** Distinguishes a hook's step from the other steps of the same object. */
export function hookLabel({ phase, cleansUp }: HookUse): string {
  return cleansUp ? `${phase} clean-up` : phase;
}

export function stepId(key: string, hook: string | undefined): string {
  return hook ? `${key} (${hook})` : key;
}

function runDigestOf(runId: string, entry: Entry, digest: string): string {
  // An install that is restarted with another release does not repeat a Job that has succeeded.
  const isOnceOnly = !entry.hook || (isJob(entry) && entry.hook.phase.endsWith("install"));
  return isOnceOnly ? digest : shortHash([digest, runId]);
}

/** A hook runs once for each `runId`. */
function addStep(plan: Plan, entry: Entry, hasOperator: boolean, runId: string): void {
  const { manifest, hook, removal } = entry;
  const { policy } = plan;
  const gate = gateFor({ manifest, isHook: hook !== undefined, isJob: isJob(entry), hasOperator, policy });
  const before = plan.steps.at(-1);
  const sameLevel = manifest.runLevel !== undefined && manifest.runLevel === before?.manifest.runLevel;
  const isBarrier = (step: Pick<Step, "gate" | "hook">): boolean =>
    step.gate.awaitsCompletion === true && !step.hook && policy.jobsAreBarriers;
  const barrier = !before || isBarrier({ gate, hook }) || isBarrier(before) || (policy.byLevel && !sameLevel);
  if (barrier) plan.stages.push([]);
  const continues = !barrier && sameLevel && manifest.component === before.manifest.component;
  const level = before ? before.chain.level + (manifest.runLevel === before.manifest.runLevel ? 0 : 1) : 0;
  const chain = continues ? before.chain : { stage: plan.stages.length - 1, level, steps: [] };
  if (!continues) plan.stages.at(-1)?.push(chain);
  const digest = writtenDigest(manifest);
  const step: Step = {
    id: stepId(manifest.key, removal ? "abandoned" : hook && hookLabel(hook)),
    key: manifest.key,
    manifest,
    digest,
    runDigest: runDigestOf(runId, entry, digest),
    finishedDigest: runDigestOf(runId, entry, manifest.originalImages ? originalDigest(manifest) : digest),
    hook,
    removal,
    index: plan.steps.length,
    position: chain.steps.length,
    chain,
    gate,
  };
  chain.steps.push(step);
  plan.steps.push(step);
  plan.stepsById.set(step.id, step);
  if (manifest.delete || hook?.cleansUp) return;
  for (const kind of kindsDefinedBy(manifest)) plan.providers.set(kindKey(kind), step);
  if (isKind(manifest.ref, kinds.namespace)) plan.providers.set(namespaceKey(manifest.ref.name), step);
  const scaled = isKind(manifest.ref, kinds.autoscaler) && scaleTargetOf(bodyOf(manifest));
  if (scaled) plan.autoscaled.add(objectKey(scaled));
}

export function scaleTargetOf(autoscaler: KubeObject): ObjectRef {
  const target = (field: string): string => stringAt(autoscaler, "spec", "scaleTargetRef", field) ?? "";
  const { namespace } = autoscaler.metadata;
  return { apiVersion: target("apiVersion") || "apps/v1", kind: target("kind"), name: target("name"), namespace };
}
